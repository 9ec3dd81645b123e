use std::time::Duration;

use holdline_engine::*;
use serde_json::json;

use crate::support::*;

const HOUR: Duration = Duration::from_hours(1);

#[tokio::test]
async fn a_reply_resumes_the_run_in_another_engine_on_its_own_revision() {
    let mut world = World::script("return `first ${await ask('Name?')}`").await;
    let asked = world.start().await;
    assert_eq!((asked.run().status, asked.sent()), (Status::Waiting, vec!["Name?"]));

    write(world.folder.path(), &[("tools/main.js", "return 'second'")]);
    world.project = loader().folder(&world.folder).unwrap();
    world.restart().await;
    assert_eq!(world.start().await.output(), "second");
    let done = world.reply("Ada").await;
    assert!(done.answered);
    assert_eq!((&done.run().id, done.output()), (&asked.run().id, &json!("first Ada")));
}

#[tokio::test]
async fn questions_of_different_runs_take_turns_and_other_messages_go_at_once() {
    let world =
        World::script("const { n } = getInput(); tell(`hi ${n}`); return await ask(`q${n}`)").await;
    assert_eq!(world.start_with(json!({ "n": 1 })).await.sent(), ["hi 1", "q1"]);
    assert_eq!(world.start_with(json!({ "n": 2 })).await.sent(), ["hi 2"]);
    let first = world.reply("a").await;
    assert_eq!((first.output(), first.sent()), (&json!("a"), vec!["q2"]));
    assert_eq!(world.reply("b").await.output(), "b");
}

#[tokio::test]
async fn a_run_that_ends_never_sends_its_held_question() {
    let world = World::script("return await Promise.race([ask('one'), ask('two')])").await;
    world.start().await;
    assert_eq!(world.reply("x").await.output(), "x");
    assert_eq!(world.said().await, ["agent: one", "person: x"]);
    assert_contains(&world.logs().await[0], "unfinished");
}

#[tokio::test]
async fn just_after_a_reply_the_transcript_ends_with_it() {
    let source =
        "const last = () => String(getConversationTranscript('EndUserConvo')).split('\\n').at(-1);
        return await Promise.all([ask('one').then(last), ask('two').then(last)])";
    let world = World::script(source).await;
    world.start().await;
    world.reply("a").await;
    assert_eq!(world.reply("b").await.output(), &json!(["person: a", "person: b"]));
}

#[tokio::test]
async fn a_reply_to_an_older_question_is_kept_and_answers_nothing() {
    let world = World::script("return [await ask('one'), await ask('two')]").await;
    let one = world.start().await.messages.remove(0).id;
    let replying_to = |id: &str, text| Reply { in_reply_to: Some(id.into()), ..Reply::text(text) };
    let two = world.send(replying_to(&one, "a")).await.messages.remove(0).id;

    let late = world.send(replying_to(&one, "also a")).await;
    assert_eq!((late.answered, late.run().status), (false, Status::Waiting));
    assert_contains(
        world.engine.reply(ITEM, replying_to("nonsense", "?")).await.unwrap_err(),
        "nonsense",
    );
    assert_eq!(world.send(replying_to(&two, "b")).await.output(), &json!(["a", "b"]));
    assert!(world.said().await.contains(&"person: also a".into()));

    let after_the_end = world.reply("anyone?").await;
    assert!(!after_the_end.answered && after_the_end.run.is_none());
}

#[tokio::test]
async fn a_repeated_message_gets_the_first_ones_messages_and_the_run_as_it_is_now() {
    let world = World::script("await ask('one'); return await ask('two')").await;
    world.start().await;
    let first = world.send(Reply::text("a").id("m1")).await;
    world.reply("b").await;
    let repeat = world.send(Reply::text("a").id("m1")).await;
    assert_eq!((repeat.answered, repeat.output()), (true, &json!("b")));
    assert_eq!(json!(repeat.messages), json!(first.messages));
    assert_eq!(world.said().await.len(), 4);
}

#[tokio::test]
async fn a_repeated_start_with_a_key_starts_nothing() {
    let world = World::script("return Math.random()").await;
    for on in [On::NewItem, On::Nothing, On::NewItemNamed("named".into())] {
        let start = Start { key: Some("k".into()), ..Start::tool("main").on(on) };
        let first = world.engine.start(&world.project, start.clone()).await.unwrap();
        assert_eq!(json!(world.engine.start(&world.project, start).await.unwrap()), json!(first));
    }
    assert_eq!(world.engine.runs(&RunFilter::default(), None, 10).await.unwrap().data.len(), 3);
    assert_eq!(world.engine.items(None, None, 10).await.unwrap().data.len(), 2);
}

#[tokio::test]
async fn action_wait_takes_the_oldest_message_since_the_last_question() {
    let source = "const next = (more) => send({ action: 'wait', ...more });
        const opening = await next();
        await sleep(1000);
        const oldest = await next();
        const answer = await ask('Sure?');
        return [opening, oldest, answer, await next(), await next({ timeout: '1h' })]";
    let world = World::script(source).await;
    let start = Start { opening: Some(Reply::text("hello")), ..world.request(json!({})) };
    let started = world.engine.start(&world.project, start).await.unwrap();
    world.reply("one").await;
    world.reply("forgotten, since a question follows").await;
    world.advance(HOUR).await;
    world.reply("yes").await;
    assert!(world.reply("next").await.answered);
    world.advance(HOUR).await;
    assert_eq!(world.run(&started).await.output, json!(["hello", "one", "yes", "next", null]));
}

#[tokio::test]
async fn timers_that_were_due_fire_before_a_reply_and_an_interval_fires_once() {
    let world =
        World::script("setInterval(() => tell('tick'), 3600e3); return await ask('Well?')").await;
    world.start().await;
    world.skip(10 * HOUR);
    assert_eq!(world.reply("done").await.sent(), ["tick"]);
    assert_eq!(world.said().await, ["agent: Well?", "agent: tick", "person: done"]);
    assert_eq!(world.engine.next_due().await.unwrap(), None);
}

#[tokio::test]
async fn a_held_questions_timeout_counts_from_when_it_is_sent() {
    let world =
        World::script("return await Promise.all([ask('one'), ask('two', { timeout: '2h' })])")
            .await;
    world.start().await;
    world.advance(5 * HOUR).await;
    world.reply("a").await;
    world.advance(HOUR).await;
    assert_eq!(world.reply("b").await.output(), &json!(["a", "b"]));
}

#[tokio::test]
async fn an_items_time_never_goes_backwards() {
    let world =
        World::script("const before = Date.now(); await ask('?'); return Date.now() - before")
            .await;
    world.start().await;
    world.options.clock.set(Time(START.0 - 5000));
    assert_eq!(world.reply("x").await.output(), 0);
}

#[tokio::test]
async fn a_throw_in_a_timer_or_a_refused_call_left_unawaited_fails_the_run() {
    for (source, code) in [
        ("setTimeout(() => { throw new Error('late') }); await ask('?')", "script_error"),
        ("send({ bdy: 'x' }); return 1", "invalid_arguments"),
    ] {
        assert_eq!(World::script(source).await.start().await.failure().code, code);
    }
    let handled = World::script("send({ bdy: 'x' }).catch(() => {}); tell('bye'); return 1").await;
    let update = handled.start().await;
    assert_eq!((update.output(), update.sent()), (&json!(1), vec!["bye"]));
    assert!(handled.logs().await.is_empty());
}

#[tokio::test]
async fn wrong_send_arguments_are_named_and_send_nothing() {
    for (arguments, cause) in [
        ("{ bdy: 'x' }", "did you mean `body`"),
        ("{ body: 5 }", "body"),
        ("'hello'", "takes an object"),
        ("{}", "`body` is missing"),
        ("{ body: 'x', timeout: '1h' }", "waitForReply"),
        ("{ body: 'x', waitMode: 'waitForReply', timeout: 'soon' }", "not a duration"),
        ("{ body: 'x', waitMode: 'waitForReply', timeout: -1 }", "not a duration"),
        ("{ body: 'x', action: 'wait' }", "sends nothing"),
        ("{ body: 'x', form: {} }", "formResponses"),
    ] {
        let update = World::script(&format!("\nawait send({arguments})")).await.start().await;
        assert_eq!(
            (&*update.failure().code, update.messages.len()),
            ("invalid_arguments", 0),
            "{arguments}"
        );
        assert_contains(&update.failure().message, cause);
        assert_eq!(update.failure().location.as_ref().unwrap().file, "tools/main.js");
    }
}

#[tokio::test]
async fn messages_are_limited_only_while_unanswered_and_within_a_day() {
    let source = "await tell('a'); await ask('b'); await tell('c'); await tell('d'); await sleep(864e5); for (;;) await tell('e')";
    let world =
        World::new(&[("holdline.yaml", "limits: { messages: 2 }"), ("tools/main.js", source)])
            .await;
    let started = world.start().await;
    world.reply("x").await;
    world.advance(24 * HOUR).await;
    assert_eq!(world.run(&started).await.error.unwrap().code, "message_limit");
    assert_eq!(world.said().await.len(), 7);
}

#[tokio::test]
async fn incoming_messages_are_ignored_where_replies_are_disabled() {
    let settings = "properties: { EndUserConvo: { type: conversation, disableReplies: true } }";
    let source = "await tell('FYI'); await sleep(1); return getConversationTranscript('EndUserConvo').length";
    let world = World::new(&[("holdline.yaml", settings), ("tools/main.js", source)]).await;
    let started = world.start().await;
    assert!(!world.reply("hello?").await.answered);
    world.advance(HOUR).await;
    assert_eq!(world.run(&started).await.output, 1);
}

#[tokio::test]
async fn a_log_is_kept_once_and_cut_with_a_notice() {
    let source = "console.log('once'); await ask('?'); for (let i = 0; i < 3000; i++) console.log('x'.repeat(1000)); return 1";
    let world = World::script(source).await;
    world.start().await;
    assert_eq!(world.reply("x").await.output(), 1);
    let logs = world.logs().await;
    assert_eq!(logs.iter().filter(|line| *line == "once").count(), 1);
    assert!(logs.concat().len() < (1 << 20) + 100);
    assert_contains(logs.last().unwrap(), "cut");
}

#[tokio::test]
async fn what_is_too_large_is_refused() {
    let settings = "limits: { value: 1KiB, journal: 2KiB, source: 400 }";
    let long = "x".repeat(2000);
    let files = [
        ("holdline.yaml", settings),
        ("tools/main.js", "for (;;) await ask('?')"),
        ("tools/long.js", &long),
    ];
    let world = World::new(&files).await;
    assert_contains(
        world.engine.start(&world.project, Start::tool("long")).await.unwrap().failure(),
        "limits.source",
    );
    assert_contains(world.start_with(json!(long)).await.failure(), "limits.value");
    let deep = (0..101).fold(json!(1), |inner, _| json!([inner]));
    assert_contains(world.start_with(deep).await.failure(), "nested");

    world.start().await;
    assert_eq!(
        world.engine.reply(ITEM, Reply::text(&long)).await.unwrap_err().kind,
        ErrorKind::TooLarge
    );
    world.reply(&long[..1000]).await;
    assert_contains(world.reply(&long[..1000]).await.failure(), "limits.journal");
}

#[tokio::test]
async fn a_long_transcript_behaves_as_a_plain_array_of_its_own() {
    let source = r#"
        for (let n = 0; n < 40; n++) await ask(`q${n}`);
        const read = () => getConversationTranscript('EndUserConvo');
        const plain = () => Array.from(read());
        const uses = [
            (t) => [Array.isArray(t), t instanceof Array, Object.prototype.toString.call(t), t.length],
            (t) => [t.at(-1), t[0] === t[0], t[80], t[-1], t['01'], 79 in t, 80 in t, t.slice(-3)],
            (t) => { const last = t[79]; last.body = 'mine'; return [t.indexOf(last), [...t].at(-1)] },
            (t) => [t.findLast((m) => m.from === 'agent'), t.filter((m) => m.from === 'person')],
            (t) => [Object.keys(t), Object.hasOwn(t, 5), [0].concat(t), [t].flat(), structuredClone(t)],
            (t) => [t.pop(), t.shift(), t.push(1), t.splice(3, 2), t.reverse()],
            (t) => { t[1].body = 'mine'; t.length = 2; t.length = 4; return [t, 3 in t] },
            (t) => [delete t[7], 7 in t, t[7], t[8]],
            (t) => { Object.freeze(t); t[0] = 1; return [Object.isFrozen(t), t[0]] },
        ];
        const differs = (use) => JSON.stringify(use(read())) !== JSON.stringify(use(plain()));
        return [uses.filter(differs).map(String), read()[79].body, String(read()).split('\n').length]"#;
    let world = World::script(source).await;
    let mut update = world.start().await;
    for n in 0..40 {
        update = world.reply(&format!("a{n}")).await;
    }
    assert_eq!(update.output(), &json!([[], "a39", 80]));
}

#[tokio::test]
async fn a_backlog_of_messages_is_taken_in_order_and_does_not_swell_the_state() {
    let source = "await ask('Ready?'); await sleep(1000);
        const next = () => send({ action: 'wait' }), taken = [];
        while (taken.length < 300) {
            taken.push(await next(), ...await Promise.all([next(), next()]));
            if (taken.length % 60 === 0) await tell('Got them.');
        }
        return [...taken, await next()]";
    let mut world = World::script(source).await;
    let started = world.start().await;
    world.reply("the answer").await;
    let texts: Vec<_> = (0..=300).map(|n| n.to_string()).collect();
    for text in &texts[..300] {
        assert!(!world.reply(text).await.answered);
    }
    assert!(world.database.measure("SELECT sum(length(state)) FROM items").await < 400);
    world.restart().await;
    world.advance(HOUR).await;
    assert!(world.reply("300").await.answered);
    assert_eq!(world.run(&started).await.output, json!(texts));
}

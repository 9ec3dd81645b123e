use std::time::Duration;

use holdline_engine::*;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::support::*;

const ENDLESS: [(&str, &str); 2] = [
    ("holdline.yaml", "limits: { cpu: 10m }"),
    ("tools/main.js", "if (await ask('?') === 'spin') for (;;); return 1"),
];

fn without_waiting(text: &str) -> Reply {
    Reply { wait: Some(Duration::ZERO), ..Reply::text(text) }
}

/// Does something on an engine that then stops dead, as its process might.
async fn in_doomed_process(world: &World, work: impl AsyncFnOnce(Engine) + Send + 'static) {
    let engine = world.another_engine().await;
    let run = || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
            .block_on(work(engine))
    };
    tokio::task::spawn_blocking(run).await.unwrap();
}

#[tokio::test]
async fn a_damaged_or_missing_snapshot_falls_back_to_replay() {
    let options = Options { resume: Resume::Snapshot, ..Options::default() };
    let world = World::with(
        &[("tools/main.js", "return [await ask('1'), await ask('2'), await ask('3')]")],
        options,
    )
    .await;
    let snapshots = usize::from(runtime() == Runtime::Wasm);
    world.start().await;
    assert_eq!(
        world.tamper("UPDATE entries SET data = substr(data, 2) WHERE stream < 0").await,
        snapshots
    );
    world.another_engine().await.reply(ITEM, Reply::text("a")).await.unwrap();
    assert_eq!(world.tamper("DELETE FROM entries WHERE stream < 0").await, snapshots);
    world.another_engine().await.reply(ITEM, Reply::text("b")).await.unwrap();
    assert_eq!(world.reply("c").await.output(), &json!(["a", "b", "c"]));
    assert_eq!(
        world.tamper("DELETE FROM entries WHERE stream < 0").await,
        0,
        "an ended run keeps no snapshot"
    );
}

#[tokio::test]
async fn heavy_work_is_not_done_again_on_resume() {
    let source = "let sum = 0; for (let i = 0; i < 1e6; i++) sum += i; await ask('?'); return sum";
    let mut world = World::script(source).await;
    world.start().await;
    // Only a snapshot can bring the run back now.
    if runtime() == Runtime::Wasm {
        assert_eq!(world.tamper("DELETE FROM entries WHERE stream > 0").await, 1);
    }
    world.restart().await;
    assert_eq!(world.reply("x").await.output(), 499_999_500_000_u64);
}

#[tokio::test]
async fn a_replay_that_differs_holds_the_run_and_loses_nothing() {
    let options = Options { resume: Resume::Replay, ..Options::default() };
    let source =
        "const a = await ask('Colour?'); await tell('Noted.'); return [a, await ask('Size?')]";
    let mut world = World::with(&[("tools/main.js", source)], options).await;
    let run = world.start().await.run().id.clone();
    assert_eq!(world.engine.retry(&run, false).await.unwrap_err().code, "not_held");

    world.rewrite_revision("const a =", "sleep(5); const a =").await;
    let held = world.reply("red").await;
    assert_eq!(
        (held.run().status, &*held.failure().code, held.messages.len()),
        (Status::Held, "replay_diverged", 0)
    );
    assert_eq!(world.engine.retry(&run, true).await.unwrap().run().status, Status::Held);

    world.rewrite_revision("sleep(5); ", "").await;
    world.rewrite_revision("Colour", "Color").await;
    assert_eq!(world.engine.retry(&run, false).await.unwrap().run().status, Status::Held);
    assert_eq!(world.engine.retry(&run, true).await.unwrap().sent(), ["Noted.", "Size?"]);
    assert_eq!(world.reply("L").await.output(), &json!(["red", "L"]));
}

#[tokio::test]
async fn an_endless_loop_holds_up_no_other_item_and_can_be_cancelled() {
    let world = World::new(&ENDLESS).await;
    let run = world.start().await.run().id.clone();
    assert_eq!(world.send(without_waiting("spin")).await.run().status, Status::Running);

    let other =
        world.engine.start(&world.project, Start::tool("main")).await.unwrap().item.unwrap();
    assert_eq!(world.engine.reply(&other, Reply::text("fine")).await.unwrap().output(), 1);

    assert_eq!(
        world.another_engine().await.cancel(&run).await.unwrap().run().status,
        Status::Cancelled
    );
    world.engine.finish().await;
}

#[tokio::test]
async fn an_event_that_kills_ten_processes_holds_its_run() {
    let world = World::new(&ENDLESS).await;
    let started = world.start().await;
    in_doomed_process(&world, async |engine| {
        drop(engine.reply(ITEM, without_waiting("spin")).await.unwrap())
    })
    .await;
    for _ in 0..9 {
        world.skip(Duration::from_secs(10));
        in_doomed_process(&world, async |engine| {
            drop(engine.reply(ITEM, without_waiting("hello?")).await.unwrap())
        })
        .await;
        assert_eq!(world.run(&started).await.status, Status::Running);
    }
    world.advance(Duration::from_secs(10)).await;
    assert_eq!(world.run(&started).await.error.unwrap().code, "attempts_died");
    assert_eq!(
        world.said().await,
        [&["agent: ?", "person: spin"][..], &["person: hello?"; 9]].concat()
    );
}

#[tokio::test]
async fn a_message_that_comes_during_a_long_turn_waits_its_turn() {
    let source = "await ask('1'); for (let i = 0; i < 2e6; i++) globalThis.x = `${i}`.length; return await ask('2')";
    let world =
        World::new(&[("holdline.yaml", "limits: { cpu: 1m }"), ("tools/main.js", source)]).await;
    world.start().await;
    world.send(without_waiting("a")).await;
    let second = world.another_engine().await.reply(ITEM, Reply::text("b")).await.unwrap();
    assert_eq!(second.output(), "b");
    assert_eq!(world.said().await, ["agent: 1", "person: a", "agent: 2", "person: b"]);
}

#[tokio::test]
async fn a_call_that_dies_with_its_process_is_made_again_under_the_same_key() {
    let (seen, mut keys) = mpsc::unbounded_channel();
    let first = std::sync::atomic::AtomicBool::new(true);
    let functions = Functions::default().with("charge", move |call| {
        seen.send(call.key).unwrap();
        let hangs = first.swap(false, std::sync::atomic::Ordering::SeqCst);
        async move { if hangs { std::future::pending().await } else { Ok(json!("paid")) } }
    });
    let files =
        [("tools/main.js", "return await tools.charge()"), ("tools/main.yaml", "uses: [charge]")];
    let world = World::with(&files, Options { functions, ..Options::default() }).await;
    let (project, start) =
        (world.project.clone(), Start { wait: Some(Duration::ZERO), ..world.request(Value::Null) });
    let (done, keys) = {
        let (give_back, given_back) = tokio::sync::oneshot::channel();
        in_doomed_process(&world, async move |engine| {
            let update = engine.start(&project, start).await.unwrap();
            let key = keys.recv().await.unwrap();
            give_back.send((update, (key, keys))).unwrap();
        })
        .await;
        given_back.await.unwrap()
    };
    world.advance(Duration::from_secs(30)).await;
    assert_eq!(world.run(&done).await.output, "paid");
    let (first_key, mut later_keys) = keys;
    assert_eq!(later_keys.recv().await.unwrap(), first_key);
}

#[tokio::test(flavor = "multi_thread")]
async fn engines_that_reply_at_once_each_answer_one_question() {
    let world = World::script(
        "const all = []; while (all.length < 40) all.push(await ask(`q${all.length}`)); return all",
    )
    .await;
    let started = world.start().await;
    let mut clients = tokio::task::JoinSet::new();
    for client in 0..4 {
        let engine = world.another_engine().await;
        clients.spawn(async move {
            for n in 0..10 {
                let text = format!("{client}{n}");
                assert!(engine.reply(ITEM, Reply::text(&text).id(&text)).await.unwrap().answered);
            }
        });
    }
    clients.join_all().await;
    let mut answers: Vec<String> =
        serde_json::from_value(world.run(&started).await.output).unwrap();
    answers.sort();
    assert_eq!(answers, (0..40).map(|n| format!("{n:02}")).collect::<Vec<_>>());
    assert_eq!(world.said().await.len(), 80);
}

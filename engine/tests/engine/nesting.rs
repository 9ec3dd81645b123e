use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use holdline_engine::*;
use serde_json::json;

use crate::support::*;

const CALLS_CHILD: (&str, &str) =
    ("tools/main.yaml", "inputs: { EndUserConvo: conversation }\nuses: [child]");

#[tokio::test]
async fn cancelling_a_parent_ends_its_childrens_waits_and_timers() {
    let child = "setTimeout(() => tell('late'), 1000); await ask('Well?'); await tell('resumed')";
    let world = World::new(&[
        CALLS_CHILD,
        ("tools/main.js", "await tools.child()"),
        ("tools/child.js", child),
    ])
    .await;
    let started = world.start().await;
    let child = world.engine.item(ITEM).await.unwrap().waiting_for.remove(0).run;

    assert_eq!(
        world.engine.cancel(&started.run().id).await.unwrap().run().status,
        Status::Cancelled
    );
    assert_eq!(world.engine.run(&child).await.unwrap().run.status, Status::Cancelled);
    world.advance(Duration::from_secs(5)).await;
    let late = world.reply("here").await;
    assert!(!late.answered && late.run.is_none());
    assert_eq!(world.said().await, ["agent: Well?", "person: here"]);
}

#[tokio::test]
async fn cancelling_a_child_rejects_its_call_and_an_end_is_final() {
    let main = "return await tools.child().catch((error) => error.code)";
    let world =
        World::new(&[CALLS_CHILD, ("tools/main.js", main), ("tools/child.js", "await ask('?')")])
            .await;
    let started = world.start().await;
    let child = world.engine.item(ITEM).await.unwrap().waiting_for.remove(0).run;
    assert_eq!(world.engine.cancel(&child).await.unwrap().output(), "cancelled");
    assert_eq!(world.engine.cancel(&started.run().id).await.unwrap().output(), "cancelled");
}

#[tokio::test]
async fn more_children_can_wait_side_by_side_than_there_are_sandboxes() {
    let main =
        "const all = await Promise.all(Array.from({ length: 300 }, (_, n) => tools.child({ n })));
        return all.reduce((sum, n) => sum + n)";
    let child = "await sleep(1000); return getInput().n";
    let world =
        World::new(&[CALLS_CHILD, ("tools/main.js", main), ("tools/child.js", child)]).await;
    let started = world.start().await;
    world.advance(Duration::from_secs(1)).await;
    assert_eq!(world.run(&started).await.output, 299 * 150);
}

#[tokio::test]
async fn calls_are_counted_over_a_run_and_all_its_children() {
    let files = [
        ("holdline.yaml", "limits: { calls: 10 }"),
        CALLS_CHILD,
        ("tools/main.js", "for (;;) await tools.child().catch(() => {})"),
        ("tools/child.js", "await sleep(0); await sleep(0)"),
    ];
    let world = World::new(&files).await;
    assert_eq!(world.start().await.failure().code, "call_limit");
    assert_eq!(
        world
            .timeline()
            .await
            .iter()
            .filter(|what| matches!(what, Happened::Started { .. }))
            .count(),
        5
    );
}

#[tokio::test]
async fn a_handle_from_another_work_item_is_refused() {
    let world = World::script("return getInput().EndUserConvo").await;
    let elsewhere = world.engine.start(&world.project, Start::tool("main")).await.unwrap();
    for value in [elsewhere.output().clone(), json!("EndUserConvo"), json!(0)] {
        assert_eq!(
            world.start_with(json!({ "EndUserConvo": value })).await.failure().code,
            "invalid_input"
        );
    }
}

#[tokio::test]
async fn a_run_is_told_why_a_tool_is_absent() {
    let files = [("tools/main.js", "await tools[getInput().name]()"), ("tools/other.js", "")];
    let world = World::new(&files).await;
    for (name, why) in [
        ("other", "`uses`"),
        ("add_message_to_enduser", "did you mean `add_message_to_enduserconvo`"),
    ] {
        let update = world.start_with(json!({ "name": name })).await;
        assert_contains(update.failure(), &format!("tools.{name} is absent"));
        assert_contains(update.failure(), why);
    }
}

#[tokio::test]
async fn a_rust_function_is_called_once_however_often_the_run_is_replayed() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let functions = Functions::default().with("child", move |call| {
        counter.fetch_add(1, Ordering::SeqCst);
        async move {
            call.input["n"]
                .as_i64()
                .map(|n| json!(n * 2))
                .ok_or(Failure::new("no_number", "n is needed"))
        }
    });
    let main = "const n = await tools.child({ n: 2 }); await ask(`${n}?`); await ask('?');
        return [n, await tools.child().catch((error) => error.code)]";
    let options = Options { functions, resume: Resume::Replay, ..Options::default() };
    let world = World::with(&[CALLS_CHILD, ("tools/main.js", main)], options).await;
    assert_eq!(world.start().await.sent(), ["4?"]);
    world.reply("a").await;
    assert_eq!(world.reply("b").await.output(), &json!([4, "no_number"]));
    assert_eq!(calls.load(Ordering::SeqCst), 2);
}

#[tokio::test]
async fn a_number_that_no_one_can_hold_is_refused_by_name() {
    let main = "const n = JSON.rawJSON('1e999');
        await tell(await send({ body: 'Hi', timeout: n }).catch((error) => error.code));
        await tools.child({ n })";
    let world =
        World::new(&[CALLS_CHILD, ("tools/main.js", main), ("tools/child.js", "return 1")]).await;
    let error = world.start().await.run().error.clone().unwrap();
    assert_contains(error, "the input of child can't be read: number out of range");
    assert_eq!(world.said().await, ["agent: invalid_arguments"]);
}

//! Every build must resume the runs that wait in `stores/`, which earlier releases made.
//!
//! `HOLDLINE_MAKE_STORE=1 cargo test --test released` makes this version's store. Once a version
//! is released, its store never changes.

#[path = "../engine/database.rs"]
#[expect(dead_code, reason = "it is shared with the engine's tests")]
mod database;
mod make;
mod outside;

use std::path::{Path, PathBuf};
use std::time::Duration;

use holdline_engine::*;
use serde_json::{Value, json};

use database::Database;
use outside::Outside;

/// When the stores were made.
const THEN: Time = Time(1_893_456_000_000);

fn stores() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released/stores")
}

#[tokio::test]
async fn runs_that_earlier_releases_left_waiting_go_on() {
    if std::env::var_os("HOLDLINE_MAKE_STORE").is_some() {
        tokio::task::spawn_blocking(make::this_versions_store).await.unwrap();
    }
    let files: Vec<_> = std::fs::read_dir(stores()).unwrap().collect();
    assert!(!files.is_empty());
    for file in files {
        let file = file.unwrap().path();
        // Another guest refuses the snapshots, just as this one does if they are spoiled.
        for spoils_snapshots in [false, true] {
            println!("{}, spoiling snapshots: {spoils_snapshots}", file.display());
            let (scratch, database) = (tempfile::tempdir().unwrap(), Database::new().await);
            std::fs::copy(&file, scratch.path().join("old.db")).unwrap();
            let store = database.open().await;
            Store::open(scratch.path().join("old.db"))
                .await
                .unwrap()
                .copy_to(&store)
                .await
                .unwrap();
            if spoils_snapshots {
                let spoil = "UPDATE entries SET data = substr(data, 2) WHERE stream < 0";
                assert!(database.execute(spoil).await > 0);
            }
            let outside = Outside::start().await;
            resume(&Engine::new(store, outside.options(THEN + Duration::from_mins(5))), &outside)
                .await;
        }
    }
}

async fn run_of(engine: &Engine, item: &str) -> Run {
    let filter = RunFilter { item: Some(item.into()), ..RunFilter::default() };
    engine.runs(&filter, None, 1).await.unwrap().data.remove(0).run
}

async fn resume(engine: &Engine, outside: &Outside) {
    let say = async |item, text| {
        let update = engine.reply(item, Reply::text(text)).await.unwrap();
        update.messages.into_iter().map(|message| message.body).collect::<Vec<_>>()
    };
    let output = async |item| -> Value {
        let run = run_of(engine, item).await;
        assert_eq!(run.status, Status::Completed, "{item}: {run:?}");
        run.output
    };

    engine.catch_up_all().await.unwrap();
    assert_eq!(output("pending").await, json!(["go", 4_499_998_500_000_u64]));
    assert_eq!(output("calling").await, json!({ "charged": 42 }));
    assert_eq!(outside.mail(), ["Hello", "Your order?"]);

    for item in ["reply", "reply-snapshot"] {
        let repeat = engine.reply(item, Reply::text("again").id("first")).await.unwrap();
        let drawn = &repeat.messages[0].body;
        say(item, "L").await;
        let expected = json!(["red", "L", drawn, "2030-01-01T00:00:00.000Z", "1.234,5", 4]);
        assert_eq!(output(item).await, expected);
    }

    assert_eq!(say("queue", "a").await, ["Second?"]);
    say("queue", "b").await;
    assert_eq!(output("queue").await, json!(["a", "b"]));

    for item in ["nested", "nested-snapshot"] {
        assert_eq!(say(item, "in").await, ["Outer?"]);
        say(item, "out").await;
        assert_eq!(output(item).await, json!(["in", "out"]));
    }

    let submit = |values| engine.reply("form", Reply { form: Some(values), ..Reply::default() });
    assert_eq!(submit(json!({ "n": "two" })).await.unwrap_err().code, "invalid_form");
    submit(json!({ "n": 2 })).await.unwrap();
    assert_eq!(output("form").await, json!({ "n": 2 }));

    say("large", " letters").await;
    assert_eq!(output("large").await, "10000 letters");

    let held = run_of(engine, "held").await;
    assert_eq!(held.status, Status::Held);
    engine.retry(&held.id, false).await.unwrap();
    assert_eq!(output("held").await, json!(["go", 4_499_998_500_000_u64]));

    let envelope = Envelope { from: "buyer@example.com".into(), ..Envelope::default() };
    engine.reply("email", Reply { envelope: Some(envelope), ..Reply::text("Tea") }).await.unwrap();
    assert_eq!(output("email").await, "Tea");

    assert_eq!(engine.item("step").await.unwrap().steps[0].status, StepStatus::WaitingForReply);
    say("step", "All done").await;
    assert_eq!(engine.item("step").await.unwrap().status, "closed");

    for item in ["timeout", "timer"] {
        assert_eq!(run_of(engine, item).await.status, Status::Waiting);
    }
    engine.clock().set(THEN + Duration::from_hours(24));
    engine.catch_up_all().await.unwrap();
    assert_eq!(output("timeout").await, json!({ "answer": null }));
    assert_eq!(output("timer").await, "2030-01-02T00:00:00.000Z");
}

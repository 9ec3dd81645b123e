//! An engine may die at any point of an agent's run.

use std::time::Duration;

use holdline_engine::*;
use serde_json::json;

use crate::mock::*;
use crate::support::*;

/// Starts the steps on an engine of their own, and drops all its tasks during the model's nth call.
async fn die_during_call(world: &World, model: &Model, nth: usize) {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let (engine, project) = (world.another_engine().await, world.project.clone());
    runtime.spawn(async move { engine.start(&project, steps()).await });
    model.has_had(nth).await;
    tokio::task::spawn_blocking(|| drop(runtime)).await.unwrap();
}

#[tokio::test]
async fn only_the_call_that_was_under_way_is_made_again() {
    let model =
        Model::start([tell("One"), tell("Lost").held(), tell("Two"), conclude("finish")]).await;
    let world = model.world(WORK, &[]).await;
    die_during_call(&world, &model, 2).await;
    world.skip(Duration::from_secs(10));
    world.engine.catch_up(ITEM).await.unwrap();

    assert_eq!(world.said().await, ["agent: One", "agent: Two"]);
    assert_eq!((model.count(), world.is_closed().await), (4, true));
    assert_eq!(model.request(2).body, model.request(1).body);
}

#[tokio::test]
async fn a_message_that_comes_while_the_engine_is_dead_is_seen() {
    let model =
        Model::start([conclude("finish").held(), conclude("finish"), conclude("finish")]).await;
    let world = model.world(WORK, &[]).await;
    die_during_call(&world, &model, 1).await;
    world.reply("Anyone?").await;
    world.skip(Duration::from_secs(10));
    world.engine.catch_up(ITEM).await.unwrap();
    assert_contains(model.request(2).input(), "Anyone?");
    assert!(world.is_closed().await);
}

#[tokio::test]
async fn a_wait_within_an_ai_tool_within_a_step_outlives_its_engines() {
    let tool =
        [("tools/collect.yaml", "instructions: Ask.\ninputs: { EndUserConvo: conversation }")];
    let result = call("return_result", json!({ "name": "Ada" }));
    let model = Model::start([
        call("collect", json!({})),
        ask("Name?"),
        ask("Team?"),
        result,
        conclude("finish"),
    ])
    .await;
    let mut world =
        model.world("steps: [{ name: work, instructions: Help., uses: [collect] }]", &tool).await;
    world.begin().await;
    for text in ["Ada", "Ada", "Ops"] {
        world.restart().await;
        world.send(Reply::text(text).id(text)).await;
    }
    assert_eq!(world.said().await, ["agent: Name?", "person: Ada", "agent: Team?", "person: Ops"]);
    assert_eq!((model.count(), world.is_closed().await), (5, true));
    assert!(model.request(3).messages().starts_with(model.request(2).messages()));
    assert!(model.request(4).last().starts_with(r#"{"result":{"name":"Ada"}}"#));
}

#[tokio::test]
async fn each_turn_of_a_run_stores_as_much_as_the_last() {
    let model = Model::start(vec![ask("And then?"); 49]).await;
    let world = model.world(WORK, &[]).await;
    world.begin().await;
    let mut sizes = Vec::new();
    for _ in 0..4 {
        for _ in 0..12 {
            world.reply("Then more.").await;
        }
        sizes.push(world.database.measure(
            "SELECT sum(length(data)) + (SELECT sum(length(state)) FROM items) FROM entries",
        ).await);
    }
    let (early, late) = (sizes[1] - sizes[0], sizes[3] - sizes[2]);
    assert!(late < early * 105 / 100 && late < 12 * 1000, "{sizes:?}");
}

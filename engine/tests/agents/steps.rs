//! What each new run of an open step is given.

use std::time::Duration;

use holdline_engine::*;
use serde_json::json;

use crate::mock::*;
use crate::support::*;

#[tokio::test]
async fn a_new_run_is_told_why_it_runs_and_what_the_step_chat_says() {
    let timed = json!({ "outcome": "waitForReply", "summary": "Asked.", "timeout": "12h" });
    let question = call("ask_user", json!({ "question": "Refund?" }));
    let model = Model::start([call("conclude", timed), question, conclude("finish")]).await;
    let world = model.world(WORK, &[]).await;
    world.begin().await;
    assert_eq!(world.item().await.steps[0].status, StepStatus::WaitingForReply);
    world.skip(Duration::from_hours(12));
    world.engine.catch_up(ITEM).await.unwrap();
    assert_eq!(world.item().await.steps[0].status, StepStatus::WaitingForTeammate);
    world.answer("Yes.").await;

    assert_contains(&model.request(1).input()["why"], "timeout passed");
    let (request, later) = (model.request(2), START + Duration::from_hours(12));
    assert_eq!(request.roles(), ["system", "user"]);
    assert_eq!(request.input()["now"], json!(later));
    assert_eq!(
        request.input()["stepChat"],
        json!([
            { "at": START, "entry": "conclusion", "text": "Asked." },
            { "at": later, "entry": "question", "text": "Refund?" },
            { "at": later, "entry": "teammate", "text": "Yes." },
        ])
    );
    assert_eq!(world.said().await, [""; 0], "the step chat is not the person's");
}

#[tokio::test]
async fn fixed_instructions_take_effect_at_the_next_run_and_not_within_one() {
    let model = Model::start([
        ask("Name?"),
        call("error", json!({ "message": "Unclear." })),
        conclude("finish"),
    ])
    .await;
    let world = model.world(WORK, &[]).await;
    world.begin().await;
    let settings = std::fs::read_to_string(world.folder.path().join("holdline.yaml")).unwrap();
    write(world.folder.path(), &[("holdline.yaml", &settings.replace("Help.", "Greet them."))]);
    world.engine.deploy(&loader().folder(&world.folder).unwrap()).await.unwrap();

    world.reply("Ada").await;
    assert_contains(model.request(1).system(), "Help.");
    world.answer("Try now.").await;
    assert_contains(model.request(2).system(), "Greet them.");
    assert!(world.is_closed().await);
}

#[tokio::test]
async fn finishing_a_step_stops_its_model_call() {
    let model = Model::start([tell("Too late").held()]).await;
    let world = model.world(WORK, &[]).await;
    let (update, ()) = tokio::join!(world.begin(), async {
        model.has_had(1).await;
        world.engine.finish_step(ITEM, "work", Patience::default()).await.unwrap();
        model.release();
    });
    world.engine.finish().await;
    assert_eq!(update.run().status, Status::Cancelled);
    assert_eq!((world.said().await.len(), world.is_closed().await), (0, true));
}

#[tokio::test]
async fn work_items_keep_their_threads_apart() {
    let model = Model::start(vec![conclude("waitForReply"); 4]).await;
    let world = model.world(WORK, &[]).await;
    world.begin().await;
    world.engine.start(&world.project, Start::steps().on(On::Item("t-2".into()))).await.unwrap();
    world.reply("Mine").await;
    world.engine.reply("t-2", Reply::text("Theirs")).await.unwrap();
    let transcript = &model.request(3).input()["properties"]["EndUserConvo"];
    assert_eq!(*transcript, json!([{ "from": "person", "at": START, "body": "Theirs" }]));
}

//! The test runner must fail a workflow test that is wrong.

use holdline_engine::testing::Suite;

use serde_json::json;

use crate::mock::*;
use crate::support::*;

const SETTINGS: &str = "properties: { EndUserConvo: conversation, status: text }
steps:
  - { name: first, instructions: Help., outputs: [EndUserConvo, status] }
  - { name: second, instructions: Help. }";
const SET: &str = "{ call: update_item, with: { status: new } }";
const PAUSE: &str = "{ call: conclude, with: { outcome: pauseForPerson, summary: Paused. } }";

/// Why a test is refused or fails, if it does.
fn fault(turns: &[&str], rest: &str) -> Option<String> {
    let mocks =
        if turns.is_empty() { String::new() } else { format!("model: [{}]", turns.join(", ")) };
    let test = format!("- {{ name: a test, mocks: {{ {mocks} }}, {rest} }}");
    match Suite::load(
        &loader(),
        folder(&[("holdline.yaml", SETTINGS), ("tests/a.test.yaml", &test)]),
    ) {
        Ok(suite) => suite.run(false).unwrap().remove(0).failure.map(|failure| failure.message),
        Err(problems) => Some(problems.to_string()),
    }
}

#[test]
fn whatever_is_wrong_in_a_workflow_test_fails_it() {
    let right = "step: first, properties: { status: new }, stepChat: ['Conclusion: Paused.']";
    assert_eq!(fault(&[SET, PAUSE], right), None);
    let cases: [(&[&str], _, _); 15] = [
        (&[SET, PAUSE, SET], right, "went unused: 3"),
        (&[SET], "step: first", "no turn left"),
        (&[], "step: first", "would leave the machine"),
        (&["{ say: Hi, for: second }"], "step: first", "first called the model"),
        (&["{ say: Hi, for: secnd }"], "step: first", "did you mean `second`?"),
        (&[PAUSE], "step: second", "the open ones are: first"),
        (&[PAUSE], "conversation: [{ step: second }], status: waiting", "the open ones are: first"),
        (&[PAUSE], "conversation: [{ finish: second }], status: waiting", "is not open"),
        (&[PAUSE], "step: first, properties: { status: new }", "`properties` is not"),
        (&[PAUSE], "step: first, properties: { statos: null }", "`properties` is not"),
        (&[PAUSE], "step: first, stepChat: []", "`stepChat` is not"),
        (&[SET, PAUSE], "properties: { status: new }", "expected the run to be completed"),
        (
            &["{ call: add_message_to_enduserconvo, with: { body: Hi } }", PAUSE],
            "step: first",
            "doesn't expect",
        ),
        (&[PAUSE], "step: first, input: [1]", "a map of properties"),
        (&[PAUSE], "status: waiting, output: null", "no `output`"),
    ];
    for (turns, rest, why) in cases {
        assert_contains(fault(turns, rest).unwrap_or_default(), why);
    }
}

#[tokio::test]
async fn a_run_that_is_saved_as_a_test_keeps_its_models_turns() {
    let files = [
        ("tools/main.js", "return await tools.collect({})"),
        ("tools/main.yaml", "inputs: { EndUserConvo: conversation }\nuses: [collect]"),
        ("tools/collect.yaml", "instructions: Ask.\ninputs: { EndUserConvo: conversation }"),
    ];
    let talk = completion(json!({ "content": "Hm." }), "stop");
    let model =
        Model::start([talk, ask("Name?"), call("return_result", json!({ "name": "Ada" }))]).await;
    let world = model.world("", &files).await;
    world.start().await;
    let test = world.engine.as_test(&world.reply("Ada").await.run().id).await.unwrap();
    assert_contains(&test, r#"output: { name: "Ada" }"#);

    write(world.folder.path(), &[("tools/main.test.yaml", &test)]);
    let results = Suite::load(&loader(), &world.folder).unwrap().run(false).unwrap();
    assert!(results[0].failure.is_none(), "{test}{results:?}");
    assert_eq!(model.count(), 3);
}

//! What a model is shown within one run, and what goes back to it.

use holdline_engine::*;
use serde_json::json;

use crate::mock::*;
use crate::support::*;

#[tokio::test]
async fn each_mistake_goes_back_to_the_model_as_an_error() {
    let waiting = |timeout| {
        call("conclude", json!({ "outcome": "waitForReply", "summary": "", "timeout": timeout }))
    };
    let mistakes = [
        (call("conclud", json!({})), "no tool `conclud`; did you mean `conclude`?"),
        (call(SEND, json!({ "text": "Hi" })), "unknown key `text`"),
        (call(SEND, json!("{\"body\": ")), "not valid JSON"),
        (call(SEND, json!("[1]")), "must be a JSON object"),
        (call("ask_user", json!("")), "`question` is required"),
        (call("conclude", json!({ "outcome": "finish" })), "`summary` is missing"),
        (conclude("waitForSchedule"), "can't conclude with"),
        (conclude("askUser"), "can't conclude with"),
        (waiting(json!(0)), "at least 1s"),
        (waiting(json!("soon")), "not a duration"),
        (call("return_result", json!({})), "no tool `return_result`"),
        (call(":model", json!({})), "no tool `:model`"),
        (completion(json!({ "content": "All done!" }), "stop"), "plain text reaches no one"),
    ];
    let model = Model::start(mistakes.iter().map(|(answer, _)| answer.clone())).await;
    model.then([conclude("finish")]);
    let world = model.world(WORK, &[]).await;
    assert_eq!(world.begin().await.sent(), [""; 0]);
    assert!(world.is_closed().await);
    for (index, (_, why)) in mistakes.iter().enumerate() {
        assert_contains(model.request(index + 1).last(), why);
    }
    assert_eq!(model.request(3).messages()[6]["tool_calls"][0]["function"]["arguments"], "{}");
}

#[tokio::test]
async fn a_run_cannot_end_over_a_call_that_is_undone_failed_or_unread() {
    let finish = || ("conclude", json!({ "outcome": "finish", "summary": "" }));
    let model = Model::start([
        calls(&[finish(), (SEND, json!({ "body": "After" }))]),
        calls(&[(SEND, json!({})), finish()]),
        calls(&[(SEND, json!({ "body": "Sure?", "waitMode": "waitForReply" })), finish()]),
        calls(&[(SEND, json!({ "body": "Bye" })), finish()]),
    ])
    .await;
    let world = model.world(WORK, &[]).await;
    assert_eq!(world.begin().await.sent(), ["After", "Sure?"]);
    assert_eq!(world.reply("No").await.sent(), ["Bye"]);
    assert_contains(&model.request(1).messages()[3], "call it last");
    assert_contains(model.request(2).last(), "failed; deal with that first");
    assert_contains(model.request(3).last(), "read that first");
    assert!(world.is_closed().await);
}

/// Has the person write while the first model call is under way.
async fn interrupted(answers: Vec<Answer>, text: &str) -> (Model, World) {
    let model = Model::start(answers).await;
    let world = model.world(WORK, &[]).await;
    tokio::join!(world.begin(), async {
        model.has_had(1).await;
        world.reply(text).await;
        model.release();
    });
    world.engine.finish().await;
    (model, world)
}

#[tokio::test]
async fn a_message_during_a_model_call_is_shown_before_the_next_and_starts_no_run() {
    let (model, _) =
        interrupted(vec![tell("Hello").held(), conclude("waitForReply")], "Hello").await;
    assert_eq!(model.count(), 2);
    assert_eq!(model.request(1).roles(), ["system", "user", "assistant", "tool"]);
    let request = model.request(1);
    let news: serde_json::Value =
        serde_json::from_str(request.last().lines().nth(1).unwrap()).unwrap();
    assert_eq!(news["messages"], json!([{ "from": "person", "at": START, "body": "Hello" }]));
}

#[tokio::test]
async fn a_message_during_the_last_model_call_starts_another_run_whatever_the_outcome() {
    for outcome in ["waitForReply", "finish"] {
        let (model, world) =
            interrupted(vec![conclude(outcome).held(), conclude("finish")], "Wait!").await;
        assert_eq!(model.count(), 2, "{outcome}");
        assert_eq!(model.request(1).input()["properties"]["EndUserConvo"][0]["body"], "Wait!");
        assert!(world.is_closed().await);
    }
}

#[tokio::test]
async fn an_ai_tool_sees_the_transcript_as_its_input_and_a_reply_once() {
    let manifest =
        "instructions: Ask.\ninputs: { Chat: conversation, Again: conversation, topic: text }";
    let model = Model::start([ask("Which?"), call("return_result", json!({ "any": 1 }))]).await;
    let world = model
        .world("properties: { EndUserConvo: conversation }", &[("tools/main.yaml", manifest)])
        .await;
    let start =
        Start { opening: Some(Reply::text("Hi")), ..world.request(json!({ "topic": "tea" })) };
    world.engine.start(&world.project, start).await.unwrap();
    assert_eq!(*world.reply("Green").await.output(), json!({ "any": 1 }));

    let transcript = json!([{ "from": "person", "at": START, "body": "Hi" }]);
    assert_eq!(
        model.request(0).input(),
        json!({ "topic": "tea", "Chat": transcript, "Again": transcript })
    );
    assert_eq!(model.request(0).tools(), [SEND, "return_result", "error"]);
    assert_eq!(model.request(1).last(), r#"{"reply":"Green"}"#);
}

#[tokio::test]
async fn a_model_passes_files_by_handle_and_never_sees_their_bytes() {
    let settings = "properties: { EndUserConvo: { type: conversation, fileAttachments: true } }
steps: [{ name: work, instructions: Help., uses: [size] }]";
    let files = [
        (
            "tools/size.yaml",
            "inputs: { scan: { type: file, description: A passport. }, fileId: number }",
        ),
        (
            "tools/size.js",
            "const { scan, fileId } = getInput(); return { size: atob(scan.base64).length, fileId, scan }",
        ),
    ];
    let model = Model::start([conclude("waitForReply")]).await;
    let world = model.world(settings, &files).await;
    world.begin().await;
    let handle = json!({ "fileId": "holdline-file-0" });
    let note = json!({ "name": "note.txt", "contentType": "text/plain", "text": "Thanks" });
    model.then([
        call("size", json!({ "scan": handle, "fileId": 7 })),
        call(SEND, json!({ "body": "No", "attachments": [{ "fileId": "holdline-file-9" }] })),
        call(SEND, json!({ "body": "Yes", "attachments": [handle, note] })),
        conclude("finish"),
    ]);
    let scan =
        File { name: "id.png".into(), content_type: "image/png".into(), bytes: b"private".into() };
    let sent = world.send(Reply { attachments: vec![scan], ..Reply::text("Here") }).await.messages;

    assert_eq!(
        model.request(1).input()["properties"]["EndUserConvo"][0]["attachments"][0]["fileId"],
        handle["fileId"]
    );
    assert_contains(model.request(1).input(), r#""content":"not shown"#);
    assert_contains(&model.request(1).parameters("size")["scan"]["description"], "A passport.");
    assert_contains(model.request(2).last(), r#""size":7,"fileId":7"#);
    assert_contains(model.request(3).last(), "there is no file");
    assert!(!model.request(4).body.to_string().contains("cHJpdmF0ZQ"));
    for (index, content) in ["private", "Thanks"].into_iter().enumerate() {
        let (_, bytes) = world.engine.file(ITEM, "EndUserConvo", &sent[0].id, index).await.unwrap();
        assert_eq!(bytes, content.as_bytes());
    }
}

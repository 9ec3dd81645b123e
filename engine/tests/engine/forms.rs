use holdline_engine::*;
use serde_json::json;

use crate::support::*;

const SETTINGS: (&str, &str) = (
    "holdline.yaml",
    "properties: { EndUserConvo: { type: conversation, formResponses: true, fileAttachments: true } }",
);

#[tokio::test]
async fn a_form_resolves_to_checked_values_or_to_typed_text() {
    let source =
        "const form = { type: 'object', required: ['n'], properties: { n: { type: 'integer' } } };
        return [await ask('How many?', { form }), await ask('And now?', { form })]";
    let world = World::new(&[SETTINGS, ("tools/main.js", source)]).await;
    assert_eq!(world.start().await.messages[0].form.as_ref().unwrap()["required"], json!(["n"]));

    let submit = |values| Reply { form: Some(values), ..Reply::default().id("same") };
    let refused = world.engine.reply(ITEM, submit(json!({ "n": "two" }))).await.unwrap_err();
    assert_eq!(refused.code, "invalid_form");
    assert_contains(refused, "form.n");
    assert_eq!(world.said().await.len(), 1);

    assert!(world.send(submit(json!({ "n": 2 }))).await.answered);
    assert_eq!(world.reply("no idea").await.output(), &json!([{ "n": 2 }, "no idea"]));
}

#[tokio::test]
async fn a_form_is_sent_and_checked_with_its_references_written_out() {
    let source = "const n = { $ref: '#/$defs/count', title: 'N' };
        await ask('?', { form: { properties: { n }, $defs: { count: { type: 'integer' } } } })";
    let world = World::new(&[SETTINGS, ("tools/main.js", source)]).await;
    let form = json!({ "properties": { "n": { "type": "integer", "title": "N" } } });
    assert_eq!(world.start().await.messages[0].form, Some(form));
    let wrong = Reply { form: Some(json!({ "n": "two" })), ..Reply::default() };
    assert_eq!(world.engine.reply(ITEM, wrong).await.unwrap_err().code, "invalid_form");
}

#[tokio::test]
async fn a_form_that_is_no_schema_or_refers_elsewhere_is_refused() {
    let doubling = "{ $ref: '#/$defs/0', $defs: { 40: {}, ...Array.from({ length: 40 },
        (_, n) => ({ allOf: Array(2).fill({ $ref: `#/$defs/${n + 1}` }) })) } }";
    for form in [
        doubling,
        "{ items: { $ref: '#' } }",
        "{ $dynamicRef: '#' }",
        "{ type: 'nonsense' }",
        "{ $ref: 'file:///schema.json' }",
        "'text'",
    ] {
        let source = format!("await ask('?', {{ form: {form} }})");
        let update = World::new(&[SETTINGS, ("tools/main.js", &source)]).await.start().await;
        assert_eq!(update.failure().code, "invalid_arguments", "{form}");
    }
}

#[tokio::test]
async fn files_go_both_ways_and_can_be_passed_on() {
    let source = "await ask('Sign this', { attachments: [getInput().contract] });
        const { attachments } = getConversationTranscript('EndUserConvo').at(-1);
        await ask('Is this the one?', { attachments });
        return atob(attachments[0].base64)";
    let manifest = "inputs: { EndUserConvo: conversation, contract: file }";
    let world =
        World::new(&[SETTINGS, ("tools/main.js", source), ("tools/main.yaml", manifest)]).await;
    let file = |name: &str, bytes: &[u8]| File {
        name: name.into(),
        content_type: "text/plain".into(),
        bytes: bytes.into(),
    };

    let asked = world.start_with(json!({ "contract": file("blank.txt", b"____") })).await;
    assert_eq!(asked.messages[0].summary(), "Sign this [blank.txt]");
    let echoed = world
        .send(Reply { attachments: vec![file("signed.txt", b"A\0L")], ..Reply::text("Done") })
        .await;
    let (attachment, bytes) =
        world.engine.file(ITEM, "EndUserConvo", &echoed.messages[0].id, 0).await.unwrap();
    assert_eq!((&*attachment.name, &bytes[..]), ("signed.txt", &b"A\0L"[..]));
    assert_eq!(world.reply("yes").await.output(), "A\0L");
}

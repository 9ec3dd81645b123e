use reqwest::Method;
use serde_json::json;

use crate::server::*;

const TWO_PARTIES: [(&str, &str); 3] = [
    ("holdline.yaml", "properties: { Buyer: conversation, Seller: { type: conversation, fileAttachments: true } }"),
    ("tools/deal.yaml", "inputs: { Buyer: conversation, Seller: conversation }"),
    (
        "tools/deal.js",
        "console.log('internal log');
        await tools.add_message_to_seller({ body: 'internal price', attachments: [{ name: 'a', contentType: 'text/html', base64: 'AA==' }] });
        await tools.add_message_to_buyer({ body: 'Offer?', waitMode: 'waitForReply' });
        await tools.add_message_to_buyer({ body: 'Noted.' });
        throw new Error('internal error');",
    ),
];

impl Server {
    /// The link to a conversation of the work item `t`.
    async fn chat_url(&self, conversation: &str) -> String {
        let link = self.get(&format!("/v1/items/t/conversations/{conversation}")).await.json();
        link["chatUrl"].as_str().unwrap().into()
    }
}

#[tokio::test]
async fn a_chat_token_reaches_only_its_own_conversation() {
    let server = Server::with(&TWO_PARTIES);
    let started = server.post("/v1/items", json!({ "id": "t", "tool": "deal" })).await.json();
    let chat = server.chat_url("Buyer").await;
    let visit = |path: String| send(server.anonymous(Method::GET, &path));

    let said = send(
        server
            .anonymous(Method::POST, &format!("{chat}/messages"))
            .json(&json!({ "body": "<b>10</b>" })),
    )
    .await;
    let mut stream = server.anonymous(Method::GET, &format!("{chat}/events")).send().await.unwrap();
    let seen =
        said.text + &read_until(&mut stream, "Noted.").await + &visit(chat.clone()).await.text;
    assert!(
        seen.contains("Offer?") && !seen.contains("internal") && !seen.contains("<b>"),
        "{seen}"
    );

    let sellers_file = format!("{}/0", started["messages"][0]["id"].as_str().unwrap());
    assert_eq!(visit(format!("{chat}/files/{sellers_file}")).await.status, 404);
    assert_eq!(visit(chat.replacen("-0-", "-1-", 1)).await.status, 404);
    assert_eq!(visit(chat.replace("/chat/", "/forms/")).await.status, 404);
    let token = chat.trim_start_matches("/chat/");
    send(server.anonymous(Method::GET, "/v1/items/t").bearer_auth(token))
        .await
        .is_problem(401, "unauthorized");

    send(server.request(Method::DELETE, "/v1/items/t")).await;
    server.post("/v1/items", json!({ "id": "t", "tool": "deal" })).await.json();
    assert_eq!(visit(chat).await.status, 404, "a reused name inherits nothing");
}

#[tokio::test]
async fn an_upload_is_only_ever_a_download() {
    let server = Server::with(&[]);
    server.start_survey().await;
    let file =
        json!({ "name": "x\r\n\".html", "contentType": "text/html", "base64": "PHNjcmlwdD4=" });
    server.post(THREAD, json!({ "id": "m", "attachments": [file] })).await.json();
    let download = server.get(&format!("{THREAD}/m/attachments/0")).await;
    assert_eq!(
        (&*download.text, download.headers["content-type"].to_str().unwrap()),
        ("<script>", "application/octet-stream")
    );
    assert_eq!(
        download.headers["content-disposition"],
        "attachment; filename*=UTF-8''x%0D%0A%22.html"
    );
}

#[tokio::test]
async fn the_chat_is_closed_to_strangers_unless_it_is_public_and_then_it_is_rate_limited() {
    let steps = "steps: [{ name: ask, tool: survey }]";
    let private = Server::with(&[("holdline.yaml", steps)]);
    assert_eq!(send(private.anonymous(Method::GET, "/chat")).await.status, 403);
    send(private.anonymous(Method::POST, "/chat")).await.is_problem(403, "forbidden");

    let public = Server::with(&[("holdline.yaml", &format!("{steps}\npublicChat: true"))]);
    assert_eq!(send(public.anonymous(Method::GET, "/chat")).await.status, 200);
    send(public.anonymous(Method::POST, "/chat").header("sec-fetch-site", "cross-site"))
        .await
        .is_problem(403, "forbidden");
    assert_eq!(public.get("/v1/items").await.json()["data"], json!([]));
    for _ in 0..20 {
        send(public.anonymous(Method::POST, "/chat")).await.json();
    }
    let refused = send(public.anonymous(Method::POST, "/chat")).await;
    refused.is_problem(429, "rate_limited");
    assert!(refused.headers.contains_key("retry-after"));
}

#[tokio::test]
async fn one_of_several_parties_cannot_end_the_work_item() {
    let server = Server::with(&TWO_PARTIES);
    server.post("/v1/items", json!({ "id": "t", "tool": "deal" })).await.json();
    let chat = server.chat_url("Seller").await;
    send(server.anonymous(Method::POST, &format!("{chat}/end"))).await.is_problem(403, "forbidden");
    assert_eq!(server.get("/v1/items/t").await.json()["status"], "open");
}

#[tokio::test]
async fn the_only_party_or_that_of_the_hosted_chat_can_end_the_work_item() {
    let with_supplier = "steps: [{ name: ask, tool: survey }]
properties: { EndUserConvo: conversation, Supplier: { type: conversation, channel: email } }";
    for settings in ["", with_supplier] {
        let server = Server::with(&[("holdline.yaml", settings)]);
        server.start_survey().await;
        let end = server.chat_url("EndUserConvo").await + "/end";
        assert_eq!(send(server.anonymous(Method::POST, &end)).await.status, 204);
        assert_eq!(server.get("/v1/items/t").await.json()["status"], "closed");
    }
}

#[tokio::test]
async fn a_link_is_under_a_public_url_that_comes_from_the_environment() {
    let server = Server::with(&[("holdline.yaml", "publicUrl: ${PUBLIC_URL}")]);
    server.start_survey().await;
    let link = server.chat_url("EndUserConvo").await;
    assert!(link.starts_with("https://desk.test/chat/"), "{link}");
}

#[tokio::test]
async fn a_forms_fields_get_their_types_and_must_name_their_form() {
    let script = "const form = { type: 'object', properties: { note: { type: ['null', 'string'] } } };
        return await tools.add_message_to_enduserconvo({ body: '?', waitMode: 'waitForReply', form });";
    let server = Server::with(&[
        (
            "holdline.yaml",
            "properties: { EndUserConvo: { type: conversation, formResponses: true } }",
        ),
        ("tools/ask.js", script),
    ]);
    let asked = server.post("/v1/items", json!({ "id": "t", "tool": "ask" })).await.json();
    let messages = server.chat_url("EndUserConvo").await + "/messages";
    let submit = |body| send(server.anonymous(Method::POST, &messages).json(&body));
    let fields = json!([["note", "plain words"]]);
    submit(json!({ "fields": fields })).await.is_problem(400, "invalid_request");
    submit(json!({ "fields": fields, "inReplyTo": asked["messages"][0]["id"] })).await.json();
    let output = json!({ "note": "plain words" });
    server.eventually("/v1/runs", |runs| runs.json()["data"][0]["output"] == output).await;
}

#[tokio::test]
async fn downloads_count_towards_a_chats_rate() {
    let server = Server::with(&[]);
    server.start_survey().await;
    let file = json!({ "name": "a", "contentType": "text/plain", "base64": "AA==" });
    server.post(THREAD, json!({ "id": "m", "attachments": [file] })).await.json();
    let file = server.chat_url("EndUserConvo").await + "/files/m/0";
    for _ in 0..60 {
        assert_eq!(send(server.anonymous(Method::GET, &file)).await.status, 200);
    }
    let refused = send(server.anonymous(Method::GET, &file)).await;
    assert!(refused.status == 429 && refused.headers.contains_key("retry-after"), "{refused:?}");
}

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

#[tokio::test]
async fn a_chat_token_reaches_only_its_own_conversation() {
    let server = Server::with(&TWO_PARTIES);
    let started = server.post("/v1/items", json!({ "id": "t", "tool": "deal" })).await.json();
    let chat = server.get("/v1/items/t/conversations/Buyer").await.json()["chatUrl"]
        .as_str()
        .unwrap()
        .to_owned();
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

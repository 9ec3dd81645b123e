use reqwest::Method;
use serde_json::{Value, json};

use crate::server::*;

fn each(page: &Value, key: &str) -> Value {
    page["data"].as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

#[tokio::test]
async fn a_conversation_goes_on_after_a_restart_and_can_be_read_in_pages() {
    let mut server = Server::with(&[]);
    let started = server
        .post(
            "/v1/items",
            json!({ "id": "t", "tool": "survey", "input": { "count": 2 }, "message": "hello" }),
        )
        .await;
    assert_eq!((started.status, &started.json()["messages"][0]["body"]), (201, &json!("q0")));
    server.post(THREAD, json!({ "body": "a", "id": "mine" })).await.json();
    server.kill();
    server.start_again();
    let done = server.post(THREAD, json!({ "body": "b" })).await.json();
    assert_eq!((&done["answered"], &done["run"]["output"]), (&json!(true), &json!(["a", "b"])));

    let first = server.get(&format!("{THREAD}?limit=2")).await.json();
    let rest =
        server.get(&format!("{THREAD}?after={}", first["next"].as_str().unwrap())).await.json();
    assert_eq!(
        [each(&first, "body"), each(&rest, "body"), rest["next"].clone()],
        [json!(["hello", "q0"]), json!(["a", "q1", "b"]), Value::Null]
    );
    assert_eq!(
        each(&server.get(&format!("{THREAD}?after=mine")).await.json(), "body"),
        json!(["q1", "b"])
    );
}

#[tokio::test]
async fn a_repeat_with_an_idempotency_key_does_nothing_twice() {
    let server = Server::with(&[("tools/dice.js", "return Math.random()")]);
    server.start_survey().await;
    for (path, body) in [
        ("/v1/tools/dice/runs", json!({})),
        ("/v1/items", json!({ "tool": "dice" })),
        ("/v1/items/t/runs", json!({ "tool": "dice" })),
        (THREAD, json!({ "body": "a" })),
    ] {
        let request =
            || send(server.request(Method::POST, path).header("idempotency-key", path).json(&body));
        assert_eq!(request().await.json(), request().await.json(), "{path}");
    }
    assert_eq!(
        each(&server.get("/v1/runs?tool=dice").await.json(), "status").as_array().unwrap().len(),
        3
    );
    server
        .post("/v1/items", json!({ "id": "t", "tool": "dice" }))
        .await
        .is_problem(409, "item_exists");
}

#[tokio::test]
async fn lists_are_filtered_and_paged() {
    let server = Server::with(&[]);
    for id in ["a", "b", "c"] {
        server.post("/v1/items", json!({ "id": id, "tool": "survey" })).await.json();
    }
    server.post("/v1/items/b/close", json!({})).await.json();
    assert_eq!(each(&server.get("/v1/items?status=closed").await.json(), "id"), json!(["b"]));
    assert_eq!(each(&server.get("/v1/runs?status=cancelled").await.json(), "item"), json!(["b"]));
    for (list, key) in [("/v1/items?status=open", "id"), ("/v1/runs?status=waiting", "item")] {
        let first = server.get(&format!("{list}&limit=1")).await.json();
        let second = server
            .get(&format!("{list}&limit=1&after={}", first["next"].as_str().unwrap()))
            .await
            .json();
        let mut found = [each(&first, key)[0].to_string(), each(&second, key)[0].to_string()];
        found.sort();
        assert_eq!((found, &second["next"]), (["\"a\"", "\"c\""].map(String::from), &Value::Null));
    }
}

#[tokio::test]
async fn events_are_live_and_resume_after_the_last_one_seen() {
    let server = Server::with(&[]);
    server.start_survey().await;
    let mut stream = server.request(Method::GET, "/v1/items/t/events").send().await.unwrap();
    let so_far = read_until(&mut stream, "q0").await;
    let last_id = so_far.lines().filter_map(|line| line.strip_prefix("id: ")).next_back().unwrap();

    // From another process, which sends this server no word.
    server.folder.json(&["reply", "t", "a"]);
    read_until(&mut stream, "q1").await;
    let mut resumed = server
        .request(Method::GET, "/v1/items/t/events")
        .header("last-event-id", last_id)
        .send()
        .await
        .unwrap();
    let rest = read_until(&mut resumed, "q1").await;
    assert!(rest.contains(r#""body":"a""#) && !rest.contains("q0"), "{rest}");
}

#[tokio::test]
async fn a_wait_is_bounded_and_cancel_and_close_interrupt_a_turn() {
    let server =
        Server::with(&[("holdline.yaml", "limits: { cpu: 10m }"), ("tools/spin.js", "for (;;);")]);
    let spinning = server.post("/v1/tools/spin/runs?wait=10ms", json!({})).await;
    assert_eq!((spinning.status, &spinning.json()["run"]["status"]), (202, &json!("running")));
    let cancel = format!("/v1/runs/{}/cancel", spinning.json()["run"]["id"].as_str().unwrap());
    assert_eq!(server.post(&cancel, json!({})).await.json()["run"]["status"], "cancelled");

    server.post("/v1/items?wait=0", json!({ "id": "t", "tool": "spin" })).await.json();
    assert_eq!(server.post("/v1/items/t/close", json!({})).await.json()["status"], "closed");
    server.eventually("/metrics", |metrics| metrics.text.contains("holdline_busy_items 0")).await;
    server.post("/v1/items/t/runs", json!({ "tool": "spin" })).await.is_problem(409, "item_closed");
}

#[tokio::test]
async fn steps_fill_properties_and_teammates_can_edit_and_finish() {
    let settings = "properties: { EndUserConvo: { type: conversation, closedReply: Closed. }, n: number }
steps: [{ name: count, tool: count, finishWhen: n > 5 }, { name: review, tool: count, humanFinishes: true }]";
    let server = Server::with(&[
        ("holdline.yaml", settings),
        ("tools/count.js", "return { n: getInput().n + 1 }"),
    ]);
    server.post("/v1/items", json!({ "id": "t", "properties": { "n": 1 } })).await.json();
    let item = server.get("/v1/items/t").await.json();
    assert_eq!(
        (&item["properties"], &item["steps"][0]["status"]),
        (&json!({ "n": 2 }), &json!("waitingForTeammate"))
    );

    let patch = |n: Value| {
        send(
            server.request(Method::PATCH, "/v1/items/t").json(&json!({ "properties": { "n": n } })),
        )
    };
    patch(json!("many")).await.is_problem(400, "invalid_input");
    assert_eq!(patch(json!(5)).await.json()["properties"]["n"], 5);
    server.post("/v1/items/t/steps/count/messages", json!({ "body": "again" })).await.json();
    let chat = server.get("/v1/items/t/steps/count/messages").await.json();
    assert_eq!(
        each(&chat, "entry"),
        json!(["opened", "conclusion", "teammate", "conclusion", "finished"])
    );

    server.get("/v1/items/t/steps/cuont/messages").await.is_problem(404, "unknown_step");
    server.post("/v1/items/t/steps/count/finish", json!({})).await.is_problem(409, "step_not_open");
    server.post("/v1/items/t/steps/review/finish", json!({})).await.json();
    assert_eq!(
        server.post(THREAD, json!({ "body": "hello?" })).await.json()["messages"][0]["body"],
        "Closed."
    );
}

#[tokio::test]
async fn the_openapi_document_describes_the_api() {
    let document = Server::with(&[]).get("/openapi.json").await.json();
    let operation = &document["paths"]["/v1/items/{id}/conversations/{name}/messages"]["post"];
    assert_eq!(
        operation["responses"]["2XX"]["content"]["application/json"]["schema"]["$ref"],
        "#/components/schemas/Update"
    );
    assert!(document["components"]["schemas"]["NewMessage"]["properties"]["inReplyTo"].is_object());
}

#[tokio::test]
async fn opening_words_go_to_the_conversation_that_is_named() {
    let server = Server::with(&[
        ("tools/two.yaml", "inputs: { Buyer: conversation, Seller: conversation }"),
        (
            "tools/two.js",
            "return ['Buyer', 'Seller'].map((name) => getConversationTranscript(name).length)",
        ),
    ]);
    let start = async |body| server.post("/v1/items", body).await;
    let named = start(json!({ "tool": "two", "message": "hello", "on": "Seller" })).await;
    assert_eq!(named.json()["run"]["output"], json!([0, 1]));
    for (message, cause) in
        [(json!("hello"), "`on`"), (json!({ "body": "hello", "to": "Seller" }), "`to`")]
    {
        let refused = start(json!({ "tool": "two", "message": message })).await;
        assert_eq!(refused.status, 400);
        assert!(refused.text.contains(cause), "{}", refused.text);
    }
}

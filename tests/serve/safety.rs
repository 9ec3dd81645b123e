use reqwest::Method;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::server::*;
use crate::support::Folder;

#[tokio::test]
async fn the_first_key_is_shown_once_and_stored_hashed() {
    let folder = Folder::with(&[("tools/a.js", "")]);
    let start = || {
        let (mut process, said) =
            launch(folder.command(&["serve", "--listen", "127.0.0.1:0"]), &folder);
        process.kill().unwrap();
        process.wait().unwrap();
        said["key"].as_str().map(String::from)
    };
    let key = start().unwrap();
    assert_eq!(start(), None);
    assert!(!holds(&folder, &key));
}

#[tokio::test]
async fn keys_have_scopes_and_can_be_revoked() {
    let server = Server::with(&[]);
    server.start_survey().await;
    for path in ["/v1/items", "/v1/nothing", "/metrics", "/mcp"] {
        send(server.anonymous(Method::GET, path).bearer_auth("wrong"))
            .await
            .is_problem(401, "unauthorized");
    }
    assert_eq!(send(server.anonymous(Method::GET, "/healthz")).await.status, 200);

    let key = server.folder.json(&["keys", "create", "backend"]);
    let with_key = |method, path| {
        send(server.anonymous(method, path).bearer_auth(key["key"].as_str().unwrap()))
    };
    with_key(Method::GET, "/v1/items/t").await.json();
    with_key(Method::DELETE, "/v1/items/t").await.is_problem(403, "forbidden");
    with_key(Method::POST, "/v1/tools/survey/tests/run").await.is_problem(403, "forbidden");
    assert_eq!(with_key(Method::GET, "/console/tools/survey?tab=code").await.status, 403);
    server.folder.run(&["keys", "revoke", key["id"].as_str().unwrap()]).says(0, &[]);
    with_key(Method::GET, "/v1/items/t").await.is_problem(401, "unauthorized");
}

#[tokio::test]
async fn a_stream_tells_nothing_more_once_its_key_is_revoked() {
    let server = Server::with(&[]);
    server.start_survey().await;
    let key = server.folder.json(&["keys", "create"]);
    let request = server.anonymous(Method::GET, "/v1/items/t/events");
    let mut stream = request.bearer_auth(key["key"].as_str().unwrap()).send().await.unwrap();
    read_until(&mut stream, "q0").await;
    server.folder.run(&["keys", "revoke", key["id"].as_str().unwrap()]).says(0, &[]);
    server.post(THREAD, json!({ "body": "a private matter" })).await.json();
    while let Some(chunk) = stream.chunk().await.unwrap() {
        assert!(!String::from_utf8_lossy(&chunk).contains("private"));
    }
}

#[tokio::test]
async fn another_site_cannot_act_with_a_console_session() {
    let server = Server::with(&[]);
    server.start_survey().await;
    let signed_out = send(server.anonymous(Method::GET, "/console/items/t")).await;
    assert!(signed_out.status == 401 && !signed_out.text.contains("q0"));

    let session =
        send(server.request(Method::POST, "/console/session")).await.headers["set-cookie"]
            .to_str()
            .unwrap()
            .to_owned();
    assert!(session.contains("HttpOnly; SameSite=Strict") && !session.contains(KEY));
    let as_browser = |method, path| {
        server.anonymous(method, path).header("cookie", session.split(';').next().unwrap())
    };
    let page = send(as_browser(Method::GET, "/console/items/t")).await;
    assert!(
        page.text.contains("q0")
            && page.headers["content-security-policy"]
                .to_str()
                .unwrap()
                .starts_with("default-src 'none'")
    );
    send(as_browser(Method::POST, "/v1/items/t/close")).await.is_problem(401, "unauthorized");
    send(as_browser(Method::POST, "/v1/items/t/close").header("x-holdline-page", "1")).await.json();
}

#[tokio::test]
async fn bad_requests_get_a_problem_that_names_the_cause() {
    let server = Server::with(&[]);
    server.start_survey().await;
    let deep = format!(r#"{{"form":{}}}"#, "[".repeat(100_000));
    for (path, body, status, code, cause) in [
        (THREAD, r#"{"body": "#, 400, "invalid_request", "not valid JSON"),
        (THREAD, r#"{"bdy": "a"}"#, 400, "invalid_request", "did you mean `body`"),
        (THREAD, r#"{"body": 5}"#, 400, "invalid_request", "body"),
        (THREAD, "[]", 400, "invalid_request", "object"),
        (THREAD, &deep, 400, "invalid_request", "recursion"),
        (THREAD, r#"{"form": {}}"#, 400, "invalid_form", "no form"),
        (&format!("{THREAD}?wait=soon"), r#"{"body": "a"}"#, 400, "invalid_request", "duration"),
        (
            "/v1/items/t/conversations/Other/messages",
            r#"{"body": "a"}"#,
            404,
            "unknown_conversation",
            "EndUserConvo",
        ),
        ("/v1/items/%00/close", "", 404, "unknown_item", "no work item"),
        ("/v1/items", r#"{"id": "", "tool": "survey"}"#, 400, "invalid_request", "id"),
        ("/v1/items", "{}", 400, "no_steps", "name a tool"),
        ("/v1/tools/survy/runs", "{}", 404, "unknown_tool", "`survey`"),
        ("/v1/runs", "{}", 405, "unknown_method", "method"),
    ] {
        let answer = send(server.request(Method::POST, path).body(body.to_owned())).await;
        answer.is_problem(status, code);
        assert!(answer.text.contains(cause), "{answer:?}");
    }
    assert_eq!(server.get(THREAD).await.json()["data"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn a_body_that_is_too_large_or_never_comes_is_refused() {
    let server = Server::with(&[]);
    for (length, status) in [(1 << 30, "413"), (100, "408")] {
        let mut stream =
            TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap();
        let head = format!(
            "POST /v1/items HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {KEY}\r\ncontent-length: {length}\r\n\r\n{{"
        );
        stream.write_all(head.as_bytes()).await.unwrap();
        let mut start = [0; 12];
        stream.read_exact(&mut start).await.unwrap();
        assert_eq!(str::from_utf8(&start).unwrap(), format!("HTTP/1.1 {status}"));
    }
}

fn holds(folder: &Folder, text: &str) -> bool {
    let files = std::fs::read_dir(folder.path(".holdline"))
        .unwrap()
        .filter_map(|entry| std::fs::read(entry.unwrap().path()).ok());
    files.into_iter().any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
}

#[tokio::test]
async fn what_people_write_stays_out_of_the_log_and_is_gone_after_a_delete() {
    let server = Server::with(&[]);
    server.start_survey().await;
    for body in ["a private matter".into(), "a private matter".repeat(5000)] {
        server.post(THREAD, json!({ "body": body })).await.json();
    }
    assert!(holds(&server.folder, "private matter"));
    assert_eq!(send(server.request(Method::DELETE, "/v1/items/t")).await.status, 204);
    assert!(!holds(&server.folder, "private matter"));
    server.get("/v1/items/t").await.is_problem(404, "unknown_item");

    let log = server.log();
    assert!(!log.contains("private matter") && !log.contains(KEY));
    let spans: Vec<_> = log
        .lines()
        .map(|line| {
            serde_json::from_str::<serde_json::Value>(line).unwrap()["span"]["name"].clone()
        })
        .collect();
    assert!(["request", "run", "turn"].iter().all(|name| spans.contains(&json!(name))));
}

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use holdline_engine::*;
use serde_json::{Value, json};

use crate::support::*;

const SECRET: &str = "s3cr3t/+token";

type Seen = tokio::sync::watch::Sender<Vec<Value>>;

/// Echoes each request, but for a few paths that misbehave.
async fn serve(State(seen): State<Seen>, request: Request) -> Response {
    let (head, body) = request.into_parts();
    let header =
        |name: &str| head.headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let body =
        String::from_utf8(axum::body::to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
    let echo = json!({ "uri": head.uri.to_string(), "auth": header("authorization"), "key": header("idempotency-key"), "body": body });
    seen.send_modify(|all| all.push(echo.clone()));
    let attempts = seen.borrow().len();
    match head.uri.path() {
        "/flaky" if attempts == 1 => StatusCode::BAD_GATEWAY.into_response(),
        "/broken" => (StatusCode::INTERNAL_SERVER_ERROR, echo.to_string()).into_response(),
        "/missing" => (StatusCode::NOT_FOUND, "no such thing").into_response(),
        "/stuck" if attempts == 1 => std::future::pending().await,
        "/slow" => std::future::pending().await,
        "/huge" => "x".repeat(100_000).into_response(),
        "/taken" => Redirect::to("/busy").into_response(),
        "/busy" => (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "0")]).into_response(),
        "/closed" => {
            (StatusCode::TOO_MANY_REQUESTS, [("retry-after", "Tue, 01 Jan 2030 01:00:00 GMT")])
                .into_response()
        }
        "/image" => ([("content-type", "image/png")], [b"\x89PNG", body.as_bytes()].concat())
            .into_response(),
        "/latin" => {
            ([("content-type", "text/plain; charset=ISO-8859-1")], &b"caf\xe9"[..]).into_response()
        }
        "/moved" => Redirect::temporary("/here").into_response(),
        "/away" => Redirect::temporary(&format!(
            "http://{}/",
            header("host").unwrap().replace("127.0.0.1", "localhost")
        ))
        .into_response(),
        _ => ([("content-type", "application/json")], echo.to_string()).into_response(),
    }
}

/// The requests that it has seen, and its URL.
async fn server() -> (Seen, String) {
    let (seen, listener) =
        (Seen::default(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let base = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(listener, axum::Router::new().fallback(serve).with_state(seen.clone()))
            .into_future(),
    );
    (seen, base)
}

/// What a script gets from the HTTP tool `api`, and the requests that the server saw.
async fn call(http: &str, text: &str) -> (Value, Vec<Value>) {
    let (seen, base) = server().await;
    let manifest = format!(
        "inputs: {{ text: text, n: {{ type: number, default: 2 }} }}\nhttp: {{ {} }}",
        http.replace("BASE", &base)
    );
    let files = [
        ("holdline.yaml", "secrets: [TOKEN, ODD, UNSET]\nlimits: { value: 64KiB }"),
        ("tools/api.yaml", &manifest),
        ("tools/main.yaml", "inputs: { text: text }\nuses: [api]"),
        (
            "tools/main.js",
            "return await tools.api(getInput()).catch(({ code, message, status }) => ({ code, message, status }))",
        ),
    ];
    let world = World::with(
        &files,
        Options {
            secrets: [("TOKEN", SECRET), ("ODD", "s3cr3t<& ")].into_iter().collect(),
            ..Options::default()
        },
    )
    .await;
    let output = world.start_with(json!({ "text": text })).await.output().clone();
    for file in std::fs::read_dir(&world.folder)
        .unwrap()
        .filter_map(|entry| std::fs::read(entry.unwrap().path()).ok())
    {
        assert!(
            !String::from_utf8_lossy(&file).contains("s3cr3t"),
            "the secret was stored: {output}"
        );
    }
    let seen = seen.borrow().clone();
    (output, seen)
}

#[tokio::test]
async fn inputs_are_encoded_for_their_place_and_never_expanded() {
    let http = "method: POST, url: 'BASE/a/{text}?q={text}&k=${TOKEN}', headers: { Authorization: 'Bearer ${TOKEN}' },
        body: { n: '{n}', note: 'say {text}' }";
    let (output, seen) = call(http, "x/?&\"${TOKEN}").await;
    let encoded = "x%2F%3F%26%22%24%7BTOKEN%7D";
    assert_eq!(seen[0]["uri"], format!("/a/{encoded}?q={encoded}&k=s3cr3t%2F%2Btoken"));
    assert_eq!(seen[0]["auth"], format!("Bearer {SECRET}"));
    assert_eq!(seen[0]["body"], json!({ "n": 2, "note": "say x/?&\"${TOKEN}" }).to_string());
    assert_eq!(output["auth"], "Bearer [secret]");
}

#[tokio::test]
async fn a_body_that_is_text_is_encoded_by_its_content_type() {
    for (kind, body, expected) in [
        ("application/json", r#"{"a": "<{text}>", "b": {text}}"#, r#"{"a": "<\"&>", "b": "\"&"}"#),
        ("application/x-www-form-urlencoded", "a={text}", "a=%22%26"),
        ("text/xml", "<a>{text}</a>", "<a>&quot;&amp;</a>"),
    ] {
        let (_, seen) = call(
            &format!("method: PUT, url: BASE, headers: {{ Content-Type: {kind} }}, body: '{body}'"),
            "\"&",
        )
        .await;
        assert_eq!(seen[0]["body"], expected);
    }
}

#[tokio::test]
async fn an_input_cannot_add_a_header_or_leave_its_path() {
    for (http, text) in [
        ("url: BASE, headers: { X-Note: '{text}' }", "a\r\nX-Admin: 1"),
        ("url: 'BASE/a/{text}/b'", ".."),
        ("url: 'BASE/a/{text}'", ""),
    ] {
        let (output, seen) = call(http, text).await;
        assert_eq!((&output["code"], seen.len()), (&json!("invalid_input"), 0));
    }
}

#[tokio::test]
async fn retries_reuse_one_key_and_a_post_is_repeated_only_if_allowed() {
    for http in ["url: BASE/flaky", "method: POST, url: BASE/flaky, retry: true"] {
        let (output, seen) = call(http, "").await;
        assert!(seen[0]["key"].is_string());
        assert_eq!((seen.len(), &output["key"]), (2, &seen[0]["key"]));
    }
    for http in ["method: POST, url: BASE/flaky", "method: PATCH, url: BASE/slow, timeout: 500ms"] {
        let (output, seen) = call(http, "").await;
        assert_eq!((&output["code"], seen.len()), (&json!("outcome_unknown"), 1));
    }
}

#[tokio::test]
async fn trouble_gives_a_catchable_error_that_leaks_no_secret() {
    for (path, more, code, cause, requests) in [
        ("broken", "", "http_error", "500", 3),
        ("missing", "", "http_error", "no such thing", 1),
        ("slow", ", timeout: 500ms, retry: false", "http_error", "timed out", 1),
        ("busy", ", method: POST", "http_error", "429", 3),
        ("closed", "", "http_error", "429", 1),
        ("taken", ", method: POST", "outcome_unknown", "429", 2),
        ("image", ", method: PUT, body: '${TOKEN}'", "http_error", "holds one of its secrets", 1),
        ("away", "", "http_error", "redirect", 1),
        ("huge", "", "size_limit", "limits.value", 1),
        ("${UNSET}", "", "missing_secret", "UNSET", 0),
    ] {
        let (output, seen) = call(
            &format!(
                "url: 'BASE/{path}?k=${{TOKEN}}', headers: {{ Authorization: '${{TOKEN}}' }}{more}"
            ),
            "",
        )
        .await;
        assert_eq!((&output["code"], seen.len()), (&json!(code), requests), "{path}");
        assert_contains(&output["message"], cause);
    }
    assert_eq!(call("url: BASE/missing", "").await.0["status"], 404);
    assert_eq!(call("url: BASE/moved", "").await.0["uri"], "/here");
}

#[tokio::test]
async fn a_secret_is_struck_out_as_it_was_written_in_markup_or_trimmed_in_a_header() {
    let http = "method: PUT, url: BASE, body: '<a>${ODD}</a>',
        headers: { Content-Type: text/xml, Authorization: '${ODD}' }";
    let (output, _) = call(http, "").await;
    assert_eq!([&output["auth"], &output["body"]], ["[secret]", "<a>[secret] </a>"]);
}

#[tokio::test]
async fn text_is_read_in_the_charset_that_it_names() {
    assert_eq!(call("url: BASE/latin", "").await.0, "café");
}

#[tokio::test]
async fn an_answer_that_is_not_text_is_a_file() {
    let (output, _) = call("url: BASE/image", "").await;
    assert_eq!(output, json!({ "name": "api", "contentType": "image/png", "base64": "iVBORw==" }));
}

#[tokio::test]
async fn a_request_that_a_crash_cut_off_is_sent_again_only_if_it_may_be() {
    for (more, code, requests) in [
        ("method: DELETE", Value::Null, 2),
        ("method: DELETE, retry: false", json!("outcome_unknown"), 1),
        ("method: POST", json!("outcome_unknown"), 1),
    ] {
        let (seen, base) = server().await;
        let manifest = format!("http: {{ url: '{base}/stuck', {more} }}");
        let world = World::new(&[("tools/main.yaml", &manifest)]).await;
        let (engine, project) = (world.another_engine().await, world.project.clone());
        let (doomed, request) =
            (tokio::runtime::Runtime::new().unwrap(), world.request(Value::Null));
        doomed.spawn(async move { engine.start(&project, request).await });
        seen.subscribe().wait_for(|all| !all.is_empty()).await.unwrap();
        tokio::task::spawn_blocking(|| drop(doomed)).await.unwrap();

        world.skip(std::time::Duration::from_secs(10));
        world.engine.catch_up(ITEM).await.unwrap();
        let end = json!(world.timeline().await.pop());
        assert_eq!((&end["type"], &end["error"]["code"]), (&json!("ended"), &code), "{more}");
        assert_eq!(seen.borrow().len(), requests, "{more}");
    }
}

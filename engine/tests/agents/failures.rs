//! A model that can't be used ends the run with a clear error, and leaves the step open.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::json;

use crate::mock::*;
use crate::support::*;
use crate::wire::{anthropic, ollama};

const OVERFLOW: &str = "too long for the model's context";

#[tokio::test]
async fn an_answer_that_cannot_be_acted_on_fails_the_run_at_once() {
    let cut = json!({ "tool_calls": [{ "id": "c", "type": "function", "function": { "name": SEND, "arguments": "{\"bo" } }] });
    let partial =
        json!([{ "type": "tool_use", "id": "t", "name": SEND, "input": { "body": "Dear" } }]);
    let cases = [
        (
            "m",
            completion(json!({ "content": null, "refusal": "I won't." }), "stop"),
            "refused: I won't.",
        ),
        ("m", completion(json!({ "content": "" }), "content_filter"), "refused"),
        ("m", completion(json!({ "content": " " }), "stop"), "reply was empty"),
        ("m", Answer::of(json!({ "choices": [] })), "reply was empty"),
        (
            "m",
            Answer::of(json!({ "error": { "message": "Upstream is down" } })),
            "Upstream is down",
        ),
        ("m", completion(cut, "length"), "cut off"),
        ("m", Answer::error(400, "This model's maximum context length is 8192 tokens"), OVERFLOW),
        ("m", Answer::error(400, "the request exceeds the available context size"), OVERFLOW),
        ("m", Answer::error(401, "Who?"), "model.apiKeyEnv"),
        ("m", Answer::error(404, "No such model"), "404: No such model"),
        ("m", Answer::error(429, "insufficient_quota"), "insufficient_quota"),
        ("m", Answer::error(429, "Tomorrow").retry_after("86400"), "429: Tomorrow"),
        ("anthropic::m", anthropic(json!([]), "refusal"), "refused"),
        ("anthropic::m", anthropic(json!([]), "end_turn"), "reply was empty"),
        ("anthropic::m", anthropic(partial, "max_tokens"), "cut off"),
        ("anthropic::m", anthropic(json!([]), "model_context_window_exceeded"), OVERFLOW),
        ("anthropic::m", Answer::error(400, "prompt is too long: 9 tokens > 8 maximum"), OVERFLOW),
        ("anthropic::m", Answer::of(json!({})), "is model.baseUrl right?"),
        ("ollama::m", ollama(json!({ "content": "And" }), "length"), "cut off"),
        ("ollama::m", ollama(json!({ "content": "" }), "stop"), "reply was empty"),
    ];
    for (name, answer, why) in cases {
        let model = Model::start([answer]).await;
        let world = model.world_as(&format!("name: '{name}'"), WORK, &[]).await;
        let update = world.begin().await;
        assert_eq!(
            (&*update.failure().code, update.sent().len(), model.count()),
            ("model_error", 0, 1),
            "{why}"
        );
        assert_contains(world.step_error().await, why);
    }
}

#[tokio::test]
async fn a_missing_key_or_model_is_named_and_nothing_is_sent() {
    let model = Model::start([]).await;
    for (variable, why) in [("ABSENT", "ABSENT is not set"), ("BLANK", "BLANK is empty")] {
        let world = model.world_as(&format!("name: m, apiKeyEnv: {variable}"), WORK, &[]).await;
        assert_eq!(world.begin().await.failure().code, "missing_secret");
        assert_contains(world.step_error().await, why);
    }
    let world = model.world_of(&[("holdline.yaml", WORK)]).await;
    world.begin().await;
    assert_contains(world.step_error().await, "no `model` in holdline.yaml");
    assert_eq!(model.count(), 0);
}

#[tokio::test]
async fn a_key_or_address_that_the_server_repeats_is_stored_nowhere() {
    let model = Model::start([tell(KEY)]).await;
    model.then([Answer::error(401, &format!("{KEY} is no good at {}", model.url))]);
    let world = model.world(WORK, &[]).await;
    assert_eq!(world.begin().await.sent(), ["[secret]"]);
    assert_contains(world.step_error().await, "[secret] is no good at [secret]");
    for file in std::fs::read_dir(&world.folder).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains(KEY));
    }
}

#[tokio::test]
async fn a_passing_fault_is_tried_again_while_the_caller_waits() {
    let faults = [Answer::error(500, "Oops"), Answer::error(429, "Slow").retry_after("0")];
    let model = Model::start(faults.into_iter().chain([conclude("finish")])).await;
    let world = model.world(WORK, &[]).await;
    world.begin().await;
    assert!(world.is_closed().await);
    assert_eq!(model.request(0).body, model.request(2).body);
}

#[tokio::test]
async fn a_long_retry_after_is_a_timer_that_survives_a_restart() {
    for when in ["120", "Tue, 01 Jan 2030 00:02:00 GMT"] {
        let model =
            Model::start([Answer::error(429, "Slow").retry_after(when), conclude("finish")]).await;
        let mut world = model.world(WORK, &[]).await;
        world.begin().await;
        world.restart().await;
        world.advance(Duration::from_secs(119)).await;
        assert_eq!(model.count(), 1);
        world.skip(Duration::from_secs(1));
        world.engine.catch_up(ITEM).await.unwrap();
        assert!(world.is_closed().await);
    }
}

#[tokio::test]
async fn retries_come_to_an_end() {
    let model = Model::start(vec![Answer::error(529, "Overloaded").retry_after("0"); 20]).await;
    let world = model.world(WORK, &[]).await;
    world.begin().await;
    for _ in 0..5 {
        world.skip(Duration::from_mins(10));
        world.engine.catch_up(ITEM).await.unwrap();
    }
    assert_contains(world.step_error().await, "529: Overloaded");
    assert_eq!(model.count(), 12);
}

#[tokio::test]
async fn a_server_that_never_answers_times_out() {
    let model = Model::start(vec![conclude("finish").held(); 3]).await;
    let world = model.world_as("name: m, timeout: 50ms", WORK, &[]).await;
    world.begin().await;
    assert_contains(world.step_error().await, "did not answer within 50ms (model.timeout)");
}

#[tokio::test]
async fn a_reply_past_the_size_limit_is_not_acted_on() {
    let model = Model::start([tell(&"x".repeat(5000))]).await;
    let world = model.world(&format!("limits: {{ value: 4KiB }}\n{WORK}"), &[]).await;
    assert_eq!(world.begin().await.sent(), [""; 0]);
    assert_contains(world.step_error().await, "size_limit");
}

#[tokio::test]
async fn an_answer_is_dropped_at_the_size_limit_and_not_read_to_its_end() {
    let never_ends = async || {
        let start = stream::iter([Ok::<_, std::io::Error>(vec![b' '; 8192])]);
        axum::body::Body::from_stream(start.chain(stream::pending()))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let model = format!("{{ name: m, baseUrl: 'http://{}' }}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(never_ends)).into_future());
    let settings = format!("model: {model}\nlimits: {{ value: 4KiB }}\n{WORK}");
    let world = World::new(&[("holdline.yaml", &settings)]).await;
    assert_eq!(world.begin().await.failure().code, "size_limit");
}

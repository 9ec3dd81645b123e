//! What each provider is sent, and how its answers are read.

use holdline_engine::*;
use serde_json::{Value, json};

use crate::mock::*;
use crate::support::*;

pub fn anthropic(content: Value, stop_reason: &str) -> Answer {
    let usage = json!({ "input_tokens": 5, "cache_read_input_tokens": 6, "output_tokens": 7 });
    Answer::of(json!({ "content": content, "stop_reason": stop_reason, "usage": usage }))
}

pub fn ollama(message: Value, done_reason: &str) -> Answer {
    Answer::of(
        json!({ "message": message, "done_reason": done_reason, "prompt_eval_count": 11, "eval_count": 7 }),
    )
}

fn tool_use(id: &str, name: &str, input: Value) -> Value {
    json!({ "type": "tool_use", "id": id, "name": name, "input": input })
}

fn finish() -> Value {
    json!({ "outcome": "finish", "summary": "Done." })
}

async fn assert_sent_both_and_finished(world: &World) {
    assert_eq!(world.begin().await.sent(), ["One", "Two"]);
    assert!(world.is_closed().await);
    let tokens = world.timeline().await.into_iter().filter_map(|what| match what {
        Happened::Model { input_tokens, output_tokens, .. } => Some((input_tokens, output_tokens)),
        _ => None,
    });
    assert_eq!(tokens.collect::<Vec<_>>(), [(11, 7); 2]);
}

#[tokio::test]
async fn a_base_url_alone_means_chat_completions() {
    let both = calls(&[(SEND, json!({ "body": "One" })), (SEND, json!({ "body": "Two" }))]);
    let model = Model::start([both, conclude("finish")]).await;
    let settings = "name: anthropic/claude-medium, apiKeyEnv: KEY, maxTokens: 99, forceCalls: true";
    assert_sent_both_and_finished(&model.world_as(settings, WORK, &[]).await).await;

    let request = model.request(1);
    assert_eq!(request.path, "/v1/chat/completions");
    assert_eq!(request.headers["authorization"], format!("Bearer {KEY}"));
    let keys: Vec<_> = request.body.as_object().unwrap().keys().collect();
    assert_eq!(keys, ["model", "stream", "tools", "messages", "tool_choice", "max_tokens"]);
    assert_eq!(request.body["model"], "anthropic/claude-medium");
    assert_eq!(request.body["max_tokens"], 99);
    assert_eq!(request.body["tool_choice"], "required");
    assert_eq!(request.roles(), ["system", "user", "assistant", "tool", "tool"]);
    assert_eq!(
        request.messages()[2]["tool_calls"][1],
        json!({ "type": "function", "id": "c1", "function": { "name": SEND, "arguments": r#"{"body":"Two"}"# } })
    );
    assert_eq!(
        request.messages()[4],
        json!({ "role": "tool", "tool_call_id": "c1", "content": r#"{"sent":true}"# })
    );
}

#[tokio::test]
async fn anthropic_gets_its_signed_thinking_back_and_all_results_in_one_message() {
    let content = json!([
        { "type": "thinking", "thinking": "Hm.", "signature": "c2ln" },
        { "type": "redacted_thinking", "data": "b3BhcXVl" },
        { "type": "text", "text": "Writing." },
        tool_use("t1", SEND, json!({ "body": "One" })),
        tool_use("t2", SEND, json!({ "body": "Two" })),
    ]);
    let last = anthropic(json!([tool_use("t3", "conclude", finish())]), "tool_use");
    let model = Model::start([anthropic(content.clone(), "tool_use"), last]).await;
    let mut world = model.world_as("name: 'anthropic::claude-x', apiKeyEnv: KEY", WORK, &[]).await;
    world.options.resume = Resume::Replay;
    world.restart().await;
    assert_sent_both_and_finished(&world).await;

    let request = model.request(1);
    assert_eq!(request.path, "/v1/messages");
    assert_eq!(request.headers["x-api-key"], KEY);
    assert_eq!(request.headers["anthropic-version"], "2023-06-01");
    assert_eq!(request.body["model"], "claude-x");
    assert!(request.body["max_tokens"].is_u64());
    assert_contains(&request.body["system"], "Help.");
    assert_eq!(request.body["tools"][0]["input_schema"]["required"], json!(["body"]));
    assert_eq!(request.roles(), ["user", "assistant", "user"]);
    assert_eq!(request.messages()[1]["content"], content);
    let sent = r#"{"sent":true}"#;
    assert_eq!(
        request.messages()[2]["content"],
        json!([
            { "type": "tool_result", "tool_use_id": "t1", "content": sent },
            { "type": "tool_result", "tool_use_id": "t2", "content": sent, "cache_control": { "type": "ephemeral" } },
        ])
    );
}

#[tokio::test]
async fn ollama_gets_arguments_as_objects_and_a_message_for_each_result() {
    let function =
        |name, arguments| json!({ "function": { "name": name, "arguments": arguments } });
    let both =
        json!([function(SEND, json!({ "body": "One" })), function(SEND, json!({ "body": "Two" }))]);
    let turn = |calls: &Value| ollama(json!({ "content": "", "tool_calls": calls }), "stop");
    let model = Model::start([turn(&both), turn(&json!([function("conclude", finish())]))]).await;
    assert_sent_both_and_finished(&model.world_as("name: 'ollama::qwen3:8b'", WORK, &[]).await)
        .await;

    let request = model.request(1);
    assert_eq!(request.path, "/api/chat");
    assert_eq!(
        (&request.body["model"], &request.body["stream"]),
        (&json!("qwen3:8b"), &json!(false))
    );
    assert_eq!(request.tools()[0], SEND);
    assert_eq!(request.roles(), ["system", "user", "assistant", "tool", "tool"]);
    assert_eq!(request.messages()[2]["tool_calls"], both);
}

#[tokio::test]
async fn ollama_is_told_to_refuse_a_prompt_that_does_not_fit() {
    let refusal = Answer::error(400, "the input length exceeds the context length");
    let model = Model::start([refusal]).await;
    let world = model.world_as("name: 'ollama::m'", WORK, &[]).await;
    world.begin().await;
    let body = model.request(0).body;
    assert_eq!([&body["truncate"], &body["shift"]], [false, false]);
    assert_contains(world.step_error().await, "too long for the model's context");
}

#[tokio::test]
async fn each_provider_gets_the_settings_under_its_own_names() {
    for (name, place, expected) in [
        ("gpt-4o", "/max_tokens", json!(99)),
        ("gpt-5", "/max_completion_tokens", json!(99)),
        ("o3", "/max_completion_tokens", json!(99)),
        ("anthropic::m", "/max_tokens", json!(99)),
        ("anthropic::m", "/tool_choice/type", json!("any")),
        ("ollama::m", "/options/num_predict", json!(99)),
    ] {
        let model = Model::start([]).await;
        let settings = format!("name: '{name}', maxTokens: 99, forceCalls: true");
        model.world_as(&settings, WORK, &[]).await.begin().await;
        assert_eq!(model.request(0).body.pointer(place), Some(&expected), "{name}");
    }
}

#[tokio::test]
async fn a_gateway_gets_its_reasoning_blocks_back_and_may_answer_in_parts() {
    let details = json!([{ "type": "reasoning.encrypted", "data": "b3BhcXVl" }]);
    let parts =
        json!([{ "type": "thinking", "thinking": "Hm." }, { "type": "text", "text": "Hi" }]);
    let said = completion(json!({ "content": parts, "reasoning_details": details }), "stop");
    let model = Model::start([said, conclude("finish")]).await;
    model.world(WORK, &[]).await.begin().await;
    assert_eq!(
        model.request(1).messages()[2],
        json!({ "role": "assistant", "content": "Hi", "reasoning_details": details })
    );
}

#[tokio::test]
async fn a_base_url_may_be_written_any_way_and_gets_no_key_unasked() {
    let model = Model::start([]).await;
    let cases = [
        ("gpt-5", format!("{}/v1", model.url), "/v1/chat/completions"),
        ("openai::m", format!("{}/a/v1/", model.url), "/a/v1/chat/completions"),
        ("claude-x", "${URL}".into(), "/chat/completions"),
        ("m", "${URL}/v1?api-version=1".into(), "/v1/chat/completions?api-version=1"),
        ("anthropic::m", "${URL}".into(), "/v1/messages"),
        ("anthropic::m", "${URL}/proxy/v1/".into(), "/proxy/v1/messages"),
        ("ollama::m", "${URL}/".into(), "/api/chat"),
    ];
    for (index, (name, url, path)) in cases.into_iter().enumerate() {
        let settings = format!("model: {{ name: '{name}', baseUrl: '{url}' }}\n{WORK}");
        model.world_of(&[("holdline.yaml", &settings)]).await.begin().await;
        let request = model.request(index);
        assert_eq!(request.path, path);
        assert!(
            !request.headers.contains_key("authorization")
                && !request.headers.contains_key("x-api-key")
        );
    }
}

#[test]
fn a_model_whose_provider_is_not_plain_is_a_fault_in_the_definition() {
    let load = |name| {
        loader().folder(folder(&[("holdline.yaml", &format!("model: {{ name: '{name}' }}"))]))
    };
    assert_contains(load("llama3").err().unwrap(), "say who serves `llama3`");
    assert_contains(load("antropic::x").err().unwrap(), "did you mean `anthropic`?");
    assert!(["claude-x", "gpt-5", "o3", "ollama::llama3"].map(load).iter().all(Result::is_ok));
}

#[tokio::test]
async fn reasoning_goes_back_only_under_the_name_that_it_came_by() {
    let said = |key: &str| completion(json!({ "content": "Hi", key: "Hm." }), "stop");
    let model =
        Model::start([said("reasoning_content"), said("reasoning"), conclude("finish")]).await;
    model.world(WORK, &[]).await.begin().await;
    let request = model.request(2);
    assert_eq!(request.messages()[2]["reasoning_content"], "Hm.");
    assert_eq!(request.messages()[4], json!({ "role": "assistant", "content": "Hi" }));
}

#[tokio::test]
async fn names_that_a_provider_would_refuse_travel_as_legal_ones() {
    let long = "L".repeat(70);
    let settings = format!(
        "properties: {{ 客户: conversation, 卖家: conversation, {long}: conversation, Due date: text }}
steps: [{{ name: work, instructions: Help., outputs: [客户, 卖家, {long}, Due date], uses: [web_search] }}]"
    );
    let model = Model::start([]).await;
    let files = [("tools/web_search.js", "return 'ours'")];
    let world = model.world_as("name: 'anthropic::m'", &settings, &files).await;
    world.begin().await;

    let tools = model.request(0).body["tools"].as_array().unwrap().clone();
    let names: Vec<_> = tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    let due = tools[4]["input_schema"]["properties"].as_object().unwrap().keys().next().unwrap();
    let legal = regex::Regex::new("^[a-zA-Z0-9_-]{1,64}$").unwrap();
    assert!(names.iter().chain([&&**due]).all(|name| legal.is_match(name)), "{names:?} {due}");
    assert!(tools.iter().all(|tool| tool.get("type").is_none()), "none is the provider's own");

    let content = json!([
        tool_use("a", names[1], json!({ "body": "你好" })),
        tool_use("b", names[3], json!({})),
        tool_use("c", "update_item", json!({ due: "Monday" })),
    ]);
    model.then([anthropic(content.clone(), "tool_use")]);
    assert_eq!(world.answer("Again").await.messages[0].conversation, "卖家");
    assert_eq!(world.item().await.properties["Due date"], "Monday");
    assert_eq!(model.request(2).messages()[1]["content"], content);
    assert_contains(&model.request(2).messages()[2]["content"][1], "ours");
}

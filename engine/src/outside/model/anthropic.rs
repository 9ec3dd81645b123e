//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::answer::{self, text, tokens};
use super::api::{Api, Headers};
use super::names::{legal, make_keys_legal, make_parameters_legal};
use crate::agent::{ModelTurn, Offer, Prompt, Reasoning, Said};
use crate::project::model::ModelSettings;

pub const API: Api = Api {
    own_url: "https://api.anthropic.com",
    own_key: Some("ANTHROPIC_API_KEY"),
    path: |base| format!("{}/v1/messages", base.trim_end_matches("/v1")),
    headers,
    request,
    turn,
};

fn headers(key: Option<&str>) -> Headers {
    let key = key.map(|key| ("x-api-key", key.into()));
    [("anthropic-version", "2023-06-01".into())].into_iter().chain(key).collect()
}

fn request(model: &str, settings: &ModelSettings, prompt: &Prompt) -> Value {
    // The API needs a number, and refuses one that is past the model's greatest.
    let allowed_by_all = if model.contains("claude-3") { 4_096 } else { 32_000 };
    let most = settings.max_tokens.map_or(allowed_by_all, u32::from);
    let mut request = json!({ "model": model, "max_tokens": most, "system": prompt.system });
    request["tools"] = prompt.tools.iter().map(tool).collect();
    request["messages"] = messages(prompt.context);
    if settings.force_calls {
        request["tool_choice"] = json!({ "type": "any" });
    }
    request
}

fn tool(offer: &Offer) -> Value {
    let mut schema = offer.parameters.clone();
    make_parameters_legal(&mut schema);
    json!({ "name": legal(&offer.name), "description": offer.description, "input_schema": schema })
}

fn messages(context: &[Said]) -> Value {
    // All of a turn's results go in one message.
    let sides = context.chunk_by(|a, b| matches!((a, b), (Said::Result(..), Said::Result(..))));
    let mut messages: Vec<(&str, Vec<Value>)> = sides
        .map(|side| {
            let role = if matches!(side, [Said::Model(_)]) { "assistant" } else { "user" };
            (role, side.iter().flat_map(blocks).collect())
        })
        .collect();
    // The next call starts with all of this one. The other providers cache that unasked.
    if let Some(last) = messages.last_mut().and_then(|(_, blocks)| blocks.last_mut()) {
        last["cache_control"] = json!({ "type": "ephemeral" });
    }
    messages.into_iter().map(|(role, blocks)| json!({ "role": role, "content": blocks })).collect()
}

fn blocks(said: &Said) -> Vec<Value> {
    let text_block = |text: &str| json!({ "type": "text", "text": text });
    let turn = match said {
        Said::User(text) => return vec![text_block(text)],
        Said::Result(id, text) => {
            return vec![json!({ "type": "tool_result", "tool_use_id": id, "content": text })];
        }
        Said::Model(turn) => turn,
    };
    let (mut blocks, mut signature) = (Vec::new(), "");
    for part in &turn.reasoning {
        match part {
            Reasoning::Signature(of_next) => signature = of_next,
            Reasoning::Text(text) => {
                blocks.push(json!({ "type": "thinking", "thinking": text, "signature": signature }))
            }
            Reasoning::Block(block) => blocks.push(block.clone()),
        }
    }
    blocks.extend((!turn.text.trim().is_empty()).then(|| text_block(&turn.text)));
    for call in &turn.calls {
        let (name, mut input) = (legal(&call.name), call.arguments.clone());
        make_keys_legal(&mut input);
        blocks.push(json!({ "type": "tool_use", "id": call.id, "name": name, "input": input }));
    }
    blocks
}

fn turn(body: &Value) -> Option<ModelTurn> {
    let used = |kind| tokens(&body["usage"][kind]);
    let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
    let mut turn = ModelTurn {
        input_tokens: inputs.map(used).into_iter().fold(0, u64::saturating_add),
        output_tokens: used("output_tokens"),
        fault: answer::fault(&body["stop_reason"]),
        ..ModelTurn::default()
    };
    for block in body["content"].as_array()? {
        match block["type"].as_str()? {
            "text" => turn.text += &text(&block["text"]),
            "tool_use" => {
                turn.calls.push(answer::call(&block["id"], &block["name"], &block["input"]))
            }
            "thinking" => turn.reasoning.extend([
                Reasoning::Signature(text(&block["signature"])),
                Reasoning::Text(text(&block["thinking"])),
            ]),
            _ => turn.reasoning.push(Reasoning::Block(block.clone())),
        }
    }
    Some(turn)
}

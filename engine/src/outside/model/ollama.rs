//! Ollama's `/api/chat`, which is much like chat completions.

use serde_json::{Value, json};

use super::answer::{self, tokens};
use super::api::{Api, bearer};
use super::completions::{chat, said_in};
use super::names::legal;
use crate::agent::{ModelTurn, Prompt};
use crate::project::model::ModelSettings;

pub const API: Api = Api {
    own_url: "http://localhost:11434",
    own_key: None,
    path: |base| format!("{}/api/chat", base.trim_end_matches("/v1")),
    headers: bearer,
    request,
    turn,
};

fn request(model: &str, settings: &ModelSettings, prompt: &Prompt) -> Value {
    let mut request = chat(
        model,
        prompt,
        |call| json!({ "function": { "name": legal(&call.name), "arguments": call.arguments } }),
    );
    // Left to itself it drops what doesn't fit the context, and answers from the rest.
    request["truncate"] = false.into();
    request["shift"] = false.into();
    if let Some(most) = settings.max_tokens {
        request["options"] = json!({ "num_predict": most });
    }
    request
}

fn turn(body: &Value) -> Option<ModelTurn> {
    Some(ModelTurn {
        input_tokens: tokens(&body["prompt_eval_count"]),
        output_tokens: tokens(&body["eval_count"]),
        fault: answer::fault(&body["done_reason"]),
        ..said_in(body.get("message")?)
    })
}

//! OpenAI's chat completions, which most other servers speak too.

use serde_json::{Value, json};

use super::answer::{self, items, text, tokens};
use super::api::{Api, bearer};
use super::names::legal;
use crate::agent::{ModelCall, ModelTurn, Offer, Prompt, Reasoning, Said};
use crate::json::excerpt;
use crate::project::model::{ModelSettings, is_from_openai};

pub const API: Api = Api {
    own_url: "https://api.openai.com/v1",
    own_key: Some("OPENAI_API_KEY"),
    path: |base| format!("{base}/chat/completions"),
    headers: bearer,
    request,
    turn,
};

fn request(model: &str, settings: &ModelSettings, prompt: &Prompt) -> Value {
    let mut request = chat(model, prompt, |call| {
        let function =
            json!({ "name": legal(&call.name), "arguments": call.arguments.to_string() });
        json!({ "type": "function", "id": call.id, "function": function })
    });
    if settings.force_calls {
        request["tool_choice"] = "required".into();
    }
    if let Some(most) = settings.max_tokens {
        // OpenAI's reasoning models refuse the old name, and many other servers know no other.
        let reasons =
            is_from_openai(model) && !model.starts_with("gpt-3") && !model.starts_with("gpt-4");
        request[if reasons { "max_completion_tokens" } else { "max_tokens" }] = most.get().into();
    }
    request
}

/// The part of a request that Ollama's API shares, which writes calls in its own way.
pub fn chat(model: &str, prompt: &Prompt, call: fn(&ModelCall) -> Value) -> Value {
    let tool = |Offer { name, description, parameters }: &Offer| {
        let function =
            json!({ "name": legal(name), "description": description, "parameters": parameters });
        json!({ "type": "function", "function": function })
    };
    let message = |said: &Said| match said {
        Said::User(text) => json!({ "role": "user", "content": text }),
        Said::Model(turn) => assistant(turn, call),
        Said::Result(id, text) => json!({ "role": "tool", "tool_call_id": id, "content": text }),
    };
    let system = json!({ "role": "system", "content": prompt.system });
    let mut request = json!({ "model": model, "stream": false });
    request["tools"] = prompt.tools.iter().map(tool).collect();
    request["messages"] = [system].into_iter().chain(prompt.context.iter().map(message)).collect();
    request
}

fn assistant(turn: &ModelTurn, call: fn(&ModelCall) -> Value) -> Value {
    let mut message = json!({ "role": "assistant", "content": turn.text });
    if !turn.calls.is_empty() {
        message["tool_calls"] = turn.calls.iter().map(call).collect();
    }
    let mut details = Vec::new();
    for part in &turn.reasoning {
        match part {
            Reasoning::Text(text) => message["reasoning_content"] = text.as_str().into(),
            Reasoning::Block(block) => details.push(block.clone()),
            Reasoning::Signature(_) => {}
        }
    }
    if !details.is_empty() {
        message["reasoning_details"] = details.into();
    }
    message
}

fn turn(body: &Value) -> Option<ModelTurn> {
    let choice = &body.get("choices")?[0];
    let message = &choice["message"];
    let refusal = message["refusal"].as_str().filter(|refusal| !refusal.is_empty());
    let refusal = refusal.map(|refusal| format!("the model refused: {}", excerpt(refusal, 300)));
    // Servers that send these two fields want them back, and some of the others refuse them.
    let thought = message["reasoning_content"].as_str().map(|text| Reasoning::Text(text.into()));
    let details = items(&message["reasoning_details"]).iter().cloned().map(Reasoning::Block);
    Some(ModelTurn {
        input_tokens: tokens(&body["usage"]["prompt_tokens"]),
        output_tokens: tokens(&body["usage"]["completion_tokens"]),
        reasoning: thought.into_iter().chain(details).collect(),
        fault: refusal.or_else(|| answer::fault(&choice["finish_reason"])),
        ..said_in(message)
    })
}

/// The text and the calls of a message. Its content is text, or a list of parts.
pub fn said_in(message: &Value) -> ModelTurn {
    let parts = items(&message["content"]).iter().map(|part| &part["text"]);
    let content: String = parts.chain([&message["content"]]).map(text).collect();
    let call = |call: &Value| {
        answer::call(&call["id"], &call["function"]["name"], &call["function"]["arguments"])
    };
    let calls = items(&message["tool_calls"]).iter().map(call).collect();
    ModelTurn { text: content.trim().into(), calls, ..ModelTurn::default() }
}

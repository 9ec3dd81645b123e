//! A provider's answer, as a turn of the model.

use genai::chat::{ChatResponse, ContentPart, StopReason};
use serde_json::{Value, json};

use crate::agent::{ModelCall, ModelTurn, Reasoning};
use crate::json::excerpt;

pub(super) const OVERFLOW: &str = "the conversation is too long for the model's context";

pub(super) fn read(answer: genai::Result<ChatResponse>) -> Result<ModelTurn, Box<genai::Error>> {
    match answer {
        Ok(response) => Ok(of_response(response)),
        Err(genai::Error::ChatResponseGeneration { response_body, .. })
            if message_in(&response_body)["tool_calls"].is_array() =>
        {
            Ok(of_garbled(&response_body))
        }
        Err(error) => Err(error.into()),
    }
}

/// Of a chat completion. For the other providers it is `null`.
fn message_in(body: &Value) -> &Value {
    &body["choices"][0]["message"]
}

fn of_response(response: ChatResponse) -> ModelTurn {
    let body = response.captured_raw_body.unwrap_or_default();
    let tokens = |count: Option<i32>| count.unwrap_or_default().max(0) as u64;
    let mut turn = ModelTurn {
        input_tokens: tokens(response.usage.prompt_tokens),
        output_tokens: tokens(response.usage.completion_tokens),
        ..begun(&body, response.stop_reason)
    };
    for part in response.content {
        match part {
            ContentPart::Text(text) => turn.text += &text,
            ContentPart::ToolCall(it) => {
                turn.calls.push(call(it.call_id, it.fn_name, it.fn_arguments))
            }
            ContentPart::ReasoningContent(text) => turn.reasoning.push(Reasoning::Text(text)),
            ContentPart::ThoughtSignature(it) => turn.reasoning.push(Reasoning::Signature(it)),
            ContentPart::Custom(block) => turn.reasoning.push(Reasoning::Block(block.data)),
            ContentPart::Binary(_) | ContentPart::ToolResponse(_) => {}
        }
    }
    turn
}

/// genai gives up on a whole chat completion if one call's arguments aren't JSON, or it has no id.
fn of_garbled(body: &Value) -> ModelTurn {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let calls = message_in(body)["tool_calls"].as_array().into_iter().flatten().map(|written| {
        let function = &written["function"];
        call(text(&written["id"]), text(&function["name"]), function["arguments"].clone())
    });
    ModelTurn {
        text: text(&message_in(body)["content"]),
        calls: calls.collect(),
        input_tokens: body["usage"]["prompt_tokens"].as_u64().unwrap_or_default(),
        output_tokens: body["usage"]["completion_tokens"].as_u64().unwrap_or_default(),
        ..begun(body, Some(text(&body["choices"][0]["finish_reason"]).into()))
    }
}

/// A turn with the parts that genai doesn't read from a body.
fn begun(body: &Value, stop: Option<StopReason>) -> ModelTurn {
    let refusal = message_in(body)["refusal"].as_str().filter(|refusal| !refusal.is_empty());
    let fault = match (refusal, stop) {
        (Some(refusal), _) => Some(format!("the model refused: {}", excerpt(refusal, 300))),
        (_, Some(StopReason::ContentFilter(_))) => Some("the model refused to answer".into()),
        (_, Some(StopReason::MaxTokens(why))) if why.contains("context") => Some(OVERFLOW.into()),
        (_, Some(StopReason::MaxTokens(_))) => {
            Some("the model's reply was cut off at its greatest length (model.maxTokens)".into())
        }
        // Some gateways report a failure with the status 200.
        _ => body["error"]["message"]
            .as_str()
            .map(|why| format!("the model failed: {}", excerpt(why, 300))),
    };
    // Servers that send this field want it back, and some of the others refuse it.
    let reasoning =
        message_in(body)["reasoning_content"].as_str().map(|text| Reasoning::Text(text.into()));
    ModelTurn { fault, reasoning: reasoning.into_iter().collect(), ..ModelTurn::default() }
}

/// Its arguments are always an object, since providers refuse a history that has others.
fn call(id: String, name: String, arguments: Value) -> ModelCall {
    let parsed = match arguments {
        Value::String(text) if text.trim().is_empty() => Ok(Value::Null),
        Value::String(text) => serde_json::from_str(&text).map_err(|error| {
            format!("the arguments are not valid JSON ({error}): {}", excerpt(&text, 300))
        }),
        value => Ok(value),
    };
    let (arguments, fault) = match parsed {
        Ok(object @ Value::Object(_)) => (object, None),
        Ok(Value::Null) => (json!({}), None),
        Ok(_) => (json!({}), Some("the arguments must be a JSON object".into())),
        Err(why) => (json!({}), Some(why)),
    };
    let id = if id.is_empty() { format!("call_{:08x}", rand::random::<u32>()) } else { id };
    ModelCall { id, name, arguments, fault }
}

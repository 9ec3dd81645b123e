//! The parts of a model's answer that read alike for every provider.

use serde_json::{Value, json};

use crate::agent::ModelCall;
use crate::json::excerpt;

pub const OVERFLOW: &str = "the conversation is too long for the model's context";

pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn tokens(count: &Value) -> u64 {
    count.as_u64().unwrap_or_default()
}

/// Why a reply that stopped for this reason can't be acted on.
pub fn fault(stop_reason: &Value) -> Option<String> {
    let why = match &*stop_reason.as_str()?.to_lowercase() {
        "content_filter" | "refusal" | "safety" => "the model refused to answer",
        "model_context_window_exceeded" | "model_length" => OVERFLOW,
        "length" | "max_tokens" | "incomplete" => {
            "the model's reply was cut off at its greatest length (model.maxTokens)"
        }
        _ => return None,
    };
    Some(why.into())
}

/// Its arguments are always an object, since providers refuse a history that has others.
pub fn call(id: &Value, name: &Value, arguments: &Value) -> ModelCall {
    let parsed = match arguments {
        Value::String(text) if text.trim().is_empty() => Ok(Value::Null),
        Value::String(text) => serde_json::from_str(text).map_err(|error| {
            format!("the arguments are not valid JSON ({error}): {}", excerpt(text, 300))
        }),
        value => Ok(value.clone()),
    };
    let (arguments, fault) = match parsed {
        Ok(object @ Value::Object(_)) => (object, None),
        Ok(Value::Null) => (json!({}), None),
        Ok(_) => (json!({}), Some("the arguments must be a JSON object".into())),
        Err(why) => (json!({}), Some(why)),
    };
    let id = id.as_str().filter(|id| !id.is_empty());
    let id = id.map_or_else(|| format!("call_{:08x}", rand::random::<u32>()), Into::into);
    ModelCall { id, name: text(name), arguments, fault }
}

//! Small things about JSON that the whole engine needs.

use holdline_runtime_js::{Failure, MAX_DEPTH};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result};

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    encode_about(192, value)
}

/// With room for about `size` bytes from the start.
pub(crate) fn encode_about(size: usize, value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(size);
    serde_json::to_writer(&mut json, value).expect("map keys are strings or numbers");
    json
}

/// Reads what [`encode`] stored.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(Error::damaged)
}

/// For `skip_serializing_if`, which keeps stored rows small.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Holds a value from outside to the limits that a sandbox's values are held to.
pub(crate) fn check_size(what: &str, value: &Value, limit: usize) -> Result<(), Failure> {
    match size(value, MAX_DEPTH) {
        None => Err(Failure::too_deep(what)),
        Some(size) if size > limit => Err(Failure::too_large(what, "value", limit)),
        Some(_) => Ok(()),
    }
}

/// At most the bytes that a value takes as JSON, or `None` if it is nested too deep.
fn size(value: &Value, depth: usize) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.len() + 2),
        Value::Array(items) => {
            let depth = depth.checked_sub(1)?;
            items.iter().try_fold(1, |sum, item| Some(sum + 1 + size(item, depth)?))
        }
        Value::Object(fields) => {
            let depth = depth.checked_sub(1)?;
            fields
                .iter()
                .try_fold(1, |sum, (key, field)| Some(sum + key.len() + 4 + size(field, depth)?))
        }
        _ => Some(1),
    }
}

/// The start of a long text, for an error or a list.
pub fn excerpt(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

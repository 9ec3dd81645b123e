//! Providers take only short ASCII names for tools, and Anthropic for their parameters too. Any
//! other name travels as a stand-in, which depends on that name alone.

use std::borrow::Cow;

use serde_json::Value;

use crate::agent::{ModelCall, Offer};

const LONGEST: usize = 64;
const HASH_DIGITS: usize = 8;

pub(super) fn legal(name: &str) -> Cow<'_, str> {
    let is_legal = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    if (1..=LONGEST).contains(&name.len()) && name.chars().all(is_legal) {
        return name.into();
    }
    let start = name.chars().map(|c| if is_legal(c) { c } else { '_' });
    let start: String = start.take(LONGEST - HASH_DIGITS - 1).collect();
    format!("{start}_{}", &blake3::hash(name.as_bytes()).to_hex()[..HASH_DIGITS]).into()
}

fn rename_keys(object: &mut Value, rename: impl Fn(&str) -> String) {
    if let Value::Object(fields) = object {
        *fields =
            std::mem::take(fields).into_iter().map(|(key, value)| (rename(&key), value)).collect();
    }
}

pub(super) fn make_keys_legal(object: &mut Value) {
    if object.as_object().is_some_and(|fields| fields.keys().any(|key| legal(key) != *key)) {
        rename_keys(object, |key| legal(key).into());
    }
}

/// A parameter that is renamed keeps its own name as its title.
pub(super) fn make_parameters_legal(schema: &mut Value) {
    for (name, field) in schema["properties"].as_object_mut().into_iter().flatten() {
        if legal(name) != *name && field.is_object() {
            field["title"] = name.as_str().into();
        }
    }
    make_keys_legal(&mut schema["properties"]);
    for name in schema.get_mut("required").and_then(Value::as_array_mut).into_iter().flatten() {
        *name = legal(name.as_str().unwrap_or_default()).into();
    }
}

/// Gives a model's call the names that were offered.
pub(super) fn restore(call: &mut ModelCall, offers: &[Offer]) {
    let Some(offer) = offers.iter().find(|offer| legal(&offer.name) == call.name) else { return };
    call.name.clone_from(&offer.name);
    let parameters =
        || offer.parameters["properties"].as_object().into_iter().flat_map(|all| all.keys());
    rename_keys(&mut call.arguments, |key| {
        parameters().find(|name| legal(name) == key).map_or(key, |name| name).into()
    });
}

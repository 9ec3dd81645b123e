//! JSON Schema as manifests write it: with type names, and with no misspelt keyword.

use std::sync::LazyLock;

use jsonschema::Validator;
use jsonschema::error::ValidationErrorKind;
use serde_json::{Map, Value, json};

use super::Problems;
use super::document::Place;
use crate::json::excerpt;
use crate::suggest::hint;

pub(crate) const CONVERSATION_FORMAT: &str = "conversation-uri";

pub(crate) const TYPE_NAMES: [&str; 13] = [
    "string",
    "number",
    "integer",
    "boolean",
    "object",
    "array",
    "null",
    "text",
    "date",
    "datetime",
    "file",
    "json",
    "conversation",
];

/// Keywords whose value is one schema, a list of schemas, or a map of them.
const ONE_SCHEMA: &str = "items additionalProperties unevaluatedItems unevaluatedProperties \
    propertyNames contains contentSchema not if then else";
const SCHEMA_LIST: &str = "allOf anyOf oneOf prefixItems";
const SCHEMA_MAP: &str = "properties patternProperties dependentSchemas $defs definitions";
const OTHER_KEYWORDS: &str = "type description title default enum const format pattern required \
    minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems \
    maxItems uniqueItems minContains maxContains minProperties maxProperties dependentRequired \
    examples deprecated readOnly writeOnly contentEncoding contentMediaType $ref $id $anchor \
    $schema $comment";

/// What a type name stands for.
fn expand(name: &str) -> Option<Value> {
    let text = json!({ "type": "string" });
    Some(match &*name.to_lowercase() {
        "text" => text,
        "date" => json!({ "type": "string", "format": "date" }),
        "datetime" => json!({ "type": "string", "format": "date-time" }),
        "conversation" => json!({ "type": "string", "format": CONVERSATION_FORMAT }),
        "json" => json!({}),
        "file" => json!({
            "type": "object",
            "format": "file",
            "properties": { "name": text, "contentType": text, "base64": text },
            "required": ["name", "contentType", "base64"],
        }),
        plain if TYPE_NAMES.contains(&plain) => json!({ "type": plain }),
        _ => return None,
    })
}

/// Rewrites a written schema as plain JSON Schema. `own_keys` are allowed beside its keywords.
pub(crate) fn normalize(
    schema: &mut Value,
    own_keys: &[&str],
    place: Place,
    problems: &mut Problems,
) {
    if schema.is_string() {
        *schema = json!({ "type": schema.take() });
    }
    let Some(keywords) = schema.as_object_mut() else {
        if !schema.is_boolean() {
            place.report(problems, "expected a type name, such as `text`, or a JSON Schema");
            *schema = json!({});
        }
        return;
    };
    for (key, value) in keywords.iter_mut() {
        let place = place.at(key);
        match value {
            Value::Array(list) if among(SCHEMA_LIST, key) => {
                let list = list.iter_mut().enumerate();
                list.for_each(|(index, inner)| normalize(inner, &[], place.at(index), problems));
            }
            Value::Object(map) if among(SCHEMA_MAP, key) => {
                map.iter_mut()
                    .for_each(|(name, inner)| normalize(inner, &[], place.at(name), problems));
            }
            inner if among(ONE_SCHEMA, key) => normalize(inner, &[], place, problems),
            _ => {
                let keywords = [OTHER_KEYWORDS, ONE_SCHEMA, SCHEMA_LIST, SCHEMA_MAP].into_iter();
                let known =
                    own_keys.iter().copied().chain(keywords.flat_map(|list| list.split(' ')));
                if !key.starts_with("x-") && !known.clone().any(|keyword| keyword == key) {
                    place.report(problems, format!("unknown key `{key}`{}", hint(key, known)));
                }
            }
        }
    }
    expand_type(keywords, place.at("type"), problems);
    if keywords.get("format").is_some_and(|format| format == "conversation") {
        keywords.extend([
            ("type".into(), "string".into()),
            ("format".into(), CONVERSATION_FORMAT.into()),
        ]);
    }
}

pub(super) fn among(list: &str, key: &str) -> bool {
    list.split(' ').any(|keyword| keyword == key)
}

/// The schemas that are directly within one.
pub(crate) fn within(schema: &mut Value) -> Vec<&mut Value> {
    let mut found = Vec::new();
    for (key, value) in schema.as_object_mut().into_iter().flatten() {
        if among(ONE_SCHEMA, key) {
            found.push(value);
        } else if among(SCHEMA_LIST, key) {
            found.extend(value.as_array_mut().into_iter().flatten());
        } else if among(SCHEMA_MAP, key) {
            found.extend(value.as_object_mut().into_iter().flat_map(Map::values_mut));
        }
    }
    found
}

/// Spells the format `conversation` as it is stored, and leaves the rest as it was written.
pub(crate) fn store_formats(schema: &mut Value) {
    if schema["format"] == "conversation" {
        schema["format"] = CONVERSATION_FORMAT.into();
    }
    within(schema).into_iter().for_each(store_formats);
}

fn expand_type(keywords: &mut Map<String, Value>, place: Place, problems: &mut Problems) {
    let names = match keywords.shift_remove("type") {
        None => return,
        Some(Value::Array(names)) => names,
        Some(name) => vec![name],
    };
    let mut types = Vec::new();
    for name in &names {
        // YAML reads an unquoted `null` as a value, not a name.
        let name = name.as_str().map_or_else(|| name.to_string(), str::to_owned);
        let Some(Value::Object(mut meaning)) = expand(&name) else {
            place.report(problems, format!("unknown type `{name}`{}", hint(&name, TYPE_NAMES)));
            continue;
        };
        types.extend(meaning.shift_remove("type"));
        for (key, value) in meaning {
            keywords.entry(key).or_insert(value);
        }
    }
    if types.len() == names.len() {
        let one_or_all = if types.len() == 1 { types.remove(0) } else { types.into() };
        keywords.shift_insert(0, "type".into(), one_or_all);
    }
}

/// A validator that checks formats, and fetches nothing.
pub(crate) fn compile(schema: &Value) -> Result<Validator, String> {
    let options = jsonschema::options().offline().should_validate_formats(true);
    options.build(schema).map_err(|error| format!("this is not a valid JSON Schema: {error}"))
}

/// Checks a value. The error starts with the path to the fault, from `name`.
pub(crate) fn validate(validator: &Validator, name: &str, value: &Value) -> Result<(), String> {
    validator.validate(value).map_err(|error| {
        let path = format!("{name}{}", error.instance_path().as_str().replace('/', "."));
        match error.kind() {
            ValidationErrorKind::Required { property: Value::String(field) } => {
                format!("{path}.{field} is required")
            }
            _ => {
                format!("{path}: {}", error.masked_with(excerpt(&error.instance().to_string(), 60)))
            }
        }
    })
}

/// Whether this is an address alone, with no name, quotes or white space.
pub(crate) fn is_email(address: &str) -> bool {
    static EMAIL: LazyLock<Validator> =
        LazyLock::new(|| compile(&json!({ "format": "email" })).expect("a valid schema"));
    !address.contains(['"', '[', ' ']) && EMAIL.is_valid(&address.into())
}

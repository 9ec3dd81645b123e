//! Writes a schema's `$ref`s out in place. Whatever reads it can then follow `properties` and `items`
//! alone, and it means the same when it is put inside another schema.

use holdline_runtime_js::MAX_DEPTH;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::schema::{among, within};
use crate::json::{check_size, encode};
use crate::units::Size;

/// A few references can stand for a schema of any size. This many bytes may be copied for them.
const ALLOWANCE: usize = 64 << 10;
/// Keys that rule out no value, so they can be laid over a schema without changing what it allows.
const ANNOTATIONS: &str = "title description default examples deprecated readOnly writeOnly \
    $comment $schema $id optional reference";

/// The error says why that can't be done, as when the schema refers to itself.
pub(crate) fn written_out(schema: &Value) -> Result<Value, String> {
    let mut whole = schema.clone();
    if has_references(schema) {
        Expansion { root: schema, copied: 0 }.expand(&mut whole, 0)?;
        check_size("it", &whole, usize::MAX).map_err(|failure| failure.message)?;
        if has_references(&whole) {
            return Err(ONLY_POINTERS.into());
        }
    }
    Ok(whole)
}

/// For a schema that can't be written out: makes its `$ref`s hold when it stands at `place`, such as
/// `#/properties/tree`, in another.
pub(crate) fn move_to(place: &str, schema: &mut Value) {
    // Within a schema that has an `$id`, `#` means that schema wherever it stands.
    if schema.get("$id").is_some() {
        return;
    }
    if let Some(Value::String(reference)) = schema.get_mut("$ref")
        && (reference == "#" || reference.starts_with("#/"))
    {
        reference.replace_range(..1, place);
    }
    within(schema).into_iter().for_each(|inner| move_to(place, inner));
}

const ONLY_POINTERS: &str =
    "a reference must be a `$ref` to a part of this schema, as in #/$defs/name";

fn has_references(value: &Value) -> bool {
    let is_reference = |key: &str| among("$ref $dynamicRef $recursiveRef", key);
    match value {
        Value::Array(items) => items.iter().any(has_references),
        Value::Object(fields) => {
            fields.iter().any(|(key, field)| is_reference(key) || has_references(field))
        }
        _ => false,
    }
}

struct Expansion<'a> {
    root: &'a Value,
    copied: usize,
}

impl Expansion<'_> {
    fn expand(&mut self, schema: &mut Value, depth: usize) -> Result<(), String> {
        let Some(keywords) = schema.as_object_mut() else { return Ok(()) };
        if depth > MAX_DEPTH {
            return Err("it refers to itself, or is nested too deep".into());
        } else if depth > 0 && keywords.contains_key("$id") {
            return Err("with a `$ref`, only the whole schema can have an `$id`".into());
        }
        keywords.retain(|key, _| key != "$defs" && key != "definitions");
        let reference = keywords.shift_remove("$ref");
        within(schema).into_iter().try_for_each(|inner| self.expand(inner, depth + 1))?;
        if let Some(reference) = reference {
            let mut target = self.copy(&reference)?;
            self.expand(&mut target, depth + 1)?;
            *schema = both(target, schema.take());
        }
        Ok(())
    }

    fn copy(&mut self, reference: &Value) -> Result<Value, String> {
        let pointer = reference.as_str().and_then(|text| text.strip_prefix('#'));
        let target = pointer.and_then(|pointer| {
            self.root.pointer(&percent_decode_str(pointer).decode_utf8_lossy())
        });
        let target = target.ok_or_else(|| format!("{reference} leads nowhere; {ONLY_POINTERS}"))?;
        self.copied += encode(target).len();
        if self.copied > ALLOWANCE {
            return Err(format!(
                "it refers to itself, or its references repeat more than {}",
                Size(ALLOWANCE)
            ));
        }
        Ok(target.clone())
    }
}

/// A schema that allows what both do. `beside` is what stood beside the `$ref`.
fn both(target: Value, beside: Value) -> Value {
    let only_annotates = |key: &String| among(ANNOTATIONS, key) || key.starts_with("x-");
    match (target, beside) {
        (Value::Object(mut target), Value::Object(beside)) if beside.keys().all(only_annotates) => {
            target.extend(beside);
            target.into()
        }
        (target, mut beside) => {
            match beside.get_mut("allOf").and_then(Value::as_array_mut) {
                Some(all) => all.push(target),
                None => beside["allOf"] = json!([target]),
            }
            beside
        }
    }
}

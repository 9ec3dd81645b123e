//! Compares what a test expects with what happened. A value means equality, but for its matchers.

use std::time::{Duration, Instant};

use regex::Regex;
use serde_json::{Map, Value};
use similar::algorithms::{Capture, Replace, myers};

use crate::Problems;
use crate::project::document::Place;
use crate::project::schema;
use crate::suggest::hint;

/// After this long, the rest is shown as all changed.
const DIFF_PATIENCE: Duration = Duration::from_secs(1);
const MATCHERS: [&str; 6] = ["$contains", "$matches", "$schema", "$gte", "$lte", "$equals"];

/// The conditions of an object that is a matcher, all of which must hold.
pub(super) fn conditions(expected: &Value) -> Option<&Map<String, Value>> {
    // Data may have keys such as `$ref` or `$schema` beside others.
    expected
        .as_object()
        .filter(|fields| !fields.is_empty() && fields.keys().all(|key| key.starts_with('$')))
}

/// Reports matchers that are misspelt, or could never be met.
pub(super) fn check(expected: &Value, place: Place, problems: &mut Problems) {
    let Some(conditions) = conditions(expected) else {
        match expected {
            Value::Array(items) => items
                .iter()
                .enumerate()
                .for_each(|(index, item)| check(item, place.at(index), problems)),
            Value::Object(fields) => {
                fields.iter().for_each(|(key, field)| check(field, place.at(key), problems))
            }
            _ => {}
        }
        return;
    };
    for (name, argument) in conditions {
        let fault = match (name.as_str(), argument) {
            ("$contains", inner) => {
                check(inner, place.at(name), problems);
                None
            }
            ("$matches", Value::String(pattern)) => {
                Regex::new(pattern).err().map(|error| error.to_string())
            }
            ("$matches", _) => Some("`$matches` takes a regular expression, as text".into()),
            ("$schema", written) => {
                // JSON Schema passes over a misspelt keyword, and the test would then check nothing.
                if written.is_object() && written.get("$schema").is_none() {
                    schema::normalize(&mut written.clone(), &[], place.at(name), problems);
                }
                schema::compile(written).err()
            }
            ("$gte" | "$lte", Value::Number(_) | Value::String(_)) | ("$equals", _) => None,
            ("$gte" | "$lte", _) => Some(format!("`{name}` takes a number or text")),
            _ => Some(format!("unknown matcher `{name}`{}", hint(name, MATCHERS))),
        };
        fault.into_iter().for_each(|fault| place.at(name).report(problems, fault));
    }
}

pub(super) fn matches(expected: &Value, actual: &Value) -> bool {
    match conditions(expected) {
        Some(conditions) => conditions.iter().all(|(name, argument)| meets(name, argument, actual)),
        None => is_alike(expected, actual, matches),
    }
}

fn equals(expected: &Value, actual: &Value) -> bool {
    is_alike(expected, actual, equals)
}

fn is_alike(expected: &Value, actual: &Value, inner: fn(&Value, &Value) -> bool) -> bool {
    match (expected, actual) {
        (Value::Number(expected), Value::Number(actual)) => expected.as_f64() == actual.as_f64(),
        (Value::Array(expected), Value::Array(actual)) => {
            expected.len() == actual.len()
                && expected.iter().zip(actual).all(|(expected, actual)| inner(expected, actual))
        }
        (Value::Object(expected), Value::Object(actual)) => {
            expected.len() == actual.len() && has_fields(expected, actual, inner)
        }
        _ => expected == actual,
    }
}

fn has_fields(
    expected: &Map<String, Value>,
    actual: &Map<String, Value>,
    inner: fn(&Value, &Value) -> bool,
) -> bool {
    expected
        .iter()
        .all(|(key, expected)| actual.get(key).is_some_and(|actual| inner(expected, actual)))
}

fn meets(name: &str, argument: &Value, actual: &Value) -> bool {
    let order = || match (actual, argument) {
        (Value::String(actual), Value::String(bound)) => Some(actual.cmp(bound)),
        _ => actual.as_f64()?.partial_cmp(&argument.as_f64()?),
    };
    match (name, argument, actual) {
        ("$contains", Value::String(part), Value::String(text)) => text.contains(part),
        ("$contains", Value::Number(part), Value::String(text)) => text.contains(&part.to_string()),
        ("$contains", _, Value::Array(items)) => items.iter().any(|item| matches(argument, item)),
        ("$contains", Value::Object(some), Value::Object(all)) => has_fields(some, all, matches),
        ("$matches", Value::String(pattern), Value::String(text)) => {
            Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(text))
        }
        ("$schema", ..) => schema::compile(argument).is_ok_and(|schema| schema.is_valid(actual)),
        ("$gte", ..) => order().is_some_and(|order| order.is_ge()),
        ("$lte", ..) => order().is_some_and(|order| order.is_le()),
        ("$equals", ..) => equals(argument, actual),
        _ => false,
    }
}

/// Shows only what doesn't match: not matchers that are met, nor keys in another order.
pub(super) fn diff(expected: &Value, actual: &Value) -> Vec<String> {
    let (expected, actual) =
        (format!("{:#}\n", aligned(expected, actual)), format!("{actual:#}\n"));
    let (old, new): (Vec<_>, Vec<_>) = (expected.lines().collect(), actual.lines().collect());
    let (mut diff, deadline) = (Replace::new(Capture::new()), Instant::now() + DIFF_PATIENCE);
    let Ok(()) =
        myers::diff_deadline_raw(&mut diff, &old, 0..old.len(), &new, 0..new.len(), Some(deadline));
    let mut lines = Vec::new();
    for group in diff.into_inner().into_grouped_ops(3) {
        lines.extend((!lines.is_empty()).then(|| "  …".to_owned()));
        let changes = group.iter().flat_map(|operation| operation.iter_changes(&old, &new));
        lines.extend(changes.map(|change| format!("{} {}", change.tag(), change.value())));
    }
    lines
}

fn aligned(expected: &Value, actual: &Value) -> Value {
    match (expected, actual) {
        _ if matches(expected, actual) => actual.clone(),
        (Value::Array(expected), _) => {
            expected.iter().enumerate().map(|(index, item)| aligned(item, &actual[index])).collect()
        }
        (Value::Object(fields), Value::Object(found)) if conditions(expected).is_none() => {
            let keys = found.keys().filter(|key| fields.contains_key(*key)).chain(fields.keys());
            keys.map(|key| (key.clone(), aligned(&fields[key], &actual[key]))).collect()
        }
        _ => expected.clone(),
    }
}

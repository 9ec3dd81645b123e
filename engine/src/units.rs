//! Durations and sizes as people write them.

use std::borrow::Cow;
use std::time::Duration;

use bytesize::ByteSize;
use jiff::{SignedDuration, SpanRelativeTo};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A duration such as `12h` or `1d 30m`. With `MILLIS`, a bare number is milliseconds; without, a
/// unit is required, because `retainFor: 365` would not mean what its author thinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "String")]
pub struct Span<const MILLIS: bool = false>(pub Duration);

impl<const MILLIS: bool> TryFrom<Value> for Span<MILLIS> {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let duration = match &value {
            Value::String(text) => parse_duration(text),
            Value::Number(millis) if MILLIS => millis
                .as_f64()
                .and_then(|millis| Duration::try_from_secs_f64(millis.ceil() / 1e3).ok()),
            _ => None,
        };
        let century = Duration::from_hours(100 * 365 * 24);
        let rounded = |duration: Duration| {
            Duration::from_millis((duration.min(century).as_micros() as u64 + 500) / 1000)
        };
        duration.map(rounded).map(Self).ok_or_else(|| {
            format!("{value} is not a duration; write a number and a unit, as in 500ms, 30s, 5m, 12h or 3d")
        })
    }
}

fn parse_duration(text: &str) -> Option<Duration> {
    let span: jiff::Span = text.trim().parse().ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.try_into().ok()
}

impl<const MILLIS: bool> std::fmt::Display for Span<MILLIS> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let days = self.0.as_secs() / 86_400;
        let rest = SignedDuration::from_millis((self.0.as_millis() % 86_400_000) as i64);
        match (days, rest.is_zero()) {
            (0, _) => write!(f, "{rest:#}"),
            (_, true) => write!(f, "{days}d"),
            (_, false) => write!(f, "{days}d {rest:#}"),
        }
    }
}

impl<const MILLIS: bool> From<Span<MILLIS>> for String {
    fn from(span: Span<MILLIS>) -> Self {
        span.to_string()
    }
}

impl<const MILLIS: bool> JsonSchema for Span<MILLIS> {
    fn schema_name() -> Cow<'static, str> {
        if MILLIS { "DurationOrMilliseconds" } else { "Duration" }.into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let types: &[&str] = if MILLIS { &["string", "number"] } else { &["string"] };
        json_schema!({ "type": types, "examples": ["30s", "12h", "3d"] })
    }
}

/// A number of bytes, or a size such as `64MiB`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "Value", into = "usize")]
pub struct Size(pub usize);

impl TryFrom<Value> for Size {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        let written =
            value.as_str().and_then(|text| text.parse().ok()).map(|size: ByteSize| size.0);
        let bytes = value.as_u64().or(written).map(|bytes| Self(bytes as usize));
        bytes.ok_or_else(|| {
            format!("{value} is not a size; write a number and a unit, as in 512KiB or 64MiB")
        })
    }
}

impl From<Size> for usize {
    fn from(size: Size) -> Self {
        size.0
    }
}

impl std::fmt::Display for Size {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        ByteSize(self.0 as u64).fmt(f)
    }
}

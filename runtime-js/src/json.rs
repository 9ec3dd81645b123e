//! A value on its way into or out of a sandbox. The host mostly just stores it and passes it on.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// A JSON value, kept as text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Json(Box<RawValue>);

impl Json {
    /// With no white space.
    pub fn text(&self) -> &str {
        self.0.get()
    }

    /// Parses one that came from a sandbox, where a number may be beyond any that Rust can hold.
    pub fn parse<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_str(self.text())
    }

    /// Parses one that was made from a value.
    pub fn value(&self) -> Value {
        self.parse().expect("it was written from a value")
    }

    /// Whether it is `null`.
    pub fn is_null(&self) -> bool {
        self.text() == "null"
    }
}

impl From<Value> for Json {
    fn from(value: Value) -> Self {
        Self(to_raw_value(&value).expect("keys are strings"))
    }
}

impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

//! A value on its way into a sandbox. The host mostly just stores it and passes it on.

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

    /// Parses it.
    pub fn value(&self) -> Value {
        serde_json::from_str(self.text()).expect("it was written from a value")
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

//! A value on its way into or out of a sandbox. The host mostly just stores it and passes it on.
//!
//! It is no `RawValue`, because that feature makes serde_json misread any object whose first key is
//! its private marker, and users choose their keys.

use serde::de::{self, DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_transcode::transcode;

/// A JSON value, kept as text.
#[derive(Clone, Debug, PartialEq)]
pub struct Json(String);

impl Json {
    /// Checks that it is JSON.
    pub fn of_text(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text).map(|IgnoredAny| Self(text.into()))
    }

    /// With no white space.
    pub fn text(&self) -> &str {
        &self.0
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
        Self(serde_json::to_string(&value).expect("keys are strings"))
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        transcode(&mut serde_json::Deserializer::from_str(self.text()), serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut text = Vec::new();
        transcode(deserializer, &mut serde_json::Serializer::new(&mut text))
            .map_err(de::Error::custom)?;
        String::from_utf8(text).map(Self).map_err(de::Error::custom)
    }
}

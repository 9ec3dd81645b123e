//! A tool as the text of its files, and as the one JSON object that the Builder API shows.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::tool::{TOOL_NAME_RULE, is_tool_name};
use super::{Manifest, schema, yaml, yaml_writer};
use crate::{Error, Result, json};

/// A tool's manifest keys, with its code and tests.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Definition {
    /// Checked with the rest of the project, so that each fault has its line.
    #[serde(flatten)]
    #[schemars(with = "Manifest")]
    pub keys: Map<String, Value>,
    /// The manifest as YAML text, in place of its keys. Its comments are kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manifest: Option<String>,
    /// A code tool's script: the body of an async function.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// A list of tests, or the YAML text of one. If this is left out, the tool keeps its tests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(extend("type" = ["array", "string"], "items" = { "type": "object" }))]
    pub tests: Option<Value>,
}

/// The text of each file that a tool has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolText {
    /// `tools/NAME.js`
    pub code: Option<String>,
    /// `tools/NAME.yaml`
    pub manifest: Option<String>,
    /// `tools/NAME.test.yaml`
    pub tests: Option<String>,
}

impl ToolText {
    /// Refuses a name that no tool can have, which any path is.
    pub fn check_name(name: &str) -> Result<()> {
        is_tool_name(name).then_some(()).ok_or_else(|| Error::invalid(TOOL_NAME_RULE))
    }

    pub(super) fn paths(name: &str) -> [String; 3] {
        ["js", "yaml", "test.yaml"].map(|ending| format!("tools/{name}.{ending}"))
    }

    /// Each file's path within the project, with its text if the tool has that file.
    pub fn files(&self, name: &str) -> impl Iterator<Item = (String, Option<&str>)> + use<'_> {
        Self::paths(name)
            .into_iter()
            .zip([&self.code, &self.manifest, &self.tests].map(Option::as_deref))
    }

    /// Whether these files make a tool.
    pub fn exists(&self) -> bool {
        self.code.is_some() || self.manifest.is_some()
    }

    /// A hash of the text, so it changes with any edit, however that was made.
    pub fn version(&self) -> String {
        blake3::hash(&json::encode(self)).to_hex()[..24].into()
    }

    /// A file that can't be understood is given as its text, so that it can be put right.
    pub fn definition(&self) -> Definition {
        let (keys, manifest) = match self.manifest.as_deref().map(value_of) {
            None => (Map::new(), None),
            Some(Some(Value::Object(keys))) if !keys.is_empty() => {
                (with_stored_formats(keys), None)
            }
            // An empty manifest takes no input, where none at all takes any.
            Some(Some(Value::Object(_) | Value::Null)) => {
                (Map::from_iter([("inputs".into(), json!({}))]), None)
            }
            Some(_) => (Map::new(), self.manifest.clone()),
        };
        let tests = self.tests.as_deref().unwrap_or_default();
        let tests = match value_of(tests) {
            Some(Value::Null) => json!([]),
            Some(list @ Value::Array(_)) => list,
            _ => tests.into(),
        };
        Definition { keys, manifest, code: self.code.clone(), tests: Some(tests) }
    }

    /// The files for a definition. One whose meaning is unchanged keeps its text, comments and all.
    pub fn edited(&self, definition: Definition) -> Result<Self> {
        let Definition { keys, manifest, code, tests } = definition;
        let manifest = match (manifest.map(plain), keys.keys().next()) {
            (Some(_), Some(key)) => {
                return Err(Error::invalid(format!(
                    "give `{key}` inside `manifest`, or leave `manifest` out"
                )));
            }
            (Some(text), None) => match value_of(&text) {
                Some(Value::Object(keys)) => Some(manifest_text(keys, Some(&text))),
                _ => Some(text).filter(|text| !text.trim().is_empty()),
            },
            (None, Some(_)) => Some(manifest_text(keys, self.manifest.as_deref())),
            (None, None) => None,
        };
        let tests = match tests {
            None => self.tests.clone(),
            Some(Value::String(text)) => Some(plain(text)).filter(|text| !text.trim().is_empty()),
            Some(Value::Array(list)) if list.is_empty() => None,
            Some(list @ Value::Array(_)) => Some(text_of(&list, self.tests.as_deref())),
            Some(_) => {
                return Err(Error::invalid("`tests` must be a list, or the YAML text of one"));
            }
        };
        let edited = Self { code: code.map(plain), manifest, tests };
        if !edited.exists() {
            return Err(Error::invalid("a tool needs `code`, `http` or `instructions`"));
        }
        Ok(edited)
    }
}

/// As it will be when it is read back from a file.
fn plain(text: String) -> String {
    static LINE_END: LazyLock<Regex> = LazyLock::new(|| Regex::new("\r+\n").unwrap());
    LINE_END.replace_all(text.trim_start_matches('\u{feff}'), "\n").into()
}

fn value_of(text: &str) -> Option<Value> {
    yaml::parse(text).ok().map(|(value, _)| value)
}

/// The first of `texts` that has this value, or else new text.
fn text_of<'a>(value: &Value, texts: impl IntoIterator<Item = &'a str>) -> String {
    // Compared as JSON text, since the order of fields matters.
    let has_value =
        |text: &&str| value_of(text).is_some_and(|its| json::encode(&its) == json::encode(value));
    texts.into_iter().find(has_value).map_or_else(|| yaml_writer::write(value), str::to_owned)
}

fn manifest_text(keys: Map<String, Value>, written: Option<&str>) -> String {
    static FORMAT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?m)(format["']?: *["']?conversation)([^-]|$)"#).unwrap());
    let respelt = written.map(|text| FORMAT.replace_all(text, "${1}-uri${2}"));
    text_of(&with_stored_formats(keys).into(), written.into_iter().chain(respelt.as_deref()))
}

fn with_stored_formats(mut keys: Map<String, Value>) -> Map<String, Value> {
    for side in ["inputs", "outputs"] {
        let fields = keys.get_mut(side).and_then(Value::as_object_mut);
        fields.into_iter().flat_map(Map::values_mut).for_each(schema::store_formats);
    }
    keys
}

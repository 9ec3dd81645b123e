//! A tool and its manifest.

use std::collections::BTreeMap;
use std::sync::Arc;

use holdline_runtime_js::{Runtime, Script};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::limits::LimitSettings;
use super::{Field, Fields, HttpRequest};
use crate::json::is_default;

/// The Conversation input of a script with no manifest.
pub(super) const DEFAULT_CONVERSATION: &str = "EndUserConvo";

pub(super) const TOOL_NAME_RULE: &str = "a tool's name is up to 64 letters, digits, `_` and `-`, and doesn't start with add_message_to_";

pub(super) fn is_tool_name(name: &str) -> bool {
    let allowed = |c: char| c.is_alphanumeric() || c == '_' || c == '-';
    (1..=64).contains(&name.chars().count())
        && name.chars().all(allowed)
        && !name.starts_with("add_message_to_")
}

/// A model has tools of these names, so none in its `uses` can.
pub(super) const BUILT_IN_TOOLS: [&str; 5] =
    ["conclude", "ask_user", "error", "return_result", "update_item"];

/// A tool's `tools/NAME.yaml`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Manifest {
    /// What the tool does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The fields that it takes.
    pub inputs: Fields,
    /// The fields that it returns. Without this, any JSON value is fine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Fields>,
    /// The other tools that appear on `tools`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub uses: Vec<String>,
    /// The sandbox for its script.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>", extend("enum" = ["wasm", "v8"]))]
    pub runtime: Option<Runtime>,
    /// These may only lower the project's.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) limits: LimitSettings,
    /// Makes it an AI tool: what its model is to do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<String>,
    /// Makes it an HTTP tool.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) http: Option<HttpRequest>,
}

impl Manifest {
    /// What a script with no manifest has.
    fn implied() -> Self {
        let inputs = Fields([(DEFAULT_CONVERSATION.into(), Field::conversation())].into());
        Self { inputs, ..Self::default() }
    }
}

/// Something callable with JSON.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tool {
    /// Its name in the project that defines it.
    pub name: String,
    /// What it takes, returns and may call.
    pub manifest: Manifest,
    /// It has no manifest, so its input is not checked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub takes_any_input: bool,
    /// Its script, if it is a code tool.
    #[serde(default, serialize_with = "store_script", deserialize_with = "restore_script")]
    pub script: Option<Arc<Script>>,
    /// For each name in `uses`, that tool's key in the revision.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) links: BTreeMap<String, String>,
    /// The step whose hidden tool it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) step: Option<String>,
}

/// What carries out a tool.
pub(crate) enum Kind<'a> {
    Code,
    Agent,
    Http(&'a HttpRequest),
    /// A Rust function of the embedder's.
    Function,
}

impl Tool {
    /// One that has no manifest.
    pub(super) fn bare(name: String, script: Option<Script>) -> Self {
        let manifest = if script.is_some() { Manifest::implied() } else { Manifest::default() };
        let (script, links) = (script.map(Arc::new), BTreeMap::new());
        Self { name, manifest, takes_any_input: true, script, links, step: None }
    }

    /// What sort of tool it is, in a word for people.
    pub fn sort(&self) -> &'static str {
        match self.kind() {
            Kind::Code => "code",
            Kind::Agent => "AI",
            Kind::Http(_) => "HTTP",
            Kind::Function => "Rust",
        }
    }

    pub(crate) fn kind(&self) -> Kind<'_> {
        match (&self.script, &self.manifest.http) {
            (Some(_), _) => Kind::Code,
            (_, Some(request)) => Kind::Http(request),
            _ if self.manifest.instructions.is_some() => Kind::Agent,
            _ => Kind::Function,
        }
    }
}

fn store_script<S: Serializer>(script: &Option<Arc<Script>>, to: S) -> Result<S::Ok, S::Error> {
    script.as_ref().map(|script| (script.file(), script.source())).serialize(to)
}

fn restore_script<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Arc<Script>>, D::Error> {
    let stored = Option::<(String, String)>::deserialize(from)?;
    Ok(stored.map(|(file, source)| Arc::new(Script::new(file, source))))
}

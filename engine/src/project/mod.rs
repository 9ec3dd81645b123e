//! Definitions: a folder of tools and settings, read into one immutable revision.

mod definition;
pub(crate) mod document;
mod fields;
pub(crate) mod files;
pub(crate) mod http;
mod limits;
mod load;
pub(crate) mod model;
mod problems;
mod reading;
pub(crate) mod references;
pub(crate) mod schema;
pub(crate) mod settings;
mod sources;
pub(crate) mod steps;
pub(crate) mod test_file;
mod tool;
mod types;
mod watch;
mod yaml;
pub(crate) mod yaml_writer;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use holdline_runtime_js::{OpenError, Runtime};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use definition::{Definition, ToolText};
pub use fields::{Field, Fields};
pub use files::read_text;
pub(crate) use http::HttpRequest;
pub use limits::Limits;
pub use load::Loader;
pub use problems::{Problem, Problems};
use settings::Settings;
pub use settings::{AiMessaging, Channel, ConversationSettings, EmailSettings};
pub use sources::Sources;
pub(crate) use tool::Kind;
pub use tool::{Manifest, Tool};
pub use watch::Watch;

use crate::suggest::hint;
use crate::{Error, ErrorKind, Result, json};

/// The content of a project at one moment, imports included. It is cheap to clone.
#[derive(Clone, Debug)]
pub struct Project {
    revision: Arc<str>,
    content: Arc<Content>,
    /// Known only if it was read from a folder.
    imported_from: Arc<[PathBuf]>,
}

/// What is stored for a revision, and hashed to name it.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Content {
    settings: Settings,
    conversations: IndexMap<String, ConversationSettings>,
    /// By key: a tool's name, with a prefix if it comes from another project.
    tools: BTreeMap<String, Tool>,
    /// The key of each tool that the project itself can name.
    names: BTreeMap<String, String>,
    /// For scripts whose manifests name none.
    runtime: Runtime,
}

impl Project {
    /// Reads a project's folder. [`Loader`] has more options.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, Problems> {
        Loader::default().folder(folder)
    }

    /// A project of one script, which has no manifest.
    pub fn of_script(name: &str, source: &str) -> Self {
        Loader::default().script(name, source)
    }

    fn new(content: Content) -> Self {
        let revision = blake3::hash(&json::encode(&content)).to_hex()[..24].into();
        Self { revision, content: content.into(), imported_from: [].into() }
    }

    pub(crate) fn restore(revision: &str, stored: &[u8]) -> Result<Self> {
        Ok(Self {
            revision: revision.into(),
            content: json::decode(stored)?,
            imported_from: [].into(),
        })
    }

    pub(crate) fn to_stored(&self) -> Vec<u8> {
        json::encode(&self.content)
    }

    /// The hash that names this content.
    pub fn revision(&self) -> &Arc<str> {
        &self.revision
    }

    /// The project's own tools and those that it imports, by name.
    pub fn tools(&self) -> impl Iterator<Item = &Tool> {
        self.content.names.values().map(|key| self.tool_at(key))
    }

    /// One of [`Self::tools`].
    pub fn tool(&self, name: &str) -> Result<&Tool> {
        self.key_of(name).map(|key| self.tool_at(key))
    }

    pub(crate) fn key_of(&self, name: &str) -> Result<&str> {
        let names = &self.content.names;
        names.get(name).map(String::as_str).ok_or_else(|| {
            let message = format!("the project has no tool `{name}`{}", hint(name, names.keys()));
            Error::new(ErrorKind::NotFound, "unknown_tool", message)
        })
    }

    pub(crate) fn tool_at(&self, key: &str) -> &Tool {
        &self.content.tools[key]
    }

    /// With the tools that imported ones use.
    pub(crate) fn all_tools(&self) -> impl Iterator<Item = &Tool> {
        self.content.tools.values()
    }

    /// The text of the script that a [`crate::Location`] names.
    pub fn source(&self, file: &str) -> Option<&str> {
        self.all_tools()
            .filter(|tool| tool.step.is_none())
            .filter_map(|tool| tool.script.as_ref())
            .find(|script| script.file() == file)
            .map(|script| script.source())
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.content.settings
    }

    /// The conversations among the project's properties.
    pub fn conversations(&self) -> &IndexMap<String, ConversationSettings> {
        &self.content.conversations
    }

    /// A conversation that is not a property has the default settings.
    pub fn conversation(&self, name: &str) -> &ConversationSettings {
        static DEFAULTS: LazyLock<ConversationSettings> = LazyLock::new(Default::default);
        self.conversations().get(name).unwrap_or(&DEFAULTS)
    }

    /// The fields of a work item.
    pub fn properties(&self) -> &Fields {
        &self.settings().properties
    }

    /// The project's mail account.
    pub fn email(&self) -> Option<&EmailSettings> {
        self.settings().email.as_ref()
    }

    /// Where people reach the server.
    pub fn public_url(&self) -> Option<&str> {
        self.settings().public_url.as_deref()
    }

    /// Whether anyone may start a hosted chat.
    pub fn has_public_chat(&self) -> bool {
        self.settings().public_chat
    }

    /// The project's limits.
    pub fn limits(&self) -> Limits {
        self.settings().limits.or_defaults()
    }

    pub(crate) fn limits_of(&self, tool: &Tool) -> Limits {
        tool.manifest.limits.within(self.limits())
    }

    /// The sandbox for scripts whose manifests name none.
    pub fn runtime(&self) -> Runtime {
        self.content.runtime
    }

    /// Each secret that an HTTP tool sends, with the host that it goes to, as that is written.
    pub fn secret_routes(&self) -> BTreeSet<(String, String)> {
        let requests = self.all_tools().filter_map(|tool| tool.manifest.http.as_ref());
        requests.flat_map(HttpRequest::secret_routes).collect()
    }

    /// The sandbox that a tool's script runs in.
    pub fn runtime_of(&self, tool: &Tool) -> Runtime {
        tool.manifest.runtime.unwrap_or(self.content.runtime)
    }

    pub(crate) fn time_zone(&self) -> &str {
        self.settings().time_zone.as_deref().unwrap_or("UTC")
    }

    /// Compiles every script, which loading leaves until a script is first run.
    pub async fn check_scripts(&self) -> Result<Problems> {
        let mut problems = Problems::default();
        for tool in self.all_tools() {
            let Some(script) = &tool.script else { continue };
            let limits = self.limits_of(tool);
            let checked = match limits.check_source(script) {
                Ok(()) => script.check(limits.sandbox()).await,
                Err(failure) => Err(failure.into()),
            };
            match checked {
                Ok(()) => {}
                Err(OpenError::Script(failure)) => {
                    problems.add(
                        script.file(),
                        failure.location.map(|at| at.line),
                        failure.message,
                    );
                }
                Err(OpenError::Fault(fault)) => return Err(fault.into()),
            }
        }
        Ok(problems)
    }
}

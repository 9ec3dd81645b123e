//! What callers ask of the engine.

use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

/// A request to start a tool.
#[derive(Clone, Debug, Default)]
pub struct Start {
    /// The tool's name. With none, the work item goes through the project's steps.
    pub tool: Option<String>,
    /// Values for the work item's properties.
    pub properties: Map<String, Value>,
    /// Its input. Conversation inputs may be left out.
    pub input: Value,
    /// The work item that it runs on.
    pub on: On,
    /// The person's opening words, which are in the transcript before the tool starts.
    pub opening: Option<Reply>,
    /// A repeat of a request with the same key has no effect, and is told what the first did.
    pub key: Option<String>,
    /// How long to wait for the run to pause or end, once the request is durable.
    pub wait: Option<Duration>,
}

/// Where a run takes place.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum On {
    /// A new work item, with a name of the engine's making.
    #[default]
    NewItem,
    /// The work item with this name, which is made if it isn't there.
    Item(String),
    /// A new work item with this name, which must be free.
    NewItemNamed(String),
    /// The work item with this name, which must be there.
    ExistingItem(String),
    /// No work item, and so no conversation.
    Nothing,
}

impl Start {
    /// A tool with no input, on a new work item.
    pub fn tool(name: impl Into<String>) -> Self {
        Self { tool: Some(name.into()), ..Self::default() }
    }

    /// The project's steps, on a new work item.
    pub fn steps() -> Self {
        Self::default()
    }

    /// Sets the input.
    pub fn input(self, input: Value) -> Self {
        Self { input, ..self }
    }

    /// Sets where it runs.
    pub fn on(self, on: On) -> Self {
        Self { on, ..self }
    }
}

/// A message from a person.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    /// The text.
    pub body: String,
    /// Needed only if the work item has several, and it isn't plain which is waiting.
    pub conversation: Option<String>,
    /// The sender's own id. A repeat is stored once, and is told what the first did.
    pub id: Option<String>,
    /// The last message that the person had seen. If a question came after it, this answers nothing.
    pub in_reply_to: Option<String>,
    /// The values of the open question's form.
    pub form: Option<Value>,
    /// Files that come with it.
    pub attachments: Vec<File>,
    /// Present if it came as mail.
    pub envelope: Option<Envelope>,
    /// As [`Start::key`].
    pub key: Option<String>,
    /// As [`Start::wait`].
    pub wait: Option<Duration>,
}

impl Reply {
    /// A plain message.
    pub fn text(body: impl Into<String>) -> Self {
        Self { body: body.into(), ..Self::default() }
    }

    /// Sets the conversation.
    pub fn on(self, conversation: impl Into<String>) -> Self {
        Self { conversation: Some(conversation.into()), ..self }
    }

    /// Sets the sender's own id.
    pub fn id(self, id: impl Into<String>) -> Self {
        Self { id: Some(id.into()), ..self }
    }
}

/// What is known of a mail beyond its text.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Envelope {
    /// The sender's address, in lower case. Only a recipient of the thread can answer.
    pub from: String,
    /// Its subject.
    pub subject: Option<String>,
    /// Its whole text, before quotes were trimmed.
    pub original: String,
    /// No person wrote it, so it never answers.
    pub is_automatic: bool,
    /// An operator has accepted it as an answer, whoever wrote it.
    pub is_accepted: bool,
}

/// How a request may be repeated, and how long its caller waits.
#[derive(Clone, Debug, Default)]
pub struct Patience {
    /// As [`Start::key`].
    pub key: Option<String>,
    /// As [`Start::wait`].
    pub wait: Option<Duration>,
}

impl Patience {
    pub(crate) fn check(&self) -> crate::Result<()> {
        self.key.iter().try_for_each(|key| crate::ids::check_id("an idempotency key", key))
    }
}

/// A file with its content.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct File {
    /// Its name, as people see it.
    pub name: String,
    /// Its media type.
    pub content_type: String,
    /// Its content.
    #[serde(rename = "base64", serialize_with = "to_base64", deserialize_with = "from_base64")]
    #[schemars(with = "String", extend("contentEncoding" = "base64"))]
    pub bytes: Vec<u8>,
}

fn to_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    let mut text = String::deserialize(deserializer)?;
    text.retain(|c| !c.is_ascii_whitespace());
    STANDARD_PAD_INDIFFERENT
        .decode(text)
        .map_err(|error| serde::de::Error::custom(format!("this is not base64: {error}")))
}

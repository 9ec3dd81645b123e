//! What the engine tells its callers. These serialize as the command line and the API show them.

use std::fmt;
use std::str::FromStr;

use holdline_runtime_js::Failure;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::ids::{RunId, Seq};
use crate::item::history::{FileRef, StoredMessage};
use crate::item::{Item, RunRecord};
use crate::suggest::hint;
use crate::{Envelope, Error, Time};

/// What came of a request. By the time that a caller has it, it is durable.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Update {
    /// The work item, if there is one.
    pub item: Option<String>,
    /// The outermost run concerned. For a message that answered nothing, the one waiting there.
    pub run: Option<Run>,
    /// Whether a message resolved a wait.
    pub answered: bool,
    /// What the request caused to be sent.
    pub messages: Vec<Message>,
    /// Why a message was not taken as an answer, where an operator might think otherwise.
    #[serde(skip)]
    pub set_aside: Option<Reason>,
}

/// Why a message was set aside.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Reason {
    /// Its conversation has `disableReplies`.
    RepliesDisabled,
    /// It is automatic mail.
    Automatic,
    /// It came from someone who is not on the thread.
    Stranger,
    /// Mail is coming faster than a person writes.
    TooMany,
    /// It replies to an older question than the open one.
    Late,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::RepliesDisabled => "replies are disabled",
            Self::Automatic => "it is automatic mail",
            Self::Stranger => "its sender is not on the thread",
            Self::TooMany => "too much mail came within an hour",
            Self::Late => "it replies to an older question",
        })
    }
}

/// Where a run stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// It is computing, or a call to the outside is under way.
    #[default]
    Running,
    /// It is stored, until a reply comes or a timer is due.
    Waiting,
    /// It returned.
    Completed,
    /// It threw, or broke a limit.
    Failed,
    /// It was stopped, or its caller ended first.
    Cancelled,
    /// It can't go on until an operator retries it. It has lost nothing.
    Held,
}

impl Status {
    /// Every status.
    pub const ALL: [Self; 6] =
        [Self::Running, Self::Waiting, Self::Completed, Self::Failed, Self::Cancelled, Self::Held];

    /// Whether the run is over. An end is final.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl FromStr for Status {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let unknown = || {
            Error::invalid(format!(
                "unknown status `{name}`{}",
                hint(name, Self::ALL.map(|status| status.to_string()))
            ))
        };
        Self::deserialize(serde::de::value::StrDeserializer::<serde::de::value::Error>::new(name))
            .map_err(|_| unknown())
    }
}

/// One invocation of a tool.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Run {
    /// Unique in the store.
    pub id: String,
    /// The tool's name.
    pub tool: String,
    /// Where it stands.
    pub status: Status,
    /// What it returned, once it is completed.
    pub output: Value,
    /// Why it failed, or is held.
    #[schemars(with = "Option<FailureShape>")]
    pub error: Option<Failure>,
}

/// An error with a stable code, and for a script's errors the place in its file.
#[derive(JsonSchema)]
#[schemars(rename = "Failure")]
#[expect(dead_code, reason = "only its schema is used")]
struct FailureShape {
    code: String,
    message: String,
    status: Option<u16>,
    file: Option<String>,
    line: Option<usize>,
    column: Option<usize>,
}

impl Run {
    pub(crate) fn of(id: RunId, record: RunRecord) -> Self {
        Self {
            id: id.to_string(),
            tool: record.tool,
            status: record.status,
            output: record.output,
            error: record.error,
        }
    }
}

/// A run, with where and when it ran.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunDetail {
    /// As an update has it.
    #[serde(flatten)]
    pub run: Run,
    /// Its work item, if it has one.
    pub item: Option<String>,
    /// The run that called it.
    pub parent: Option<String>,
    /// The revision that it keeps to.
    pub revision: String,
    /// When it started.
    pub started_at: Time,
    /// When it ended.
    pub ended_at: Option<Time>,
    /// The open questions of it and of the runs within it.
    pub waiting_for: Vec<Question>,
    /// When its next timer or timeout is due.
    pub wakes_at: Option<Time>,
}

impl RunDetail {
    /// For people: what it waits for, or how it ended.
    pub fn standing(&self) -> String {
        match (&self.run.error, self.waiting_for.first(), self.wakes_at) {
            (Some(error), ..) => error.to_string(),
            _ if self.run.status == Status::Completed => self.run.output.to_string(),
            (_, Some(question), _) => {
                let asked = question.message.as_ref().map(|message| format!(": {}", message.body));
                format!("on {}{}", question.conversation, asked.unwrap_or_default())
            }
            (.., Some(time)) => format!("until {:.0}", time.timestamp()),
            _ => String::new(),
        }
    }
}

/// A wait that is open on a conversation.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Question {
    /// The conversation's name.
    pub conversation: String,
    /// The run that waits.
    pub run: String,
    /// The last question that was sent there.
    pub message: Option<Message>,
    /// When the wait began.
    pub since: Time,
    /// When it times out.
    pub until: Option<Time>,
}

/// One case: its conversations, and what is awaited on them.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkItem {
    /// Its name.
    pub id: String,
    /// `open` or `closed`.
    pub status: &'static str,
    /// When it was closed, if it is.
    pub closed_at: Option<Time>,
    /// Its values, and the recipients of its email conversations.
    pub properties: Map<String, Value>,
    /// The step that is open, and then its open substeps.
    pub steps: Vec<OpenStep>,
    /// When it was made.
    pub created_at: Time,
    /// When it last changed.
    pub updated_at: Time,
    /// The names of its conversations.
    pub conversations: Vec<String>,
    /// Its open questions.
    pub waiting_for: Vec<Question>,
    /// When it next has something to do without a message.
    pub due_at: Option<Time>,
    /// The end of its timeline so far.
    pub position: i64,
}

/// A step that is not finished.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct OpenStep {
    /// Its name.
    pub name: String,
    /// Where it stands.
    pub status: StepStatus,
    /// Its run, if it has one now.
    pub run: Option<String>,
}

/// Where an open step stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum StepStatus {
    /// It has a run, or open substeps.
    #[default]
    Working,
    /// A message, or its timeout, starts its next run.
    WaitingForReply,
    /// Its schedule starts its next run.
    WaitingForSchedule,
    /// It has asked a teammate something, or needs one to finish it.
    WaitingForTeammate,
    /// Its last run failed. A teammate can have it run again, or finish it.
    Failed,
}

impl fmt::Display for StepStatus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Working => "is working",
            Self::WaitingForReply => "is waiting for a reply",
            Self::WaitingForSchedule => "is waiting for its schedule",
            Self::WaitingForTeammate => "is waiting for a teammate",
            Self::Failed => "has failed, and needs a teammate",
        })
    }
}

/// The kinds of entry in a step's chat.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum StepEntry {
    /// The step began.
    Opened,
    /// Its `runWhen` was not met.
    Skipped,
    /// A run concluded. The text is its summary, and how any finish conditions came out.
    Conclusion,
    /// A run asked a teammate something.
    Question,
    /// A run failed.
    Error,
    /// A teammate wrote.
    Teammate,
    /// The step is over.
    Finished,
}

/// Who wrote a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Sender {
    /// A tool or a step.
    Agent,
    /// The outside party.
    Person,
}

/// One message of a conversation.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Message {
    /// The sender's own id, or else ours.
    pub id: String,
    /// The conversation's name.
    pub conversation: String,
    /// Who wrote it.
    pub from: Sender,
    /// The text.
    pub body: String,
    /// When it was sent or received.
    pub at: Time,
    /// The JSON Schema that was sent, or the values that were submitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form: Option<Value>,
    /// Its files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// For mail that came in: its sender, subject and untrimmed text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mail: Option<Envelope>,
    /// It was sent as mail, and could not be delivered.
    #[serde(default, skip_serializing_if = "crate::json::is_default")]
    pub undelivered: bool,
    /// Its place in the work item's timeline.
    #[serde(skip)]
    pub position: i64,
}

/// A file of a message. [`crate::Engine::file`] gives its content.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Attachment {
    /// Its name, as people see it.
    pub name: String,
    /// Its media type, as its sender gave it.
    pub content_type: String,
    /// In bytes.
    pub size: usize,
}

impl fmt::Display for Sender {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(f)
    }
}

impl Message {
    /// Its text, with the values that it submits and the names of its files.
    pub fn summary(&self) -> String {
        let values = self.form.iter().filter(|_| self.from == Sender::Person).map(Value::to_string);
        let files = self.attachments.iter().map(|file| format!("[{}]", file.name));
        let parts = [self.body.clone()].into_iter().chain(values).chain(files);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn of(item: &Item, seq: Seq, conversation: usize, stored: StoredMessage) -> Self {
        let attachment =
            |FileRef { name, content_type, size, .. }| Attachment { name, content_type, size };
        Self {
            id: stored.id.unwrap_or_else(|| item.key.message_id(seq)),
            conversation: item.state.conversations[conversation].name.clone(),
            from: stored.from,
            body: stored.content.body,
            at: Time(stored.at),
            form: stored.content.form,
            attachments: stored.content.files.into_iter().map(attachment).collect(),
            mail: stored.content.envelope,
            undelivered: item.state.conversations[conversation].mail.undelivered.contains(&seq),
            position: seq,
        }
    }
}

/// Part of a list.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "PageOf{T}")]
pub struct Page<T> {
    /// The entries.
    pub data: Vec<T>,
    /// Pass this as `after` for the next page. Absent on the last.
    pub next: Option<String>,
}

impl<T> Page<T> {
    /// The first `limit` entries. Read one more than that, since it shows that a page follows.
    pub fn first(mut data: Vec<T>, limit: u32, cursor: impl FnOnce(&T) -> String) -> Self {
        let has_more = data.len() > limit as usize;
        data.truncate(limit as usize);
        Self { next: data.last().filter(|_| has_more).map(cursor), data }
    }

    /// The same page, with each entry changed.
    pub fn map<U>(self, change: impl FnMut(T) -> U) -> Page<U> {
        Page { data: self.data.into_iter().map(change).collect(), next: self.next }
    }
}

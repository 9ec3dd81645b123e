//! What goes into a sandbox, and what comes out.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Failure, Json};

/// Something that happened to a run. Journals hold these, so their form is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Event {
    /// The run begins, with this input.
    Start(Json),
    /// A [`Command::Call`] succeeded.
    Resolve(u32, Json),
    /// A [`Command::Call`] failed.
    Reject(u32, Box<Failure>),
    /// The time of a [`Command::SetTimer`] came.
    Timer(u32),
}

impl Event {
    /// The run's input, if this begins it.
    pub fn input(&self) -> Option<&Json> {
        if let Self::Start(input) = self { Some(input) } else { None }
    }

    /// The input or result that it carries.
    pub fn value_mut(&mut self) -> Option<&mut Json> {
        if let Self::Start(value) | Self::Resolve(_, value) = self { Some(value) } else { None }
    }
}

/// What a script can reach.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scope {
    /// The functions on `tools`.
    pub tools: Vec<ToolName>,
    /// The names that `getConversationTranscript` takes, each with its number for the reader.
    pub conversations: Vec<(String, usize)>,
    /// Where `getTypedInput` makes dates.
    pub dates: Option<Dates>,
}

/// One function on `tools`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolName {
    /// Its name.
    pub name: String,
    /// Whether it is enumerable.
    pub listed: bool,
    /// The code that it rejects with when its argument isn't JSON.
    pub invalid: Cow<'static, str>,
}

/// The places in a value that hold dates.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Dates {
    /// The value itself.
    Date,
    /// Within each item of an array.
    Items(Box<Dates>),
    /// Within these fields of an object.
    Fields(BTreeMap<String, Dates>),
}

/// An event, with all else that the script's reaction depends on.
#[derive(Clone, Copy)]
pub struct Delivery<'a> {
    /// What happened.
    pub event: &'a Event,
    /// What the clock shows throughout, in milliseconds since the epoch.
    pub at: i64,
    /// Used by [`Event::Start`].
    pub scope: &'a Scope,
    /// On a replay, the [`Step::answers`] of the first delivery.
    pub answers: &'a [String],
    /// What the step may use up.
    pub allowance: Allowance,
}

/// What is left of a run's limits for one step.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Allowance {
    /// Running time.
    pub cpu: Duration,
    /// Calls and timers.
    pub calls: usize,
    /// Bytes in all commands and answers.
    pub bytes: usize,
    /// Bytes of log lines. The line that passes this is cut, and later ones are dropped.
    pub log: usize,
}

/// What a script did in answer to one event.
#[derive(Debug, Default)]
pub struct Step {
    /// What it asks for, in order.
    pub commands: Vec<Command>,
    /// What the host told it from data that an upgrade may change.
    pub answers: Vec<String>,
    /// How it ended, if it has.
    pub end: Option<End>,
    /// The running time that it took.
    pub cpu: Duration,
}

/// Something that a script asks for.
#[derive(Debug, PartialEq)]
pub enum Command {
    /// Call a function on `tools`.
    Call {
        /// Names the call in the event that settles it.
        id: u32,
        /// The function's name.
        tool: String,
        /// Its argument.
        input: Json,
    },
    /// Deliver [`Event::Timer`] at a time.
    SetTimer {
        /// Names the timer.
        id: u32,
        /// Milliseconds since the epoch.
        due: i64,
    },
    /// Forget a timer.
    ClearTimer(u32),
    /// Keep a line with the run.
    Log(LogLine),
}

/// One call of a `console` method.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    /// Which method.
    pub level: Level,
    /// Its arguments as text.
    pub text: String,
}

impl LogLine {
    /// What the line counts against [`Allowance::log`]. Empty lines aren't free.
    pub fn size(&self) -> usize {
        self.text.len() + 1
    }
}

/// How much a log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "named as the console's methods are")]
pub enum Level {
    Debug,
    Info,
    Warn,
    Error,
}

/// How a script ended.
#[derive(Debug, PartialEq)]
pub enum End {
    /// It returned this value. Any further step says so again, or fails.
    Returned(Value),
    /// It threw, or broke a limit.
    Failed {
        /// The cause.
        failure: Failure,
        /// An absent function on `tools` that the script seems to have called.
        missing_tool: Option<String>,
    },
}

impl From<Failure> for End {
    fn from(failure: Failure) -> Self {
        Self::Failed { failure, missing_tool: None }
    }
}

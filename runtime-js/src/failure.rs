//! Why a run or a call failed.

use std::fmt;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use crate::{Limits, MAX_DEPTH};

/// An error with a stable code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    /// Stable, for programs: `script_error`, `cpu_limit` and so on.
    pub code: String,
    /// The cause, for people.
    pub message: String,
    /// What a server answered to an HTTP tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub status: Option<u16>,
    /// Where in the script, if that is known.
    #[serde(flatten)]
    pub location: Option<Location>,
}

/// A place in a user's file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// The path within its project.
    pub file: String,
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1.
    pub column: usize,
}

impl Failure {
    /// A failure with no place in a script.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), status: None, location: None }
    }

    /// `what` took more bytes than the limit named `key` allows.
    pub fn too_large(what: &str, key: &str, limit: usize) -> Self {
        let limit = ByteSize(limit as u64);
        Self::new("size_limit", format!("{what} is larger than {limit} (limits.{key})"))
    }

    /// `what` is nested deeper than a value may be.
    pub fn too_deep(what: &str) -> Self {
        Self::new("size_limit", format!("{what} is nested more than {MAX_DEPTH} deep"))
    }

    /// A run and its children made more calls and timers than they may.
    pub fn too_many_calls() -> Self {
        Self::new("call_limit", "the run made too many calls and timers (limits.calls)")
    }

    /// A run's journal would grow past its limit.
    pub fn journal_full() -> Self {
        Self::new("size_limit", "the run's journal is too large (limits.journal)")
    }
}

impl Limits {
    /// The failure of a turn that ran for too long.
    pub fn out_of_cpu(&self) -> Failure {
        let message =
            format!("the script ran for more than {:?} in one turn (limits.cpu)", self.cpu);
        Failure::new("cpu_limit", message)
    }

    pub(crate) fn out_of_memory(&self) -> Failure {
        let limit = ByteSize(self.memory as u64);
        let message = format!("the script needed more than {limit} of memory (limits.memory)");
        Failure::new("memory_limit", message)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.code, self.message)?;
        self.location.iter().try_for_each(|location| write!(f, " ({location})"))
    }
}

impl std::error::Error for Failure {}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

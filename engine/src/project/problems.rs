//! Faults in definitions. They are collected, so that one pass reports them all.

use std::{fmt, io};

use serde::Serialize;

/// One fault in a project's files.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, schemars::JsonSchema)]
pub struct Problem {
    /// The path within the project.
    pub file: String,
    /// Counted from 1. Absent if the fault is with the whole file.
    pub line: Option<usize>,
    /// What is wrong, and how to put it right.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.message),
            None => write!(f, "{}: {}", self.file, self.message),
        }
    }
}

/// Every fault that was found.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Problems(pub Vec<Problem>);

impl Problems {
    pub(crate) fn add(&mut self, file: &str, line: Option<usize>, message: impl Into<String>) {
        self.0.push(Problem { file: file.into(), line, message: message.into() });
    }

    /// `kind` is "file" or "folder".
    pub(crate) fn unreadable(&mut self, kind: &str, path: &str, error: io::Error) {
        self.add(path, None, format!("can't read this {kind}: {error}"));
    }

    /// `value` if there are no faults, or else the faults in the order of their places.
    pub fn or<T>(mut self, value: T) -> Result<T, Self> {
        self.0.sort();
        self.0.dedup();
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lines: Vec<String> = self.0.iter().map(Problem::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for Problems {}

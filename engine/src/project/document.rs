//! Reads a user's YAML file into typed definitions, and pins each fault to its line.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Problems;
use super::yaml::{self, Lines};
use crate::suggest::explain;

/// For one part of a file. Each costs another pass over that part.
const MOST_FAULTS: usize = 50;

/// A place in a file, for reporting faults.
#[derive(Clone, Copy)]
pub(crate) struct Place<'a> {
    pub file: &'a str,
    lines: &'a Lines,
}

impl Place<'_> {
    /// The key or item within this one, or this one if there is no such.
    pub fn at(self, key: impl ToString) -> Self {
        Self { lines: self.lines.within.get(&key.to_string()).unwrap_or(self.lines), ..self }
    }

    pub fn line(self) -> usize {
        self.lines.line.max(1)
    }

    /// This part of the file, for later.
    pub fn keep(self) -> Document {
        Document { file: self.file.into(), lines: self.lines.clone() }
    }

    pub fn report(self, problems: &mut Problems, message: impl Into<String>) {
        problems.add(self.file, Some(self.line()), message);
    }

    /// Deserializes the value that is here. After a fault it leaves that key out and tries again,
    /// so the result is as much as could be understood, and good only if there were no faults.
    pub fn decode<T: DeserializeOwned>(
        self,
        mut value: Value,
        problems: &mut Problems,
    ) -> Option<T> {
        if value.is_null() {
            value = Value::Object(Default::default());
        }
        for earlier_faults in 0..MOST_FAULTS {
            let error = match serde_path_to_error::deserialize(&value) {
                Ok(decoded) => return Some(decoded),
                Err(error) => error,
            };
            let message = explain(&error);
            if earlier_faults > 0 && message.ends_with("is missing") {
                break;
            }
            let path: Vec<String> = error.path().iter().map(step).collect();
            path.iter().fold(self, Place::at).report(problems, message);
            remove(&mut value, &path)?;
        }
        None
    }
}

fn step(segment: &serde_path_to_error::Segment) -> String {
    match segment {
        serde_path_to_error::Segment::Seq { index } => index.to_string(),
        other => other.to_string(),
    }
}

/// Removes the innermost key on a path. Removing an item would move the lines of those after it.
fn remove(value: &mut Value, path: &[String]) -> Option<()> {
    let (first, rest) = path.split_first()?;
    match value {
        Value::Array(items) => remove(items.get_mut(first.parse::<usize>().ok()?)?, rest),
        Value::Object(fields) => {
            remove(fields.get_mut(first)?, rest).or_else(|| fields.shift_remove(first).map(drop))
        }
        _ => None,
    }
}

/// The lines of a parsed file.
#[derive(Default)]
pub(crate) struct Document {
    file: String,
    lines: Lines,
}

impl Document {
    /// `file` is the name to report. A file that can't be parsed gives a fault and `None`.
    pub fn parse(file: &str, text: &str, problems: &mut Problems) -> Option<(Self, Value)> {
        let parsed = yaml::parse(text).map_err(|(line, why)| problems.add(file, Some(line), why));
        parsed.ok().map(|(value, lines)| (Self { file: file.into(), lines }, value))
    }

    pub fn top(&self) -> Place<'_> {
        Place { file: &self.file, lines: &self.lines }
    }
}

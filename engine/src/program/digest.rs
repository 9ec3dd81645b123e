//! How a replay knows that it did what the run first did.

use holdline_runtime_js::{Command, Step};

use crate::item::history::Digest;

/// Journals hold these, so the way that they are made must never change. Logs are left out: they
/// have no effect, and a replay doesn't collect them.
pub(super) fn digest(step: &Step) -> Digest {
    let (mut calls, mut arguments) = (Vec::with_capacity(64), Vec::new());
    for command in &step.commands {
        let (kind, id, name) = match command {
            Command::Call { id, tool, input } => {
                arguments.extend(input.text().as_bytes());
                (b'c', id, tool.as_str())
            }
            Command::SetTimer { id, due } => {
                arguments.extend(due.to_le_bytes());
                (b's', id, "")
            }
            Command::ClearTimer(id) => (b'x', id, ""),
            Command::Log(_) => continue,
        };
        calls.push(kind);
        calls.extend(id.to_le_bytes());
        calls.extend(name.bytes());
    }
    calls.push(step.end.is_some().into());
    Digest(hash(&calls), hash(&arguments))
}

fn hash(bytes: &[u8]) -> u32 {
    u32::from_le_bytes(*blake3::hash(bytes).as_bytes().first_chunk().expect("a hash is longer"))
}

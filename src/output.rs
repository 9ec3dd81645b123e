//! Writes to the terminal. What scripts and people wrote stays text: it can't move the cursor.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use holdline_engine::{Failure, Project, Status};
use serde::Serialize;

pub const DIM: Style = Style::new().dimmed();
pub const BOLD: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const NOTICE: Style = AnsiColor::Yellow.on_default();
pub const AGENT: Style = AnsiColor::Cyan.on_default();

/// A closed pipe is the reader's choice, and no reason to fail.
pub fn out(line: impl Display) {
    writeln!(anstream::stdout(), "{line}").ok();
}

pub fn err(line: impl Display) {
    writeln!(anstream::stderr(), "{line}").ok();
}

pub fn json(value: &impl Serialize) {
    writeln!(std::io::stdout(), "{}", serde_json::to_string(value).expect("keys are strings")).ok();
}

pub fn error(message: &str) {
    err(format!("{} {}", styled(BAD, "error:"), plain(message).replace('\n', "\n       ")));
}

/// Text with its control characters made visible.
pub fn plain(text: impl Display) -> String {
    let is_harmless = |c: char| !c.is_control() || c == '\n' || c == '\t';
    let text = text.to_string().replace("\r\n", "\n");
    if text.chars().all(is_harmless) {
        return text;
    }
    text.chars()
        .map(|c| if is_harmless(c) { c.into() } else { c.escape_default().to_string() })
        .collect()
}

pub fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", plain(text))
}

pub fn status_style(status: Status) -> Style {
    match status {
        Status::Completed => GOOD,
        Status::Failed | Status::Held => BAD,
        Status::Running | Status::Waiting => NOTICE,
        Status::Cancelled => DIM,
    }
}

/// A run's failure, with the line of the script that it points to.
pub fn failure(failure: &Failure, project: &Project) {
    err(format!("{} {}", styled(BAD, format!("{}:", failure.code)), plain(&failure.message)));
    let Some(at) = &failure.location else { return };
    err(format!("  at {}", plain(at)));
    let Some(line) = project.source(&at.file).and_then(|source| source.lines().nth(at.line - 1))
    else {
        return;
    };
    // A minified script is all on one line.
    let skipped = at.column.saturating_sub(80);
    let shown: String =
        line.chars().skip(skipped).take(120).map(|c| if c == '\t' { ' ' } else { c }).collect();
    let margin = format!("  {} | ", at.line);
    err(styled(DIM, &margin) + &plain(shown));
    err(format!(
        "{:width$}{}",
        "",
        styled(BAD, "^"),
        width = margin.len() + at.column - 1 - skipped
    ));
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// One word for a POSIX shell.
pub fn shell_word(word: impl Display) -> String {
    let word = word.to_string();
    let is_safe = |c: char| c.is_alphanumeric() || "-_./:@".contains(c);
    if word.chars().all(is_safe) { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
}

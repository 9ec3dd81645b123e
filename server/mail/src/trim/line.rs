//! The lines of a mail, and what is known about each.

use std::ops::Range;

use super::intro;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Role {
    Own,
    /// Introduces a quote, in a way that only a mail client writes.
    Intro,
    /// Introduces a quote if one follows. A person could have written it.
    MaybeIntro,
    OurQuote,
    OthersQuote,
    Signature,
}

/// How a line relates to what we sent.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Echo {
    /// All of it repeats our words.
    pub whole: bool,
    /// It starts with a sentence of ours, and goes on in other words.
    pub extended: bool,
    /// It goes on with a sentence from the line above.
    pub wrapped: bool,
    /// It starts one of our mails.
    pub opens: bool,
    /// It ends one of our mails.
    pub closes: bool,
}

/// A line that is not blank.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line<'a> {
    pub raw: &'a str,
    /// Without quote marks and the spaces around it.
    pub text: &'a str,
    /// The number of quote marks.
    pub depth: u8,
    pub blanks_above: u8,
    pub role: Role,
    pub echo: Echo,
}

impl Line<'_> {
    pub fn is_marked(&self) -> bool {
        self.depth > 0
    }

    pub fn is_intro(&self) -> bool {
        matches!(self.role, Role::Intro | Role::MaybeIntro)
    }

    pub fn ends_with_colon(&self) -> bool {
        self.text.ends_with([':', '：'])
    }

    /// Whether it only draws a line. Gmail add-ons leave a lone `ᐧ`.
    pub fn is_rule(&self) -> bool {
        self.text == "ᐧ" || self.text.len() > 1 && self.text.chars().all(|c| "-_=*#~+—".contains(c))
    }
}

pub(super) fn split(text: &str) -> Vec<Line<'_>> {
    let mut lines: Vec<Line> = Vec::new();
    let mut blanks_above = 0u8;
    let mut add = |raw| {
        let in_quote = blanks_above == 0 && lines.last().is_some_and(Line::is_marked);
        let (depth, text) = unmark(raw, in_quote);
        if depth == 0 && text.is_empty() {
            blanks_above = blanks_above.saturating_add(1);
        } else {
            let blanks_above = std::mem::take(&mut blanks_above);
            let (role, echo) = (Role::Own, Echo::default());
            lines.push(Line { raw, text, depth, blanks_above, role, echo });
        }
    };
    for raw in text.lines() {
        match intro::glued_in(raw) {
            Some(Range { start, end }) => {
                let pieces = [&raw[..start], &raw[start..end], &raw[end..]];
                pieces.into_iter().filter(|piece| !piece.is_empty()).for_each(&mut add);
            }
            None => add(raw),
        }
    }
    lines
}

/// White space, or an invisible mark such as those for writing direction.
fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}')
}

/// The number of quote marks, and the text after them.
fn unmark(raw: &str, in_quote: bool) -> (u8, &str) {
    let mut text = raw.trim_matches(is_space);
    let is_comparison = !in_quote
        && text.strip_prefix('>').is_some_and(|rest| {
            rest.starts_with(|c: char| c.is_ascii_digit() || "=$€£".contains(c))
        });
    let is_table_row = text.len() > 1 && text.starts_with('|') && text.ends_with('|');
    if is_comparison || is_table_row {
        return (0, text);
    }
    let mut depth = 0u8;
    while let Some(rest) = text.strip_prefix(['>', '|']) {
        depth = depth.saturating_add(1);
        text = rest.trim_start_matches(is_space);
    }
    (depth, text)
}

//! Formatted text, in the typed pieces that `formatToParts` gives.

use serde::Deserialize;

pub const LITERAL: &str = "literal";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Shape {
    Text,
    /// JSON pairs of a type and its text.
    Parts,
}

#[derive(Default)]
pub struct Parts(Vec<(&'static str, String)>);

impl Parts {
    pub fn push(&mut self, kind: &'static str, text: &str) {
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some((LITERAL, last)) if kind == LITERAL => last.push_str(text),
            _ => self.0.push((kind, text.into())),
        }
    }

    /// Adds a symbol. Spaces and direction marks around it count as literals.
    pub fn push_symbol(&mut self, kind: &'static str, text: &str) {
        let blank = |c: char| c.is_whitespace() || "\u{61c}\u{200e}\u{200f}".contains(c);
        let (before, rest) = text.split_at(text.len() - text.trim_start_matches(blank).len());
        let (symbol, after) = rest.split_at(rest.trim_end_matches(blank).len());
        self.push(LITERAL, before);
        self.push(kind, symbol);
        self.push(LITERAL, after);
    }

    pub fn append(&mut self, other: &Parts) {
        other.0.iter().for_each(|(kind, text)| self.push(kind, text));
    }

    pub fn into_shape(self, shape: Shape) -> String {
        match shape {
            Shape::Text => self.0.into_iter().map(|(_, text)| text).collect(),
            Shape::Parts => serde_json::json!(self.0).to_string(),
        }
    }
}

/// Each character of a CLDR pattern, and whether quotes make it a literal.
pub fn unquote(pattern: &str) -> impl Iterator<Item = (char, bool)> {
    let mut chars = pattern.chars().peekable();
    let mut quoted = false;
    std::iter::from_fn(move || {
        loop {
            match chars.next()? {
                '\'' if chars.next_if_eq(&'\'').is_some() => return Some(('\'', true)),
                '\'' => quoted = !quoted,
                c => return Some((c, quoted)),
            }
        }
    })
}

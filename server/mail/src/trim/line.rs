//! The lines of a mail, and what is known about each.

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

bitflags::bitflags! {
    /// What has been seen in a line.
    #[derive(Clone, Copy, Debug)]
    pub(super) struct Seen: u8 {
        /// All of it repeats our words.
        const ECHO = 1;
        /// It starts with a sentence of ours, and goes on in other words.
        const EXTENDS_ECHO = 1 << 1;
        /// It goes on with a sentence of ours from the line above.
        const WRAPS_ECHO = 1 << 2;
        const OPENS_OUR_MAIL = 1 << 3;
        const CLOSES_OUR_MAIL = 1 << 4;
        /// The person typed it into a quote, so its marks are not theirs.
        const TYPED_IN = 1 << 5;
        const ENDS_WITH_COLON = 1 << 6;
        /// It only draws a line.
        const RULE = 1 << 7;
    }
}

/// A line that is not blank. A mail can have millions, so it holds a place and not the text.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    /// Where its text starts in the mail.
    start: u32,
    /// The number of quote marks.
    pub depth: u8,
    pub blanks_above: u8,
    pub role: Role,
    pub seen: Seen,
}

const _: () = assert!(size_of::<Line>() == 8);

impl Line {
    /// Without quote marks and the spaces around it.
    #[inline]
    pub fn text(self, mail: &str) -> &str {
        let start = self.start as usize;
        trim_end(&mail[start..line_end(mail, start)])
    }

    /// As it was written.
    #[inline]
    pub fn raw(self, mail: &str) -> &str {
        let above = &mail.as_bytes()[..self.start as usize];
        let start = above.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        let raw = &mail[start..line_end(mail, above.len())];
        raw.strip_suffix('\r').unwrap_or(raw)
    }

    /// Whether any of these has been seen.
    pub fn is(&self, seen: Seen) -> bool {
        self.seen.intersects(seen)
    }

    pub fn is_echo(&self) -> bool {
        self.is(Seen::ECHO)
    }

    pub fn is_marked(&self) -> bool {
        self.depth > 0
    }

    pub fn is_intro(&self) -> bool {
        matches!(self.role, Role::Intro | Role::MaybeIntro)
    }

    pub fn is_rule(&self) -> bool {
        self.is(Seen::RULE)
    }

    pub fn ends_with_colon(&self) -> bool {
        self.is(Seen::ENDS_WITH_COLON)
    }
}

/// `None` for a mail of over 4 GiB.
pub(super) fn split(mail: &str) -> Option<Vec<Line>> {
    let mut lines: Vec<Line> = Vec::new();
    let (mut at, mut blanks_above) = (0, 0u8);
    while at < mail.len() {
        let end = line_end(mail, at);
        let raw = trim_end(&mail[at..end]);
        let in_quote = blanks_above == 0 && lines.last().is_some_and(Line::is_marked);
        let (depth, text) = unmark(raw, in_quote);
        if raw.is_empty() {
            blanks_above = blanks_above.saturating_add(1);
        } else {
            let start = (at + raw.len() - text.len()).try_into().ok()?;
            let blanks_above = std::mem::take(&mut blanks_above);
            lines.push(Line { start, depth, blanks_above, role: Role::Own, seen: look_at(text) });
        }
        at = end + 1;
    }
    Some(lines)
}

/// Where the line that holds `at` ends.
#[inline]
pub(super) fn line_end(mail: &str, at: usize) -> usize {
    /// `memchr` is far quicker on a long line, but costs more to call than a short one to read.
    const SHORT: usize = 8;
    let rest = &mail.as_bytes()[at..];
    let near = rest.iter().take(SHORT).position(|&byte| byte == b'\n');
    at + near.or_else(|| memchr::memchr(b'\n', rest)).unwrap_or(rest.len())
}

fn look_at(text: &str) -> Seen {
    let draws = |c| matches!(c, '-' | '_' | '=' | '*' | '#' | '~' | '+' | '—');
    if text.ends_with([':', '：']) {
        Seen::ENDS_WITH_COLON
    // Gmail add-ons leave a lone `ᐧ`.
    } else if text == "ᐧ" || text.len() > 1 && text.chars().all(draws) {
        Seen::RULE
    } else {
        Seen::empty()
    }
}

/// White space, or an invisible mark such as those for writing direction.
fn is_space(c: char) -> bool {
    c.is_whitespace()
        || matches!(c, '\u{feff}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[inline]
fn trim_end(text: &str) -> &str {
    let is_trimmed = text.as_bytes().last().is_none_or(u8::is_ascii_graphic);
    if is_trimmed { text } else { text.trim_end_matches(is_space) }
}

/// The number of quote marks, and the text after them.
fn unmark(raw: &str, in_quote: bool) -> (u8, &str) {
    if raw.as_bytes().first().is_some_and(u8::is_ascii_alphanumeric) {
        return (0, raw);
    }
    let mut text = raw.trim_start_matches(is_space);
    let is_comparison = !in_quote
        && text.strip_prefix('>').is_some_and(|rest| {
            rest.starts_with(|c| matches!(c, '0'..='9' | '=' | '$' | '€' | '£'))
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

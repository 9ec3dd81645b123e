//! CLDR's date patterns, such as `d 'de' MMMM`: a run of one letter is a field.

use std::fmt::{self, Write};

use crate::parts::unquote;

/// In the order that ICU's pattern matching relies on.
#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Era,
    Year,
    Month,
    Weekday,
    Day,
    Period,
    Hour,
    Minute,
    Second,
    Fraction,
    Zone,
}

/// Each field, with its letters, the type of its part, and its key in CLDR's `appendItems`.
pub const FIELDS: [(Field, &str, &str, &str); 11] = [
    (Field::Era, "G", "era", "Era"),
    (Field::Year, "yY", "year", "Year"),
    (Field::Month, "ML", "month", "Month"),
    (Field::Weekday, "Ec", "weekday", "Day-Of-Week"),
    (Field::Day, "d", "day", "Day"),
    (Field::Period, "abB", "dayPeriod", ""),
    (Field::Hour, "HhKk", "hour", "Hour"),
    (Field::Minute, "m", "minute", "Minute"),
    (Field::Second, "s", "second", "Second"),
    (Field::Fraction, "S", "fractionalSecond", ""),
    (Field::Zone, "vzOZ", "timeZoneName", "Timezone"),
];

impl Field {
    pub fn of(letter: char) -> Option<Self> {
        FIELDS.iter().find(|(_, letters, ..)| letters.contains(letter)).map(|row| row.0)
    }

    pub fn name(self) -> &'static str {
        FIELDS[self as usize].2
    }
}

#[derive(Clone, Copy)]
pub enum Token {
    /// A letter, and how many times it is repeated.
    Field(char, usize),
    Literal(char),
}

pub struct Pattern(pub Vec<Token>);

impl Pattern {
    pub fn parse(text: &str) -> Self {
        let mut tokens = Vec::new();
        for (c, quoted) in unquote(text) {
            match tokens.last_mut() {
                _ if quoted || !c.is_ascii_alphabetic() => tokens.push(Token::Literal(c)),
                Some(Token::Field(letter, length)) if *letter == c => *length += 1,
                _ => tokens.push(Token::Field(c, 1)),
            }
        }
        Self(tokens)
    }

    pub fn fields(&self) -> impl Iterator<Item = (char, usize)> {
        self.0.iter().filter_map(|token| match *token {
            Token::Field(letter, length) => Some((letter, length)),
            Token::Literal(_) => None,
        })
    }

    pub fn set_hour(&mut self, hour: char) {
        for token in &mut self.0 {
            if let Token::Field(letter @ ('h' | 'H' | 'k' | 'K'), _) = token {
                *letter = hour;
            }
        }
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut quoting = false;
        for token in &self.0 {
            let needs_quotes = matches!(token, Token::Literal(c) if c.is_ascii_alphabetic());
            if std::mem::replace(&mut quoting, needs_quotes) != needs_quotes {
                out.write_char('\'')?;
            }
            match *token {
                Token::Literal('\'') => out.write_str("''")?,
                Token::Literal(c) => out.write_char(c)?,
                Token::Field(letter, length) => {
                    out.write_str(&letter.to_string().repeat(length))?
                }
            }
        }
        out.write_str(if quoting { "'" } else { "" })
    }
}

/// Puts patterns in the place of `{0}`, `{1}` and so on.
pub fn fill(template: &str, patterns: &[&str]) -> String {
    let replace =
        |text: String, (i, pattern): (usize, &&str)| text.replace(&format!("{{{i}}}"), pattern);
    patterns.iter().enumerate().fold(template.into(), replace)
}

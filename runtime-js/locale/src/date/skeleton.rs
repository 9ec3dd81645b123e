//! Finds a locale's pattern for a skeleton: a set of fields with no order or punctuation.
//!
//! This is "Matching Skeletons" in Unicode's UTS #35, with ICU's distances and ties.

use super::pattern::{FIELDS, Field, Pattern, Token, fill};
use crate::cldr::{Calendar, Locale};

const EXTRA_FIELD: i32 = 0x10000;
const MISSING_FIELD: i32 = 0x1000;

/// A set of fields, one bit each.
type Mask = u16;
const DATE_FIELDS: Mask = bit(Field::Period) - 1;

const fn bit(field: Field) -> Mask {
    1 << field as usize
}

/// The letter and length of each field.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Skeleton([Option<(char, usize)>; FIELDS.len()]);

/// Places a form of a field on a line: numbers above zero, words below, and like forms close.
fn position((letter, length): (char, usize)) -> i32 {
    let variant = match letter {
        'L' | 'K' | 'b' | 'O' | 'Y' => 0x10,
        'c' | 'v' => 0x20,
        'B' => 0x30,
        'H' => 0xa0,
        'k' => 0xb0,
        _ => 0,
    };
    match (letter, length) {
        ('M' | 'L', ..=2) | ('y' | 'Y' | 'd' | 'h' | 'H' | 'k' | 'K' | 'm' | 's' | 'S', _) => {
            0x100 + variant + length as i32
        }
        ('Z', _) => -0x111,
        (_, ..=3) => -0x103 - variant,
        (_, 4) => -0x104 - variant,
        _ => -0x101 - variant,
    }
}

impl Skeleton {
    pub fn of(pattern: &Pattern) -> Self {
        let mut skeleton = Self::default();
        for form @ (letter, _) in pattern.fields() {
            if let Some(field) = Field::of(letter) {
                skeleton.0[field as usize] = Some(form);
            }
        }
        if skeleton.get(Field::Minute).and(skeleton.get(Field::Fraction)).is_some() {
            skeleton.0[Field::Second as usize].get_or_insert(('s', 1));
        }
        skeleton.0[Field::Period as usize] = match skeleton.get(Field::Hour) {
            Some(('h' | 'K', _)) => skeleton.get(Field::Period).or(Some(('a', 1))),
            Some(_) => None,
            None => skeleton.get(Field::Period),
        };
        skeleton
    }

    fn get(&self, field: Field) -> Option<(char, usize)> {
        self.0[field as usize]
    }

    fn mask(&self) -> Mask {
        FIELDS.iter().filter(|row| self.get(row.0).is_some()).map(|row| bit(row.0)).sum()
    }

    /// What is left when the lengths of numbers are set aside.
    fn base(&self) -> Self {
        Self(self.0.map(|form| {
            form.map(|form @ (letter, length)| match position(form) {
                1.. => (letter, 1),
                _ => (letter, length.max(3)),
            })
        }))
    }

    /// How far `other` is from those of these fields that are in `mask`.
    fn distance(&self, other: &Self, mask: Mask) -> i32 {
        let apart =
            |field| match (self.get(field).filter(|_| mask & bit(field) != 0), other.get(field)) {
                (None, None) => 0,
                (None, Some(_)) => EXTRA_FIELD,
                (Some(_), None) => MISSING_FIELD,
                (Some(ours), Some(theirs)) => (position(ours) - position(theirs)).abs(),
            };
        FIELDS.iter().map(|row| apart(row.0)).sum()
    }
}

struct Candidate<'a> {
    skeleton: Skeleton,
    pattern: &'a str,
    /// CLDR gave this skeleton, so where the pattern's lengths differ from it they are meant.
    is_listed: bool,
}

pub struct Matcher<'a> {
    locale: &'a Locale,
    calendar: &'a Calendar,
    decimal: &'a str,
    candidates: Vec<Candidate<'a>>,
}

impl<'a> Matcher<'a> {
    pub fn new(locale: &'a Locale, calendar: &'a Calendar, decimal: &'a str) -> Self {
        let mut candidates = Vec::<Candidate>::new();
        let lone_fields = FIELDS.iter().map(|(_, letters, ..)| &letters[..1]);
        let styles = calendar.times.iter().chain(&calendar.dates).map(String::as_str);
        for pattern in lone_fields.chain(styles) {
            let skeleton = Skeleton::of(&Pattern::parse(pattern));
            if candidates.iter().all(|other| other.skeleton.base() != skeleton.base()) {
                candidates.push(Candidate { skeleton, pattern, is_listed: false });
            }
        }
        let mut skeletons = Vec::from_iter(&calendar.skeletons);
        skeletons.sort_by_key(|(_, (depth, _))| std::cmp::Reverse(depth));
        for (skeleton, (_, pattern)) in skeletons {
            let skeleton = Skeleton::of(&Pattern::parse(skeleton));
            let listed = Candidate { skeleton, pattern, is_listed: true };
            match candidates.iter_mut().find(|other| other.skeleton == skeleton) {
                Some(other) if other.is_listed => {}
                Some(other) => *other = listed,
                None => candidates.push(listed),
            }
        }
        candidates.sort_by_key(|candidate| {
            candidate.skeleton.0.iter().flatten().next().map(|form| form.0)
        });
        Self { locale, calendar, decimal, candidates }
    }

    pub fn best(&self, wanted: Skeleton) -> Pattern {
        let whole = self.nearest(&wanted, wanted.mask());
        if whole.skeleton.mask() == wanted.mask() {
            return self.adjust(whole, &wanted, false);
        }
        let [date, time] =
            [DATE_FIELDS, !DATE_FIELDS].map(|half| self.assemble(&wanted, wanted.mask() & half));
        if date.is_empty() || time.is_empty() {
            return Pattern::parse(&(date + &time));
        }
        let [full, long, medium, short] = &self.calendar.joins;
        let join = match (wanted.get(Field::Month), wanted.get(Field::Weekday)) {
            (Some((_, 4)), Some(_)) => full,
            (Some((_, 4)), None) => long,
            (Some((_, 3)), _) => medium,
            _ => short,
        };
        Pattern::parse(&fill(join, &[&time, &date]))
    }

    fn nearest(&self, wanted: &Skeleton, mask: Mask) -> &Candidate<'a> {
        let rank = |candidate: &&Candidate| {
            (wanted.distance(&candidate.skeleton, mask), mask & candidate.skeleton.mask())
        };
        self.candidates.iter().min_by_key(rank).expect("each lone field is a candidate")
    }

    /// Starts from the nearest pattern, and appends others until no field is missing.
    fn assemble(&self, wanted: &Skeleton, mut missing: Mask) -> String {
        let mut text = String::new();
        while missing != 0 {
            let nearest = self.nearest(wanted, missing);
            let mut found = missing & nearest.skeleton.mask();
            let Some(last) = found.checked_ilog2() else { break };
            let with_fraction = text.is_empty()
                && found & bit(Field::Second) != 0
                && (missing & !found) & bit(Field::Fraction) != 0;
            if with_fraction {
                found |= bit(Field::Fraction);
            }
            let piece = self.adjust(nearest, wanted, with_fraction).to_string();
            text = if text.is_empty() { piece } else { self.append(&text, &piece, last as usize) };
            missing &= !found;
        }
        text
    }

    fn append(&self, text: &str, piece: &str, field: usize) -> String {
        let (_, _, name, key) = FIELDS[field];
        let label = self.locale.field_names.get(name).map_or("", String::as_str);
        // A letter that no field has makes formatting refuse what CLDR has no rule for.
        let template = self.calendar.appends.get(key).map_or("X", String::as_str);
        fill(template, &[text, piece, &format!("'{label}'")])
    }

    /// Gives the candidate's fields the forms that were asked for.
    fn adjust(&self, candidate: &Candidate, wanted: &Skeleton, with_fraction: bool) -> Pattern {
        let mut tokens = Vec::new();
        for token in Pattern::parse(candidate.pattern).0 {
            let Token::Field(letter, length) = token else {
                tokens.push(token);
                continue;
            };
            let (letter, length) =
                candidate.adjust((letter, length), wanted).unwrap_or((letter, length));
            tokens.push(Token::Field(letter, length));
            if let ('s', true, Some((_, digits))) =
                (letter, with_fraction, wanted.get(Field::Fraction))
            {
                tokens.extend(self.decimal.chars().map(Token::Literal));
                tokens.push(Token::Field('S', digits));
            }
        }
        Pattern(tokens)
    }
}

impl Candidate<'_> {
    fn adjust(&self, own: (char, usize), wanted: &Skeleton) -> Option<(char, usize)> {
        let field = Field::of(own.0)?;
        let asked = wanted.get(field)?;
        let asked_length = if asked.0 == 'E' { asked.1.max(3) } else { asked.1 };
        let is_number = |form| position(form) > 0;
        let is_meant =
            self.skeleton.get(field).filter(|_| self.is_listed).is_some_and(|listed| {
                listed.1 == asked_length || is_number(listed) != is_number(own)
            });
        let keeps_length = is_meant || matches!(field, Field::Minute | Field::Second);
        let keeps_letter =
            matches!(field, Field::Year | Field::Month | Field::Weekday | Field::Hour);
        Some((
            if keeps_letter { own.0 } else { asked.0 },
            if keeps_length { own.1 } else { asked_length },
        ))
    }
}

//! Dates and times in words and figures: choosing a CLDR pattern, and filling it in.

mod pattern;
mod skeleton;
mod zone_name;

use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use crate::cldr::{self, Table};
use crate::parts::{LITERAL, Parts};
use crate::zone::{Moment, Zone};
use crate::{Result, unsupported};
use pattern::{Field, Pattern, Token};
use skeleton::{Matcher, Skeleton};
use zone_name::Namer;
pub use zone_name::zone_label;

/// The longest pattern or skeleton, in bytes. No locale comes near it.
const MAX_PATTERN: usize = 512;
const ODD_OPTIONS: &str = "this combination of date options";
const TIME_SKELETONS: [&str; 4] = ["hmmsszzzz", "hmmssz", "hmmss", "hmm"];
const BUDDHIST_EPOCH: i64 = 543;

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum HourCycle {
    H11,
    H12,
    H23,
    H24,
}

impl HourCycle {
    fn letter(self) -> char {
        ['K', 'h', 'H', 'k'][self as usize]
    }
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Style {
    Full,
    Long,
    Medium,
    Short,
}

/// What a script asks to see: styles, or else a skeleton of fields.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wanted {
    locale: String,
    calendar: String,
    numbering_system: String,
    hour_cycle: HourCycle,
    /// The tag's `hc` keyword, for which ICU sets a time style's own pattern aside.
    tag_cycle: Option<HourCycle>,
    skeleton: String,
    date_style: Option<Style>,
    time_style: Option<Style>,
}

impl Wanted {
    pub fn pattern(&self) -> Result<String> {
        let pattern = self.choose()?;
        match Pattern::parse(&pattern).fields().all(|(letter, _)| Field::of(letter).is_some()) {
            true => Ok(pattern),
            false => Err(unsupported(ODD_OPTIONS)),
        }
    }

    fn choose(&self) -> Result<String> {
        let locale = cldr::locale(&self.locale)?;
        let calendar = locale.calendar(&self.calendar)?;
        let decimal = &locale.numbers(&self.numbering_system)?.0.decimal;
        let hour = self.hour_cycle.letter();
        let best = |mut skeleton: Pattern, hour| {
            skeleton.set_hour(hour);
            let mut best = Matcher::new(locale, calendar, decimal).best(Skeleton::of(&skeleton));
            best.set_hour(hour);
            best.to_string()
        };
        let date = self.date_style.map(|style| (style, &calendar.dates[style as usize]));
        let time = self.time_style.map(|style| match self.tag_cycle {
            Some(cycle) => best(Pattern::parse(TIME_SKELETONS[style as usize]), cycle.letter()),
            None => calendar.times[style as usize].clone(),
        });
        let styled = match (date, time) {
            (None, None) => return Ok(best(parse(&self.skeleton)?, hour)),
            (Some((_, date)), None) => return Ok(date.clone()),
            (None, Some(time)) => time,
            (Some((style, date)), Some(time)) => {
                pattern::fill(&calendar.joins[style as usize], &[&time, date])
            }
        };
        let mut pattern = Pattern::parse(&styled);
        if pattern.fields().any(|(letter, _)| letter == hour) {
            return Ok(styled);
        }
        pattern.0.retain(|token| !matches!(token, Token::Field('a' | 'b' | 'B', _)));
        Ok(best(pattern, hour))
    }
}

fn parse(pattern: &str) -> Result<Pattern> {
    let pattern = (pattern.len() <= MAX_PATTERN).then(|| Pattern::parse(pattern));
    pattern.ok_or_else(|| unsupported("so long a date pattern"))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Format {
    locale: String,
    calendar: String,
    numbering_system: String,
    time_zone: String,
    pattern: String,
}

impl Format {
    pub fn apply(&self, time: i64) -> Result<Parts> {
        let locale = cldr::locale(&self.locale)?;
        let eras = &locale.calendar(&self.calendar)?.eras;
        let (_, numerals) = locale.numbers(&self.numbering_system)?;
        let (zone, pattern) = (Zone::find(&self.time_zone)?, parse(&self.pattern)?);
        let moment = Moment::from_second(time.div_euclid(1000));
        let local = zone.rules.to_datetime(moment.timestamp);
        let (era, year) = match (&*self.calendar, i64::from(local.year()) + 400 * moment.cycles) {
            ("gregory", year @ 1..) => (1, year),
            ("gregory", year) => (0, 1 - year),
            // V8 keeps this calendar Julian until 1582.
            (_, ..=1582) => return Err(unsupported("a Buddhist date before 1583")),
            (_, year) => (1, year + BUDDHIST_EPOCH),
        };
        let (hour, month) = (i64::from(local.hour()), local.month() as usize - 1);
        let weekday = local.weekday().to_sunday_zero_offset() as usize;

        let mut parts = Parts::default();
        for token in &pattern.0 {
            let (kind, text) = match *token {
                Token::Literal(c) => (LITERAL, c.to_string()),
                Token::Field(letter, length) => {
                    let number = |value: i64| numerals.write(&format!("{value:0length$}"));
                    let width = length.clamp(3, 5) - 3;
                    let text = match letter {
                        'G' => eras[width][era].clone(),
                        'y' => number(if length == 2 { year % 100 } else { year }),
                        'M' | 'L' if length < 3 => number(local.month().into()),
                        'M' => locale.months[width][month].clone(),
                        'L' => locale.lone_months[width][month].clone(),
                        'E' => locale.weekdays[width][weekday].clone(),
                        'c' => locale.lone_weekdays[width][weekday].clone(),
                        'd' => number(local.day().into()),
                        'a' => half_of_day(&locale.periods[width], local),
                        'B' => period_of_day(locale, width, local, &pattern),
                        'K' => number(hour % 12),
                        'h' => number((hour + 11) % 12 + 1),
                        'H' => number(hour),
                        'k' => number((hour + 23) % 24 + 1),
                        'm' => number(local.minute().into()),
                        's' => number(local.second().into()),
                        'S' => number(time.rem_euclid(1000) / [100, 10, 1][length.min(3) - 1]),
                        'z' | 'O' => {
                            let namer = Namer { locale, numerals, is_long: length >= 4 };
                            namer.name(&zone, &moment, letter == 'z')
                        }
                        _ => return Err(unsupported(ODD_OPTIONS)),
                    };
                    (Field::of(letter).map_or(LITERAL, Field::name), text)
                }
            };
            // V8 does the same, since too many programs parse these strings.
            parts.push(kind, &text.replace('\u{202f}', " "));
        }
        Ok(parts)
    }
}

fn half_of_day(names: &Table, local: DateTime) -> String {
    names[if local.hour() < 12 { "am" } else { "pm" }].clone()
}

fn period_of_day(locale: &cldr::Locale, width: usize, local: DateTime, shown: &Pattern) -> String {
    let (names, hour) = (&locale.periods[width], local.hour());
    let looks_zero = |field, value| value == 0 || shown.fields().all(|(letter, _)| letter != field);
    let is_noon = hour == 12 && looks_zero('m', local.minute()) && looks_zero('s', local.second());
    let period = locale
        .period_hours
        .iter()
        .find(|(_, (from, before))| (hour - from).rem_euclid(24) < (before - from).rem_euclid(24));
    let name = names.get("noon").filter(|_| is_noon).or_else(|| names.get(period?.0));
    name.cloned().unwrap_or_else(|| half_of_day(names, local))
}

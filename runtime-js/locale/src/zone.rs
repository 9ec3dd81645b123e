//! Time zones, from the database that jiff bundles and never from the host's.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone, TimeZoneDatabase};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::cldr::Table;
use crate::{Refusal, Result};

/// The calendar, and so every rule for daylight saving, repeats after 400 years of seconds.
const CYCLE: i64 = 146_097 * 86_400;
/// The seconds that one answer of offsets covers: about a year. `prelude/locale/zone.js` agrees.
const SPAN: i64 = 1 << 25;
/// CLDR names no zone from this second on.
pub const YEAR_10000: i64 = 253_402_300_740;

/// CLDR's view of the zones.
#[derive(Deserialize)]
struct Names {
    /// From lower case, to the name that V8 reports.
    aliases: Table,
    metazones: Table<Vec<Metazone>>,
}

/// A time during which a zone shared its name with others, such as Eastern Time.
#[derive(Deserialize)]
pub struct Metazone {
    pub name: String,
    from: i64,
    until: Option<i64>,
    /// An offset that is called daylight time even if it lasts all year.
    pub daylight: Option<i32>,
}

static NAMES: LazyLock<Names> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../data/zones.json")).expect("generated data")
});
static DATABASE: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);

pub struct Zone {
    /// As `resolvedOptions` gives it.
    pub name: String,
    pub rules: TimeZone,
}

/// A time as jiff can hold it, whose years end at ±9999 while JavaScript's go on.
pub struct Moment {
    pub timestamp: Timestamp,
    /// How many times 400 years later the real time is.
    pub cycles: i64,
}

impl Moment {
    pub fn from_second(second: i64) -> Self {
        // Times within ten cycles of 1970 stay; the rest move to the eleventh.
        let cycles = second / CYCLE - (second / CYCLE).clamp(-10, 10);
        let timestamp = Timestamp::from_second(second - cycles * CYCLE).unwrap_or_default();
        Self { timestamp, cycles }
    }

    pub fn second(&self) -> i64 {
        self.timestamp.as_second() + self.cycles * CYCLE
    }
}

impl Zone {
    pub fn find(name: &str) -> Result<Self> {
        let invalid = || Refusal::Invalid(format!("Invalid time zone specified: {name}"));
        if name.starts_with(['+', '-']) {
            return Self::from_offset(name).ok_or_else(invalid);
        }
        let alias = NAMES.aliases.get(&name.to_ascii_lowercase());
        let rules = DATABASE.get(alias.map_or(name, String::as_str)).map_err(|_| invalid())?;
        Ok(Self { name: rules.iana_name().ok_or_else(invalid)?.into(), rules })
    }

    /// The key of the zone's own names in CLDR.
    pub fn cldr_name(&self) -> &str {
        match &*self.name {
            "UTC" => "Etc/UTC",
            "+00:00" => "Etc/GMT",
            name => name,
        }
    }

    pub fn metazone(&self, second: i64) -> Option<&'static Metazone> {
        let applies = |it: &&Metazone| (it.from..it.until.unwrap_or(YEAR_10000)).contains(&second);
        NAMES.metazones.get(self.cldr_name())?.iter().find(applies)
    }

    fn from_offset(text: &str) -> Option<Self> {
        let (sign, digits) = text.split_at(1);
        let (hours, minutes) = digits.split_at_checked(2)?;
        let minutes = if minutes.is_empty() { "00" } else { minutes };
        let minutes = minutes.strip_prefix(':').unwrap_or(minutes);
        let number = |text: &str, limit| {
            let is_two_digits = text.len() == 2 && text.bytes().all(|c| c.is_ascii_digit());
            text.parse::<i32>().ok().filter(|&number| is_two_digits && number < limit)
        };
        let size = number(hours, 24)? * 3600 + number(minutes, 60)? * 60;
        let (sign, seconds) = if sign == "-" && size > 0 { ('-', -size) } else { ('+', size) };
        Some(Self {
            name: format!("{sign}{hours}:{minutes}"),
            rules: TimeZone::fixed(Offset::from_seconds(seconds).ok()?),
        })
    }

    /// In seconds: the offset at the start of a span, then each change's place in the span and
    /// its new offset. A zone that never changes gives a lone number.
    pub fn offsets(&self, span: i32) -> Value {
        let start = Moment::from_second(i64::from(span) * SPAN).timestamp;
        let mut offsets = vec![i64::from(self.rules.to_offset(start).seconds())];
        if self.name == "UTC" || self.name.starts_with("Etc/") {
            return json!(offsets[0]);
        }
        let changes = self.rules.following(start).map(|change| {
            [change.timestamp().as_second() - start.as_second(), change.offset().seconds().into()]
        });
        offsets.extend(changes.take_while(|&[at, _]| at < SPAN).flatten());
        json!(offsets)
    }
}

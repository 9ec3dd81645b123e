//! The patterns and names that `data/generate.mjs` takes from CLDR, each locale read on first use.
//!
//! ICU4X has its own model of date options, which can't express ECMA-402's, its zone names
//! differ from V8's, and it has no stable currency or percent formats.

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;
use serde_json::Value;

use crate::date::HourCycle;
use crate::{Result, unsupported};

pub type Table<T = String> = BTreeMap<String, T>;
/// Abbreviated, wide and narrow.
pub type Widths<T> = [T; 3];
/// Full, long, medium and short.
pub type Styles = [String; 4];
/// Patterns by power of ten, then by plural category.
pub type Compact = BTreeMap<i16, Table>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Locale {
    /// What each [`crate::tags::Service`] calls it.
    pub names: [String; 3],
    pub calendar: String,
    pub hour_cycle: HourCycle,
    pub numbering_system: String,
    pub minimum_grouping: i16,
    numbers: Table<Numbers>,
    pub currencies: Table<Currency>,
    calendars: Table<Calendar>,
    pub months: Widths<[String; 12]>,
    pub lone_months: Widths<[String; 12]>,
    pub weekdays: Widths<[String; 7]>,
    pub lone_weekdays: Widths<[String; 7]>,
    pub periods: Widths<Table>,
    /// The hour that each period of the day starts at, and the one that it ends before.
    pub period_hours: Table<(i8, i8)>,
    pub field_names: Table,
    pub gmt_format: String,
    /// For offsets ahead of UTC, and behind it.
    pub offset_formats: [String; 2],
    /// By zone or metazone, between bars: long standard, long daylight, and the same two short.
    pub zone_names: Table,
}

#[derive(Deserialize)]
pub struct Calendar {
    pub dates: Styles,
    pub times: Styles,
    /// How a date, `{1}`, goes with a time, `{0}`.
    pub joins: Styles,
    /// Each pattern, with how far from the root locale it was set.
    pub skeletons: Table<(u8, String)>,
    /// How to add a field that no skeleton has.
    pub appends: Table,
    pub eras: Widths<[String; 2]>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Numbers {
    pub decimal: String,
    pub group: String,
    pub currency_decimal: Option<String>,
    pub currency_group: Option<String>,
    pub percent_sign: String,
    pub plus_sign: String,
    pub minus_sign: String,
    pub exponential: String,
    pub infinity: String,
    pub nan: String,
    pub decimal_pattern: String,
    pub percent_pattern: String,
    pub currency_pattern: String,
    pub accounting_pattern: String,
    pub name_patterns: Table,
    pub compact_short: Compact,
    pub compact_long: Compact,
    pub compact_currency: Compact,
}

#[derive(Deserialize)]
pub struct Currency {
    pub symbol: Option<String>,
    pub narrow: Option<String>,
    pub names: Option<Table>,
    pub pattern: Option<String>,
    pub decimal: Option<String>,
    pub group: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Shared {
    lacking: Vec<String>,
    digits: Table<[char; 10]>,
    currency_digits: Table<u8>,
}

/// A locale, as a JSON merge patch of another.
struct Row {
    base: &'static str,
    patch: &'static str,
    locale: OnceLock<Box<Locale>>,
}

static ROWS: LazyLock<BTreeMap<&str, Row>> = LazyLock::new(|| {
    let row = |line: &'static str| {
        let (tag, rest) = line.split_once('\t')?;
        let (base, patch) = rest.split_once('\t')?;
        Some((tag, Row { base, patch, locale: OnceLock::new() }))
    };
    include_str!("../data/locales.tsv").lines().filter_map(row).collect()
});

static SHARED: LazyLock<Shared> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../data/shared.json")).expect("generated data")
});

impl Row {
    fn json(&self) -> Value {
        let mut json = ROWS.get(self.base).map(Row::json).unwrap_or_default();
        merge(&mut json, serde_json::from_str(self.patch).expect("generated data"));
        json
    }
}

fn merge(target: &mut Value, patch: Value) {
    match (target, patch) {
        (Value::Object(target), Value::Object(patch)) => {
            for (key, value) in patch {
                match value {
                    Value::Null => drop(target.remove(&key)),
                    value => merge(target.entry(key).or_insert(Value::Null), value),
                }
            }
        }
        (target, patch) => *target = patch,
    }
}

pub fn has(tag: &str) -> bool {
    ROWS.contains_key(tag)
}

pub fn locale(tag: &str) -> Result<&'static Locale> {
    let row = ROWS.get(tag).ok_or_else(|| unsupported(format!("the locale {tag}")))?;
    Ok(row.locale.get_or_init(|| serde_json::from_value(row.json()).expect("generated data")))
}

/// Whether V8 has this locale, while the table doesn't.
pub fn lacks(tag: &str) -> bool {
    SHARED.lacking.iter().any(|other| other == tag)
}

pub fn currency_digits(code: &str) -> u8 {
    SHARED.currency_digits.get(code).copied().unwrap_or(2)
}

/// The digits of a numbering system.
#[derive(Clone, Copy)]
pub struct Numerals(&'static [char; 10]);

impl Numerals {
    pub fn write(self, ascii: &str) -> String {
        ascii.chars().map(|c| c.to_digit(10).map_or(c, |digit| self.0[digit as usize])).collect()
    }
}

impl Locale {
    pub fn numbers(&self, system: &str) -> Result<(&Numbers, Numerals)> {
        let numerals = SHARED.digits.get(system).map(Numerals);
        let found = self.numbers.get(system).zip(numerals);
        found.ok_or_else(|| unsupported(format!("the numbering system {system} in this locale")))
    }

    pub fn calendar(&self, name: &str) -> Result<&Calendar> {
        let found = self.calendars.get(name);
        found.ok_or_else(|| unsupported(format!("the calendar {name} in this locale")))
    }
}

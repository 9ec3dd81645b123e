//! Numbers, percentages and amounts of money.

mod pattern;
mod plural;
mod rounding;

use fixed_decimal::{Decimal, Sign};
use icu_properties::props::GeneralCategoryGroup as Group;
use serde::Deserialize;
use serde_json::Value;

use crate::cldr::{self, Compact, Currency, Numbers, Numerals, Table};
use crate::parts::{LITERAL, Parts};
use crate::text::is_in;
use crate::{Result, unsupported};
use pattern::Piece;
pub use plural::Plurals;
use rounding::Rounding;

/// A formatter's resolved options.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Format {
    locale: String,
    numbering_system: String,
    style: String,
    #[serde(default)]
    currency: String,
    #[serde(default)]
    currency_display: String,
    #[serde(default)]
    currency_sign: String,
    use_grouping: Value,
    notation: String,
    #[serde(default)]
    compact_display: String,
    sign_display: String,
    #[serde(flatten)]
    rounding: Rounding,
}

impl Format {
    pub fn apply(&self, value: &str) -> Result<Parts> {
        let locale = cldr::locale(&self.locale)?;
        let (numbers, numerals) = locale.numbers(&self.numbering_system)?;
        let currency = locale.currencies.get(&self.currency);
        Writer { format: self, locale, numbers, numerals, currency }.write(value)
    }
}

/// A format, with its locale's data.
struct Writer<'a> {
    format: &'a Format,
    locale: &'a cldr::Locale,
    numbers: &'a Numbers,
    numerals: Numerals,
    currency: Option<&'a Currency>,
}

impl Writer<'_> {
    fn write(&self, value: &str) -> Result<Parts> {
        let (mut number, mut pattern) = (Parts::default(), self.pattern());
        let mut whole = None;
        let mut is_zero = value == "NaN";
        match rounding::parse(value)? {
            None if is_zero => number.push_symbol("nan", &self.numbers.nan),
            None => number.push_symbol("infinity", &self.numbers.infinity),
            Some(value) => {
                let (mut shown, exponent) = self.scale(value);
                is_zero = shown.is_zero();
                self.write_digits(&mut number, &shown);
                match &*self.format.notation {
                    "scientific" | "engineering" => self.write_exponent(&mut number, exponent),
                    "compact" => {
                        pattern = self.compact_pattern(&shown, exponent)?.unwrap_or(pattern)
                    }
                    _ => {}
                }
                shown.multiply_pow10(exponent);
                whole = Some(shown);
            }
        }
        let sign = self.sign(value.starts_with('-'), is_zero);
        let parts = self.surround(&number, &pattern::pieces(pattern, sign), whole.is_some());
        match &*self.format.currency_display {
            "name" if matches!(&*self.format.notation, "scientific" | "engineering") => {
                Err(unsupported("a currency's name after an exponent"))
            }
            "name" => self.add_currency_name(&parts, whole.as_ref()),
            _ => Ok(parts),
        }
    }

    fn shows_currency_symbol(&self) -> bool {
        self.format.style == "currency" && self.format.currency_display != "name"
    }

    fn pattern(&self) -> &str {
        match self.currency.and_then(|currency| currency.pattern.as_ref()) {
            _ if self.format.style == "percent" => &self.numbers.percent_pattern,
            _ if !self.shows_currency_symbol() => &self.numbers.decimal_pattern,
            Some(pattern) => pattern,
            None if self.format.currency_sign == "accounting" => &self.numbers.accounting_pattern,
            None => &self.numbers.currency_pattern,
        }
    }

    /// The rounded number to show, and the power of ten that it was divided by.
    fn scale(&self, mut value: Decimal) -> (Decimal, i16) {
        if self.format.style == "percent" {
            value.multiply_pow10(2);
        }
        let attempt = |magnitude| {
            let exponent = self.exponent(magnitude);
            let mut scaled = value.clone();
            scaled.multiply_pow10(-exponent);
            (self.format.rounding.apply(&scaled), exponent)
        };
        let magnitude = value.nonzero_magnitude_start();
        let (rounded, exponent) = attempt(magnitude);
        // Rounding can carry into a new digit, as when 999,999 becomes 1M and not 1000K.
        let carried =
            !rounded.is_zero() && rounded.nonzero_magnitude_start() + exponent > magnitude;
        if carried { attempt(magnitude + 1) } else { (rounded, exponent) }
    }

    fn exponent(&self, magnitude: i16) -> i16 {
        match (&*self.format.notation, self.compact().range(..=magnitude).next_back()) {
            ("scientific", _) => magnitude,
            ("engineering", _) => magnitude.div_euclid(3) * 3,
            ("compact", Some((power, patterns))) => {
                pattern::compact_digits(&patterns["other"]).map_or(0, |digits| power + 1 - digits)
            }
            _ => 0,
        }
    }

    fn compact(&self) -> &Compact {
        match &*self.format.compact_display {
            _ if self.shows_currency_symbol() => &self.numbers.compact_currency,
            "long" => &self.numbers.compact_long,
            _ => &self.numbers.compact_short,
        }
    }

    fn compact_pattern(&self, shown: &Decimal, exponent: i16) -> Result<Option<&str>> {
        let magnitude = shown.nonzero_magnitude_start() + exponent;
        let Some((_, patterns)) = self.compact().range(..=magnitude).next_back() else {
            return Ok(None);
        };
        let pattern = match patterns.get(&shown.to_string()) {
            Some(for_this_number) => for_this_number,
            None => self.by_plural(patterns, Some(shown))?,
        };
        Ok(pattern::compact_digits(pattern).map(|_| pattern))
    }

    fn by_plural<'a>(&self, forms: &'a Table, value: Option<&Decimal>) -> Result<&'a str> {
        let category = value.map_or(Ok("other"), |value| plural::cardinal(self.locale, value))?;
        let form = forms.get(category).or(forms.get("other"));
        form.map(String::as_str).ok_or_else(|| unsupported("this number format in this locale"))
    }

    fn sign(&self, is_negative: bool, is_zero: bool) -> Sign {
        match &*self.format.sign_display {
            "never" => Sign::None,
            "exceptZero" | "negative" if is_zero => Sign::None,
            _ if is_negative => Sign::Negative,
            "always" | "exceptZero" => Sign::Positive,
            _ => Sign::None,
        }
    }

    /// The decimal point and the mark between groups.
    fn separators(&self) -> (&str, &str) {
        let Numbers { decimal, group, currency_decimal, currency_group, .. } = self.numbers;
        if self.format.style != "currency" {
            return (decimal, group);
        }
        let own_decimal = self.currency.and_then(|currency| currency.decimal.as_ref());
        let own_group = self.currency.and_then(|currency| currency.group.as_ref());
        (
            own_decimal.or(currency_decimal.as_ref()).unwrap_or(decimal),
            own_group.or(currency_group.as_ref()).unwrap_or(group),
        )
    }

    fn write_digits(&self, parts: &mut Parts, value: &Decimal) {
        let (decimal, group) = self.separators();
        let text = value.absolute.to_string();
        let (integer, fraction) = text.split_once('.').unwrap_or((&text, ""));
        let length = integer.len() as i16;
        let sizes = pattern::group_sizes(self.pattern());
        let sizes = sizes.filter(|(first, _)| match self.format.use_grouping.as_str() {
            Some("always") => true,
            Some("min2") => length >= first + 2,
            Some(_) => length >= first + self.locale.minimum_grouping,
            None => false,
        });
        let mut start = 0;
        for end in 1..integer.len() {
            let left = length - end as i16;
            if sizes.is_some_and(|(first, rest)| left >= first && (left - first) % rest == 0) {
                parts.push("integer", &self.numerals.write(&integer[start..end]));
                parts.push("group", group);
                start = end;
            }
        }
        parts.push("integer", &self.numerals.write(&integer[start..]));
        if !fraction.is_empty() {
            parts.push("decimal", decimal);
            parts.push("fraction", &self.numerals.write(fraction));
        }
    }

    fn write_exponent(&self, parts: &mut Parts, exponent: i16) {
        parts.push_symbol("exponentSeparator", &self.numbers.exponential);
        if exponent < 0 {
            parts.push_symbol("exponentMinusSign", &self.numbers.minus_sign);
        }
        parts.push("exponentInteger", &self.numerals.write(&exponent.abs().to_string()));
    }

    fn currency_symbol(&self) -> &str {
        let symbol = self.currency.and_then(|currency| match &*self.format.currency_display {
            "symbol" => currency.symbol.as_ref(),
            "narrowSymbol" => currency.narrow.as_ref().or(currency.symbol.as_ref()),
            _ => None,
        });
        symbol.unwrap_or(&self.format.currency)
    }

    fn surround(&self, number: &Parts, pieces: &[Piece], has_digits: bool) -> Parts {
        let symbol = self.currency_symbol();
        let is_letter = |c| !is_in(Group::Symbol.union(Group::Separator), c);
        let mut parts = Parts::default();
        let mut previous = None;
        for piece in pieces {
            let would_touch = match (previous.replace(piece), piece) {
                (Some(Piece::Currency), Piece::Number) => symbol.ends_with(is_letter),
                (Some(Piece::Number), Piece::Currency) => symbol.starts_with(is_letter),
                _ => false,
            };
            if would_touch && has_digits {
                parts.push(LITERAL, "\u{a0}");
            }
            match piece {
                Piece::Number => parts.append(number),
                Piece::Minus => parts.push_symbol("minusSign", &self.numbers.minus_sign),
                Piece::Plus => parts.push_symbol("plusSign", &self.numbers.plus_sign),
                Piece::Percent => parts.push_symbol("percentSign", &self.numbers.percent_sign),
                Piece::Currency => parts.push_symbol("currency", symbol),
                Piece::Text(text) if text.contains(char::is_alphabetic) => {
                    parts.push_symbol("compact", text)
                }
                Piece::Text(text) => parts.push(LITERAL, text),
            }
        }
        parts
    }

    fn add_currency_name(&self, amount: &Parts, value: Option<&Decimal>) -> Result<Parts> {
        let names = self.currency.and_then(|currency| currency.names.as_ref());
        let names =
            names.ok_or_else(|| unsupported(format!("the name of {}", self.format.currency)))?;
        let mut parts = Parts::default();
        for piece in self.by_plural(&self.numbers.name_patterns, value)?.split(['{', '}']) {
            match piece {
                "0" => parts.append(amount),
                "1" => parts.push("currency", self.by_plural(names, value)?),
                text => parts.push(LITERAL, text),
            }
        }
        Ok(parts)
    }
}

//! What a time zone is called in a language.

use super::pattern::{Pattern, Token};
use crate::Result;
use crate::cldr::{self, Locale, Numerals};
use crate::zone::{Moment, YEAR_10000, Zone};

pub struct Namer<'a> {
    pub locale: &'a Locale,
    pub numerals: Numerals,
    pub is_long: bool,
}

impl Namer<'_> {
    /// A name such as "EDT" if words are wanted and there are any, or else such as "GMT-4".
    pub fn name(&self, zone: &Zone, at: &Moment, in_words: bool) -> String {
        let words = self.words(zone, at, at.second()).filter(|_| in_words);
        words.unwrap_or_else(|| self.offset(zone.rules.to_offset(at.timestamp).seconds()))
    }

    /// Standard or daylight time as at one moment, under the name that the zone has at another.
    fn words(&self, zone: &Zone, at: &Moment, named_at: i64) -> Option<String> {
        let info = zone.rules.to_offset_info(at.timestamp);
        let metazone = zone.metazone(named_at);
        let daylight = zone.metazone(at.second()).and_then(|then| then.daylight);
        let is_daylight = info.dst().is_dst() || daylight == Some(info.offset().seconds());
        let index = usize::from(is_daylight) + if self.is_long { 0 } else { 2 };
        let find = |key: &str| {
            self.locale.zone_names.get(key)?.split('|').nth(index).filter(|name| !name.is_empty())
        };
        find(zone.cldr_name()).or_else(|| find(&metazone?.name)).map(Into::into)
    }

    fn offset(&self, seconds: i32) -> String {
        let size = seconds.abs();
        let (hours, minutes, rest) = (size / 3600, size / 60 % 60, size % 60);
        let pattern = Pattern::parse(&self.locale.offset_formats[usize::from(seconds < 0)]);
        let literal = |tokens: &[Token]| -> String {
            let as_char =
                |token: &Token| if let Token::Literal(c) = *token { Some(c) } else { None };
            tokens.iter().filter_map(as_char).collect()
        };
        let mut gaps = pattern.0.split(|token| matches!(token, Token::Field(..))).map(literal);
        let [sign, colon, end] = [(); 3].map(|()| gaps.next().unwrap_or_default());
        let width = if self.is_long { 2 } else { 1 };
        let text = match (minutes, rest) {
            (0, 0) if !self.is_long => format!("{sign}{hours}"),
            (_, 0) => format!("{sign}{hours:0width$}{colon}{minutes:02}{end}"),
            _ => format!("{sign}{hours:0width$}{colon}{minutes:02}{colon}{rest:02}{end}"),
        };
        self.locale.gmt_format.replace("{0}", &self.numerals.write(&text))
    }
}

/// What `Date.prototype.toString` puts in parentheses. V8 uses the zone's latest name.
pub fn zone_label(zone: &Zone, time: i64) -> Result<String> {
    let locale = cldr::locale("en-US")?;
    let namer = Namer { locale, numerals: locale.numbers("latn")?.1, is_long: true };
    let at = Moment::from_second(time.div_euclid(1000));
    Ok(namer.words(zone, &at, YEAR_10000 - 1).unwrap_or_else(|| namer.name(zone, &at, false)))
}

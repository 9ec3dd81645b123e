//! The plural form that a number takes in a language.

use fixed_decimal::Decimal;
use icu_plurals::{PluralCategory, PluralRules};
use serde::Deserialize;

use super::rounding::{self, Rounding};
use crate::cldr::Locale;
use crate::tags::{self, Service};
use crate::{Result, unsupported};

#[derive(Deserialize)]
pub struct Plurals {
    locale: String,
    r#type: String,
    #[serde(flatten)]
    rounding: Rounding,
}

impl Plurals {
    fn rules(&self) -> Result<PluralRules> {
        let locale = tags::parse(&self.locale)?.into();
        Ok(match &*self.r#type {
            "ordinal" => PluralRules::try_new_ordinal(locale),
            _ => PluralRules::try_new_cardinal(locale),
        }?)
    }

    pub fn select(&self, value: &str) -> Result<&'static str> {
        let Some(value) = rounding::parse(value)? else { return Ok("other") };
        if value.nonzero_magnitude_start() >= 18 {
            return Err(unsupported("the plural of a number of over 18 digits"));
        }
        Ok(name(self.rules()?.category_for(&self.rounding.apply(&value))))
    }

    pub fn categories(&self) -> Result<Vec<&'static str>> {
        Ok(self.rules()?.categories().map(name).collect())
    }
}

pub fn cardinal(locale: &Locale, value: &Decimal) -> Result<&'static str> {
    let locale = &locale.names[Service::Plurals as usize];
    Ok(name(PluralRules::try_new_cardinal(tags::parse(locale)?.into())?.category_for(value)))
}

fn name(category: PluralCategory) -> &'static str {
    match category {
        PluralCategory::Zero => "zero",
        PluralCategory::One => "one",
        PluralCategory::Two => "two",
        PluralCategory::Few => "few",
        PluralCategory::Many => "many",
        PluralCategory::Other => "other",
    }
}

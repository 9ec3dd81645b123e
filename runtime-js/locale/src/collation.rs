//! The order of strings in a language.

use std::cmp::Ordering;

use icu_collator::options::{AlternateHandling, CaseLevel, CollatorOptions, Strength};
use icu_collator::preferences::{CollationCaseFirst, CollationNumericOrdering, CollationType};
use icu_collator::{Collator, CollatorBorrowed, CollatorPreferences};
use serde::Deserialize;

use crate::{Result, tags, text};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Order {
    locale: String,
    sensitivity: String,
    ignore_punctuation: bool,
    collation: String,
    numeric: bool,
    case_first: String,
}

impl Order {
    fn collator(&self, sensitivity: &str) -> Result<CollatorBorrowed<'static>> {
        let mut preferences = CollatorPreferences::from(tags::parse(&self.locale)?);
        preferences.collation_type =
            self.collation.parse().ok().and_then(|name| CollationType::try_from(&name).ok());
        preferences.numeric_ordering = self.numeric.then_some(CollationNumericOrdering::True);
        preferences.case_first = Some(match &*self.case_first {
            "upper" => CollationCaseFirst::Upper,
            "lower" => CollationCaseFirst::Lower,
            _ => CollationCaseFirst::False,
        });
        let mut options = CollatorOptions::default();
        options.strength = Some(match sensitivity {
            "base" | "case" => Strength::Primary,
            "accent" => Strength::Secondary,
            _ => Strength::Tertiary,
        });
        options.case_level = (sensitivity == "case").then_some(CaseLevel::On);
        options.alternate_handling = Some(match self.ignore_punctuation {
            true => AlternateHandling::Shifted,
            false => AlternateHandling::NonIgnorable,
        });
        Ok(Collator::try_new(preferences, options)?)
    }

    pub fn compare(&self, left: &str, right: &str) -> Result<Ordering> {
        text::check_marks(left).and(text::check_marks(right))?;
        Ok(self.collator(&self.sensitivity)?.compare(left, right))
    }

    /// Text whose code units sort as `text` does, and that JSON has little to escape in.
    /// If it is empty, only [`Self::compare`] can tell.
    pub fn sort_key(&self, text: &str) -> Result<String> {
        text::check_marks(text)?;
        // ICU4X 2.1 overflows while it makes keys that read accents from the end.
        if self.locale.starts_with("fr-CA") {
            return Ok(String::new());
        }
        let mut key = Vec::new();
        let Ok(()) = self.collator(&self.sensitivity)?.write_sort_key_to(text, &mut key);
        Ok(key.into_iter().filter_map(|byte| char::from_u32(u32::from(byte) + 0x23)).collect())
    }

    /// Lets the prelude order most Latin text by itself. Each line holds the characters that are
    /// one base letter, in order. It is empty if some pair of letters sorts as one, like Czech "ch".
    pub fn alphabet(&self) -> Result<String> {
        let collator = self.collator("base")?;
        let compare = |a: &char, b: &char| collator.compare(&a.to_string(), &b.to_string());
        let is_ignored = |c: &char| collator.compare(&c.to_string(), "").is_eq();
        let is_variant = |c: &char| ('a'..='z').any(|letter| compare(c, &letter).is_eq());
        let mut known: Vec<char> = (' '..='~').filter(|c| !is_ignored(c)).collect();
        known.extend(('À'..='ÿ').filter(is_variant));
        known.sort_by(compare);

        // U+034F has no weight, but keeps the letters around it from sorting as one.
        let stay_apart =
            |a, b| collator.compare(&format!("{a}{b}"), &format!("{a}\u{34f}{b}")).is_eq();
        if !('a'..='z').all(|a| ('a'..='z').all(|b| stay_apart(a, b))) {
            return Ok(String::new());
        }
        let lines = known.chunk_by(|a, b| compare(a, b).is_eq()).map(String::from_iter);
        Ok(lines.collect::<Vec<_>>().join("\n"))
    }
}

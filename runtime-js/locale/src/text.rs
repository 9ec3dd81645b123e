//! Lists in words, and the languages with their own rules for upper and lower case.

use std::fmt;

use icu_casemap::CaseMapper;
use icu_list::ListFormatter;
use icu_list::options::{ListFormatterOptions, ListLength};
use icu_properties::CodePointMapData;
use icu_properties::props::{GeneralCategory, GeneralCategoryGroup};
use serde::Deserialize;
use writeable::{Part, PartsWrite, Writeable};

use crate::parts::{LITERAL, Parts};
use crate::{Result, tags, unsupported};

/// The longest run of combining marks, in bytes. Case and collation rules are quadratic in it.
const MAX_MARKS: usize = 256;

pub fn is_in(group: GeneralCategoryGroup, c: char) -> bool {
    group.contains(CodePointMapData::<GeneralCategory>::new().get(c))
}

pub fn check_marks(text: &str) -> Result<()> {
    let mut runs = text.split(|c| !is_in(GeneralCategoryGroup::Mark, c));
    match runs.all(|run| run.len() <= MAX_MARKS) {
        true => Ok(()),
        false => Err(unsupported("locale-aware work on so many combining marks in a row")),
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Case {
    Upper,
    Lower,
}

impl Case {
    pub fn apply(self, language: &str, text: &str) -> Result<String> {
        check_marks(text)?;
        let (mapper, language) = (CaseMapper::new(), tags::parse(language)?.id);
        Ok(match self {
            Self::Upper => mapper.uppercase_to_string(text, &language).into(),
            Self::Lower => mapper.lowercase_to_string(text, &language).into(),
        })
    }
}

#[derive(Deserialize)]
pub struct List {
    locale: String,
    r#type: String,
    style: String,
}

impl List {
    pub fn join(&self, items: &[String]) -> Result<Parts> {
        let options = ListFormatterOptions::default().with_length(match &*self.style {
            "short" => ListLength::Short,
            "narrow" => ListLength::Narrow,
            _ => ListLength::Wide,
        });
        let locale = tags::parse(&self.locale)?.into();
        let formatter = match &*self.r#type {
            "disjunction" => ListFormatter::try_new_or(locale, options),
            "unit" => ListFormatter::try_new_unit(locale, options),
            _ => ListFormatter::try_new_and(locale, options),
        }?;
        let mut sink = Sink::default();
        let written = formatter.format(items.iter()).write_to_parts(&mut sink);
        written.map(|()| sink.parts).map_err(|_| unsupported("this list"))
    }
}

#[derive(Default)]
struct Sink {
    parts: Parts,
    text: String,
}

impl fmt::Write for Sink {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.text.write_str(text)
    }
}

impl PartsWrite for Sink {
    type SubPartsWrite = Self;

    fn with_part(
        &mut self,
        part: Part,
        mut write: impl FnMut(&mut Self) -> fmt::Result,
    ) -> fmt::Result {
        write(self)?;
        let text = std::mem::take(&mut self.text);
        match part {
            icu_list::parts::ELEMENT => self.parts.push("element", &text),
            // In Hebrew, ICU4X has a non-breaking hyphen where V8 has a plain one.
            _ => self.parts.push(LITERAL, &text.replace('\u{2011}', "-")),
        }
        Ok(())
    }
}

//! Language tags: checking them, and choosing the locale that serves a list of them.

use icu_locale::{Locale, LocaleCanonicalizer};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::{Refusal, Result, cldr, unsupported};

const DEFAULT: &str = "en-US";
/// Parsing a tag is quadratic in its subtags.
const MAX_TAG: usize = 255;

/// Collation and plurals tell fewer locales apart than formats do.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Service {
    Format,
    Collator,
    Plurals,
}

pub fn parse(tag: &str) -> Result<Locale> {
    if tag.len() > MAX_TAG {
        return Err(unsupported("a language tag this long"));
    }
    tag.parse().map_err(|_| Refusal::Invalid(format!("Invalid language tag: {tag}")))
}

fn canonicalize(tag: &str) -> Result<String> {
    // ICU4X refuses a language of five to eight letters, but scripts often pass "default".
    let (language, rest) = tag.split_at(tag.find('-').unwrap_or(tag.len()));
    if (5..=8).contains(&language.len()) && language.bytes().all(|c| c.is_ascii_alphabetic()) {
        let rest = parse(&format!("und{rest}"))?.to_string();
        return Ok(rest.replacen("und", &language.to_ascii_lowercase(), 1));
    }
    let mut locale = parse(tag)?;
    LocaleCanonicalizer::new_common().canonicalize(&mut locale);
    Ok(locale.to_string())
}

pub fn canonical(tags: &[String]) -> Result<Vec<String>> {
    let mut tags = tags.iter().map(|tag| canonicalize(tag)).collect::<Result<Vec<_>>>()?;
    let mut seen = std::collections::BTreeSet::new();
    tags.retain(|tag| seen.insert(tag.clone()));
    Ok(tags)
}

/// The longest prefix of a tag that has data. `None` if V8 has none either, and so moves on.
fn lookup(tag: &str) -> Result<Option<&str>> {
    let mut prefix = tag;
    while !cldr::has(prefix) {
        if cldr::lacks(prefix) {
            return Err(unsupported(format!("the locale {tag}")));
        }
        let Some((shorter, _)) = prefix.rsplit_once('-') else { return Ok(None) };
        prefix = shorter;
    }
    Ok(Some(prefix))
}

pub fn supported(tags: &[String]) -> Result<Vec<String>> {
    let keep = |tag: String| lookup(&tag).map(|found| found.map(|_| tag.clone())).transpose();
    canonical(tags)?.into_iter().filter_map(keep).collect()
}

/// The first locale with data, its `-u-` keywords, and its defaults.
pub fn resolve(tags: &[String], service: Service) -> Result<Value> {
    let tags = canonical(tags)?;
    let found = |tag| Some(lookup(tag).transpose()?.map(|name| (tag, name)));
    let first = tags.iter().map(String::as_str).find_map(found);
    let first = first.transpose()?;
    let (tag, name) = first.unwrap_or((DEFAULT, DEFAULT));
    let keywords = parse(tag)?.extensions.unicode.keywords;
    let keywords: Map<_, _> =
        keywords.iter().map(|(key, value)| (key.to_string(), value.to_string().into())).collect();
    let locale = cldr::locale(name)?;
    let name = first.map_or(DEFAULT, |_| &locale.names[service as usize]);
    let (nu, ca, hc) = (&locale.numbering_system, &locale.calendar, locale.hour_cycle);
    Ok(json!([name, keywords, { "nu": nu, "ca": ca, "hc": hc }]))
}

//! Locale and time zone answers for a JavaScript engine that has none of its own.
//!
//! The prelude's `locale/` modules read a script's arguments as ECMA-402 says, and ask here for
//! whatever needs data. An answer is the one that V8 gives, or else a refusal. Answers are
//! journaled, so they are short; requests are not, so each carries all that it needs.

mod cldr;
mod collation;
mod date;
mod number;
mod parts;
mod tags;
mod text;
mod zone;

use serde::Deserialize;
use serde_json::json;

use zone::Zone;

/// The longest request, in bytes. It bounds the time and memory of each answer.
const MAX_REQUEST: usize = 256 << 10;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Request {
    Canonical(Vec<String>),
    Supported(Vec<String>),
    Resolve(Vec<String>, tags::Service),
    Zone(Option<String>),
    Offsets(i32),
    ZoneLabel(i64),
    DatePattern(date::Wanted),
    Date(date::Format, i64, parts::Shape),
    CurrencyDigits(String),
    Number(Box<number::Format>, String, parts::Shape),
    Plural(number::Plurals, Option<String>),
    Alphabet(collation::Order),
    SortKey(collation::Order, String),
    Compare(collation::Order, String, String),
    List(text::List, Vec<String>, parts::Shape),
    ChangeCase(String, text::Case, String),
}

/// Why there is no answer.
enum Refusal {
    /// The script's mistake, with the message of its `RangeError`.
    Invalid(String),
    /// What V8 can do and this crate can't.
    Unsupported(String),
}

type Result<T> = std::result::Result<T, Refusal>;

fn unsupported(what: impl Into<String>) -> Refusal {
    Refusal::Unsupported(what.into())
}

/// Answers one request of the prelude's `locale/` modules, which need not be trusted.
///
/// The first character tells what follows: `=` the answer, `!` the message of a `RangeError`,
/// or `?` the name of something unsupported.
pub fn answer(time_zone: &str, request: &str) -> String {
    // A fault in a library, on input that a script chose, must cost only that script.
    let outcome = std::panic::catch_unwind(|| dispatch(time_zone, request));
    match outcome.unwrap_or_else(|_| Err(unsupported("this input"))) {
        Ok(answer) => format!("={answer}"),
        Err(Refusal::Invalid(message)) => format!("!{message:.200}"),
        Err(Refusal::Unsupported(what)) => format!("?{what:.200}"),
    }
}

fn dispatch(time_zone: &str, request: &str) -> Result<String> {
    if request.len() > MAX_REQUEST {
        return Err(unsupported(format!("locale-aware work on over {} KiB", MAX_REQUEST >> 10)));
    }
    // Of what the prelude sends, only half a surrogate pair fails to parse.
    let request = serde_json::from_str(request)
        .map_err(|_| unsupported("locale-aware work on ill-formed text"))?;
    Ok(match request {
        Request::Canonical(tags) => json!(tags::canonical(&tags)?).to_string(),
        Request::Supported(tags) => json!(tags::supported(&tags)?).to_string(),
        Request::Resolve(tags, service) => tags::resolve(&tags, service)?.to_string(),
        Request::Zone(name) => Zone::find(name.as_deref().unwrap_or(time_zone))?.name,
        Request::Offsets(span) => Zone::find(time_zone)?.offsets(span).to_string(),
        Request::ZoneLabel(time) => date::zone_label(&Zone::find(time_zone)?, time)?,
        Request::DatePattern(wanted) => wanted.pattern()?,
        Request::Date(format, time, shape) => format.apply(time)?.into_shape(shape),
        Request::CurrencyDigits(code) => cldr::currency_digits(&code).to_string(),
        Request::Number(format, value, shape) => format.apply(&value)?.into_shape(shape),
        Request::Plural(plurals, Some(value)) => plurals.select(&value)?.into(),
        Request::Plural(plurals, None) => json!(plurals.categories()?).to_string(),
        Request::Alphabet(order) => order.alphabet()?,
        Request::SortKey(order, text) => order.sort_key(&text)?,
        Request::Compare(order, left, right) => (order.compare(&left, &right)? as i8).to_string(),
        Request::List(list, items, shape) => list.join(&items)?.into_shape(shape),
        Request::ChangeCase(language, case, text) => case.apply(&language, &text)?,
    })
}

impl From<icu_provider::DataError> for Refusal {
    fn from(_: icu_provider::DataError) -> Self {
        unsupported("this locale")
    }
}

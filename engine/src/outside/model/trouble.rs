//! Why a request to a model failed, and whether it is worth another.
//!
//! genai's own messages are never shown: they can hold the address, and the whole prompt.

use std::time::Duration;

use genai::webc::Error as Web;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use super::response::OVERFLOW;
use crate::Time;
use crate::json::excerpt;
use crate::outside::http::root_cause;
use crate::outside::secrets::Redactor;
use crate::units::Span;

/// No status tells of an overflow. These are the words of OpenAI, vLLM, llama.cpp, Ollama and Anthropic.
const OVERFLOW_WORDS: [&str; 5] =
    ["context_length", "context length", "context size", "context window", "prompt is too long"];

pub(super) struct Trouble {
    pub why: String,
    pub retry: Retry,
}

pub(super) enum Retry {
    Never,
    /// It may have been chance.
    Soon,
    /// The server is busy, which can last for minutes.
    WhenIdle,
    /// The server is busy, and said for how long.
    After(Duration),
}

impl Trouble {
    pub fn timed_out(timeout: Span) -> Self {
        Self {
            why: format!("the model did not answer within {timeout} (model.timeout)"),
            retry: Retry::Soon,
        }
    }

    pub fn of(error: genai::Error, redactor: &Redactor, now: Time) -> Self {
        // Secrets go first, or the cut might leave half of one.
        let told = |what: &str, mut detail: String, retry| {
            redactor.text(&mut detail);
            let why = format!("{what}: {}", excerpt(detail.trim(), 300));
            Self { why: why.trim_end_matches([':', ' ']).into(), retry }
        };
        let unreadable = |detail| {
            told("the answer is not one of a model (is model.baseUrl right?)", detail, Retry::Never)
        };
        let error = match error {
            genai::Error::WebModelCall { webc_error, .. } => webc_error,
            genai::Error::ChatResponseGeneration { cause, .. } => return unreadable(cause),
            other => return told("can't call the model", other.to_string(), Retry::Never),
        };
        match error {
            Web::ResponseFailedStatus { status, body, headers } => {
                let answered = format!("the model's server answered {}", status.as_u16());
                let lower_case = body.to_lowercase();
                let (what, retry) = match (status.as_u16(), retry_after(&headers, now)) {
                    // OpenAI's word for an account that has run out.
                    (429, _) if body.contains("insufficient_quota") => (&*answered, Retry::Never),
                    (413, _) => (OVERFLOW, Retry::Never),
                    (400 | 422 | 500, _)
                        if OVERFLOW_WORDS.iter().any(|words| lower_case.contains(words)) =>
                    {
                        (OVERFLOW, Retry::Never)
                    }
                    (408 | 429 | 500.., Some(pause)) => (&*answered, Retry::After(pause)),
                    (429 | 503 | 529, _) => (&*answered, Retry::WhenIdle),
                    (408 | 500.., _) => (&*answered, Retry::Soon),
                    (401, _) => {
                        ("the model's server wants a valid key (model.apiKeyEnv)", Retry::Never)
                    }
                    _ => (&*answered, Retry::Never),
                };
                told(what, message_in(body), retry)
            }
            Web::Reqwest(error) => {
                let retry = if error.is_builder() { Retry::Never } else { Retry::Soon };
                told("can't reach the model", root_cause(&error.without_url()), retry)
            }
            Web::ResponseFailedNotJson { body, .. }
            | Web::ResponseFailedInvalidJson { body, .. } => unreadable(body),
            Web::JsonValueExt(error) => unreadable(error.to_string()),
        }
    }
}

fn message_in(body: String) -> String {
    let error = &serde_json::from_str::<Value>(&body).unwrap_or_default()["error"];
    error["message"].as_str().or(error.as_str()).map_or(body, Into::into)
}

/// It is a number of seconds, or a date.
fn retry_after(headers: &HeaderMap, now: Time) -> Option<Duration> {
    let text = headers.get(RETRY_AFTER)?.to_str().ok()?;
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(
            Time(DateTimeParser::new().parse_timestamp(text).ok()?.as_millisecond()).since(now),
        ),
    }
}

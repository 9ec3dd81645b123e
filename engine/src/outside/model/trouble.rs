//! Why a request to a model failed, and whether it is worth another.

use std::time::Duration;

use holdline_runtime_js::Failure;
use reqwest::StatusCode;
use serde_json::Value;

use super::answer::OVERFLOW;
use crate::outside::secrets::Redactor;
use crate::outside::web;
use crate::units::Span;

/// No status tells of an overflow. These are the words of OpenAI, vLLM, llama.cpp, Ollama and Anthropic.
const OVERFLOW_WORDS: [&str; 5] =
    ["context_length", "context length", "context size", "context window", "prompt is too long"];

pub enum Trouble {
    TimedOut(Span),
    Unreachable(reqwest::Error),
    /// A status that is not 2xx, with its `Retry-After` and its body.
    Refused(StatusCode, Option<Duration>, String),
    /// Some gateways report a failure with the status 200.
    Reported(String),
    /// A body that is no answer of the provider's API.
    Unreadable(String),
    /// The answer is past this many bytes.
    TooLarge(usize),
}

pub enum Retry {
    Never,
    /// It may have been chance.
    Soon,
    /// The server is busy, which can last for minutes.
    WhenIdle,
    /// The server is busy, and said for how long.
    After(Duration),
}

pub fn failure(why: impl Into<String>) -> Failure {
    Failure::new("model_error", why)
}

/// What a body says has gone wrong.
pub fn message_in(body: &Value) -> Option<&str> {
    body["error"]["message"].as_str().or(body["error"].as_str()).filter(|why| !why.is_empty())
}

impl Trouble {
    /// How the call fails if this is the last of its requests, and whether it should be.
    pub fn judge(self, redactor: &Redactor) -> (Failure, Retry) {
        let told = |what: &str, detail: &str| failure(redactor.quote(what, detail));
        match self {
            Self::TimedOut(timeout) => {
                let why = format!("the model did not answer within {timeout} (model.timeout)");
                (failure(why), Retry::Soon)
            }
            Self::Unreachable(error) => {
                let retry = if error.is_builder() { Retry::Never } else { Retry::Soon };
                (told("can't reach the model", &web::cause(error)), retry)
            }
            Self::Refused(status, retry_after, body) => {
                let answered = format!("the model's server answered {}", status.as_u16());
                let (what, retry) = meaning(status, retry_after, &body.to_lowercase());
                let parsed = serde_json::from_str(&body).unwrap_or_default();
                (told(what.unwrap_or(&answered), message_in(&parsed).unwrap_or(&body)), retry)
            }
            Self::Reported(why) => (told("the model failed", &why), Retry::Never),
            Self::Unreadable(body) => {
                let what = "the answer is not one of a model (is model.baseUrl right?)";
                (told(what, &body), Retry::Never)
            }
            Self::TooLarge(limit) => {
                (Failure::too_large("the model's answer", "value", limit), Retry::Never)
            }
        }
    }
}

/// What a refusal means, if that is more than its status says.
fn meaning(
    status: StatusCode,
    retry_after: Option<Duration>,
    body: &str,
) -> (Option<&'static str>, Retry) {
    match (status.as_u16(), retry_after) {
        // OpenAI's word for an account that has run out.
        (429, _) if body.contains("insufficient_quota") => (None, Retry::Never),
        (413, _) => (Some(OVERFLOW), Retry::Never),
        (400 | 422 | 500, _) if OVERFLOW_WORDS.iter().any(|words| body.contains(words)) => {
            (Some(OVERFLOW), Retry::Never)
        }
        (408 | 429 | 500.., Some(pause)) => (None, Retry::After(pause)),
        (429 | 503 | 529, _) => (None, Retry::WhenIdle),
        (408 | 500.., _) => (None, Retry::Soon),
        (401, _) => (Some("the model's server wants a valid key (model.apiKeyEnv)"), Retry::Never),
        _ => (None, Retry::Never),
    }
}

//! Makes an HTTP tool's request, with bounded retries under one `Idempotency-Key`.

mod request;

use std::borrow::Cow;
use std::time::Duration;

use encoding_rs::{Encoding, UTF_8};
use holdline_runtime_js::Failure;
use mime::Mime;
use reqwest::header::CONTENT_TYPE;
use reqwest::{Response, StatusCode};
use serde_json::{Value, json};

use super::secrets::Redactor;
use super::web::{self, MOST_REDIRECTS};
use super::{Call, Outside};
use crate::project::HttpRequest;
use crate::project::http::Method;
use crate::{Clock, File};

/// The pauses before the second and third attempts.
const BACKOFF: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(30);

pub(super) struct Exchange<'a> {
    pub outside: &'a Outside,
    pub clock: &'a Clock,
    /// The tool's name. Errors never show the URL, which may hold a secret.
    pub name: &'a str,
    pub request: &'a HttpRequest,
    pub call: Call,
    /// Of the response, in bytes.
    pub limit: usize,
}

/// Why an attempt gave no result: how the call fails if that is the last, and whether it must be.
struct Trouble(Failure, Effect);

enum Effect {
    /// It did nothing on the server, which may have said when to try again.
    NotTaken(Option<Duration>),
    /// It may have had its effect.
    Unknown,
    /// Another attempt would end the same way.
    Final,
}

impl Exchange<'_> {
    /// `was_lost` says that an earlier attempt died with its process.
    pub async fn perform(&self, was_lost: bool) -> Result<Value, Failure> {
        let retry = self.request.retry;
        let is_idempotent = !matches!(self.request.method, Method::Post | Method::Patch);
        if was_lost && !retry.unwrap_or(is_idempotent) {
            return Err(outcome_unknown(self.failure("was cut off by a restart")));
        }
        let mut pauses = BACKOFF.into_iter().filter(|_| retry != Some(false));
        loop {
            let Trouble(failure, effect) = match self.attempt().await {
                Ok(value) => return Ok(value),
                Err(trouble) => trouble,
            };
            let pause = match effect {
                Effect::NotTaken(asked) => pauses.next().map(|pause| asked.unwrap_or(pause)),
                Effect::Unknown if is_idempotent || retry == Some(true) => pauses.next(),
                Effect::Unknown => return Err(outcome_unknown(failure)),
                Effect::Final => None,
            };
            match pause {
                Some(pause) if pause <= LONGEST_RETRY_AFTER => tokio::time::sleep(pause).await,
                _ => return Err(failure),
            }
        }
    }

    fn failure(&self, why: &str) -> Failure {
        Failure::new("http_error", format!("{} {why}", self.name))
    }

    fn trouble(&self, why: &str, effect: Effect) -> Trouble {
        Trouble(self.failure(why), effect)
    }

    async fn attempt(&self) -> Result<Value, Trouble> {
        let mut redactor = Redactor::default();
        let client = self.outside.client();
        let client = client
            .map_err(|why| self.trouble(&format!("has no HTTP client: {why}"), Effect::Final))?;
        let request =
            request::build(self.request, &self.call, &self.outside.secrets, &mut redactor)
                .map_err(|failure| Trouble(failure, Effect::Final))?;
        let url = request.url().clone();
        let response = client.execute(request).await;
        let response = response.map_err(|error| self.broken(error, &redactor))?;
        let status = Some(response.status().as_u16());
        let was_redirected =
            (response.url().path(), response.url().query()) != (url.path(), url.query());
        self.read(response, &redactor).await.map_err(|Trouble(failure, effect)| {
            let effect = match effect {
                // What was turned away may be only the request for the page of its result.
                Effect::NotTaken(_) if was_redirected => Effect::Unknown,
                effect => effect,
            };
            Trouble(Failure { status, ..failure }, effect)
        })
    }

    async fn read(&self, response: Response, redactor: &Redactor) -> Result<Value, Trouble> {
        let (status, retry_after) =
            (response.status(), web::retry_after(&response, self.clock.now()));
        let content_type = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        let content_type = content_type.unwrap_or("application/octet-stream").to_owned();
        let body = web::body(response, self.limit).await;
        let body = body.map_err(|error| self.broken(error, redactor))?.ok_or_else(|| {
            let what = format!("the answer to {}", self.name);
            Trouble(Failure::too_large(&what, "value", self.limit), Effect::Final)
        })?;
        let effect = match status {
            _ if status.is_success() => {
                let result = self.result(content_type, body, redactor);
                return result.map_err(|why| self.trouble(&why, Effect::Final));
            }
            _ if status.is_redirection() => {
                let rule =
                    format!("a redirect is followed only within one host, {MOST_REDIRECTS} times");
                return Err(self.trouble(&format!("answered {status}; {rule}"), Effect::Final));
            }
            StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => {
                Effect::NotTaken(retry_after)
            }
            _ if status.is_server_error() => Effect::Unknown,
            _ => Effect::Final,
        };
        let why = redactor.quote(&format!("answered {status}"), &String::from_utf8_lossy(&body));
        Err(self.trouble(&why, effect))
    }

    /// JSON, text, or a file if it is neither.
    fn result(
        &self,
        content_type: String,
        body: Vec<u8>,
        redactor: &Redactor,
    ) -> Result<Value, String> {
        let text = String::from_utf8_lossy(&body);
        let says = |word| content_type.to_lowercase().contains(word);
        let is_text = says("text/") || says("charset=") || str::from_utf8(&body).is_ok();
        let mut result = if body.is_empty() {
            Value::Null
        } else if says("json") {
            serde_json::from_str(text.trim_start_matches('\u{feff}'))
                .map_err(|error| format!("answered with JSON that can't be read: {error}"))?
        } else if is_text {
            decode(&content_type, &body).into()
        } else if redactor.finds(&text) || redactor.finds(&content_type) {
            return Err("answered with a file that holds one of its secrets".into());
        } else {
            return Ok(json!(File { name: self.name.into(), content_type, bytes: body }));
        };
        redactor.value(&mut result);
        Ok(result)
    }

    fn broken(&self, error: reqwest::Error, redactor: &Redactor) -> Trouble {
        let (what, effect) = match (error.is_connect(), error.is_timeout()) {
            (true, _) => ("couldn't connect", Effect::NotTaken(None)),
            (_, true) => return self.trouble("timed out", Effect::Unknown),
            _ => ("lost its connection", Effect::Unknown),
        };
        self.trouble(&redactor.quote(what, &web::cause(error)), effect)
    }
}

fn decode<'a>(content_type: &str, body: &'a [u8]) -> Cow<'a, str> {
    let kind = content_type.parse::<Mime>().ok();
    let charset = kind.as_ref().and_then(|kind| kind.get_param(mime::CHARSET));
    let encoding = charset.and_then(|charset| Encoding::for_label(charset.as_str().as_bytes()));
    encoding.unwrap_or(UTF_8).decode(body).0
}

fn outcome_unknown(failure: Failure) -> Failure {
    let advice = "it may have had its effect, so it was not sent again; `retry: true` allows that";
    let why = format!("{}; {advice}", failure.message);
    Failure { status: failure.status, ..Failure::new("outcome_unknown", why) }
}

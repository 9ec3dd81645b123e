//! Makes an HTTP tool's request, with bounded retries under one `Idempotency-Key`.

mod request;

use std::time::Duration;

use holdline_runtime_js::Failure;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Response, StatusCode, redirect};
use serde_json::Value;

pub(super) use request::URL_COMPONENT;

use super::secrets::Redactor;
use super::{Call, Outside};
use crate::json::excerpt;
use crate::project::HttpRequest;
use crate::project::http::Method;

/// The pauses before the second and third attempts.
const BACKOFF: [Duration; 2] = [Duration::from_millis(200), Duration::from_millis(800)];
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(30);
const MOST_REDIRECTS: usize = 5;

/// Another host would get the request's secrets.
pub(super) fn same_origin_only() -> redirect::Policy {
    redirect::Policy::custom(|attempt| {
        let earlier = attempt.previous();
        let stays =
            earlier.len() <= MOST_REDIRECTS && earlier[0].origin() == attempt.url().origin();
        if stays { attempt.follow() } else { attempt.stop() }
    })
}

pub(super) struct Exchange<'a> {
    pub outside: &'a Outside,
    /// The tool's name. Errors never show the URL, which may hold a secret.
    pub name: &'a str,
    pub request: &'a HttpRequest,
    pub call: Call,
    /// Of the response, in bytes.
    pub limit: usize,
}

/// Why an attempt gave no result.
enum Trouble {
    /// It did nothing on the server, which may have said when to try again.
    NotTaken(String, Option<Duration>),
    /// It may have had its effect.
    Unknown(String),
    Final(Failure),
}

impl Exchange<'_> {
    /// `was_lost` says that an earlier attempt died with its process.
    pub async fn perform(&self, was_lost: bool) -> Result<Value, Failure> {
        let mut status = None;
        let result = self.persist(was_lost, &mut status).await;
        result.map_err(|failure| Failure { status, ..failure })
    }

    /// `status` is left as that of the last attempt's response, if it had one.
    async fn persist(&self, was_lost: bool, status: &mut Option<u16>) -> Result<Value, Failure> {
        let is_safe_to_repeat = !matches!(self.request.method, Method::Post | Method::Patch)
            || self.request.retry == Some(true);
        let unknown = |why: &str| {
            let advice =
                "it may have had its effect, so it was not sent again; `retry: true` allows that";
            Failure::new("outcome_unknown", format!("{} {why}; {advice}", self.name))
        };
        if was_lost && !is_safe_to_repeat {
            return Err(unknown("was cut off by a restart"));
        }
        let mut redactor = Redactor::default();
        let mut pauses = BACKOFF.into_iter().filter(|_| self.request.retry != Some(false));
        loop {
            let (why, retry_after) = match self.attempt(&mut redactor, status).await {
                Ok(value) => return Ok(value),
                Err(Trouble::Final(failure)) => return Err(failure),
                Err(Trouble::Unknown(why)) if !is_safe_to_repeat => return Err(unknown(&why)),
                Err(Trouble::Unknown(why)) => (why, None),
                Err(Trouble::NotTaken(why, retry_after)) => (why, retry_after),
            };
            match pauses.next().map(|pause| retry_after.unwrap_or(pause)) {
                Some(pause) if pause <= LONGEST_RETRY_AFTER => tokio::time::sleep(pause).await,
                _ => return Err(self.failure(&why)),
            }
        }
    }

    fn failure(&self, why: &str) -> Failure {
        Failure::new("http_error", format!("{} {why}", self.name))
    }

    async fn attempt(
        &self,
        redactor: &mut Redactor,
        status: &mut Option<u16>,
    ) -> Result<Value, Trouble> {
        *status = None;
        let client = self
            .outside
            .client()
            .map_err(|why| Trouble::Final(self.failure(&format!("has no HTTP client: {why}"))))?;
        let request = request::build(self.request, &self.call, &self.outside.secrets, redactor)
            .map_err(Trouble::Final)?;
        let response = client.execute(request).await.map_err(|error| broken(error, redactor))?;
        *status = Some(response.status().as_u16());

        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let (status, is_json) =
            (response.status(), header(CONTENT_TYPE).is_some_and(|kind| kind.contains("json")));
        let retry_after =
            header(RETRY_AFTER).and_then(|seconds| seconds.parse().ok()).map(Duration::from_secs);
        let mut text = String::from_utf8_lossy(&self.body(response, redactor).await?).into_owned();
        if status.is_success() && is_json && !text.is_empty() {
            let malformed = |error| {
                Trouble::Final(
                    self.failure(&format!("answered with JSON that can't be read: {error}")),
                )
            };
            let mut value =
                serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(malformed)?;
            redactor.value(&mut value);
            return Ok(value);
        }
        redactor.text(&mut text);
        let answered = format!("answered {status}: {}", excerpt(text.trim(), 300))
            .trim_end_matches([':', ' '])
            .to_owned();
        match status {
            _ if status.is_success() => Ok(if text.is_empty() { Value::Null } else { text.into() }),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => {
                Err(Trouble::NotTaken(answered, retry_after))
            }
            _ if status.is_server_error() => Err(Trouble::Unknown(answered)),
            _ if status.is_redirection() => {
                let why = format!(
                    "answered {status}; a redirect is followed only within one host, {MOST_REDIRECTS} times"
                );
                Err(Trouble::Final(self.failure(&why)))
            }
            _ => Err(Trouble::Final(self.failure(&answered))),
        }
    }

    async fn body(&self, mut response: Response, redactor: &Redactor) -> Result<Vec<u8>, Trouble> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| broken(error, redactor))? {
            body.extend(chunk);
            if body.len() > self.limit {
                return Err(Trouble::Final(Failure::too_large(
                    &format!("the answer to {}", self.name),
                    "value",
                    self.limit,
                )));
            }
        }
        Ok(body)
    }
}

pub(super) fn root_cause(error: &dyn std::error::Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}

fn broken(error: reqwest::Error, redactor: &Redactor) -> Trouble {
    let error = error.without_url();
    let mut cause = root_cause(&error);
    redactor.text(&mut cause);
    if error.is_connect() {
        Trouble::NotTaken(format!("couldn't connect: {cause}"), None)
    } else if error.is_timeout() {
        Trouble::Unknown("timed out".into())
    } else {
        Trouble::Unknown(format!("lost its connection: {cause}"))
    }
}

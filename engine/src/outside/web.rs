//! What HTTP tools and model calls have in common: the client, and how an answer is read.

use std::time::Duration;

use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::RETRY_AFTER;
use reqwest::{Client, Response, redirect};

use crate::Time;

pub const MOST_REDIRECTS: usize = 5;

pub fn client() -> reqwest::Result<Client> {
    // Another host would get the request's secrets.
    let same_origin_only = redirect::Policy::custom(|attempt| {
        let earlier = attempt.previous();
        let stays =
            earlier.len() <= MOST_REDIRECTS && earlier[0].origin() == attempt.url().origin();
        if stays { attempt.follow() } else { attempt.stop() }
    });
    Client::builder()
        .user_agent(concat!("holdline/", env!("CARGO_PKG_VERSION")))
        .redirect(same_origin_only)
        .referer(false)
        .build()
}

/// Gives `None` as soon as it has more than `limit` bytes.
pub async fn body(mut response: Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Ok(None);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Some(body))
}

/// It is a number of seconds, or a date.
pub fn retry_after(response: &Response, now: Time) -> Option<Duration> {
    let text = response.headers().get(RETRY_AFTER)?.to_str().ok()?;
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => Some(
            Time(DateTimeParser::new().parse_timestamp(text).ok()?.as_millisecond()).since(now),
        ),
    }
}

/// Without the URL, which may hold a secret.
pub fn cause(error: reqwest::Error) -> String {
    fn root(error: &dyn std::error::Error) -> String {
        error.source().map_or_else(|| error.to_string(), root)
    }
    root(&error.without_url())
}

//! The parts of a request, within limits of size and time. Each refusal is a [`Problem`].

use std::time::Duration;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use holdline_engine::{Patience, Project, Size, Span, explain};
use http_body_util::BodyExt;
use hyper::body::Body as _;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout_at};

use super::{BODY_MEMORY, Problem};
use crate::{App, Scope};

const DEFAULT_WAIT: Duration = Duration::from_secs(30);
const LONGEST_WAIT: Duration = Duration::from_mins(5);
/// A body gets this long, and then must keep up [`SLOWEST`] bytes a second.
const BODY_PATIENCE: Duration = Duration::from_secs(5);
const SLOWEST: f64 = 8192.0;
const LONGEST_SILENCE: Duration = Duration::from_secs(15);

/// A body, and its share of the memory that all bodies may take.
pub struct RawBody(pub Vec<u8>, pub OwnedSemaphorePermit);

/// A JSON body. An empty one counts as `{}`.
pub struct Body<T>(pub T, pub OwnedSemaphorePermit);

/// Room for one value at the project's limit, as base64.
pub fn largest_body(project: Option<&Project>) -> usize {
    project.map_or(0, |project| project.limits().value.0) / 5 * 7 + (1 << 20)
}

fn too_large(limit: usize) -> Problem {
    Problem::new(
        StatusCode::PAYLOAD_TOO_LARGE,
        "size_limit",
        format!("the body is larger than {}", Size(limit)),
    )
}

fn reserve(app: &App, bytes: usize) -> Result<OwnedSemaphorePermit, Problem> {
    if bytes > BODY_MEMORY / 2 {
        return Err(Problem::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "size_limit",
            "the body holds too many values",
        ));
    }
    app.capacity
        .body_bytes
        .clone()
        .try_acquire_many_owned(bytes as u32)
        .map_err(|_| Problem::overloaded())
}

impl FromRequest<App> for RawBody {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        let project = app.engine.current().await.map_err(Problem::for_strangers)?;
        let limit = largest_body(project.as_ref());
        let mut body = request.into_body();
        if body.size_hint().lower() > limit as u64 {
            return Err(too_large(limit));
        }
        let (began, mut bytes, mut share) = (Instant::now(), Vec::new(), reserve(app, 0)?);
        loop {
            let deadline =
                (began + BODY_PATIENCE + Duration::from_secs_f64(bytes.len() as f64 / SLOWEST))
                    .min(Instant::now() + LONGEST_SILENCE);
            let too_slow = |_| {
                Problem::new(StatusCode::REQUEST_TIMEOUT, "too_slow", "the body came too slowly")
            };
            let Some(frame) = timeout_at(deadline, body.frame()).await.map_err(too_slow)? else {
                return Ok(Self(bytes, share));
            };
            let frame = frame.map_err(|_| Problem::invalid("the body was cut short"))?;
            let chunk = frame.data_ref().map_or(&[][..], |chunk| chunk);
            if bytes.len() + chunk.len() > limit {
                return Err(too_large(limit));
            }
            // It is copied on its way to the store.
            share.merge(reserve(app, 4 * chunk.len())?);
            bytes.extend(chunk);
        }
    }
}

impl<T: DeserializeOwned> FromRequest<App> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &App) -> Result<Self, Problem> {
        let RawBody(bytes, mut share) = RawBody::from_request(request, app).await?;
        // Two bytes of JSON can become a whole value in memory.
        let values = bytes.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
        share.merge(reserve(app, values * size_of::<serde_json::Value>())?);

        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
        let text = if text.is_empty() { b"{}" } else { text };
        if !text.starts_with(b"{") {
            return Err(Problem::invalid("the body must be a JSON object"));
        }
        Ok(Self(serde_json::from_slice(text).map_err(|error| fault_in::<T>(text, error))?, share))
    }
}

/// Reads a bad body again, more slowly, to name the field at fault.
fn fault_in<T: DeserializeOwned>(text: &[u8], error: serde_json::Error) -> Problem {
    match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(text))
    {
        Err(located) if error.is_data() => Problem::invalid(explain(&located)),
        _ => Problem::invalid(format!("the body is not valid JSON: {error}")),
    }
}

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Path<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let path = axum::extract::Path::from_request_parts(parts, app).await;
        path.map(|path| Self(path.0)).map_err(|rejection| Problem::invalid(rejection.body_text()))
    }
}

/// The query string.
pub struct Params<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Params<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query
            .map(|query| Self(query.0))
            .map_err(|rejection| Problem::invalid(rejection.body_text()))
    }
}

/// `Idempotency-Key` and `?wait`.
pub struct Patient(pub Patience);

impl FromRequestParts<App> for Patient {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        let key = parts
            .headers
            .get("idempotency-key")
            .map(|key| String::from_utf8_lossy(key.as_bytes()).into());
        let wait = match form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes())
            .find(|(name, _)| name == "wait")
        {
            None => DEFAULT_WAIT,
            Some((_, wait)) if wait == "0" => Duration::ZERO,
            Some((_, wait)) => {
                <Span>::try_from(serde_json::Value::from(wait))
                    .map_err(|why| Problem::invalid(format!("wait: {why}")))?
                    .0
            }
        };
        Ok(Self(Patience { key, wait: Some(wait.min(LONGEST_WAIT)) }))
    }
}

/// Proof that the request's key is an admin key.
pub struct Admin;

impl FromRequestParts<App> for Admin {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        (parts.extensions.get() == Some(&Scope::Admin))
            .then_some(Self)
            .ok_or_else(|| Problem::forbidden("this needs an admin key"))
    }
}

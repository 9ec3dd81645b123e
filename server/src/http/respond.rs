//! The kinds of response.

use std::convert::Infallible;

use askama::Template;
use axum::body::Bytes;
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use holdline_engine::{Attachment, Moment, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use crate::App;

pub struct Json<T>(pub StatusCode, pub T);

impl<T> Json<T> {
    pub fn ok(value: T) -> Self {
        Self(StatusCode::OK, value)
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        let mut body = Vec::with_capacity(512);
        serde_json::to_writer(&mut body, &self.1).expect("keys are strings");
        (self.0, [(CONTENT_TYPE, HeaderValue::from_static("application/json"))], body)
            .into_response()
    }
}

pub struct Html(pub String);

impl Html {
    pub fn of(template: &impl Template) -> Self {
        Self(template.render().expect("a string takes any text"))
    }
}

impl IntoResponse for Html {
    fn into_response(self) -> Response {
        axum::response::Html(self.0).into_response()
    }
}

pub fn path_segment(text: &str) -> String {
    const KEPT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(text, KEPT).to_string()
}

/// A file that someone uploaded. Whatever it claims to be, a browser only saves it.
pub fn download((file, bytes): (Attachment, Bytes)) -> Response {
    let disposition = format!(
        "attachment; filename*=UTF-8''{}",
        path_segment(&holdline_engine::excerpt(&file.name, 200))
    );
    let headers = [
        (CONTENT_TYPE, "application/octet-stream"),
        (CONTENT_DISPOSITION, &disposition),
        (CONTENT_SECURITY_POLICY, "sandbox; default-src 'none'"),
    ];
    (headers, bytes).into_response()
}

/// A work item's timeline as it grows, from `Last-Event-ID` or else from `after`.
pub async fn follow(
    app: &App,
    item: &str,
    headers: &HeaderMap,
    after: i64,
) -> Result<impl Stream<Item = Vec<Moment>> + use<>> {
    let resumed = headers.get("last-event-id").and_then(|id| id.to_str().ok()?.parse().ok());
    let feed = app.engine.feed(item, resumed.unwrap_or(after).max(0)).await?;
    // After any trouble the stream just ends, and the client resumes it.
    Ok(stream::unfold(feed, |mut feed| async {
        feed.next().await.ok().map(|moments| (moments, feed))
    }))
}

/// What [`follow`] gives, as server-sent events.
pub fn events(
    app: &App,
    batches: impl Stream<Item = Vec<Moment>> + Send + 'static,
    event: impl Fn(&Moment) -> Option<Event> + Send + 'static,
) -> Response {
    let events = batches.flat_map(move |moments| {
        let mut events = Vec::new();
        for together in moments.chunk_by(|a, b| a.position == b.position) {
            let mut together_events: Vec<Event> = together.iter().filter_map(&event).collect();
            // Only the last has the id, so that resuming never skips the others.
            let last = together_events.pop().map(|last| last.id(together[0].position.to_string()));
            events.extend(together_events.into_iter().chain(last));
        }
        stream::iter(events)
    });
    let greeting = stream::iter([Event::default().retry(std::time::Duration::from_secs(1))]);
    let events = greeting
        .chain(events)
        .take_until(app.stopping.clone().cancelled_owned())
        .map(Ok::<_, Infallible>);
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::default()))
        .into_response()
}

//! What every request goes through: connections, admission, keys, and the headers on the way out.

mod extract;
mod pages;
mod paging;
mod problem;
mod respond;
pub mod sessions;

use std::net::{IpAddr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::Request;
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, REFERRER_POLICY, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderValue, Method};
use axum::response::{IntoResponse, Response};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;
use tower_service::Service;
use tracing::Instrument;

pub use extract::{Admin, Body, Params, Path, Patient, RawBody, largest_body};
pub use pages::{Apology, Notice};
pub use paging::Paging;
pub use problem::Problem;
pub use respond::{Html, Json, download, events, follow, path_segment};

use crate::App;

const MOST_CONNECTIONS: usize = 16_384;
const MOST_REQUESTS: usize = 2_048;
/// Work items that may have work in hand before more is refused.
const MOST_BUSY_ITEMS: usize = 8_192;
/// For all the bodies that are being read or used, once parsed.
const BODY_MEMORY: usize = 1 << 30;
const LARGEST_HEAD: usize = 64 << 10;
/// For a request's head. It is also how long an idle connection is kept.
const HEAD_PATIENCE: Duration = Duration::from_secs(15);
/// A client that takes none of its response for this long is cut off, which frees that memory.
#[cfg(target_os = "linux")]
const READER_PATIENCE: Duration = Duration::from_mins(1);

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'self'";

pub struct Capacity {
    requests: Semaphore,
    body_bytes: Arc<Semaphore>,
}

impl Default for Capacity {
    fn default() -> Self {
        Self {
            requests: Semaphore::new(MOST_REQUESTS),
            body_bytes: Semaphore::new(BODY_MEMORY).into(),
        }
    }
}

/// The address that a request came from.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

pub async fn accept(app: App, listener: TcpListener, router: Router, connections: TaskTracker) {
    let slots = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    while let Ok(slot) = slots.clone().acquire_owned().await {
        match listener.accept().await {
            Ok((stream, peer)) => {
                let connection = converse(app.clone(), router.clone(), stream, peer);
                connections.spawn(async move { (connection.await, slot) });
            }
            Err(error) => {
                tracing::warn!(%error, "can't accept a connection");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn converse(app: App, router: Router, stream: TcpStream, peer: SocketAddr) {
    stream.set_nodelay(true).ok();
    #[cfg(target_os = "linux")]
    rustix::net::sockopt::set_tcp_user_timeout(&stream, READER_PATIENCE.as_millis() as u32).ok();
    let service = service_fn(|request: hyper::Request<hyper::body::Incoming>| {
        let mut request = request.map(axum::body::Body::new);
        request.extensions_mut().insert(Peer(peer.ip()));
        // Paths can hold tokens, so only their start is logged.
        let span = tracing::debug_span!("request", method = %request.method(), path = area(request.uri().path()));
        let response = respond(&app, router.clone(), request).instrument(span);
        async { Ok::<_, std::convert::Infallible>(response.await) }
    });
    let mut builder = http1::Builder::new();
    builder
        .timer(TokioTimer::new())
        .header_read_timeout(HEAD_PATIENCE)
        .max_header_size(LARGEST_HEAD);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    if app.stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        connection.await.ok();
    }
}

/// The first segment of a path.
fn area(path: &str) -> &str {
    path.split('/').nth(1).unwrap_or_default()
}

async fn respond(app: &App, router: Router, request: Request) -> Response {
    let began = Instant::now();
    let mut response = admit(app, router, request).await.into_response();
    let headers = response.headers_mut();
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    if headers.get("content-type").is_none_or(|kind| kind != "application/json") {
        headers.entry(CONTENT_SECURITY_POLICY).or_insert(HeaderValue::from_static(POLICY));
        headers.insert(REFERRER_POLICY, HeaderValue::from_static("no-referrer"));
    }
    app.metrics.observe(response.status(), began.elapsed());
    tracing::debug!(status = response.status().as_u16(), "answered");
    response
}

async fn admit(app: &App, mut router: Router, mut request: Request) -> Result<Response, Problem> {
    let _slot = app.capacity.requests.try_acquire().map_err(|_| Problem::overloaded())?;
    let is_stop = ["/cancel", "/close"].iter().any(|action| request.uri().path().ends_with(action));
    if request.method() == Method::POST && !is_stop && app.engine.busy_items() > MOST_BUSY_ITEMS {
        return Err(Problem::overloaded());
    }
    let scope = sessions::scope(app, request.method(), request.headers())
        .await
        .map_err(Problem::for_strangers)?;
    match (scope, area(request.uri().path())) {
        (Some(scope), _) => _ = request.extensions_mut().insert(scope),
        // These are open, or take a token of their own.
        (None, "healthz" | "openapi.json" | "assets" | "chat" | "forms" | "favicon.ico") => {}
        (None, "" | "console") if request.method().is_safe() => return Ok(pages::sign_in_page()),
        (None, _) => return Err(Problem::unauthorized()),
    }
    Ok(router.call(request).await.into_response())
}

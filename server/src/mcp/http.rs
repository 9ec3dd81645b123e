//! `/mcp`. Clients from before 2026-07-28 have sessions, which the store keeps over a restart.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use axum::Router;
use axum::body::Body;
use axum::extract::{FromRequest, Request, State};
use axum::http::Method;
use axum::response::Response;
use axum::routing::any;
use futures_util::StreamExt;
use holdline_engine::{Engine, Records};
use rmcp::model::InitializeRequestParams;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::session::{
    SessionState, SessionStore, SessionStoreError,
};
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::Handler;
use crate::http::{Problem, RawBody};
use crate::{App, Scope};

/// After this, a client is told to open a new session.
const SESSION_LIFETIME: Duration = Duration::from_hours(30 * 24);
/// After this, a silent session leaves memory, and a question that it has open is withdrawn.
const SESSION_SILENCE: Duration = Duration::from_mins(30);
/// Each new session clears the dead among this many others.
const SWEEP: u32 = 8;

type Service = StreamableHttpService<Handler, LocalSessionManager>;

pub fn routes(app: &App) -> Router<App> {
    let mut config = StreamableHttpServerConfig::default();
    // Every request has shown a key, which a page that reaches us under another name doesn't have.
    config.allowed_hosts.clear();
    config.json_response = true;
    config.sse_retry = None;
    config.session_store = Some(Arc::new(Sessions(app.engine.clone())));
    // `RawBody` applies the project's limit.
    config.max_request_body_bytes = usize::MAX;
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(SESSION_SILENCE);
    sessions.session_config.sse_retry = None;

    let app = app.clone();
    let handler = move || Ok(Handler { app: app.clone(), scope: Scope::Run });
    let service = Arc::new(Service::new(handler, sessions.into(), config));
    Router::new()
        .route("/mcp", any(async move |State(app), request| serve(&service, app, request).await))
}

async fn serve(service: &Service, app: App, request: Request) -> Result<Response, Problem> {
    let (head, body) = request.into_parts();
    let is_endless = head.method == Method::GET;
    let RawBody(bytes, _share) = RawBody::from_request(Request::new(body), &app).await?;
    let response =
        service.handle(Request::from_parts(head, Body::from(bytes))).await.map(Body::new);
    if !is_endless {
        return Ok(response);
    }
    let stopping = app.stopping.clone().cancelled_owned();
    Ok(response.map(|events| Body::from_stream(events.into_data_stream().take_until(stopping))))
}

struct Sessions(Engine);

impl Sessions {
    fn records(&self) -> Records<'_> {
        self.0.store().records("mcp-session")
    }

    fn live(&self, record: &[u8]) -> Option<SessionState> {
        let (ends, opening): (i64, InitializeRequestParams) =
            serde_json::from_slice(record).ok()?;
        (self.0.clock().now().0 < ends).then(|| SessionState::new(opening))
    }
}

#[async_trait]
impl SessionStore for Sessions {
    async fn load(&self, id: &str) -> Result<Option<SessionState>, SessionStoreError> {
        Ok(self.records().get(id).await?.and_then(|record| self.live(&record)))
    }

    async fn store(&self, id: &str, state: &SessionState) -> Result<(), SessionStoreError> {
        // Ids are random, so in time this comes to them all.
        for (other, record) in self.records().list(id, SWEEP).await? {
            if self.live(&record).is_none() {
                self.delete(&other).await?;
            }
        }
        let record = ((self.0.clock().now() + SESSION_LIFETIME).0, &state.initialize_params);
        Ok(self.records().put(id, None, serde_json::to_vec(&record)?).await?)
    }

    async fn delete(&self, id: &str) -> Result<(), SessionStoreError> {
        Ok(self.records().remove(id).await.map(drop)?)
    }
}

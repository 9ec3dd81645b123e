//! Who a request is from: the holder of a key, or a browser that has signed in with one.

use std::time::Duration;

use axum::extract::State;
use axum::http::header::{AUTHORIZATION, COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::IntoResponse;
use holdline_engine::{Records, Result};

use super::Problem;
use crate::keys::{hash, new_secret};
use crate::{App, Scope};

const COOKIE_NAME: &str = "holdline_session";
const LIFETIME: Duration = Duration::from_hours(12);
/// No other site can make a browser send a header of its choosing to this one.
const OWN_PAGE_HEADER: &str = "x-holdline-page";

/// When it ends, and the hash of the key that it was opened with.
type Session = (i64, String);

fn records(app: &App) -> Records<'_> {
    app.engine.store().records("session")
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, key) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(key.trim())
}

fn session_name(headers: &HeaderMap) -> Option<String> {
    let mut cookies = headers
        .get_all(COOKIE)
        .iter()
        .filter_map(|header| header.to_str().ok())
        .flat_map(|header| header.split(';'));
    cookies
        .find_map(|cookie| cookie.trim().strip_prefix(COOKIE_NAME)?.strip_prefix('='))
        .map(|secret| hash(secret).to_string())
}

fn live_key(app: &App, session: &[u8]) -> Option<blake3::Hash> {
    let (ends, key): Session = serde_json::from_slice(session).ok()?;
    key.parse().ok().filter(|_| app.engine.clock().now().0 < ends)
}

pub fn is_from_own_page(headers: &HeaderMap) -> bool {
    headers.contains_key(OWN_PAGE_HEADER)
}

pub async fn scope(app: &App, method: &Method, headers: &HeaderMap) -> Result<Option<Scope>> {
    let key = match (bearer(headers), session_name(headers)) {
        (Some(key), _) => Some(hash(key)),
        (None, Some(name)) if method.is_safe() || is_from_own_page(headers) => {
            records(app).get(&name).await?.and_then(|session| live_key(app, &session))
        }
        _ => None,
    };
    match key {
        Some(key) => app.keys.scope(key).await,
        None => Ok(None),
    }
}

fn cookie(value: &str, lifetime: Duration, headers: &HeaderMap) -> impl IntoResponse + use<> {
    let is_https =
        headers.get("origin").is_some_and(|origin| origin.as_bytes().starts_with(b"https://"));
    let secure = if is_https { "; Secure" } else { "" };
    let cookie = format!(
        "{COOKIE_NAME}={value}; Path=/; HttpOnly; SameSite=Strict; Max-Age={}{secure}",
        lifetime.as_secs()
    );
    (StatusCode::NO_CONTENT, [(SET_COOKIE, cookie)])
}

pub async fn sign_in(
    State(app): State<App>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    let key = hash(bearer(&headers).ok_or_else(Problem::unauthorized)?);
    for (name, _) in records(&app)
        .list("", 1000)
        .await?
        .iter()
        .filter(|(_, session)| live_key(&app, session).is_none())
    {
        records(&app).remove(name).await?;
    }
    let (secret, session): (_, Session) =
        (new_secret(""), ((app.engine.clock().now() + LIFETIME).0, key.to_string()));
    records(&app)
        .put(&hash(&secret).to_hex(), None, serde_json::to_vec(&session).expect("plain fields"))
        .await?;
    Ok(cookie(&secret, LIFETIME, &headers))
}

pub async fn sign_out(
    State(app): State<App>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    records(&app).remove(&session_name(&headers).unwrap_or_default()).await?;
    Ok(cookie("", Duration::ZERO, &headers))
}

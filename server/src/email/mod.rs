//! Email, between the engine's threads and the mail library.

mod aside;
mod quoted;
mod receive;
mod send;
mod thread;

use std::time::Duration;

use axum::extract::State;
use futures_util::TryFutureExt;
use holdline_engine::{Secrets, Update};
use holdline_mail::{Mailbox, Unseen};

pub use aside::{SetAside, accept, dismiss, list, set_aside_page};
pub use send::Postbox;

use crate::App;
use crate::http::{Json, Patient, Problem, RawBody};

/// The kind and the name of the record of how far the mailbox has been read.
const BOOKMARK: &str = "imap-bookmark";

const POLL: Duration = Duration::from_secs(3);
const LEASE: Duration = Duration::from_secs(10);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

pub async fn post(
    State(app): State<App>,
    Patient(patience): Patient,
    RawBody(raw, _share): RawBody,
) -> Result<Json<Update>, Problem> {
    if raw.trim_ascii().is_empty() {
        return Err(Problem::invalid("the body must be a whole mail, as message/rfc822"));
    }
    Ok(Json::ok(receive::receive(&app, Unseen { raw, oversized: false }, patience.wait).await?))
}

/// Takes in the mail of the current revision's mailbox, if it has one.
pub async fn poll(app: App) {
    let (node, mut pause) = (crate::keys::new_secret(""), Duration::ZERO);
    loop {
        tokio::time::sleep(pause).await;
        pause = match fetch(&app, &node).await {
            Ok(()) => POLL,
            Err(why) => {
                tracing::warn!(why, "can't read the mailbox");
                (pause * 2).clamp(POLL, LONGEST_BACKOFF)
            }
        };
    }
}

async fn fetch(app: &App, node: &str) -> Result<(), String> {
    let Some(project) = app.engine.current().await.map_err(|error| error.message)? else {
        return Ok(());
    };
    let Some(url) = project.email().and_then(|email| email.imap.as_ref()) else { return Ok(()) };
    // One node reads it at a time. If two ever overlap, each mail is still stored once.
    if !app.engine.store().lease("imap", node, LEASE).await.map_err(|error| error.message)? {
        return Ok(());
    }
    let url = Secrets::default().expand(url).map_err(|failure| failure.message)?;
    let records = app.engine.store().records(BOOKMARK);
    let bookmark = records.get(BOOKMARK).await.map_err(|error| error.message)?.unwrap_or_default();
    let bookmark = String::from_utf8_lossy(&bookmark);
    let mailbox = Mailbox::new(&url).map_err(|error| error.to_string())?.after(&*bookmark);
    let largest = crate::http::largest_body(Some(&project)) as u64;
    let store = |mail| receive::receive(app, mail, Some(Duration::ZERO)).map_ok(drop);
    let fetched = mailbox.fetch_unseen(largest, store).await.map_err(|error| error.to_string())?;
    fetched
        .failures
        .iter()
        .for_each(|why| tracing::warn!(why, "a mail is left unread, to be tried again"));
    if fetched.bookmark != bookmark {
        records
            .put(BOOKMARK, None, fetched.bookmark.into())
            .await
            .map_err(|error| error.message)?;
    }
    Ok(())
}

//! Mail that was not taken as an answer. An operator can accept it as one, or dismiss it.

use axum::extract::State;
use axum::http::StatusCode;
use holdline_engine::{
    Envelope, Error, ErrorKind, File, Grant, Page, Reply, Result, Update, excerpt,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::App;
use crate::http::{Body, Json, Paging, Params, Path, Patient, Problem};

/// The kinds of record. A list reads only the small ones.
const SUMMARIES: &str = "mail";
const CONTENTS: &str = "mail-content";

/// A mail that is set aside.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SetAside {
    pub id: String,
    /// In milliseconds since the epoch.
    pub received_at: i64,
    pub reason: String,
    /// The work item whose thread it matched.
    pub item: Option<String>,
    pub conversation: Option<String>,
    pub from: String,
    pub subject: String,
    /// The start of the sender's own words.
    pub excerpt: String,
}

type Content = (String, Vec<File>, Envelope);

fn unknown() -> Error {
    Error::new(ErrorKind::NotFound, "unknown_mail", "no mail with that id is set aside")
}

fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("plain fields")
}

pub async fn set_aside(
    app: &App,
    reply: Reply,
    thread: Option<Grant>,
    reason: String,
) -> Result<()> {
    let envelope = reply.envelope.unwrap_or_default();
    let id = blake3::hash(&encode(&(&envelope.from, reply.id))).to_hex()[..24].to_owned();
    let (item, conversation) = thread.map(|thread| (thread.item, thread.conversation)).unzip();
    let (from, subject) = (
        excerpt(&envelope.from, 200),
        excerpt(envelope.subject.as_deref().unwrap_or_default(), 200),
    );
    let summary = SetAside {
        id,
        received_at: app.engine.clock().now().0,
        reason,
        item,
        conversation,
        from,
        subject,
        excerpt: excerpt(&reply.body, 2000),
    };
    let (store, content): (_, Content) =
        (app.engine.store(), (reply.body, reply.attachments, envelope));
    store.records(CONTENTS).put(&summary.id, summary.item.as_deref(), encode(&content)).await?;
    store.records(SUMMARIES).put(&summary.id, summary.item.as_deref(), encode(&summary)).await
}

async fn read<T: serde::de::DeserializeOwned>(
    app: &App,
    kind: &'static str,
    id: &str,
) -> Result<T> {
    app.engine
        .store()
        .records(kind)
        .get(id)
        .await?
        .and_then(|record| serde_json::from_slice(&record).ok())
        .ok_or_else(unknown)
}

pub async fn set_aside_page(app: &App, paging: &Paging) -> Result<Page<SetAside>, Problem> {
    let limit = paging.limit()?;
    let records = app
        .engine
        .store()
        .records(SUMMARIES)
        .list(paging.after.as_deref().unwrap_or_default(), limit)
        .await?;
    let next = records.last().filter(|_| records.len() == limit as usize).map(|(id, _)| id.clone());
    let mut data: Vec<SetAside> =
        records.iter().filter_map(|(_, record)| serde_json::from_slice(record).ok()).collect();
    data.sort_by_key(|mail| std::cmp::Reverse(mail.received_at));
    Ok(Page { data, next })
}

pub async fn list(
    State(app): State<App>,
    Params(paging): Params<Paging>,
) -> Result<Json<Page<SetAside>>, Problem> {
    set_aside_page(&app, &paging).await.map(Json::ok)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Destination {
    /// The default is the work item that it matched.
    item: Option<String>,
    conversation: Option<String>,
}

pub async fn accept(
    State(app): State<App>,
    Path(id): Path<String>,
    Patient(patience): Patient,
    Body(to, _share): Body<Destination>,
) -> Result<Json<Update>, Problem> {
    let (summary, (body, attachments, envelope)): (SetAside, Content) =
        (read(&app, SUMMARIES, &id).await?, read(&app, CONTENTS, &id).await?);
    let (item, conversation) = match to.item {
        Some(item) => (item, to.conversation),
        None => (
            summary.item.ok_or_else(|| {
                Problem::invalid("this mail matched no thread, so `item` is needed")
            })?,
            to.conversation.or(summary.conversation),
        ),
    };
    let envelope = Some(Envelope { is_accepted: true, ..envelope });
    let reply = Reply {
        body,
        conversation,
        attachments,
        envelope,
        id: Some(format!("accepted-{id}")),
        wait: patience.wait,
        ..Reply::default()
    };
    let update = app.engine.reply(&item, reply).await?;
    remove(&app, &id).await?;
    Ok(Json::ok(update))
}

pub async fn dismiss(
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    remove(&app, &id).await?.then_some(StatusCode::NO_CONTENT).ok_or_else(|| unknown().into())
}

async fn remove(app: &App, id: &str) -> Result<bool> {
    app.engine.store().records(CONTENTS).remove(id).await?;
    app.engine.store().records(SUMMARIES).remove(id).await
}

//! Pages for the outside party: the hosted chat, and the form that a mail links to. Each takes a
//! token that is good for one conversation, and shows nothing else of the work item.

mod bubble;
mod form_page;
mod rates;

use std::time::Duration;

use askama::Template;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use holdline_engine::{File, Grant, Happened, Moment, Project, Purpose, Reply, Start};
use serde::Deserialize;
use serde_json::json;

pub use rates::Rates;

use crate::forms::Form;
use crate::http::{self, Apology, Body, Html, Json, Path, Peer, Problem, download, sessions};
use crate::{App, Scope};
use bubble::Bubble;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/chat", get(welcome).post(start))
        .route("/chat/{token}", get(page))
        .route("/chat/{token}/events", get(events))
        .route("/chat/{token}/messages", post(send))
        .route("/chat/{token}/end", post(end))
        .route("/chat/{token}/files/{message}/{index}", get(file))
        .route("/forms/{token}", get(form_page::show).post(form_page::submit))
}

#[derive(Template)]
#[template(path = "chat.html")]
struct ChatPage<'a> {
    title: &'a str,
    /// Absent before a conversation has begun.
    chat: Option<Chat<'a>>,
}

struct Chat<'a> {
    token: &'a str,
    /// An id that is before every message.
    first: &'a str,
    may_end: bool,
    has_reusable_forms: bool,
}

fn title<'a>(project: &'a Project, conversation: &str) -> &'a str {
    project.conversation(conversation).from_display_name.as_deref().unwrap_or("Chat")
}

/// The conversation that `/chat` starts, if the project can have one.
pub fn hosted(project: &Project) -> Option<&str> {
    project.chat().filter(|_| project.has_steps())
}

fn open_chat(project: &Project, scope: Option<Extension<Scope>>) -> Result<&str, Problem> {
    if !project.has_public_chat() && scope.is_none() {
        return Err(Problem::forbidden(
            "this chat is not public; you need a link to your conversation",
        ));
    }
    let unfit = || {
        Problem::new(
            StatusCode::CONFLICT,
            "no_chat",
            "a hosted chat needs a project with steps and exactly one chat conversation",
        )
    };
    hosted(project).ok_or_else(unfit)
}

async fn grant(app: &App, token: &str) -> Result<Grant, Problem> {
    app.engine.grant(Purpose::Chat, token).await.map_err(Problem::for_strangers)
}

/// As [`grant`], for a request that counts towards the chat's rate.
async fn admit(app: &App, token: &str) -> Result<Grant, Problem> {
    let grant = grant(app, token).await?;
    app.rates.chat_request(token).map(|()| grant)
}

/// Ending a chat closes its work item, which is not for just any one of several parties to do.
async fn may_end(app: &App, grant: &Grant) -> holdline_engine::Result<bool> {
    Ok(hosted(&app.project().await?) == Some(&grant.conversation)
        || app.engine.item(&grant.item).await?.conversations.len() == 1)
}

async fn welcome(State(app): State<App>, scope: Option<Extension<Scope>>) -> Result<Html, Apology> {
    let project = app.project().await?;
    Ok(Html::of(&ChatPage { title: title(&project, open_chat(&project, scope)?), chat: None }))
}

async fn start(
    State(app): State<App>,
    scope: Option<Extension<Scope>>,
    Extension(peer): Extension<Peer>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let project = app.project().await.map_err(Problem::for_strangers)?;
    let conversation = open_chat(&project, scope)?;
    if headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin")
        && !sessions::is_from_own_page(&headers)
    {
        return Err(Problem::forbidden("a chat can be started only from its own page"));
    }
    app.rates.new_chat(peer, &headers)?;
    let token = async {
        let update = app
            .engine
            .start(&project, Start { wait: Some(Duration::ZERO), ..Start::steps() })
            .await?;
        app.engine.chat_token(&update.item.unwrap_or_default(), conversation).await
    };
    let url = format!("/chat/{}", token.await.map_err(Problem::for_strangers)?);
    Ok(Json(StatusCode::CREATED, json!({ "url": url })).into_response())
}

async fn page(State(app): State<App>, Path(token): Path<String>) -> Result<Html, Apology> {
    let (grant, project) = (grant(&app, &token).await?, app.project().await?);
    let chat = Chat {
        token: &token,
        first: &grant.message,
        may_end: may_end(&app, &grant).await?,
        has_reusable_forms: project.conversation(&grant.conversation).one_time_forms == Some(false),
    };
    Ok(Html::of(&ChatPage { title: title(&project, &grant.conversation), chat: Some(chat) }))
}

async fn events(
    State(app): State<App>,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let Grant { item, conversation, .. } = admit(&app, &token).await?;
    let event = move |moment: &Moment| match &moment.what {
        Happened::Message { message } if message.conversation == conversation => {
            let bubble = Bubble::of(message, &token);
            Some(Event::default().data(json!(Html::of(&bubble).0).to_string()))
        }
        Happened::Closed { .. } => Some(Event::default().event("closed").data("null")),
        _ => None,
    };
    let batches = http::follow(&app, &item, &headers, 0).await.map_err(Problem::for_strangers)?;
    Ok(http::events(&app, batches, event))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Said {
    #[serde(default)]
    body: String,
    id: Option<String>,
    in_reply_to: Option<String>,
    /// Of the form in the message that it replies to.
    fields: Option<Vec<(String, String)>>,
    #[serde(default)]
    attachments: Vec<File>,
}

/// Its body is read only once its token is known to be good.
struct Chatter(Grant);

impl axum::extract::FromRequestParts<App> for Chatter {
    type Rejection = Problem;

    async fn from_request_parts(
        parts: &mut axum::http::request::Parts,
        app: &App,
    ) -> Result<Self, Problem> {
        let Path(token) = Path::<String>::from_request_parts(parts, app).await?;
        admit(app, &token).await.map(Self)
    }
}

async fn send(
    State(app): State<App>,
    Chatter(grant): Chatter,
    Body(said, _share): Body<Said>,
) -> Result<Response, Problem> {
    let form = match (&said.fields, &said.in_reply_to) {
        (Some(fields), Some(message)) => {
            let (message, _) = app
                .engine
                .form(&Grant { message: message.clone(), ..grant.clone() })
                .await
                .map_err(Problem::for_strangers)?;
            Some(
                Form::new(&message.form.unwrap_or_default())
                    .values(fields)
                    .map_err(Problem::invalid)?,
            )
        }
        (Some(_), None) => return Err(Problem::invalid("`fields` needs its form's `inReplyTo`")),
        (None, _) => None,
    };
    let Said { body, id, in_reply_to, attachments, .. } = said;
    let reply = Reply {
        body,
        id,
        in_reply_to,
        form,
        attachments,
        wait: Some(Duration::ZERO),
        ..Reply::default().on(grant.conversation)
    };
    let update = app.engine.reply(&grant.item, reply).await.map_err(Problem::for_strangers)?;
    Ok(Json(
        StatusCode::ACCEPTED,
        json!({ "isLate": update.set_aside == Some(holdline_engine::Reason::Late) }),
    )
    .into_response())
}

async fn end(State(app): State<App>, Chatter(grant): Chatter) -> Result<StatusCode, Problem> {
    if !may_end(&app, &grant).await.map_err(Problem::for_strangers)? {
        return Err(Problem::forbidden("others take part in this request, so you can't end it"));
    }
    app.engine.close(&grant.item).await.map_err(Problem::for_strangers)?;
    Ok(StatusCode::NO_CONTENT)
}

async fn file(
    State(app): State<App>,
    Path((token, message, index)): Path<(String, String, usize)>,
) -> Result<Response, Apology> {
    let grant = admit(&app, &token).await?;
    Ok(download(app.engine.file(&grant.item, &grant.conversation, &message, index).await?))
}

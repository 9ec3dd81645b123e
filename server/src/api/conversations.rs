//! The conversational REST API.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use holdline_engine::{File, Message, Page, Reply, Secrets, Update};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Answer, updated};
use crate::App;
use crate::http::{Body, Json, Paging, Params, Path, Patient, Problem, download};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct NewMessage {
    /// It may be left out if there is a form or an attachment.
    body: Option<String>,
    /// The sender's own id. A repeat is stored once.
    id: Option<String>,
    /// The last message that the person had seen. If a question came after it, this answers nothing.
    in_reply_to: Option<String>,
    /// The values for a form.
    form: Option<Value>,
    attachments: Option<Vec<File>>,
}

impl NewMessage {
    pub fn into_reply(self) -> Result<Reply, Problem> {
        let Self { body, id, in_reply_to, form, attachments } = self;
        let attachments = attachments.unwrap_or_default();
        if body.is_none() && form.is_none() && attachments.is_empty() {
            return Err(Problem::invalid("`body` is missing"));
        }
        Ok(Reply {
            body: body.unwrap_or_default(),
            id,
            in_reply_to,
            form,
            attachments,
            ..Reply::default()
        })
    }
}

pub async fn send(
    State(app): State<App>,
    Path((item, name)): Path<(String, String)>,
    Patient(patience): Patient,
    Body(message, _share): Body<NewMessage>,
) -> Answer<Update> {
    let reply = Reply { key: patience.key, wait: patience.wait, ..message.into_reply()?.on(name) };
    Ok(updated(app.engine.reply(&item, reply).await?))
}

pub async fn list(
    State(app): State<App>,
    Path((item, name)): Path<(String, String)>,
    Params(paging): Params<Paging>,
) -> Answer<Page<Message>> {
    Ok(Json::ok(app.engine.messages(&item, &name, paging.after.as_deref(), paging.limit()?).await?))
}

pub async fn attachment(
    State(app): State<App>,
    Path((item, name, message, index)): Path<(String, String, String, usize)>,
) -> Result<Response, Problem> {
    Ok(download(app.engine.file(&item, &name, &message, index).await?))
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ChatLink {
    /// Whoever has it can read and write this conversation, and no other. It is relative unless the
    /// project sets `publicUrl`.
    chat_url: String,
}

pub async fn link(
    State(app): State<App>,
    Path((item, name)): Path<(String, String)>,
) -> Answer<ChatLink> {
    let (token, project) = (app.engine.chat_token(&item, &name).await?, app.project().await?);
    let base =
        Secrets::default().expand(project.public_url().unwrap_or_default()).map_err(|unset| {
            Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "no_public_url", unset.message)
        })?;
    Ok(Json::ok(ChatLink { chat_url: format!("{}/chat/{token}", base.trim_end_matches('/')) }))
}

//! The JSON API under `/v1`.

mod conversations;
mod items;
mod openapi;
mod runs;
mod tools;

use axum::Router;
use axum::http::StatusCode;
use holdline_engine::{Status, Update};

use crate::http::{Json, Problem};
use crate::{App, email};
use openapi::Api;

type Answer<T> = Result<Json<T>, Problem>;

pub fn routes() -> Router<App> {
    let mut api = Api::default();
    api.get("/v1/tools", "List the project's tools", tools::list);
    api.get("/v1/tools/{name}", "Read a tool, with its code and tests", tools::read);
    api.put("/v1/tools/{name}", "Check, save and deploy a tool", tools::save);
    api.delete("/v1/tools/{name}", "Delete a tool that nothing uses", tools::delete);
    api.get("/v1/tools/{name}/versions", "List a tool's versions, newest first", tools::versions);
    api.post("/v1/tools/{name}/runs", "Run a tool with no work item", runs::start_alone);
    api.post("/v1/tools/{name}/tests/run", "Run a tool's tests", tools::test);

    api.post("/v1/items", "Make a work item, and start a tool or else the steps", items::create);
    api.get("/v1/items", "List work items, newest first", items::list);
    api.get("/v1/items/{id}", "Read a work item", items::read);
    api.patch("/v1/items/{id}", "Set some of a work item's properties", items::update);
    api.delete("/v1/items/{id}", "Erase a work item", items::delete);
    api.post("/v1/items/{id}/close", "Close a work item, ending its steps and runs", items::close);
    api.post("/v1/items/{id}/runs", "Start a tool on a work item", runs::start_on_item);
    api.get("/v1/items/{id}/events", "Follow a work item's timeline", items::events);
    api.get("/v1/items/{id}/steps/{name}/messages", "Read a step's chat", items::step_chat);
    api.post(
        "/v1/items/{id}/steps/{name}/messages",
        "Write in a step's chat, as a teammate",
        items::answer_step,
    );
    api.post(
        "/v1/items/{id}/steps/{name}/finish",
        "Finish a step, as a person",
        items::finish_step,
    );

    api.get(
        "/v1/items/{id}/conversations/{name}",
        "Get the link to a conversation's hosted chat",
        conversations::link,
    );
    api.post(
        "/v1/items/{id}/conversations/{name}/messages",
        "Send the person's message",
        conversations::send,
    );
    api.get(
        "/v1/items/{id}/conversations/{name}/messages",
        "Read a thread, oldest first",
        conversations::list,
    );
    api.get(
        "/v1/items/{id}/conversations/{name}/messages/{message}/attachments/{index}",
        "Download an attachment",
        conversations::attachment,
    );

    api.get("/v1/runs", "List outermost runs, newest first", runs::list);
    api.get("/v1/runs/{id}", "Read a run", runs::read);
    api.post("/v1/runs/{id}/cancel", "End a run and all within it", runs::cancel);
    api.post("/v1/runs/{id}/retry", "Let a held run try again", runs::retry);

    api.post("/v1/email", "Take in a whole mail", email::post);
    api.get("/v1/email", "List the mail that is set aside", email::list);
    api.post("/v1/email/{id}/accept", "Accept a mail as the answer", email::accept);
    api.post("/v1/email/{id}/dismiss", "Discard a mail that is set aside", email::dismiss);
    api.into_router()
}

/// 202 says that the caller's wait ran out first. What it asked for is durable all the same.
fn updated(update: Update) -> Json<Update> {
    let is_running = update.run.as_ref().is_some_and(|run| run.status == Status::Running);
    Json(if is_running { StatusCode::ACCEPTED } else { StatusCode::OK }, update)
}

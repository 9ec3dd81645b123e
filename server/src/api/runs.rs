//! Starting, reading and stopping runs.

use axum::extract::State;
use holdline_engine::{On, Page, Patience, RunDetail, RunFilter, Start, Status, Update};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Answer, updated};
use crate::App;
use crate::http::{Body, Json, Paging, Params, Path, Patient};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Invocation {
    #[serde(default)]
    input: Value,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRun {
    tool: String,
    #[serde(default)]
    input: Value,
}

async fn start(app: &App, start: Start, Patience { key, wait }: Patience) -> Answer<Update> {
    Ok(updated(app.engine.start(&app.project().await?, Start { key, wait, ..start }).await?))
}

pub async fn start_alone(
    State(app): State<App>,
    Path(tool): Path<String>,
    Patient(patience): Patient,
    Body(call, _share): Body<Invocation>,
) -> Answer<Update> {
    start(&app, Start::tool(tool).input(call.input).on(On::Nothing), patience).await
}

pub async fn start_on_item(
    State(app): State<App>,
    Path(item): Path<String>,
    Patient(patience): Patient,
    Body(run, _share): Body<NewRun>,
) -> Answer<Update> {
    start(&app, Start::tool(run.tool).input(run.input).on(On::ExistingItem(item)), patience).await
}

#[derive(Deserialize, JsonSchema)]
pub struct Filter {
    status: Option<Status>,
    tool: Option<String>,
    item: Option<String>,
}

pub async fn list(
    State(app): State<App>,
    Params(paging): Params<Paging>,
    Params(filter): Params<Filter>,
) -> Answer<Page<RunDetail>> {
    let filter = RunFilter { status: filter.status, tool: filter.tool, item: filter.item };
    Ok(Json::ok(app.engine.runs(&filter, paging.after.as_deref(), paging.limit()?).await?))
}

pub async fn read(State(app): State<App>, Path(id): Path<String>) -> Answer<RunDetail> {
    Ok(Json::ok(app.engine.run(&id).await?))
}

pub async fn cancel(
    State(app): State<App>,
    Path(id): Path<String>,
    Patient(patience): Patient,
) -> Answer<Update> {
    Ok(updated(app.engine.cancel_with(&id, patience).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    /// Go on even though the replay makes the same calls with other arguments.
    #[serde(default)]
    accept: bool,
}

pub async fn retry(
    State(app): State<App>,
    Path(id): Path<String>,
    Patient(patience): Patient,
    Body(retry, _share): Body<Retry>,
) -> Answer<Update> {
    Ok(updated(app.engine.retry_with(&id, retry.accept, patience).await?))
}

//! Work items: the list, and each one's timeline with what an operator can do to it.

use askama::Template;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use holdline_engine::{
    Channel, Happened, Message, Moment, Page, Project, RunDetail, RunFilter, WorkItem,
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{After, Frame, PAGE, Posted};
use crate::App;
use crate::forms::Form;
use crate::http::{Apology, Body, Html, Params, Path, Problem, path_segment};

/// A page shows this many positions of a timeline, which is several hundred entries.
const POSITIONS: i64 = 3_000;

#[derive(Template)]
#[template(path = "items.html")]
struct Items {
    frame: Frame,
    page: Page<WorkItem>,
}

pub async fn list(frame: Frame, Params(from): Params<After>) -> Result<Html, Apology> {
    let page = frame.app.engine.items(None, from.after.as_deref(), PAGE).await?;
    Ok(Html::of(&Items { frame, page }))
}

#[derive(Template)]
#[template(path = "item.html")]
struct ItemPage {
    frame: Frame,
    item: WorkItem,
    /// Its path in the API. A run with no work item has none.
    api: Option<String>,
    runs: Vec<RunDetail>,
    timeline: Vec<Moment>,
    /// The position at which the page before this one ends.
    earlier: Option<i64>,
    /// Each conversation, with its hosted chat's token if it is a chat.
    conversations: Vec<(String, Option<String>)>,
    properties: Option<Form>,
}

#[derive(Deserialize)]
pub struct Through {
    through: Option<i64>,
}

pub async fn show(
    frame: Frame,
    Path(id): Path<String>,
    Params(page): Params<Through>,
) -> Result<Html, Apology> {
    let runs = frame
        .app
        .engine
        .runs(&RunFilter { item: Some(id.clone()), ..RunFilter::default() }, None, 20)
        .await?
        .data;
    render(frame, &id, runs, page).await
}

pub async fn show_run(
    frame: Frame,
    Path(id): Path<String>,
    Params(page): Params<Through>,
) -> Result<Response, Apology> {
    let run = frame.app.engine.run(&id).await?;
    match &run.item {
        Some(item) => {
            Ok(Redirect::to(&format!("/console/items/{}", path_segment(item))).into_response())
        }
        None => Ok(render(frame, &id, vec![run], page).await?.into_response()),
    }
}

async fn render(
    frame: Frame,
    id: &str,
    runs: Vec<RunDetail>,
    page: Through,
) -> Result<Html, Apology> {
    let (engine, project) = (&frame.app.engine, frame.app.engine.current().await?);
    let item = engine.item_of(id).await?;
    let through = page.through.unwrap_or(item.position).clamp(0, item.position);
    let after = (through - POSITIONS).max(0);
    let mut timeline = engine.timeline(id, after, POSITIONS as u32).await?;
    timeline.retain(|moment| moment.position <= through);

    let mut conversations = Vec::new();
    for name in &item.conversations {
        let is_chat = project
            .as_ref()
            .is_none_or(|project| project.conversation(name).channel == Channel::Chat);
        conversations.push((
            name.clone(),
            if is_chat { Some(engine.chat_token(id, name).await?) } else { None },
        ));
    }
    let api = (!item.id.is_empty()).then(|| format!("/v1/items/{}", path_segment(id)));
    let properties = project.as_ref().and_then(properties_form).filter(|_| api.is_some());
    let properties = properties.map(|form| form.showing(&item.properties.clone().into()));
    Ok(Html::of(&ItemPage {
        frame,
        item,
        api,
        runs,
        timeline,
        earlier: (after > 0).then_some(after),
        conversations,
        properties,
    }))
}

fn properties_form(project: &Project) -> Option<Form> {
    let party = json!({ "properties": { "recipients": { "type": "array", "items": { "type": "string" } } } });
    let editable =
        project.properties().0.iter().filter_map(|(name, field)| match field.is_conversation() {
            true => (project.conversation(name).channel == Channel::Email)
                .then(|| (name.clone(), party.clone())),
            false => Some((name.clone(), field.schema())),
        });
    let properties: Map<_, _> = editable.collect();
    (!properties.is_empty()).then(|| Form::new(&json!({ "properties": properties })))
}

#[derive(Deserialize)]
pub struct Edited {
    #[serde(flatten)]
    posted: Posted,
    /// The fields as they were shown. Only what the operator changed is set, since a run may have
    /// set the others meanwhile.
    before: Vec<(String, String)>,
}

pub async fn set_properties(
    State(app): State<App>,
    Path(id): Path<String>,
    Body(edited, _share): Body<Edited>,
) -> Result<StatusCode, Problem> {
    let project = app.project().await?;
    let form = properties_form(&project)
        .ok_or_else(|| Problem::invalid("the project has no properties"))?;
    let (before, after) = (
        form.values(&edited.before).unwrap_or_default(),
        form.values(&edited.posted.fields).map_err(Problem::invalid)?,
    );
    let changed = project
        .properties()
        .0
        .iter()
        .filter(|(name, _)| before[name] != after[name])
        .map(|(name, field)| match &after[name] {
            Value::Null if field.is_conversation() => (name.clone(), json!({ "recipients": [] })),
            value => (name.clone(), value.clone()),
        });
    app.engine.set_properties(&id, changed.collect()).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn message_of(moment: &Moment) -> Option<&Message> {
    match &moment.what {
        Happened::Message { message } => Some(message),
        _ => None,
    }
}

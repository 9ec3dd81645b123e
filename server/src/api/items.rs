//! Work items and their steps.

use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::Response;
use axum::response::sse::Event;
use futures_util::StreamExt;
use holdline_engine::{Happened, On, Page, Reply, Start, StepEntry, Time, Update, WorkItem};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Map, Value, json};

use super::conversations::NewMessage;
use super::{Answer, updated};
use crate::App;
use crate::http::{self, Admin, Body, Json, Paging, Params, Path, Patient, Problem, sessions};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewItem {
    /// The default is a new name.
    id: Option<String>,
    /// An email conversation takes `{ "recipients": [...] }`.
    properties: Option<Map<String, Value>>,
    /// Without this, the work item goes through the project's steps.
    tool: Option<String>,
    /// The tool's input.
    #[serde(default)]
    input: Value,
    /// The person's opening words.
    message: Option<Opening>,
    /// The conversation that `message` is on, if there are several.
    on: Option<String>,
}

#[derive(JsonSchema)]
#[schemars(untagged)]
enum Opening {
    Text(String),
    Message(NewMessage),
}

// A derived one would not say what is wrong with a message.
impl<'de> Deserialize<'de> for Opening {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::String(text) => Ok(Self::Text(text)),
            other => serde_json::from_value(other).map(Self::Message).map_err(de::Error::custom),
        }
    }
}

pub async fn create(
    State(app): State<App>,
    Patient(patience): Patient,
    Body(new, _share): Body<NewItem>,
) -> Answer<Update> {
    if new.tool.is_none() && !new.input.is_null() {
        return Err(Problem::invalid("`input` is for a `tool`; the steps take `properties`"));
    }
    let opening = new.message.map(|opening| match opening {
        Opening::Text(text) => Ok(Reply::text(text)),
        Opening::Message(message) => message.into_reply(),
    });
    let start = Start {
        tool: new.tool,
        properties: new.properties.unwrap_or_default(),
        input: new.input,
        on: new.id.map_or(On::NewItem, On::NewItemNamed),
        opening: opening.transpose()?.map(|reply| Reply { conversation: new.on, ..reply }),
        key: patience.key,
        wait: patience.wait,
    };
    Ok(Json(StatusCode::CREATED, app.engine.start(&app.project().await?, start).await?))
}

#[derive(Deserialize, JsonSchema)]
pub struct ItemFilter {
    status: Option<ItemStatus>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ItemStatus {
    Open,
    Closed,
}

pub async fn list(
    State(app): State<App>,
    Params(paging): Params<Paging>,
    Params(filter): Params<ItemFilter>,
) -> Answer<Page<WorkItem>> {
    let closed = filter.status.map(|status| status == ItemStatus::Closed);
    Ok(Json::ok(app.engine.items(closed, paging.after.as_deref(), paging.limit()?).await?))
}

pub async fn read(State(app): State<App>, Path(id): Path<String>) -> Answer<WorkItem> {
    Ok(Json::ok(app.engine.item(&id).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ItemChanges {
    /// `null` clears a property.
    properties: Map<String, Value>,
}

pub async fn update(
    State(app): State<App>,
    Path(id): Path<String>,
    Body(changes, _share): Body<ItemChanges>,
) -> Answer<WorkItem> {
    app.engine.set_properties(&id, changes.properties).await?;
    Ok(Json::ok(app.engine.item(&id).await?))
}

pub async fn delete(
    _: Admin,
    State(app): State<App>,
    Path(id): Path<String>,
) -> Result<StatusCode, Problem> {
    app.engine.delete(&id).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn close(State(app): State<App>, Path(id): Path<String>) -> Answer<WorkItem> {
    app.engine.close(&id).await?;
    Ok(Json::ok(app.engine.item(&id).await?))
}

#[derive(Deserialize, JsonSchema)]
pub struct Position {
    /// A position in the timeline, which is an event's id. `Last-Event-ID` overrides it.
    pub after: Option<i64>,
}

pub async fn events(
    State(app): State<App>,
    Path(id): Path<String>,
    Params(from): Params<Position>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let event = |moment: &_| {
        let data = json!(moment);
        Some(Event::default().event(data["type"].as_str()?).data(data.to_string()))
    };
    let batches = http::follow(&app, &id, &headers, from.after.unwrap_or_default()).await?;
    // A stream can outlive the key or the session that it was opened with.
    let asker = (app.clone(), headers);
    let batches = batches.take_while(move |_| {
        let (app, headers) = asker.clone();
        async move { matches!(sessions::scope(&app, &Method::GET, &headers).await, Ok(Some(_))) }
    });
    Ok(http::events(&app, batches, event))
}

/// One entry in a step's chat.
#[derive(Serialize, JsonSchema)]
pub struct StepMessage {
    entry: StepEntry,
    text: String,
    at: Time,
}

pub async fn step_chat(
    State(app): State<App>,
    Path((id, name)): Path<(String, String)>,
    Params(paging): Params<Paging>,
) -> Answer<Page<StepMessage>> {
    let after = paging
        .after
        .as_deref()
        .map_or(Ok(0), str::parse::<u32>)
        .map_err(|_| Problem::invalid("`after` must be the `next` of an earlier page"))?;
    let (mut page, mut position, limit) =
        (Page { data: vec![], next: None }, after.into(), paging.limit()? as usize);
    loop {
        let moments = app.engine.timeline(&id, position, 1000).await?;
        if moments.is_empty() {
            // A step that a later revision dropped still has its chat.
            if page.data.is_empty() && after == 0 {
                app.project().await?.check_step(&name)?;
            }
            return Ok(Json::ok(page));
        }
        for moment in moments {
            match moment.what {
                Happened::Step { step, .. } if step == name && page.data.len() == limit => {
                    return Ok(Json::ok(Page { next: Some(position.to_string()), ..page }));
                }
                Happened::Step { step, entry, text } if step == name => {
                    page.data.push(StepMessage { entry, text, at: moment.at })
                }
                _ => {}
            }
            position = moment.position;
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TeammateMessage {
    body: String,
}

pub async fn answer_step(
    State(app): State<App>,
    Path((id, step)): Path<(String, String)>,
    Patient(patience): Patient,
    Body(message, _share): Body<TeammateMessage>,
) -> Answer<Update> {
    Ok(updated(app.engine.answer_step(&id, &step, &message.body, patience).await?))
}

pub async fn finish_step(
    State(app): State<App>,
    Path((id, step)): Path<(String, String)>,
    Patient(patience): Patient,
) -> Answer<Update> {
    Ok(updated(app.engine.finish_step(&id, &step, patience).await?))
}

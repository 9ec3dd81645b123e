//! The project's tools, and the Builder API.

use axum::extract::{FromRequestParts, State};
use axum::http::header::{ETAG, IF_MATCH, IF_NONE_MATCH};
use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode};
use axum::response::{IntoResponse, Response};
use holdline_engine::{Definition, Fields, Page, ToolText};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::Answer;
use super::openapi::{Operation, Part};
use crate::App;
use crate::builder::versions::{self, Version};
use crate::builder::{self, Expected, TestReport};
use crate::http::{Admin, Body, Json, Paging, Params, Path, Problem};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolSummary {
    name: String,
    description: Option<String>,
    /// Absent if it takes any input.
    input_schema: Option<Value>,
    /// Absent if it may return any value.
    output_schema: Option<Value>,
}

pub async fn list(State(app): State<App>) -> Answer<Page<ToolSummary>> {
    let project = app.project().await?;
    let tools = project.tools().map(|tool| ToolSummary {
        name: tool.name.clone(),
        description: tool.manifest.description.clone(),
        input_schema: (!tool.takes_any_input).then(|| tool.manifest.inputs.schema()),
        output_schema: tool.manifest.outputs.as_ref().map(Fields::schema),
    });
    Ok(Json::ok(Page { data: tools.collect(), next: None }))
}

pub async fn read(
    _: Admin,
    State(app): State<App>,
    Path(name): Path<String>,
) -> Result<Tagged, Problem> {
    Ok(Tagged(StatusCode::OK, builder::read(&app, &name).await?))
}

pub async fn save(
    _: Admin,
    State(app): State<App>,
    Path(name): Path<String>,
    expected: Expected,
    Body(definition, _share): Body<Definition>,
) -> Result<Tagged, Problem> {
    let saved = builder::save(&app, name, expected, definition).await?;
    Ok(Tagged(if saved.is_new { StatusCode::CREATED } else { StatusCode::OK }, saved.tool))
}

pub async fn delete(
    _: Admin,
    State(app): State<App>,
    Path(name): Path<String>,
    expected: Expected,
) -> Result<StatusCode, Problem> {
    builder::delete(&app, name, expected).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn versions(
    _: Admin,
    State(app): State<App>,
    Path(name): Path<String>,
    Params(paging): Params<Paging>,
) -> Answer<Page<Version>> {
    Ok(Json::ok(versions::list(&app, &name, paging.after.as_deref(), paging.limit()?).await?))
}

pub async fn test(
    _: Admin,
    State(app): State<App>,
    Path(name): Path<String>,
) -> Answer<TestReport> {
    builder::run_tests(&app, &name).await.map(Json::ok)
}

/// A tool's definition, with its version as the `ETag`.
pub struct Tagged(StatusCode, ToolText);

impl IntoResponse for Tagged {
    fn into_response(self) -> Response {
        let Self(status, tool) = self;
        ([(ETAG, format!("\"{}\"", tool.version()))], Json(status, tool.definition()))
            .into_response()
    }
}

impl Part for Tagged {
    fn describe(operation: &mut Operation) {
        Json::<Definition>::describe(operation);
        operation.document["responses"]["2XX"]["headers"] =
            json!({ "ETag": { "schema": { "type": "string" } } });
    }
}

impl FromRequestParts<App> for Expected {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self, Problem> {
        let versions = |header: HeaderName| -> Vec<String> {
            let lists = parts.headers.get_all(header).iter();
            let tags = lists.flat_map(|list| list.to_str().unwrap_or_default().split(','));
            // A proxy that compresses marks the tag as weak, but it still names the same files.
            tags.map(|tag| tag.trim().trim_start_matches("W/").trim_matches('"').into()).collect()
        };
        Ok(Self { one_of: versions(IF_MATCH), none_of: versions(IF_NONE_MATCH) })
    }
}

impl Part for Expected {
    fn describe(operation: &mut Operation) {
        for (header, description) in [
            (
                "If-Match",
                "The `ETag` that was read. If the tool has changed since, the answer is 412.",
            ),
            ("If-None-Match", "With `*`, the answer is 412 if the tool exists."),
        ] {
            operation.parameter(
                "header",
                header,
                json!({ "type": "string", "description": description }),
            );
        }
    }
}

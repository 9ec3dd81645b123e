//! The project's tools, and their tests.

use axum::extract::State;
use axum::http::StatusCode;
use holdline_engine::testing::{Suite, TestResult};
use holdline_engine::{Fields, Page};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::Semaphore;

use super::Answer;
use crate::App;
use crate::http::{Admin, Json, Path, Problem};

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

#[derive(Serialize, JsonSchema)]
pub struct TestReport {
    pub passed: usize,
    pub failed: usize,
    pub tests: Vec<TestResult>,
}

pub async fn test(
    _: Admin,
    State(app): State<App>,
    Path(name): Path<String>,
) -> Answer<TestReport> {
    run_tests(&app, &name).await.map(Json::ok)
}

pub async fn run_tests(app: &App, tool: &str) -> Result<TestReport, Problem> {
    /// A suite takes every core.
    static ONE_AT_A_TIME: Semaphore = Semaphore::const_new(1);
    let project = app.project().await?;
    let file = format!("tools/{}.test.yaml", project.tool(tool)?.name);
    let no_folder = || {
        Problem::new(
            StatusCode::CONFLICT,
            "no_folder",
            "this node has no project folder, and so no tests",
        )
    };
    let (folder, loader) = (app.folder.clone().ok_or_else(no_folder)?, app.loader.clone());
    let turn = ONE_AT_A_TIME.acquire().await;
    let run = move || {
        let _turn = turn;
        let faulty = |problems: holdline_engine::Problems| {
            Problem::new(
                StatusCode::UNPROCESSABLE_ENTITY,
                "invalid_definition",
                problems.to_string(),
            )
        };
        let mut suite = Suite::of(&project, &loader, &folder).map_err(faulty)?;
        suite.retain(|its_file, _| its_file == file);
        Ok::<_, Problem>(suite.run(false)?)
    };
    let tests = tokio::task::spawn_blocking(run).await.expect("tests don't panic")?;
    let failed = tests.iter().filter(|test| test.failure.is_some()).count();
    Ok(TestReport { passed: tests.len() - failed, failed, tests })
}

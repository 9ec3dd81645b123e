//! What an edit must pass, and a tool's own tests.

use std::path::Path;

use axum::http::StatusCode;
use holdline_engine::testing::{Suite, TestResult};
use holdline_engine::{Loader, Problems, Project, Sources};
use schemars::JsonSchema;
use serde::Serialize;
use tokio::sync::Semaphore;

use super::{faulty, settled_sources};
use crate::App;
use crate::blocking::blocking;
use crate::http::Problem;

/// As `holdline check`: the definitions, every script and every test file.
pub async fn whole(
    loader: &Loader,
    sources: &Sources,
) -> Result<Result<Project, Problems>, Problem> {
    let (loader, sources) = (loader.clone(), sources.clone());
    let read = move || {
        let project = loader.sources(&sources)?;
        Ok((Suite::of(&project, &loader, sources.tests()).err(), project))
    };
    let (in_tests, project) = match blocking(read).await {
        Ok(read) => read,
        Err(problems) => return Ok(Err(problems)),
    };
    let mut problems = project.check_scripts().await?;
    problems.0.extend(in_tests.unwrap_or_default().0);
    Ok(problems.or(project))
}

/// Only someone with the project's files chooses where a secret goes.
pub async fn secrets_stay_put(
    app: &App,
    loader: &Loader,
    before: Sources,
    after: &Project,
) -> Result<(), Problem> {
    let routes = after.secret_routes();
    if routes.is_empty() {
        return Ok(());
    }
    let loader = loader.clone();
    let allowed = match blocking(move || loader.sources(&before)).await {
        Ok(project) => project.secret_routes(),
        Err(_) => app.project().await?.secret_routes(),
    };
    let Some((secret, host)) = routes.difference(&allowed).next() else { return Ok(()) };
    let detail = format!(
        "no tool sends the secret `{secret}` to {host} yet, and the Builder can't be the first to; \
         make this change in the project's files"
    );
    Err(Problem::new(StatusCode::FORBIDDEN, "secret_not_allowed", detail))
}

#[derive(Serialize, JsonSchema)]
pub struct TestReport {
    pub passed: usize,
    pub failed: usize,
    pub tests: Vec<TestResult>,
}

pub async fn run_tests(app: &App, tool: &str) -> Result<TestReport, Problem> {
    /// A suite takes every core.
    static ONE_AT_A_TIME: Semaphore = Semaphore::const_new(1);
    let project = app.project().await?;
    let file = format!("tools/{}.test.yaml", project.tool(tool)?.name);
    let (sources, loader) = (settled_sources(app).await?, app.loader.clone());
    let turn = ONE_AT_A_TIME.acquire().await;
    let run = move || {
        let _turn = turn;
        let tests = sources.tests().filter(|(path, _)| *path == Path::new(&file));
        Ok::<_, Problem>(Suite::of(&project, &loader, tests).map_err(faulty)?.run(false)?)
    };
    let tests = blocking(run).await?;
    let failed = tests.iter().filter(|test| test.failure.is_some()).count();
    Ok(TestReport { passed: tests.len() - failed, failed, tests })
}

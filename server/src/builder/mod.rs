//! Reads, saves, deletes and tests one tool at a time, for the API, the console and MCP.
//!
//! An edit is made to a copy of the project's files, and the whole copy is checked before anything
//! is written: to the folder, or on a node with none, to the store.

mod checks;
mod disk;
pub mod lease;
pub mod versions;

use axum::http::StatusCode;
use holdline_engine::{Definition, Engine, Loader, Problems, Project, Sources, ToolText};

pub use checks::{TestReport, run_tests};
pub use disk::FolderLock;

use crate::App;
use crate::blocking::blocking;
use crate::http::Problem;

/// The versions that an edit may replace. `*` stands for any.
#[derive(Default)]
pub struct Expected {
    /// If there are any, the tool must be at one of these.
    pub one_of: Vec<String>,
    pub none_of: Vec<String>,
}

impl Expected {
    fn check(&self, name: &str, tool: &ToolText) -> Result<(), Problem> {
        let version = tool.version();
        let is_among =
            |list: &[String]| tool.exists() && list.iter().any(|its| its == "*" || *its == version);
        if is_among(&self.none_of) {
            let detail = format!("there is already a tool `{name}`");
            return Err(Problem::new(StatusCode::PRECONDITION_FAILED, "tool_exists", detail));
        }
        if self.one_of.is_empty() || is_among(&self.one_of) { Ok(()) } else { Err(stale(name)) }
    }
}

pub struct Saved {
    pub tool: ToolText,
    pub is_new: bool,
}

pub async fn read(app: &App, name: &str) -> Result<ToolText, Problem> {
    ToolText::check_name(name)?;
    existing(app, name, settled_sources(app).await?.tool(name)).await
}

pub async fn save(
    app: &App,
    name: String,
    expected: Expected,
    definition: Definition,
) -> Result<Saved, Problem> {
    edit(app, name, expected, Some(definition)).await
}

pub async fn delete(app: &App, name: String, expected: Expected) -> Result<(), Problem> {
    edit(app, name, expected, None).await.map(drop)
}

/// Makes a project the store's current revision, and keeps its files there for the Builder.
pub async fn deploy(
    engine: &Engine,
    project: &Project,
    sources: &Sources,
) -> holdline_engine::Result<()> {
    lease::hold(engine.store(), publish(engine, project, sources)).await?
}

async fn publish(
    engine: &Engine,
    project: &Project,
    sources: &Sources,
) -> holdline_engine::Result<()> {
    engine.keep_sources(project, sources).await?;
    engine.deploy(project).await
}

/// Edits take turns, among all processes. One goes on to its end even if its caller leaves.
async fn edit(
    app: &App,
    name: String,
    expected: Expected,
    definition: Option<Definition>,
) -> Result<Saved, Problem> {
    ToolText::check_name(&name)?;
    let app = app.clone();
    let in_turn = async move {
        match &app.folder {
            Some(folder) => {
                let lock = FolderLock::to_write(folder).await.map_err(unwritable)?;
                apply(&app, Some(&lock), &name, expected, definition).await
            }
            None => {
                lease::hold(app.engine.store(), apply(&app, None, &name, expected, definition))
                    .await?
            }
        }
    };
    tokio::spawn(in_turn).await.expect("an edit doesn't panic")
}

async fn apply(
    app: &App,
    folder: Option<&FolderLock>,
    name: &str,
    expected: Expected,
    definition: Option<Definition>,
) -> Result<Saved, Problem> {
    let (before, loader) = (sources(app).await?, loader(app).await?);
    let old = before.tool(name);
    expected.check(name, &old)?;
    let new = match definition {
        Some(definition) => old.edited(definition)?,
        None => existing(app, name, old.clone()).await.map(|_| ToolText::default())?,
    };
    let mut after = before.clone();
    after.set_tool(name, &new);
    let project = match checks::whole(&loader, &after).await? {
        Ok(project) => project,
        Err(problems) if !new.exists() && checks::whole(&loader, &before).await?.is_ok() => {
            let detail = format!("`{name}` is in use. Without it:\n{problems}");
            return Err(Problem::new(StatusCode::CONFLICT, "tool_in_use", detail));
        }
        Err(problems) => return Err(faulty(problems)),
    };
    checks::secrets_stay_put(app, &loader, before, &project).await?;

    versions::keep(app, name, &old).await?;
    if let Some(folder) = folder {
        folder
            .replace(name, &old, &new)
            .await
            .map_err(unwritable)?
            .then_some(())
            .ok_or_else(|| stale(name))?;
    }
    versions::keep(app, name, &new).await?;
    match folder {
        Some(_) => deploy(&app.engine, &project, &after).await?,
        // The whole edit is under the lease already.
        None => publish(&app.engine, &project, &after).await?,
    }
    *app.faults.lock().expect("never held over a panic") = None;
    tracing::info!(revision = %project.revision(), tool = name, "deployed an edit");
    Ok(Saved { tool: new, is_new: !old.exists() })
}

async fn existing(app: &App, name: &str, tool: ToolText) -> Result<ToolText, Problem> {
    if tool.exists() {
        return Ok(tool);
    }
    app.project().await?.tool(name)?;
    let detail =
        format!("`{name}` has no files in this project; if it is imported, edit it at its source");
    Err(Problem::new(StatusCode::CONFLICT, "not_editable", detail))
}

/// The project's files, but never in the middle of a save.
async fn settled_sources(app: &App) -> Result<Sources, Problem> {
    let _lock = match &app.folder {
        Some(folder) => FolderLock::to_read(folder).await.map_err(faulty)?,
        None => None,
    };
    sources(app).await
}

async fn sources(app: &App) -> Result<Sources, Problem> {
    if let Some(folder) = app.folder.clone() {
        return blocking(move || Sources::read(&folder)).await.map_err(faulty);
    }
    let detail = "the store doesn't have the project's files; run `holdline deploy`";
    app.engine
        .sources()
        .await?
        .ok_or_else(|| Problem::new(StatusCode::CONFLICT, "not_deployed", detail))
}

/// With no folder, the choice of sandbox stays with whoever deployed the project.
async fn loader(app: &App) -> Result<Loader, Problem> {
    let runtime = match app.folder {
        Some(_) => app.loader.runtime,
        None => app.project().await?.runtime(),
    };
    Ok(Loader { runtime, ..app.loader.clone() })
}

fn faulty(problems: Problems) -> Problem {
    Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "invalid_definition", problems.to_string())
}

fn stale(name: &str) -> Problem {
    let detail =
        format!("`{name}` has changed since it was read; read it again, and redo the edit");
    Problem::new(StatusCode::PRECONDITION_FAILED, "stale_edit", detail)
}

fn unwritable(error: std::io::Error) -> Problem {
    if error.kind() == std::io::ErrorKind::InvalidFilename {
        return Problem::invalid("the tool's name is too long for a file's");
    }
    Problem::new(
        StatusCode::INTERNAL_SERVER_ERROR,
        "not_writable",
        format!("can't write files: {error}"),
    )
}

//! Finds what `run` and `try` are asked to start.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use holdline_engine::{Engine, Project, Sources, Start};
use holdline_server::FolderLock;
use serde_json::{Value, json};

use crate::args::{Shared, is_project, json_argument};

/// A tool of the project, or the script at a path.
pub async fn tool(
    shared: &Shared,
    tool: &str,
    input: Option<&str>,
) -> Result<(Engine, Project, Start)> {
    let input = input.map(|input| json_argument("--input", input)).transpose()?;
    let (project, name) = if tool.contains(['/', '.']) {
        script(shared, tool.into())?
    } else {
        (shared.read_project()?, tool.into())
    };
    project.tool(&name)?;
    Ok((shared.engine().await?, project, Start::tool(name).input(input.unwrap_or_default())))
}

fn script(shared: &Shared, path: PathBuf) -> Result<(Project, String)> {
    let in_project = shared.project.join(&path);
    let path = if !path.exists() && in_project.exists() { in_project } else { path };
    // A script in a project's `tools` folder brings that project.
    let whole = std::path::absolute(&path)?;
    let folder = whole.parent().and_then(Path::parent).filter(|folder| is_project(folder));
    let _lock = folder.map(FolderLock::wait_to_read).transpose()?;
    Ok(shared.loader().file(path)?)
}

/// The project's steps. It is deployed, since open steps follow the store's current revision.
pub async fn steps(shared: &Shared, input: Option<&str>) -> Result<(Engine, Project, Start)> {
    let input = input.map_or(Ok(json!({})), |input| json_argument("--input", input))?;
    let _lock = FolderLock::wait_to_read(&shared.project)?;
    let project = shared.loader().folder(&shared.project)?;
    if !project.has_steps() {
        let tools: Vec<_> = project.tools().map(|tool| tool.name.as_str()).take(20).collect();
        bail!(
            "the project has no steps, so name a script or one of its tools: {}",
            tools.join(", ")
        );
    }
    let Value::Object(properties) = input else {
        bail!("for the steps, --input must be an object of properties")
    };
    let engine = shared.engine().await?;
    if engine.current().await?.is_none_or(|current| current.revision() != project.revision()) {
        project.check_scripts().await?.or(())?;
        holdline_server::deploy(&engine, &project, &Sources::read(&shared.project)?).await?;
    }
    Ok((engine, project, Start { properties, ..Start::steps() }))
}

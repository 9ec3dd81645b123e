//! Finds what `run` and `try` are asked to start.

use std::path::Path;

use anyhow::{Result, bail};
use holdline_engine::{Project, Start};
use serde_json::Value;

use crate::args::{RunArgs, Shared, ToolArgs, json_argument};

impl RunArgs {
    pub fn load(&self, shared: &Shared) -> Result<(Project, Start)> {
        if let Some(tool) = self.tool.clone() {
            return ToolArgs { tool, input: self.input.clone() }.load(shared);
        }
        let project = shared.loader().folder(&shared.project)?;
        if !project.has_steps() {
            let tools: Vec<_> = project.tools().map(|tool| tool.name.as_str()).take(20).collect();
            bail!(
                "the project has no steps, so name a script or one of its tools: {}",
                tools.join(", ")
            );
        }
        let input =
            self.input.as_deref().map_or(Ok(Value::Object(Default::default())), |input| {
                json_argument("--input", input)
            })?;
        let Value::Object(properties) = input else {
            bail!("for the steps, --input must be an object of properties")
        };
        Ok((project, Start { properties, ..Start::steps() }))
    }
}

impl ToolArgs {
    pub fn load(&self, shared: &Shared) -> Result<(Project, Start)> {
        let input =
            self.input.as_deref().map(|input| json_argument("--input", input)).transpose()?;
        let (project, tool) = if self.tool.contains(['/', '.']) {
            let in_project = shared.project.join(&self.tool);
            let is_there = !Path::new(&self.tool).exists() && in_project.exists();
            shared.loader().file(if is_there { &in_project } else { Path::new(&self.tool) })?
        } else {
            (shared.loader().folder(&shared.project)?, self.tool.clone())
        };
        project.tool(&tool)?;
        Ok((project, Start::tool(tool).input(input.unwrap_or_default())))
    }
}

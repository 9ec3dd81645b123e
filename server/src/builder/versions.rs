//! Each text of a tool that the Builder has written or replaced. So neither a save that didn't
//! look first nor a deploy over a store's edits can lose anything.

use holdline_engine::{Definition, Page, Records, Result, Time, ToolText};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::App;

/// A tool as it once was.
#[derive(Serialize, JsonSchema)]
pub struct Version {
    /// The `ETag` that it had.
    etag: String,
    /// When the Builder wrote it or, if it came some other way, replaced it.
    at: Time,
    /// With its files' own text, so that a `PUT` of it brings back their comments too.
    definition: Definition,
}

/// A stored format.
#[derive(Serialize, Deserialize)]
struct Kept {
    /// Counts the tool's versions from 0.
    number: u32,
    at: i64,
    tool: ToolText,
}

impl Kept {
    /// The newest sorts first. Two nodes that draw the same number both keep theirs.
    fn cursor(&self) -> String {
        format!("{:08x}-{}", u32::MAX - self.number, self.tool.version())
    }
}

impl From<Kept> for Version {
    fn from(Kept { at, tool, .. }: Kept) -> Self {
        let etag = tool.version();
        let ToolText { code, manifest, tests } = tool;
        let tests = Some(tests.unwrap_or_default().into());
        let definition = Definition { manifest, code, tests, ..Definition::default() };
        Self { etag, at: Time(at), definition }
    }
}

fn records(app: &App) -> Records<'_> {
    app.engine.store().records("tool-version")
}

async fn kept(app: &App, name: &str, after: &str, limit: u32) -> Result<Vec<Kept>> {
    let prefix = format!("{name}/");
    let records = records(app).list(&format!("{prefix}{after}"), limit).await?;
    let its_own = records.iter().take_while(|(key, _)| key.starts_with(&prefix));
    Ok(its_own.filter_map(|(_, record)| serde_json::from_slice(record).ok()).collect())
}

pub(super) async fn keep(app: &App, name: &str, tool: &ToolText) -> Result<()> {
    let newest = kept(app, name, "", 1).await?.pop();
    if !tool.exists() || newest.as_ref().is_some_and(|newest| newest.tool == *tool) {
        return Ok(());
    }
    let number = newest.map_or(0, |newest| newest.number + 1);
    let version = Kept { number, at: app.engine.clock().now().0, tool: tool.clone() };
    let record = serde_json::to_vec(&version).expect("plain fields");
    records(app).put(&format!("{name}/{}", version.cursor()), None, record).await
}

/// Newest first. A tool that was deleted still has them.
pub async fn list(app: &App, name: &str, after: Option<&str>, limit: u32) -> Result<Page<Version>> {
    ToolText::check_name(name)?;
    let found = kept(app, name, after.unwrap_or_default(), limit + 1).await?;
    if found.is_empty() && after.is_none() {
        app.project().await?.tool(name)?;
    }
    Ok(Page::first(found, limit, Kept::cursor).map(Version::from))
}

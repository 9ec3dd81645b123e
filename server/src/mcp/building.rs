//! The Builder's operations, as tools.

use holdline_engine::{Definition, ToolText};
use rmcp::model::{CallToolResult, Tool};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::catalog::{arguments, own};
use crate::App;
use crate::builder::{self, Expected};
use crate::http::Problem;

const READ: &str = "holdline_read_tool";
const SAVE: &str = "holdline_save_tool";
const DELETE: &str = "holdline_delete_tool";
const TEST: &str = "holdline_test_tool";
pub const NAMES: [&str; 4] = [READ, SAVE, DELETE, TEST];

/// Read a tool's definition (its manifest's keys, code and tests) and its etag.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Read {
    name: String,
}

/// Check, save and deploy a tool. A fault is reported with its line, and then nothing is saved.
/// `code` is the body of an async JavaScript function, with `getInput()` and, for each name in
/// `uses`, `tools.NAME(input)`. To ask the person something, declare the input
/// `EndUserConvo: "conversation"` and write `const reply = await
/// tools.add_message_to_enduserconvo({ body: "How many?", waitMode: "waitForReply" })`. A test is
/// `{ name, input, conversation: [{ expect: "How many?" }, { reply: "3" }], output }`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Save {
    /// Letters, digits, `_` and `-`.
    name: String,
    definition: Definition,
    /// To replace a tool, the etag from reading or saving it. Leave it out for a new tool.
    etag: Option<String>,
}

/// Delete a tool and its tests, unless another tool or a step uses it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Delete {
    name: String,
    /// If this is given, a tool that has changed since is kept.
    etag: Option<String>,
}

/// Run a tool's saved tests, on a fake clock. Nothing is sent to anyone.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Test {
    name: String,
}

pub fn tools() -> [Tool; 4] {
    [
        own::<Read>(READ, true),
        own::<Save>(SAVE, false),
        own::<Delete>(DELETE, false),
        own::<Test>(TEST, true),
    ]
}

pub async fn call(app: &App, operation: &str, given: Value) -> Result<CallToolResult, Problem> {
    let shown = |tool: ToolText| json!({ "etag": tool.version(), "definition": tool.definition() });
    Ok(CallToolResult::structured(match operation {
        READ => shown(builder::read(app, &arguments::<Read>(given)?.name).await?),
        SAVE => {
            let Save { name, definition, etag } = arguments(given)?;
            // A model must not replace a tool that it has never seen.
            let none_of = Vec::from_iter(etag.is_none().then(|| "*".into()));
            let expected = Expected { one_of: Vec::from_iter(etag), none_of };
            shown(builder::save(app, name, expected, definition).await?.tool)
        }
        DELETE => {
            let Delete { name, etag } = arguments(given)?;
            let expected = Expected { one_of: Vec::from_iter(etag), ..Expected::default() };
            builder::delete(app, name.clone(), expected).await?;
            json!({ "deleted": name })
        }
        _ => json!(builder::run_tests(app, &arguments::<Test>(given)?.name).await?),
    }))
}

//! A test as it is written.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use crate::units::Span;
use crate::{File, Status};

/// One test. Wherever a value is expected, `$contains`, `$matches`, `$schema`, `$gte` and `$lte` work too.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct TestCase {
    /// The behaviour that it shows.
    pub name: String,
    /// The tool's input, or in a workflow test the first values of the properties.
    #[serde(default)]
    pub input: Value,
    /// Where the clock starts. The default is 2030-01-01T00:00:00Z.
    pub now: Option<String>,
    /// What other tools answer: the same each time, or a list with one answer for each call. `model` is a list of the model's turns.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, WrittenMock>")]
    pub mocks: IndexMap<String, Value>,
    /// With this, even if it is empty, the tool runs on a work item.
    pub conversation: Option<Vec<Entry>>,
    /// What the run returns.
    #[serde(default, deserialize_with = "even_null")]
    pub output: Option<Value>,
    /// How the run fails.
    pub error: Option<ExpectedError>,
    /// Where the run stands at the end.
    pub status: Option<Status>,
    /// The inputs of each call to these tools, in order.
    pub calls: Option<Map<String, Value>>,
    /// The lines that were logged.
    pub logs: Option<Value>,
    /// The values of these properties at the end.
    pub properties: Option<Map<String, Value>>,
    /// The step that is open at the end.
    pub step: Option<String>,
    /// The conclusions, questions and errors of all steps, in order, each as in `Error: TEXT`.
    #[serde(rename = "stepChat")]
    pub step_chat: Option<Value>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum WrittenMock {
    Always(MockAnswer),
    InTurn(Vec<MockAnswer>),
    Model(Vec<MockTurn>),
}

/// One of `call` and `say`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct MockTurn {
    /// The tool that the model calls.
    pub call: Option<String>,
    /// Its arguments.
    #[serde(default)]
    pub with: Value,
    /// Plain text, in place of a call.
    pub say: Option<String>,
    /// The step or AI tool whose turn it is. Substeps that run side by side need this.
    #[serde(rename = "for")]
    pub agent: Option<String>,
}

#[derive(Deserialize, serde::Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ExpectedError {
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    column: Option<Value>,
}

/// One of `expect`, `reply`, `submit` and `advance`, or in a workflow `answer`, `finish` and `step`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    /// The body of the conversation's next message.
    pub expect: Option<Value>,
    /// What the person writes.
    #[serde(default, deserialize_with = "text")]
    pub reply: Option<String>,
    /// The values that the person puts in the open form.
    pub submit: Option<Value>,
    /// How far the clock moves.
    pub advance: Option<Span<true>>,
    /// What a teammate writes in the step chat.
    #[serde(default, deserialize_with = "text")]
    pub answer: Option<String>,
    /// The step that a teammate finishes.
    pub finish: Option<String>,
    /// The step that must be open now.
    pub step: Option<String>,
    /// The conversation, if the work item has several. For an `answer`, the step.
    pub on: Option<String>,
    /// The id of a reply. A repeated one counts once.
    #[serde(default, deserialize_with = "text")]
    pub id: Option<String>,
    /// The files that come with a reply.
    #[serde(default)]
    pub attachments: Vec<File>,
}

/// One of `returns` and `throws`.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct MockAnswer {
    #[serde(default, deserialize_with = "even_null")]
    pub returns: Option<Value>,
    /// A message, or `{ code, message, status }`.
    pub throws: Option<Thrown>,
    /// How long it takes, on the test's clock.
    pub after: Option<Span<true>>,
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected text, or just `code`, `message` and perhaps `status`"
)]
pub(crate) enum Thrown {
    Message(String),
    Coded { code: String, message: String, status: Option<u16> },
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// YAML would read `1.50` or `007` as a number, and the person would seem to have typed another.
fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => Ok(Some(text)),
        other => Err(serde::de::Error::custom(format!("expected text; put {other} in quotes"))),
    }
}

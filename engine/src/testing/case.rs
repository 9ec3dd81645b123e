//! A test as it is written.

use std::collections::HashMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::matcher;
use crate::project::Kind;
use crate::project::document::Place;
use crate::suggest::hint;
use crate::units::Span;
use crate::{File, Problems, Project, Status, Time};

/// 2030-01-01T00:00:00Z.
const DEFAULT_NOW: Time = Time(1_893_456_000_000);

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
    now: Option<String>,
    /// What other tools answer: the same each time, or a list with one answer for each call. `model` is a list of the model's turns.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, WrittenMock>")]
    mocks: IndexMap<String, Value>,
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

pub(super) enum Mock {
    Always(MockAnswer),
    InTurn(Vec<MockAnswer>),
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

/// A test that is ready to run.
pub(super) struct Test {
    pub file: String,
    pub line: usize,
    /// Absent in a test of the project's steps.
    pub tool: Option<String>,
    pub model: Option<std::sync::Arc<[MockTurn]>>,
    pub case: TestCase,
    pub now: Time,
    pub mocks: std::sync::Arc<HashMap<String, Mock>>,
    /// The line of each entry of the conversation.
    pub entry_lines: Vec<usize>,
    /// The line of each key that says how it ends.
    pub key_lines: HashMap<&'static str, usize>,
}

impl Test {
    pub fn read(
        written: Value,
        tool: Option<&str>,
        project: &Project,
        place: Place,
        problems: &mut Problems,
    ) -> Option<Self> {
        let faults_before = problems.0.len();
        let mut case: TestCase = place.decode(written, problems)?;
        if tool.is_none() && !project.has_steps() {
            place.report(problems, "this folder is for tests of a project's steps, and there are none; a tool's tests go in tools/NAME.test.yaml");
        }
        if tool.is_none() && !(case.input.is_object() || case.input.is_null()) {
            place
                .at("input")
                .report(problems, "in a workflow test, `input` is a map of properties");
        }
        if tool.is_none() && (case.output.is_some() || case.error.is_some()) {
            place.report(problems, "a workflow has no `output` or `error`; check its `properties`, `step` or `stepChat`");
        }
        let model = case.mocks.shift_remove("model").map(|turns| {
            MockTurn::read(turns, project, place.at("mocks").at("model"), problems).into()
        });
        if problems.0.len() == faults_before {
            case.check_shape(place, problems);
        }
        case.check_expectations(place, problems);

        let called = case.calls.iter().flat_map(|calls| calls.keys()).map(|name| ("calls", name));
        for (key, name) in case.mocks.keys().map(|name| ("mocks", name)).chain(called) {
            let known = || project.all_tools().map(|tool| &tool.name);
            if !known().any(|known| known == name) {
                place
                    .at(key)
                    .at(name)
                    .report(problems, format!("there is no tool `{name}`{}", hint(name, known())));
            }
        }
        let mock = |(name, written): (String, Value)| {
            Some((name.clone(), Mock::read(written, place.at("mocks").at(name), problems)?))
        };
        let mocks = std::mem::take(&mut case.mocks)
            .into_iter()
            .filter_map(mock)
            .collect::<HashMap<_, _>>()
            .into();
        let now = case.now.as_ref().map_or(Ok(DEFAULT_NOW), |now| parse_time(now));
        let now = now.map_err(|why| place.at("now").report(problems, why)).ok()?;

        let entries = 0..case.conversation.as_ref().map_or(0, Vec::len);
        Some(Self {
            file: place.file.into(),
            line: place.line(),
            tool: tool.map(Into::into),
            model,
            entry_lines: entries.map(|index| place.at("conversation").at(index).line()).collect(),
            key_lines: [
                "output",
                "error",
                "status",
                "calls",
                "logs",
                "properties",
                "step",
                "stepChat",
            ]
            .map(|key| (key, place.at(key).line()))
            .into(),
            case,
            now,
            mocks,
        })
    }
}

fn parse_time(text: &str) -> Result<Time, String> {
    let midnight =
        || text.parse::<jiff::Timestamp>().or_else(|_| format!("{text}T00:00:00Z").parse());
    let time = midnight().map_err(|_| {
        format!("`{text}` is not a time; write it with its zone, as in 2030-01-01T09:00:00Z")
    })?;
    Ok(Time(time.as_millisecond()))
}

impl TestCase {
    fn entries(&self) -> impl Iterator<Item = (usize, &Entry)> {
        self.conversation.iter().flatten().enumerate()
    }

    fn check_shape(&self, place: Place, problems: &mut Problems) {
        for (index, entry) in self.entries() {
            let is_message = entry.reply.is_some() || entry.submit.is_some();
            let kinds = [
                entry.expect.is_some(),
                entry.reply.is_some(),
                entry.submit.is_some(),
                entry.advance.is_some(),
                entry.answer.is_some(),
                entry.finish.is_some(),
                entry.step.is_some(),
            ];
            let place = place.at("conversation").at(index);
            if kinds.into_iter().filter(|is| *is).count() != 1 {
                place.report(problems, "an entry has exactly one of `expect`, `reply`, `submit`, `advance`, `answer`, `finish` and `step`; start each with `- `");
            } else if !is_message && (entry.id.is_some() || !entry.attachments.is_empty()) {
                place.report(problems, "`id` and `attachments` go with `reply` or `submit`");
            }
        }
        if self.output.is_some() && self.error.is_some() {
            place
                .at("error")
                .report(problems, "a run ends with an `output` or an `error`, not both");
        }
        let ends = [
            self.output.is_some(),
            self.error.is_some(),
            self.status.is_some(),
            self.logs.is_some(),
            self.properties.is_some(),
            self.step.is_some(),
            self.step_chat.is_some(),
        ];
        let expects =
            self.entries().any(|(_, entry)| entry.expect.is_some() || entry.step.is_some());
        if !expects && !ends.contains(&true) && self.calls.as_ref().is_none_or(Map::is_empty) {
            place.report(problems, "this test asserts nothing; add an `expect`, `output`, `error`, `status`, `calls` or `logs`");
        }
    }

    fn check_expectations(&self, place: Place, problems: &mut Problems) {
        let error = self.error.as_ref().and_then(|error| serde_json::to_value(error).ok());
        let (calls, properties) =
            (self.calls.clone().map(Value::Object), self.properties.clone().map(Value::Object));
        for (key, expected) in [
            ("output", &self.output),
            ("error", &error),
            ("calls", &calls),
            ("logs", &self.logs),
            ("stepChat", &self.step_chat),
            ("properties", &properties),
        ] {
            expected.iter().for_each(|expected| matcher::check(expected, place.at(key), problems));
        }
        for (index, entry) in self.entries() {
            let place = place.at("conversation").at(index).at("expect");
            match &entry.expect {
                Some(expected @ (Value::Number(_) | Value::Bool(_))) => {
                    place.report(problems, format!("a message is text; put {expected} in quotes"))
                }
                Some(expected) => matcher::check(expected, place, problems),
                None => {}
            }
        }
    }
}

impl Mock {
    fn read(written: Value, place: Place, problems: &mut Problems) -> Option<Self> {
        let mut answer = |written: Value, place: Place| {
            let faults_before = problems.0.len();
            let answer: MockAnswer = place.decode(written, problems)?;
            if answer.returns.is_some() == answer.throws.is_some()
                && problems.0.len() == faults_before
            {
                place.report(problems, "a mock has exactly one of `returns` and `throws`");
            }
            Some(answer)
        };
        match written {
            Value::Array(answers) => {
                let answers = answers
                    .into_iter()
                    .enumerate()
                    .filter_map(|(index, one)| answer(one, place.at(index)));
                Some(Self::InTurn(answers.collect()))
            }
            one => answer(one, place).map(Self::Always),
        }
    }
}

impl MockTurn {
    fn read(written: Value, project: &Project, place: Place, problems: &mut Problems) -> Vec<Self> {
        let turns: Vec<Self> = place.decode(written, problems).unwrap_or_default();
        let agents = || {
            project
                .all_tools()
                .filter(|tool| matches!(tool.kind(), Kind::Agent))
                .map(|tool| &tool.name)
        };
        for (index, turn) in turns.iter().enumerate() {
            let place = place.at(index);
            if turn.call.is_some() == turn.say.is_some() {
                place.report(problems, "a model's turn has exactly one of `call` and `say`");
            }
            if let Some(name) =
                turn.agent.as_ref().filter(|name| !agents().any(|agent| agent == *name))
            {
                let why =
                    format!("there is no AI step or AI tool `{name}`{}", hint(name, agents()));
                place.at("for").report(problems, why);
            }
        }
        turns
    }
}

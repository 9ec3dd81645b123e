//! Reads a test, and refuses one that is wrong in itself or could never fail.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::matcher;
use crate::project::Kind;
use crate::project::document::{Document, Place};
use crate::project::test_file::{Entry, MockAnswer, MockTurn, TestCase};
use crate::suggest::no_such;
use crate::{Problems, Project, Time};

/// 2030-01-01T00:00:00Z.
const DEFAULT_NOW: Time = Time(1_893_456_000_000);

pub(super) enum Mock {
    Always(MockAnswer),
    InTurn(Vec<MockAnswer>),
}

/// A test that is ready to run.
pub(super) struct Test {
    written: Document,
    /// Absent in a test of the project's steps.
    pub tool: Option<String>,
    pub model: Option<Arc<[MockTurn]>>,
    pub case: TestCase,
    pub now: Time,
    pub mocks: Arc<HashMap<String, Mock>>,
}

impl Test {
    pub fn place(&self) -> Place<'_> {
        self.written.top()
    }

    pub fn read(
        written: Value,
        tool: Option<&str>,
        project: &Project,
        place: Place,
        problems: &mut Problems,
    ) -> Option<Self> {
        let faults_before = problems.0.len();
        let mut case: TestCase = place.decode(written, problems)?;
        if tool.is_none() {
            case.check_as_workflow(project, place, problems);
        }
        let model = case.mocks.shift_remove("model").map(|turns| {
            MockTurn::read(turns, project, place.at("mocks").at("model"), problems).into()
        });
        if problems.0.len() == faults_before {
            case.check_shape(place, problems);
        }
        case.check_expectations(place, problems);
        case.check_tool_names(project, place, problems);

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
        Some(Self { written: place.keep(), tool: tool.map(Into::into), model, case, now, mocks })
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

    fn check_as_workflow(&self, project: &Project, place: Place, problems: &mut Problems) {
        if !project.has_steps() {
            place.report(problems, "this folder is for tests of a project's steps, and there are none; a tool's tests go in tools/NAME.test.yaml");
        }
        if !(self.input.is_object() || self.input.is_null()) {
            place
                .at("input")
                .report(problems, "in a workflow test, `input` is a map of properties");
        }
        if self.output.is_some() || self.error.is_some() {
            place.report(problems, "a workflow has no `output` or `error`; check its `properties`, `step` or `stepChat`");
        }
    }

    fn check_tool_names(&self, project: &Project, place: Place, problems: &mut Problems) {
        let known = || project.all_tools().map(|tool| &tool.name);
        let called = self.calls.iter().flat_map(Map::keys).map(|name| ("calls", name));
        for (key, name) in self.mocks.keys().map(|name| ("mocks", name)).chain(called) {
            if !known().any(|known| known == name) {
                place.at(key).at(name).report(problems, no_such("tool", name, known()));
            }
        }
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
                place.at("for").report(problems, no_such("AI step or AI tool", name, agents()));
            }
        }
        turns
    }
}

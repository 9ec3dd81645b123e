//! Writes a real run out as a test.

use std::collections::{BTreeMap, HashMap};

use holdline_runtime_js::{Event, Failure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::matcher::conditions;
use crate::agent::ModelTurn;
use crate::ids::{RunId, Seq};
use crate::item::history::JournalEntry;
use crate::project::Kind;
use crate::project::yaml_writer::inline;
use crate::{
    Engine, Error, File, Happened, Message, Moment, Project, Result, RunDetail, Sender, Span,
    Status, Time, Tool,
};

impl Engine {
    /// A test that repeats an outermost run: its input, its conversation and timing, the answers
    /// of the tools that reached outside and of the model, and its end. It is YAML, for `tools/NAME.test.yaml`.
    pub async fn as_test(&self, run: &str) -> Result<String> {
        let detail = self.run(run).await?;
        if let Some(parent) = &detail.parent {
            return Err(Error::invalid(format!(
                "{run} is part of {parent}; only an outermost run can be a test"
            )));
        }
        let (_, item) = self.find(run).await?;
        let mut recording = Recording {
            project: self.project_of(run).await?,
            names_conversations: item.state.conversations.len() > 1,
            clock: detail.started_at,
            runs: HashMap::new(),
            input: Value::Null,
            entries: vec![],
            mocks: IndexMap::new(),
            wakes: BTreeMap::new(),
        };
        for moment in self.timeline(run, 0, u32::MAX).await? {
            let is_over =
                moment.run.as_deref() == Some(run) && matches!(moment.what, Happened::Ended { .. });
            let files = self.files_of(&detail, &moment).await?;
            if let (Happened::Model { .. }, Some(agent)) = (&moment.what, &moment.run) {
                let number = agent.parse::<RunId>()?.number;
                // The note of a turn comes just before the turn itself.
                for (_, entry) in item.history.journal(number, moment.position, Seq::MAX, 1).await?
                {
                    recording.add_turn(agent, &entry.event);
                }
            }
            if let (Happened::Started { .. }, Some(started)) = (&moment.what, &moment.run) {
                let number = started.parse::<RunId>()?.number;
                recording.note_wakes(&item.history.journal(number, 0, Seq::MAX, u32::MAX).await?);
            }
            recording.add(run, moment, files);
            if is_over {
                break;
            }
        }
        Ok(recording.write(&detail))
    }

    async fn files_of(&self, run: &RunDetail, moment: &Moment) -> Result<Vec<File>> {
        let mut files = Vec::new();
        if let (Happened::Message { message }, Some(item)) = (&moment.what, &run.item) {
            for index in (0..message.attachments.len()).filter(|_| message.from == Sender::Person) {
                let (file, bytes) =
                    self.file(item, &message.conversation, &message.id, index).await?;
                files.push(File {
                    name: file.name,
                    content_type: file.content_type,
                    bytes: bytes.into(),
                });
            }
        }
        Ok(files)
    }
}

struct Recording {
    project: Project,
    names_conversations: bool,
    /// Where the test's clock has got to.
    clock: Time,
    /// The run and those within it: when each started, and its place in its tool's mock, if it has one.
    runs: HashMap<String, (Time, Option<usize>)>,
    input: Value,
    entries: Vec<Value>,
    mocks: IndexMap<String, Vec<Value>>,
    /// When timers and timeouts fired, by position. Computing and model calls take no time in a
    /// test, so its clock moves only for these, for people and for outside calls.
    wakes: BTreeMap<Seq, Time>,
}

impl Recording {
    fn add(&mut self, root: &str, moment: Moment, files: Vec<File>) {
        let run = moment.run.unwrap_or_default();
        if let Some((_, time)) = self.wakes.extract_if(..=moment.position, |_, _| true).last() {
            self.advance_to(time);
        }
        match moment.what {
            Happened::Started { tool, input, parent }
                if run == root
                    || parent.as_ref().is_some_and(|parent| self.runs.contains_key(parent)) =>
            {
                let is_outside = |other: &Tool| {
                    other.name == tool && !matches!(other.kind(), Kind::Code | Kind::Agent)
                };
                let place = (run != root && self.project.all_tools().any(is_outside)).then(|| {
                    let answers = self.mocks.entry(tool.clone()).or_default();
                    // It stands if the call never ends.
                    answers.push(json!({ "returns": null, "after": "36500d" }));
                    answers.len() - 1
                });
                if run == root {
                    self.input = as_given(&self.project, &tool, input);
                }
                self.runs.insert(run, (moment.at, place));
            }
            Happened::Ended { tool, status, output, error, .. } if status != Status::Cancelled => {
                let Some(&(started, place)) = self.runs.get(&run) else { return };
                let Some(place) = place else {
                    // Its caller's next event is this result, which is no timeout even if it is null.
                    self.wakes.retain(|_, time| *time != moment.at || !output.is_null());
                    return;
                };
                self.advance_to(moment.at);
                let mut answer = match error {
                    Some(error) => json!({ "throws": Failure { location: None, ..error } }),
                    None => json!({ "returns": output }),
                };
                if moment.at > started {
                    answer["after"] = json!(Span::<true>(moment.at.since(started)));
                }
                self.mocks[&tool][place] = answer;
            }
            Happened::Message { message } if !self.runs.is_empty() => {
                let is_unclaimed = message.from == Sender::Person && run.is_empty();
                if is_unclaimed || self.runs.contains_key(&run) {
                    self.add_message(message, files);
                }
            }
            _ => {}
        }
    }

    fn note_wakes(&mut self, journal: &[(Seq, JournalEntry)]) {
        for [(_, before), (position, entry)] in journal.array_windows() {
            // Within a turn the clock stands still.
            let is_a_wake = match &*entry.event {
                Event::Resolve(_, result) => result.is_null(),
                event => matches!(event, Event::Timer(_)),
            };
            if is_a_wake && entry.at > before.at {
                self.wakes.insert(*position, Time(entry.at));
            }
        }
    }

    /// A mock makes one call in each turn.
    fn add_turn(&mut self, run: &str, event: &Event) {
        let Event::Resolve(_, turn) = event else { return };
        if let Some(turn) =
            ModelTurn::deserialize(turn.value()).ok().filter(|_| self.runs.contains_key(run))
        {
            let turns = self.mocks.entry("model".into()).or_default();
            turns.extend(turn.calls.is_empty().then(|| json!({ "say": turn.text })));
            turns.extend(
                turn.calls.iter().map(|call| json!({ "call": call.name, "with": call.arguments })),
            );
        }
    }

    fn add_message(&mut self, message: Message, files: Vec<File>) {
        if message.from == Sender::Person {
            self.advance_to(message.at);
        }
        let mut entry = match (message.from, message.form) {
            (Sender::Agent, _) => json!({ "expect": message.body }),
            (Sender::Person, Some(values)) => json!({ "submit": values }),
            (Sender::Person, None) => json!({ "reply": message.body }),
        };
        if self.names_conversations {
            entry["on"] = message.conversation.into();
        }
        if !files.is_empty() {
            entry["attachments"] = json!(files);
        }
        self.entries.push(entry);
    }

    fn advance_to(&mut self, time: Time) {
        if time > self.clock {
            self.entries.push(json!({ "advance": Span::<true>(time.since(self.clock)) }));
            self.clock = time;
        }
    }

    fn write(self, detail: &RunDetail) -> String {
        let mut test =
            format!("- name: {}\n", inline(&format!("repeats {}", detail.run.id).into()));
        let mut line = |indent: usize, text: String| test += &format!("{:indent$}{text}\n", "");
        line(2, format!("now: \"{}\"", detail.started_at));
        if self.input != json!({}) {
            line(2, format!("input: {}", inline(&self.input)));
        }
        if !self.mocks.is_empty() {
            line(2, "mocks:".into());
        }
        for (tool, answers) in &self.mocks {
            line(4, format!("{tool}:"));
            answers.iter().for_each(|answer| line(6, format!("- {}", inline(answer))));
        }
        // A run with no work item has entries only if its clock had to move.
        if detail.item.is_some() || !self.entries.is_empty() {
            line(2, format!("conversation:{}", if self.entries.is_empty() { " []" } else { "" }));
            for entry in &self.entries {
                let text = inline(entry);
                let is_one_key = entry.as_object().is_some_and(|keys| keys.len() == 1);
                line(4, format!("- {}", if is_one_key { &text[2..text.len() - 2] } else { &text }));
            }
        }
        let run = &detail.run;
        line(
            2,
            match (&run.error, run.status) {
                (Some(error), Status::Failed) => format!(
                    "error: {}",
                    inline(&json!({ "code": error.code, "message": error.message }))
                ),
                (_, Status::Completed) => format!("output: {}", inline(&literal(&run.output))),
                _ => "status: waiting".into(),
            },
        );
        test
    }
}

/// Protects data that looks like a matcher.
fn literal(value: &Value) -> Value {
    match value {
        _ if conditions(value).is_some() => json!({ "$equals": value }),
        Value::Array(items) => items.iter().map(literal).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| (key.clone(), literal(field))).collect()
        }
        _ => value.clone(),
    }
}

/// An input without the conversations that the engine filled in, which no test could name.
fn as_given(project: &Project, tool: &str, mut input: Value) -> Value {
    let tools = project.all_tools().filter(|other| other.name == tool);
    for (name, _) in tools.flat_map(|tool| tool.manifest.inputs.conversations()) {
        input.as_object_mut().and_then(|fields| fields.shift_remove(name));
    }
    input
}

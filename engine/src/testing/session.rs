//! Plays one test's conversation against an engine, and checks how it ends.

mod ending;
mod entries;

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::{Value, json};

use super::case::Test;
use super::matcher::{diff, matches};
use super::mocks::Mocks;
use super::{Suite, TestFailure};
use crate::{Channel, Clock, Engine, ErrorKind, Happened, Message, Moment, On, Options, Project};
use crate::{Result, Resume, Run, Start, Status, Store, WorkItem};

/// Why a session stopped early.
enum Stop {
    Failed(TestFailure),
    Broken(crate::Error),
}

impl From<crate::Error> for Stop {
    fn from(error: crate::Error) -> Self {
        if error.kind == ErrorKind::Unavailable {
            Self::Broken(error)
        } else {
            failed(error.message)
        }
    }
}

fn failed(message: impl Into<String>) -> Stop {
    Stop::Failed(TestFailure { message: message.into(), ..TestFailure::default() })
}

fn compare(what: &str, expected: &Value, actual: &Value) -> Result<(), Stop> {
    if matches(expected, actual) {
        return Ok(());
    }
    let message = format!("{what} is not what was expected");
    Err(Stop::Failed(TestFailure {
        message,
        diff: diff(expected, actual),
        ..TestFailure::default()
    }))
}

struct Session<'a> {
    project: &'a Project,
    test: &'a Test,
    engine: Engine,
    mocks: Arc<Mocks>,
    /// The id of the run under test, or in a workflow test that of the work item. Empty until it starts.
    run: String,
    item: Option<String>,
    conversations: Vec<String>,
    /// Sent, and not yet expected.
    unexpected: VecDeque<Message>,
    /// The position of the last message that is accounted for.
    seen: i64,
    /// Of the entry or key that is being checked.
    line: usize,
}

pub(super) async fn run(
    suite: &Suite,
    test: &Test,
    store: &Store,
    mocks: Arc<Mocks>,
    resume: Resume,
) -> Result<Option<TestFailure>> {
    let (clock, functions) = (Clock::fake(test.now), suite.loader.functions.clone());
    let options =
        Options { clock, functions, mailer: Some(mocks.clone()), resume, ..Options::default() };
    let mut session = Session {
        project: &suite.project,
        test,
        engine: Engine::with_stand_ins(store.clone(), options, Some(mocks.clone())),
        mocks,
        run: String::new(),
        item: None,
        conversations: vec![],
        unexpected: VecDeque::new(),
        seen: 0,
        line: test.place().line(),
    };
    match session.play().await {
        Ok(()) => Ok(None),
        Err(Stop::Broken(error)) => Err(error),
        Err(Stop::Failed(failure)) => {
            let transcript = session.transcript().await?;
            Ok(Some(TestFailure { line: session.line, transcript, ..failure }))
        }
    }
}

fn start(project: &Project, test: &Test) -> Start {
    let input = test.case.input.clone();
    let Some(tool) = &test.tool else {
        return Start {
            properties: input.as_object().cloned().unwrap_or_default(),
            ..Start::steps()
        };
    };
    if test.case.conversation.is_none() {
        return Start::tool(tool).input(input).on(On::Nothing);
    }
    // A tool's test has no way to say who is on a thread.
    let threads =
        project.conversations().iter().filter(|(_, settings)| settings.channel == Channel::Email);
    let properties = threads
        .map(|(name, _)| (name.clone(), json!({ "recipients": ["person@example.test"] })))
        .collect();
    Start { properties, ..Start::tool(tool).input(input) }
}

impl Session<'_> {
    async fn timeline(&self) -> Result<Vec<Moment>> {
        self.engine.timeline(&self.run, 0, u32::MAX).await
    }

    /// A workflow is as one run, which completes when its work item closes.
    async fn outcome(&self) -> Result<Run> {
        if self.test.tool.is_some() {
            return Ok(self.engine.run(&self.run).await?.run);
        }
        let status = if self.work_item().await?.closed_at.is_some() {
            Status::Completed
        } else {
            Status::Waiting
        };
        Ok(Run {
            id: self.run.clone(),
            tool: String::new(),
            status,
            output: Value::Null,
            error: None,
        })
    }

    async fn work_item(&self) -> Result<WorkItem> {
        self.engine.item_of(&self.run).await
    }

    async fn begin(&mut self) -> Result<()> {
        let update = self.engine.start(self.project, start(self.project, self.test)).await?;
        let run = update.run.filter(|_| self.test.tool.is_some()).map(|run| run.id);
        self.run = run.or(update.item.clone()).unwrap_or_default();
        self.item = update.item;
        if let Some(item) = &self.item {
            let threads = self.engine.read_item(item).await?.state.conversations;
            self.conversations = threads.into_iter().map(|thread| thread.name).collect();
        }
        self.note(update.messages);
        Ok(())
    }

    async fn play(&mut self) -> Result<(), Stop> {
        self.begin().await?;
        let test = self.test;
        for (index, entry) in test.case.conversation.iter().flatten().enumerate() {
            self.check_mocks()?;
            self.line = test.place().at("conversation").at(index).line();
            self.play_entry(entry).await?;
        }
        self.check_mocks()?;
        self.check_all_expected()?;
        self.check_end().await?;
        self.line = test.place().line();
        match self.mocks.unused_turns() {
            unused if unused.is_empty() => Ok(()),
            unused => Err(failed(format!(
                "these turns in `mocks.model` went unused: {}",
                unused.join(", ")
            ))),
        }
    }

    fn check_mocks(&self) -> Result<(), Stop> {
        self.mocks.fault().map_or(Ok(()), |fault| Err(failed(fault)))
    }

    async fn transcript(&self) -> Result<Vec<String>> {
        let timeline = if self.run.is_empty() { vec![] } else { self.timeline().await? };
        Ok(timeline.iter().filter_map(|moment| self.describe(moment)).collect())
    }

    fn describe(&self, moment: &Moment) -> Option<String> {
        match &moment.what {
            Happened::Message { message } | Happened::Ignored { message, .. } => {
                let on = if self.conversations.len() > 1 {
                    format!(" on {}", message.conversation)
                } else {
                    String::new()
                };
                Some(format!("{}{on}: {}", message.from, message.summary()))
            }
            Happened::Log { text, .. } => Some(format!("log: {text}")),
            Happened::Model { calls, .. } => Some(format!("model: {}", calls.join(", "))),
            Happened::Step { .. } | Happened::Updated { .. } | Happened::Closed { .. } => {
                let (kind, text) = moment.describe();
                Some(format!("{kind}: {text}"))
            }
            _ => None,
        }
    }
}

fn standing(run: &Run) -> String {
    match (&run.error, run.status) {
        (Some(error), status) => format!("the run is {status} with {error}"),
        (_, Status::Completed) => {
            format!("the run completed with {}", crate::excerpt(&run.output.to_string(), 200))
        }
        (_, status) => format!("the run is {status}"),
    }
}

//! Plays one test's conversation against an engine, and checks how it ends.

mod ending;

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::{Value, json};

use super::case::{Entry, Test};
use super::matcher::{diff, matches};
use super::mocks::Mocks;
use super::{Suite, TestFailure};
use crate::{Channel, OpenStep, Patience, StepStatus, WorkItem};
use crate::{Clock, Engine, ErrorKind, Happened, Message, Moment, On, Options, Reply, Result};
use crate::{Project, Resume, Run, Sender, Start, Status, Store, Time, Update};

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
    /// The id of the run under test, or in a workflow test that of the work item.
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
    resume: Resume,
    live: bool,
) -> Result<Option<TestFailure>> {
    let mocks = Mocks::new(test, live);
    let (clock, functions) = (Clock::fake(test.now), suite.loader.functions.clone());
    let options =
        Options { clock, functions, mailer: Some(mocks.clone()), resume, ..Options::default() };
    let engine = Engine::with_stand_ins(store.clone(), options, Some(mocks.clone()));
    let update = match engine.start(&suite.project, start(&suite.project, test)).await {
        Err(error) if error.kind != ErrorKind::Unavailable => {
            return Ok(Some(TestFailure {
                line: test.line,
                message: error.message,
                ..TestFailure::default()
            }));
        }
        update => update?,
    };

    let item = update.item.clone();
    let run = update
        .run
        .as_ref()
        .filter(|_| test.tool.is_some())
        .map(|run| run.id.clone())
        .or(item.clone())
        .unwrap_or_default();
    let conversations = match &item {
        Some(item) => engine
            .read_item(item)
            .await?
            .state
            .conversations
            .into_iter()
            .map(|thread| thread.name)
            .collect(),
        None => vec![],
    };
    let mut session = Session {
        project: &suite.project,
        test,
        engine,
        mocks,
        run,
        item,
        conversations,
        unexpected: VecDeque::new(),
        seen: 0,
        line: test.line,
    };
    session.note(update);
    match session.play().await {
        Ok(()) => Ok(None),
        Err(Stop::Broken(error)) => Err(error),
        Err(Stop::Failed(failure)) => {
            let transcript = session
                .timeline()
                .await?
                .iter()
                .filter_map(|moment| session.describe(moment))
                .collect();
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

    async fn check_step(&self, expected: &str) -> Result<(), Stop> {
        let open: Vec<_> =
            self.work_item().await?.steps.into_iter().map(|step| step.name).collect();
        if open.iter().any(|name| name == expected) {
            return Ok(());
        }
        let found = if open.is_empty() {
            "none is".into()
        } else {
            format!("the open ones are: {}", open.join(", "))
        };
        Err(failed(format!("expected the step `{expected}` to be open, but {found}")))
    }

    async fn act_as_teammate(&mut self, entry: &Entry) -> Result<(), Stop> {
        let (item, patience) = (self.work_item().await?, Patience::default());
        let needs_teammate = |step: &&OpenStep| {
            matches!(step.status, StepStatus::WaitingForTeammate | StepStatus::Failed)
        };
        let asking =
            item.steps.iter().find(needs_teammate).or(item.steps.last()).map(|step| &step.name);
        let step = entry
            .finish
            .as_ref()
            .or(entry.on.as_ref())
            .or(asking)
            .ok_or_else(|| failed("no step is open"))?;
        let update = match &entry.answer {
            Some(text) => self.engine.answer_step(&item.id, step, text, patience).await?,
            None => self.engine.finish_step(&item.id, step, patience).await?,
        };
        self.note(update);
        Ok(())
    }

    fn note(&mut self, update: Update) {
        self.note_messages(update.messages);
    }

    /// A repeated reply is told of the first one's messages again.
    fn note_messages(&mut self, messages: Vec<Message>) {
        for message in messages {
            if message.position > self.seen && message.from == Sender::Agent {
                self.seen = message.position;
                self.unexpected.push_back(message);
            }
        }
    }

    async fn play(&mut self) -> Result<(), Stop> {
        let test = self.test;
        for (entry, line) in test.case.conversation.iter().flatten().zip(&test.entry_lines) {
            self.check_mocks()?;
            self.line = *line;
            if let Some(expected) = &entry.expect {
                self.expect(entry, expected).await?;
                continue;
            }
            if let Some(step) = &entry.step {
                self.check_step(step).await?;
                continue;
            }
            self.check_all_expected()?;
            match entry.advance {
                Some(span) => self.advance_to(self.engine.clock().now() + span.0).await?,
                None if entry.answer.is_some() || entry.finish.is_some() => {
                    self.act_as_teammate(entry).await?
                }
                None => self.reply(entry).await?,
            }
        }
        self.check_mocks()?;
        self.check_all_expected()?;
        self.check_end().await?;
        self.line = test.line;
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

    fn check_all_expected(&self) -> Result<(), Stop> {
        let Some(message) = self.unexpected.front() else { return Ok(()) };
        Err(failed(format!(
            "a message was sent that the test doesn't expect: {:?} on {}",
            message.body, message.conversation
        )))
    }

    fn conversation(&self, entry: &Entry) -> Result<String, Stop> {
        let hint = |name| crate::suggest::hint(name, &self.conversations);
        match (&entry.on, &self.conversations[..]) {
            (Some(name), all) if all.contains(name) => Ok(name.clone()),
            (Some(name), _) => {
                Err(failed(format!("the work item has no conversation `{name}`{}", hint(name))))
            }
            (None, [only]) => Ok(only.clone()),
            (None, []) => Err(failed(
                "the work item has no conversation; does the tool have a Conversation input?",
            )),
            (None, _) => Err(failed(format!(
                "the work item has several conversations, so this entry needs `on`{}",
                hint("")
            ))),
        }
    }

    async fn expect(&mut self, entry: &Entry, expected: &Value) -> Result<(), Stop> {
        let conversation = self.conversation(entry)?;
        let next = self.unexpected.iter().position(|message| message.conversation == conversation);
        match next.and_then(|index| self.unexpected.remove(index)) {
            Some(message) => compare("the message", expected, &message.body.into()),
            None => Err(failed(format!(
                "expected the message {expected}, but none was sent; {}",
                standing(&self.outcome().await?)
            ))),
        }
    }

    async fn reply(&mut self, entry: &Entry) -> Result<(), Stop> {
        let reply = Reply {
            body: entry.reply.clone().unwrap_or_default(),
            conversation: Some(self.conversation(entry)?),
            id: entry.id.clone(),
            form: entry.submit.clone(),
            attachments: entry.attachments.clone(),
            ..Reply::default()
        };
        let update = self.engine.reply(self.item.as_deref().unwrap_or_default(), reply).await?;
        self.note(update);
        Ok(())
    }

    /// Visits each due time on the way.
    async fn advance_to(&mut self, end: Time) -> Result<(), Stop> {
        let clock = self.engine.clock();
        while let Some(due) =
            self.engine.find(&self.run).await?.1.state.due_at().map(Time).filter(|due| *due <= end)
        {
            clock.set(due.max(clock.now()));
            self.engine.catch_up(&self.run).await?;
        }
        clock.set(end);
        let moments = self.engine.timeline(&self.run, self.seen, u32::MAX).await?.into_iter();
        let messages = moments.filter_map(|moment| match moment.what {
            Happened::Message { message } => Some(message),
            _ => None,
        });
        self.note_messages(messages.collect());
        Ok(())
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

//! Plays one test's conversation against an engine, and checks how it ends.

use std::collections::VecDeque;
use std::sync::Arc;

use serde_json::{Value, json};

use super::case::{Entry, Test};
use super::matcher::{diff, matches};
use super::mocks::Mocks;
use super::{Suite, TestFailure};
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
    /// The run under test. Its id also leads to its work item.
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
    let mocks = Mocks::new(&test.mocks, live);
    let options = Options {
        clock: Clock::fake(test.now),
        functions: suite.loader.functions.clone(),
        resume,
        ..Options::default()
    };
    let engine = Engine::with_stand_ins(store.clone(), options, Some(mocks.stand_ins()));
    let on = if test.case.conversation.is_some() { On::NewItem } else { On::Nothing };
    let update = engine
        .start(&suite.project, Start::tool(&test.tool).input(test.case.input.clone()).on(on))
        .await?;

    let (run, item) =
        (update.run.as_ref().map(|run| run.id.clone()).unwrap_or_default(), update.item.clone());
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

impl Session<'_> {
    async fn timeline(&self) -> Result<Vec<Moment>> {
        self.engine.timeline(&self.run, 0, u32::MAX).await
    }

    async fn outcome(&self) -> Result<Run> {
        Ok(self.engine.run(&self.run).await?.run)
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
            self.check_all_expected()?;
            match entry.advance {
                Some(span) => self.advance_to(self.engine.clock().now() + span.0).await?,
                None => self.reply(entry).await?,
            }
        }
        self.check_mocks()?;
        self.check_all_expected()?;
        self.check_end().await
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

    async fn check_end(&mut self) -> Result<(), Stop> {
        let (case, run) = (&self.test.case, self.outcome().await?);
        let (key, status) = match (case.status, &case.error) {
            (Some(status), _) => ("status", status),
            (None, Some(_)) => ("error", Status::Failed),
            (None, None) => ("output", Status::Completed),
        };
        self.line = self.test.key_lines[key];
        if run.status != status {
            return Err(failed(format!("expected the run to be {status}, but {}", standing(&run))));
        }
        if let Some(expected) = &case.output {
            self.check_key("output", expected, &run.output)?;
        }
        if let Some(expected) = &case.error {
            let (expected, mut actual) = (json!(expected), json!(run.error));
            actual
                .as_object_mut()
                .into_iter()
                .for_each(|fields| fields.retain(|key, _| expected.get(key).is_some()));
            self.check_key("error", &expected, &actual)?;
        }
        if case.calls.is_none() && case.logs.is_none() {
            return Ok(());
        }
        let timeline = self.timeline().await?;
        if let Some(expected) = &case.calls {
            let actual = expected
                .iter()
                .map(|(tool, inputs)| (tool.clone(), self.calls_of(tool, inputs, &timeline)))
                .collect();
            self.check_key("calls", &Value::Object(expected.clone()), &actual)?;
        }
        let lines = timeline.into_iter().filter_map(|moment| match moment.what {
            Happened::Log { text, .. } => Some(text),
            _ => None,
        });
        case.logs
            .as_ref()
            .map_or(Ok(()), |expected| self.check_key("logs", expected, &lines.collect()))
    }

    /// The inputs of the calls to a tool. A field that the engine can fill in is left out, unless
    /// the test names it.
    fn calls_of(&self, name: &str, expected: &Value, timeline: &[Moment]) -> Value {
        let inputs = timeline.iter().filter_map(|moment| match &moment.what {
            Happened::Started { tool, input, parent: Some(_) } if tool == name => Some(input),
            _ => None,
        });
        let tool = self.project.all_tools().find(|tool| tool.name == name);
        let as_expected = |(index, input): (usize, &Value)| {
            let mut input = input.clone();
            for (key, field) in tool.iter().flat_map(|tool| &tool.manifest.inputs.0) {
                let is_filled_in = field.is_conversation()
                    || (!field.is_required()
                        && input[key] == *field.default().unwrap_or(&Value::Null));
                if is_filled_in && expected[index].get(key).is_none() {
                    input.as_object_mut().and_then(|fields| fields.shift_remove(key));
                }
            }
            input
        };
        inputs.enumerate().map(as_expected).collect()
    }

    fn check_key(&mut self, key: &str, expected: &Value, actual: &Value) -> Result<(), Stop> {
        self.line = self.test.key_lines[key];
        compare(&format!("`{key}`"), expected, actual)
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

//! A thread with one outside party: one question is open at a time, and a message answers one wait.

use std::collections::VecDeque;

use holdline_runtime_js::{Event, Failure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history::{Content, FileRef, Note, StoredMessage};
use super::run::Ending;
use super::{Alarm, Arrived, Item};
use crate::clock::Millis;
use crate::ids::{RunNo, Seq};
use crate::json::{check_size, is_default};
use crate::project::schema;
use crate::suggest::hint;
use crate::{Error, ErrorKind, File, Reply, Result, Sender};

const DAY: Millis = 24 * 60 * 60 * 1000;

/// The live part of a thread. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Conversation {
    pub name: String,
    /// In order. Only the first can be open; the others are held.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    pub waits: VecDeque<Wait>,
    /// The position of the last question.
    #[serde(skip_serializing_if = "is_default")]
    pub asked: Seq,
    /// The person's messages since then that have answered nothing.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    unclaimed: VecDeque<Seq>,
    /// When each message was sent, in the last day, since the person last wrote.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    unanswered: VecDeque<Millis>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Wait {
    pub run: RunNo,
    pub call: u32,
    /// When it opened.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<Millis>,
    /// Until it is sent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    question: Option<Box<Content>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    timeout: Option<Millis>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    form: Option<Value>,
}

/// A person's message that has been accepted, and waits its turn.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Incoming {
    conversation: usize,
    id: Option<String>,
    content: Content,
    /// The position of the message that it says it replies to.
    reply_to: Option<Seq>,
}

impl Conversation {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn open_wait(&self) -> Option<&Wait> {
        self.waits.front().filter(|wait| wait.since.is_some())
    }
}

impl Wait {
    pub fn new(run: RunNo, call: u32, question: Option<Content>, timeout: Option<Millis>) -> Self {
        let form = question.as_ref().and_then(|question| question.form.clone());
        Self { run, call, since: None, question: question.map(Box::new), timeout, form }
    }
}

impl Item {
    /// The conversation that a message is for. With no name, it must be plain which is meant.
    pub fn conversation_meant(&self, name: Option<&str>) -> Result<usize> {
        let all = &self.state.conversations;
        let names = || all.iter().map(|conversation| &conversation.name);
        let unknown = |why: String| Error::new(ErrorKind::NotFound, "unknown_conversation", why);
        if let Some(name) = name {
            let why = || {
                unknown(format!(
                    "the work item has no conversation `{name}`{}",
                    hint(name, names())
                ))
            };
            return self.conversation_named(name).ok_or_else(why);
        }
        let mut waiting = (0..all.len()).filter(|index| all[*index].open_wait().is_some());
        match (all.len(), waiting.next(), waiting.next()) {
            (0, ..) => Err(unknown("the work item has no conversation".into())),
            (1, ..) => Ok(0),
            (_, Some(only), None) => Ok(only),
            _ => {
                Err(Error::invalid(format!("say which conversation is meant{}", hint("", names()))))
            }
        }
    }

    /// Refuses a message that is past the limits.
    pub fn check_message(&self, reply: &Reply, limit: usize) -> Result<()> {
        let too_large =
            |failure: Failure| Error::new(ErrorKind::TooLarge, "size_limit", failure.message);
        if reply.body.len() > limit || reply.attachments.iter().any(|file| file.bytes.len() > limit)
        {
            return Err(too_large(Failure::too_large(
                "the message or one of its files",
                "value",
                limit,
            )));
        }
        reply
            .form
            .iter()
            .try_for_each(|form| check_size("the form", form, limit))
            .map_err(too_large)
    }

    fn incoming(&mut self, conversation: usize, reply: &Reply, reply_to: Option<Seq>) -> Incoming {
        let files = self.keep_files(conversation, reply.attachments.clone());
        let content = Content {
            body: reply.body.clone(),
            form: reply.form.clone(),
            files,
            ..Content::default()
        };
        Incoming { conversation, id: reply.id.clone(), content, reply_to }
    }

    /// Takes a person's message, to be looked at after all that came before it.
    pub fn accept_message(
        &mut self,
        ticket: Seq,
        conversation: usize,
        reply: &Reply,
        reply_to: Option<Seq>,
    ) {
        let incoming = self.incoming(conversation, reply, reply_to);
        self.arrive(Some(ticket), Arrived::Message(incoming.into()));
    }

    /// Takes the words that a new work item opens with.
    pub fn accept_opening(&mut self, conversation: usize, reply: &Reply) {
        let incoming = self.incoming(conversation, reply, None);
        self.receive(incoming);
    }

    pub(super) fn keep_files(&mut self, conversation: usize, files: Vec<File>) -> Vec<FileRef> {
        let keep = |File { name, content_type, bytes }| {
            let (file, size) = (self.next_seq(), bytes.len());
            self.history.add_file(file, conversation, bytes);
            FileRef { name, content_type, size, file }
        };
        files.into_iter().map(keep).collect()
    }

    pub(super) fn receive(&mut self, incoming: Incoming) {
        let Incoming { conversation, id, content, reply_to } = incoming;
        let mut message =
            StoredMessage { at: self.now, from: Sender::Person, run: None, id, content };
        let thread = &self.state.conversations[conversation];
        if self.project(&self.state.revision).conversation(&thread.name).disable_replies
            && thread.waits.is_empty()
        {
            let seq = self.next_seq();
            return self.history.add_note(
                seq,
                &Note::Ignored { conversation, message, reason: "replies are disabled".into() },
            );
        }

        let concerned = thread.waits.front().map(|wait| self.root(wait.run));
        let wait = thread.open_wait().filter(|_| reply_to.is_none_or(|seq| seq >= thread.asked));
        if let (Some(wait), Some(values)) = (wait, &message.content.form)
            && let Err(why) = check_submission(wait.form.as_ref(), values)
        {
            return self.note_on_receipt(|receipt| receipt.refusal = Some(why));
        }
        let answered = wait.map(|wait| (wait.run, wait.call));
        message.run = answered.map(|(run, _)| run);

        let seq = self.next_seq();
        self.history.add_message(seq, conversation, &message);
        self.note_on_receipt(|receipt| {
            (receipt.run, receipt.answered, receipt.message) =
                (concerned, answered.is_some(), Some(seq));
        });
        let thread = &mut self.state.conversations[conversation];
        thread.unanswered.clear();
        let Some((run, call)) = answered else { return thread.unclaimed.push_back(seq) };
        thread.waits.pop_front();
        self.state.timers.clear(run, Alarm::Timeout(call));
        self.deliver(run, Event::Resolve(call, message.content.answer()));
    }

    /// Sends a message. An `Err` is the breach of a limit.
    pub(super) fn post(
        &mut self,
        run: RunNo,
        conversation: usize,
        content: Content,
    ) -> Result<Seq, Failure> {
        let (allowed, now) = (self.limits(run).messages, self.now);
        let thread = &mut self.state.conversations[conversation];
        while thread.unanswered.pop_front_if(|sent| *sent <= now - DAY).is_some() {}
        if thread.unanswered.len() >= allowed {
            let why = format!(
                "{} has had {allowed} messages in 24 hours with no reply (limits.messages)",
                thread.name
            );
            return Err(Failure::new("message_limit", why));
        }
        thread.unanswered.push_back(now);

        let seq = self.next_seq();
        let message =
            StoredMessage { at: now, from: Sender::Agent, run: Some(run), id: None, content };
        self.history.add_message(seq, conversation, &message);
        self.note_on_receipt(|receipt| receipt.sent.push(seq));
        Ok(seq)
    }

    pub(super) fn queue_wait(&mut self, conversation: usize, wait: Wait) -> Result<(), Failure> {
        let waits = &mut self.state.conversations[conversation].waits;
        waits.push_back(wait);
        if waits.len() == 1 { self.open_first_wait(conversation) } else { Ok(()) }
    }

    /// Opens one wait whose turn has come, and says whether there was one. This comes only after
    /// runs have dealt with the last answer, since a run that ends must not ask any more.
    pub(super) fn ask_held_question(&mut self) -> bool {
        let ready =
            self.state.conversations.iter().enumerate().find_map(|(conversation, thread)| {
                let wait = thread.waits.front().filter(|wait| wait.since.is_none())?;
                self.run(wait.run).held.is_none().then_some((conversation, wait.run))
            });
        let Some((conversation, run)) = ready else { return false };
        if let Err(breach) = self.open_first_wait(conversation) {
            self.end(run, Ending::Failed(breach));
        }
        true
    }

    fn open_first_wait(&mut self, conversation: usize) -> Result<(), Failure> {
        let thread = &mut self.state.conversations[conversation];
        let wait = &mut thread.waits[0];
        let (run, call, timeout) = (wait.run, wait.call, wait.timeout.take());
        wait.since = Some(self.now);
        if let Some(question) = wait.question.take() {
            let asked = self.post(run, conversation, *question)?;
            let thread = &mut self.state.conversations[conversation];
            thread.asked = asked;
            thread.unclaimed.clear();
        } else if let Some(message) = thread.unclaimed.pop_front() {
            thread.waits.pop_front();
            self.deliver(run, Event::Resolve(call, Value::Null)).message = Some(message);
            return Ok(());
        }
        if let Some(timeout) = timeout {
            self.state.timers.set(run, Alarm::Timeout(call), self.now + timeout);
        }
        Ok(())
    }

    pub(super) fn time_out(&mut self, run: RunNo, call: u32) {
        for thread in &mut self.state.conversations {
            thread.waits.pop_front_if(|wait| (wait.run, wait.call) == (run, call));
        }
        self.deliver(run, Event::Resolve(call, Value::Null));
    }
}

fn check_submission(form: Option<&Value>, values: &Value) -> Result<(), String> {
    let form = form.ok_or("the open question has no form; reply to it with text")?;
    if !values.is_object() {
        return Err("a form's values must be an object".into());
    }
    schema::validate(&schema::compile(form)?, "form", values)
}

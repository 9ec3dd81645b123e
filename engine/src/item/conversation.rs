//! A thread with one outside party, on which one question is open at a time.

use std::collections::VecDeque;

use holdline_runtime_js::{Event, Failure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history::{Content, FileRef, StoredMessage};
use super::mail::MailThread;
use super::run::Ending;
use super::unclaimed::Unclaimed;
use super::{Alarm, Item};
use crate::clock::Millis;
use crate::ids::{RunNo, Seq};
use crate::json::is_default;
use crate::{File, Sender};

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
    /// The position of the last message with a form.
    #[serde(skip_serializing_if = "is_default")]
    pub form: Seq,
    #[serde(skip_serializing_if = "is_default")]
    pub unclaimed: Unclaimed,
    /// When each message was sent, in the last day, since the person last wrote.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    pub(super) unanswered: VecDeque<Millis>,
    #[serde(skip_serializing_if = "MailThread::is_unused")]
    pub mail: MailThread,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Wait {
    pub run: RunNo,
    pub call: u32,
    /// When it opened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Millis>,
    /// Until it is sent.
    #[serde(skip_serializing_if = "Option::is_none")]
    question: Option<Box<Content>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout: Option<Millis>,
    #[serde(skip_serializing_if = "is_default")]
    pub has_form: bool,
    /// It has no question of its own.
    #[serde(skip_serializing_if = "is_default")]
    pub takes_anything: bool,
}

impl Conversation {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn open_wait(&self) -> Option<&Wait> {
        self.waits.front().filter(|wait| wait.since.is_some())
    }

    /// The position of the form that values are for, if they don't say.
    pub fn form_meant(&self) -> Seq {
        if self.open_wait().is_some_and(|wait| wait.has_form) { self.asked } else { self.form }
    }
}

impl Wait {
    pub fn new(run: RunNo, call: u32, question: Option<Content>, timeout: Option<Millis>) -> Self {
        let (has_form, takes_anything) =
            (question.as_ref().is_some_and(|question| question.form.is_some()), question.is_none());
        Self {
            run,
            call,
            since: None,
            question: question.map(Box::new),
            timeout,
            has_form,
            takes_anything,
        }
    }
}

impl Item {
    pub(super) fn keep_files(&mut self, conversation: usize, files: Vec<File>) -> Vec<FileRef> {
        let keep = |File { name, content_type, bytes }| {
            let (file, size) = (self.next_seq(), bytes.len());
            self.history.add_file(file, conversation, bytes);
            FileRef { name, content_type, size, file }
        };
        files.into_iter().map(keep).collect()
    }

    /// Sends a run's message. An `Err` is the breach of a limit.
    pub(super) fn post(
        &mut self,
        run: RunNo,
        conversation: usize,
        content: Content,
    ) -> Result<Seq, Failure> {
        self.post_within(self.limits(run).messages, Some(run), conversation, content)
    }

    /// Sends one of the project's own standing messages, unless the person has had too many.
    pub(super) fn post_notice(&mut self, conversation: usize, content: Content) {
        if !self.is_email(conversation) || self.check_recipients(conversation, &[]).is_ok() {
            self.post_within(self.own_project().limits().messages, None, conversation, content)
                .ok();
        }
    }

    fn post_within(
        &mut self,
        allowed: usize,
        run: Option<RunNo>,
        conversation: usize,
        content: Content,
    ) -> Result<Seq, Failure> {
        let (now, thread) = (self.now, &mut self.state.conversations[conversation]);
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
        if content.form.is_some() {
            self.state.conversations[conversation].form = seq;
        }
        let message = StoredMessage { at: now, from: Sender::Agent, run, id: None, content };
        self.history.add_message(seq, conversation, &message);
        self.note_on_receipt(|receipt| receipt.sent.push(seq));
        self.note_activity();
        if self.is_email(conversation) {
            self.queue_letter(conversation, seq, &message.content);
        }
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
            thread.unclaimed = Unclaimed::default();
        } else if let Some(claim) = thread.unclaimed.claim_oldest() {
            thread.waits.pop_front();
            self.deliver(run, Event::Resolve(call, Value::Null.into())).claim =
                Some((conversation, claim));
            return Ok(());
        }
        if let Some(timeout) = timeout {
            self.state.timers.set(run, Alarm::Timeout(call), self.now + timeout);
        }
        Ok(())
    }

    pub(super) fn settle_open_wait(&mut self, conversation: usize, result: Result<Value, Failure>) {
        if let Some(Wait { run, call, .. }) =
            self.state.conversations[conversation].waits.pop_front()
        {
            self.state.timers.clear(run, Alarm::Timeout(call));
            self.settle(run, call, result);
        }
    }

    pub(super) fn time_out(&mut self, run: RunNo, call: u32) {
        let is_it = |thread: &Conversation| {
            thread.open_wait().is_some_and(|wait| (wait.run, wait.call) == (run, call))
        };
        if let Some(conversation) = self.state.conversations.iter().position(is_it) {
            self.settle_open_wait(conversation, Ok(Value::Null));
        }
    }
}

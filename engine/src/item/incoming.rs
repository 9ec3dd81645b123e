//! A person's message: it is stored once, and answers at most one wait.

use holdline_runtime_js::Failure;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history::{Content, Note, StoredMessage};
use super::{Arrived, Item};
use crate::ids::Seq;
use crate::json::check_size;
use crate::project::schema;
use crate::suggest::hint;
use crate::{Error, ErrorKind, Reason, Reply, Result, Sender};

/// A message that has been accepted, and waits its turn.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Incoming {
    conversation: usize,
    id: Option<String>,
    content: Content,
    /// The position of the message that it says it replies to.
    reply_to: Option<Seq>,
    /// The position of the form that its values have been checked against.
    form: Option<Seq>,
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
        let mut chats = (0..all.len()).filter(|index| !self.is_email(*index));
        match (all.len(), waiting.next(), waiting.next(), chats.next(), chats.next()) {
            (0, ..) => Err(unknown("the work item has no conversation".into())),
            (1, ..) => Ok(0),
            (_, Some(only), None, ..) | (_, None, _, Some(only), None) => Ok(only),
            _ => Err(Error::invalid(format!(
                "say which conversation is meant, with `on`{}",
                hint("", names())
            ))),
        }
    }

    /// Refuses a message that is past the limits.
    pub fn check_message(&self, reply: &Reply) -> Result<()> {
        let limit = self.own_project().limits().value.0;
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

    fn incoming(
        &mut self,
        conversation: usize,
        reply: &Reply,
        reply_to: Option<Seq>,
        form: Option<Seq>,
    ) -> Incoming {
        let files = self.keep_files(conversation, reply.attachments.clone());
        let content = Content {
            body: reply.body.clone(),
            form: reply.form.clone(),
            files,
            envelope: reply.envelope.clone(),
            ..Content::default()
        };
        Incoming { conversation, id: reply.id.clone(), content, reply_to, form }
    }

    /// Takes a person's message, to be looked at after all that came before it.
    pub fn accept_message(
        &mut self,
        ticket: Seq,
        conversation: usize,
        reply: &Reply,
        reply_to: Option<Seq>,
        form: Option<Seq>,
    ) {
        let incoming = self.incoming(conversation, reply, reply_to, form);
        self.arrive(Some(ticket), Arrived::Message(incoming.into()));
    }

    /// Takes the words that a work item opens with.
    pub fn accept_opening(&mut self, conversation: usize, reply: &Reply) {
        let incoming = self.incoming(conversation, reply, None, None);
        self.receive(incoming);
    }

    pub(super) fn receive(&mut self, incoming: Incoming) {
        let Incoming { conversation, id, content, reply_to, form } = incoming;
        let mut message =
            StoredMessage { at: self.now, from: Sender::Person, run: None, id, content };
        let thread = &self.state.conversations[conversation];
        let is_disabled = self.own_project().conversation(&thread.name).disable_replies
            && thread.waits.is_empty();
        let screened = || {
            message
                .content
                .envelope
                .as_ref()
                .and_then(|envelope| self.screen(conversation, envelope))
        };
        if let Some(reason) = is_disabled.then_some(Reason::RepliesDisabled).or_else(screened) {
            let seq = self.next_seq();
            self.note_on_receipt(|receipt| receipt.set_aside = Some(reason));
            return self.history.add_note(seq, &Note::Ignored { conversation, message, reason });
        }

        let thread = &self.state.conversations[conversation];
        let concerned = thread.waits.front().map(|wait| self.root(wait.run));
        let is_stale = reply_to.is_some_and(|seq| seq < thread.asked);
        // Values for another form than the open question's are no answer to it.
        let is_for = |has_form: bool| {
            message.content.form.is_none() || (has_form && form == Some(thread.asked))
        };
        let answered = thread
            .open_wait()
            .filter(|wait| !is_stale && (wait.takes_anything || is_for(wait.has_form)))
            .map(|wait| wait.run);
        let is_late = is_stale && thread.open_wait().is_some();
        message.run = answered;

        let seq = self.next_seq();
        self.history.add_message(seq, conversation, &message);
        self.note_activity();
        message
            .content
            .envelope
            .iter()
            .for_each(|envelope| self.add_to_thread(conversation, seq, envelope));
        self.note_on_receipt(|receipt| {
            (receipt.run, receipt.answered, receipt.message) =
                (concerned, answered.is_some(), Some(seq));
            receipt.set_aside = is_late.then_some(Reason::Late);
        });
        let thread = &mut self.state.conversations[conversation];
        thread.unanswered.clear();
        if answered.is_some() {
            self.settle_open_wait(conversation, Ok(message.content.answer()));
        } else if self.state.closed.is_some() {
            self.say_closed(conversation);
        } else {
            thread.unclaimed.add(seq);
            self.wake_readers(conversation, "A message came in.", seq);
        }
    }

    fn say_closed(&mut self, conversation: usize) {
        let body = self
            .own_project()
            .conversation(&self.state.conversations[conversation].name)
            .closed_reply
            .clone();
        if let Some(body) = body.filter(|_| self.may_say_closed(conversation)) {
            self.post_notice(conversation, Content { body, ..Content::default() });
        }
    }
}

/// Checks a form's values against its schema.
pub(crate) fn check_submission(form: Option<&Value>, values: &Value) -> Result<()> {
    let checked = match form {
        None => Err("there is no form to submit these values to; reply with text".into()),
        Some(_) if !values.is_object() => Err("a form's values must be an object".into()),
        Some(form) => {
            schema::compile(form).and_then(|form| schema::validate(&form, "form", values))
        }
    };
    checked.map_err(|why| Error::new(ErrorKind::Invalid, "invalid_form", why))
}

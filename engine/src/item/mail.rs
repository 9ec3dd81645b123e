//! What is particular to a conversation that is an email thread.

use std::collections::{BTreeSet, VecDeque};

use holdline_runtime_js::Failure;
use serde::{Deserialize, Serialize};

use super::history::{Content, Note};
use super::tasks::Job;
use super::{Arrived, ITEM_ITSELF, Item};
use crate::clock::Millis;
use crate::ids::Seq;
use crate::json::is_default;
use crate::{Channel, Envelope, Reason};

const HOUR: Millis = 60 * 60 * 1000;
/// More mail than this in an hour is taken to come from a robot that doesn't say so.
const MOST_IN_AN_HOUR: usize = 25;
const MOST_RECIPIENTS: usize = 50;

/// This is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct MailThread {
    /// In lower case.
    pub recipients: Vec<String>,
    subject: Option<String>,
    /// The positions of its first and last mail.
    ends: Option<(Seq, Seq)>,
    /// Only the first is being sent, so that they leave in order.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    pub outbox: VecDeque<Letter>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undelivered: Vec<Seq>,
    /// Recipients whom a message didn't reach, though it may have reached others.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    bounced: BTreeSet<(Seq, String)>,
    /// When mail came in, within the last hour.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    received: VecDeque<Millis>,
    /// When it was last told that the work item is closed.
    #[serde(skip_serializing_if = "is_default")]
    told_closed: Millis,
}

impl MailThread {
    pub fn is_unused(&self) -> bool {
        let Self { recipients, subject, ends, outbox, undelivered, bounced, received, told_closed } =
            self;
        let lengths =
            [recipients.len(), outbox.len(), undelivered.len(), bounced.len(), received.len()];
        lengths == [0; 5] && subject.is_none() && ends.is_none() && *told_closed == 0
    }
}

/// A message that is waiting to leave as mail.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Letter {
    pub message: Seq,
    pub recipients: Vec<String>,
    pub subject: String,
    /// The thread's first and last mail before it.
    pub follows: Option<(Seq, Seq)>,
}

/// A mail server's last word on a letter.
#[derive(Clone)]
pub(crate) struct Refusal {
    /// The addresses that it didn't reach; none means all.
    pub failed: Vec<String>,
    pub reason: String,
}

/// Plain addresses in lower case, each once.
pub(super) fn addresses(written: &[String]) -> Result<Vec<String>, String> {
    if written.len() > MOST_RECIPIENTS {
        return Err(format!("a thread can have at most {MOST_RECIPIENTS} recipients"));
    }
    let mut all = indexmap::IndexSet::new();
    for address in written {
        let plain = address.trim().to_lowercase();
        if !crate::project::schema::is_email(&plain) {
            return Err(format!("{address:?} is not an email address, such as name@example.com"));
        }
        all.insert(plain);
    }
    Ok(all.into_iter().collect())
}

impl MailThread {
    /// Takes one notice of failure. Each recipient's server may send its own.
    fn may_have_reached_some(&mut self, message: Seq, failed: Vec<String>) -> bool {
        // An alias bounces under an address that is none of the recipients.
        if failed.is_empty() || self.recipients.len() == 1 {
            return false;
        }
        let ours = failed.into_iter().filter(|address| self.recipients.contains(address));
        self.bounced.extend(ours.map(|address| (message, address)));
        self.bounced.iter().filter(|(of, _)| *of == message).count() < self.recipients.len()
    }

    fn extend_to(&mut self, seq: Seq) -> Option<(Seq, Seq)> {
        self.ends.replace((self.ends.map_or(seq, |(first, _)| first), seq))
    }
}

impl Item {
    pub(super) fn is_email(&self, conversation: usize) -> bool {
        self.own_project().conversation(&self.state.conversations[conversation].name).channel
            == Channel::Email
    }

    /// Checks the addresses that a message adds, and that it would go to someone.
    pub(super) fn check_recipients(
        &self,
        conversation: usize,
        added: &[String],
    ) -> Result<Vec<String>, String> {
        let thread = &self.state.conversations[conversation];
        let all = addresses(&[&thread.mail.recipients, added].concat())
            .map_err(|why| format!("addRecipientEmails: {why}"))?;
        if all.is_empty() {
            return Err(format!(
                "{} has no recipients; give some in `addRecipientEmails`, or to the work item's property",
                thread.name
            ));
        }
        addresses(added)
    }

    pub(super) fn queue_letter(&mut self, conversation: usize, message: Seq, content: &Content) {
        let thread = &mut self.state.conversations[conversation].mail;
        let added: Vec<_> = content
            .added_recipients
            .iter()
            .filter(|address| !thread.recipients.contains(address))
            .cloned()
            .collect();
        thread.recipients.extend(added);
        let subject = match (&content.subject, &thread.subject) {
            (Some(own), _) => own.clone(),
            (None, Some(earlier))
                if earlier.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("re:")) =>
            {
                earlier.clone()
            }
            (None, Some(earlier)) => format!("Re: {earlier}"),
            (None, None) => {
                crate::excerpt(content.body.trim().lines().next().unwrap_or_default(), 70)
            }
        };
        thread.subject = Some(subject.clone());
        let letter = Letter {
            message,
            recipients: thread.recipients.clone(),
            subject,
            follows: thread.extend_to(message),
        };
        thread.outbox.push_back(letter);
        if thread.outbox.len() == 1 {
            self.add_task(ITEM_ITSELF, Job::Mail(conversation));
        }
    }

    /// The first letter in the outbox has left, or was refused for good.
    pub(super) fn letter_done(&mut self, conversation: usize, refusal: Option<Refusal>) {
        let outbox = &mut self.state.conversations[conversation].mail.outbox;
        let (letter, has_more) = (outbox.pop_front(), !outbox.is_empty());
        if has_more {
            self.add_task(ITEM_ITSELF, Job::Mail(conversation));
        }
        if let Some((letter, refusal)) = letter.zip(refusal) {
            self.accept_bounce(conversation, letter.message, &refusal.failed, &refusal.reason);
        }
    }

    /// `failed` are the addresses that it didn't reach; none means all.
    pub fn accept_bounce(
        &mut self,
        conversation: usize,
        message: Seq,
        failed: &[String],
        reason: &str,
    ) {
        let (failed, reason) = (failed.into(), reason.into());
        self.arrive(self.state.cause, Arrived::Bounce { conversation, message, failed, reason });
    }

    pub(super) fn bounce(
        &mut self,
        conversation: usize,
        message: Seq,
        failed: Vec<String>,
        reason: String,
    ) {
        if self.state.conversations[conversation].mail.undelivered.contains(&message) {
            return;
        }
        let why = format!("the mail could not be delivered: {reason}");
        let seq = self.next_seq();
        self.history
            .add_note(seq, &Note::Undelivered { at: self.now, conversation, message, reason });
        let thread = &mut self.state.conversations[conversation];
        thread.mail.bounced.retain(|(earlier, _)| [message, thread.asked].contains(earlier));
        if thread.mail.may_have_reached_some(message, failed) {
            return;
        }
        thread.mail.undelivered.push(message);
        if thread.open_wait().is_some() && thread.asked == message {
            self.settle_open_wait(conversation, Err(Failure::new("delivery_failed", why)));
        } else {
            self.wake_readers(conversation, &format!("A message was sent, but {why}"), Seq::MAX);
        }
    }

    /// Why a mail is to be kept out of its conversation, if it is.
    pub(super) fn screen(&mut self, conversation: usize, envelope: &Envelope) -> Option<Reason> {
        let (now, thread) = (self.now, &mut self.state.conversations[conversation].mail);
        if envelope.is_accepted {
            return None;
        }
        if envelope.is_automatic {
            return Some(Reason::Automatic);
        }
        if !thread.recipients.contains(&envelope.from) {
            return Some(Reason::Stranger);
        }
        while thread.received.pop_front_if(|at| *at <= now - HOUR).is_some() {}
        if thread.received.len() >= MOST_IN_AN_HOUR {
            return Some(Reason::TooMany);
        }
        thread.received.push_back(now);
        None
    }

    pub(super) fn add_to_thread(&mut self, conversation: usize, seq: Seq, envelope: &Envelope) {
        let thread = &mut self.state.conversations[conversation].mail;
        // An accepted mail has an id of our making, which no later mail should refer to.
        if !envelope.is_accepted {
            thread.extend_to(seq);
        }
        thread.subject = thread.subject.take().or(envelope.subject.clone());
    }

    /// On email it is said once a day, or two systems could say it to each other for ever.
    pub(super) fn may_say_closed(&mut self, conversation: usize) -> bool {
        let (now, is_email) = (self.now, self.is_email(conversation));
        let told = &mut self.state.conversations[conversation].mail.told_closed;
        let may = !is_email || now - *told >= 24 * HOUR;
        if may && is_email {
            *told = now;
        }
        may
    }
}

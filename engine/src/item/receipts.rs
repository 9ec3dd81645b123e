//! What came of a request. A receipt stays open until all that the request set going has paused.

use serde::{Deserialize, Serialize};

use super::Item;
use crate::ids::{RunNo, Seq};
use crate::json::is_default;

/// This is a stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Receipt {
    pub ticket: Seq,
    /// The names by which a repeat of the request finds it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<String>,
    /// The outermost run concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<RunNo>,
    #[serde(skip_serializing_if = "is_default")]
    pub answered: bool,
    /// The person's message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<Seq>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sent: Vec<Seq>,
    /// Why its message was not taken as an answer, where an operator might think otherwise.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set_aside: Option<crate::Reason>,
    /// It was committed while open, so another process may be the one to close it.
    #[serde(skip_serializing_if = "is_default")]
    pub shared: bool,
}

impl Receipt {
    pub fn ticket_key(ticket: Seq) -> String {
        format!("#{ticket}")
    }

    pub fn message_key(conversation: usize, id: &str) -> String {
        format!("m{conversation}:{id}")
    }

    pub fn form_key(form: Seq) -> String {
        format!("f:{form}")
    }

    pub fn request_key(key: &str) -> String {
        format!("k:{key}")
    }

    /// The names that it is stored under once closed.
    pub(super) fn stored_names(&self) -> impl Iterator<Item = String> {
        self.keys.iter().cloned().chain(self.shared.then(|| Self::ticket_key(self.ticket)))
    }
}

impl Item {
    /// Gives the ticket. What is done next counts as caused by this request.
    pub fn open_receipt(&mut self, keys: Vec<String>) -> Seq {
        let ticket = self.next_seq();
        self.state.receipts.push(Receipt { ticket, keys, ..Receipt::default() });
        ticket
    }

    /// Does work on behalf of a request, and notes the run that it concerns.
    pub fn on_behalf<E>(
        &mut self,
        keys: Vec<String>,
        work: impl FnOnce(&mut Self) -> Result<Option<RunNo>, E>,
    ) -> Result<Seq, E> {
        let ticket = self.open_receipt(keys);
        self.state.cause = Some(ticket);
        let run = work(self).inspect_err(|_| drop(self.state.receipts.pop()))?;
        self.note_on_receipt(|receipt| receipt.run = run.or(receipt.run));
        Ok(ticket)
    }

    pub fn open_receipts(&self) -> &[Receipt] {
        &self.state.receipts
    }

    pub(super) fn note_on_receipt(&mut self, note: impl FnOnce(&mut Receipt)) {
        let cause = self.state.cause;
        self.state.receipts.iter_mut().find(|receipt| Some(receipt.ticket) == cause).map(note);
    }

    /// For when the inbox is empty and no timer is due.
    pub(super) fn close_receipts(&mut self) {
        let state = &mut self.state;
        state.cause = None;
        let awaited = state
            .arrivals
            .iter()
            .map(|arrival| arrival.cause)
            .chain(state.tasks.values().map(|task| task.cause));
        let is_done =
            |receipt: &mut Receipt| !awaited.clone().any(|cause| cause == Some(receipt.ticket));
        self.changes.receipts.extend(state.receipts.extract_if(.., is_done));
    }
}

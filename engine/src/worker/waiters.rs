//! Callers whose requests are durable, and who wait to hear what came of them.

use tokio::sync::oneshot;
use tokio::time::Instant;

use crate::engine::Core;
use crate::ids::Seq;
use crate::item::{Committed, Item, Receipt, RunRecord};
use crate::{Error, Message, Result, Run, Update, json};

pub(crate) struct Caller {
    pub answer: oneshot::Sender<Result<Update>>,
    /// When to answer with things as they stand.
    pub deadline: Option<Instant>,
}

pub(super) enum Awaited {
    /// The closing of the receipt with this ticket.
    Ticket(Seq),
    /// Nothing: this is what came of it.
    Known(Receipt),
    /// The end of all work that is in hand on the item.
    Quiet,
}

#[derive(Default)]
pub(super) struct Waiters(Vec<(Caller, Awaited)>);

impl Waiters {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn deadlines(&self) -> impl Iterator<Item = Instant> {
        self.0.iter().filter_map(|(caller, _)| caller.deadline)
    }

    pub fn add(&mut self, caller: Option<Caller>, accepted: Result<Awaited>) {
        match (caller, accepted) {
            (Some(caller), Ok(awaited)) => self.0.push((caller, awaited)),
            (Some(caller), Err(error)) => drop(caller.answer.send(Err(error))),
            (None, _) => {}
        }
    }

    pub fn fail_all(&mut self, error: &Error) {
        for (caller, _) in self.0.drain(..) {
            caller.answer.send(Err(error.clone())).ok();
        }
    }

    /// Answers those whose wait is over. `item` has just been committed or loaded.
    pub async fn answer(&mut self, core: &Core, item: &Item, committed: &mut Committed) {
        for (caller, awaited) in std::mem::take(&mut self.0) {
            let is_overdue = caller.deadline.is_some_and(|deadline| deadline <= Instant::now());
            let answer = match receipt(core, item, committed, &awaited).await {
                Ok((_, false)) if !is_overdue && !caller.answer.is_closed() => {
                    self.0.push((caller, awaited));
                    continue;
                }
                Ok((receipt, _)) => update(core, item, committed, receipt).await,
                Err(error) => Err(error),
            };
            caller.answer.send(answer).ok();
        }
    }
}

/// The receipt as it stands, and whether it is final.
async fn receipt(
    core: &Core,
    item: &Item,
    committed: &Committed,
    awaited: &Awaited,
) -> Result<(Receipt, bool)> {
    let ticket = match awaited {
        Awaited::Ticket(ticket) => *ticket,
        Awaited::Known(receipt) => return Ok((receipt.clone(), true)),
        Awaited::Quiet => {
            let is_quiet =
                !item.state.is_busy() && item.state.tasks.values().all(|task| !task.in_flight);
            return Ok((Receipt::default(), is_quiet));
        }
    };
    let find =
        |receipts: &[Receipt]| receipts.iter().find(|receipt| receipt.ticket == ticket).cloned();
    if let Some(open) = find(item.open_receipts()) {
        return Ok((open, false));
    }
    if let Some(closed) = find(&committed.receipts) {
        return Ok((closed, true));
    }
    let stored = core.store.receipt(item.key, &Receipt::ticket_key(ticket)).await?;
    Ok((
        json::decode(&stored.ok_or_else(|| Error::unknown_item(item.name().unwrap_or_default()))?)?,
        true,
    ))
}

async fn update(
    core: &Core,
    item: &Item,
    committed: &mut Committed,
    receipt: Receipt,
) -> Result<Update> {
    let mut update = Update {
        item: item.name().map(String::from),
        run: None,
        answered: receipt.answered,
        messages: vec![],
        set_aside: receipt.set_aside,
    };
    if let Some(number) = receipt.run {
        let is_plainly_live =
            item.state.runs.get(&number).is_some_and(|run| run.listed != Some(crate::Status::Held));
        // An output may be large, so the first caller takes it, and any other reads it back.
        let record = match committed.runs.remove(&number) {
            Some(record) => record,
            None if is_plainly_live => item.record(number),
            None => RunRecord::decode(core.store.run(item.key.run(number)).await?)?,
        };
        update.run = Some(Run::of(item.key.run(number), record));
    }
    for seq in receipt.sent {
        let (conversation, message) = item.history.message(seq).await?;
        update.messages.push(Message::of(item, seq, conversation, message));
    }
    Ok(update)
}

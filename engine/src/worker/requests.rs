//! What a worker can be asked, and how each request is taken into the item.
//!
//! A request is only borrowed, since it is taken in again if the commit loses a race. One that is
//! refused leaves the item as it was.

use super::waiters::Awaited;
use crate::engine::Core;
use crate::ids::{Address, ItemKey, RunId, Seq};
use crate::item::{Item, Outcome, Receipt, not_held};
use crate::{Error, ErrorKind, Project, Reply, Result, Start, json};

pub(crate) enum Request {
    Start {
        project: Project,
        start: Box<Start>,
        target: Target,
    },
    Reply(Box<Reply>),
    Cancel(RunId),
    Retry {
        run: RunId,
        accept: bool,
    },
    /// Do whatever is due.
    Tend,
    Performed {
        task: Seq,
        attempt: u32,
        outcome: Outcome,
    },
}

/// Whether the item that a run is started on should be there already.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    New,
    Existing,
    Either,
}

impl Request {
    /// `slot` is empty if there is no item at the address.
    pub(super) async fn accept(
        &self,
        core: &Core,
        address: &Address,
        slot: &mut Option<Item>,
    ) -> Result<Awaited> {
        let now = core.clock.now().0;
        if let (None, Self::Start { project, start, target: Target::New | Target::Either }) =
            (&slot, self)
        {
            let mut item = match address {
                Address::Named(name) => {
                    Item::new(ItemKey::new(now), Some(name.clone()), &core.store)
                }
                Address::Nameless(key) => Item::new(*key, None, &core.store),
            };
            item.set_time(now);
            let awaited = accept_start(&mut item, project, start)?;
            *slot = Some(item);
            return Ok(awaited);
        }
        let item = slot.as_mut().ok_or_else(|| address.not_found())?;
        item.set_time(now);
        match self {
            Self::Start { project, start, target } => {
                if let Some(repeat) = earlier(core, item, &start.keys()).await? {
                    return Ok(repeat);
                }
                if *target == Target::New {
                    let why = format!(
                        "there is already a work item \"{}\"",
                        item.name().unwrap_or_default()
                    );
                    return Err(Error::new(ErrorKind::Conflict, "item_exists", why));
                }
                accept_start(item, project, start)
            }
            Self::Reply(reply) => accept_reply(core, item, reply).await,
            Self::Cancel(run) | Self::Retry { run, .. }
                if run.item != item.key || !(1..=item.state.last_run).contains(&run.number) =>
            {
                Err(Error::unknown_run(run))
            }
            // An end is final, so cancelling a run that has ended just says how it did.
            Self::Cancel(run) if !item.state.runs.contains_key(&run.number) => {
                Ok(Awaited::Known(Receipt { run: Some(run.number), ..Receipt::default() }))
            }
            Self::Retry { run, .. } if !item.state.runs.contains_key(&run.number) => {
                Err(not_held(run))
            }
            Self::Cancel(run) => item
                .on_behalf(vec![], |item| Ok(Some(item.cancel(run.number))))
                .map(Awaited::Ticket),
            Self::Retry { run, accept } => item
                .on_behalf(vec![], |item| item.retry(run.number, *accept).map(Some))
                .map(Awaited::Ticket),
            Self::Tend => Ok(Awaited::Quiet),
            Self::Performed { task, attempt, outcome } => {
                item.accept_outcome(*task, *attempt, outcome.clone());
                Ok(Awaited::Quiet)
            }
        }
    }
}

impl Start {
    fn keys(&self) -> Vec<String> {
        self.key.iter().map(|key| Receipt::request_key(key)).collect()
    }
}

fn accept_start(item: &mut Item, project: &Project, start: &Start) -> Result<Awaited> {
    let tool = project.key_of(&start.tool)?;
    start
        .opening
        .iter()
        .try_for_each(|opening| item.check_message(opening, project.limits().value.0))?;
    let ticket = item.on_behalf(start.keys(), |item| {
        item.adopt(project, Some(project.tool_at(tool)));
        if let Some(opening) = &start.opening {
            item.accept_opening(item.conversation_meant(opening.conversation.as_deref())?, opening);
        }
        Ok::<_, Error>(Some(item.start(project, tool, start.input.clone())))
    })?;
    Ok(Awaited::Ticket(ticket))
}

async fn accept_reply(core: &Core, item: &mut Item, reply: &Reply) -> Result<Awaited> {
    let mut keys: Vec<String> = reply.key.iter().map(|key| Receipt::request_key(key)).collect();
    // A repeat that names no conversation must be found where the first went, whatever is open now.
    let named = reply
        .conversation
        .as_deref()
        .map(|name| item.conversation_meant(Some(name)))
        .transpose()?;
    let searched = named
        .map_or(0..item.state.conversations.len(), |conversation| conversation..conversation + 1);
    let ids = reply
        .id
        .iter()
        .flat_map(|id| searched.clone().map(|conversation| Receipt::message_key(conversation, id)));
    if let Some(repeat) =
        earlier(core, item, &keys.iter().cloned().chain(ids).collect::<Vec<_>>()).await?
    {
        return Ok(repeat);
    }

    let conversation = item.conversation_meant(reply.conversation.as_deref())?;
    item.check_message(reply, item.project(&item.state.revision).limits().value.0)?;
    let reply_to = match &reply.in_reply_to {
        Some(id) => Some(position_of(core, item, conversation, id).await?),
        None => None,
    };
    keys.extend(reply.id.iter().map(|id| Receipt::message_key(conversation, id)));
    let ticket = item.open_receipt(keys);
    item.accept_message(ticket, conversation, reply, reply_to);
    Ok(Awaited::Ticket(ticket))
}

/// What came of an earlier request with one of these keys.
async fn earlier(core: &Core, item: &Item, keys: &[String]) -> Result<Option<Awaited>> {
    for key in keys {
        if let Some(open) = item.open_receipts().iter().find(|receipt| receipt.keys.contains(key)) {
            return Ok(Some(Awaited::Ticket(open.ticket)));
        }
        if let Some(stored) = core.store.receipt(item.key, key).await? {
            return Ok(Some(Awaited::Known(json::decode(&stored)?)));
        }
    }
    Ok(None)
}

/// Where a message is, by our id for it or the person's own.
pub(crate) async fn position_of(
    core: &Core,
    item: &Item,
    conversation: usize,
    id: &str,
) -> Result<Seq> {
    if let Some(seq) = item.key.message_seq(id).filter(|seq| *seq <= item.state.seq) {
        return Ok(seq);
    }
    match earlier(core, item, &[Receipt::message_key(conversation, id)]).await? {
        Some(Awaited::Ticket(ticket)) => Ok(ticket),
        Some(Awaited::Known(receipt)) => Ok(receipt.message.unwrap_or(receipt.ticket)),
        _ => Err(Error::invalid(format!("this conversation has no message \"{id}\""))),
    }
}

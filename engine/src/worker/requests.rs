//! What a worker can be asked, and how each request is taken into the item.
//!
//! A request is only borrowed, since it is taken in again if the commit loses a race. One that is
//! refused leaves the item as it was.

use serde_json::{Map, Value};

use super::waiters::Awaited;
use crate::engine::Core;
use crate::ids::{Address, ItemKey, RunId, Seq};
use crate::item::{Item, Outcome, Receipt, check_submission, not_held};
use crate::{Error, ErrorKind, Project, Reply, Result, Sender, Start, json};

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
        key: Option<String>,
    },
    Edit {
        edit: Edit,
        key: Option<String>,
    },
    /// Do whatever is due.
    Tend,
    Performed {
        task: Seq,
        attempt: u32,
        outcome: Outcome,
    },
}

pub(crate) enum Edit {
    Close,
    Properties(Map<String, Value>),
    AnswerStep { step: String, text: String },
    FinishStep(String),
    Bounce { message: String, failed: Vec<String>, reason: String },
}

/// Whether the item that a run is started on should be there already.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Target {
    New,
    Existing,
    Either,
}

impl Request {
    fn key(&self) -> &Option<String> {
        match self {
            Self::Start { start, .. } => &start.key,
            Self::Reply(reply) => &reply.key,
            Self::Retry { key, .. } | Self::Edit { key, .. } => key,
            Self::Cancel(_) | Self::Tend | Self::Performed { .. } => &None,
        }
    }

    /// `slot` is empty if there is no item at the address.
    pub(super) async fn accept(
        &self,
        core: &Core,
        address: &Address,
        slot: &mut Option<Box<Item>>,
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
            *slot = Some(item.into());
            return Ok(awaited);
        }
        let item = slot.as_mut().ok_or_else(|| address.not_found())?;
        item.set_time(now);
        let keys = request_keys(self.key());
        if let Some(repeat) = earlier(core, item, &keys).await? {
            return Ok(repeat);
        }
        match self {
            Self::Start { project, start, target } => {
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
            Self::Retry { run, accept, .. } => item
                .on_behalf(keys, |item| item.retry(run.number, *accept).map(Some))
                .map(Awaited::Ticket),
            Self::Edit { edit, .. } => accept_edit(item, edit, keys).await.map(Awaited::Ticket),
            Self::Tend => Ok(Awaited::Quiet),
            Self::Performed { task, attempt, outcome } => {
                item.accept_outcome(*task, *attempt, outcome.clone());
                Ok(Awaited::Quiet)
            }
        }
    }
}

fn request_keys(key: &Option<String>) -> Vec<String> {
    key.iter().map(|key| Receipt::request_key(key)).collect()
}

fn invalid_properties(why: String) -> Error {
    Error::new(ErrorKind::Invalid, "invalid_input", why)
}

fn accept_start(item: &mut Item, project: &Project, start: &Start) -> Result<Awaited> {
    item.check_not_closed()?;
    let tool = start.tool.as_ref().map(|name| project.key_of(name)).transpose()?;
    if tool.is_none() && !project.has_steps() {
        return Err(Error::new(
            ErrorKind::Invalid,
            "no_steps",
            "the project has no steps, so name a tool to start",
        ));
    }
    if tool.is_none() && (item.state.workflow.is_some() || item.name().is_none()) {
        return Err(Error::new(
            ErrorKind::Conflict,
            "steps_started",
            "steps need a work item that has not been through them",
        ));
    }
    if item.open_steps().is_empty() {
        item.adopt(project, tool.map(|key| project.tool_at(key)));
    }
    let opening = start.opening.as_ref().map(|opening| {
        item.check_message(opening)?;
        Ok::<_, Error>((item.conversation_meant(opening.conversation.as_deref())?, opening))
    });
    let (opening, mut keys) = (opening.transpose()?, request_keys(&start.key));
    keys.extend(opening.and_then(|(conversation, opening)| {
        Some(Receipt::message_key(conversation, opening.id.as_ref()?))
    }));
    let ticket = item.on_behalf(keys, |item| {
        item.set_properties(&start.properties).map_err(invalid_properties)?;
        item.note_activity();
        opening
            .into_iter()
            .for_each(|(conversation, opening)| item.accept_opening(conversation, opening));
        if tool.is_none() {
            item.open_next_step();
        }
        Ok::<_, Error>(tool.map(|tool| item.start(project, tool, start.input.clone())))
    });
    ticket.map(Awaited::Ticket)
}

async fn accept_edit(item: &mut Item, edit: &Edit, keys: Vec<String>) -> Result<Seq> {
    let bounced = match edit {
        Edit::Bounce { message, .. } => {
            let seq = item.key.message_seq(message).unwrap_or_default();
            item.history.find_message(seq).await?.map(|(conversation, _)| (conversation, seq))
        }
        _ => None,
    };
    item.on_behalf(keys, |item| {
        match edit {
            Edit::Close => item.close("it was closed on request"),
            Edit::Properties(values) => {
                item.check_not_closed()?;
                item.set_properties(values).map_err(invalid_properties)?;
                item.note_activity();
            }
            Edit::AnswerStep { step, text } => item.answer_step(step, text)?,
            Edit::FinishStep(step) => item.finish_step(step)?,
            Edit::Bounce { failed, reason, .. } => {
                bounced.into_iter().for_each(|(conversation, seq)| {
                    item.accept_bounce(conversation, seq, failed, reason)
                })
            }
        }
        Ok(None)
    })
}

async fn accept_reply(core: &Core, item: &mut Item, reply: &Reply) -> Result<Awaited> {
    let mut keys = request_keys(&reply.key);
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
    if let Some(repeat) = earlier(core, item, &ids.collect::<Vec<_>>()).await? {
        return Ok(repeat);
    }

    let conversation = item.conversation_meant(reply.conversation.as_deref())?;
    item.check_message(reply)?;
    let reply_to = match &reply.in_reply_to {
        Some(id) => Some(position_of(core, item, conversation, id).await?),
        None => None,
    };
    keys.extend(reply.id.iter().map(|id| Receipt::message_key(conversation, id)));
    let form = match &reply.form {
        Some(values) => Some(checked_form(core, item, conversation, reply_to, values).await?),
        None => None,
    };
    keys.extend(form.filter(|_| is_one_time(item, conversation)).map(Receipt::form_key));
    let ticket = item.open_receipt(keys);
    item.accept_message(ticket, conversation, reply, reply_to, form);
    Ok(Awaited::Ticket(ticket))
}

fn is_one_time(item: &Item, conversation: usize) -> bool {
    item.own_project().conversation(&item.state.conversations[conversation].name).one_time_forms
        != Some(false)
}

/// The position of the form that values are for, if it takes them.
async fn checked_form(
    core: &Core,
    item: &Item,
    conversation: usize,
    reply_to: Option<Seq>,
    values: &Value,
) -> Result<Seq> {
    for seq in reply_to.into_iter().chain([item.state.conversations[conversation].form_meant()]) {
        let message = item
            .history
            .find_message(seq)
            .await?
            .filter(|(on, message)| *on == conversation && message.from == Sender::Agent);
        let Some(form) = message.and_then(|(_, message)| message.content.form) else { continue };
        if earlier(core, item, &[Receipt::form_key(seq)]).await?.is_some() {
            return Err(Error::new(
                ErrorKind::Conflict,
                "form_submitted",
                "this form has already been submitted",
            ));
        }
        return check_submission(Some(&form), values).map(|()| seq);
    }
    check_submission(None, values).map(|()| 0)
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

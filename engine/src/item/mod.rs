//! A work item, the unit of consistency: what is live in it, and the rules that change it.
//!
//! Nothing here waits, reads a clock or touches the database. A worker loads an item, gives it
//! requests and the steps of its runs, and commits what that changed.

mod binding;
mod changes;
mod conversation;
pub(crate) mod history;
mod incoming;
mod lifecycle;
mod mail;
mod packing;
mod receipts;
mod run;
mod send;
mod steps;
mod tasks;
mod timers;
mod unclaimed;
mod workflow;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use bytes::Bytes;
use holdline_runtime_js::{Event, Failure};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub(crate) use binding::HANDLE_SCHEME;
pub(crate) use changes::{Committed, RunRecord};
pub(crate) use conversation::Conversation;
pub(crate) use incoming::check_submission;
pub(crate) use mail::{Letter, Refusal};
pub(crate) use receipts::Receipt;
pub(crate) use run::{Run, not_held};
pub(crate) use tasks::{Launch, Outcome, Work};
pub(crate) use unclaimed::Claim;

use crate::clock::Millis;
use crate::ids::{ItemKey, RunNo, Seq};
use crate::json::{self, is_default};
use crate::store::ItemRow;
use crate::{Project, Result, Store};
use changes::Changes;
use history::{History, ValueRef};
use incoming::Incoming;
use run::Ending;
use tasks::Task;
pub(crate) use timers::Alarm;
use timers::Timers;
use workflow::Workflow;

/// Stands for a run in what belongs to the work item itself, such as its mail and its steps.
pub(crate) const ITEM_ITSELF: RunNo = 0;

/// A run with no work item needs a name if its request has a key. No user can choose this one.
pub(crate) const HIDDEN_NAME: char = '\u{1}';

/// The name of a work item, unless the row only holds a run that has none.
pub(crate) fn visible<S: AsRef<str>>(name: Option<S>) -> Option<S> {
    name.filter(|name| !name.as_ref().starts_with(HIDDEN_NAME))
}

pub(crate) struct Item {
    pub key: ItemKey,
    name: Option<String>,
    /// As it was loaded or last committed. Zero if it never was.
    pub version: i64,
    pub state: State,
    pub history: History,
    /// The time of the decision in hand. It never goes backwards.
    pub now: Millis,
    /// It has been kept for as long as its project wants, and is to be erased.
    pub is_expired: bool,
    /// At least the revisions that [`State::revisions`] names.
    projects: Vec<Project>,
    changes: Changes,
    /// The state that is stored, as JSON.
    stored: Bytes,
}

/// All that is live in a work item. It doesn't grow with history. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct State {
    /// That of the latest run to be started from outside.
    pub revision: Arc<str>,
    /// The time of the latest change.
    pub at: Millis,
    /// The last position taken in the item's history.
    pub seq: Seq,
    pub last_run: RunNo,
    /// The time of the latest message, or request from outside.
    active: Millis,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closed: Option<Millis>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    properties: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub workflow: Option<Workflow>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conversations: Vec<Conversation>,
    /// Those that have not ended.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub runs: BTreeMap<RunNo, Run>,
    /// Events that runs are about to be given, in order.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    pub inbox: VecDeque<Delivery>,
    /// What came from outside, and is looked at once the inbox is empty.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    arrivals: VecDeque<Arrival>,
    #[serde(skip_serializing_if = "Timers::is_empty")]
    pub timers: Timers,
    /// The outbox: work that reaches outside, which starts only after a commit.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tasks: BTreeMap<Seq, Task>,
    /// For requests whose effects are still unfolding.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    receipts: Vec<Receipt>,
    /// The ticket of the request that the work in hand follows from.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<Seq>,
    /// Held by the worker that is emptying the inbox, if that takes more than one commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lease: Option<Lease>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Delivery {
    /// Also how far the run can see into its transcripts.
    pub id: Seq,
    pub run: RunNo,
    pub at: Millis,
    pub event: Arc<Event>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub apart: Option<ValueRef>,
    /// A conversation and an earlier message there, whose content the event resolves to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub claim: Option<(usize, Claim)>,
    /// It settles a call at once, so it is part of the turn that made the call.
    #[serde(default, skip_serializing_if = "is_default")]
    pub same_turn: bool,
    /// Its turn was begun by a timer.
    #[serde(default, skip_serializing_if = "is_default")]
    by_timer: bool,
    cause: Option<Seq>,
}

#[derive(Serialize, Deserialize)]
struct Arrival {
    at: Millis,
    cause: Option<Seq>,
    content: Arrived,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Arrived {
    Message(Box<Incoming>),
    Result {
        run: RunNo,
        call: u32,
        result: Result<Value, Failure>,
    },
    Bounce {
        conversation: usize,
        message: Seq,
        failed: Vec<String>,
        reason: String,
    },
    /// The end of a step's run.
    StepRun {
        run: RunNo,
        saw: Seq,
        ending: Ending,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Lease {
    pub owner: u64,
    pub until: Millis,
    /// How many owners died on the event that is now first in the inbox.
    pub deaths: u32,
}

impl State {
    pub fn revisions(&self) -> impl Iterator<Item = &Arc<str>> {
        self.runs.values().map(|run| &run.revision).chain([&self.revision])
    }

    /// Whether there is work that needs no further event.
    pub fn is_busy(&self) -> bool {
        !self.inbox.is_empty() || !self.arrivals.is_empty()
    }

    /// When someone should next look at the item.
    pub fn due_at(&self) -> Option<Millis> {
        match self.lease {
            Some(lease) => Some(lease.until),
            None if self.is_busy() => Some(self.at),
            None => self.timers.next_due(),
        }
    }
}

impl Item {
    pub fn new(key: ItemKey, name: Option<String>, store: &Store) -> Self {
        Self::of(ItemRow { key, name, version: 0, state: Bytes::new() }, State::default(), store)
    }

    pub fn load(row: ItemRow, store: &Store) -> Result<Self> {
        let row = ItemRow { state: packing::unpack(&row.state)?, ..row };
        let state = json::decode(&row.state)?;
        Ok(Self::of(row, state, store))
    }

    fn of(row: ItemRow, state: State, store: &Store) -> Self {
        let ItemRow { key, name, version, state: stored } = row;
        let history = History::new(store.clone(), key, state.seq);
        Self {
            key,
            name,
            version,
            now: state.at,
            is_expired: false,
            state,
            history,
            projects: vec![],
            changes: Changes::default(),
            stored,
        }
    }

    /// Its name as a work item, if it is one.
    pub fn name(&self) -> Option<&str> {
        visible(self.name.as_deref())
    }

    pub fn stored_size(&self) -> usize {
        self.stored.len()
    }

    pub fn set_time(&mut self, now: Millis) {
        self.now = self.now.max(now);
    }

    pub fn knows(&self, revision: &str) -> bool {
        self.projects.iter().any(|project| **project.revision() == *revision)
    }

    pub fn learn(&mut self, project: &Project) {
        if !self.knows(project.revision()) {
            self.projects.push(project.clone());
        }
    }

    pub fn project(&self, revision: &str) -> &Project {
        let known = self.projects.iter().find(|project| **project.revision() == *revision);
        known.expect("the worker loads every live revision")
    }

    fn next_seq(&mut self) -> Seq {
        self.state.at = self.now;
        self.state.seq += 1;
        self.state.seq
    }

    fn arrive(&mut self, cause: Option<Seq>, content: Arrived) {
        self.state.arrivals.push_back(Arrival { at: self.now, cause, content });
    }

    /// For what follows from the work in hand, and so comes before all that came from outside.
    fn arrive_first(&mut self, content: Arrived) {
        let at = self.state.arrivals.front().map_or(self.now, |next| next.at);
        self.state.arrivals.push_front(Arrival { at, cause: self.state.cause, content });
    }

    /// Does all that is due, up to the next event that a run must be given, and returns that event.
    /// It stays first in the inbox until its step is applied.
    pub fn next_delivery(&mut self) -> Option<&Delivery> {
        loop {
            if let Some(delivery) = self.state.inbox.front() {
                match &mut self
                    .state
                    .runs
                    .get_mut(&delivery.run)
                    .expect("an ended run has no events")
                    .held
                {
                    Some(held) => held.parked.extend(self.state.inbox.pop_front()),
                    None => return self.state.inbox.front(),
                }
            } else if !self.ask_held_question() && !self.fire_due_timer() {
                self.close_receipts();
                let Arrival { cause, content, .. } = self.state.arrivals.pop_front()?;
                self.state.cause = cause;
                match content {
                    Arrived::Message(message) => self.receive(*message),
                    Arrived::Result { run, call, result } => self.settle(run, call, result),
                    Arrived::Bounce { conversation, message, failed, reason } => {
                        self.bounce(conversation, message, failed, reason)
                    }
                    Arrived::StepRun { run, saw, ending } => self.step_run_ended(run, saw, ending),
                }
            }
        }
    }

    /// Timers that were due before something arrived fire before it.
    fn fire_due_timer(&mut self) -> bool {
        let next = self.state.arrivals.front();
        let Some((run, alarm)) =
            self.state.timers.take_due(next.map_or(self.now, |arrival| arrival.at))
        else {
            return false;
        };
        self.state.cause = self.state.cause.or(next.and_then(|arrival| arrival.cause));
        match alarm {
            Alarm::Script(id) => self.deliver(run, Event::Timer(id)).by_timer = true,
            Alarm::Timeout(call) => self.time_out(run, call),
            Alarm::Step(step) => self.wake_by_timer(step),
            Alarm::Expiry => self.expire(),
            Alarm::Task(task) => self.launch(task),
        }
        true
    }

    fn delivery(&mut self, run: RunNo, mut event: Event) -> Delivery {
        let (id, at, cause) = (self.next_seq(), self.now, self.state.cause);
        Delivery {
            id,
            run,
            at,
            apart: self.history.set_apart(id, run, &mut event),
            event: event.into(),
            claim: None,
            same_turn: false,
            by_timer: false,
            cause,
        }
    }

    /// Queues an event that begins a turn.
    fn deliver(&mut self, run: RunNo, event: Event) -> &mut Delivery {
        let delivery = self.delivery(run, event);
        self.state.inbox.push_back_mut(delivery)
    }

    /// Gives a run the result of a call, unless it has ended meanwhile.
    fn settle(&mut self, run: RunNo, call: u32, result: Result<Value, Failure>) {
        if self.state.runs.contains_key(&run) {
            self.deliver(run, settlement(call, result));
        }
    }
}

fn settlement(call: u32, result: Result<Value, Failure>) -> Event {
    match result {
        Ok(value) => Event::Resolve(call, value.into()),
        Err(failure) => Event::Reject(call, Failure { location: None, ..failure }.into()),
    }
}

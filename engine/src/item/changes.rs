//! Gathers what a decision changed into one change set.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use holdline_runtime_js::Failure;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history::History;
use super::run::Ending;
use super::{Arrived, ITEM_ITSELF, Item, Launch, Receipt, packing};
use crate::clock::Millis;
use crate::ids::{RunNo, Seq};
use crate::project::steps::Part;
use crate::store::{ChangeSet, EntryRow, ItemRow, RunRow};
use crate::{Result, Status, json};

/// In bytes of JSON.
const USUAL_STATE: usize = 768;

/// Since the last commit.
#[derive(Default)]
pub(super) struct Changes {
    /// Snapshot streams whose stored entry is of no more use.
    pub cleared: BTreeSet<i64>,
    pub runs: BTreeMap<RunNo, RunRecord>,
    /// Those that closed.
    pub receipts: Vec<Receipt>,
    pub launched: BTreeSet<Seq>,
    /// The state that is being committed.
    state: bytes::Bytes,
}

/// What may now be told or done, since it is durable.
#[derive(Default)]
pub(crate) struct Committed {
    pub runs: BTreeMap<RunNo, RunRecord>,
    pub receipts: Vec<Receipt>,
    pub launches: Vec<Launch>,
}

/// A run as lists show it, live or ended. What is serialized is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RunRecord {
    #[serde(skip)]
    pub tool: String,
    #[serde(skip)]
    pub parent: Option<RunNo>,
    #[serde(skip)]
    pub status: Status,
    pub revision: Arc<str>,
    pub began: (Seq, Millis),
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended: Option<(Seq, Millis)>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub output: Value,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
}

impl RunRecord {
    /// The run that called it.
    pub fn caller(&self) -> Option<RunNo> {
        self.parent.filter(|parent| *parent != ITEM_ITSELF)
    }

    pub fn decode(row: RunRow) -> Result<Self> {
        Ok(Self {
            tool: row.tool,
            parent: row.parent,
            status: row.status.parse()?,
            ..json::decode(&row.data)?
        })
    }
}

impl Item {
    pub fn record(&self, number: RunNo) -> RunRecord {
        let run = self.run(number);
        RunRecord {
            tool: self.definition(number).1.name.clone(),
            // A step's conditions are kept out of the list of outermost runs.
            parent: run
                .caller
                .map(|caller| caller.run)
                .or(run.step.filter(|part| *part != Part::Work).and(Some(ITEM_ITSELF))),
            status: run.listed.unwrap_or_default(),
            revision: run.revision.clone(),
            began: run.began,
            ended: None,
            output: Value::Null,
            error: None,
        }
    }

    pub(super) fn record_end(&mut self, number: RunNo, ending: Ending) {
        let record = RunRecord { ended: Some((self.next_seq(), self.now)), ..self.record(number) };
        let record = match ending {
            Ending::Completed(output) => RunRecord { status: Status::Completed, output, ..record },
            Ending::Failed(error) => {
                RunRecord { status: Status::Failed, error: Some(error), ..record }
            }
            Ending::Cancelled => RunRecord { status: Status::Cancelled, ..record },
        };
        self.changes.runs.insert(number, record);
    }

    /// A run is held, or else running, if it or any run within it is. Otherwise it is waiting.
    fn record_statuses(&mut self) {
        let state = &self.state;
        let results = state.arrivals.iter().filter_map(|arrival| match arrival.content {
            Arrived::Result { run, .. } => Some(run),
            _ => None,
        });
        let inbox = state.inbox.iter().map(|delivery| delivery.run);
        let mut running: BTreeSet<RunNo> =
            inbox.chain(state.tasks.values().map(|task| task.run)).chain(results).collect();
        let mut held = BTreeMap::<RunNo, &Failure>::new();
        let mut changed = Vec::new();
        for (&number, run) in state.runs.iter().rev() {
            let why = run.held.as_ref().map(|held| &held.why).or(held.get(&number).copied());
            let is_running = running.contains(&number);
            if let Some(caller) = run.caller {
                held.extend(why.map(|why| (caller.run, why)));
                running.extend(is_running.then_some(caller.run));
            }
            let status = why
                .map_or(if is_running { Status::Running } else { Status::Waiting }, |_| {
                    Status::Held
                });
            if run.listed != Some(status) {
                changed.push((
                    number,
                    RunRecord { status, error: why.cloned(), ..self.record(number) },
                ));
            }
        }
        for (number, record) in changed {
            self.run_mut(number).listed = Some(record.status);
            self.changes.runs.insert(number, record);
        }
    }

    /// `None` if nothing has changed. `is_stored` says which revisions the store is known to have.
    pub fn change_set(&mut self, is_stored: impl Fn(&str) -> bool) -> Option<ChangeSet> {
        self.record_statuses();
        self.state.receipts.iter_mut().for_each(|receipt| receipt.shared = true);
        self.changes.state = json::encode_about(USUAL_STATE, &self.state).into();
        if self.changes.state == self.stored {
            return None;
        }
        let unstored = self.projects.iter().filter(|project| !is_stored(project.revision()));
        let run_row = |(number, record): (&RunNo, &RunRecord)| RunRow {
            id: self.key.run(*number),
            parent: record.parent,
            tool: record.tool.clone(),
            status: record.status.to_string(),
            span: (record.began.0, record.ended.unwrap_or(record.began).0),
            data: json::encode(record).into(),
        };
        let receipt_rows = |receipt: &Receipt| {
            let data = || json::encode(&Receipt { keys: vec![], ..receipt.clone() }).into();
            receipt.stored_names().map(|name| (name, data())).collect::<Vec<_>>()
        };
        Some(ChangeSet {
            item: ItemRow {
                key: self.key,
                name: self.name.clone(),
                version: self.version,
                state: packing::pack(&self.changes.state),
            },
            due_at: self.state.due_at(),
            is_closed: self.name().map(|_| self.state.closed.is_some()),
            revisions: unstored
                .map(|project| (project.revision().clone(), project.to_stored()))
                .collect(),
            cleared: self.changes.cleared.iter().copied().collect(),
            entries: self
                .history
                .uncommitted()
                .iter()
                .filter(|entry| !self.is_spent_snapshot(entry))
                .cloned()
                .collect(),
            runs: self.changes.runs.iter().map(run_row).collect(),
            receipts: self.changes.receipts.iter().flat_map(receipt_rows).collect(),
        })
    }

    fn is_spent_snapshot(&self, entry: &EntryRow) -> bool {
        History::snapshot_owner(entry).is_some_and(|run| {
            self.state.runs.get(&run).is_none_or(|run| run.snapshot != Some(entry.seq))
        })
    }

    /// For when the last [`Self::change_set`] has been committed.
    pub fn mark_committed(&mut self) -> Committed {
        let Changes { runs, receipts, launched, state, .. } = std::mem::take(&mut self.changes);
        self.version += 1;
        self.stored = state;
        self.history.mark_committed(self.state.seq);
        Committed {
            runs,
            receipts,
            launches: launched.into_iter().filter_map(|task| self.launch_of(task)).collect(),
        }
    }
}

//! The life of a run: it starts, may be held, and ends together with all that it began.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use holdline_runtime_js::{Event, Failure, Scope};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history::{Digest, History, JournalEntry};
use super::{Arrived, Delivery, Item};
use crate::clock::Millis;
use crate::ids::{RunNo, Seq};
use crate::json::{check_size, is_default};
use crate::project::steps::Part;
use crate::project::{Limits, Tool};
use crate::{Error, ErrorKind, Project, Result, Status};

/// A run that has not ended. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Run {
    pub revision: Arc<str>,
    /// Its key in that revision.
    pub tool: String,
    pub seed: u128,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub caller: Option<Caller>,
    /// Each Conversation input that is bound, and its conversation.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bindings: Vec<(String, usize)>,
    /// The only conversations that it and the runs within it may send on, if there is such a limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reach: Option<Vec<usize>>,
    /// Conversations beyond its reach that its own inputs may still be bound to, for reading.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reads: Vec<usize>,
    /// What it is to its step, if a step started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub step: Option<Part>,
    /// How far its model had seen into its transcripts at the last model call.
    #[serde(skip_serializing_if = "is_default")]
    pub saw: Seq,
    /// Where and when in the item's history it began.
    pub began: (Seq, Millis),
    /// As its row in the list of runs has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listed: Option<Status>,
    /// Its calls and timers that it has not yet been told the end of.
    pub pending: usize,
    /// In an outermost run: all the calls and timers so far, its children's too.
    #[serde(skip_serializing_if = "is_default")]
    pub calls: usize,
    /// The position of its last journal entry.
    pub journal: Seq,
    pub journal_bytes: usize,
    #[serde(skip_serializing_if = "is_default")]
    pub log_bytes: usize,
    /// How far it has seen into its transcripts.
    pub cursor: Seq,
    /// Microseconds of running time in its present turn.
    #[serde(skip_serializing_if = "is_default")]
    pub turn_cpu: u64,
    /// Microseconds that a replay from its snapshot, or else from the start, would take.
    pub replay_cpu: u64,
    /// The position of its snapshot, which covers the journal before that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Seq>,
    /// Up to here, an operator has accepted that a replay gives other arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub accepted: Seq,
    /// The operator's word, which stands only if the replay then succeeds.
    #[serde(skip_serializing_if = "is_default")]
    pub accepting: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held: Option<Box<Held>>,
    /// Worked out at its first step in this process.
    #[serde(skip)]
    pub scope: OnceLock<Arc<Scope>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Caller {
    pub run: RunNo,
    pub call: u32,
    /// The outermost run.
    pub root: RunNo,
    /// Of the called run. An outermost one has 1.
    pub depth: usize,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Held {
    pub why: Failure,
    /// Its events, kept for when it is retried.
    pub parked: Vec<Delivery>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Ending {
    Completed(Value),
    Failed(Failure),
    Cancelled,
}

impl Item {
    pub fn run(&self, number: RunNo) -> &Run {
        &self.state.runs[&number]
    }

    pub fn run_mut(&mut self, number: RunNo) -> &mut Run {
        self.state.runs.get_mut(&number).expect("the run is live")
    }

    pub fn definition(&self, run: RunNo) -> (&Project, &Tool) {
        let run = self.run(run);
        let project = self.project(&run.revision);
        (project, project.tool_at(&run.tool))
    }

    pub fn limits(&self, run: RunNo) -> Limits {
        let (project, tool) = self.definition(run);
        project.limits_of(tool)
    }

    /// The outermost run that a run is part of.
    pub fn root(&self, run: RunNo) -> RunNo {
        self.run(run).caller.map_or(run, |caller| caller.root)
    }

    /// Starts a tool from outside. A bad input gives a run that has already failed.
    pub fn start(&mut self, project: &Project, tool: &str, input: Value) -> RunNo {
        self.learn(project);
        self.start_run(
            Run { revision: project.revision().clone(), tool: tool.into(), ..Run::default() },
            input,
        )
    }

    pub(super) fn start_run(&mut self, run: Run, input: Value) -> RunNo {
        self.state.last_run += 1;
        let number = self.state.last_run;
        let began = (self.next_seq(), self.now);
        self.state.runs.insert(number, Run { seed: rand::random(), began, ..run });
        match self.checked_input(number, input) {
            Ok(input) => drop(self.deliver(number, Event::Start(input.into()))),
            Err(failure) => self.end(number, Ending::Failed(failure)),
        }
        number
    }

    fn checked_input(&mut self, run: RunNo, mut input: Value) -> Result<Value, Failure> {
        let (limits, (_, tool)) = (self.limits(run), self.definition(run));
        tool.script.iter().try_for_each(|script| limits.check_source(script))?;
        check_size("the input", &input, limits.value.0)?;
        if input.is_null() {
            input = Value::Object(Default::default());
        }
        let checked = if tool.takes_any_input {
            Ok(())
        } else {
            tool.manifest.inputs.check("input", &mut input)
        };
        match checked.and_then(|()| self.bind(run, &mut input)) {
            Ok(()) => Ok(input),
            Err(why) => {
                // The timeline shows what was refused.
                let event = Event::Start(input.into()).into();
                self.add_to_journal(
                    run,
                    &JournalEntry {
                        at: self.now,
                        cursor: 0,
                        event,
                        apart: None,
                        answers: vec![],
                        digest: Digest::default(),
                    },
                );
                Err(Failure::new("invalid_input", why))
            }
        }
    }

    pub(super) fn add_to_journal(&mut self, number: RunNo, entry: &JournalEntry) {
        let seq = self.next_seq();
        let bytes = self.history.add_to_journal(seq, number, entry);
        let run = self.run_mut(number);
        if std::mem::take(&mut run.accepting) {
            run.accepted = run.journal;
        }
        (run.journal, run.cursor) = (seq, entry.cursor);
        run.journal_bytes += bytes;
    }

    pub fn save_snapshot(&mut self, number: RunNo, snapshot: Vec<u8>) {
        let seq = self.next_seq();
        self.history.add_snapshot(seq, number, snapshot);
        let run = self.run_mut(number);
        run.replay_cpu = 0;
        if run.snapshot.replace(seq).is_some() {
            self.changes.cleared.insert(History::snapshot_stream(number));
        }
    }

    /// Completes a run, if its output is what its manifest promises.
    pub(super) fn complete(&mut self, run: RunNo, mut output: Value) {
        let outputs = &self.definition(run).1.manifest.outputs;
        let ending =
            match outputs.iter().try_for_each(|outputs| outputs.check("output", &mut output)) {
                Ok(()) => Ending::Completed(output),
                Err(why) => Ending::Failed(Failure::new("invalid_output", why)),
            };
        self.end(run, ending);
    }

    /// Gives the outermost run concerned.
    pub fn cancel(&mut self, run: RunNo) -> RunNo {
        let root = self.root(run);
        self.end(run, Ending::Cancelled);
        root
    }

    /// The live runs that a run began, directly or not, and itself.
    pub fn family(&self, run: RunNo) -> BTreeSet<RunNo> {
        let mut family = BTreeSet::from([run]);
        // A child always has a higher number than its caller.
        for (&number, other) in self.state.runs.range(run + 1..) {
            if other.caller.is_some_and(|caller| family.contains(&caller.run)) {
                family.insert(number);
            }
        }
        family
    }

    /// Ends a run, and its waits, timers, tasks and children with it. An end is final.
    pub(super) fn end(&mut self, number: RunNo, ending: Ending) {
        let run = self.run(number);
        if let Some(caller) = run.caller {
            let result = match &ending {
                Ending::Completed(output) => Ok(output.clone()),
                Ending::Failed(failure) => Err(failure.clone()),
                Ending::Cancelled => Err(Failure::new(
                    "cancelled",
                    format!("{} was cancelled", self.definition(number).1.name),
                )),
            };
            self.settle(caller.run, caller.call, result);
        } else if run.step.is_some() {
            self.arrive_first(Arrived::StepRun {
                run: number,
                saw: run.saw,
                ending: ending.clone(),
            });
        }
        // Most runs end with nothing open, and must not pay for looking through all the others.
        let run = self.run(number);
        if run.pending > 0 || !matches!(ending, Ending::Completed(_)) {
            let mut family = self.family(number);
            self.state.inbox.retain(|delivery| !family.contains(&delivery.run));
            self.state.tasks.retain(|_, task| !family.contains(&task.run));
            for conversation in &mut self.state.conversations {
                conversation.waits.retain(|wait| !family.contains(&wait.run));
            }
            family.remove(&number);
            family.into_iter().rev().for_each(|child| self.retire(child, Ending::Cancelled));
        }
        self.retire(number, ending);
    }

    fn retire(&mut self, number: RunNo, ending: Ending) {
        self.record_end(number, ending);
        self.state.timers.clear_run(number);
        if self.state.runs.remove(&number).is_some_and(|run| run.snapshot.is_some()) {
            self.changes.cleared.insert(History::snapshot_stream(number));
        }
    }

    /// Stops giving a run its events, and keeps them.
    pub fn hold(&mut self, run: RunNo, why: Failure) {
        self.run_mut(run).held = Some(Held { why, parked: vec![] }.into());
    }

    /// Lets a held run, or the held ones within it, go on. Gives the outermost run concerned.
    pub fn retry(&mut self, number: RunNo, accept: bool) -> Result<RunNo> {
        let held: Vec<RunNo> =
            self.family(number).into_iter().filter(|run| self.run(*run).held.is_some()).collect();
        if held.is_empty() {
            return Err(not_held(self.key.run(number)));
        }
        let cause = self.state.cause;
        for number in held {
            let run = self.run_mut(number);
            run.accepting = accept;
            let parked = run.held.take().into_iter().flat_map(|held| held.parked);
            parked
                .rev()
                .for_each(|delivery| self.state.inbox.push_front(Delivery { cause, ..delivery }));
        }
        Ok(self.root(number))
    }
}

pub(crate) fn not_held(run: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Conflict,
        "not_held",
        format!("{run} is not held, so there is nothing to retry"),
    )
}

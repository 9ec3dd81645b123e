//! The outbox. A task is committed before it is attempted, and each attempt holds a lease.

use std::time::Duration;

use holdline_runtime_js::Failure;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history::{History, Note};
use super::{Alarm, Arrived, Item, Letter, Refusal};
use crate::Project;
use crate::agent::{Brief, ModelTurn};
use crate::clock::Millis;
use crate::ids::{RunId, RunNo, Seq};
use crate::json::{check_size, is_default};

/// An attempt that is not renewed within this time is taken to have died with its process.
const TASK_LEASE: Millis = 9_000;

/// A call that is carried out outside. This is a stored format.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Task {
    pub run: RunNo,
    job: Job,
    /// Fences off an earlier attempt that turns out to be alive.
    attempt: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub in_flight: bool,
    /// How many attempts ended with no word.
    #[serde(default, skip_serializing_if = "is_default")]
    lost: u32,
    pub cause: Option<Seq>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Job {
    /// An HTTP tool's request or a Rust function, which settles this call.
    Call(u32),
    /// An agent's model call.
    Model(u32),
    /// The first letter in this conversation's outbox.
    Mail(usize),
}

/// An attempt that may begin, now that it is committed.
pub(crate) struct Launch {
    pub task: Seq,
    pub attempt: u32,
    pub lost: u32,
    pub run: RunId,
    pub project: Project,
    pub history: History,
    pub work: Work,
}

pub(crate) enum Work {
    /// With the key of the run's tool.
    Call(String),
    /// With the position of the run's last journal entry.
    Model(Brief, Seq),
    /// With its conversation's name.
    Mail(String, Letter),
}

#[derive(Clone)]
pub(crate) enum Outcome {
    Done(Result<Value, Failure>),
    /// A letter is dealt with.
    Mailed(Option<Refusal>),
    /// It was not carried out, and is worth trying again.
    Later(Duration),
}

impl Item {
    pub(super) fn add_task(&mut self, run: RunNo, job: Job) {
        let id = self.next_seq();
        // No caller is kept waiting for mail to leave.
        let cause = self.state.cause.filter(|_| !matches!(job, Job::Mail(_)));
        self.state
            .tasks
            .insert(id, Task { run, job, attempt: 0, in_flight: false, lost: 0, cause });
        self.state.timers.set(run, Alarm::Task(id), self.now);
    }

    pub(super) fn launch(&mut self, id: Seq) {
        let task = self.state.tasks.get_mut(&id).expect("a task and its timer go together");
        task.lost += u32::from(task.in_flight);
        task.attempt += 1;
        task.in_flight = true;
        self.state.timers.set(task.run, Alarm::Task(id), self.now + TASK_LEASE);
        self.changes.launched.insert(id);
    }

    pub(super) fn launch_of(&self, id: Seq) -> Option<Launch> {
        let &Task { run, job, attempt, lost, .. } = self.state.tasks.get(&id)?;
        let (project, work) = match job {
            Job::Call(_) => (self.definition(run).0, Work::Call(self.run(run).tool.clone())),
            Job::Model(_) => {
                (self.definition(run).0, Work::Model(Brief::of(self, run), self.run(run).journal))
            }
            Job::Mail(conversation) => {
                let thread = &self.state.conversations[conversation];
                (
                    self.own_project(),
                    Work::Mail(thread.name.clone(), thread.mail.outbox.front()?.clone()),
                )
            }
        };
        Some(Launch {
            task: id,
            attempt,
            lost,
            run: self.key.run(run),
            project: project.clone(),
            history: self.history.clone(),
            work,
        })
    }

    /// Keeps an attempt's lease, and says whether the attempt is still wanted.
    pub fn renew_task(&mut self, id: Seq, attempt: u32) -> bool {
        let Some(task) = self.state.tasks.get(&id).filter(|task| task.attempt == attempt) else {
            return false;
        };
        if self
            .state
            .timers
            .due(task.run, Alarm::Task(id))
            .is_some_and(|due| due - self.now < TASK_LEASE * 2 / 3)
        {
            self.state.timers.set(task.run, Alarm::Task(id), self.now + TASK_LEASE);
        }
        true
    }

    pub fn accept_outcome(&mut self, id: Seq, attempt: u32, outcome: Outcome) {
        let Some(task) = self.state.tasks.get_mut(&id).filter(|task| task.attempt == attempt)
        else {
            return;
        };
        let (run, job, cause) = (task.run, task.job, task.cause);
        if let Outcome::Later(delay) = outcome {
            // No caller should be kept waiting through a backoff.
            (task.in_flight, task.cause) = (false, None);
            self.state.timers.set(run, Alarm::Task(id), self.now + delay.as_millis() as Millis);
            return;
        }
        self.state.tasks.remove(&id);
        self.state.timers.clear(run, Alarm::Task(id));
        match (job, outcome) {
            (Job::Mail(conversation), Outcome::Mailed(refusal)) => {
                self.letter_done(conversation, refusal)
            }
            (Job::Call(call) | Job::Model(call), Outcome::Done(result)) => {
                if let (Job::Model(_), Ok(turn)) = (job, &result) {
                    self.note_model_turn(run, turn);
                }
                let limit = self.limits(run).value.0;
                let result = result
                    .and_then(|value| check_size("the result", &value, limit).map(|()| value));
                self.arrive(cause, Arrived::Result { run, call, result });
            }
            _ => unreachable!("each kind of job has its own kind of outcome"),
        }
    }

    fn note_model_turn(&mut self, run: RunNo, turn: &Value) {
        let ModelTurn { calls, input_tokens, output_tokens, .. } =
            ModelTurn::deserialize(turn).unwrap_or_default();
        let (seq, calls) = (self.next_seq(), calls.into_iter().map(|call| call.name).collect());
        self.history.add_note(
            seq,
            &Note::Model { at: self.now, run, tokens: (input_tokens, output_tokens), calls },
        );
    }
}

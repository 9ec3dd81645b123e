//! The outbox. A task is committed before it is attempted, and each attempt holds a lease.

use std::time::Duration;

use holdline_runtime_js::Failure;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history::History;
use super::{Alarm, Arrived, Item};
use crate::Project;
use crate::clock::Millis;
use crate::ids::{RunId, RunNo, Seq};
use crate::json::{check_size, is_default};

/// An attempt that is not renewed within this time is taken to have died with its process.
const TASK_LEASE: Millis = 9_000;

/// A call that is carried out outside. This is a stored format.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Task {
    pub run: RunNo,
    call: u32,
    /// Fences off an earlier attempt that turns out to be alive.
    attempt: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub in_flight: bool,
    /// How many attempts ended with no word.
    #[serde(skip_serializing_if = "is_default")]
    lost: u32,
    pub cause: Option<Seq>,
}

/// An attempt that may begin, now that it is committed.
pub(crate) struct Launch {
    pub task: Seq,
    pub attempt: u32,
    pub lost: u32,
    pub run: RunId,
    pub project: Project,
    /// The key of the run's tool.
    pub tool: String,
    pub history: History,
}

#[derive(Clone)]
pub(crate) enum Outcome {
    Done(Result<Value, Failure>),
    /// It was not carried out, and is worth trying again.
    Later(Duration),
}

impl Item {
    pub(super) fn add_task(&mut self, run: RunNo, call: u32) {
        let id = self.next_seq();
        self.state.tasks.insert(id, Task { run, call, cause: self.state.cause, ..Task::default() });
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
        let &Task { run, attempt, lost, .. } = self.state.tasks.get(&id)?;
        let (project, tool) = (self.definition(run).0.clone(), self.run(run).tool.clone());
        Some(Launch {
            task: id,
            attempt,
            lost,
            run: self.key.run(run),
            project,
            tool,
            history: self.history.clone(),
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
        let (run, call, cause) = (task.run, task.call, task.cause);
        match outcome {
            Outcome::Later(delay) => {
                // No caller should be kept waiting through a backoff.
                (task.in_flight, task.cause) = (false, None);
                self.state.timers.set(run, Alarm::Task(id), self.now + delay.as_millis() as Millis);
            }
            Outcome::Done(result) => {
                self.state.tasks.remove(&id);
                self.state.timers.clear(run, Alarm::Task(id));
                let limit = self.limits(run).value.0;
                let result = result
                    .and_then(|value| check_size("the result", &value, limit).map(|()| value));
                self.arrive(cause, Arrived::Result { run, call, result });
            }
        }
    }
}

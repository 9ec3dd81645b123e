//! The attempts at an item's tasks that this worker has in flight.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::task::{AbortHandle, JoinError, JoinSet};

use super::Request;
use crate::engine::Core;
use crate::ids::Seq;
use crate::item::{Item, Launch, Outcome};

/// A task and the number of an attempt at it.
type Attempt = (Seq, u32);

#[derive(Default)]
pub(super) struct Flights {
    tasks: JoinSet<(Attempt, Outcome)>,
    handles: HashMap<Attempt, AbortHandle>,
}

impl Flights {
    pub fn len(&self) -> usize {
        self.handles.len()
    }

    pub fn is_empty(&self) -> bool {
        self.handles.is_empty()
    }

    pub fn launch(&mut self, core: &Arc<Core>, launches: Vec<Launch>) {
        for launch in launches {
            let (attempt, core) = ((launch.task, launch.attempt), core.clone());
            let handle = self.tasks.spawn(async move { (attempt, core.perform(launch).await) });
            self.handles.insert(attempt, handle);
        }
    }

    /// Keeps the leases of attempts that are still wanted, and stops the others.
    pub fn renew(&mut self, item: &mut Item) {
        let unwanted =
            self.handles.extract_if(|(task, attempt), _| !item.renew_task(*task, *attempt));
        unwanted.for_each(|(_, handle)| handle.abort());
    }

    pub async fn next(&mut self) -> Option<Request> {
        let joined = self.tasks.join_next().await?;
        Some(self.landed(joined))
    }

    pub fn try_next(&mut self) -> Option<Request> {
        self.tasks.try_join_next().map(|joined| self.landed(joined))
    }

    fn landed(&mut self, joined: Result<(Attempt, Outcome), JoinError>) -> Request {
        match joined {
            Ok(((task, attempt), outcome)) => {
                self.handles.remove(&(task, attempt));
                Request::Performed { task, attempt, outcome }
            }
            // It was stopped, or it panicked and is lost as if its process had died.
            Err(error) => {
                self.handles.retain(|_, handle| handle.id() != error.id());
                Request::Tend
            }
        }
    }
}

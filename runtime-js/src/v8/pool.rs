//! Idle workers, kept for later runs. [`crate::Room`] bounds the busy ones, so taking a worker
//! never waits for another run: if none is idle, one is started.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::process::{Lost, Process};
use super::worker::Kind;
use crate::Fault;

const MAX_IDLE: usize = 8;

/// The least recently used comes first.
static IDLE: Mutex<Vec<Process>> = Mutex::new(Vec::new());

fn idle() -> MutexGuard<'static, Vec<Process>> {
    IDLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A new worker, with a fresh context.
pub async fn start(kind: Kind) -> Result<Process, Fault> {
    let cannot_start = |why: String| Fault(format!("can't start a V8 worker: {why}"));
    let mut process = Process::start(kind).map_err(|error| cannot_start(error.to_string()))?;
    process.ready().await.map_err(|lost| match lost {
        Lost::OutOfCpu => cannot_start("it took too long".into()),
        Lost::OutOfMemory => cannot_start("it aborted, or ran out of memory".into()),
        Lost::Fault(fault) => fault,
    })?;
    Ok(process)
}

/// The one that has had longest to prepare its next context. It may have retired or been killed.
pub fn take_idle(kind: &Kind) -> Option<Process> {
    let mut idle = idle();
    let index = idle.iter().position(|process| process.kind == *kind)?;
    Some(idle.remove(index))
}

pub fn give_back(mut process: Process) {
    if process.close_run().is_ok() {
        let mut idle = idle();
        idle.push(process);
        let _evicted = (idle.len() > MAX_IDLE).then(|| idle.remove(0));
    }
}

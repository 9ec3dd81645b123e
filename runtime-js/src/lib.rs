//! Runs one JavaScript tool in a sandbox, knowing nothing of conversations or storage.
//!
//! A [`Sandbox`] takes one [`Event`] at a time, and answers with the [`Command`]s that the script
//! issued before it had nothing left to do. A pause is just a pending promise. The same events
//! always give the same commands, so a sandbox can be dropped at any pause and rebuilt, from a
//! snapshot or by delivering its events again.

mod bridge;
mod failure;
mod json;
mod message;
mod protocol;
mod room;
mod script;
#[cfg(feature = "v8")]
mod v8;
mod wasm;
mod web;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

pub use failure::{Failure, Location};
pub use json::Json;
pub use protocol::{Allowance, Command, Delivery, End, Event, Level, LogLine, Step};
pub use protocol::{Dates, Scope, ToolName};
pub use room::Room;
pub use script::Script;

/// The deepest nesting that a value may have.
pub const MAX_DEPTH: usize = 100;

/// Which JavaScript engine runs a script.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    /// QuickJS inside wasmtime.
    #[default]
    Wasm,
    /// V8 in a worker process.
    V8,
}

impl Runtime {
    /// Whether this build can run scripts on it.
    pub fn is_available(self) -> bool {
        self == Self::Wasm || cfg!(feature = "v8")
    }
}

/// What stays the same through all of a run.
#[derive(Clone)]
pub struct Setup {
    /// The script to run.
    pub script: Arc<Script>,
    /// The engine to run it on.
    pub runtime: Runtime,
    /// The secret that all of the run's randomness comes from.
    pub seed: u128,
    /// The IANA name of the zone that local time is in.
    pub time_zone: String,
    /// The bounds of its sandbox.
    pub limits: Limits,
}

/// The bounds of one sandbox.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    /// Running time in one turn.
    pub cpu: Duration,
    /// Bytes of memory.
    pub memory: usize,
    /// Bytes in one value that leaves.
    pub value: usize,
}

/// A script, paused between two events.
#[async_trait]
pub trait Sandbox: std::any::Any + Send {
    /// Runs the script until it needs the next event. After a step with a failure, or an error,
    /// the sandbox is of no more use. Dropping the future stops the script.
    async fn deliver(
        &mut self,
        delivery: Delivery<'_>,
        reader: &mut dyn Reader,
    ) -> Result<Step, Fault>;

    /// The whole state, for [`open`]. `None` if this runtime resumes only by replay.
    fn snapshot(&mut self) -> Option<Vec<u8>> {
        None
    }

    /// Roughly what taking and storing a snapshot would cost now.
    fn snapshot_cost(&self) -> Duration {
        Duration::MAX
    }

    /// Gives up its [`Room`] for as little as it now holds. False if too many sandboxes rest.
    fn rest(&mut self) -> bool {
        true
    }

    /// After [`Self::rest`], takes its room back so that it may run. False if there is none now.
    fn wake(&mut self) -> bool {
        true
    }
}

/// Answers a script's reads of data that never changes, so the answers need no journal.
#[async_trait]
pub trait Reader: Send {
    /// The request comes from the sandbox, and is not to be trusted.
    async fn read(&mut self, request: &str) -> Result<String, Fault>;
}

/// Trouble that is not the script's doing. The same work may succeed when tried again.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Fault(pub String);

/// What [`open`] gives.
pub enum Opened {
    /// A sandbox in the state of the snapshot.
    Restored(Box<dyn Sandbox>),
    /// A sandbox that awaits [`Event::Start`]. Any snapshot was damaged, or from another build.
    Fresh(Box<dyn Sandbox>),
}

/// Why there is no sandbox.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    /// The script doesn't compile.
    #[error(transparent)]
    Script(#[from] Failure),
    /// It is not the script's doing.
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// Makes a sandbox for a run, from its snapshot if that is usable.
pub async fn open(setup: &Setup, room: Room, snapshot: Option<&[u8]>) -> Result<Opened, OpenError> {
    match setup.runtime {
        Runtime::Wasm => wasm::open(setup, room, snapshot).await,
        #[cfg(feature = "v8")]
        Runtime::V8 => v8::open(setup, room).await,
        #[cfg(not(feature = "v8"))]
        Runtime::V8 => Err(Fault("this build has no V8; build with `--features v8`".into()).into()),
    }
}

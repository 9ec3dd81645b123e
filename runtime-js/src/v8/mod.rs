//! The V8 runtime: a fresh context for each run, in a worker process that has no other run.
//!
//! The [`Bridge`] stays in this process, so what a script did before its worker died is kept, and
//! the worker never learns the run's seed. Each side sends [`crate::message`]s, length first:
//!
//! | To the worker | From it |
//! |---|---|
//! | | `ready`, when it has a fresh context |
//! | `load`, file, text; or `deliver`, time, … | The prelude's calls to the host, then `done` |
//! | `text` or `bytes`, for a call that has an answer | |
//! | `close` | `ready` again; or it exits, if it is worn |
//! | | `broken` and why, as it exits on a fault of its own |

#[cfg(not(target_os = "linux"))]
compile_error!("the `v8` feature needs Linux, whose limits it relies on to confine workers");

mod pool;
mod process;
mod worker;
mod zone;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use crate::bridge::{Answer, Bridge, malformed};
use crate::message::{pack, unpack};
use crate::{Delivery, End, Fault, Limits, Location, OpenError, Opened, Reader, Room};
use crate::{Sandbox, Script, Setup, Step};
use process::{Lost, Process};
use worker::Kind;

struct V8Sandbox {
    /// Taken while the script runs, so that dropping that future kills the process.
    process: Option<Process>,
    bridge: Bridge,
    script: Arc<Script>,
    limits: Limits,
    /// Running time spent on loading the script, which is charged to its first step.
    loading: Duration,
    room: Room,
}

pub(crate) async fn open(setup: &Setup, room: Room) -> Result<Opened, OpenError> {
    let Setup { script, seed, time_zone, limits, .. } = setup;
    let text = &script.compiled(*limits, &room).await?.text;
    let kind = Kind { memory: limits.memory, time_zone: zone::name_for_icu(time_zone)? };
    let mut sandbox = V8Sandbox {
        process: None,
        bridge: Bridge::new(script.file(), *seed, time_zone, *limits),
        script: script.clone(),
        limits: *limits,
        loading: Duration::ZERO,
        room,
    };
    let load = pack(&["load", script.file(), text]);
    let step = loop {
        let Some(mut process) = pool::take_idle(&kind) else {
            sandbox.process = Some(pool::start(kind).await?);
            break sandbox.run(&load, limits.cpu, None).await?;
        };
        // An idle worker that turns out to be gone is just passed over.
        if process.ready().await.is_ok() {
            sandbox.process = Some(process);
            if let Ok(step) = sandbox.run(&load, limits.cpu, None).await {
                break step;
            }
        }
    };
    sandbox.loading = step.cpu;
    match step.end {
        Some(End::Failed { failure, .. }) => Err(failure.into()),
        _ => Ok(Opened::Fresh(Box::new(sandbox))),
    }
}

/// Why a step stopped before the worker was done.
enum Stop {
    /// The bridge ended the run.
    Halted,
    Lost(Lost),
}

impl From<Lost> for Stop {
    fn from(lost: Lost) -> Self {
        Self::Lost(lost)
    }
}

impl V8Sandbox {
    async fn run(
        &mut self,
        request: &[u8],
        cpu: Duration,
        reader: Option<&mut dyn Reader>,
    ) -> Result<Step, Fault> {
        let mut process =
            self.process.take().ok_or_else(|| Fault("the sandbox has ended".into()))?;
        let outcome = self.serve(&mut process, request, cpu, reader).await;
        let used = process.take_cpu();
        let stopped = match outcome {
            Ok(()) => {
                self.process = Some(process);
                None
            }
            Err(Stop::Halted) => None,
            Err(Stop::Lost(Lost::OutOfCpu)) => Some(self.limits.out_of_cpu()),
            Err(Stop::Lost(Lost::OutOfMemory)) => Some(self.limits.out_of_memory()),
            Err(Stop::Lost(Lost::Fault(fault))) => return Err(fault),
        };
        Ok(Step { cpu: used, ..self.bridge.finish(stopped) })
    }

    /// Sends a request, and serves the worker's calls until it is done.
    async fn serve(
        &mut self,
        process: &mut Process,
        request: &[u8],
        cpu: Duration,
        mut reader: Option<&mut dyn Reader>,
    ) -> Result<(), Stop> {
        let mut line = process.connect(cpu)?;
        line.send(request).await?;
        let mut thrown = false;
        loop {
            let message = line.receive().await?;
            let fields = unpack(&message).ok_or_else(|| Lost::fault(malformed().message))?;
            let answer = match fields[..] {
                [b"done"] => return Ok(()),
                _ if thrown => return Err(Stop::Halted),
                _ => self.bridge.call(&fields),
            };
            match (answer, &mut reader) {
                (Answer::Nothing, _) => {}
                (Answer::Text(text), _) => line.send(&pack(&["text", &text])).await?,
                (Answer::Bytes(bytes), _) => line.send(&pack(&[b"bytes", &bytes[..]])).await?,
                (Answer::Read(request), Some(reader)) => {
                    let text = reader.read(&request).await.map_err(Lost::Fault)?;
                    line.send(&pack(&["text", &text])).await?;
                }
                // After a throw the worker stops the script itself, and is fit for another run.
                (Answer::Halt, _) if matches!(fields[..], [b"throw", ..]) => thrown = true,
                (Answer::Halt | Answer::Read(_), _) => return Err(Stop::Halted),
            }
        }
    }
}

#[async_trait]
impl Sandbox for V8Sandbox {
    async fn deliver(
        &mut self,
        delivery: Delivery<'_>,
        reader: &mut dyn Reader,
    ) -> Result<Step, Fault> {
        let mut request = pack(&["deliver", &delivery.at.to_string()]);
        self.bridge.begin(delivery, &mut request);
        let mut step = self.run(&request, delivery.allowance.cpu, Some(reader)).await?;
        step.cpu += std::mem::take(&mut self.loading);
        if let Some(End::Failed { failure, .. }) = &mut step.end
            && let Some(location) = &mut failure.location
        {
            skip_new(self.script.source(), location);
        }
        Ok(step)
    }

    /// How much its process holds isn't known, so it counts for its limit.
    fn rest(&mut self) -> bool {
        self.room.rest(self.limits.memory)
    }

    fn wake(&mut self) -> bool {
        self.room.wake()
    }
}

impl Drop for V8Sandbox {
    fn drop(&mut self) {
        if let Some(process) = self.process.take() {
            pool::give_back(process);
        }
    }
}

/// In `new Error()` V8 points at the keyword, and QuickJS at the class.
fn skip_new(source: &str, location: &mut Location) {
    let line = source.split('\n').nth(location.line.saturating_sub(1)).unwrap_or_default();
    let keyword = "new ";
    if line.encode_utf16().skip(location.column - 1).take(keyword.len()).eq(keyword.encode_utf16())
    {
        location.column += keyword.len();
    }
}

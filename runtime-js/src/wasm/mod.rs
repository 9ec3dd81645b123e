//! The WASM runtime: QuickJS in a wasmtime instance of its own for each run.

mod config;
mod host;
mod image;
mod instance;
pub(crate) mod loaded;
mod meter;
mod pages;
mod snapshot;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

use crate::bridge::Bridge;
use crate::message::pack;
use crate::script::Compiled;
use crate::{Delivery, End, Fault, Limits, OpenError, Opened, Reader, Room, Sandbox, Setup, Step};
use instance::{Export, Instance};
use loaded::Loaded;

struct WasmSandbox {
    instance: Instance,
    seed: u128,
    /// The script, until it goes in with the first event.
    bytecode: Option<Arc<[u8]>>,
    is_resting: bool,
    /// After the instance, so that its slot is free again before another can ask for it.
    room: Room,
}

pub(crate) async fn open(
    setup: &Setup,
    room: Room,
    snapshot: Option<&[u8]>,
) -> Result<Opened, OpenError> {
    let Setup { script, seed, time_zone, limits, .. } = setup;
    let instantiate = || {
        Instance::new(
            Export::Deliver,
            Bridge::new(script.file(), *seed, time_zone, *limits),
            *limits,
        )
    };
    let sandbox = |instance, bytecode, room| {
        Box::new(WasmSandbox { instance, seed: *seed, bytecode, is_resting: false, room })
    };

    if let Some(snapshot) = snapshot.and_then(|snapshot| snapshot::check(snapshot, *seed)) {
        let mut instance = instantiate().await?;
        let restored = snapshot.apply(instance.grow_to(snapshot.memory_size)?);
        restored.map_err(|error| Fault(format!("can't restore a snapshot: {error}")))?;
        return Ok(Opened::Restored(sandbox(instance, None, room)));
    }
    let Compiled { bytecode, loaded, .. } = script.compiled(*limits, &room).await?;
    let loaded = loaded.get(async || load(script.file(), bytecode, *limits).await).await;
    let mut instance = instantiate().await?;
    match loaded.filter(|loaded| instance.can_grow_to(loaded.memory_size)) {
        Some(loaded) => {
            loaded.apply(instance.grow_to(loaded.memory_size)?);
            Ok(Opened::Fresh(sandbox(instance, None, room)))
        }
        None => Ok(Opened::Fresh(sandbox(instance, Some(bytecode.clone()), room))),
    }
}

/// It is no run's instance, so it can hold nothing of any run.
async fn load(file: &str, bytecode: &[u8], limits: Limits) -> Option<Loaded> {
    let bridge = Bridge::new(file, 0, "UTC", limits);
    let mut instance = Instance::new(Export::Deliver, bridge, limits).await.ok()?;
    let step = instance.call(pack(&[bytecode]), limits.cpu, None).await.ok()?;
    let image = image::get().ok()?.memory().ok()?;
    Loaded::of(instance.memory(), image).filter(|_| step.end.is_none())
}

#[async_trait]
impl Sandbox for WasmSandbox {
    async fn deliver(
        &mut self,
        delivery: Delivery<'_>,
        reader: &mut dyn Reader,
    ) -> Result<Step, Fault> {
        let mut message = pack(&[self.bytecode.take().as_deref().unwrap_or_default()]);
        self.instance.begin(delivery, &mut message);
        self.instance.call(message, delivery.allowance.cpu, Some(reader)).await
    }

    fn snapshot(&mut self) -> Option<Vec<u8>> {
        snapshot::take(self.instance.memory(), image::get().ok()?.memory().ok()?, self.seed)
    }

    fn snapshot_cost(&self) -> Duration {
        snapshot::cost(self.instance.growth())
    }

    fn rest(&mut self) -> bool {
        self.is_resting = self.room.rest(self.instance.growth());
        self.is_resting
    }

    fn wake(&mut self) -> bool {
        self.instance.prefetch();
        self.is_resting = !self.room.wake();
        !self.is_resting
    }
}

impl Drop for WasmSandbox {
    /// The pool keeps a slot's pages for its next sandbox. One that was never woken shows that
    /// more slots are in use than there is work for.
    fn drop(&mut self) {
        if self.is_resting {
            self.instance.release_pages();
        }
    }
}

/// The bytecode of an expression, and its value as text. The instance is thrown away, so a
/// hostile source leaves no trace.
pub(crate) async fn evaluate(
    file: &str,
    expression: &str,
    limits: Limits,
    _: &Room,
) -> Result<(Vec<u8>, String), OpenError> {
    let mut instance =
        Instance::new(Export::Compile, Bridge::new(file, 0, "UTC", limits), limits).await?;
    let message = pack(&[file, expression]);
    match instance.call(message, limits.cpu, None).await?.end {
        Some(End::Failed { failure, .. }) => Err(failure.into()),
        _ => Ok(instance.take_compiled().unwrap_or_default()),
    }
}

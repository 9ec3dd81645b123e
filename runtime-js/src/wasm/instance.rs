//! One instance of the guest.

use std::future::poll_fn;
use std::ops::ControlFlow::{Break, Continue};
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use wasmtime::{Memory, Store, Trap, TypedFunc, UpdateDeadline};

use super::host::{Host, Limiter, PendingRead};
use super::image::{self, Image, SPARE_HEAP, STACK};
use super::meter::metered;
use super::pages;
use crate::bridge::Bridge;
use crate::{Delivery, Failure, Fault, Limits, Reader, Step};

const PAGE: usize = 64 << 10;

/// What an instance is for.
#[derive(Clone, Copy)]
pub enum Export {
    Compile,
    Deliver,
}

pub struct Instance {
    image: &'static Image,
    store: Store<Host>,
    export: TypedFunc<u32, ()>,
    memory: Memory,
    read: PendingRead,
    limits: Limits,
}

impl Instance {
    pub async fn new(export: Export, bridge: Bridge, limits: Limits) -> Result<Self, Fault> {
        let image = image::get()?;
        let read = PendingRead::default();
        let limiter = Limiter { allowed: limits.memory, initial: None, exceeded: false };
        let host = Host {
            bridge,
            memory: None,
            limiter,
            now: 0,
            ready: vec![],
            read: read.clone(),
            compiled: None,
        };
        let mut store = Store::new(&image.engine, host);
        store.limiter(|host| &mut host.limiter);
        // Tokio's own yield lets it look for I/O before it polls this again.
        let pause = || Box::pin(tokio::task::yield_now());
        store.epoch_deadline_callback(move |_| Ok(UpdateDeadline::YieldCustom(1, pause())));

        let instance = image.linked.instantiate_async(&mut store).await.map_err(fault)?;
        let memory = instance.get_module_export(&mut store, &image.memory_export);
        let memory = memory.and_then(|export| export.into_memory()).expect("a memory");
        store.data_mut().memory = Some(memory);
        let export =
            instance.get_module_export(&mut store, &image.function_exports[export as usize]);
        let export = export.and_then(|export| export.into_func()).expect("a function");
        let export = export.typed(&store).map_err(fault)?;
        Ok(Self { image, store, export, memory, read, limits })
    }

    /// Begins a step, and adds its event to a message for [`Export::Deliver`].
    pub fn begin(&mut self, delivery: Delivery, message: &mut Vec<u8>) {
        let host = self.store.data_mut();
        host.now = delivery.at;
        host.bridge.begin(delivery, message);
    }

    /// Runs the export until it returns, or has used up `cpu`.
    pub async fn call(
        &mut self,
        message: Vec<u8>,
        cpu: Duration,
        mut reader: Option<&mut dyn Reader>,
    ) -> Result<Step, Fault> {
        let Self { image, store, export, read, limits, .. } = self;
        let length = message.len() as u32;
        store.data_mut().ready = message;
        // The first tick may come at once, and a short step should not have to yield.
        store.set_epoch_deadline(2);

        let _ticking = image.ticker.keep_ticking();
        let asked = || read.lock().expect("no holder panics").take();
        let run = async {
            let mut call = pin!(export.call_async(&mut *store, length));
            loop {
                let stop = poll_fn(|context| match call.as_mut().poll(context) {
                    Poll::Ready(result) => Poll::Ready(Break(result)),
                    Poll::Pending => {
                        asked().map_or(Poll::Pending, |read| Poll::Ready(Continue(read)))
                    }
                });
                match (stop.await, &mut reader) {
                    (Break(result), _) => return Ok::<_, Fault>(result),
                    (Continue((request, answer)), Some(reader)) => {
                        answer.send(reader.read(&request).await?).ok();
                    }
                    (Continue(_), None) => {}
                }
            }
        };
        let (result, used) = metered(run, cpu).await;
        let host = store.data_mut();
        let stopped = match result.transpose()? {
            Some(Ok(())) => None,
            None => Some(limits.out_of_cpu()),
            Some(Err(_)) if host.limiter.exceeded => Some(limits.out_of_memory()),
            Some(Err(error)) => Some(trapped(&error)),
        };
        Ok(Step { cpu: used, ..host.bridge.finish(stopped) })
    }

    pub fn take_compiled(&mut self) -> Option<(Vec<u8>, String)> {
        self.store.data_mut().compiled.take()
    }

    pub fn memory(&self) -> &[u8] {
        self.memory.data(&self.store)
    }

    /// Bytes of memory beyond the image's.
    pub fn growth(&self) -> usize {
        self.memory().len() - self.image_size()
    }

    fn image_size(&self) -> usize {
        self.store.data().limiter.initial.unwrap_or_default()
    }

    /// After a rest its memory has left the cache, and a step would wait for one line after another.
    pub fn prefetch(&self) {
        const LINE: usize = 64;
        /// One line of a page table maps this much.
        const MAPPED_BY_LINE: usize = 32 << 10;
        const STACK_IN_USE: usize = 4 << 10;
        const HEAP_IN_USE: usize = 48 << 10;
        let (memory, heap) = (self.memory(), self.image_size() - SPARE_HEAP);
        pages::prefetch(&memory[STACK..heap], MAPPED_BY_LINE);
        pages::prefetch(&memory[STACK - STACK_IN_USE..STACK], LINE);
        pages::prefetch(&memory[heap..][..HEAP_IN_USE], LINE);
    }

    /// Gives the memory's pages back to the system. The instance must never run again.
    pub fn release_pages(&mut self) {
        pages::release(self.memory.data_mut(&mut self.store));
    }

    pub fn can_grow_to(&self, size: usize) -> bool {
        size <= self.image_size() + self.limits.memory
    }

    pub fn grow_to(&mut self, size: usize) -> Result<&mut [u8], Fault> {
        let pages = size.saturating_sub(self.memory().len()) / PAGE;
        // Nothing else waits inside a grow, so it needs no fiber.
        self.memory.grow(&mut self.store, pages as u64).map_err(fault)?;
        Ok(self.memory.data_mut(&mut self.store))
    }
}

fn fault(error: wasmtime::Error) -> Fault {
    Fault(format!("the WASM sandbox failed: {error:#}"))
}

fn trapped(error: &wasmtime::Error) -> Failure {
    let message = match error.downcast_ref() {
        // The guest's own stack lies at the bottom of its memory.
        Some(Trap::StackOverflow | Trap::MemoryOutOfBounds) => {
            "RangeError: Maximum call stack size exceeded".into()
        }
        _ => format!("the JavaScript engine stopped: {error}"),
    };
    Failure::new("script_error", message)
}

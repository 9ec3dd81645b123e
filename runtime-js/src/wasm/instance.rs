//! One instance of the guest, and the functions that it imports.

use std::future::poll_fn;
use std::ops::ControlFlow::{Break, Continue};
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use tokio::sync::oneshot;
use wasmtime::{Caller, Linker, Memory, ResourceLimiter, Store, Trap, TypedFunc};
use wasmtime::{UpdateDeadline, format_err};

use super::image::{self, Image};
use super::meter::metered;
use super::pages;
use crate::bridge::{Answer, Bridge};
use crate::message::{pack, unpack};
use crate::{Delivery, Failure, Fault, Limits, Reader, Step};

const PAGE: usize = 64 << 10;

/// What an instance is for.
#[derive(Clone, Copy)]
pub enum Export {
    Compile,
    Deliver,
}

/// Where the guest leaves a request for the [`Reader`], while it waits for the answer.
type PendingRead = Arc<Mutex<Option<(String, oneshot::Sender<String>)>>>;

/// What the guest's imports work on.
pub struct Host {
    bridge: Bridge,
    memory: Option<Memory>,
    limiter: Limiter,
    /// Milliseconds since the epoch.
    now: i64,
    /// What the guest's next `fetch` gets.
    ready: Vec<u8>,
    read: PendingRead,
    compiled: Option<(Vec<u8>, String)>,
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
        let run = async {
            let mut call = pin!(export.call_async(&mut *store, length));
            loop {
                let stop = poll_fn(|context| match call.as_mut().poll(context) {
                    Poll::Ready(result) => Poll::Ready(Break(result)),
                    Poll::Pending => read
                        .lock()
                        .expect("no holder panics")
                        .take()
                        .map(Continue)
                        .map_or(Poll::Pending, Poll::Ready),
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
        self.memory().len() - self.store.data().limiter.initial.unwrap_or_default()
    }

    /// Gives the memory's pages back to the system. The instance must never run again.
    pub fn release_pages(&mut self) {
        pages::release(self.memory.data_mut(&mut self.store));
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

/// Traps on growth past the limit, so that no script can catch it.
struct Limiter {
    allowed: usize,
    /// The size of the image, which is not counted.
    initial: Option<usize>,
    exceeded: bool,
}

impl ResourceLimiter for Limiter {
    fn memory_growing(
        &mut self,
        _: usize,
        size: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.exceeded = size > *self.initial.get_or_insert(size) + self.allowed;
        if self.exceeded { Err(format_err!("out of memory")) } else { Ok(true) }
    }

    fn table_growing(&mut self, _: usize, _: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(false)
    }
}

pub fn link(linker: &mut Linker<Host>) -> wasmtime::Result<()> {
    let now = |caller: Caller<Host>| caller.data().now as f64 * 1000.0;
    linker.func_wrap("env", "__rquickjs_host_now_us", now)?;
    linker.func_wrap("holdline", "fetch", |mut caller: Caller<Host>, at: u32| {
        let host = caller.data_mut();
        let (memory, ready) = (host.memory.expect("instantiated"), std::mem::take(&mut host.ready));
        Ok(memory.write(caller, at as usize, &ready)?)
    })?;
    linker.func_wrap_async("holdline", "send", |caller, (at, length): (u32, u32)| {
        Box::new(send(caller, at as usize, length as usize))
    })?;
    Ok(())
}

async fn send(mut caller: Caller<'_, Host>, at: usize, length: usize) -> wasmtime::Result<u32> {
    let (memory, host) =
        caller.data().memory.expect("instantiated").data_and_store_mut(&mut caller);
    let fields = memory.get(at..at + length).and_then(unpack);
    let answer = match fields.ok_or_else(|| format_err!("a malformed message"))?[..] {
        [b"compiled", bytecode, text] => {
            host.compiled = Some((bytecode.into(), String::from_utf8_lossy(text).into()));
            Answer::Nothing
        }
        ref fields => host.bridge.call(fields),
    };
    host.ready = match answer {
        Answer::Nothing => vec![],
        Answer::Text(text) => pack(&["text", &text]),
        Answer::Bytes(bytes) => pack(&[b"bytes", &bytes[..]]),
        Answer::Read(request) => {
            let (sender, answer) = oneshot::channel();
            *host.read.lock().expect("no holder panics") = Some((request, sender));
            pack(&["text", &answer.await?])
        }
        Answer::Halt => return Err(format_err!("the run ended")),
    };
    Ok(host.ready.len() as u32)
}

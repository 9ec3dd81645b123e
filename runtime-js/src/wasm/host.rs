//! The functions that the guest imports, and the limit on its memory.

use std::sync::{Arc, Mutex};

use tokio::sync::oneshot;
use wasmtime::{Caller, Linker, Memory, ResourceLimiter, format_err};

use crate::bridge::{Answer, Bridge};
use crate::message::{pack, unpack};

/// Where the guest leaves a request for the [`Reader`], while it waits for the answer.
pub type PendingRead = Arc<Mutex<Option<(String, oneshot::Sender<String>)>>>;

/// What the guest's imports work on.
pub struct Host {
    pub bridge: Bridge,
    pub memory: Option<Memory>,
    pub limiter: Limiter,
    /// Milliseconds since the epoch.
    pub now: i64,
    /// What the guest's next `fetch` gets.
    pub ready: Vec<u8>,
    pub read: PendingRead,
    pub compiled: Option<(Vec<u8>, String)>,
}

/// Traps on growth past the limit, so that no script can catch it.
pub struct Limiter {
    pub allowed: usize,
    /// The size of the image, which is not counted.
    pub initial: Option<usize>,
    pub exceeded: bool,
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

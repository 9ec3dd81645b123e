//! The worker process: the parent's own executable, taken over before its `main`.

mod confine;
mod context;
mod host;
mod memory;
mod prelude;

use std::ffi::{c_char, c_int};
use std::{env, panic, thread};

use deno_core::{JsRuntime, v8};

/// What `ps` shows.
pub const NAME: &str = "holdline-v8-worker";
/// The exit status of a worker whose script passed its memory limit.
pub const OUT_OF_MEMORY: i32 = 77;

/// Marks a process as a worker, and holds its memory limit.
const MARK: &str = "HOLDLINE_V8_WORKER";
/// V8 throws at about 1 MiB; the rest is for native code that the deepest frame calls.
const STACK: usize = 4 << 20;
/// For compiling and collecting garbage alongside the script.
const HELPER_THREADS: u32 = 2;

/// What is fixed for the life of a worker.
#[derive(PartialEq)]
pub struct Kind {
    pub memory: usize,
    pub time_zone: String,
}

impl Kind {
    /// All of a worker's environment.
    pub fn variables(&self) -> [(&str, String); 2] {
        [(MARK, self.memory.to_string()), ("TZ", self.time_zone.clone())]
    }
}

/// A message as it is written to the socket.
pub fn frame(message: &[u8]) -> Vec<u8> {
    crate::message::pack(&[message])
}

type Constructor = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);

/// The loader calls this before `main`, so that an embedder needs no call of its own there.
#[used]
#[unsafe(link_section = ".init_array")]
static HOOK: Constructor = take_over;

unsafe extern "C" {
    static __init_array_end: [Constructor; 0];
}

extern "C" fn take_over(
    count: c_int,
    arguments: *const *const c_char,
    environment: *const *const c_char,
) {
    let Some(memory) = env::var(MARK).ok().and_then(|memory| memory.parse().ok()) else { return };
    // This never returns, so it must run the constructors that come after it: a V8 that is
    // linked statically has its own there.
    // SAFETY: the linker lays them out from `HOOK` to `__init_array_end`, and each is called once,
    // as the loader would call it. `black_box` hides that the pointer was to `HOOK` alone.
    unsafe {
        let mut next = std::hint::black_box(&raw const HOOK).add(1);
        while next < (&raw const __init_array_end).cast() {
            next.read_volatile()(count, arguments, environment);
            next = next.add(1);
        }
    }
    // A panic inside a callback of V8's would abort, and be taken for a lack of memory.
    panic::set_hook(Box::new(|panic| give_up(&panic.to_string())));
    confine::close_inherited_files();
    thread::Builder::new().stack_size(STACK).spawn(move || serve(memory)).expect("a thread");
    confine::wait_for_hangup();
    exit(0);
}

/// Ends the process for a reason that is not the script's doing.
fn give_up(why: &str) -> ! {
    host::send(&["broken", why]);
    exit(1)
}

/// Ends the process at once, running none of the embedder's exit handlers.
fn exit(status: i32) -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(status) }
}

fn serve(memory: usize) {
    // Buffers must be freed by the time that a collection ends, for `memory` to count them.
    v8::V8::set_flags_from_string("--no-concurrent-array-buffer-sweeping");
    let platform = v8::new_default_platform(HELPER_THREADS, false).make_shared();
    JsRuntime::init_platform(Some(platform.clone()));
    v8::icu::set_default_locale("en-US");

    let params = v8::CreateParams::default()
        .snapshot_blob(prelude::snapshot())
        .external_references(host::external_references());
    let mut isolate = memory::capped_isolate(params, memory);
    context::configure(&mut isolate);
    let gauge =
        confine::restrict(memory::process_allowance(memory)).expect("limits can be lowered");
    loop {
        context::serve_run(&mut isolate, memory);
        while v8::Platform::pump_message_loop(&platform, &isolate, false) {}
        if !memory::reclaim(&mut isolate, &gauge, memory) {
            exit(0);
        }
    }
}

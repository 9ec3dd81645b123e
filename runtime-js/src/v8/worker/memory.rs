//! Holds a script to its memory limit. A breach ends the process, so no script can catch it.
//!
//! The heap and the array buffers are each held to the limit. All else, such as ICU's objects, is
//! held only by the kernel's cap on the process.

use std::ffi::{c_char, c_void};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use deno_core::v8;

use super::confine::Gauge;
use super::{OUT_OF_MEMORY, exit, give_up};

/// What earlier runs and the prelude may leave in memory, on top of a run's limit.
const RESIDUE: usize = 16 << 20;
/// V8 collects garbage after each refusal, and tries at least this often before it throws.
const FINAL_REFUSAL: usize = 3;

struct Buffers {
    limit: AtomicUsize,
    used: AtomicUsize,
    refusals: AtomicUsize,
}

static BUFFERS: Buffers = Buffers {
    limit: AtomicUsize::new(0),
    used: AtomicUsize::new(0),
    refusals: AtomicUsize::new(0),
};

pub fn capped_isolate(params: v8::CreateParams, memory: usize) -> v8::OwnedIsolate {
    static ALLOCATOR: v8::RustAllocatorVtable<Buffers> =
        v8::RustAllocatorVtable { allocate, allocate_uninitialized: allocate, free, drop: keep };
    BUFFERS.limit.store(memory, Relaxed);
    // SAFETY: both are static, and the functions behave as `calloc` and `free` do.
    let allocator = unsafe { v8::new_rust_allocator(&BUFFERS, &ALLOCATOR) };
    let params = params
        .array_buffer_allocator(allocator.make_shared())
        .set_max_old_generation_size_in_bytes(memory + RESIDUE)
        .set_max_young_generation_size_in_bytes(young_generation(memory));
    let mut isolate = v8::Isolate::new(params);
    isolate.add_near_heap_limit_callback(heap_is_full, std::ptr::null_mut());
    isolate.set_oom_error_handler(allocation_failed);
    v8::V8::set_fatal_error_handler(check_failed);
    isolate
}

fn young_generation(memory: usize) -> usize {
    (memory * 3 / 4).clamp(3 << 20, 192 << 20)
}

/// The heap, the buffers, a copy of a value on its way out, and V8's own working memory.
pub fn process_allowance(memory: usize) -> usize {
    3 * memory + young_generation(memory) + RESIDUE + (64 << 20)
}

/// Between runs. False if too much stays, as what `Symbol.for` makes does: it would count against
/// the next run.
pub fn reclaim(isolate: &mut v8::Isolate, gauge: &Gauge, memory: usize) -> bool {
    let is_within = |isolate: &mut v8::Isolate, residue: usize| {
        let statistics = isolate.get_heap_statistics();
        statistics.used_heap_size() + statistics.external_memory() < residue
            && gauge.growth().is_ok_and(|growth| growth < (memory + 2 * RESIDUE) as u64)
    };
    is_within(isolate, RESIDUE) || {
        isolate.low_memory_notification();
        is_within(isolate, RESIDUE / 2)
    }
}

extern "C" fn allocate(buffers: &Buffers, length: usize) -> *mut c_void {
    let fits = buffers.used.load(Relaxed).saturating_add(length) <= buffers.limit.load(Relaxed);
    // SAFETY: any length may be asked for.
    let data = if fits { unsafe { libc::calloc(length.max(1), 1) } } else { std::ptr::null_mut() };
    if !data.is_null() {
        buffers.used.fetch_add(length, Relaxed);
        buffers.refusals.store(0, Relaxed);
    } else if buffers.refusals.fetch_add(1, Relaxed) + 1 == FINAL_REFUSAL {
        exit(OUT_OF_MEMORY);
    }
    data
}

unsafe extern "C" fn free(buffers: &Buffers, data: *mut c_void, length: usize) {
    buffers.used.fetch_sub(length, Relaxed);
    // SAFETY: V8 frees once what `allocate` gave it.
    unsafe { libc::free(data) }
}

extern "C" fn keep(_: *const Buffers) {}

extern "C" fn heap_is_full(_: *mut c_void, _: usize, _: usize) -> usize {
    exit(OUT_OF_MEMORY)
}

extern "C" fn allocation_failed(_: *const c_char, _: &v8::OomDetails) {
    exit(OUT_OF_MEMORY)
}

fn check_failed(_file: &str, _line: i32, message: &str) {
    if message.contains("out of memory") {
        exit(OUT_OF_MEMORY);
    }
    give_up(message)
}

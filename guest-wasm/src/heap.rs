//! The guest's heap, which is frozen when the image is made.
//!
//! Sandboxes share each page of the image until they write to it. A written page takes memory, must
//! be wiped, and has left the processor's cache by the next step. So nothing in the image is counted,
//! collected or freed, and all that a script allocates lies together beyond it.

use std::alloc::{GlobalAlloc, Layout};
use std::cell::{Cell, UnsafeCell};
use std::hint::black_box;

use dlmalloc::Dlmalloc;
use rquickjs::{Ctx, qjs};

/// Free heap in the image, so that a small script never has to grow its memory.
const SPARE: usize = 120 * 1024;
const WASM_PAGE: usize = 64 * 1024;

struct Heap {
    open: UnsafeCell<Dlmalloc>,
    frozen_end: Cell<usize>,
}

// SAFETY: the guest has one thread.
unsafe impl Sync for Heap {}

#[global_allocator]
static HEAP: Heap = Heap { open: UnsafeCell::new(Dlmalloc::new()), frozen_end: Cell::new(0) };

unsafe extern "C" {
    /// From `patches/freeze.patch`.
    fn JS_Freeze(runtime: *mut qjs::JSRuntime, end: usize);
}

pub fn freeze(ctx: &Ctx) {
    HEAP.frozen_end.set(core::arch::wasm32::memory_size(0) * WASM_PAGE);
    // SAFETY: no allocation is under way, and a new allocator takes only memory beyond that end.
    unsafe {
        HEAP.open.get().write(Dlmalloc::new());
        JS_Freeze(qjs::JS_GetRuntime(ctx.as_raw().as_ptr()), HEAP.frozen_end.get());
    }
    let spare = black_box(Vec::<u8>::with_capacity(SPARE));
    assert!(spare.as_ptr().addr() > HEAP.frozen_end.get());
}

// SAFETY: dlmalloc does the work, and is given back only blocks of its own.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: dlmalloc never calls back into this allocator.
        unsafe { (*self.open.get()).malloc(layout.size(), layout.align()) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if block.addr() > self.frozen_end.get() {
            // SAFETY: the block is beyond the frozen ones.
            unsafe { (*self.open.get()).free(block, layout.size(), layout.align()) }
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller passes a block with this layout, and a frozen one is only read.
        unsafe {
            let open = &mut *self.open.get();
            if block.addr() > self.frozen_end.get() {
                return open.realloc(block, layout.size(), layout.align(), size);
            }
            let moved = open.malloc(size, layout.align());
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
            }
            moved
        }
    }
}

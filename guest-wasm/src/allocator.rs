//! An allocator that knows the size of each block, which QuickJS needs to time its collections.

use std::alloc::{self, Layout};

use rquickjs::allocator::Allocator;

/// Room for the size, keeping the block aligned for any C type that QuickJS uses.
const HEADER: usize = 8;

pub struct SizedAllocator;

/// A request beyond the address space is the same fault as any other beyond the memory limit.
fn layout(size: usize) -> Layout {
    Layout::from_size_align(size.saturating_add(HEADER), HEADER).unwrap_or_else(|_| exhausted())
}

fn exhausted() -> ! {
    // Growing past the limit is how the host learns the cause.
    core::arch::wasm32::memory_grow(0, 1 << 15);
    core::arch::wasm32::unreachable()
}

/// Writes the header of a new allocation, and returns the block that follows it.
fn block(start: *mut u8, size: usize) -> *mut u8 {
    if start.is_null() {
        exhausted();
    }
    // SAFETY: `start` is an allocation of `layout(size)`, which has room for the header.
    unsafe {
        start.cast::<usize>().write(size);
        start.add(HEADER)
    }
}

// SAFETY: every block is aligned to `HEADER` and preceded by its exact size.
unsafe impl Allocator for SizedAllocator {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        // SAFETY: the layout is never empty.
        block(unsafe { alloc::alloc(layout(size)) }, size)
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        let size = count.saturating_mul(size);
        // SAFETY: the layout is never empty.
        block(unsafe { alloc::alloc_zeroed(layout(size)) }, size)
    }

    unsafe fn dealloc(&mut self, pointer: *mut u8) {
        // SAFETY: the caller passes a block of ours.
        unsafe { alloc::dealloc(pointer.sub(HEADER), layout(Self::usable_size(pointer))) }
    }

    unsafe fn realloc(&mut self, pointer: *mut u8, size: usize) -> *mut u8 {
        if pointer.is_null() {
            return self.alloc(size);
        }
        // SAFETY: the caller passes a block of ours.
        let start = unsafe {
            let old = layout(Self::usable_size(pointer));
            alloc::realloc(pointer.sub(HEADER), old, layout(size).size())
        };
        block(start, size)
    }

    unsafe fn usable_size(pointer: *mut u8) -> usize {
        // SAFETY: the caller passes a block of ours, which has a header.
        unsafe { pointer.sub(HEADER).cast::<usize>().read() }
    }
}

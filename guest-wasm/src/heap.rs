//! Tidies the image's heap. A sandbox costs time and memory for each page that it writes to, and
//! evaluating the prelude leaves gaps on nearly every page. Once those are filled, all that a
//! script allocates lies together.

use std::hint::black_box;

use rquickjs::{Ctx, qjs};

/// Free heap in the image, so that a small script never has to grow its memory.
const SPARE: usize = 192 * 1024;
/// QuickJS serves blocks up to this size from arenas of its own.
const LARGEST_IN_ARENA: usize = 504;

pub fn fill_gaps(ctx: &Ctx) {
    // No gap is this large, so it is taken from the end of the heap.
    let spare = black_box(Vec::<u8>::with_capacity(SPARE));
    let end = spare.as_ptr().addr();
    drop(spare);
    for size in [4096, 512, 64, 8] {
        while black_box(Vec::<u8>::with_capacity(size).leak()).as_ptr().addr() < end {}
    }
    for size in (8..=LARGEST_IN_ARENA).step_by(8) {
        // SAFETY: the context is live, and the block is never used.
        while unsafe { qjs::js_malloc(ctx.as_raw().as_ptr(), size as _) }.addr() < end {}
    }
    drop(black_box(Vec::<u8>::with_capacity(SPARE)));
}

//! Advice about an instance's memory, where the kernel or the processor takes any.

#![allow(unused_variables, reason = "on other systems these do nothing")]

#[cfg(target_os = "linux")]
use rustix::mm::{Advice, madvise};

/// Frees whole pages. They go back to the image's content, or to zeros.
pub fn release(pages: &mut [u8]) {
    #[cfg(target_os = "linux")]
    // SAFETY: the mappings are private, so this changes only the bytes that are borrowed here.
    unsafe { madvise(pages.as_mut_ptr().cast(), pages.len(), Advice::LinuxDontNeed) }.ok();
}

/// Makes whole pages writable at once, which costs less than a fault for each.
pub fn populate(pages: &mut [u8]) {
    #[cfg(target_os = "linux")]
    // SAFETY: this changes no byte.
    unsafe { madvise(pages.as_mut_ptr().cast(), pages.len(), Advice::LinuxPopulateWrite) }.ok();
}

/// Starts to bring every `step`th byte into the cache, and waits for none.
pub fn prefetch(bytes: &[u8], step: usize) {
    #[cfg(target_arch = "x86_64")]
    for byte in bytes.iter().step_by(step) {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        // SAFETY: every x86-64 processor has SSE.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(byte).cast()) };
    }
}

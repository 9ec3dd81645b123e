//! Advice to the kernel about whole pages of an instance's memory. Only Linux is given any.

#![cfg_attr(not(target_os = "linux"), expect(unused_variables))]

#[cfg(target_os = "linux")]
use rustix::mm::{Advice, madvise};

/// Frees them. They go back to the image's content, or to zeros.
pub fn release(pages: &mut [u8]) {
    #[cfg(target_os = "linux")]
    // SAFETY: the mappings are private, so this changes only the bytes that are borrowed here.
    unsafe { madvise(pages.as_mut_ptr().cast(), pages.len(), Advice::LinuxDontNeed) }.ok();
}

/// Makes them all writable at once, which costs less than a fault for each.
pub fn populate(pages: &mut [u8]) {
    #[cfg(target_os = "linux")]
    // SAFETY: this changes no byte.
    unsafe { madvise(pages.as_mut_ptr().cast(), pages.len(), Advice::LinuxPopulateWrite) }.ok();
}

//! Caps the memory of all the sandboxes in this process.

use tokio::sync::{Semaphore, SemaphorePermit};

/// Memory is promised in units of this many bytes.
const UNIT: usize = 64 << 20;
/// 8 GiB in all, which is also the most sandboxes there can be at once.
pub(crate) const UNITS: u32 = 128;

static FREE: Semaphore = Semaphore::const_new(UNITS as usize);

/// The right to one sandbox that may grow to a memory limit.
pub struct Room {
    _permit: SemaphorePermit<'static>,
}

impl Room {
    /// The highest memory limit that one sandbox can have.
    pub const MAX_MEMORY: usize = 1 << 30;

    /// Waits for room. To avoid a deadlock, hold no other sandbox meanwhile.
    pub async fn reserve(memory: usize) -> Self {
        Self { _permit: FREE.acquire_many(units(memory)).await.expect("never closed") }
    }

    /// Takes room only if there is some now.
    pub fn try_reserve(memory: usize) -> Option<Self> {
        FREE.try_acquire_many(units(memory)).ok().map(|_permit| Self { _permit })
    }
}

fn units(memory: usize) -> u32 {
    memory.clamp(1, Room::MAX_MEMORY).div_ceil(UNIT) as u32
}

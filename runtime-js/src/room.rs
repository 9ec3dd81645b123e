//! Caps the memory of all the sandboxes in this process.
//!
//! One that may run is promised its whole memory limit. One that rests can't grow, so it counts
//! only for what it holds, against a budget of its own: no step ever waits for an idle sandbox.

use tokio::sync::{Semaphore, SemaphorePermit};

/// 8 GiB in all.
static RUNNING: Budget = Budget::new(128, 64 << 20);
/// 1 GiB in all.
static RESTING: Budget = Budget::new(256, 4 << 20);

/// The most sandboxes that there can be at once.
pub(crate) fn most_sandboxes() -> u32 {
    RUNNING.units + RESTING.units
}

struct Budget {
    units: u32,
    /// In bytes.
    unit: usize,
    free: Semaphore,
}

impl Budget {
    const fn new(units: u32, unit: usize) -> Self {
        Self { units, unit, free: Semaphore::const_new(units as usize) }
    }

    fn units_for(&self, memory: usize) -> u32 {
        memory.clamp(1, Room::MAX_MEMORY).div_ceil(self.unit) as u32
    }

    fn try_take(&self, memory: usize) -> Option<SemaphorePermit<'_>> {
        self.free.try_acquire_many(self.units_for(memory)).ok()
    }
}

/// The right to one sandbox that may grow to a memory limit.
pub struct Room {
    permit: SemaphorePermit<'static>,
    limit: usize,
}

impl Room {
    /// The highest memory limit that one sandbox can have.
    pub const MAX_MEMORY: usize = 1 << 30;

    /// Waits for room. To avoid a deadlock, hold no other sandbox meanwhile, unless it rests.
    pub async fn reserve(limit: usize) -> Self {
        let permit = RUNNING.free.acquire_many(RUNNING.units_for(limit)).await;
        Self { permit: permit.expect("never closed"), limit }
    }

    /// Takes room only if there is some now.
    pub fn try_reserve(limit: usize) -> Option<Self> {
        RUNNING.try_take(limit).map(|permit| Self { permit, limit })
    }

    pub(crate) fn rest(&mut self, held: usize) -> bool {
        RESTING.try_take(held).map(|permit| self.permit = permit).is_some()
    }

    pub(crate) fn wake(&mut self) -> bool {
        RUNNING.try_take(self.limit).map(|permit| self.permit = permit).is_some()
    }
}

//! Keeps time for a whole store: timers, timeouts, the outbox, and work that a crash left behind.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use tokio::sync::Notify;

use crate::clock::Millis;
use crate::{Engine, Result, Time};

/// Polling is what makes it right; a commit in this process only makes it prompt.
const POLL: Duration = Duration::from_millis(250);
/// An item that is taken, and then not dealt with, comes due again after this long.
const CLAIM: Millis = 5_000;
const BATCH: u32 = 256;

/// Wakes the scheduler when a commit sets a timer for before its next look.
#[derive(Default)]
pub(crate) struct Alarm {
    next_look: AtomicI64,
    ring: Notify,
}

impl Alarm {
    pub fn no_later_than(&self, due: Millis) {
        if due < self.next_look.load(Ordering::SeqCst) {
            self.ring.notify_one();
        }
    }
}

impl Engine {
    /// Does whatever comes due in the store, for as long as it is polled. Any number of processes
    /// may. Without it, a work item's timers fire only when a request next touches it.
    pub async fn keep_time(&self) -> ! {
        let follow_deploys = async {
            loop {
                if let Err(error) = self.apply_expiry_settings().await {
                    tracing::error!(%error, "can't apply autoFinishAfter and retainFor");
                }
                tokio::time::sleep(4 * POLL).await;
            }
        };
        tokio::select! {
            biased;
            never = self.dispatch() => never,
            never = follow_deploys => never,
        }
    }

    async fn dispatch(&self) -> ! {
        let core = &self.0;
        loop {
            core.alarm
                .next_look
                .store(core.clock.now().0 + POLL.as_millis() as Millis, Ordering::SeqCst);
            let pause = self.dispatch_due().await.unwrap_or_else(|error| {
                tracing::error!(%error, "can't look for what is due");
                POLL
            });
            tokio::time::timeout(pause, core.alarm.ring.notified()).await.ok();
        }
    }

    /// Does all that is due now in the whole store, and waits until it is done.
    pub async fn catch_up_all(&self) -> Result<()> {
        self.apply_expiry_settings().await?;
        while self.next_due().await?.is_some_and(|due| due <= self.clock().now()) {
            self.dispatch_due().await?;
            self.finish().await;
        }
        Ok(())
    }

    /// When anything in the store is next due.
    pub async fn next_due(&self) -> Result<Option<Time>> {
        Ok(self.0.store.next_due().await?.map(Time))
    }

    /// Hands one batch to workers, and says how long there is nothing more to do.
    async fn dispatch_due(&self) -> Result<Duration> {
        let (core, now) = (&self.0, self.clock().now());
        match self.next_due().await? {
            Some(due) if due <= now => {}
            later => return Ok(later.map_or(POLL, |due| due.since(now).min(POLL))),
        }
        let claimed = core.store.claim(now.0, now.0 + CLAIM, BATCH).await?;
        // What is due may be locked by another's transaction, which spinning won't hurry.
        let pause = if claimed.is_empty() { POLL / 10 } else { Duration::ZERO };
        self.tend_all(claimed.into_iter()).await;
        Ok(pause)
    }
}

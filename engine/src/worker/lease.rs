//! Who may go on with an inbox that was committed before it was empty.

use holdline_runtime_js::Failure;

use crate::clock::Millis;
use crate::item::{Item, Lease};

const LEASE: Millis = 3_000;
/// An event that has taken this many processes down with it is not tried again unasked. Most deaths
/// have another cause, and a lower count lets a burst of restarts hold innocent runs.
const MOST_DEATHS: u32 = 10;

pub(super) enum Claim {
    Ours,
    /// Its last owner died.
    Inherited,
    Another,
}

pub(super) fn is_ours(item: &Item, worker: u64) -> bool {
    item.state.lease.is_some_and(|lease| lease.owner == worker)
}

pub(super) fn claim(item: &mut Item, worker: u64) -> Claim {
    let Some(lease) = item.state.lease.filter(|lease| lease.owner != worker) else {
        return Claim::Ours;
    };
    if lease.until > item.now {
        return Claim::Another;
    }
    let deaths = lease.deaths + 1;
    if let Some(delivery) = item.state.inbox.front().filter(|_| deaths >= MOST_DEATHS) {
        let why =
            format!("the run is held, because the process died {deaths} times while running it");
        item.hold(delivery.run, Failure::new("attempts_died", why));
    }
    item.state.lease =
        Some(Lease { owner: worker, until: item.now + LEASE, deaths: deaths % MOST_DEATHS });
    Claim::Inherited
}

/// Before a commit: takes or renews the lease if work remains, and gives it up if none does.
pub(super) fn update(item: &mut Item, worker: u64, now: Millis) {
    let until = now.max(item.now) + LEASE;
    item.state.lease = match item.state.lease {
        _ if !item.state.is_busy() => None,
        None => Some(Lease { owner: worker, until, deaths: 0 }),
        Some(lease) if lease.owner == worker && until - lease.until > LEASE / 3 => {
            Some(Lease { until, ..lease })
        }
        unchanged => unchanged,
    };
}

//! Counts of what an engine has done since it was made.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::Engine;

/// Something that is counted.
#[derive(Clone, Copy)]
pub(crate) enum Count {
    Commits,
    LostRaces,
    Turns,
    ScriptMicroseconds,
    Rebuilds,
    Replays,
    RunsCompleted,
    RunsFailed,
    RunsHeld,
    OutsideCalls,
    Faults,
}

const MEANINGS: [(&str, &str); 11] = [
    ("commits", "Change sets committed"),
    ("lost_races", "Change sets redone because another process committed first"),
    ("turns", "Events given to runs"),
    ("script_microseconds", "Running time of scripts, without replay"),
    ("rebuilds", "Resumes of a run that was not still in memory"),
    ("replays", "Resumes that replayed a whole journal"),
    ("runs_completed", "Runs that completed"),
    ("runs_failed", "Runs that failed"),
    ("runs_held", "Runs that were held"),
    ("outside_calls", "Attempts at HTTP, function and model calls and at mail"),
    ("faults", "Times that the database or a sandbox could not be used"),
];

#[derive(Default)]
pub(crate) struct Stats([AtomicU64; MEANINGS.len()]);

impl Stats {
    pub fn add(&self, count: Count, amount: u64) {
        self.0[count as usize].fetch_add(amount, Relaxed);
    }
}

impl Engine {
    /// Each counter's name, meaning and value.
    pub fn counters(&self) -> impl Iterator<Item = (&'static str, &'static str, u64)> {
        MEANINGS
            .into_iter()
            .zip(&self.0.stats.0)
            .map(|((name, meaning), count)| (name, meaning, count.load(Relaxed)))
    }
}

//! Everything in a work item that waits for a time.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::clock::Millis;
use crate::ids::{RunNo, Seq};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Alarm {
    /// The `timeout` of this call's wait.
    Timeout(u32),
    /// A script's own timer.
    Script(u32),
    /// An open step's timeout or schedule.
    Step(Seq),
    /// The time to close the work item, or to erase it.
    Expiry,
    /// The next attempt at a task, or the end of the present one's lease.
    Task(Seq),
}

#[derive(Default)]
pub(crate) struct Timers {
    by_time: BTreeSet<(Millis, RunNo, Alarm)>,
    by_owner: BTreeMap<(RunNo, Alarm), Millis>,
}

impl Timers {
    pub fn is_empty(&self) -> bool {
        self.by_time.is_empty()
    }

    pub fn next_due(&self) -> Option<Millis> {
        self.by_time.first().map(|(due, ..)| *due)
    }

    pub fn due(&self, run: RunNo, alarm: Alarm) -> Option<Millis> {
        self.by_owner.get(&(run, alarm)).copied()
    }

    /// When the run's own timers and timeouts are next due.
    pub fn next_of(&self, belongs: impl Fn(RunNo) -> bool) -> Option<Millis> {
        let mut timers = self
            .by_time
            .iter()
            .filter(|(_, run, alarm)| !matches!(alarm, Alarm::Task(_)) && belongs(*run));
        timers.next().map(|(due, ..)| *due)
    }

    /// Says whether it replaced one.
    pub fn set(&mut self, run: RunNo, alarm: Alarm, due: Millis) -> bool {
        let replaced = self.clear(run, alarm);
        self.by_time.insert((due, run, alarm));
        self.by_owner.insert((run, alarm), due);
        replaced
    }

    /// Says whether there was one.
    pub fn clear(&mut self, run: RunNo, alarm: Alarm) -> bool {
        self.by_owner
            .remove(&(run, alarm))
            .is_some_and(|due| self.by_time.remove(&(due, run, alarm)))
    }

    pub fn clear_run(&mut self, run: RunNo) {
        let all = (run, Alarm::Timeout(0))..=(run, Alarm::Task(Seq::MAX));
        for ((_, alarm), due) in self.by_owner.extract_if(all, |_, _| true) {
            self.by_time.remove(&(due, run, alarm));
        }
    }

    pub fn take_due(&mut self, now: Millis) -> Option<(RunNo, Alarm)> {
        let &(_, run, alarm) = self.by_time.first().filter(|(due, ..)| *due <= now)?;
        self.clear(run, alarm);
        Some((run, alarm))
    }
}

impl Serialize for Timers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.by_time.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Timers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let by_time = BTreeSet::<(Millis, RunNo, Alarm)>::deserialize(deserializer)?;
        let by_owner = by_time.iter().map(|&(due, run, alarm)| ((run, alarm), due)).collect();
        Ok(Self { by_time, by_owner })
    }
}

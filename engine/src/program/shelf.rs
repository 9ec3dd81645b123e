//! What becomes of a program at a pause: it is dropped, perhaps after a snapshot, or kept a while.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use holdline_runtime_js::Room;

use super::Program;
use crate::ids::{RunId, RunNo, Seq};
use crate::item::Item;
use crate::project::Kind;
use crate::sync::lock;

/// Below this, a run stores nothing but its rows.
const FIRST_SNAPSHOT: Duration = Duration::from_millis(1);
/// A program that would take longer than this to bring back is kept in memory, if there is room.
const WORTH_KEEPING: Duration = Duration::from_millis(1);
const MOST_KEPT: usize = 8;
const KEPT_FOR: Duration = Duration::from_secs(30);

/// How runs resume after a pause. A script can't tell; only tests have reason to choose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Resume {
    /// Whichever way is cheapest.
    #[default]
    Adaptive,
    /// From a snapshot that is taken at every pause, where the runtime has snapshots.
    Snapshot,
    /// By replaying the whole journal.
    Replay,
    /// With the very sandbox that paused, as if there had been no pause.
    Memory,
}

/// Programs that are up to date with a committed position in their journals.
#[derive(Clone, Default)]
pub(crate) struct Shelf(Arc<Mutex<VecDeque<(RunId, Seq, Program)>>>);

impl Resume {
    /// Takes a snapshot if one is due, and says whether to keep the program too.
    pub(crate) fn pause(self, item: &mut Item, number: RunNo, program: &mut Program) -> bool {
        let run = item.run(number);
        let replay = Duration::from_micros(run.replay_cpu);
        let cost = program.snapshot_cost();
        let is_due = match self {
            Self::Adaptive => replay > cost && (run.snapshot.is_some() || replay > FIRST_SNAPSHOT),
            Self::Snapshot => true,
            Self::Replay | Self::Memory => false,
        };
        if is_due && let Some(snapshot) = program.snapshot() {
            item.save_snapshot(number, snapshot);
        }
        match item.definition(number).1.kind() {
            Kind::Agent => self.keeps_agents(),
            Kind::Code if self == Self::Adaptive => cost > WORTH_KEEPING,
            _ => self == Self::Memory,
        }
    }

    /// An agent has no snapshot, and would else be replayed twice for each of its model's turns.
    pub(crate) fn keeps_agents(self) -> bool {
        matches!(self, Self::Adaptive | Self::Memory)
    }
}

impl Shelf {
    pub fn keep(&self, run: RunId, journal: Seq, program: Program) {
        // Only spare room is used, so that no step ever waits for an idle program to expire.
        if Room::try_reserve(Room::MAX_MEMORY).is_none() {
            return;
        }
        let mut programs = lock(&self.0);
        programs.truncate(MOST_KEPT - 1);
        programs.push_front((run, journal, program));
        let shelf = Arc::downgrade(&self.0);
        tokio::spawn(async move {
            tokio::time::sleep(KEPT_FOR).await;
            shelf.upgrade().map(|shelf| Self(shelf).take(run, journal));
        });
    }

    pub fn take(&self, run: RunId, journal: Seq) -> Option<Program> {
        let mut programs = lock(&self.0);
        let index = programs.iter().position(|kept| (kept.0, kept.1) == (run, journal))?;
        programs.remove(index).map(|(.., program)| program)
    }

    pub fn clear(&self) {
        lock(&self.0).clear();
    }
}

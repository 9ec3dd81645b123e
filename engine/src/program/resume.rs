//! What is done at a pause, so that the run can be resumed cheaply.

use std::time::Duration;

use super::Program;
use crate::ids::RunNo;
use crate::item::Item;
use crate::project::Kind;

/// Below this, a run stores nothing but its rows.
const FIRST_SNAPSHOT: Duration = Duration::from_millis(1);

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

impl Resume {
    /// Takes a snapshot if one is due, and says whether the program is for the shelf too.
    pub(crate) fn pause(self, item: &mut Item, number: RunNo, program: &mut Program) -> bool {
        let run = item.run(number);
        let replay = Duration::from_micros(run.replay_cpu);
        let is_due = match self {
            Self::Adaptive => {
                replay > program.snapshot_cost()
                    && (run.snapshot.is_some() || replay > FIRST_SNAPSHOT)
            }
            Self::Snapshot => true,
            Self::Replay | Self::Memory => false,
        };
        if is_due && let Some(snapshot) = program.snapshot() {
            item.save_snapshot(number, snapshot);
        }
        self.keeps_programs()
            && matches!(item.definition(number).1.kind(), Kind::Agent | Kind::Code)
    }

    pub(crate) fn keeps_programs(self) -> bool {
        matches!(self, Self::Adaptive | Self::Memory)
    }
}

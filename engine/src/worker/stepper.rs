//! Empties an item's inbox, one step at a time, keeping programs at hand while it does.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::time::Duration;

use holdline_runtime_js::Room;
use tokio::time::{Instant, timeout_at};
use tracing::Instrument;

use crate::Result;
use crate::engine::Core;
use crate::ids::{RunNo, Seq};
use crate::item::Item;
use crate::program::{self, Executed, Job, Program, Replayed, Source};
use crate::stats::Count;

/// Enough for a caller and its children to take turns, however many of those there are.
const MOST_AT_HAND: usize = 4;

#[derive(Default)]
pub(super) struct Stepper {
    /// The most recently used is last.
    at_hand: Vec<(RunNo, Program)>,
    /// Programs that were offered to the engine's shelf, with their positions, not yet committed.
    offered: BTreeMap<RunNo, Seq>,
    /// A step that has outlasted its slice.
    running: Option<Running>,
}

struct Running {
    delivery: Seq,
    /// Its delivery is in the store, so it is the same one whoever has changed the item since.
    is_committed: bool,
    step: Pin<Box<dyn Future<Output = Result<Executed>> + Send>>,
}

impl Stepper {
    /// Takes steps until the item is quiet, or the slice is over.
    pub async fn advance(&mut self, core: &Core, item: &mut Item, slice: Duration) -> Result<()> {
        let deadline = Instant::now() + slice;
        while let Some(delivery) = item.next_delivery() {
            let (id, run) = (delivery.id, delivery.run);
            // Dropping the step of a run that was cancelled is what interrupts it.
            self.running.take_if(|running| running.delivery != id);
            if Instant::now() >= deadline {
                return Ok(());
            }
            if self.running.is_none() {
                self.running = Some(self.begin(core, item, run));
            }
            let step = &mut self.running.as_mut().expect("it was just begun").step;
            let Ok(executed) = timeout_at(deadline, step).await else { return Ok(()) };
            self.running = None;
            self.finish(core, item, run, executed?);
        }
        self.running = None;
        self.pause_down_to(0, core, item);
        Ok(())
    }

    fn begin(&mut self, core: &Core, item: &mut Item, run: RunNo) -> Running {
        let source = self.source(core, item, run);
        let delivery = item.state.inbox[0].clone();
        let of_run = tracing::debug_span!("run", id = %item.key.run(run), tool = item.definition(run).1.name);
        let span = tracing::debug_span!(parent: &of_run, "turn", position = delivery.id);
        let id = delivery.id;
        Running {
            delivery: id,
            is_committed: false,
            step: Box::pin(Job::new(item, delivery).execute(source).instrument(span)),
        }
    }

    fn source(&mut self, core: &Core, item: &mut Item, run: RunNo) -> Source {
        if let Some(index) = self.at_hand.iter().position(|(number, _)| *number == run) {
            return Source::Live(self.at_hand.remove(index).1);
        }
        self.pause_down_to(MOST_AT_HAND - 1, core, item);
        let id = item.key.run(run);
        if let Some(program) = core.shelf.take(id, item.run(run).journal) {
            return Source::Live(program);
        }
        core.stats.add(Count::Rebuilds, (item.run(run).journal > 0).into());
        let stand_in = core
            .stand_ins
            .as_ref()
            .and_then(|stand_in| stand_in.program(item.definition(run).1, id));
        if let Some(program) = stand_in.or_else(|| program::built_in(item, run)) {
            return Source::Fresh(program);
        }
        let room = Room::try_reserve(item.limits(run).memory.0);
        if room.is_none() {
            // Waiting for room while holding some could deadlock.
            self.pause_down_to(0, core, item);
        }
        Source::Sandbox(room)
    }

    fn finish(&mut self, core: &Core, item: &mut Item, run: RunNo, executed: Executed) {
        item.state.lease.iter_mut().for_each(|lease| lease.deaths = 0);
        match executed {
            Executed::Diverged(why) => item.hold(run, why),
            Executed::Stepped { program, entry, step, replayed, claimed } => {
                core.stats.add(Count::Turns, 1);
                core.stats.add(Count::ScriptMicroseconds, step.cpu.as_micros() as u64);
                core.stats.add(Count::Replays, matches!(replayed, Replayed::All(_)).into());
                let cost = &mut item.run_mut(run).replay_cpu;
                *cost = match replayed {
                    Replayed::Nothing => *cost,
                    // Steps that came minutes apart each ran on cold caches, and a replay doesn't.
                    Replayed::SinceSnapshot(took) => (*cost).min(took.as_micros() as u64),
                    Replayed::All(took) => took.as_micros() as u64,
                };
                item.apply(&entry, step, claimed);
                self.at_hand.extend(program.map(|program| (run, program)));
            }
        }
        self.at_hand.retain(|(run, _)| item.state.runs.contains_key(run));
    }

    fn pause_down_to(&mut self, count: usize, core: &Core, item: &mut Item) {
        let surplus = self.at_hand.len().saturating_sub(count);
        for (run, mut program) in self.at_hand.drain(..surplus) {
            if item.state.runs.contains_key(&run) && core.resume.pause(item, run, &mut program) {
                let journal = item.run(run).journal;
                core.shelf.offer(item.key.run(run), journal, program);
                self.offered.insert(run, journal);
            }
        }
    }

    pub fn mark_committed(&mut self, core: &Core, item: &Item) {
        self.running.iter_mut().for_each(|running| running.is_committed = true);
        for (run, journal) in std::mem::take(&mut self.offered) {
            core.shelf.confirm(item.key.run(run), journal);
        }
    }

    /// For when the item turns out to have changed elsewhere.
    pub fn forget_uncommitted(&mut self) {
        *self = Self {
            running: self.running.take().filter(|running| running.is_committed),
            ..Self::default()
        };
    }

    pub fn forget_all(&mut self) {
        *self = Self::default();
    }
}

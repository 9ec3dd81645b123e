//! Paused programs that stay in memory a while, in case their next event comes soon.
//!
//! People take minutes to answer, and other programs milliseconds. So the shelf has few places,
//! gains one for each run that it turned away and that came back at once, and loses one for each
//! program that it kept in vain.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::Program;
use crate::ids::{ItemKey, RunId, Seq};
use crate::sync::lock;

const FEWEST_PLACES: usize = 8;
const MOST_PLACES: usize = 256;
const SWEEP: Duration = Duration::from_secs(1);
/// A program that would take longer than this to bring back is kept longer, and before others.
const COSTLY: Duration = Duration::from_millis(1);
const COSTLY_KEPT_FOR: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Shelf(Arc<Mutex<Places>>);

#[derive(Default)]
struct Places {
    kept: HashMap<RunId, Kept>,
    /// Beyond the fewest.
    earned: usize,
    /// Since the last sweep.
    turned_away: HashSet<RunId>,
    sweeper: Option<JoinHandle<()>>,
}

struct Kept {
    program: Program,
    /// The position in its journal that it is up to date with.
    journal: Seq,
    /// Until then, another process may commit something else at that position.
    is_committed: bool,
    until: Instant,
}

impl Shelf {
    /// Keeps a program that is up to date with a committed position, if there is a place for it.
    pub fn keep(&self, run: RunId, journal: Seq, program: Program) {
        self.offer(run, journal, program);
        self.confirm(run, journal);
    }

    /// As [`Self::keep`], but the program can't be taken until its position is confirmed.
    pub fn offer(&self, run: RunId, journal: Seq, mut program: Program) {
        let is_costly = program.snapshot_cost() > COSTLY;
        let mut places = lock(&self.0);
        places.kept.remove(&run);
        if places.sweeper.as_ref().is_none_or(JoinHandle::is_finished) {
            places.sweeper = Some(tokio::spawn(sweep(Arc::downgrade(&self.0))));
        }
        while places.kept.len() >= FEWEST_PLACES + places.earned || !program.rest() {
            let first_to_go = || places.kept.iter().min_by_key(|(_, kept)| kept.until);
            let Some((&other, _)) = is_costly.then(first_to_go).flatten() else {
                places.turned_away.insert(run);
                return;
            };
            places.turned_away.insert(other);
            places.kept.remove(&other);
        }
        let until = Instant::now() + if is_costly { COSTLY_KEPT_FOR } else { SWEEP };
        places.kept.insert(run, Kept { program, journal, is_committed: false, until });
    }

    pub fn confirm(&self, run: RunId, journal: Seq) {
        lock(&self.0)
            .kept
            .entry(run)
            .and_modify(|kept| kept.is_committed |= kept.journal == journal);
    }

    /// A program that is up to date with this position, ready to run.
    pub fn take(&self, run: RunId, journal: Seq) -> Option<Program> {
        let mut places = lock(&self.0);
        if places.turned_away.remove(&run) {
            places.earned = (places.earned + 1).min(MOST_PLACES - FEWEST_PLACES);
        }
        let mut kept = places.kept.remove(&run)?;
        drop(places);
        (kept.is_committed && kept.journal == journal && kept.program.wake())
            .then_some(kept.program)
    }

    pub fn forget(&self, item: ItemKey) {
        lock(&self.0).kept.retain(|run, _| run.item != item);
    }
}

async fn sweep(places: Weak<Mutex<Places>>) {
    loop {
        tokio::time::sleep(SWEEP).await;
        let Some(places) = places.upgrade() else { return };
        // Wiping many sandboxes takes a while, so these outlive the lock.
        let (now, mut expired) = (Instant::now(), Vec::new());
        let mut places = lock(&places);
        expired.extend(places.kept.extract_if(|_, kept| kept.until <= now));
        places.earned = places.earned.saturating_sub(expired.len());
        places.turned_away = HashSet::new();
        if places.kept.is_empty() {
            places.sweeper = None;
            return;
        }
    }
}

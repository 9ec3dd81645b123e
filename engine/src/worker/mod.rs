//! A worker looks after one work item while there is something to do on it, and then ends.
//!
//! Each round is: load, take requests, step runs for up to one slice, commit, and only then answer
//! and act. Normally that is one round and one transaction. Longer work is committed as it stands,
//! under a lease, and goes on in further rounds. Any number of workers, in any processes, may have
//! the same item: a commit stands only on the version that it loaded.

mod flights;
mod lease;
mod pool;
mod recent;
mod requests;
mod stepper;
mod waiters;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep_until};

pub(crate) use pool::Workers;
pub(crate) use recent::Recent;
pub(crate) use requests::{Edit, Request, Target, position_of};
pub(crate) use waiters::Caller;

use crate::engine::Core;
use crate::ids::Address;
use crate::item::{Committed, Item};
use crate::stats::Count;
use crate::{Error, Project, Result};
use flights::Flights;
use stepper::Stepper;
use waiters::{Awaited, Waiters};

/// How long a round may run steps before it commits.
const SLICE: Duration = Duration::from_millis(50);
/// How often to look at an item while another process works on it for one of our callers.
const POLL: Duration = Duration::from_millis(20);
/// How often to look at an item while our own tasks are in flight.
const WATCH: Duration = Duration::from_millis(500);
const LARGEST_BATCH: usize = 256;

pub(crate) struct Letter {
    request: Request,
    caller: Option<Caller>,
}

struct Worker {
    core: Arc<Core>,
    address: Address,
    /// Names this worker in a lease.
    id: u64,
    mailbox: UnboundedReceiver<Box<Letter>>,
    /// Taken from the mailbox, and not yet committed.
    batch: Vec<Letter>,
    /// As last committed or loaded. Another worker may have changed it since.
    item: Option<Box<Item>>,
    stepper: Stepper,
    flights: Flights,
    waiters: Waiters,
}

impl Worker {
    fn new(
        core: Arc<Core>,
        address: Address,
        first: Letter,
        mailbox: UnboundedReceiver<Box<Letter>>,
    ) -> Self {
        let (stepper, flights, waiters) = Default::default();
        Self {
            core,
            address,
            id: rand::random(),
            mailbox,
            batch: vec![first],
            item: None,
            stepper,
            flights,
            waiters,
        }
    }

    async fn run(mut self) {
        self.item = self.core.recent.take(&self.address);
        let mut is_first = true;
        loop {
            if let Err(error) = self.round(std::mem::take(&mut is_first)).await {
                self.give_up(error);
            }
            let is_idle = !self.has_steps() && self.flights.is_empty() && self.waiters.is_empty();
            if is_idle && self.core.workers.retire(&self.address, &mut self.mailbox) {
                return self
                    .item
                    .into_iter()
                    .for_each(|item| self.core.recent.keep(self.address.clone(), item));
            }
            if !is_idle && !self.has_steps() {
                self.wait_for_news().await;
            }
        }
    }

    fn has_steps(&self) -> bool {
        self.item.as_ref().is_some_and(|item| lease::is_ours(item, self.id))
    }

    async fn wait_for_news(&mut self) {
        let is_another_working = self.item.as_ref().is_some_and(|item| {
            item.state.is_busy() || item.state.tasks.len() > self.flights.len()
        });
        let mut pause = if is_another_working && !self.waiters.is_empty() { POLL } else { WATCH };
        if let Some(due) = self.item.as_ref().and_then(|item| item.state.due_at()) {
            pause = pause
                .min(crate::Time(due).since(self.core.clock.now()).max(Duration::from_millis(1)));
        }
        let wake =
            self.waiters.deadlines().chain([Instant::now() + pause]).min().expect("there is one");
        tokio::select! {
            biased;
            Some(letter) = self.mailbox.recv() => self.batch.push(*letter),
            Some(request) = self.flights.next() => self.batch.push(Letter { request, caller: None }),
            () = sleep_until(wake) => {}
        }
    }

    async fn round(&mut self, is_first: bool) -> Result<()> {
        while self.batch.len() < LARGEST_BATCH {
            let landed = || self.flights.try_next().map(|request| Letter { request, caller: None });
            let Some(letter) = self.mailbox.try_recv().ok().map(|letter| *letter).or_else(landed)
            else {
                break;
            };
            self.batch.push(letter);
        }
        let mut is_guess = is_first && self.has_guess() && self.core.recent.may_guess();
        let mut slice = SLICE;
        let (accepted, mut committed) = loop {
            match self.attempt(slice, is_guess).await {
                Ok(Some(done)) => break done,
                _ if std::mem::take(&mut is_guess) => self.core.recent.guessed_wrong(),
                Err(error) => return Err(error),
                // The requests are now committed at once, with a lease, so that work isn't lost again.
                Ok(None) => {
                    self.core.stats.add(Count::LostRaces, 1);
                    slice = Duration::ZERO;
                }
            }
            self.item = None;
            self.stepper.forget_uncommitted();
        };

        for (letter, accepted) in self.batch.drain(..).zip(accepted) {
            self.waiters.add(letter.caller, accepted);
        }
        let Some(item) = &self.item else {
            self.give_up(self.address.not_found());
            return Ok(());
        };
        self.stepper.mark_committed(&self.core, item);
        self.waiters.answer(&self.core, item, &mut committed).await;
        self.flights.launch(&self.core, committed.launches);
        Ok(())
    }

    /// Whether it is likely that the item is as this process left it, or that a new one isn't there.
    fn has_guess(&self) -> bool {
        self.item.is_some()
            || matches!(
                self.batch[..],
                [Letter { request: Request::Start { target: Target::New, .. }, .. }]
            )
    }

    /// What came of each request, and of the commit. `None` if the item is not as it was taken to be.
    async fn attempt(
        &mut self,
        slice: Duration,
        is_guess: bool,
    ) -> Result<Option<(Vec<Result<Awaited>>, Committed)>> {
        let current = self.core.current().await?;
        if !is_guess {
            self.load().await?;
        }
        self.item.iter_mut().for_each(|item| item.follow(current.as_ref()));
        let accepted = self.accept_batch().await?;
        // A request with a ticket is proved by its commit. A repeat's receipt is read after the
        // item, so it may tell of what the item lacks.
        let is_doubtful = |one: &Result<Awaited>| match one {
            Ok(Awaited::Ticket(_)) => false,
            Ok(Awaited::Known(_)) => true,
            _ => is_guess,
        };
        if accepted.iter().any(is_doubtful) && !self.is_up_to_date().await? {
            return Ok(None);
        }
        Ok(self
            .decide_and_commit(slice, current.as_ref())
            .await?
            .map(|committed| (accepted, committed)))
    }

    async fn is_up_to_date(&mut self) -> Result<bool> {
        let Some(item) = &self.item else { return Ok(false) };
        let head = self.core.store.head(item.key).await?;
        Ok(head.map_or(0, |(_, version)| version) == item.version)
    }

    async fn load(&mut self) -> Result<()> {
        if self.item.is_some() {
            if self.is_up_to_date().await? {
                return Ok(());
            }
            self.stepper.forget_uncommitted();
        }
        self.item = self.core.load(&self.address).await?.map(Box::new);
        Ok(())
    }

    async fn accept_batch(&mut self) -> Result<Vec<Result<Awaited>>> {
        let mut accepted = Vec::with_capacity(self.batch.len());
        for letter in &self.batch {
            match letter.request.accept(&self.core, &self.address, &mut self.item).await {
                Err(error) if error.kind == crate::ErrorKind::Unavailable => return Err(error),
                result => accepted.push(result),
            }
        }
        Ok(accepted)
    }

    /// `None` if another worker changed the item first.
    async fn decide_and_commit(
        &mut self,
        slice: Duration,
        current: Option<&Project>,
    ) -> Result<Option<Committed>> {
        let Some(item) = &mut self.item else { return Ok(Some(Committed::default())) };
        item.set_time(self.core.clock.now().0);
        self.flights.renew(item);
        match lease::claim(item, self.id) {
            lease::Claim::Another => self.stepper.forget_all(),
            // The death of the last owner is counted before the same event is tried again.
            lease::Claim::Inherited => {
                self.stepper.advance(&self.core, item, Duration::ZERO).await?
            }
            lease::Claim::Ours => self.stepper.advance(&self.core, item, slice).await?,
        }
        if item.is_expired {
            self.core.erase(item.key).await?;
            self.item = None;
            return Ok(Some(Committed::default()));
        }
        item.follow(current);
        lease::update(item, self.id, self.core.clock.now().0);
        self.core.commit(item).await
    }

    /// Whatever was committed is taken up again when it is due, or when its lease has run out.
    fn give_up(&mut self, error: Error) {
        if error.kind == crate::ErrorKind::Unavailable {
            self.core.stats.add(Count::Faults, 1);
            tracing::error!(%error, "can't work on a work item");
        }
        for letter in self.batch.drain(..) {
            self.waiters.add(letter.caller, Err(error.clone()));
        }
        self.waiters.fail_all(&error);
        self.item = None;
        (self.stepper, self.flights) = Default::default();
    }
}

//! The engine: the few methods that every interface calls.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OnceCell, oneshot};
use tokio::time::Instant;

use crate::ids::{self, Address, ItemKey, RunId};
use crate::item::{Committed, HIDDEN_NAME, Item};
use crate::outside::Outside;
use crate::program::{Shelf, StandIns};
use crate::scheduler::Alarm;
use crate::stats::{Count, Stats};
use crate::tokens::Signer;
use crate::worker::{Caller, Recent, Request, Target, Workers};
use crate::{
    Clock, Error, Functions, On, Project, Reply, Result, Resume, Secrets, Start, Store, Update,
};
use crate::{Mailer, Patience, Status};

/// Runs tools on a store. It holds nothing that matters, and is cheap to clone.
#[derive(Clone)]
pub struct Engine(pub(crate) Arc<Core>);

/// How an engine meets the world. The defaults are those for production.
#[derive(Clone, Default)]
pub struct Options {
    /// Where time comes from.
    pub clock: Clock,
    /// The Rust functions that projects use as tools.
    pub functions: Functions,
    /// Where `${NAME}` comes from.
    pub secrets: Secrets,
    /// What sends the mail of email conversations. With none, it waits for an engine that has one.
    pub mailer: Option<Arc<dyn Mailer>>,
    /// How runs resume after a pause.
    pub resume: Resume,
}

pub(crate) struct Core {
    pub store: Store,
    pub clock: Clock,
    pub resume: Resume,
    pub outside: Outside,
    pub stand_ins: Option<Arc<dyn StandIns>>,
    pub workers: Workers,
    pub shelf: Shelf,
    pub recent: Recent,
    pub alarm: Alarm,
    pub stats: Stats,
    pub signer: OnceCell<Signer>,
    /// The store's current revision, and when that was read.
    pub current: Mutex<Option<(Instant, Option<Project>)>>,
}

impl Engine {
    /// An engine on a SQLite file or a `postgres://` URL, as [`Store::open`] takes them.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::new(Store::open(path).await?, Options::default()))
    }

    /// An engine on any store.
    pub fn new(store: Store, options: Options) -> Self {
        Self::with_stand_ins(store, options, None)
    }

    pub(crate) fn with_stand_ins(
        store: Store,
        options: Options,
        stand_ins: Option<Arc<dyn StandIns>>,
    ) -> Self {
        let Options { clock, functions, secrets, mailer, resume } = options;
        let outside = Outside::new(functions, secrets, mailer);
        let (workers, shelf, recent, alarm, stats, signer, current) = Default::default();
        Self(Arc::new(Core {
            clock: clock.with(&store.offset),
            store,
            resume,
            outside,
            stand_ins,
            workers,
            shelf,
            recent,
            alarm,
            stats,
            signer,
            current,
        }))
    }

    /// The engine's clock.
    pub fn clock(&self) -> &Clock {
        &self.0.clock
    }

    /// Starts a tool, and returns once it has paused or ended. The run keeps this revision of the
    /// project to its end. A script's failure is in the update; an `Err` means that nothing ran.
    pub async fn start(&self, project: &Project, start: Start) -> Result<Update> {
        start.key.iter().try_for_each(|key| ids::check_id("an idempotency key", key))?;
        let named = |name: &String| {
            ids::check_id("a work item's id", name).map(|()| Address::Named(name.clone()))
        };
        // A repeat must find the first request's item, so with a key the name comes from the key.
        let keyed = start.key.as_ref().map(|key| {
            let hash = blake3::Hasher::new()
                .update(key.as_bytes())
                .update(b"\0")
                .update(start.tool.as_deref().unwrap_or_default().as_bytes())
                .finalize();
            ids::item_name(u128::from_le_bytes(
                *hash.as_bytes().first_chunk().expect("a hash is longer"),
            ))
        });
        let (address, target) = match (&start.on, keyed) {
            (On::Item(name), _) => (named(name)?, Target::Either),
            (On::NewItemNamed(name), _) => (named(name)?, Target::New),
            (On::ExistingItem(name), _) => (Address::Named(name.clone()), Target::Existing),
            (On::NewItem, keyed) => (
                Address::Named(keyed.unwrap_or_else(|| ids::item_name(rand::random()))),
                Target::New,
            ),
            (On::Nothing, Some(keyed)) => {
                (Address::Named(format!("{HIDDEN_NAME}{keyed}")), Target::New)
            }
            (On::Nothing, None) => return Box::pin(self.start_nameless(project, start)).await,
        };
        let wait = start.wait;
        self.ask(
            address,
            Request::Start { project: project.clone(), start: start.into(), target },
            wait,
        )
        .await
    }

    async fn start_nameless(&self, project: &Project, start: Start) -> Result<Update> {
        loop {
            let address = Address::Nameless(ItemKey::new(self.0.clock.now().0));
            let request = Request::Start {
                project: project.clone(),
                start: start.clone().into(),
                target: Target::New,
            };
            match self.ask(address, request, start.wait).await {
                // Another run drew the same id.
                Err(error) if error.code == "item_exists" => {}
                result => return result,
            }
        }
    }

    /// Records a person's message, and returns once whatever it resumed has paused or ended.
    pub async fn reply(&self, item: &str, reply: Reply) -> Result<Update> {
        reply.id.iter().try_for_each(|id| ids::check_id("a message's id", id))?;
        reply.in_reply_to.iter().try_for_each(|id| ids::check_id("inReplyTo", id))?;
        reply.key.iter().try_for_each(|key| ids::check_id("an idempotency key", key))?;
        let wait = reply.wait;
        self.ask(Address::Named(item.into()), Request::Reply(reply.into()), wait).await
    }

    /// Ends a run and all within it, even in mid-turn. A run that has already ended stays as it is.
    pub async fn cancel(&self, run: &str) -> Result<Update> {
        self.cancel_with(run, Patience::default()).await
    }

    /// As [`Self::cancel`], with a bound on waiting for what the run's caller then does.
    pub async fn cancel_with(&self, run: &str, patience: Patience) -> Result<Update> {
        let run = run.parse()?;
        self.ask(self.address_of(run).await?, Request::Cancel(run), patience.wait).await
    }

    /// Lets a held run try again. With `accept`, it goes on even though its replay makes the same
    /// calls with other arguments.
    pub async fn retry(&self, run: &str, accept: bool) -> Result<Update> {
        self.retry_with(run, accept, Patience::default()).await
    }

    /// As [`Self::retry`], with a key or a bound on waiting.
    pub async fn retry_with(&self, run: &str, accept: bool, patience: Patience) -> Result<Update> {
        patience.check()?;
        let run = run.parse()?;
        self.ask(
            self.address_of(run).await?,
            Request::Retry { run, accept, key: patience.key },
            patience.wait,
        )
        .await
    }

    /// How many work items this engine is working on.
    pub fn busy_items(&self) -> usize {
        self.0.workers.count()
    }

    /// Does what is due on a work item, or on a run's. [`Self::keep_time`] does so for all of them.
    pub async fn catch_up(&self, item_or_run: &str) -> Result<()> {
        let (address, item) = self.find(item_or_run).await?;
        if item.state.due_at().is_some_and(|due| due <= self.0.clock.now().0) {
            self.ask(address, Request::Tend, None).await?;
        }
        Ok(())
    }

    /// Waits for the work that this engine has in hand. Stopping without it loses nothing, but
    /// leaves that work until its leases have run out.
    pub async fn finish(&self) {
        self.0.workers.finished().await;
    }

    pub(crate) async fn ask(
        &self,
        address: Address,
        request: Request,
        wait: Option<Duration>,
    ) -> Result<Update> {
        let (answer, answered) = oneshot::channel();
        let deadline = wait.and_then(|wait| Instant::now().checked_add(wait));
        self.0.workers.send(&self.0, address, request, Some(Caller { answer, deadline }));
        answered.await.map_err(|_| Error::store("the engine stopped before it could answer"))?
    }

    pub(crate) async fn address_of(&self, run: RunId) -> Result<Address> {
        let (name, _) =
            self.0.store.head(run.item).await?.ok_or_else(|| Error::unknown_run(run))?;
        Ok(Address::of(run.item, name))
    }
}

impl Core {
    /// An item, ready for decisions.
    pub async fn load(&self, address: &Address) -> Result<Option<Item>> {
        let Some(row) = self.store.item(address).await? else { return Ok(None) };
        let mut item = Item::load(row, &self.store)?;
        while let Some(revision) =
            { item.state.revisions().find(|revision| !item.knows(revision)).cloned() }
        {
            item.learn(&self.project(&revision).await?);
        }
        Ok(Some(item))
    }

    pub async fn project(&self, revision: &str) -> Result<Project> {
        if let Some(project) = self.store.revisions.get(revision) {
            return Ok(project);
        }
        let project = Project::restore(revision, &self.store.revision(revision).await?)?;
        self.store.revisions.add(&project);
        Ok(project)
    }

    /// `None` if the item has changed in the store since it was loaded.
    pub async fn commit(&self, item: &mut Item) -> Result<Option<Committed>> {
        let Some(changes) = item.change_set(|revision| self.store.revisions.has(revision)) else {
            return Ok(Some(Committed::default()));
        };
        let (due_at, added): (_, Vec<_>) =
            (changes.due_at, changes.revisions.iter().map(|(hash, _)| hash.clone()).collect());
        if !self.store.commit(changes).await? {
            return Ok(None);
        }
        added.iter().for_each(|revision| self.store.revisions.add(item.project(revision)));
        due_at.into_iter().for_each(|due| self.alarm.no_later_than(due));
        self.store.listeners.notify(item.key);
        let committed = item.mark_committed();
        self.stats.add(Count::Commits, 1);
        for (status, count) in [
            (Status::Completed, Count::RunsCompleted),
            (Status::Failed, Count::RunsFailed),
            (Status::Held, Count::RunsHeld),
        ] {
            self.stats.add(
                count,
                committed.runs.values().filter(|run| run.status == status).count() as u64,
            );
        }
        Ok(Some(committed))
    }
}

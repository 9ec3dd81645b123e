//! The store's current revision: the one that new work starts on, and that open steps follow.

use std::time::Duration;

use tokio::time::Instant;

use crate::engine::Core;
use crate::ids::{Address, ItemKey};
use crate::sync::lock;
use crate::worker::Request;
use crate::{Engine, Project, Result, Sources, json};

/// The kind of the engine's own records.
pub(crate) const SETTINGS: &str = "setting";
/// The kind of the records that hold each revision's sources.
const SOURCES: &str = "sources";
/// Another process's deploy is seen within this long.
const FRESH_FOR: Duration = Duration::from_millis(500);
const BATCH: u32 = 256;

impl Core {
    /// As the store has it at this moment.
    async fn current_revision(&self) -> Result<Option<String>> {
        let revision = self.store.records(SETTINGS).get("revision").await?;
        Ok(revision.map(|revision| String::from_utf8_lossy(&revision).into()))
    }

    pub async fn current(&self) -> Result<Option<Project>> {
        if let Some((_, current)) =
            lock(&self.current).as_ref().filter(|(read, _)| read.elapsed() < FRESH_FOR)
        {
            return Ok(current.clone());
        }
        let began = Instant::now();
        let current = match self.current_revision().await? {
            Some(revision) => Some(self.project(&revision).await?),
            None => None,
        };
        // A deploy in this process may have overtaken the read.
        let mut cached = lock(&self.current);
        cached.take_if(|(read, _)| *read <= began);
        Ok(cached.get_or_insert((began, current)).1.clone())
    }
}

impl Engine {
    /// Makes a project the store's current revision. Runs that have started keep their own.
    pub async fn deploy(&self, project: &Project) -> Result<()> {
        let (core, revision) = (&self.0, project.revision());
        if core.current_revision().await?.is_none_or(|current| current != **revision) {
            core.store.add_revision(revision, project.to_stored()).await?;
            core.store.records(SETTINGS).put("revision", None, revision.as_bytes().into()).await?;
        }
        core.store.revisions.add(project);
        *lock(&core.current) = Some((Instant::now(), Some(project.clone())));
        Ok(())
    }

    /// The revision that was last deployed to the store.
    pub async fn current(&self) -> Result<Option<Project>> {
        self.0.current().await
    }

    /// Keeps the files that a project was read from. Do so before deploying it.
    pub async fn keep_sources(&self, project: &Project, sources: &Sources) -> Result<()> {
        let (records, sources) = (self.store().records(SOURCES), json::encode(sources));
        if records.get(project.revision()).await?.is_some_and(|kept| kept == sources) {
            return Ok(());
        }
        records.put(project.revision(), None, sources).await
    }

    /// The files of the revision that is current at this moment, if they were kept.
    pub async fn sources(&self) -> Result<Option<Sources>> {
        let Some(revision) = self.0.current_revision().await? else { return Ok(None) };
        let kept = self.store().records(SOURCES).get(&revision).await?;
        kept.map(|sources| json::decode(&sources)).transpose()
    }

    /// Each item keeps its own timer for `autoFinishAfter` and `retainFor`. When a deploy changes
    /// those, this visits the items that would otherwise not notice.
    pub(crate) async fn apply_expiry_settings(&self) -> Result<()> {
        let Some(project) = self.current().await? else { return Ok(()) };
        let settings = (project.settings().auto_finish_after, project.settings().retain_for);
        let (records, wanted) = (self.0.store.records(SETTINGS), json::encode(&settings));
        if records
            .get("expiry")
            .await?
            .map_or(settings == (None, None), |applied| applied == wanted)
        {
            return Ok(());
        }
        let mut before = ItemKey(i64::MAX);
        loop {
            let rows = self.0.store.addresses(before, BATCH).await?;
            let Some((last, _)) = rows.last() else {
                return records.put("expiry", None, wanted).await;
            };
            before = *last;
            self.tend_all(rows.into_iter().map(|(_, address)| address)).await;
        }
    }

    /// Each answers after its first commit, so a backlog is worked off in bounded memory.
    pub(crate) async fn tend_all(&self, addresses: impl Iterator<Item = Address>) {
        futures_util::future::join_all(
            addresses.map(|address| self.ask(address, Request::Tend, Some(Duration::ZERO))),
        )
        .await;
    }
}

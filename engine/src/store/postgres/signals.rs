//! The heartbeat. It reads the server's clock, notices when the server falls silent, and tells
//! other nodes which items have changed. That is done after their commits and in batches, since
//! PostgreSQL commits transactions that notify one at a time.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::connection::{Connection, Ear, PATIENCE, PgResult, Server, Slot};
use crate::Result;
use crate::clock::Offset;
use crate::ids::ItemKey;
use crate::store::listeners::Listeners;
use crate::sync::lock;

const SHORTEST_PAUSE: Duration = Duration::from_millis(25);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A notification holds less than 8,000 bytes.
const ITEMS_AT_ONCE: usize = 400;

/// Stores in different schemas of one database have different channels.
const LISTEN: &str = "SET synchronous_commit = off;
    DO $$ BEGIN EXECUTE 'LISTEN holdline_' || 'items'::regclass::oid; END $$";
const BEAT: &str = "SELECT floor(extract(epoch FROM clock_timestamp()) * 1000)::bigint,
    (SELECT count(pg_notify('holdline_' || 'items'::regclass::oid, items)) FROM unnest(?1::text[]) items)";

pub struct Signals {
    server: Arc<Server>,
    slot: Slot,
    listening: Mutex<Weak<Connection>>,
    offset: Offset,
    changed: Mutex<HashSet<ItemKey>>,
    news: Notify,
}

impl Signals {
    pub fn new(server: Arc<Server>, listeners: Listeners, offset: Offset) -> Self {
        let ear: Ear = Arc::new(move |items| {
            items.split(' ').filter_map(ItemKey::parse).for_each(|item| listeners.notify(item))
        });
        let (listening, changed, news) = Default::default();
        Self {
            slot: Slot::new(server.clone(), Some(ear)),
            server,
            listening,
            offset,
            changed,
            news,
        }
    }

    pub fn announce(&self, item: ItemKey) {
        lock(&self.changed).insert(item);
        self.news.notify_one();
    }

    pub async fn keep_beating(self: Arc<Self>) {
        loop {
            sleep(SHORTEST_PAUSE).await;
            if !*self.server.is_silent.borrow() {
                timeout(LONGEST_PAUSE, self.news.notified()).await.ok();
            }
            let began = Instant::now();
            let is_silent = self.beat().await.is_err() && began.elapsed() >= PATIENCE;
            self.server
                .is_silent
                .send_if_modified(|was| std::mem::replace(was, is_silent) != is_silent);
        }
    }

    /// What fails to be announced is dropped, since listeners also poll.
    pub async fn beat(&self) -> Result<()> {
        let changed = std::mem::take(&mut *lock(&self.changed));
        let changed: Vec<_> = changed.iter().map(ItemKey::to_string).collect();
        let payloads: Vec<_> = changed.chunks(ITEMS_AT_ONCE).map(|items| items.join(" ")).collect();
        let connection = self.slot.connection().await?;
        match timeout(PATIENCE, self.exchange(&connection, &payloads)).await {
            Ok(answer) => answer.map_err(|error| self.server.explain(&error)),
            Err(_) => {
                connection.close();
                Err(self.server.silence())
            }
        }
    }

    async fn exchange(&self, connection: &Arc<Connection>, payloads: &[String]) -> PgResult<()> {
        if !lock(&self.listening).ptr_eq(&Arc::downgrade(connection)) {
            connection.client.batch_execute(LISTEN).await?;
            *lock(&self.listening) = Arc::downgrade(connection);
        }
        let beat = connection.prepare(BEAT).await?;
        let asked = Instant::now();
        let time = connection.client.query_one(&beat, &[&payloads]).await?.try_get(0)?;
        self.offset.correct(time, asked.elapsed());
        Ok(())
    }
}

//! Where everything is kept. The store has no rules of its own: it loads, commits and lists.

mod copy;
pub mod intercept;
mod listeners;
mod postgres;
mod records;
mod revisions;
mod sql;
mod sqlite;

use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;

pub(crate) use listeners::Listener;
pub use records::Records;

use crate::clock::{Millis, Offset};
use crate::ids::{Address, ItemKey, RunId, RunNo, Seq};
use crate::{Error, Result};
use sql::{Database, Row, Statement, sql};

/// The scripts that bring a database to each format, from format 1.
const MIGRATIONS: [&str; 1] = [include_str!("schema.sql")];

fn check_format(format: usize, database: &dyn std::fmt::Display) -> Result<usize> {
    if format > MIGRATIONS.len() {
        let known = MIGRATIONS.len();
        return Err(Error::store(format!(
            "the database {database} is from a newer release of Holdline \
             (format {format}, and this one reads up to {known}); upgrade Holdline"
        )));
    }
    Ok(format)
}

/// A database. Several engines, in any processes, may share one. It is cheap to clone.
#[derive(Clone)]
pub struct Store {
    database: Arc<dyn Database>,
    pub(crate) revisions: revisions::Revisions,
    pub(crate) listeners: listeners::Listeners,
    /// Of the database's clock.
    pub(crate) offset: Offset,
}

pub(crate) struct ItemRow {
    pub key: ItemKey,
    pub name: Option<String>,
    /// Zero for an item that is not stored yet.
    pub version: i64,
    pub state: Bytes,
}

#[derive(Clone)]
pub(crate) struct EntryRow {
    pub stream: i64,
    pub seq: Seq,
    pub topic: i64,
    pub data: Bytes,
}

#[derive(Clone)]
pub(crate) struct RunRow {
    pub id: RunId,
    pub parent: Option<RunNo>,
    pub tool: String,
    pub status: String,
    /// Its first and last positions in the timeline.
    pub span: (Seq, Seq),
    pub data: Bytes,
}

/// Which entries of one stream to read.
#[derive(Clone, Copy)]
pub(crate) struct Range {
    pub stream: i64,
    /// Inclusive.
    pub topics: (i64, i64),
    pub after: Seq,
    pub through: Seq,
    pub limit: u32,
}

/// All that one decision changed. It is committed whole or not at all.
pub(crate) struct ChangeSet {
    /// With the version that was loaded, and the new state.
    pub item: ItemRow,
    pub due_at: Option<Millis>,
    /// Absent if it is no work item. One that is closed stays so.
    pub is_closed: Option<bool>,
    pub revisions: Vec<(Arc<str>, Vec<u8>)>,
    /// Streams that are emptied before `entries` are added.
    pub cleared: Vec<i64>,
    pub entries: Vec<EntryRow>,
    pub runs: Vec<RunRow>,
    pub receipts: Vec<(String, Bytes)>,
}

impl Store {
    /// Opens a SQLite file, which is created, private to this user, if it isn't there. Or, given
    /// a `postgres://` URL, connects to that database and creates the tables if they aren't there.
    pub async fn open(path_or_url: impl AsRef<Path>) -> Result<Self> {
        let path = path_or_url.as_ref();
        let Some(url) = as_url(path) else {
            return Ok(Self::on(sqlite::Sqlite::open(path)?));
        };
        let (listeners, offset): (listeners::Listeners, Offset) = Default::default();
        let database = postgres::Postgres::open(url, listeners.clone(), offset.clone()).await?;
        Ok(Self { listeners, offset, ..Self::on(database) })
    }

    /// A database that is gone when the last clone is dropped.
    pub fn in_memory() -> Result<Self> {
        Ok(Self::on(sqlite::Sqlite::in_memory()?))
    }

    fn on(database: impl Database + 'static) -> Self {
        Self {
            database: Arc::new(database),
            revisions: Default::default(),
            listeners: Default::default(),
            offset: Default::default(),
        }
    }

    async fn all<T>(
        &self,
        statement: Statement,
        read: impl Fn(&mut Row) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.database.query(statement).await?.iter_mut().map(read).collect()
    }

    async fn one<T>(
        &self,
        statement: Statement,
        read: impl Fn(&mut Row) -> Result<T>,
    ) -> Result<Option<T>> {
        Ok(self.all(statement, read).await?.pop())
    }

    pub(crate) async fn item(&self, address: &Address) -> Result<Option<ItemRow>> {
        let statement = match address {
            Address::Named(name) => {
                sql!("SELECT id, name, version, state FROM items WHERE name = ?1", &**name)
            }
            Address::Nameless(key) => {
                sql!("SELECT id, name, version, state FROM items WHERE id = ?1", key.0)
            }
        };
        self.one(statement, item_row).await
    }

    /// An item's name and version.
    pub(crate) async fn head(&self, item: ItemKey) -> Result<Option<(Option<String>, i64)>> {
        let statement = sql!("SELECT name, version FROM items WHERE id = ?1", item.0);
        self.one(statement, |row| Ok((row.take()?, row.take()?))).await
    }

    /// The work items that are closed, or those that are open. Newest first.
    pub(crate) async fn items(
        &self,
        closed: bool,
        before: ItemKey,
        limit: u32,
    ) -> Result<Vec<ItemRow>> {
        let query = "SELECT id, name, version, state FROM items WHERE closed = ?1 AND id < ?2
                     ORDER BY id DESC LIMIT ?3";
        self.all(sql!(query, i64::from(closed), before.0, limit), item_row).await
    }

    /// Where every item is, nameless ones too. Newest first.
    pub(crate) async fn addresses(
        &self,
        before: ItemKey,
        limit: u32,
    ) -> Result<Vec<(ItemKey, Address)>> {
        let query = "SELECT id, name FROM items WHERE id < ?1 ORDER BY id DESC LIMIT ?2";
        self.all(sql!(query, before.0, limit), address_row).await
    }

    pub(crate) async fn entries(&self, item: ItemKey, range: Range) -> Result<Vec<EntryRow>> {
        let Range { stream, topics, after, through, limit } = range;
        let query = "SELECT seq, topic, data FROM entries
                     WHERE item = ?1 AND stream = ?2 AND seq > ?3 AND seq <= ?4 AND topic BETWEEN ?5 AND ?6
                     ORDER BY seq LIMIT ?7";
        let statement = sql!(query, item.0, stream, after, through, topics.0, topics.1, limit);
        self.all(statement, |row| {
            Ok(EntryRow { stream, seq: row.take()?, topic: row.take()?, data: row.take()? })
        })
        .await
    }

    /// An item's runs that began by the position `through`, and changed after `after`.
    pub(crate) async fn runs_changed(
        &self,
        item: ItemKey,
        after: Seq,
        through: Seq,
    ) -> Result<Vec<RunRow>> {
        let query = "SELECT item, number, parent, tool, status, began, changed, data FROM runs
                     WHERE item = ?1 AND changed > ?2 AND began <= ?3";
        self.all(sql!(query, item.0, after, through), run_row).await
    }

    pub(crate) async fn run(&self, id: RunId) -> Result<RunRow> {
        let query = "SELECT item, number, parent, tool, status, began, changed, data FROM runs WHERE item = ?1 AND number = ?2";
        self.one(sql!(query, id.item.0, id.number), run_row)
            .await?
            .ok_or_else(|| Error::unknown_run(id))
    }

    /// Outermost runs with a status, newest first, each with its item's name.
    pub(crate) async fn runs(
        &self,
        status: &str,
        tool: Option<&str>,
        before: RunId,
        oldest: ItemKey,
        limit: u32,
    ) -> Result<Vec<(RunRow, Option<String>)>> {
        let query = "SELECT item, number, parent, tool, status, began, changed, data, (SELECT name FROM items WHERE id = item) FROM runs
                     WHERE parent IS NULL AND status = ?1 AND (item, number) < (?2, ?3) AND item >= ?4
                       AND tool = coalesce(?5, tool)
                     ORDER BY item DESC, number DESC LIMIT ?6";
        let statement = sql!(query, status, before.item.0, before.number, oldest.0, tool, limit);
        self.all(statement, |row| Ok((run_row(row)?, row.take()?))).await
    }

    pub(crate) async fn receipt(&self, item: ItemKey, name: &str) -> Result<Option<Bytes>> {
        self.one(
            sql!("SELECT data FROM receipts WHERE item = ?1 AND name = ?2", item.0, name),
            Row::take,
        )
        .await
    }

    pub(crate) async fn revision(&self, hash: &str) -> Result<Bytes> {
        let content = self
            .one(sql!("SELECT content FROM revisions WHERE hash = ?1", hash), Row::take)
            .await?;
        content.ok_or_else(|| Error::damaged(format!("revision {hash} is missing")))
    }

    /// Says whether it was committed. It is not if the item has changed since it was loaded.
    pub(crate) async fn commit(&self, changes: ChangeSet) -> Result<bool> {
        let ItemRow { key: ItemKey(item), name, version, state } = changes.item;
        let mut statements = vec![match version {
            0 => {
                let insert = "INSERT INTO items (id, name, version, due_at, state, closed)
                              VALUES (?1, ?2, 1, ?3, ?4, ?5) ON CONFLICT DO NOTHING";
                sql!(insert, item, name, changes.due_at, state, changes.is_closed.map(i64::from))
            }
            _ => {
                let update = "UPDATE items SET version = version + 1, due_at = ?3, state = ?4 WHERE id = ?1 AND version = ?2";
                sql!(update, item, version, changes.due_at, state)
            }
        }];
        // Apart, since naming the column would rewrite its index at every commit.
        if changes.is_closed == Some(true) {
            statements.push(sql!("UPDATE items SET closed = 1 WHERE id = ?1 AND closed = 0", item));
        }
        statements.extend(
            changes.revisions.into_iter().map(|(hash, content)| add_revision(&hash, content)),
        );
        statements.extend(changes.cleared.into_iter().map(|stream| {
            sql!("DELETE FROM entries WHERE item = ?1 AND stream = ?2", item, stream)
        }));
        statements
            .extend(changes.entries.into_iter().map(|EntryRow { stream, seq, topic, data }| {
            let insert =
                "INSERT INTO entries (item, stream, seq, topic, data) VALUES (?1, ?2, ?3, ?4, ?5)";
            sql!(insert, item, stream, seq, topic, data)
        }));
        statements.extend(changes.runs.into_iter().map(|RunRow { id, parent, tool, status, span, data }| {
            let upsert = "INSERT INTO runs (item, number, parent, tool, status, began, changed, data)
                          VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
                          ON CONFLICT (item, number) DO UPDATE
                          SET status = excluded.status, changed = excluded.changed, data = excluded.data";
            sql!(upsert, item, id.number, parent, tool, status, span.0, span.1, data)
        }));
        statements.extend(changes.receipts.into_iter().map(|(name, data)| {
            sql!("INSERT INTO receipts (item, name, data) VALUES (?1, ?2, ?3)", item, name, data)
        }));
        let written = self.database.write(statements).await?;
        Ok(written.inspect(|_| self.database.announce(ItemKey(item))).is_some())
    }

    pub(crate) async fn add_revision(&self, hash: &str, content: Vec<u8>) -> Result<()> {
        self.database.write(vec![add_revision(hash, content)]).await.map(drop)
    }

    /// Removes all that an item has, and on SQLite leaves none of it in the database's files.
    pub(crate) async fn erase(&self, item: ItemKey) -> Result<()> {
        let deletes = [
            "DELETE FROM items WHERE id = ?1",
            "DELETE FROM entries WHERE item = ?1",
            "DELETE FROM runs WHERE item = ?1",
            "DELETE FROM receipts WHERE item = ?1",
            "DELETE FROM records WHERE item = ?1",
        ];
        self.database.write(deletes.map(|delete| sql!(delete, item.0)).into()).await?;
        self.listeners.notify(item);
        self.database.announce(item);
        self.database.scrub().await
    }

    /// When the next item needs attention.
    pub(crate) async fn next_due(&self) -> Result<Option<Millis>> {
        self.one(
            sql!("SELECT due_at FROM items WHERE due_at IS NOT NULL ORDER BY due_at LIMIT 1"),
            Row::take,
        )
        .await
    }

    /// Takes items that are due, and puts them off so that no one else takes them meanwhile.
    pub(crate) async fn claim(
        &self,
        now: Millis,
        until: Millis,
        limit: u32,
    ) -> Result<Vec<Address>> {
        let update = "UPDATE items SET due_at = ?2
                      WHERE due_at <= ?1 AND id IN (
                        SELECT id FROM items WHERE due_at <= ?1 ORDER BY due_at LIMIT ?3
                        /* PostgreSQL: FOR UPDATE SKIP LOCKED */)
                      RETURNING id, name";
        let mut rows =
            self.database.write(vec![sql!(update, now, until, limit)]).await?.unwrap_or_default();
        rows.iter_mut().map(|row| Ok(address_row(row)?.1)).collect()
    }
}

fn as_url(path: &Path) -> Option<&str> {
    path.to_str().filter(|text| text.contains("://"))
}

fn address_row(row: &mut Row) -> Result<(ItemKey, Address)> {
    let key = ItemKey(row.take()?);
    Ok((key, Address::of(key, row.take()?)))
}

fn item_row(row: &mut Row) -> Result<ItemRow> {
    Ok(ItemRow {
        key: ItemKey(row.take()?),
        name: row.take()?,
        version: row.take()?,
        state: row.take()?,
    })
}

fn run_row(row: &mut Row) -> Result<RunRow> {
    let id = ItemKey(row.take()?).run(row.take()?);
    Ok(RunRow {
        id,
        parent: row.take()?,
        tool: row.take()?,
        status: row.take()?,
        span: (row.take()?, row.take()?),
        data: row.take()?,
    })
}

fn add_revision(hash: &str, content: Vec<u8>) -> Statement {
    sql!(
        "INSERT INTO revisions (hash, content) VALUES (?1, ?2) ON CONFLICT DO NOTHING",
        hash,
        content
    )
}

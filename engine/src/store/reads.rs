//! Every query about work items.

use bytes::Bytes;

use super::Store;
use super::rows::{EntryRow, ItemRow, RunRow, address_row, item_row, run_row};
use super::sql::{Row, sql};
use crate::clock::Millis;
use crate::ids::{Address, ItemKey, RunId, Seq};
use crate::{Error, Result};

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

impl Store {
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

    /// When the next item needs attention.
    pub(crate) async fn next_due(&self) -> Result<Option<Millis>> {
        self.one(
            sql!("SELECT due_at FROM items WHERE due_at IS NOT NULL ORDER BY due_at LIMIT 1"),
            Row::take,
        )
        .await
    }
}

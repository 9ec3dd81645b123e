//! Every change to work items. Each is one transaction.

use std::sync::Arc;

use bytes::Bytes;

use super::Store;
use super::rows::{EntryRow, ItemRow, RunRow, address_row};
use super::sql::{Statement, sql};
use crate::Result;
use crate::clock::Millis;
use crate::ids::{Address, ItemKey};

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

fn add_revision(hash: &str, content: Vec<u8>) -> Statement {
    sql!(
        "INSERT INTO revisions (hash, content) VALUES (?1, ?2) ON CONFLICT DO NOTHING",
        hash,
        content
    )
}

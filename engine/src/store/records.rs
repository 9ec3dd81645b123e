//! Small named values that belong to no work item's history: settings, keys and the like.

use std::time::Duration;

use bytes::Bytes;

use super::Store;
use super::sql::{Row, sql};
use crate::{Clock, Error, Result};

/// In bytes. PostgreSQL can't index much more.
const LONGEST_NAME: usize = 2048;

fn checked(name: &str) -> Result<&str> {
    if name.len() > LONGEST_NAME {
        return Err(Error::invalid(format!("a record's name is over {LONGEST_NAME} bytes")));
    }
    Ok(name)
}

/// The records of one kind, by name.
pub struct Records<'a> {
    store: &'a Store,
    kind: &'static str,
}

impl Store {
    /// The records of one kind.
    pub fn records(&self, kind: &'static str) -> Records<'_> {
        Records { store: self, kind }
    }

    /// Takes or renews a lease, by the database's clock, and says whether `owner` now holds it.
    /// An owner that stalls can outlast its lease, so what a lease guards must be safe to repeat.
    pub async fn lease(&self, name: &str, owner: &str, duration: Duration) -> Result<bool> {
        let upsert = "INSERT INTO records (kind, name, data, expires) VALUES ('lease', ?1, ?2, ?3)
                      ON CONFLICT (kind, name) DO UPDATE SET data = excluded.data, expires = excluded.expires
                      WHERE records.data = excluded.data OR records.expires <= ?4";
        let (now, owner) = (Clock::default().with(&self.offset).now(), owner.as_bytes().to_vec());
        let statement = sql!(upsert, checked(name)?, owner, (now + duration).0, now.0);
        Ok(self.database.write(vec![statement]).await?.is_some())
    }
}

impl Records<'_> {
    /// One record.
    pub async fn get(&self, name: &str) -> Result<Option<Bytes>> {
        self.store
            .one(
                sql!("SELECT data FROM records WHERE kind = ?1 AND name = ?2", self.kind, name),
                Row::take,
            )
            .await
    }

    /// Up to `limit` records, in the order of their names, from those after `after`.
    pub async fn list(&self, after: &str, limit: u32) -> Result<Vec<(String, Bytes)>> {
        let query =
            "SELECT name, data FROM records WHERE kind = ?1 AND name > ?2 ORDER BY name LIMIT ?3";
        self.store
            .all(sql!(query, self.kind, after, limit), |row| Ok((row.take()?, row.take()?)))
            .await
    }

    /// Adds or replaces a record. If `item` names a work item, the record is erased with it.
    pub async fn put(&self, name: &str, item: Option<&str>, data: Vec<u8>) -> Result<()> {
        let upsert = "INSERT INTO records (kind, name, item, data) VALUES (?1, ?2, (SELECT id FROM items WHERE name = ?3), ?4)
                      ON CONFLICT (kind, name) DO UPDATE SET item = excluded.item, data = excluded.data";
        self.store
            .database
            .write(vec![sql!(upsert, self.kind, checked(name)?, item, data)])
            .await
            .map(drop)
    }

    /// The record that is there, or else `data`, which it then becomes. Racing callers all get the same.
    pub async fn get_or_put(&self, name: &str, data: Vec<u8>) -> Result<Bytes> {
        if let Some(found) = self.get(name).await? {
            return Ok(found);
        }
        let insert =
            "INSERT INTO records (kind, name, data) VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING";
        self.store
            .database
            .write(vec![sql!(insert, self.kind, checked(name)?, data.clone())])
            .await?;
        Ok(self.get(name).await?.unwrap_or(data.into()))
    }

    /// Says whether there was one.
    pub async fn remove(&self, name: &str) -> Result<bool> {
        let delete = sql!("DELETE FROM records WHERE kind = ?1 AND name = ?2", self.kind, name);
        Ok(self.store.database.write(vec![delete]).await?.is_some())
    }
}

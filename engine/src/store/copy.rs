//! Copies a whole store into another, which is also how a backup is made.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::mpsc::channel;

use super::Store;
use super::sql::{GROUP_BYTES, Import, Statement, Table, sql};
use crate::{Error, ErrorKind, Result};

macro_rules! table {
    ($name:literal, $values:literal) => {
        Table {
            select: concat!("SELECT * FROM ", $name),
            any: concat!("SELECT CAST(1 AS bigint) FROM ", $name, " LIMIT 1"),
            insert: concat!("INSERT INTO ", $name, " VALUES ", $values),
        }
    };
}

const TABLES: &[Table] = &[
    table!("revisions", "(?1, ?2)"),
    table!("items", "(?1, ?2, ?3, ?4, ?5, ?6)"),
    table!("entries", "(?1, ?2, ?3, ?4, ?5)"),
    table!("runs", "(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)"),
    table!("receipts", "(?1, ?2, ?3)"),
    table!("records", "(?1, ?2, ?3, ?4, ?5)"),
];

/// Few, since a row may hold a file.
const ROWS_IN_HAND: usize = 4;

impl Store {
    /// Copies everything, as of one moment, into an empty store. That is one transaction, so a
    /// copy that is cut short leaves the other store empty.
    pub async fn copy_to(&self, other: &Store) -> Result<()> {
        let refuse = |why| Err(Error::new(ErrorKind::Conflict, "store_not_empty", why));
        if Arc::ptr_eq(&self.database, &other.database) {
            return refuse("a store can't be copied into itself");
        }
        for table in TABLES {
            if !other.database.query(sql!(table.any)).await?.is_empty() {
                return refuse("the database to copy into is not empty");
            }
        }
        let (inserts, mut exported) = channel::<Statement>(ROWS_IN_HAND);
        let (parts, to_import) = channel(1);
        let send = async move {
            let parts = &parts;
            let gather = async move {
                let (mut rows, mut bytes) = (Vec::new(), 0);
                while let Some(insert) = exported.recv().await {
                    bytes += rows.push_mut(insert).size();
                    if bytes >= GROUP_BYTES {
                        parts.send(Import::Rows(std::mem::take(&mut rows))).await.ok()?;
                        bytes = 0;
                    }
                }
                if !rows.is_empty() {
                    parts.send(Import::Rows(rows)).await.ok()?;
                }
                Some(())
            };
            let (exported, _) = tokio::join!(self.database.export(TABLES, inserts), gather);
            exported?;
            // Only an import that has failed stops listening, and it says why.
            parts.send(Import::Commit).await.ok();
            Ok(())
        };
        let (sent, imported) = tokio::join!(send, other.database.import(to_import));
        imported.and(sent)
    }

    /// Writes a consistent copy to a new SQLite file, while others go on using the database.
    pub async fn back_up(&self, to: &Path) -> Result<()> {
        if super::as_url(to).is_some() {
            return Err(Error::invalid("a backup goes to a file, and not to a URL"));
        }
        if to.exists() {
            return Err(Error::invalid(format!("{} is already there", to.display())));
        }
        let cannot = |why: &dyn std::fmt::Display| {
            Error::store(format!("can't write the backup {}: {why}", to.display()))
        };
        // It takes its name only once it is whole.
        let partial = to.with_added_extension(format!("{:08x}.partial", rand::random::<u32>()));
        let write = async {
            let backup = Store::open(&partial).await?;
            self.copy_to(&backup).await?;
            backup.database.scrub().await
        };
        let done = write.await.map_err(|error| cannot(&error));
        let done = done.and_then(|()| put_in_place(&partial, to).map_err(|error| cannot(&error)));
        for ending in ["", "-wal", "-shm"] {
            std::fs::remove_file(format!("{}{ending}", partial.display())).ok();
        }
        done
    }
}

fn put_in_place(file: &Path, to: &Path) -> std::io::Result<()> {
    std::fs::rename(file, to)?;
    std::fs::File::open(std::path::absolute(to)?.parent().unwrap_or(to))?.sync_all()
}

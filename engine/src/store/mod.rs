//! Where everything is kept. The store has no rules of its own: it loads, commits and lists.

mod copy;
pub mod intercept;
mod listeners;
mod postgres;
mod reads;
mod records;
mod revisions;
mod rows;
mod sql;
mod sqlite;
mod writes;

use std::path::Path;
use std::sync::Arc;

pub(crate) use listeners::Listener;
pub(crate) use reads::Range;
pub use records::Records;
pub(crate) use rows::{EntryRow, ItemRow, RunRow};
pub(crate) use writes::ChangeSet;

use crate::clock::Offset;
use crate::ids::{Address, ItemKey};
use crate::{Error, Result};
use sql::{Database, Row, Statement};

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

    /// For a process that will take many requests: does now what would slow the first of them.
    pub async fn warm_up(&self) -> Result<()> {
        // A statement is compiled on its first use, and every reply uses these two.
        self.item(&Address::Named(String::new())).await?;
        let nothing = Range { stream: 0, topics: (0, 0), after: 0, through: 0, limit: 0 };
        self.entries(ItemKey(0), nothing).await?;
        self.database.warm_up().await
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
}

fn as_url(path: &Path) -> Option<&str> {
    path.to_str().filter(|text| text.contains("://"))
}

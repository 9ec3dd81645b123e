//! SQLite, in a file or in memory.

mod file;
mod statements;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use rusqlite::{Connection, TransactionBehavior};
use tokio::sync::mpsc::{Receiver, Sender};

use super::sql::{Database, Import, Row, Statement, Table, Written};
use crate::sync::lock;
use crate::{Error, Result};
use file::{connect, create_private, lengthen_log, migrate};
use statements::{cells, commit, explain, run};
use writer::Writer;

pub struct Sqlite {
    path: PathBuf,
    /// Reads use it too while it is free, since its page cache is the warm one.
    main: Arc<Mutex<Connection>>,
    spare_readers: Mutex<Vec<Connection>>,
    /// Absent in memory, where there is no sync to share.
    writer: Option<Arc<Writer>>,
}

impl Sqlite {
    pub fn in_memory() -> Result<Self> {
        Self::new(":memory:".into())
    }

    pub fn open(path: &Path) -> Result<Self> {
        let cannot =
            |error| Error::store(format!("can't create the database {}: {error}", path.display()));
        // An absolute path is never one of SQLite's special names.
        let sqlite =
            Self::new(create_private(path).and(std::path::absolute(path)).map_err(cannot)?)?;
        let writer = Writer::new(sqlite.main.clone(), sqlite.path.clone());
        Ok(Self { writer: Some(writer.into()), ..sqlite })
    }

    fn new(path: PathBuf) -> Result<Self> {
        let mut main = connect(&path).map_err(|error| explain(&path, error))?;
        migrate(&mut main, &path)?;
        Ok(Self {
            path,
            main: Arc::new(Mutex::new(main)),
            spare_readers: Mutex::default(),
            writer: None,
        })
    }

    fn read(&self, statement: &Statement) -> rusqlite::Result<Vec<Row>> {
        if self.writer.is_none() {
            return run(&lock(&self.main), statement);
        }
        if let Ok(main) = self.main.try_lock() {
            return run(&main, statement);
        }
        let spare = lock(&self.spare_readers).pop();
        let reader = spare.map_or_else(|| connect(&self.path), Ok)?;
        let rows = run(&reader, statement);
        lock(&self.spare_readers).push(reader);
        rows
    }

    /// Does long work off the runtime's threads. It is given the main connection.
    async fn at_length<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Mutex<Connection>) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let main = self.main.clone();
        let done = tokio::task::spawn_blocking(move || work(&main)).await;
        done.map_err(|error| Error::store(error.to_string()))?
            .map_err(|error| explain(&self.path, error))
    }
}

#[async_trait]
impl Database for Sqlite {
    async fn query(&self, statement: Statement) -> Result<Vec<Row>> {
        self.read(&statement).map_err(|error| explain(&self.path, error))
    }

    async fn write(&self, statements: Vec<Statement>) -> Result<Written> {
        match &self.writer {
            Some(writer) => writer.write(statements).await,
            None => commit(&lock(&self.main), [&statements])
                .map(|mut group| group.remove(0))
                .map_err(|error| explain(&self.path, error)),
        }
    }

    async fn warm_up(&self) -> Result<()> {
        let path = self.path.clone();
        self.at_length(move |main| lengthen_log(main, &path)).await
    }

    async fn scrub(&self) -> Result<()> {
        let checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)";
        if self.at_length(|main| lock(main).query_row(checkpoint, [], |row| row.get(0))).await? {
            let why = "it is deleted, but a reader of the database keeps it in the log for now";
            return Err(Error::store(why));
        }
        Ok(())
    }

    async fn export(&self, tables: &'static [Table], inserts: Sender<Statement>) -> Result<()> {
        let file = self.writer.is_some().then(|| self.path.clone());
        self.at_length(move |main| match file {
            Some(path) => export(&mut connect(&path)?, tables, inserts),
            None => export(&mut lock(main), tables, inserts),
        })
        .await
    }

    async fn import(&self, mut parts: Receiver<Import>) -> Result<()> {
        self.at_length(move |main| {
            let mut main = lock(main);
            let transaction = main.transaction_with_behavior(TransactionBehavior::Immediate)?;
            while let Some(part) = parts.blocking_recv() {
                let Import::Rows(inserts) = part else { return transaction.commit() };
                inserts.iter().try_for_each(|insert| run(&transaction, insert).map(drop))?;
            }
            Ok(())
        })
        .await
    }
}

fn export(
    connection: &mut Connection,
    tables: &[Table],
    inserts: Sender<Statement>,
) -> rusqlite::Result<()> {
    let snapshot = connection.transaction()?;
    for table in tables {
        for params in snapshot.prepare(table.select)?.query_map([], |row| Ok(cells(row)))? {
            let insert = Statement { sql: table.insert, params: params? };
            let Ok(()) = inserts.blocking_send(insert) else { return Ok(()) };
        }
    }
    Ok(())
}

//! SQLite: one thread writes, and commits together all that is waiting. Any thread reads.

use std::fs::{DirBuilder, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, iter};

use async_trait::async_trait;
use rusqlite::config::DbConfig;
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{Connection, ErrorCode, ToSql, TransactionBehavior};
use tokio::sync::mpsc::{Receiver, Sender};
use tokio::sync::oneshot;

use super::MIGRATIONS;
use super::sql::{Cell, Database, Import, Row, Statement, Table, Written};
use crate::sync::lock;
use crate::{Error, Result};

/// How long to wait for another process to finish writing.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);
const LARGEST_GROUP: usize = 256;
/// Marks a file as ours: "HOLD".
const APPLICATION_ID: i32 = 0x484F_4C44;

type Write = (Vec<Statement>, oneshot::Sender<Result<Written>>);

pub struct Sqlite {
    path: PathBuf,
    /// Reads use it too while it is free, since its page cache is the warm one.
    main: Arc<Mutex<Connection>>,
    spare_readers: Mutex<Vec<Connection>>,
    /// Absent in memory, where there is no sync to share.
    writer: Option<(mpsc::Sender<Write>, JoinHandle<()>)>,
}

impl Sqlite {
    pub fn in_memory() -> Result<Self> {
        Self::new(":memory:".into())
    }

    pub fn open(path: &Path) -> Result<Self> {
        let cannot =
            |error| Error::store(format!("can't create the database {}: {error}", path.display()));
        // An absolute path is never one of SQLite's special names.
        let mut sqlite =
            Self::new(create_private(path).and(std::path::absolute(path)).map_err(cannot)?)?;
        let (sender, writes) = mpsc::channel();
        let (main, path) = (sqlite.main.clone(), sqlite.path.clone());
        let thread = thread::Builder::new().name("sqlite-writer".into());
        sqlite.writer = Some((
            sender,
            thread.spawn(move || write_groups(&main, &path, writes)).map_err(cannot)?,
        ));
        Ok(sqlite)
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
        let Some((writes, _)) = &self.writer else {
            let written = commit(&mut lock(&self.main), [&statements]);
            return written
                .map(|mut group| group.remove(0))
                .map_err(|error| explain(&self.path, error));
        };
        let (sender, written) = oneshot::channel();
        writes.send((statements, sender)).ok();
        written.await.map_err(|_| Error::store("the database's writer has stopped"))?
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

impl Drop for Sqlite {
    /// Waits for the writer, so that the last connection closes and folds the log into the file.
    fn drop(&mut self) {
        if let Some((writes, thread)) = self.writer.take() {
            drop(writes);
            thread.join().ok();
        }
    }
}

/// SQLite gives its other files the same mode. An existing file is not opened here, because
/// closing it would drop this process's locks on it.
fn create_private(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(LOCK_PATIENCE)?;
    connection.set_prepared_statement_cache_capacity(64);
    // Otherwise a statement with a bound LIMIT is compiled again each time it runs.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    connection.execute_batch(
        "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON",
    )?;
    Ok(connection)
}

fn migrate(connection: &mut Connection, path: &Path) -> Result<()> {
    let failed = |error| explain(path, error);
    let format_of = |connection: &Connection| {
        let sql = "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)
                   FROM pragma_user_version, pragma_application_id";
        let (format, application, tables): (u32, i32, u32) =
            connection.query_row(sql, [], |row| row.try_into()).map_err(failed)?;
        if application != APPLICATION_ID && tables > 0 {
            return Err(Error::store(format!("{} is another program's database", path.display())));
        }
        super::check_format(format as usize, &path.display())
    };
    let is_current = format_of(connection)? == MIGRATIONS.len();
    // This takes a lock for which SQLite doesn't wait, and other processes may be starting too.
    let started = Instant::now();
    while let Err(error) = connection.pragma_update(None, "journal_mode", "WAL") {
        if is_current && error.sqlite_error_code() == Some(ErrorCode::ReadOnly) {
            break;
        }
        if error.sqlite_error_code() != Some(ErrorCode::DatabaseBusy)
            || started.elapsed() > LOCK_PATIENCE
        {
            return Err(failed(error));
        }
        thread::sleep(Duration::from_millis(2));
    }
    if is_current {
        return Ok(());
    }
    let transaction =
        connection.transaction_with_behavior(TransactionBehavior::Immediate).map_err(failed)?;
    let migrations = MIGRATIONS[format_of(&transaction)?..].concat();
    let marks = format!(
        "PRAGMA user_version = {}; PRAGMA application_id = {APPLICATION_ID}",
        MIGRATIONS.len()
    );
    transaction
        .execute_batch(&(migrations + &marks))
        .and_then(|()| transaction.commit())
        .map_err(failed)
}

fn write_groups(connection: &Mutex<Connection>, path: &Path, writes: mpsc::Receiver<Write>) {
    while let Ok(first) = writes.recv() {
        let group: Vec<Write> =
            iter::once(first).chain(writes.try_iter().take(LARGEST_GROUP)).collect();
        let together =
            commit(&mut lock(connection), group.iter().map(|(statements, _)| statements));
        let results: Vec<Result<Written>> = match together {
            Ok(written) => written.into_iter().map(Ok).collect(),
            Err(error)
                if group.len() == 1
                    || error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) =>
            {
                let error = explain(path, error);
                group.iter().map(|_| Err(error.clone())).collect()
            }
            // One write may be to blame, and it must not fail the others.
            Err(_) => {
                let alone = |(statements, _): &Write| {
                    commit(&mut lock(connection), [statements]).map(|mut one| one.remove(0))
                };
                group
                    .iter()
                    .map(|write| alone(write).map_err(|error| explain(path, error)))
                    .collect()
            }
        };
        for ((_, sender), result) in group.into_iter().zip(results) {
            sender.send(result).ok();
        }
    }
}

fn commit<'a>(
    connection: &mut Connection,
    group: impl IntoIterator<Item = &'a Vec<Statement>>,
) -> rusqlite::Result<Vec<Written>> {
    let apply = |statements: &Vec<Statement>| {
        let rows = run(connection, &statements[0])?;
        if connection.changes() == 0 {
            return Ok(None);
        }
        statements[1..].iter().try_for_each(|statement| run(connection, statement).map(drop))?;
        Ok(Some(rows))
    };
    let control = |sql| connection.prepare_cached(sql)?.execute([]);
    control("BEGIN IMMEDIATE")?;
    let written = group.into_iter().map(apply).collect::<rusqlite::Result<_>>();
    written
        .and_then(|written| control("COMMIT").and(Ok(written)))
        .inspect_err(|_| drop(control("ROLLBACK")))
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

fn run(connection: &Connection, statement: &Statement) -> rusqlite::Result<Vec<Row>> {
    let mut prepared = connection.prepare_cached(statement.sql)?;
    let params = rusqlite::params_from_iter(&statement.params);
    prepared.query_map(params, |row| Ok(Row::new(cells(row))))?.collect()
}

fn cells(row: &rusqlite::Row) -> Vec<Cell> {
    let cell = |index| match row.get_ref_unwrap(index) {
        ValueRef::Integer(number) => Cell::Int(number),
        ValueRef::Text(text) => Cell::Text(String::from_utf8_lossy(text).into()),
        ValueRef::Blob(bytes) => bytes.to_vec().into(),
        ValueRef::Null | ValueRef::Real(_) => Cell::Null,
    };
    (0..row.as_ref().column_count()).map(cell).collect()
}

impl ToSql for Cell {
    fn to_sql(&self, parameter: Assign) -> rusqlite::Result<()> {
        let value = match self {
            Cell::Null => ValueRef::Null,
            Cell::Int(number) => ValueRef::Integer(*number),
            Cell::Text(text) => ValueRef::Text(text.as_bytes()),
            Cell::Blob(bytes) => ValueRef::Blob(bytes),
        };
        value.to_sql(parameter)
    }
}

fn explain(path: &Path, error: rusqlite::Error) -> Error {
    let cause = match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => "is locked by another process",
        Some(ErrorCode::ReadOnly) => "is read-only",
        Some(ErrorCode::DiskFull) => "can't grow, because its disk is full",
        Some(ErrorCode::CannotOpen) => "can't be opened; check its path and permissions",
        Some(ErrorCode::NotADatabase) => "is not a SQLite database",
        Some(ErrorCode::DatabaseCorrupt) => "is damaged",
        Some(ErrorCode::SystemIoFailure) => {
            "can't be read or written; its disk may be full or failing"
        }
        _ => &format!("failed: {error}"),
    };
    Error::store(format!("the database {} {cause}", path.display()))
}

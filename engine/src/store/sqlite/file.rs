//! Creates a database file, connects to it, and brings it up to today's format.

use std::fs::{DirBuilder, File, OpenOptions};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{io, thread};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::statements::explain;
use crate::store::{MIGRATIONS, check_format};
use crate::sync::lock;
use crate::{Error, Result};

/// How long to wait for another process to finish writing.
pub const LOCK_PATIENCE: Duration = Duration::from_secs(5);
/// Marks a file as ours: "HOLD".
const APPLICATION_ID: i32 = 0x484F_4C44;

/// SQLite gives its other files the same mode. An existing file is not opened here, because
/// closing it would drop this process's locks on it.
pub fn create_private(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
    match OpenOptions::new().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

pub fn connect(path: &Path) -> rusqlite::Result<Connection> {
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

/// Each start begins with an empty log, and a sync takes twice as long while that must grow. Pages
/// that are written and then rolled back change nothing but its length.
pub fn lengthen_log(connection: &Mutex<Connection>, path: &Path) -> rusqlite::Result<()> {
    {
        let mut connection = lock(connection);
        let abandoned = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        abandoned.execute("INSERT INTO revisions VALUES ('', zeroblob(1 << 20))", [])?;
        abandoned.cache_flush()?;
    }
    // If this fails, the next commit syncs them. SQLite has no locks on this file to lose.
    let mut log = path.as_os_str().to_owned();
    log.push("-wal");
    File::open(log).and_then(|log| log.sync_data()).ok();
    Ok(())
}

pub fn migrate(connection: &mut Connection, path: &Path) -> Result<()> {
    let failed = |error| explain(path, error);
    let format_of = |connection: &Connection| {
        let sql = "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_schema)
                   FROM pragma_user_version, pragma_application_id";
        let (format, application, tables): (u32, i32, u32) =
            connection.query_row(sql, [], |row| row.try_into()).map_err(failed)?;
        if application != APPLICATION_ID && tables > 0 {
            return Err(Error::store(format!("{} is another program's database", path.display())));
        }
        check_format(format as usize, &path.display())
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

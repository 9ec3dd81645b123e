//! Runs the store's statements on a connection, and says why one failed.

use std::path::Path;

use rusqlite::types::{Assign, ValueRef};
use rusqlite::{CachedStatement, Connection, ErrorCode, ToSql, params_from_iter};

use crate::Error;
use crate::store::sql::{Cell, Row, Statement, Written};

/// Several writes in one transaction.
pub fn commit<'a>(
    connection: &Connection,
    group: impl IntoIterator<Item = &'a Vec<Statement>>,
) -> rusqlite::Result<Vec<Written>> {
    // The connection's own cache hashes and copies the text of a statement at each use.
    let mut prepared = Vec::<(&str, CachedStatement)>::new();
    let mut run = |Statement { sql, params }: &Statement| {
        let known = prepared.iter().position(|(known, _)| std::ptr::eq(*known, *sql));
        let (_, statement) = match known {
            Some(index) => &mut prepared[index],
            None => prepared.push_mut((sql, connection.prepare_cached(sql)?)),
        };
        rows(statement, params)
    };
    let apply = |statements: &Vec<Statement>| {
        let rows = run(&statements[0])?;
        if connection.changes() == 0 {
            return Ok(None);
        }
        statements[1..].iter().try_for_each(|statement| run(statement).map(drop))?;
        Ok(Some(rows))
    };
    let control = |sql| connection.prepare_cached(sql)?.execute([]);
    control("BEGIN IMMEDIATE")?;
    let written = group.into_iter().map(apply).collect::<rusqlite::Result<_>>();
    written
        .and_then(|written| control("COMMIT").and(Ok(written)))
        .inspect_err(|_| drop(control("ROLLBACK")))
}

pub fn run(connection: &Connection, statement: &Statement) -> rusqlite::Result<Vec<Row>> {
    rows(&mut connection.prepare_cached(statement.sql)?, &statement.params)
}

fn rows(statement: &mut CachedStatement, params: &[Cell]) -> rusqlite::Result<Vec<Row>> {
    statement.query_map(params_from_iter(params), |row| Ok(Row::new(cells(row))))?.collect()
}

pub fn cells(row: &rusqlite::Row) -> Vec<Cell> {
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

pub fn explain(path: &Path, error: rusqlite::Error) -> Error {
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

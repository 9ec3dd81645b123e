//! Turns the store's SQL and values into PostgreSQL's.

use std::borrow::Cow;
use std::sync::LazyLock;

use bytes::BytesMut;
use indexmap::IndexMap;
use regex::{Captures, Regex};
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};

use super::connection::{Connection, PgResult};
use crate::store::sql::{Cell, Statement};

/// Text is ordered by its bytes, as in SQLite, whatever the database's own collation is.
pub fn schema(sql: &str) -> String {
    sql.replace("INTEGER", "bigint").replace("BLOB", "bytea").replace("TEXT", "text COLLATE \"C\"")
}

pub fn query(sql: &str) -> String {
    translate(sql, |number| format!("${number}"))
}

fn translate(sql: &str, parameter: impl Fn(usize) -> String) -> String {
    static MARKS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\?(\d+)|/\* PostgreSQL: (.*?) \*/").expect("it is valid"));
    let replace = |mark: &Captures| match mark.get(1) {
        Some(number) => parameter(number.as_str().parse().expect("it is a small number")),
        None => mark[2].into(),
    };
    MARKS.replace_all(sql, replace).into()
}

/// PostgreSQL's text can't hold NUL. This keeps texts apart, and in order.
fn escape(text: &str) -> Cow<'_, str> {
    if !text.contains(['\0', '\x01']) {
        return text.into();
    }
    text.replace('\x01', "\x01\x03").replace('\0', "\x01\x02").into()
}

fn unescape(text: String) -> String {
    if !text.contains('\x01') {
        return text;
    }
    text.replace("\x01\x02", "\0").replace("\x01\x03", "\x01")
}

impl ToSql for Cell {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        match self {
            Cell::Null => Ok(IsNull::Yes),
            Cell::Int(number) if *kind == Type::INT4 => i32::try_from(*number)?.to_sql(kind, out),
            Cell::Int(number) => number.to_sql_checked(kind, out),
            Cell::Text(text) => escape(text).to_sql_checked(kind, out),
            Cell::Blob(bytes) => (&bytes[..]).to_sql_checked(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

pub fn cells(row: &tokio_postgres::Row) -> PgResult<Vec<Cell>> {
    let cell = |index: usize| {
        Ok(match *row.columns()[index].type_() {
            Type::TEXT => row.try_get::<_, Option<String>>(index)?.map(unescape).into(),
            Type::BYTEA => row.try_get::<_, Option<Vec<u8>>>(index)?.into(),
            _ => row.try_get::<_, Option<i64>>(index)?.into(),
        })
    };
    (0..row.len()).map(cell).collect()
}

/// A function, private to one connection, that runs any list of writes. It has a branch for each
/// statement that it has met, and takes all their parameters in one array for each type.
#[derive(Default)]
pub struct Routine {
    branches: IndexMap<&'static str, String>,
}

const ROUTINE: &str = "
    CREATE OR REPLACE FUNCTION pg_temp.write(
      _branches int[], _leads bool[], _starts int[], _ints bigint[], _texts text[], _blobs bytea[]
    ) RETURNS bool[] LANGUAGE plpgsql AS $$
    DECLARE _at int; _goes bool; _written bool[] := '{}';
    BEGIN
      FOR _step IN 1 .. cardinality(_branches) LOOP
        CONTINUE WHEN NOT (_leads[_step] OR _goes);
        _at := _starts[_step];
        CASE _branches[_step] BRANCHES END CASE;
        IF _leads[_step] THEN _goes := FOUND; _written := _written || _goes; END IF;
      END LOOP;
      RETURN _written;
    END $$";

impl Routine {
    pub async fn call(
        &mut self,
        connection: &Connection,
        writes: &[&[Statement]],
    ) -> PgResult<Vec<bool>> {
        let (mut branches, mut leads, mut starts) = (vec![], vec![], vec![]);
        let (mut ints, mut texts, mut blobs) = (vec![], vec![], vec![]);
        for (index, statement) in writes.iter().flat_map(|write| write.iter().enumerate()) {
            branches.push(self.branch(connection, statement.sql).await? as i32);
            leads.push(index == 0);
            starts.push(ints.len() as i32);
            for cell in &statement.params {
                ints.push(matches!(cell, Cell::Int(_)).then_some(cell));
                texts.push(matches!(cell, Cell::Text(_)).then_some(cell));
                blobs.push(matches!(cell, Cell::Blob(_)).then_some(cell));
            }
        }
        let call = connection.prepare("SELECT pg_temp.write(?1, ?2, ?3, ?4, ?5, ?6)").await?;
        let params: [&(dyn ToSql + Sync); _] = [&branches, &leads, &starts, &ints, &texts, &blobs];
        connection.client.query_one(&call, &params).await?.try_get(0)
    }

    async fn branch(&mut self, connection: &Connection, sql: &'static str) -> PgResult<usize> {
        if let Some(number) = self.branches.get_index_of(sql) {
            return Ok(number);
        }
        let prepared = connection.prepare(sql).await?;
        let statement = translate(sql, |number| match prepared.params()[number - 1] {
            Type::TEXT => format!("_texts[_at + {number}]"),
            Type::BYTEA => format!("_blobs[_at + {number}]"),
            _ => format!("_ints[_at + {number}]"),
        });
        let number = self.branches.len();
        let branch = format!("WHEN {number} THEN {statement};\n");
        let all: String = self.branches.values().chain([&branch]).map(String::as_str).collect();
        connection.client.batch_execute(&ROUTINE.replace("BRANCHES", &all)).await?;
        self.branches.insert(sql, branch);
        Ok(number)
    }
}

//! The thin layer that the store's SQL is written over. Parameters are `?1`, `?2` and so on.

use async_trait::async_trait;
use bytes::Bytes;

use crate::{Error, Result};

/// A parameter, or one column of a row.
#[derive(Clone, Debug)]
pub enum Cell {
    Null,
    Int(i64),
    /// Never a user's free text, which may hold NUL. That goes in a blob.
    Text(String),
    Blob(Bytes),
}

#[derive(Debug)]
pub struct Statement {
    pub sql: &'static str,
    pub params: Vec<Cell>,
}

macro_rules! sql {
    ($sql:expr $(, $param:expr)* $(,)?) => {
        $crate::store::sql::Statement { sql: $sql, params: vec![$($param.into()),*] }
    };
}
pub(crate) use sql;

#[async_trait]
pub trait Database: Send + Sync {
    async fn query(&self, statement: Statement) -> Result<Vec<Row>>;

    /// Runs the statements as one durable transaction, and gives the rows of the first. If the
    /// first changes nothing, the rest are not run, and the answer is `None`.
    async fn write(&self, statements: Vec<Statement>) -> Result<Option<Vec<Row>>>;

    /// Clears what was deleted out of any log that still holds it.
    async fn scrub(&self) -> Result<()>;

    async fn back_up(&self, to: &std::path::Path) -> Result<()>;
}

/// Columns, which are taken from left to right.
pub struct Row(std::vec::IntoIter<Cell>);

impl Row {
    pub fn new(cells: Vec<Cell>) -> Self {
        Self(cells.into_iter())
    }

    pub fn take<T: FromCell>(&mut self) -> Result<T> {
        self.0
            .next()
            .and_then(T::from_cell)
            .ok_or_else(|| Error::damaged("a column has the wrong type"))
    }
}

pub trait FromCell: Sized {
    fn from_cell(cell: Cell) -> Option<Self>;
}

macro_rules! cell {
    ($variant:ident: $($type:ty),*) => {$(
        impl From<$type> for Cell {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }

        impl FromCell for $type {
            fn from_cell(cell: Cell) -> Option<Self> {
                let Cell::$variant(value) = cell else { return None };
                value.try_into().ok()
            }
        }
    )*};
}
cell!(Int: i64, u32);
cell!(Text: String);
cell!(Blob: Bytes, Vec<u8>);

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: FromCell> FromCell for Option<T> {
    fn from_cell(cell: Cell) -> Option<Self> {
        match cell {
            Cell::Null => Some(None),
            cell => T::from_cell(cell).map(Some),
        }
    }
}

//! The thin layer that the store's SQL is written over. Parameters are `?1`, `?2` and so on.
//! What only one database can do goes in a comment: `/* PostgreSQL: FOR UPDATE */`.

use async_trait::async_trait;
use bytes::Bytes;
use tokio::sync::mpsc::{Receiver, Sender};

use crate::ids::ItemKey;
use crate::{Error, Result};

/// Statements are sent to a database together until they come to this many bytes.
pub const GROUP_BYTES: usize = 1 << 20;

/// A parameter, or one column of a row.
#[derive(Clone, Debug)]
pub enum Cell {
    Null,
    Int(i64),
    /// A name. Free text goes in a blob.
    Text(String),
    Blob(Bytes),
}

#[derive(Debug)]
pub struct Statement {
    pub sql: &'static str,
    pub params: Vec<Cell>,
}

impl Statement {
    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        let held = |cell: &Cell| match cell {
            Cell::Null | Cell::Int(_) => 0,
            Cell::Text(text) => text.len(),
            Cell::Blob(bytes) => bytes.len(),
        };
        self.params.iter().map(|cell| size_of::<Cell>() + held(cell)).sum()
    }
}

/// The rows that a write returned, or `None` if it changed nothing.
pub type Written = Option<Vec<Row>>;

/// The statements that copy one table.
pub struct Table {
    pub select: &'static str,
    /// Gives a row unless the table is empty.
    pub any: &'static str,
    pub insert: &'static str,
}

pub enum Import {
    Rows(Vec<Statement>),
    Commit,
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

    /// Runs the statements as one durable transaction. If the first changes nothing, the rest are
    /// not run. One with `RETURNING` must be alone.
    async fn write(&self, statements: Vec<Statement>) -> Result<Written>;

    /// Tells other processes that an item has changed, where there is a way to.
    fn announce(&self, _item: ItemKey) {}

    /// Does now what would otherwise slow the first commits.
    async fn warm_up(&self) -> Result<()> {
        Ok(())
    }

    /// Clears what was deleted out of any log that still holds it.
    async fn scrub(&self) -> Result<()>;

    /// Sends an insert for each row of the tables, all as of one moment.
    async fn export(&self, tables: &'static [Table], inserts: Sender<Statement>) -> Result<()>;

    /// Adds rows in one transaction, which is undone if they end without a commit.
    async fn import(&self, parts: Receiver<Import>) -> Result<()>;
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

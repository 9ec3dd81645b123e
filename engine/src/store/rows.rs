//! The rows of the tables, as the engine sees them.

use bytes::Bytes;

use super::sql::Row;
use crate::Result;
use crate::ids::{Address, ItemKey, RunId, RunNo, Seq};

pub(crate) struct ItemRow {
    pub key: ItemKey,
    pub name: Option<String>,
    /// Zero for an item that is not stored yet.
    pub version: i64,
    pub state: Bytes,
}

#[derive(Clone)]
pub(crate) struct EntryRow {
    pub stream: i64,
    pub seq: Seq,
    pub topic: i64,
    pub data: Bytes,
}

#[derive(Clone)]
pub(crate) struct RunRow {
    pub id: RunId,
    pub parent: Option<RunNo>,
    pub tool: String,
    pub status: String,
    /// Its first and last positions in the timeline.
    pub span: (Seq, Seq),
    pub data: Bytes,
}

pub(super) fn address_row(row: &mut Row) -> Result<(ItemKey, Address)> {
    let key = ItemKey(row.take()?);
    Ok((key, Address::of(key, row.take()?)))
}

pub(super) fn item_row(row: &mut Row) -> Result<ItemRow> {
    Ok(ItemRow {
        key: ItemKey(row.take()?),
        name: row.take()?,
        version: row.take()?,
        state: row.take()?,
    })
}

pub(super) fn run_row(row: &mut Row) -> Result<RunRow> {
    let id = ItemKey(row.take()?).run(row.take()?);
    Ok(RunRow {
        id,
        parent: row.take()?,
        tool: row.take()?,
        status: row.take()?,
        span: (row.take()?, row.take()?),
        data: row.take()?,
    })
}

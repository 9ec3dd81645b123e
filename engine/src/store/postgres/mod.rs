//! PostgreSQL. Every read and every group of writes is one statement, so it costs one round trip,
//! and a node that stops at any moment leaves no lock held.

mod connection;
mod dialect;
mod endpoint;
mod signals;
mod writer;

use std::pin::pin;
use std::sync::Arc;

use async_trait::async_trait;
use futures_util::TryStreamExt;
use tokio::sync::mpsc::{Receiver, Sender};
use tokio_util::task::AbortOnDropHandle;

use super::MIGRATIONS;
use super::listeners::Listeners;
use super::sql::{Database, Import, Row, Statement, Table, Written};
use crate::Result;
use crate::clock::Offset;
use crate::ids::ItemKey;
use connection::{Connection, Server, Slot};
use signals::Signals;
use writer::Writer;

/// Connections that reads share. Each takes any number at once, in a pipeline.
const READERS: usize = 4;

pub struct Postgres {
    server: Arc<Server>,
    readers: [Arc<Slot>; READERS],
    writer: Writer,
    signals: Arc<Signals>,
    _heartbeat: AbortOnDropHandle<()>,
}

impl Postgres {
    pub async fn open(url: &str, listeners: Listeners, offset: Offset) -> Result<Self> {
        let server = Arc::new(Server::new(url.parse()?));
        migrate(&server).await?;
        let signals = Arc::new(Signals::new(server.clone(), listeners, offset));
        signals.beat().await?;
        Ok(Self {
            readers: std::array::from_fn(|_| Slot::new(server.clone(), None).into()),
            writer: Writer::new(&server),
            _heartbeat: AbortOnDropHandle::new(tokio::spawn(signals.clone().keep_beating())),
            signals,
            server,
        })
    }

    /// A connection of its own, in a transaction that may take any time.
    async fn begin_long(&self, mode: &str) -> Result<Connection> {
        let connection = self.server.connect(None).await?;
        let begin = format!(
            "BEGIN {mode}; SET LOCAL statement_timeout = 0; SET LOCAL tcp_user_timeout = 0;
             SET LOCAL idle_in_transaction_session_timeout = 0"
        );
        self.server.heed(connection.client.batch_execute(&begin)).await?;
        Ok(connection)
    }
}

#[async_trait]
impl Database for Postgres {
    async fn query(&self, statement: Statement) -> Result<Vec<Row>> {
        let least_busy = self.readers.iter().min_by_key(|slot| Arc::strong_count(slot));
        let slot = least_busy.expect("there are readers").clone();
        slot.run(|connection| async move { connection.query(&statement).await }).await
    }

    async fn write(&self, mut statements: Vec<Statement>) -> Result<Written> {
        if statements[0].sql.contains("RETURNING") {
            let rows = self.query(statements.remove(0)).await?;
            return Ok((!rows.is_empty()).then_some(rows));
        }
        Ok(self.writer.write(statements).await?.then(Vec::new))
    }

    fn announce(&self, item: ItemKey) {
        self.signals.announce(item);
    }

    /// The server decides when the space of a deleted row is used again, and how long its log is kept.
    async fn scrub(&self) -> Result<()> {
        Ok(())
    }

    async fn export(&self, tables: &'static [Table], inserts: Sender<Statement>) -> Result<()> {
        let connection = self.begin_long("ISOLATION LEVEL REPEATABLE READ READ ONLY").await?;
        let export = async {
            for table in tables {
                let mut rows = pin!(connection.client.query_raw(table.select, [""; 0]).await?);
                while let Some(row) = rows.try_next().await? {
                    let insert = Statement { sql: table.insert, params: dialect::cells(&row)? };
                    let Ok(()) = inserts.send(insert).await else { return Ok(()) };
                }
            }
            Ok(())
        };
        self.server.heed(export).await
    }

    async fn import(&self, mut parts: Receiver<Import>) -> Result<()> {
        let connection = self.begin_long("").await?;
        let import = async {
            while let Some(part) = parts.recv().await {
                match part {
                    Import::Rows(inserts) => drop(connection.write(&[&inserts]).await?),
                    Import::Commit => connection.client.batch_execute("COMMIT").await?,
                }
            }
            Ok(())
        };
        self.server.heed(import).await
    }
}

/// Works in the first schema of the search path. Nodes that start together take turns.
async fn migrate(server: &Server) -> Result<()> {
    let Connection { client, .. } = &server.connect(None).await?;
    let lock = "BEGIN; SET LOCAL lock_timeout = 0; SET LOCAL statement_timeout = 0;
                SELECT pg_advisory_xact_lock(hashtext('holdline'), hashtext(current_schema()))";
    server.heed(client.batch_execute(lock)).await?;
    let look = "SELECT current_setting('server_encoding'),
                EXISTS (SELECT FROM pg_tables WHERE schemaname = current_schema() AND tablename = 'holdline')";
    let found = server.heed(client.query_one(look, &[])).await?;
    let (encoding, is_ours): (&str, bool) = (found.get(0), found.get(1));
    if encoding != "UTF8" {
        return Err(server.fault(format!("has the encoding {encoding}, and needs UTF8")));
    }
    let mut script = String::new();
    let mut format = 0;
    if is_ours {
        let row = server.heed(client.query_one("SELECT format FROM holdline", &[])).await?;
        format = super::check_format(row.get::<_, i32>(0) as usize, &server.endpoint)?;
    } else {
        script +=
            "CREATE TABLE holdline (format integer NOT NULL); INSERT INTO holdline VALUES (0);";
    }
    for (index, migration) in MIGRATIONS.iter().enumerate().skip(format) {
        script += &dialect::schema(migration);
        script += &format!("UPDATE holdline SET format = {};", index + 1);
    }
    server.heed(client.batch_execute(&(script + "COMMIT"))).await
}

//! Connections, which are made when they are needed and made again when they are lost.

use std::collections::HashMap;
use std::fmt::Display;
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use tokio_postgres::{AsyncMessage, Client};
use tokio_util::task::AbortOnDropHandle;

use super::dialect::{self, Routine};
use super::endpoint::Endpoint;
use crate::store::sql::{Row, Statement};
use crate::sync::lock;
use crate::{Error, Result};

/// A server that says nothing for this long is taken to be away.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// After a refusal, calls fail with it for this long rather than queue up to try.
const RETRY_AFTER: Duration = Duration::from_millis(50);

/// Commits are synced, and the server soon lets go of a node that has stopped. Every query is
/// written for an index, and planned once, perhaps while its table is still empty.
const SETTINGS: &str = "
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';
    SET default_transaction_isolation = 'read committed';
    SET lock_timeout = '2s';
    SET statement_timeout = '30s';
    SET idle_in_transaction_session_timeout = '3s';
    SET tcp_keepalives_idle = 10;
    SET tcp_keepalives_interval = 2;
    SET tcp_user_timeout = '10s';
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET jit = off";

pub type PgResult<T> = Result<T, tokio_postgres::Error>;
/// Takes the payload of a notification.
pub type Ear = Arc<dyn Fn(&str) + Send + Sync>;

pub struct Server {
    pub endpoint: Endpoint,
    /// Whether the last heartbeat went unanswered.
    pub is_silent: watch::Sender<bool>,
}

impl Server {
    pub fn new(endpoint: Endpoint) -> Self {
        Self { endpoint, is_silent: Default::default() }
    }

    pub fn fault(&self, what: impl Display) -> Error {
        Error::store(format!("the database {} {what}", self.endpoint))
    }

    pub fn silence(&self) -> Error {
        self.fault("doesn't answer")
    }

    pub fn explain(&self, error: &tokio_postgres::Error) -> Error {
        self.fault(format!("can't be used: {}", cause(error)))
    }

    /// Waits for the work for as long as the server shows signs of life.
    pub async fn heed<T>(&self, work: impl Future<Output = PgResult<T>>) -> Result<T> {
        self.unless_silent(work).await?.map_err(|error| self.explain(&error))
    }

    async fn unless_silent<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let mut is_silent = self.is_silent.subscribe();
        tokio::select! {
            biased;
            _ = is_silent.wait_for(|is_silent| *is_silent) => Err(self.silence()),
            done = work => Ok(done),
        }
    }

    pub async fn connect(&self, ear: Option<Ear>) -> Result<Connection> {
        let connect = async {
            let (client, mut socket) =
                self.endpoint.config.connect(self.endpoint.tls.clone()).await?;
            let driver = AbortOnDropHandle::new(tokio::spawn(async move {
                while let Some(Ok(message)) = poll_fn(|context| socket.poll_message(context)).await
                {
                    if let (AsyncMessage::Notification(heard), Some(ear)) = (message, &ear) {
                        ear(heard.payload());
                    }
                }
            }));
            client.batch_execute(SETTINGS).await?;
            let (prepared, routine) = Default::default();
            Ok(Connection { client, driver, prepared, routine })
        };
        let connected = timeout(PATIENCE, connect).await.map_err(|_| self.silence())?;
        connected.map_err(|error| self.explain(&error))
    }
}

/// A server's detail is left out, since it quotes rows.
pub fn cause(error: &tokio_postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(refusal), _) => refusal.message().into(),
        (None, Some(source)) => format!("{error}: {source}"),
        (None, None) => error.to_string(),
    }
}

pub struct Connection {
    pub client: Client,
    driver: AbortOnDropHandle<()>,
    prepared: Mutex<HashMap<&'static str, tokio_postgres::Statement>>,
    routine: tokio::sync::Mutex<Routine>,
}

impl Connection {
    pub async fn prepare(&self, sql: &'static str) -> PgResult<tokio_postgres::Statement> {
        if let Some(prepared) = lock(&self.prepared).get(sql) {
            return Ok(prepared.clone());
        }
        let prepared = self.client.prepare(&dialect::query(sql)).await?;
        lock(&self.prepared).insert(sql, prepared.clone());
        Ok(prepared)
    }

    pub async fn query(&self, statement: &Statement) -> PgResult<Vec<Row>> {
        let params: Vec<_> = statement.params.iter().map(|cell| cell as _).collect();
        let rows = self.client.query(&self.prepare(statement.sql).await?, &params).await?;
        rows.iter().map(|row| dialect::cells(row).map(Row::new)).collect()
    }

    /// Makes the writes in one statement, and says of each whether it changed anything.
    pub async fn write(&self, writes: &[&[Statement]]) -> PgResult<Vec<bool>> {
        self.routine.lock().await.call(self, writes).await
    }

    pub fn close(&self) {
        self.driver.abort();
    }
}

/// A place for one connection.
pub struct Slot {
    server: Arc<Server>,
    ear: Option<Ear>,
    /// The last attempt to connect, and when it ended.
    last: tokio::sync::Mutex<Option<(Instant, Result<Arc<Connection>>)>>,
}

impl Slot {
    pub fn new(server: Arc<Server>, ear: Option<Ear>) -> Self {
        Self { server, ear, last: Default::default() }
    }

    pub async fn connection(&self) -> Result<Arc<Connection>> {
        let mut last = self.last.lock().await;
        match &*last {
            Some((_, Ok(connection))) if !connection.client.is_closed() => Ok(connection.clone()),
            Some((at, Err(error))) if at.elapsed() < RETRY_AFTER => Err(error.clone()),
            _ => {
                let connection = self.server.connect(self.ear.clone()).await.map(Arc::new);
                last.insert((Instant::now(), connection)).1.clone()
            }
        }
    }

    /// Nothing is tried again here: a write that fails may still have been committed.
    pub async fn run<T, F>(&self, work: impl FnOnce(Arc<Connection>) -> F) -> Result<T>
    where
        F: Future<Output = PgResult<T>>,
    {
        let connection = self.server.unless_silent(self.connection()).await??;
        let done = self.server.unless_silent(work(connection.clone())).await;
        done.inspect_err(|_| connection.close())?.map_err(|error| self.server.explain(&error))
    }
}

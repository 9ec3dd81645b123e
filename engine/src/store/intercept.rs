//! A seam for tests that delay, fail or lose the store's reads and writes.

use std::sync::Arc;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use tokio::sync::mpsc::{Receiver, Sender};

use super::Store;
use super::sql::{Database, Import, Row, Statement, Table, Written};
use crate::Result;

/// What the database answered.
pub struct Answer(Written);

/// One read or write. It has no effect until it is polled.
pub type Operation = BoxFuture<'static, Result<Answer>>;

/// Stands between a store and its database.
#[async_trait]
pub trait Interceptor: Send + Sync {
    /// May carry the operation out now, later or never, and say anything of how it went.
    async fn intercept(&self, is_write: bool, operation: Operation) -> Result<Answer>;
}

struct Intercepted(Arc<dyn Database>, Arc<dyn Interceptor>);

impl Store {
    /// The same database as another process would have it, but reached through `interceptor`.
    #[doc(hidden)]
    pub fn through(&self, interceptor: Arc<dyn Interceptor>) -> Self {
        Self::on(Intercepted(self.database.clone(), interceptor))
    }
}

#[async_trait]
impl Database for Intercepted {
    async fn query(&self, statement: Statement) -> Result<Vec<Row>> {
        let database = self.0.clone();
        let read = async move { Ok(Answer(Some(database.query(statement).await?))) };
        Ok(self.1.intercept(false, Box::pin(read)).await?.0.unwrap_or_default())
    }

    async fn write(&self, statements: Vec<Statement>) -> Result<Written> {
        let database = self.0.clone();
        let write = async move { database.write(statements).await.map(Answer) };
        Ok(self.1.intercept(true, Box::pin(write)).await?.0)
    }

    async fn scrub(&self) -> Result<()> {
        self.0.scrub().await
    }

    async fn export(&self, tables: &'static [Table], inserts: Sender<Statement>) -> Result<()> {
        self.0.export(tables, inserts).await
    }

    async fn import(&self, parts: Receiver<Import>) -> Result<()> {
        self.0.import(parts).await
    }
}

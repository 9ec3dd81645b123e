//! Group commit: each of a few connections commits together all the writes that are waiting.

use std::sync::Arc;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{Mutex, oneshot};
use tokio_postgres::error::Severity;

use super::connection::{Connection, PgResult, Server, Slot};
use crate::store::sql::{Cell, GROUP_BYTES, Statement};
use crate::{Error, Result};

/// More than one, so that a large write, or a wait for a lock, doesn't hold up the rest.
const CONNECTIONS: usize = 2;

struct Write {
    statements: Vec<Statement>,
    done: oneshot::Sender<Result<bool>>,
}

pub struct Writer(UnboundedSender<Write>);

impl Writer {
    pub fn new(server: &Arc<Server>) -> Self {
        let (sender, writes) = unbounded_channel();
        let writes = Arc::new(Mutex::new(writes));
        for _ in 0..CONNECTIONS {
            tokio::spawn(write_groups(server.clone(), writes.clone()));
        }
        Self(sender)
    }

    /// Says whether the first statement changed anything.
    pub async fn write(&self, statements: Vec<Statement>) -> Result<bool> {
        let (done, written) = oneshot::channel();
        self.0.send(Write { statements, done }).ok();
        written.await.map_err(|_| Error::store("the database's writer has stopped"))?
    }
}

async fn write_groups(server: Arc<Server>, writes: Arc<Mutex<UnboundedReceiver<Write>>>) {
    let slot = Slot::new(server.clone(), None);
    while let Some(group) = next_group(&writes).await {
        let all: Vec<_> = group.iter().map(|write| &write.statements[..]).collect();
        let results = slot.run(|connection| commit(&server, connection, &all)).await;
        let results = results.unwrap_or_else(|error| vec![Err(error); group.len()]);
        for (write, result) in group.into_iter().zip(results) {
            write.done.send(result).ok();
        }
    }
}

async fn next_group(writes: &Mutex<UnboundedReceiver<Write>>) -> Option<Vec<Write>> {
    let mut writes = writes.lock().await;
    let (mut group, mut bytes) = (vec![writes.recv().await?], 0);
    while let Some(last) = group.last() {
        bytes += last.statements.iter().map(Statement::size).sum::<usize>();
        let Some(Ok(next)) = (bytes < GROUP_BYTES).then(|| writes.try_recv()) else { break };
        group.push(next);
    }
    // Groups that lock their items in the same order don't deadlock.
    group.sort_by_key(|write| match write.statements[0].params.first() {
        Some(Cell::Int(item)) => Some(*item),
        _ => None,
    });
    Some(group)
}

async fn commit(
    server: &Server,
    connection: Arc<Connection>,
    group: &[&[Statement]],
) -> PgResult<Vec<Result<bool>>> {
    match connection.write(group).await {
        Ok(written) => Ok(written.into_iter().map(Ok).collect()),
        // One write may be to blame, and it must not fail the others.
        Err(error) if group.len() > 1 && is_rolled_back(&error) => {
            let mut results = Vec::new();
            for write in group {
                let alone = connection.write(&[write]).await;
                results.push(alone.map(|written| written[0]).map_err(|why| server.explain(&why)));
            }
            Ok(results)
        }
        Err(error) => Err(error),
    }
}

/// After any other failure, such as a lost connection, the group may have been committed.
fn is_rolled_back(error: &tokio_postgres::Error) -> bool {
    error.as_db_error().is_some_and(|error| error.parsed_severity() == Some(Severity::Error))
}

//! Group commit: a write waits for others that are nearly ready, and then one of them commits all.
//!
//! While the disk is quick, that one commits on its own thread, since handing the work to another
//! and back would cost as much as the sync. Whatever may take long goes to a blocking thread.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode};
use tokio::sync::{Notify, oneshot};

use super::file::LOCK_PATIENCE;
use super::statements::{commit, explain};
use crate::store::sql::{GROUP_BYTES, Statement, Written};
use crate::sync::lock;
use crate::{Error, Result};

/// As long as a script may keep a thread from its other tasks.
const QUICK: Duration = Duration::from_millis(2);
const LARGEST_GROUP: usize = 256;

struct Write {
    statements: Vec<Statement>,
    done: oneshot::Sender<Result<Written>>,
}

pub struct Writer {
    connection: Arc<Mutex<Connection>>,
    path: PathBuf,
    queue: Mutex<Queue>,
    group_ended: Notify,
}

#[derive(Default)]
struct Queue {
    writes: VecDeque<Write>,
    is_committing: bool,
    last: Option<LastGroup>,
}

struct LastGroup {
    size: usize,
    took: Duration,
    ended: Instant,
}

impl Queue {
    /// Waiting for others is slow while scripts keep the threads busy, so a lone write doesn't.
    fn expects_more(&self) -> bool {
        self.last.as_ref().is_some_and(|last| last.size > 1 || last.ended.elapsed() < last.took)
    }
}

/// The one group that is being committed. Dropping it lets the next begin.
struct Group {
    writer: Arc<Writer>,
    writes: Vec<Write>,
    size: usize,
    began: Instant,
    is_likely_quick: bool,
}

impl Writer {
    pub fn new(connection: Arc<Mutex<Connection>>, path: PathBuf) -> Self {
        Self { connection, path, queue: Mutex::default(), group_ended: Notify::new() }
    }

    /// It holds nothing while it waits, so a caller that stalls or leaves delays no other.
    pub async fn write(self: &Arc<Self>, statements: Vec<Statement>) -> Result<Written> {
        let (done, mut written) = oneshot::channel();
        lock(&self.queue).writes.push_back(Write { statements, done });
        loop {
            if lock(&self.queue).expects_more() {
                // Tokio comes back here once this thread has run out of other work.
                tokio::task::yield_now().await;
            }
            let group_ended = self.group_ended.notified();
            if written.is_empty()
                && let Some(group) = self.next_group()
            {
                group.commit();
            }
            tokio::select! {
                biased;
                result = &mut written => return result.map_err(|_| Error::store("the write was cut short"))?,
                () = group_ended => {}
            }
        }
    }

    fn next_group(self: &Arc<Self>) -> Option<Group> {
        let mut queue = lock(&self.queue);
        if queue.is_committing || queue.writes.is_empty() {
            return None;
        }
        queue.is_committing = true;
        let count = queue.writes.len().min(LARGEST_GROUP);
        let writes: Vec<_> =
            queue.writes.drain(..count).filter(|write| !write.done.is_closed()).collect();
        let bytes: usize =
            writes.iter().flat_map(|write| &write.statements).map(Statement::size).sum();
        let is_likely_quick =
            bytes < GROUP_BYTES && queue.last.as_ref().is_none_or(|last| last.took < QUICK);
        Some(Group {
            writer: self.clone(),
            size: count,
            writes,
            began: Instant::now(),
            is_likely_quick,
        })
    }
}

impl Group {
    fn commit(mut self) {
        if let Some(written) = self.is_likely_quick.then(|| self.try_at_once()).flatten() {
            return self.answer(written.into_iter().map(Ok).collect());
        }
        tokio::task::spawn_blocking(move || {
            let results = self.patiently();
            self.answer(results);
        });
    }

    fn statements(&self) -> impl Iterator<Item = &Vec<Statement>> {
        self.writes.iter().map(|write| &write.statements)
    }

    /// `None` if that would mean waiting for a lock, or if it fails.
    fn try_at_once(&self) -> Option<Vec<Written>> {
        let connection = self.writer.connection.try_lock().ok()?;
        connection.busy_timeout(Duration::ZERO).ok()?;
        let written = commit(&connection, self.statements());
        connection.busy_timeout(LOCK_PATIENCE).ok();
        written.ok()
    }

    fn patiently(&self) -> Vec<Result<Written>> {
        let Writer { connection, path, .. } = &*self.writer;
        let connection = lock(connection);
        match commit(&connection, self.statements()) {
            Ok(written) => written.into_iter().map(Ok).collect(),
            Err(error)
                if self.writes.len() == 1
                    || error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) =>
            {
                let error = explain(path, error);
                self.writes.iter().map(|_| Err(error.clone())).collect()
            }
            // One write may be to blame, and it must not fail the others.
            Err(_) => {
                let alone = |statements| match commit(&connection, [statements]) {
                    Ok(mut written) => Ok(written.remove(0)),
                    Err(error) => Err(explain(path, error)),
                };
                self.statements().map(alone).collect()
            }
        }
    }

    fn answer(&mut self, results: Vec<Result<Written>>) {
        for (write, result) in self.writes.drain(..).zip(results) {
            write.done.send(result).ok();
        }
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let last = LastGroup { size: self.size, took: self.began.elapsed(), ended: Instant::now() };
        let mut queue = lock(&self.writer.queue);
        (queue.is_committing, queue.last) = (false, Some(last));
        drop(queue);
        self.writer.group_ended.notify_waiters();
    }
}

//! The sole right to change a store's current revision, among all its nodes.

use std::time::Duration;

use holdline_engine::{Error, ErrorKind, Result, Store};

/// A holder that has been silent this long has died.
const TERM: Duration = Duration::from_secs(15);
const RETRY: Duration = Duration::from_millis(50);

pub async fn hold<T>(store: &Store, work: impl Future<Output = T>) -> Result<T> {
    let holder = rand::random::<u64>().to_string();
    let claim = |term| store.lease("sources", &holder, term);
    while !claim(TERM).await? {
        tokio::time::sleep(RETRY).await;
    }
    let mut work = std::pin::pin!(work);
    loop {
        if let Ok(done) = tokio::time::timeout(TERM / 3, &mut work).await {
            // If this fails, the lease runs out by itself.
            claim(Duration::ZERO).await.ok();
            return Ok(done);
        }
        if !claim(TERM).await? {
            let why = "this stalled, and another edit or deploy went first; try again";
            return Err(Error::new(ErrorKind::Unavailable, "store_unavailable", why));
        }
    }
}

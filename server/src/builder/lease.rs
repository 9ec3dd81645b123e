//! Sole use of the files that a store keeps, among all its nodes.

use std::time::Duration;

use holdline_engine::{Engine, Result};

/// A holder that has been silent this long has died.
const TERM: Duration = Duration::from_secs(15);
const RETRY: Duration = Duration::from_millis(25);
const NAME: &str = "builder";

pub async fn hold<T>(engine: &Engine, work: impl Future<Output = T>) -> Result<T> {
    let (records, holder) = (engine.store().records("lease"), rand::random::<u64>());
    let claim = || serde_json::to_vec(&(holder, (engine.clock().now() + TERM).0)).expect("numbers");
    loop {
        let found = records.get_or_put(NAME, claim()).await?;
        let (its_holder, until): (u64, i64) = serde_json::from_slice(&found).unwrap_or_default();
        if its_holder == holder {
            break;
        }
        if until < engine.clock().now().0 {
            // Of those who find it dead, only one may clear it, or the next might clear a live one.
            let grave =
                format!("{NAME} {its_holder} {}", engine.clock().now().0 / TERM.as_millis() as i64);
            if records.get_or_put(&grave, holder.to_be_bytes().into()).await?
                == holder.to_be_bytes()[..]
            {
                records.remove(NAME).await?;
            }
        }
        tokio::time::sleep(RETRY).await;
    }
    let mut work = std::pin::pin!(work);
    let done = loop {
        match tokio::time::timeout(TERM / 3, &mut work).await {
            Ok(done) => break done,
            Err(_) => records.put(NAME, None, claim()).await?,
        }
    };
    // If this fails, the lease runs out by itself.
    records.remove(NAME).await.ok();
    Ok(done)
}

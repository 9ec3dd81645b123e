//! Follows one work item's timeline as it grows.

use std::time::Duration;

use crate::ids::{Address, ItemKey};
use crate::store::Listener;
use crate::{Engine, Error, Moment, Result};

/// For changes that no notification tells of.
const POLL: Duration = Duration::from_secs(1);
const PAGE: u32 = 256;

/// A position in one work item's timeline.
pub struct Feed {
    engine: Engine,
    name: String,
    key: ItemKey,
    listener: Listener,
    position: i64,
    /// The item's version when the feed last reached its end.
    version: Option<i64>,
}

impl Engine {
    /// Follows a work item from after a position.
    pub async fn feed(&self, item: &str, after: i64) -> Result<Feed> {
        let key = self.read_item(item).await?.key;
        Ok(Feed {
            engine: self.clone(),
            name: item.into(),
            key,
            listener: self.0.store.listeners.listen(key),
            position: after,
            version: None,
        })
    }
}

impl Feed {
    /// Waits for the next moments. It is safe to cancel. An item that is deleted is not found.
    pub async fn next(&mut self) -> Result<Vec<Moment>> {
        loop {
            self.listener.changes.mark_unchanged();
            let (_, version) = self
                .engine
                .0
                .store
                .head(self.key)
                .await?
                .ok_or_else(|| Error::unknown_item(&self.name))?;
            if self.version != Some(version) {
                let item = self.engine.read(&Address::Nameless(self.key)).await?;
                let moments = self.engine.moments(&item, self.position, PAGE).await?;
                if let Some(last) = moments.last() {
                    self.position = last.position;
                    return Ok(moments);
                }
                self.version = Some(item.version);
            }
            tokio::time::timeout(POLL, self.listener.changes.changed()).await.ok();
        }
    }
}

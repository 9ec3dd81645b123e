//! Tells those who follow a work item that it has changed. This only cuts latency: they also poll.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::watch;

use crate::ids::ItemKey;
use crate::sync::lock;

#[derive(Clone, Default)]
pub(crate) struct Listeners(Arc<Mutex<HashMap<ItemKey, watch::Sender<()>>>>);

pub(crate) struct Listener {
    listeners: Listeners,
    item: ItemKey,
    pub changes: watch::Receiver<()>,
}

impl Listeners {
    pub fn listen(&self, item: ItemKey) -> Listener {
        Listener {
            listeners: self.clone(),
            item,
            changes: lock(&self.0).entry(item).or_default().subscribe(),
        }
    }

    pub fn notify(&self, item: ItemKey) {
        lock(&self.0).get(&item).into_iter().for_each(|changes| changes.send_replace(()));
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut all = lock(&self.listeners.0);
        // While the lock is held, so that two that leave together don't each count the other.
        self.changes = watch::channel(()).1;
        if all.get(&self.item).is_some_and(|changes| changes.is_closed()) {
            all.remove(&self.item);
        }
    }
}

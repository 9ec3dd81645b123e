//! The workers of this process: at most one for each work item.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::{Caller, Letter, Request, Worker};
use crate::engine::Core;
use crate::ids::Address;
use crate::sync::lock;

#[derive(Default)]
pub(crate) struct Workers {
    mailboxes: Mutex<HashMap<Address, UnboundedSender<Box<Letter>>>>,
    tasks: TaskTracker,
}

impl Workers {
    /// The work goes on even if the caller stops waiting for it.
    pub fn send(
        &self,
        core: &Arc<Core>,
        address: Address,
        request: Request,
        caller: Option<Caller>,
    ) {
        let mut letter = Letter { request, caller };
        let mut mailboxes = lock(&self.mailboxes);
        if let Some(mailbox) = mailboxes.get(&address) {
            // This fails only if the worker panicked.
            let Err(returned) = mailbox.send(letter.into()) else { return };
            letter = *returned.0;
        }
        let (mailbox, letters) = unbounded_channel();
        mailboxes.insert(address.clone(), mailbox);
        drop(mailboxes);
        let span = tracing::debug_span!("item", ?address);
        self.tasks.spawn(Box::pin(
            Worker::new(core.clone(), address, letter, letters).run().instrument(span),
        ));
    }

    /// Removes a worker unless it has mail, and says whether it did.
    pub(super) fn retire(
        &self,
        address: &Address,
        mailbox: &mut UnboundedReceiver<Box<Letter>>,
    ) -> bool {
        let mut mailboxes = lock(&self.mailboxes);
        mailbox.is_empty() && mailboxes.remove(address).is_some()
    }

    pub fn count(&self) -> usize {
        self.tasks.len()
    }

    pub async fn finished(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }
}

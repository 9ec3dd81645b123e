//! What teammates and operators do to work items.

use serde_json::{Map, Value};

use crate::engine::Core;
use crate::ids::{Address, ItemKey};
use crate::worker::{Edit, Request};
use crate::{Engine, Patience, Result, Update};

impl Engine {
    async fn edit(&self, item: &str, edit: Edit, patience: Patience) -> Result<Update> {
        patience.check()?;
        self.ask(
            Address::Named(item.into()),
            Request::Edit { edit, key: patience.key },
            patience.wait,
        )
        .await
    }

    /// Ends a work item's steps and runs, even in mid-turn. Closing a closed one does nothing.
    pub async fn close(&self, item: &str) -> Result<Update> {
        self.edit(item, Edit::Close, Patience::default()).await
    }

    /// Sets some of a work item's properties. `null` clears one, and an email conversation takes
    /// `{ "recipients": [...] }`.
    pub async fn set_properties(&self, item: &str, properties: Map<String, Value>) -> Result<()> {
        self.edit(item, Edit::Properties(properties), Patience::default()).await.map(drop)
    }

    /// A teammate writes in an open step's chat, which starts a new run of that step.
    pub async fn answer_step(
        &self,
        item: &str,
        step: &str,
        text: &str,
        patience: Patience,
    ) -> Result<Update> {
        self.edit(item, Edit::AnswerStep { step: step.into(), text: text.into() }, patience).await
    }

    /// A person finishes an open step, whatever its conditions say.
    pub async fn finish_step(&self, item: &str, step: &str, patience: Patience) -> Result<Update> {
        self.edit(item, Edit::FinishStep(step.into()), patience).await
    }

    /// Takes word that a mail came back. `failed` are the addresses that it didn't reach, if known.
    pub async fn bounce(
        &self,
        grant: &crate::Grant,
        failed: Vec<String>,
        reason: &str,
    ) -> Result<Update> {
        let edit = Edit::Bounce {
            message: grant.message.clone(),
            failed,
            reason: crate::excerpt(reason, 500),
        };
        self.edit(&grant.item, edit, Patience::default()).await
    }

    /// Erases a work item, with its messages, files, journals and snapshots.
    pub async fn delete(&self, item: &str) -> Result<()> {
        self.0.erase(self.read_item(item).await?.key).await?;
        // Its worker, if it has one, finds it gone and stops.
        self.0.workers.send(&self.0, Address::Named(item.into()), Request::Tend, None);
        Ok(())
    }

    /// The store that it works on.
    pub fn store(&self) -> &crate::Store {
        &self.0.store
    }
}

impl Core {
    pub async fn erase(&self, item: ItemKey) -> Result<()> {
        self.shelf.forget(item);
        self.store.erase(item).await
    }
}

//! Reading the store. Nothing here changes anything, or does what is due.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use bytes::Bytes;
use serde_json::json;

use crate::ids::{Address, ItemKey, RunId, RunNo, Seq};
use crate::item::{Alarm, Item, Receipt, RunRecord, visible};
use crate::store::RunRow;
use crate::{Attachment, Engine, Error, ErrorKind, Grant, Message, OpenStep, Page, Question};
use crate::{Project, Result, Run, RunDetail, Sender, Status, Time, WorkItem};

/// Which outermost runs to list.
#[derive(Clone, Debug, Default)]
pub struct RunFilter {
    /// Only those with this status.
    pub status: Option<Status>,
    /// Only those of this tool.
    pub tool: Option<String>,
    /// Only those on this work item.
    pub item: Option<String>,
}

impl Engine {
    pub(crate) async fn read(&self, address: &Address) -> Result<Item> {
        Item::load(
            self.0.store.item(address).await?.ok_or_else(|| address.not_found())?,
            &self.0.store,
        )
    }

    pub(crate) async fn read_item(&self, name: &str) -> Result<Item> {
        self.read(&Address::Named(name.into())).await
    }

    /// The item with this name, or else the one that holds the run with this id.
    pub(crate) async fn find(&self, item_or_run: &str) -> Result<(Address, Item)> {
        let named = Address::Named(item_or_run.into());
        match (self.read(&named).await, item_or_run.parse()) {
            (Err(error), Ok(run)) if error.kind == ErrorKind::NotFound => {
                let address = self.address_of(run).await?;
                self.read(&address).await.map(|item| (address, item))
            }
            (found, _) => found.map(|item| (named, item)),
        }
    }

    /// A work item.
    pub async fn item(&self, id: &str) -> Result<WorkItem> {
        self.work_item(self.read_item(id).await?).await
    }

    /// The work item with this name, or the one that holds the run with this id.
    pub async fn item_of(&self, item_or_run: &str) -> Result<WorkItem> {
        self.work_item(self.find(item_or_run).await?.1).await
    }

    /// The revision that a run keeps to.
    pub async fn project_of(&self, run: &str) -> Result<Project> {
        self.0.project(&RunRecord::decode(self.0.store.run(run.parse()?).await?)?.revision).await
    }

    /// Work items, newest first: all, or those that are closed or not.
    pub async fn items(
        &self,
        closed: Option<bool>,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Page<WorkItem>> {
        let before =
            after.map_or(Some(ItemKey(i64::MAX)), ItemKey::parse).ok_or_else(bad_cursor)?;
        let mut rows = Vec::new();
        for closed in closed.map_or(vec![false, true], |only| vec![only]) {
            rows.extend(self.0.store.items(closed, before, limit.saturating_add(1)).await?);
        }
        rows.sort_by_key(|row| Reverse(row.key.0));
        rows.dedup_by_key(|row| row.key);
        let Page { data: rows, next } = Page::first(rows, limit, |row| row.key.to_string());
        let mut data = Vec::new();
        for row in rows {
            data.push(self.work_item(Item::load(row, &self.0.store)?).await?);
        }
        Ok(Page { data, next })
    }

    /// A run, outermost or not.
    pub async fn run(&self, id: &str) -> Result<RunDetail> {
        let row = self.0.store.run(id.parse()?).await?;
        let name = self.0.store.head(row.id.item).await?.and_then(|(name, _)| name);
        self.detail(row, name).await
    }

    /// Outermost runs, newest first.
    pub async fn runs(
        &self,
        filter: &RunFilter,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Page<RunDetail>> {
        let only = match &filter.item {
            Some(name) => Some(self.read_item(name).await?.key),
            None => None,
        };
        let end = only.unwrap_or(ItemKey(i64::MAX)).run(RunNo::MAX);
        let before = after.map_or(Ok(end), |cursor| cursor.parse().map_err(|_| bad_cursor()))?;
        let before: RunId = if before.item.0 > end.item.0 { end } else { before };
        let (tool, oldest) = (
            filter.tool.as_deref().map(|tool| tool.replace('\0', " ")),
            only.unwrap_or(ItemKey(0)),
        );

        // One index serves every list, if each status is read apart.
        let mut rows = Vec::new();
        for status in Status::ALL
            .into_iter()
            .filter(|status| filter.status.is_none_or(|only| only == *status))
        {
            rows.extend(
                self.0
                    .store
                    .runs(
                        &status.to_string(),
                        tool.as_deref(),
                        before,
                        oldest,
                        limit.saturating_add(1),
                    )
                    .await?,
            );
        }
        rows.sort_by_key(|(row, _)| Reverse((row.id.item.0, row.id.number)));
        rows.dedup_by_key(|(row, _)| row.id);
        let Page { data: rows, next } = Page::first(rows, limit, |(row, _)| row.id.to_string());
        let mut data = Vec::new();
        for (row, name) in rows {
            data.push(self.detail(row, name).await?);
        }
        Ok(Page { data, next })
    }

    async fn detail(&self, row: RunRow, name: Option<String>) -> Result<RunDetail> {
        let (id, record) = (row.id, RunRecord::decode(row)?);
        let (mut waiting_for, mut wakes_at) = (vec![], None);
        if !record.status.has_ended() {
            let item = self.read(&Address::Nameless(id.item)).await?;
            let family = item.family(id.number);
            waiting_for = questions(&item, Some(&family)).await?;
            wakes_at = item.state.timers.next_of(|run| family.contains(&run)).map(Time);
        }
        Ok(RunDetail {
            item: visible(name),
            parent: record.caller().map(|parent| id.item.run(parent).to_string()),
            revision: record.revision.to_string(),
            started_at: Time(record.began.1),
            ended_at: record.ended.map(|(_, at)| Time(at)),
            waiting_for,
            wakes_at,
            run: Run::of(id, record),
        })
    }

    /// A conversation's messages, oldest first, after the one with the id `after`.
    pub async fn messages(
        &self,
        item: &str,
        conversation: &str,
        after: Option<&str>,
        limit: u32,
    ) -> Result<Page<Message>> {
        let item = self.read_item(item).await?;
        let conversation = item.conversation_meant(Some(conversation))?;
        let after = match after {
            Some(id) => crate::worker::position_of(&self.0, &item, conversation, id).await?,
            None => 0,
        };
        let stored =
            item.history.messages(conversation, after, Seq::MAX, limit.saturating_add(1)).await?;
        let page = Page::first(stored, limit, |(seq, _)| item.key.message_id(*seq));
        Ok(page.map(|(seq, message)| Message::of(&item, seq, conversation, message)))
    }

    /// The end of a thread, oldest first: from the `count`th last message that `from` sent.
    pub async fn last_messages(
        &self,
        item: &str,
        conversation: &str,
        from: Sender,
        count: usize,
    ) -> Result<Vec<Message>> {
        let item = self.read_item(item).await?;
        let conversation = item.conversation_meant(Some(conversation))?;
        let stored = item.history.last_messages(conversation, item.state.seq, from, count).await?;
        Ok(stored
            .into_iter()
            .map(|(seq, message)| Message::of(&item, seq, conversation, message))
            .collect())
    }

    /// One of a message's attachments, counted from 0, with its content.
    pub async fn file(
        &self,
        item: &str,
        conversation: &str,
        message: &str,
        index: usize,
    ) -> Result<(Attachment, Bytes)> {
        let missing = || {
            Error::new(ErrorKind::NotFound, "unknown_file", "that message has no such attachment")
        };
        let item = self.read_item(item).await?;
        let conversation = item.conversation_meant(Some(conversation))?;
        let seq = crate::worker::position_of(&self.0, &item, conversation, message)
            .await
            .map_err(|_| missing())?;
        let (_, stored) = item
            .history
            .find_message(seq)
            .await?
            .filter(|(on, _)| *on == conversation)
            .ok_or_else(missing)?;
        let file = stored.content.files.get(index).ok_or_else(missing)?.file;
        let (_, bytes) = item.history.file(file).await?.ok_or_else(missing)?;
        Ok((Message::of(&item, seq, conversation, stored).attachments.swap_remove(index), bytes))
    }

    /// The message that a form's token is for, and whether the form can still be submitted.
    pub async fn form(&self, grant: &Grant) -> Result<(Message, bool)> {
        let item = self.read_item(&grant.item).await?;
        let seq = item.key.message_seq(&grant.message).unwrap_or_default();
        let conversation = item.conversation_meant(Some(&grant.conversation))?;
        let found = item
            .history
            .find_message(seq)
            .await?
            .filter(|(on, stored)| *on == conversation && stored.content.form.is_some());
        let (_, stored) = found.ok_or_else(|| Error::invalid("that message has no form"))?;
        let is_used = self.0.store.receipt(item.key, &Receipt::form_key(seq)).await?.is_some();
        Ok((Message::of(&item, seq, conversation, stored), !is_used && item.state.closed.is_none()))
    }

    async fn work_item(&self, mut item: Item) -> Result<WorkItem> {
        item.learn(&self.0.project(&item.state.revision).await?);
        let (state, mut properties) = (&item.state, item.property_values(|_| true));
        let parties =
            state.conversations.iter().filter(|thread| !thread.mail.recipients.is_empty());
        properties.extend(
            parties.map(|thread| {
                (thread.name.clone(), json!({ "recipients": thread.mail.recipients }))
            }),
        );
        let steps = item.open_steps().iter().map(|step| OpenStep {
            name: step.name.clone(),
            status: step.status,
            run: step.run.map(|(run, _)| item.key.run(run).to_string()),
        });
        Ok(WorkItem {
            id: item.name().unwrap_or_default().into(),
            status: if state.closed.is_some() { "closed" } else { "open" },
            closed_at: state.closed.map(Time),
            properties,
            steps: steps.collect(),
            created_at: Time(item.key.created_at()),
            updated_at: Time(state.at),
            conversations: state
                .conversations
                .iter()
                .map(|conversation| conversation.name.clone())
                .collect(),
            waiting_for: questions(&item, None).await?,
            due_at: state.due_at().map(Time),
            position: state.seq,
        })
    }
}

fn bad_cursor() -> Error {
    Error::invalid("`after` must be the `next` of an earlier page")
}

async fn questions(item: &Item, of: Option<&BTreeSet<RunNo>>) -> Result<Vec<Question>> {
    let mut questions = Vec::new();
    for (index, thread) in item.state.conversations.iter().enumerate() {
        let Some(wait) =
            thread.open_wait().filter(|wait| of.is_none_or(|runs| runs.contains(&wait.run)))
        else {
            continue;
        };
        let asked = item.history.find_message(thread.asked).await?;
        questions.push(Question {
            conversation: thread.name.clone(),
            run: item.key.run(wait.run).to_string(),
            message: asked.map(|(_, stored)| Message::of(item, thread.asked, index, stored)),
            since: Time(wait.since.unwrap_or_default()),
            until: item.state.timers.due(wait.run, Alarm::Timeout(wait.call)).map(Time),
        });
    }
    Ok(questions)
}

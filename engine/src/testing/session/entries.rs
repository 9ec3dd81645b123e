//! Plays the entries of a test's conversation.

use serde_json::Value;

use super::{Session, Stop, compare, failed, standing};
use crate::project::test_file::Entry;
use crate::{Happened, Message, OpenStep, Patience, Reply, Sender, StepStatus, Time};

impl Session<'_> {
    pub(super) async fn play_entry(&mut self, entry: &Entry) -> Result<(), Stop> {
        if let Some(expected) = &entry.expect {
            return self.expect(entry, expected).await;
        } else if let Some(step) = &entry.step {
            return self.check_step(step).await;
        }
        self.check_all_expected()?;
        if let Some(span) = entry.advance {
            self.advance_to(self.engine.clock().now() + span.0).await
        } else if entry.answer.is_some() || entry.finish.is_some() {
            self.act_as_teammate(entry).await
        } else {
            self.reply(entry).await
        }
    }

    /// A repeated reply is told of the first one's messages again.
    pub(super) fn note(&mut self, messages: Vec<Message>) {
        for message in messages {
            if message.position > self.seen && message.from == Sender::Agent {
                self.seen = message.position;
                self.unexpected.push_back(message);
            }
        }
    }

    pub(super) async fn check_step(&self, expected: &str) -> Result<(), Stop> {
        let open: Vec<_> =
            self.work_item().await?.steps.into_iter().map(|step| step.name).collect();
        if open.iter().any(|name| name == expected) {
            return Ok(());
        }
        let found = if open.is_empty() {
            "none is".into()
        } else {
            format!("the open ones are: {}", open.join(", "))
        };
        Err(failed(format!("expected the step `{expected}` to be open, but {found}")))
    }

    pub(super) fn check_all_expected(&self) -> Result<(), Stop> {
        let Some(message) = self.unexpected.front() else { return Ok(()) };
        Err(failed(format!(
            "a message was sent that the test doesn't expect: {:?} on {}",
            message.body, message.conversation
        )))
    }

    fn conversation(&self, entry: &Entry) -> Result<String, Stop> {
        let hint = |name| crate::suggest::hint(name, &self.conversations);
        match (&entry.on, &self.conversations[..]) {
            (Some(name), all) if all.contains(name) => Ok(name.clone()),
            (Some(name), _) => {
                Err(failed(format!("the work item has no conversation `{name}`{}", hint(name))))
            }
            (None, [only]) => Ok(only.clone()),
            (None, []) => Err(failed(
                "the work item has no conversation; does the tool have a Conversation input?",
            )),
            (None, _) => Err(failed(format!(
                "the work item has several conversations, so this entry needs `on`{}",
                hint("")
            ))),
        }
    }

    async fn expect(&mut self, entry: &Entry, expected: &Value) -> Result<(), Stop> {
        let conversation = self.conversation(entry)?;
        let next = self.unexpected.iter().position(|message| message.conversation == conversation);
        match next.and_then(|index| self.unexpected.remove(index)) {
            Some(message) => compare("the message", expected, &message.body.into()),
            None => Err(failed(format!(
                "expected the message {expected}, but none was sent; {}",
                standing(&self.outcome().await?)
            ))),
        }
    }

    async fn reply(&mut self, entry: &Entry) -> Result<(), Stop> {
        let reply = Reply {
            body: entry.reply.clone().unwrap_or_default(),
            conversation: Some(self.conversation(entry)?),
            id: entry.id.clone(),
            form: entry.submit.clone(),
            attachments: entry.attachments.clone(),
            ..Reply::default()
        };
        let update = self.engine.reply(self.item.as_deref().unwrap_or_default(), reply).await?;
        self.note(update.messages);
        Ok(())
    }

    /// Visits each due time on the way.
    async fn advance_to(&mut self, end: Time) -> Result<(), Stop> {
        let clock = self.engine.clock();
        while let Some(due) =
            self.engine.find(&self.run).await?.1.state.due_at().map(Time).filter(|due| *due <= end)
        {
            clock.set(due.max(clock.now()));
            self.engine.catch_up(&self.run).await?;
        }
        clock.set(end);
        let moments = self.engine.timeline(&self.run, self.seen, u32::MAX).await?.into_iter();
        let messages = moments.filter_map(|moment| match moment.what {
            Happened::Message { message } => Some(message),
            _ => None,
        });
        self.note(messages.collect());
        Ok(())
    }

    async fn act_as_teammate(&mut self, entry: &Entry) -> Result<(), Stop> {
        let (item, patience) = (self.work_item().await?, Patience::default());
        let needs_teammate = |step: &&OpenStep| {
            matches!(step.status, StepStatus::WaitingForTeammate | StepStatus::Failed)
        };
        let asking =
            item.steps.iter().find(needs_teammate).or(item.steps.last()).map(|step| &step.name);
        let step = entry
            .finish
            .as_ref()
            .or(entry.on.as_ref())
            .or(asking)
            .ok_or_else(|| failed("no step is open"))?;
        let update = match &entry.answer {
            Some(text) => self.engine.answer_step(&item.id, step, text, patience).await?,
            None => self.engine.finish_step(&item.id, step, patience).await?,
        };
        self.note(update.messages);
        Ok(())
    }
}

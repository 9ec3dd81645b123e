//! What has happened in a work item: messages, notes, files, journals and snapshots.
//!
//! Entries never change. The recent ones are in memory, so a decision sees its own before they
//! are committed. The types here are stored formats.

use std::sync::Arc;

use bytes::Bytes;
use holdline_runtime_js::{Event, Json, LogLine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Claim;
use crate::clock::Millis;
use crate::ids::{ItemKey, RunNo, Seq};
use crate::store::{EntryRow, Range};
use crate::{Envelope, Error, Reason, Result, Sender, StepEntry, Store, json};

const TIMELINE: i64 = 0;
const NOTES: i64 = -1;
/// This topic holds the files of conversation 0, the one below those of conversation 1, and so on.
const FILES: i64 = -2;

/// The topics of a run's stream.
const JOURNAL: i64 = 0;
const VALUES: i64 = 1;

/// An event's value is kept apart above this size, or each change of state would copy it.
const LARGEST_INLINE: usize = 8 << 10;
/// Committed entries are kept in memory up to about this many bytes.
const RECENT_BYTES: usize = 8 << 10;

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct StoredMessage {
    pub at: Millis,
    pub from: Sender,
    /// The run that sent it, or whose wait it answered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunNo>,
    /// The sender's own id for it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Content {
    pub body: String,
    /// The schema that was sent, or the values that were submitted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<FileRef>,
    /// These two matter only on email.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub added_recipients: Vec<String>,
    /// Of a mail that came in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub envelope: Option<Envelope>,
}

impl Content {
    /// What a wait that this answers resolves to.
    pub fn answer(&self) -> Value {
        self.form.clone().unwrap_or_else(|| self.body.clone().into())
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct FileRef {
    pub name: String,
    pub content_type: String,
    pub size: usize,
    /// The entry that holds its bytes.
    pub file: Seq,
}

/// Something in the timeline that is in no transcript.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(clippy::large_enum_variant, reason = "a note is encoded as soon as it is made")]
pub(crate) enum Note {
    Log {
        at: Millis,
        run: RunNo,
        lines: Vec<LogLine>,
    },
    /// A message that came in and was not taken, and why.
    Ignored {
        conversation: usize,
        message: StoredMessage,
        reason: Reason,
    },
    Undelivered {
        at: Millis,
        conversation: usize,
        message: Seq,
        reason: String,
    },
    Model {
        at: Millis,
        run: RunNo,
        tokens: (u64, u64),
        calls: Vec<String>,
    },
    Step {
        at: Millis,
        step: String,
        entry: StepEntry,
        text: String,
    },
    Updated {
        at: Millis,
        properties: Map<String, Value>,
    },
    Closed {
        at: Millis,
        reason: String,
    },
}

pub(crate) enum TimelineEntry {
    Message(usize, StoredMessage),
    Note(Note),
}

/// One event that a run was given, with all that a replay needs to get the same step.
#[derive(Serialize, Deserialize)]
pub(crate) struct JournalEntry {
    pub at: Millis,
    /// How far the run could see into its transcripts.
    pub cursor: Seq,
    pub event: Arc<Event>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub apart: Option<ValueRef>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<String>,
    pub digest: Digest,
}

/// The entry that holds an event's value. The event is stored with `null` in its place.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct ValueRef {
    seq: Seq,
    size: usize,
}

/// Of a step's commands: one hash of which they were, and one of their arguments.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Digest(pub u32, pub u32);

/// It is cheap to clone, and a clone sees no later entry.
#[derive(Clone)]
pub(crate) struct History {
    store: Store,
    pub item: ItemKey,
    /// Every entry after this position is in `recent`.
    recent_after: Seq,
    recent: Arc<Vec<EntryRow>>,
    /// How many of `recent` are committed.
    committed: usize,
}

impl History {
    pub fn new(store: Store, item: ItemKey, through: Seq) -> Self {
        Self { store, item, recent_after: through, recent: Arc::default(), committed: 0 }
    }

    fn add(&mut self, stream: i64, topic: i64, seq: Seq, data: Vec<u8>) -> usize {
        Arc::make_mut(&mut self.recent)
            .push_mut(EntryRow { stream, seq, topic, data: data.into() })
            .data
            .len()
    }

    pub fn add_message(&mut self, seq: Seq, conversation: usize, message: &StoredMessage) {
        self.add(TIMELINE, conversation as i64, seq, json::encode(message));
    }

    pub fn add_note(&mut self, seq: Seq, note: &Note) {
        self.add(TIMELINE, NOTES, seq, json::encode(note));
    }

    pub fn add_file(&mut self, seq: Seq, conversation: usize, bytes: Vec<u8>) {
        self.add(TIMELINE, FILES - conversation as i64, seq, bytes);
    }

    /// Gives the bytes that it takes.
    pub fn add_to_journal(&mut self, seq: Seq, run: RunNo, entry: &JournalEntry) -> usize {
        self.add(run.into(), JOURNAL, seq, json::encode(entry))
            + entry.apart.map_or(0, |value| value.size)
    }

    /// Moves an event's value to an entry of its own, if it is large.
    pub fn set_apart(&mut self, seq: Seq, run: RunNo, event: &mut Event) -> Option<ValueRef> {
        let value = event.value_mut().filter(|value| value.text().len() > LARGEST_INLINE)?;
        let size = self.add(run.into(), VALUES, seq, value.text().into());
        *value = Value::Null.into();
        Some(ValueRef { seq, size })
    }

    pub fn add_snapshot(&mut self, seq: Seq, run: RunNo, snapshot: Vec<u8>) {
        self.add(Self::snapshot_stream(run), 0, seq, snapshot);
    }

    pub fn snapshot_stream(run: RunNo) -> i64 {
        -i64::from(run)
    }

    pub fn snapshot_owner(entry: &EntryRow) -> Option<RunNo> {
        (entry.stream < 0).then_some(-entry.stream as RunNo)
    }

    pub fn uncommitted(&self) -> &[EntryRow] {
        &self.recent[self.committed..]
    }

    pub fn mark_committed(&mut self, through: Seq) {
        self.committed = self.recent.len();
        if self.recent.iter().map(|entry| size_of::<EntryRow>() + entry.data.len()).sum::<usize>()
            > RECENT_BYTES
        {
            *self = Self::new(self.store.clone(), self.item, through);
        }
    }

    async fn read(&self, range: Range) -> Result<Vec<EntryRow>> {
        let stored = Range { through: range.through.min(self.recent_after), ..range };
        let mut entries = if stored.after < stored.through {
            self.store.entries(self.item, stored).await?
        } else {
            vec![]
        };
        let recent =
            self.recent[self.recent.partition_point(|entry| entry.seq <= range.after)..].iter();
        let wanted = recent.take_while(|entry| entry.seq <= range.through).filter(|entry| {
            entry.stream == range.stream && (range.topics.0..=range.topics.1).contains(&entry.topic)
        });
        entries.extend(wanted.take(range.limit as usize - entries.len()).cloned());
        Ok(entries)
    }

    async fn decoded<T: DeserializeOwned>(&self, range: Range) -> Result<Vec<(Seq, T)>> {
        let entries = self.read(range).await?;
        entries.iter().map(|entry| Ok((entry.seq, json::decode(&entry.data)?))).collect()
    }

    async fn entry(&self, stream: i64, topics: (i64, i64), seq: Seq) -> Result<Option<EntryRow>> {
        Ok(self
            .read(Range { stream, topics, after: seq.saturating_sub(1), through: seq, limit: 1 })
            .await?
            .pop())
    }

    pub async fn messages(
        &self,
        conversation: usize,
        after: Seq,
        through: Seq,
        limit: u32,
    ) -> Result<Vec<(Seq, StoredMessage)>> {
        let topic = conversation as i64;
        self.decoded(Range { stream: TIMELINE, topics: (topic, topic), after, through, limit })
            .await
    }

    /// From the `count`th last message that `from` sent, or from the first if there are fewer.
    pub async fn last_messages(
        &self,
        conversation: usize,
        mut through: Seq,
        from: Sender,
        count: usize,
    ) -> Result<Vec<(Seq, StoredMessage)>> {
        let (mut newest_first, mut found, mut span) = (Vec::new(), 0, 64);
        while through > 0 && found < count {
            let after = through - span;
            let mut stretch = self.messages(conversation, after, through, u32::MAX).await?;
            while let Some(message) = stretch.pop().filter(|_| found < count) {
                found += usize::from(message.1.from == from);
                newest_first.push(message);
            }
            (through, span) = (after, 2 * span);
        }
        newest_first.reverse();
        Ok(newest_first)
    }

    /// A message and its conversation.
    pub async fn find_message(&self, seq: Seq) -> Result<Option<(usize, StoredMessage)>> {
        let entry = self.entry(TIMELINE, (0, i64::MAX), seq).await?;
        entry.map(|entry| Ok((entry.topic as usize, json::decode(&entry.data)?))).transpose()
    }

    /// A message that the item's own state refers to.
    pub async fn message(&self, seq: Seq) -> Result<(usize, StoredMessage)> {
        self.find_message(seq).await?.ok_or_else(|| Error::damaged("a message is missing"))
    }

    pub async fn claimed(&self, conversation: usize, claim: Claim) -> Result<(Seq, StoredMessage)> {
        const PAGE: u32 = 8;
        let Claim { mut after, mut skip } = claim;
        loop {
            let page = self.messages(conversation, after, Seq::MAX, PAGE).await?;
            after = page.last().ok_or_else(|| Error::damaged("a message is missing"))?.0;
            for (seq, message) in page {
                if message.from == Sender::Person && message.run.is_none() {
                    let Some(left) = skip.checked_sub(1) else { return Ok((seq, message)) };
                    skip = left;
                }
            }
        }
    }

    pub async fn timeline(&self, after: Seq, limit: u32) -> Result<Vec<(Seq, TimelineEntry)>> {
        let range =
            Range { stream: TIMELINE, topics: (NOTES, i64::MAX), after, through: Seq::MAX, limit };
        let decode = |entry: &EntryRow| match entry.topic {
            NOTES => Ok((entry.seq, TimelineEntry::Note(json::decode(&entry.data)?))),
            topic => {
                Ok((entry.seq, TimelineEntry::Message(topic as usize, json::decode(&entry.data)?)))
            }
        };
        self.read(range).await?.iter().map(decode).collect()
    }

    /// A file's conversation and bytes.
    pub async fn file(&self, seq: Seq) -> Result<Option<(usize, Bytes)>> {
        let entry = self.entry(TIMELINE, (i64::MIN, FILES), seq).await?;
        Ok(entry.map(|entry| ((FILES - entry.topic) as usize, entry.data)))
    }

    pub async fn journal(
        &self,
        run: RunNo,
        after: Seq,
        through: Seq,
        limit: u32,
    ) -> Result<Vec<(Seq, JournalEntry)>> {
        let range = Range { stream: run.into(), topics: (JOURNAL, JOURNAL), after, through, limit };
        let mut journal: Vec<(Seq, JournalEntry)> = self.decoded(range).await?;
        for (_, entry) in &mut journal {
            entry.event = self.whole_event(run, &entry.event, entry.apart).await?;
        }
        Ok(journal)
    }

    /// Undoes [`Self::set_apart`].
    pub async fn whole_event(
        &self,
        run: RunNo,
        event: &Arc<Event>,
        apart: Option<ValueRef>,
    ) -> Result<Arc<Event>> {
        let Some(ValueRef { seq, .. }) = apart else { return Ok(event.clone()) };
        let entry = Box::pin(self.entry(run.into(), (VALUES, VALUES), seq)).await?;
        let mut whole = Event::clone(event);
        let (entry, value) =
            entry.zip(whole.value_mut()).ok_or_else(|| Error::damaged("a value is missing"))?;
        let text = str::from_utf8(&entry.data).map_err(Error::damaged)?;
        *value = Json::of_text(text).map_err(Error::damaged)?;
        Ok(whole.into())
    }

    /// A run's input, once it has been given it.
    pub async fn input(&self, run: RunNo) -> Result<Option<Value>> {
        let first = self.journal(run, 0, Seq::MAX, 1).await?.pop();
        Ok(first.and_then(|(_, entry)| entry.event.input().map(Json::value)))
    }

    pub async fn snapshot(&self, run: RunNo, seq: Seq) -> Result<Option<Bytes>> {
        Ok(self.entry(Self::snapshot_stream(run), (0, 0), seq).await?.map(|entry| entry.data))
    }
}

//! All that has happened in a work item, in order.

use holdline_runtime_js::{Failure, Json, Level};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::ids::{RunNo, Seq};
use crate::item::history::{Note, TimelineEntry};
use crate::item::{Delivery, Item, RunRecord};
use crate::{Engine, Message, Reason, Result, Sender, Status, StepEntry, Time, excerpt};

/// One thing that happened in a work item.
#[derive(Clone, Debug, Serialize)]
pub struct Moment {
    /// Its place in the timeline. Log lines that were written together share one.
    pub position: i64,
    /// When.
    pub at: Time,
    /// The run that it is part of. For a person's message, the one whose wait it answered.
    pub run: Option<String>,
    /// What.
    #[serde(flatten)]
    pub what: Happened,
}

/// The kinds of [`Moment`].
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
#[expect(missing_docs, reason = "the variants' docs cover their fields")]
pub enum Happened {
    /// A tool was started, from outside or by the run `parent`.
    Started { tool: String, input: Value, parent: Option<String> },
    /// A run ended.
    Ended {
        tool: String,
        status: Status,
        output: Value,
        error: Option<Failure>,
        parent: Option<String>,
    },
    /// A message was sent or received.
    Message { message: Message },
    /// A message came in, and was left out of its conversation.
    Ignored { message: Message, reason: Reason },
    /// The message with this id could not be delivered.
    Undelivered { conversation: String, message: String, reason: String },
    /// A model answered, with calls to these tools.
    #[serde(rename_all = "camelCase")]
    Model { input_tokens: u64, output_tokens: u64, calls: Vec<String> },
    /// An entry in a step's chat.
    Step { step: String, entry: StepEntry, text: String },
    /// Properties were given these values.
    Updated { properties: Map<String, Value> },
    /// The work item was closed.
    Closed { reason: String },
    /// A script wrote to its console.
    Log { level: Level, text: String },
}

impl Moment {
    /// For people: a word for its kind, and the rest as text.
    pub fn describe(&self) -> (String, String) {
        let brief = |value: &Value| excerpt(&value.to_string(), 2000);
        match &self.what {
            Happened::Started { tool, input, parent } => (
                if parent.is_some() { "call" } else { "start" }.into(),
                format!("{tool} {}", brief(&without_handles(input))),
            ),
            Happened::Ended { tool, status, error: Some(error), .. } => {
                (status.to_string(), format!("{tool} {error}"))
            }
            Happened::Ended { tool, status: Status::Completed, output, .. } => {
                ("completed".into(), format!("{tool} {}", brief(output)))
            }
            Happened::Ended { tool, status, .. } => (status.to_string(), tool.clone()),
            Happened::Message { message } => {
                let is_unclaimed = message.from == Sender::Person && self.run.is_none();
                let note = if is_unclaimed { ", answering no question" } else { "" };
                (
                    message.from.to_string(),
                    format!("{}  ({}{note})", message.summary(), message.conversation),
                )
            }
            Happened::Ignored { message, reason } => (
                "ignored".into(),
                format!("{}  ({}: {reason})", message.summary(), message.conversation),
            ),
            Happened::Undelivered { conversation, reason, .. } => {
                ("bounced".into(), format!("{reason}  ({conversation})"))
            }
            Happened::Model { input_tokens, output_tokens, calls } => (
                "model".into(),
                format!("{}  ({input_tokens} tokens in, {output_tokens} out)", calls.join(", ")),
            ),
            Happened::Step { step, entry, text } => (
                format!("{entry:?}").to_lowercase(),
                format!("{step}: {text}").trim_end_matches([':', ' ']).into(),
            ),
            Happened::Updated { properties } => {
                ("updated".into(), brief(&properties.clone().into()))
            }
            Happened::Closed { reason } => ("closed".into(), reason.clone()),
            Happened::Log { level, text } => (format!("{level:?}").to_lowercase(), text.clone()),
        }
    }
}

impl Engine {
    /// What has happened after a position, in a work item or in the one that holds a run. It stops
    /// after `limit` messages and notes; ask again from the last position for the rest.
    pub async fn timeline(&self, item_or_run: &str, after: i64, limit: u32) -> Result<Vec<Moment>> {
        self.moments(&self.find(item_or_run).await?.1, after, limit).await
    }

    pub(crate) async fn moments(&self, item: &Item, after: Seq, limit: u32) -> Result<Vec<Moment>> {
        if item.state.seq <= after {
            return Ok(vec![]);
        }
        let entries = item.history.timeline(after, limit).await?;
        let through = entries
            .last()
            .filter(|_| entries.len() == limit as usize)
            .map_or(item.state.seq, |(seq, _)| *seq);
        let mut moments: Vec<Moment> =
            entries.into_iter().flat_map(|(seq, entry)| of_entry(item, seq, entry)).collect();

        let is_within = |(seq, _): &(Seq, i64)| (after + 1..=through).contains(seq);
        for row in self.0.store.runs_changed(item.key, after, through).await? {
            let (number, record) = (row.id.number, RunRecord::decode(row)?);
            let parent = record.caller().map(|parent| item.key.run(parent).to_string());
            let RunRecord { tool, status, began, ended, output, error, .. } = record;
            if is_within(&began) {
                let input = input_of(item, number).await?.unwrap_or_default();
                moments.push(moment(
                    item,
                    began,
                    Some(number),
                    Happened::Started { tool: tool.clone(), input, parent: parent.clone() },
                ));
            }
            if let Some(ended) = ended.filter(is_within) {
                moments.push(moment(
                    item,
                    ended,
                    Some(number),
                    Happened::Ended { tool, status, output, error, parent },
                ));
            }
        }
        moments.sort_by_key(|moment| moment.position);
        Ok(moments)
    }
}

/// Whether or not the run has been given it yet.
async fn input_of(item: &Item, run: RunNo) -> Result<Option<Value>> {
    let is_start = |queued: &&Delivery| queued.run == run && queued.event.input().is_some();
    let Some(queued) = item.state.inbox.iter().find(is_start) else {
        return item.history.input(run).await;
    };
    let start = item.history.whole_event(run, &queued.event, queued.apart).await?;
    Ok(start.input().map(Json::value))
}

fn moment(item: &Item, (position, at): (Seq, i64), run: Option<RunNo>, what: Happened) -> Moment {
    Moment { position, at: Time(at), run: run.map(|run| item.key.run(run).to_string()), what }
}

fn of_entry(item: &Item, seq: Seq, entry: TimelineEntry) -> Vec<Moment> {
    let (at, run, what) = match entry {
        TimelineEntry::Message(conversation, stored) => (
            stored.at,
            stored.run,
            Happened::Message { message: Message::of(item, seq, conversation, stored) },
        ),
        TimelineEntry::Note(note) => match note {
            Note::Log { at, run, lines } => {
                return lines
                    .into_iter()
                    .map(|line| {
                        moment(
                            item,
                            (seq, at),
                            Some(run),
                            Happened::Log { level: line.level, text: line.text },
                        )
                    })
                    .collect();
            }
            Note::Ignored { conversation, message, reason } => (
                message.at,
                None,
                Happened::Ignored {
                    message: Message::of(item, seq, conversation, message),
                    reason,
                },
            ),
            Note::Undelivered { at, conversation, message, reason } => {
                let conversation = item.state.conversations[conversation].name.clone();
                (
                    at,
                    None,
                    Happened::Undelivered {
                        conversation,
                        message: item.key.message_id(message),
                        reason,
                    },
                )
            }
            Note::Model { at, run, tokens, calls } => (
                at,
                Some(run),
                Happened::Model { input_tokens: tokens.0, output_tokens: tokens.1, calls },
            ),
            Note::Step { at, step, entry, text } => {
                (at, None, Happened::Step { step, entry, text })
            }
            Note::Updated { at, properties } => (at, None, Happened::Updated { properties }),
            Note::Closed { at, reason } => (at, None, Happened::Closed { reason }),
        },
    };
    vec![moment(item, (seq, at), run, what)]
}

/// A conversation's handle says nothing to a person.
fn without_handles(input: &Value) -> Value {
    let Value::Object(fields) = input else { return input.clone() };
    let is_handle = |value: &Value| {
        value.as_str().is_some_and(|text| text.starts_with(crate::item::HANDLE_SCHEME))
    };
    fields
        .iter()
        .filter(|(_, value)| !is_handle(value))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

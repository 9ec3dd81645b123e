//! Answers a script's reads of its transcripts and their files.

use std::collections::{HashMap, VecDeque};

use async_trait::async_trait;
use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use holdline_runtime_js::{Fault, Reader};
use serde::{Deserialize, Serialize};

use crate::ids::Seq;
use crate::item::history::{FileRef, History, StoredMessage};
use crate::{Result, Sender, Time};

pub(super) struct Transcripts {
    pub history: History,
    /// The conversations that the run is bound to.
    readable: Vec<usize>,
    /// How far the step in hand can see.
    pub cursor: Seq,
    /// How far the last step will see. Reading ahead to there saves a replay a query in each step.
    horizon: Seq,
    /// For each conversation that has been read, a position and the messages after it.
    ahead: HashMap<usize, (Seq, VecDeque<(Seq, StoredMessage)>)>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Request {
    Messages { conversation: usize, after: Seq },
    File { file: Seq },
}

#[derive(Serialize)]
struct News {
    through: Seq,
    messages: Vec<Said>,
}

#[derive(Serialize)]
struct Said {
    id: String,
    from: Sender,
    body: String,
    at: Time,
    attachments: Vec<FileRef>,
    /// As JSON text, so that each read can make its own copy.
    form: Option<String>,
}

#[async_trait]
impl Reader for Transcripts {
    async fn read(&mut self, request: &str) -> Result<String, Fault> {
        let answer = match serde_json::from_str(request) {
            Ok(Request::Messages { conversation, after })
                if self.readable.contains(&conversation) =>
            {
                self.messages(conversation, after).await
            }
            Ok(Request::File { file }) if file <= self.cursor => self.file(file).await,
            // The prelude never asks for anything else.
            _ => Ok(String::new()),
        };
        answer.map_err(|error| Fault(error.message))
    }
}

impl Transcripts {
    pub fn new(history: History, readable: Vec<usize>, horizon: Seq) -> Self {
        Self { history, readable, cursor: 0, horizon, ahead: HashMap::new() }
    }

    async fn messages(&mut self, conversation: usize, after: Seq) -> Result<String> {
        let mut stored = match self.ahead.remove(&conversation) {
            Some((position, stored)) if position == after => stored,
            _ => self.history.messages(conversation, after, self.horizon, u32::MAX).await?.into(),
        };
        let visible = stored.partition_point(|(seq, _)| *seq <= self.cursor);
        let messages = stored.drain(..visible).map(|(seq, message)| Said {
            id: message.id.unwrap_or_else(|| self.history.item.message_id(seq)),
            from: message.from,
            body: message.content.body,
            at: Time(message.at),
            attachments: message.content.files,
            form: message.content.form.map(|form| form.to_string()),
        });
        let news = News { through: self.cursor, messages: messages.collect() };
        self.ahead.insert(conversation, (self.cursor.max(after), stored));
        Ok(serde_json::to_string(&news).expect("keys are strings"))
    }

    async fn file(&self, seq: Seq) -> Result<String> {
        let file = self
            .history
            .file(seq)
            .await?
            .filter(|(conversation, _)| self.readable.contains(conversation));
        Ok(file.map(|(_, bytes)| BASE64_STANDARD.encode(bytes)).unwrap_or_default())
    }
}

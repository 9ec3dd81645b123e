//! Shows a model each message of its conversations once.

use holdline_runtime_js::{Fault, Reader};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::files::Files;
use crate::Sender;
use crate::ids::Seq;

pub(super) struct Inbox {
    /// How far it has read each of the agent's threads.
    read: Vec<Seq>,
    /// This turn's messages that the model knows from its own calls: conversation, sender, content.
    pub known: Vec<(usize, Sender, Value)>,
}

/// What a [`Reader`] gives for a conversation.
#[derive(Deserialize)]
struct News {
    through: Seq,
    messages: Vec<Message>,
}

#[derive(Deserialize)]
struct Message {
    from: Sender,
    at: Value,
    body: Value,
    form: Option<String>,
    attachments: Vec<Value>,
}

fn read_json<T: DeserializeOwned>(text: &str) -> Result<T, Fault> {
    serde_json::from_str(text).map_err(|error| Fault(format!("can't read a transcript: {error}")))
}

impl Inbox {
    pub fn new(threads: usize) -> Self {
        Self { read: vec![0; threads], known: vec![] }
    }

    /// The messages of one of its threads since the last look, as the model is shown them.
    pub async fn news(
        &mut self,
        index: usize,
        conversation: usize,
        files: &mut Files,
        reader: &mut dyn Reader,
    ) -> Result<Vec<Value>, Fault> {
        let request = json!({ "conversation": conversation, "after": self.read[index] });
        let news: News = read_json(&reader.read(&request.to_string()).await?)?;
        self.read[index] = news.through;
        let mut shown = Vec::new();
        for Message { from, at, body, form, attachments } in news.messages {
            let form: Option<Value> = form.as_deref().map(read_json).transpose()?;
            let known = self.known.iter().position(|(on, by, content)| {
                (*on, *by) == (conversation, from)
                    && (*content == body || Some(content) == form.as_ref())
            });
            // A reply's files are not in the result of the wait that it answered.
            if known.map(|index| self.known.remove(index)).is_some() && attachments.is_empty() {
                continue;
            }
            let entry = shown.push_mut(json!({ "from": from, "at": at, "body": body }));
            if let Some(mut form) = form {
                files.hide(&mut form);
                entry["form"] = form;
            }
            if !attachments.is_empty() {
                entry["attachments"] =
                    attachments.into_iter().map(|file| files.keep(file)).collect();
            }
        }
        Ok(shown)
    }
}

//! The agent loop: the program of an AI tool, and of one run of an AI step.
//!
//! It asks for a model call, carries out the calls that the model makes, and asks again, until the
//! model uses a control action. The model's turns and the calls' results are its journal, so a
//! finished model call is never made again, and the model's context is rebuilt from that journal.

mod brief;
mod exchange;
mod files;
mod inbox;
mod offers;

use std::collections::VecDeque;

use async_trait::async_trait;
use holdline_runtime_js::{Command, Delivery, End, Event, Failure, Fault, Reader, Sandbox, Step};
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) use brief::{Brief, Conclusion, MODEL_CALL, Outcome, UPDATE_ITEM};
pub(crate) use exchange::{ModelCall, ModelTurn, Offer, Prompt, Reasoning, Said};

use crate::Sender;
use brief::Action;
use files::Files;
use inbox::Inbox;

pub(crate) struct Agent {
    brief: Brief,
    context: Vec<Said>,
    /// The model's calls that have no result yet. The first is under way.
    calls: VecDeque<ModelCall>,
    /// What has happened in this turn that the model must see before it may end the run.
    unseen: Option<&'static str>,
    last_command: u32,
    model_calls: usize,
    inbox: Inbox,
    files: Files,
}

fn ended(end: impl Into<End>) -> Step {
    Step { end: Some(end.into()), ..Step::default() }
}

impl Agent {
    pub fn new(brief: Brief) -> Self {
        Self {
            inbox: Inbox::new(brief.threads.len()),
            files: Files::new(brief.largest_value),
            brief,
            context: vec![],
            calls: VecDeque::new(),
            unseen: None,
            last_command: 0,
            model_calls: 0,
        }
    }

    /// For the model call that its last step asked for.
    pub fn prompt(&self) -> Prompt<'_> {
        Prompt { system: self.brief.system(), tools: self.brief.offers(), context: &self.context }
    }

    pub async fn take(&mut self, event: &Event, reader: &mut dyn Reader) -> Result<Step, Fault> {
        match (event, self.calls.is_empty()) {
            (Event::Start(input), _) => {
                self.begin(input.value(), reader).await?;
                return Ok(self.call_model());
            }
            (Event::Resolve(_, turn), true) => {
                if let Err(why) = self.take_turn(&turn.value()) {
                    return Ok(ended(Failure::new("model_error", why)));
                }
            }
            (Event::Reject(_, failure), true) => return Ok(ended(failure.as_ref().clone())),
            (Event::Resolve(_, value), false) => self.take_result(Ok(value.value())),
            (Event::Reject(_, failure), false) => self.take_result(Err(failure.to_string())),
            (Event::Timer(_), _) => {}
        }
        if let Some(step) = self.next_call(reader).await? {
            return Ok(step);
        }
        self.catch_up(reader).await?;
        Ok(self.call_model())
    }

    fn command(&mut self, tool: &str, input: Value) -> Step {
        self.last_command += 1;
        Step {
            commands: vec![Command::Call {
                id: self.last_command,
                tool: tool.into(),
                input: input.into(),
            }],
            ..Step::default()
        }
    }

    fn call_model(&mut self) -> Step {
        if self.model_calls == self.brief.model_calls {
            let why = format!(
                "the model was called {} times, and did not end its run (limits.modelCalls)",
                self.model_calls
            );
            return ended(Failure::new("call_limit", why));
        }
        self.model_calls += 1;
        self.command(MODEL_CALL, Value::Null)
    }

    async fn news(&mut self, thread: usize, reader: &mut dyn Reader) -> Result<Vec<Value>, Fault> {
        let conversation = self.brief.threads[thread].conversation;
        self.inbox.news(thread, conversation, &mut self.files, reader).await
    }

    async fn begin(&mut self, mut input: Value, reader: &mut dyn Reader) -> Result<(), Fault> {
        self.files.hide(&mut input);
        for thread in 0..self.brief.threads.len() {
            let transcript = self.news(thread, reader).await?.into();
            let holder = if self.brief.is_step() { &mut input["properties"] } else { &mut input };
            holder[&self.brief.threads[thread].input] = transcript;
        }
        self.context.push(Said::User(input.to_string()));
        Ok(())
    }

    /// Adds new messages to the answer to the model's last turn.
    async fn catch_up(&mut self, reader: &mut dyn Reader) -> Result<(), Fault> {
        for index in 0..self.brief.threads.len() {
            if !self.brief.is_first(&self.brief.threads[index]) {
                continue;
            }
            let messages = self.news(index, reader).await?;
            if let Some(Said::User(text) | Said::Result(_, text)) = self.context.last_mut()
                && !messages.is_empty()
            {
                let name = &self.brief.threads[index].name;
                *text += &format!("\n{}", json!({ "newMessagesOn": name, "messages": messages }));
            }
        }
        self.inbox.known.clear();
        Ok(())
    }

    fn take_turn(&mut self, turn: &Value) -> Result<(), String> {
        let turn = ModelTurn::deserialize(turn).map_err(|error| error.to_string())?;
        if let Some(fault) = turn.fault {
            return Err(fault);
        }
        if turn.calls.is_empty() && turn.text.trim().is_empty() {
            return Err("the model's reply was empty".into());
        }
        (self.calls, self.unseen) = (turn.calls.clone().into(), None);
        self.context.push(Said::Model(turn));
        if self.calls.is_empty() {
            self.context.push(Said::User(self.brief.rebuke()));
        }
        Ok(())
    }

    fn take_result(&mut self, result: Result<Value, String>) {
        let Some(ModelCall { id, name, arguments, .. }) = self.calls.pop_front() else { return };
        let sent_on = self.brief.send_target(&name).map(|(thread, _)| thread.conversation);
        let mut shown = match (result, sent_on) {
            (Ok(reply), Some(conversation)) => self.note_sent(conversation, &arguments, reply),
            (Ok(value), None) => json!({ "result": value }),
            (Err(why), _) => {
                self.unseen = Some("an earlier call of this turn failed; deal with that first");
                json!({ "error": why })
            }
        };
        self.files.hide(&mut shown);
        self.context.push(Said::Result(id, shown.to_string()));
    }

    fn note_sent(&mut self, conversation: usize, arguments: &Value, reply: Value) -> Value {
        // The message that a bare wait takes may be one that has been shown already.
        if arguments["action"] != "wait" {
            self.inbox.known.push((conversation, Sender::Agent, arguments["body"].clone()));
            if arguments["waitMode"] != "waitForReply" {
                return json!({ "sent": true });
            }
            self.inbox.known.push((conversation, Sender::Person, reply.clone()));
        }
        self.unseen = Some("an earlier call of this turn waited for a reply; read that first");
        json!({ "reply": reply })
    }

    /// Carries out the model's next call that isn't refused, if it made one.
    async fn next_call(&mut self, reader: &mut dyn Reader) -> Result<Option<Step>, Fault> {
        while let Some(ModelCall { name, mut arguments, fault, .. }) = self.calls.front().cloned() {
            let readable = match fault {
                Some(why) => Err(why),
                None => self.files.reveal(&mut arguments, reader).await?,
            };
            let refusal = match readable.and_then(|()| self.brief.action(&name, arguments)) {
                Ok(Action::Call(tool, input)) => return Ok(Some(self.command(&tool, input))),
                Ok(_) if self.calls.len() > 1 => format!("{name} ends the run, so call it last"),
                Ok(Action::Fail(why)) => return Ok(Some(ended(Failure::new("agent_error", why)))),
                Ok(Action::Return(output)) => match self.unseen {
                    Some(why) => why.into(),
                    None => return Ok(Some(ended(End::Returned(output)))),
                },
                Err(why) => why,
            };
            self.take_result(Err(refusal));
        }
        Ok(None)
    }
}

#[async_trait]
impl Sandbox for Agent {
    async fn deliver(
        &mut self,
        delivery: Delivery<'_>,
        reader: &mut dyn Reader,
    ) -> Result<Step, Fault> {
        self.take(delivery.event, reader).await
    }
}

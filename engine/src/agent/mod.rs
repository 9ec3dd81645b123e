//! The agent loop: the program of an AI tool, and of one run of an AI step.
//!
//! It asks for a model call, carries out the calls that the model makes, and asks again, until the
//! model uses a control action. The model's turns and the calls' results are its journal, so a
//! finished model call is never made again, and the model's context is rebuilt from that journal.

mod brief;
mod files;

use std::collections::VecDeque;

use async_trait::async_trait;
use holdline_runtime_js::{Command, Delivery, End, Event, Failure, Fault, Reader, Sandbox, Step};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub(crate) use brief::Brief;

use crate::ids::Seq;
use crate::units::Span;
use brief::Action;
use files::Files;

/// The names by which an agent asks the engine for these. No tool's name has a `:`.
pub(crate) const MODEL_CALL: &str = ":model";
pub(crate) const UPDATE_ITEM: &str = ":update";

/// All that a model is given.
pub(crate) struct Prompt {
    pub system: String,
    pub tools: Vec<Offer>,
    pub context: Vec<Said>,
}

/// A tool as a model is told of it.
pub(crate) struct Offer {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

pub(crate) enum Said {
    User(String),
    Model(ModelTurn),
    /// The result of the call with this id and name.
    Result(ModelCall, String),
}

/// One answer of a model. Journals hold these, so this is a stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct ModelTurn {
    pub text: String,
    pub calls: Vec<ModelCall>,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// What the provider wants to be given back with the turn, such as signed reasoning.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub provider: Value,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ModelCall {
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

/// How a run of an AI step ends, if not with an error.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Conclusion {
    pub outcome: Outcome,
    pub summary: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout: Option<Span<true>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Outcome {
    Finish,
    WaitForReply,
    WaitForSchedule,
    PauseForPerson,
    /// Reached by `ask_user`, whose question is the summary.
    AskUser,
}

pub(crate) struct Agent {
    brief: Brief,
    context: Vec<Said>,
    /// The model's calls that have no result yet. The first is under way.
    calls: VecDeque<ModelCall>,
    /// A call of this turn failed, and the model hasn't seen that yet.
    has_failed_call: bool,
    last_command: u32,
    model_calls: usize,
    /// How far it has read each conversation.
    read: Vec<Seq>,
    /// Messages that the model knows from its own calls, and needn't be shown again.
    known: Vec<Value>,
    files: Files,
}

impl Agent {
    pub fn new(brief: Brief) -> Self {
        let (context, calls, known, files) = Default::default();
        Self {
            read: vec![0; brief.threads.len()],
            brief,
            context,
            calls,
            has_failed_call: false,
            last_command: 0,
            model_calls: 0,
            known,
            files,
        }
    }

    /// For the model call that its last step asked for.
    pub fn into_prompt(self) -> Prompt {
        Prompt { system: self.brief.system(), tools: self.brief.offers(), context: self.context }
    }

    pub async fn take(&mut self, event: &Event, reader: &mut dyn Reader) -> Result<Step, Fault> {
        match (event, self.calls.is_empty()) {
            (Event::Start(input), _) => self.begin(input.clone(), reader).await?,
            (Event::Resolve(_, turn), true) => {
                self.take_turn(ModelTurn::deserialize(turn).unwrap_or_default())
            }
            (Event::Reject(_, failure), true) => {
                return Ok(Step { end: Some(failure.as_ref().clone().into()), ..Step::default() });
            }
            (Event::Resolve(_, value), false) => self.take_result(Ok(value.clone())),
            (Event::Reject(_, failure), false) => self.take_result(Err(failure.to_string())),
            (Event::Timer(_), _) => {}
        }
        self.go_on(reader).await
    }

    fn command(&mut self, tool: &str, input: Value) -> Step {
        self.last_command += 1;
        Step {
            commands: vec![Command::Call { id: self.last_command, tool: tool.into(), input }],
            ..Step::default()
        }
    }

    /// The messages of one conversation since the last look.
    async fn news(&mut self, thread: usize, reader: &mut dyn Reader) -> Result<Vec<Value>, Fault> {
        let request = json!({ "conversation": self.brief.threads[thread].conversation, "after": self.read[thread] });
        let mut news: Value =
            serde_json::from_str(&reader.read(&request.to_string()).await?).unwrap_or_default();
        self.read[thread] = news["through"].as_i64().unwrap_or_default();
        let mut shown = Vec::new();
        for message in news["messages"].as_array_mut().into_iter().flatten() {
            let form =
                message["form"].as_str().and_then(|form| serde_json::from_str::<Value>(form).ok());
            let files: Vec<Value> = message["attachments"]
                .as_array()
                .into_iter()
                .flatten()
                .map(|file| self.files.stored(file))
                .collect();
            let known = self
                .known
                .iter()
                .position(|known| *known == message["body"] || Some(known) == form.as_ref());
            if known.map(|index| self.known.remove(index)).is_none() || !files.is_empty() {
                let mut entry = json!({ "from": message["from"], "at": message["at"], "body": message["body"], "form": form, "attachments": files });
                entry.as_object_mut().into_iter().for_each(|fields| {
                    fields.retain(|_, field| !field.is_null() && *field != json!([]))
                });
                shown.push(entry);
            }
        }
        Ok(shown)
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

    fn take_turn(&mut self, turn: ModelTurn) {
        (self.calls, self.has_failed_call) = (turn.calls.clone().into(), false);
        self.context.push(Said::Model(turn));
        if self.calls.is_empty() {
            self.context.push(Said::User(self.brief.rebuke()));
        }
    }

    fn take_result(&mut self, result: Result<Value, String>) {
        let Some(call) = self.calls.pop_front() else { return };
        self.has_failed_call |= result.is_err();
        let mut shown = match result {
            Ok(value) if self.brief.is_send_tool(&call.name) => {
                self.known.extend(
                    [call.arguments["body"].clone(), value.clone()]
                        .into_iter()
                        .filter(|text| !text.is_null()),
                );
                let waited = call.arguments["waitMode"] == "waitForReply"
                    || call.arguments["action"] == "wait";
                if waited { json!({ "reply": value }) } else { json!({ "sent": true }) }
            }
            Ok(value) => json!({ "result": value }),
            Err(why) => json!({ "error": why }),
        };
        self.files.hide(&mut shown);
        self.context.push(Said::Result(call, shown.to_string()));
    }

    /// Carries out the model's next call, or else asks the model again.
    async fn go_on(&mut self, reader: &mut dyn Reader) -> Result<Step, Fault> {
        let ended = |end: End| Step { end: Some(end), ..Step::default() };
        while let Some(call) = self.calls.front() {
            let (name, mut arguments) = (call.name.clone(), call.arguments.clone());
            let action = self
                .files
                .reveal(&mut arguments, reader)
                .await?
                .and_then(|()| self.brief.action(&name, arguments));
            match action {
                Ok(Action::Call(tool, input)) => return Ok(self.command(&tool, input)),
                Ok(Action::Return(_)) if self.has_failed_call => self.take_result(Err(
                    "an earlier call of this turn failed; deal with that first".into(),
                )),
                Ok(Action::Return(output)) => return Ok(ended(End::Returned(output))),
                Ok(Action::Fail(message)) => {
                    return Ok(ended(Failure::new("agent_error", message).into()));
                }
                Err(why) => self.take_result(Err(why)),
            }
        }
        if self.model_calls == self.brief.model_calls {
            let why = format!(
                "the model was called {} times, and did not end its run (limits.modelCalls)",
                self.model_calls
            );
            return Ok(ended(Failure::new("call_limit", why).into()));
        }
        for thread in 0..self.brief.threads.len() {
            let news = self.news(thread, reader).await?;
            if !news.is_empty() {
                self.context.push(Said::User(
                    json!({ "newMessagesOn": self.brief.threads[thread].name, "messages": news })
                        .to_string(),
                ));
            }
        }
        self.model_calls += 1;
        Ok(self.command(MODEL_CALL, Value::Null))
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

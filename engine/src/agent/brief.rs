//! What an agent may do. The model is offered just this, and each call that it makes is held to it.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::ids::RunNo;
use crate::item::Item;
use crate::project::settings::send_tool_name;
use crate::project::steps::Step;
use crate::project::{Field, Tool};
use crate::suggest::{explain, hint, no_such};
use crate::units::Span;
use crate::{AiMessaging, ConversationSettings, Project};

/// The names by which an agent asks the engine for these. No tool's name has a `:`.
pub(crate) const MODEL_CALL: &str = ":model";
pub(crate) const UPDATE_ITEM: &str = ":update";

/// A step that woke itself any faster would call its model without pause.
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);

/// It depends only on the run's pinned revision and bindings, so a replay has the same one.
#[derive(Clone)]
pub(crate) struct Brief {
    pub(super) project: Project,
    tool: String,
    pub threads: Vec<Thread>,
    pub model_calls: usize,
    /// Of the files in one call, in bytes.
    pub largest_value: usize,
}

/// A conversation that the agent can read.
#[derive(Clone)]
pub(crate) struct Thread {
    pub name: String,
    /// The input or property that the model sees its transcript as.
    pub input: String,
    pub conversation: usize,
    handle: String,
    may_send: bool,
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

pub(super) enum Action {
    Call(String, Value),
    Return(Value),
    Fail(String),
}

fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(arguments).map_err(|error| explain(&error))
}

fn text(arguments: &Value, name: &str) -> Result<String, String> {
    arguments[name].as_str().map(Into::into).ok_or_else(|| format!("`{name}` is required, as text"))
}

impl Brief {
    pub fn of(item: &Item, number: RunNo) -> Self {
        let (run, (project, _)) = (item.run(number), item.definition(number));
        let thread = |(input, conversation): &(String, usize)| Thread {
            name: item.state.conversations[*conversation].name.clone(),
            input: input.clone(),
            conversation: *conversation,
            handle: item.handle(*conversation),
            may_send: run.reach.as_ref().is_some_and(|reach| reach.contains(conversation)),
        };
        let (threads, limits) = (run.bindings.iter().map(thread).collect(), item.limits(number));
        Self {
            project: project.clone(),
            tool: run.tool.clone(),
            threads,
            model_calls: limits.model_calls,
            largest_value: limits.value.0,
        }
    }

    pub fn tool(&self) -> &Tool {
        self.project.tool_at(&self.tool)
    }

    fn step(&self) -> Option<&Step> {
        self.project.step(self.tool().step.as_ref()?)
    }

    pub fn is_step(&self) -> bool {
        self.tool().step.is_some()
    }

    pub(super) fn sendable(&self) -> impl Iterator<Item = (&Thread, &ConversationSettings)> {
        self.threads
            .iter()
            .filter(|thread| thread.may_send)
            .map(|thread| (thread, self.project.conversation(&thread.name)))
    }

    /// Two inputs may be bound to one conversation. This says whether a thread is the first of them.
    pub(super) fn is_first(&self, thread: &Thread) -> bool {
        let first = self.threads.iter().find(|other| other.conversation == thread.conversation);
        first.is_some_and(|first| first.input == thread.input)
    }

    /// An AI tool's instructions may know a conversation only by its input's name.
    pub(super) fn send_target(&self, tool: &str) -> Option<(&Thread, &ConversationSettings)> {
        let by = |name: fn(&Thread) -> &String| {
            self.sendable().find(|(thread, _)| send_tool_name(name(thread)) == tool)
        };
        by(|thread| &thread.name).or_else(|| by(|thread| &thread.input))
    }

    pub(super) fn writable(&self) -> impl Iterator<Item = (&String, &Field)> {
        let outputs = self.step().map_or(vec![], |step| self.project.listed(&step.outputs));
        self.project.settings().properties.0.iter().filter(move |(name, field)| {
            !field.is_conversation() && outputs.contains(&name.as_str())
        })
    }

    pub(super) fn outcomes(&self) -> Vec<Outcome> {
        let may_wait = self.sendable().any(|(_, settings)| settings.ai_may_wait());
        let has_schedule = self.step().is_some_and(|step| step.schedule.is_some());
        let allowed = [
            (Outcome::Finish, true),
            (Outcome::WaitForReply, may_wait),
            (Outcome::WaitForSchedule, has_schedule),
            (Outcome::PauseForPerson, true),
        ];
        allowed
            .into_iter()
            .filter_map(|(outcome, is_allowed)| is_allowed.then_some(outcome))
            .collect()
    }

    /// What a model's call comes to. An `Err` goes back to the model.
    pub(super) fn action(&self, name: &str, mut arguments: Value) -> Result<Action, String> {
        if arguments.is_null() {
            arguments = json!({});
        }
        if !arguments.is_object() && name != "return_result" {
            return Err("the arguments must be a JSON object".into());
        }
        if let Some((thread, settings)) = self.send_target(name) {
            if !settings.ai_may_wait()
                && (arguments["waitMode"] == "waitForReply" || arguments["action"] == "wait")
            {
                return Err(format!(
                    "you may send on {}, but not wait for a reply there",
                    thread.name
                ));
            }
            return Ok(Action::Call(send_tool_name(&thread.name), arguments));
        }
        match (name, self.is_step()) {
            ("error", _) => text(&arguments, "message").map(Action::Fail),
            ("return_result", false) => {
                self.tool()
                    .manifest
                    .outputs
                    .iter()
                    .try_for_each(|outputs| outputs.check("result", &mut arguments))?;
                Ok(Action::Return(arguments))
            }
            ("ask_user", true) => Ok(Action::Return(json!(Conclusion {
                outcome: Outcome::AskUser,
                summary: text(&arguments, "question")?,
                timeout: None
            }))),
            ("conclude", true) => self.conclude(&arguments),
            ("update_item", true) => self.update(arguments),
            _ => {
                let unknown =
                    || no_such("tool", name, self.offers().iter().map(|offer| &offer.name));
                let tool = self.project.tool_at(self.tool().links.get(name).ok_or_else(unknown)?);
                self.hand_over(tool, &mut arguments).map(|()| Action::Call(name.into(), arguments))
            }
        }
    }

    fn conclude(&self, arguments: &Value) -> Result<Action, String> {
        let (conclusion, allowed): (Conclusion, _) = (parse(arguments)?, self.outcomes());
        if !allowed.contains(&conclusion.outcome) {
            let (outcome, allowed) = (json!(conclusion.outcome), json!(allowed));
            return Err(format!("this step can't conclude with {outcome}; it may use {allowed}"));
        }
        let is_too_soon = conclusion.timeout.is_some_and(|timeout| timeout.0 < SHORTEST_TIMEOUT);
        if is_too_soon && conclusion.outcome != Outcome::Finish {
            let why = "`timeout` must be at least 1s; give it a unit, as in 12h, or leave it out";
            return Err(why.into());
        }
        Ok(Action::Return(json!(conclusion)))
    }

    fn update(&self, arguments: Value) -> Result<Action, String> {
        let writable: Vec<&String> = self.writable().map(|(name, _)| name).collect();
        let mut names = arguments.as_object().into_iter().flat_map(Map::keys);
        if let Some(name) = names.find(|name| !writable.contains(name)) {
            return Err(format!("this step may not write `{name}`{}", hint(name, writable)));
        }
        Ok(Action::Call(UPDATE_ITEM.into(), arguments))
    }

    fn hand_over(&self, tool: &Tool, arguments: &mut Value) -> Result<(), String> {
        for (input, _) in tool.manifest.inputs.conversations() {
            let Some(given) = arguments.get_mut(input).filter(|given| !given.is_null()) else {
                continue;
            };
            let (thread, _) = self
                .sendable()
                .find(|(thread, _)| *given == thread.name || *given == thread.input)
                .ok_or_else(|| {
                    let names = self.sendable().map(|(thread, _)| &thread.name);
                    format!(
                        "{input} must be the name of a conversation that you may send on{}",
                        hint("", names)
                    )
                })?;
            *given = thread.handle.clone().into();
        }
        Ok(())
    }
}

impl ConversationSettings {
    pub(super) fn ai_may_wait(&self) -> bool {
        self.ai_messaging == AiMessaging::SendAndWait && !self.disable_replies
    }
}

//! One run of an open step: what it is given, and what its end does to the step.

use holdline_runtime_js::Failure;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Remembered;
use crate::agent::{Conclusion, Outcome};
use crate::ids::{RunNo, Seq};
use crate::item::history::Content;
use crate::item::run::{Ending, Run};
use crate::item::{Alarm, ITEM_ITSELF, Item};
use crate::project::steps::{Part, Step};
use crate::{Channel, StepEntry, StepStatus, Time};

impl Item {
    pub(super) fn check_condition(&mut self, step: &Step, part: Part) {
        let run = Run { tool: step.key(part), ..Run::default() };
        self.start_part(step, part, run, self.property_values(|_| true).into());
    }

    pub(super) fn work(&mut self, step: &Step, why: &str) {
        let project = self.own_project().clone();
        let writable = project.listed(&step.outputs);
        let readable = [project.listed(&step.inputs), writable.clone()].concat();
        let (reads, sends) = (self.conversations_in(&readable), self.conversations_in(&writable));
        let (run, input) = match step.tool.as_ref().and_then(|name| project.key_of(name).ok()) {
            // A tool's manifest says what it takes; the step's own lists can only narrow that.
            Some(key) => {
                let tool = project.tool_at(key);
                let mut input = self.property_values(|name| {
                    (tool.takes_any_input || tool.manifest.inputs.0.contains_key(name))
                        && (step.inputs.is_none() || readable.contains(&name))
                });
                input.retain(|_, value| !value.is_null());
                let reach = step.outputs.is_some().then_some(sends);
                (Run { tool: key.into(), reach, reads, ..Run::default() }, input.into())
            }
            None => {
                let bind = |index: usize| (self.state.conversations[index].name.clone(), index);
                let bindings = reads.into_iter().map(bind).collect();
                let run = Run {
                    tool: step.key(Part::Work),
                    bindings,
                    reach: Some(sends),
                    ..Run::default()
                };
                (run, self.agent_input(step, why, &readable))
            }
        };
        self.open_step(&step.name).news = None;
        let run = self.start_part(step, Part::Work, run, input);
        self.note_on_receipt(|receipt| {
            receipt.run = if receipt.answered { receipt.run } else { Some(run) }
        });
    }

    fn conversations_in(&self, names: &[&str]) -> Vec<usize> {
        let all = &self.state.conversations;
        (0..all.len()).filter(|index| names.contains(&&*all[*index].name)).collect()
    }

    fn agent_input(&mut self, step: &Step, why: &str, readable: &[&str]) -> Value {
        let shown = |Remembered { at, entry, text }: &Remembered| json!({ "at": Time(*at), "entry": entry, "text": text });
        let chat: Vec<_> = self.open_step(&step.name).chat.iter().map(shown).collect();
        json!({
            "why": why,
            "now": Time(self.now),
            "timeZone": self.own_project().time_zone(),
            "properties": self.property_values(|name| readable.contains(&name)),
            "stepChat": chat,
        })
    }

    fn start_part(&mut self, step: &Step, part: Part, run: Run, input: Value) -> RunNo {
        let number = self.start_run(
            Run { revision: self.state.revision.clone(), step: Some(part), ..run },
            input,
        );
        let open = self.open_step(&step.name);
        (open.run, open.status) = (Some((number, part)), StepStatus::Working);
        let id = open.id;
        self.state.timers.clear(ITEM_ITSELF, Alarm::Step(id));
        number
    }

    /// `saw` is how far the run's model had seen when it last decided.
    pub(in crate::item) fn step_run_ended(&mut self, run: RunNo, saw: Seq, ending: Ending) {
        let ended = self.workflow().open.iter_mut().find_map(|open| {
            let (_, part) = open.run.take_if(|(number, _)| *number == run)?;
            open.news.take_if(|(position, _)| part == Part::Work && *position <= saw);
            Some((open.name.clone(), part))
        });
        // A person may have finished the step meanwhile.
        let Some((name, part)) = ended else { return };
        let Some(step) = self.step_definition(&name) else {
            return self.fail_step(
                &name,
                "the project no longer has this step; a person must finish it".into(),
            );
        };
        match (ending, part) {
            (Ending::Failed(failure), _) => self.fail_step(&name, failure.to_string()),
            (Ending::Cancelled, _) => {
                self.open_step(&name).news = None;
                self.tell_step_chat(&name, StepEntry::Error, "The run was cancelled.".into());
                self.rest(&name, StepStatus::Failed, None);
            }
            (Ending::Completed(Value::Bool(true)), Part::RunWhen) => self.begin(&step),
            (Ending::Completed(_), Part::RunWhen) => {
                self.finish(&name, StepEntry::Skipped, "Its `runWhen` is not met.".into())
            }
            (Ending::Completed(is_met), Part::FinishWhen) => {
                let summary = std::mem::take(&mut self.open_step(&name).summary);
                self.conclude_finish(&step, summary, Some(is_met == true));
            }
            (Ending::Completed(output), Part::Work) if step.tool.is_some() => {
                self.take_outputs(&step, output)
            }
            (Ending::Completed(output), Part::Work) => match Conclusion::deserialize(output) {
                Ok(conclusion) => self.conclude(&step, conclusion),
                Err(_) => self.fail_step(
                    &name,
                    "the step changed from a tool to instructions while it ran".into(),
                ),
            },
        }
    }

    fn take_outputs(&mut self, step: &Step, output: Value) {
        let properties = &self.own_project().settings().properties.0;
        let mut values = if let Value::Object(values) = output { values } else { Map::new() };
        values.retain(|name, _| {
            properties.get(name).is_some_and(|field| !field.is_conversation())
                && step.outputs.as_ref().is_none_or(|outputs| outputs.contains(name))
        });
        match self.set_properties(&values) {
            Ok(()) => self.try_to_finish(step, String::new()),
            Err(why) => self.fail_step(&step.name, format!("invalid_output: {why}")),
        }
    }

    fn conclude(&mut self, step: &Step, Conclusion { outcome, summary, timeout }: Conclusion) {
        let (entry, status) = match outcome {
            Outcome::Finish => return self.try_to_finish(step, summary),
            Outcome::WaitForReply => (StepEntry::Conclusion, StepStatus::WaitingForReply),
            Outcome::WaitForSchedule => (StepEntry::Conclusion, StepStatus::WaitingForSchedule),
            Outcome::PauseForPerson => (StepEntry::Conclusion, StepStatus::WaitingForTeammate),
            Outcome::AskUser => (StepEntry::Question, StepStatus::WaitingForTeammate),
        };
        self.tell_step_chat(&step.name, entry, summary);
        self.rest(&step.name, status, timeout.map(|span| (Time(self.now) + span.0).0));
    }

    pub(super) fn try_to_finish(&mut self, step: &Step, summary: String) {
        if step.finish_when.is_none() {
            return self.conclude_finish(step, summary, None);
        }
        self.open_step(&step.name).summary = summary;
        self.check_condition(step, Part::FinishWhen);
    }

    /// `is_met` is absent if the step has no finish condition.
    fn conclude_finish(&mut self, step: &Step, summary: String, is_met: Option<bool>) {
        let is_behind = step.instructions.is_some() && self.open_step(&step.name).news.is_some();
        let note = match (is_met, step.human_finishes) {
            _ if is_behind => "A message came in meanwhile, so the step runs again.",
            (Some(false), _) => "The finish condition is not met, so the step stays open.",
            (Some(true), true) => "The finish condition is met, but a person must finish the step.",
            (Some(true), false) => "The finish condition is met.",
            (None, true) => "A person must finish the step.",
            (None, false) => "",
        };
        let text = format!("{summary}\n{note}").trim().to_owned();
        if !text.is_empty() {
            self.tell_step_chat(&step.name, StepEntry::Conclusion, text);
        }
        if is_behind || is_met == Some(false) || step.human_finishes {
            return self.rest(&step.name, StepStatus::WaitingForTeammate, None);
        }
        self.finish(&step.name, StepEntry::Finished, String::new());
    }

    fn fail_step(&mut self, name: &str, why: String) {
        self.tell_step_chat(name, StepEntry::Error, why);
        for conversation in 0..self.state.conversations.len() {
            let settings =
                self.own_project().conversation(&self.state.conversations[conversation].name);
            if let Some(body) =
                settings.step_error_message.clone().filter(|_| settings.channel == Channel::Chat)
            {
                self.post_notice(conversation, Content { body, ..Content::default() });
            }
        }
        self.rest(name, StepStatus::Failed, None);
    }

    /// The `update_item` of a step's model, which has already been held to the step's outputs.
    pub(in crate::item) fn update_item(&mut self, values: &Value) -> Result<Value, Failure> {
        let updated = self.set_properties(values.as_object().unwrap_or(&Map::new()));
        updated.map(|()| Value::Null).map_err(|why| Failure::new("invalid_arguments", why))
    }
}

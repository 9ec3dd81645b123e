//! Takes a work item through its project's steps.
//!
//! A step is open until it is finished. While it is open it may have many runs, one after another,
//! each on the revision that is then the item's. Only `finish` and a person ever advance it.

use std::collections::VecDeque;

use holdline_runtime_js::Failure;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::history::{Content, Note};
use super::run::{Ending, Run};
use super::{Alarm, ITEM_ITSELF, Item};
use crate::agent::{Conclusion, Outcome};
use crate::ids::{RunNo, Seq};
use crate::json::{excerpt, is_default};
use crate::project::steps::{Part, Step};
use crate::suggest::hint;
use crate::{Channel, Error, ErrorKind, Result, StepEntry, StepStatus, Time};

/// A new agent run is shown this many of the step chat's latest entries.
const REMEMBERED: usize = 20;
const LONGEST_REMEMBERED: usize = 4_000;

/// This is a stored format.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Workflow {
    /// Outermost steps that are finished or skipped, in order.
    pub done: Vec<String>,
    /// One outermost step, and then those of its substeps that are open.
    pub open: Vec<OpenStep>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct OpenStep {
    pub name: String,
    /// Names its timer.
    id: Seq,
    pub status: StepStatus,
    /// Its `runWhen` has been met.
    has_begun: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<(RunNo, Part)>,
    /// The last thing that a run should hear of: its position, and what it was.
    #[serde(skip_serializing_if = "Option::is_none")]
    news: Option<(Seq, String)>,
    /// Of the conclusion whose finish condition is being checked.
    #[serde(skip_serializing_if = "is_default")]
    summary: String,
    /// Why its timer will wake it.
    #[serde(skip_serializing_if = "is_default")]
    alarm: String,
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    chat: VecDeque<(StepEntry, String)>,
}

impl Item {
    fn workflow(&mut self) -> &mut Workflow {
        self.state.workflow.get_or_insert_default()
    }

    pub fn open_steps(&self) -> &[OpenStep] {
        self.state.workflow.as_ref().map_or(&[], |workflow| &workflow.open)
    }

    fn open_step(&mut self, name: &str) -> &mut OpenStep {
        self.workflow().open.iter_mut().find(|step| step.name == name).expect("the step is open")
    }

    /// Absent if a later revision has dropped it.
    fn step_definition(&self, name: &str) -> Option<Step> {
        self.own_project().step(name).cloned()
    }

    fn tell_step_chat(&mut self, step: &str, entry: StepEntry, text: String) {
        if let Some(open) = self
            .workflow()
            .open
            .iter_mut()
            .find(|open| open.name == step)
            .filter(|_| !text.is_empty())
        {
            open.chat.push_back((entry, excerpt(&text, LONGEST_REMEMBERED)));
            open.chat.drain(..open.chat.len().saturating_sub(REMEMBERED));
        }
        let seq = self.next_seq();
        self.history.add_note(seq, &Note::Step { at: self.now, step: step.into(), entry, text });
    }

    /// Opens the step after the last one that is done, or closes the work item if there is none.
    pub fn open_next_step(&mut self) {
        let (project, done) = (self.own_project().clone(), &self.workflow().done);
        let after = project
            .steps()
            .iter()
            .rposition(|step| done.contains(&step.name))
            .map_or(0, |last| last + 1);
        match project.steps().get(after) {
            Some(step) => self.open(step),
            None => self.close("its last step is finished"),
        }
    }

    fn open(&mut self, step: &Step) {
        let id = self.next_seq();
        self.workflow().open.push(OpenStep { name: step.name.clone(), id, ..OpenStep::default() });
        self.begin_if_met(step);
    }

    fn begin_if_met(&mut self, step: &Step) {
        if step.run_when.is_some() {
            self.check_condition(step, Part::RunWhen)
        } else {
            self.begin(step)
        }
    }

    fn begin(&mut self, step: &Step) {
        self.open_step(&step.name).has_begun = true;
        self.tell_step_chat(&step.name, StepEntry::Opened, String::new());
        match &step.steps {
            Some(substeps) if substeps.is_empty() => self.try_to_finish(step, String::new()),
            Some(substeps) => substeps.iter().for_each(|substep| self.open(substep)),
            None => self.work(step, "The step has just opened."),
        }
    }

    fn check_condition(&mut self, step: &Step, part: Part) {
        let run = Run { tool: step.key(part), ..Run::default() };
        self.start_part(step, part, run, self.property_values(|_| true).into());
    }

    fn work(&mut self, step: &Step, why: &str) {
        let project = self.own_project().clone();
        let (inputs, outputs) = (project.listed(&step.inputs), project.listed(&step.outputs));
        let may_read = |name: &str| inputs.contains(&name) || outputs.contains(&name);
        let conversations = || {
            self.state
                .conversations
                .iter()
                .enumerate()
                .map(|(index, thread)| (thread.name.clone(), index))
        };
        let sendable = conversations()
            .filter(|(name, _)| outputs.contains(&name.as_str()))
            .map(|(_, index)| index)
            .collect();

        let (run, input) = match step.tool.as_ref().and_then(|name| project.key_of(name).ok()) {
            // A tool's manifest says what it takes; the step's own lists can only narrow that.
            Some(key) => {
                let tool = project.tool_at(key);
                let takes =
                    |name: &str| tool.takes_any_input || tool.manifest.inputs.0.contains_key(name);
                let mut input = self.property_values(|name| {
                    takes(name) && (step.inputs.is_none() || may_read(name))
                });
                input.retain(|_, value| !value.is_null());
                (
                    Run {
                        tool: key.into(),
                        reach: step.outputs.as_ref().and(Some(sendable)),
                        ..Run::default()
                    },
                    input.into(),
                )
            }
            None => {
                let bindings = conversations().filter(|(name, _)| may_read(name)).collect();
                let run = Run {
                    tool: step.key(Part::Work),
                    bindings,
                    reach: Some(sendable),
                    ..Run::default()
                };
                let (now, properties) = (Time(self.now), self.property_values(may_read));
                let chat = self
                    .open_step(&step.name)
                    .chat
                    .iter()
                    .map(|(entry, text)| json!({ "entry": entry, "text": text }));
                (
                    run,
                    json!({ "why": why, "now": now, "properties": properties, "stepChat": chat.collect::<Vec<_>>() }),
                )
            }
        };
        self.open_step(&step.name).news = None;
        let run = self.start_part(step, Part::Work, run, input);
        self.note_on_receipt(|receipt| {
            receipt.run = if receipt.answered { receipt.run } else { Some(run) }
        });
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
    pub(super) fn step_run_ended(&mut self, run: RunNo, saw: Seq, ending: Ending) {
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

    fn try_to_finish(&mut self, step: &Step, summary: String) {
        if step.finish_when.is_none() {
            return self.conclude_finish(step, summary, None);
        }
        self.open_step(&step.name).summary = summary;
        self.check_condition(step, Part::FinishWhen);
    }

    /// `is_met` is absent if the step has no finish condition.
    fn conclude_finish(&mut self, step: &Step, summary: String, is_met: Option<bool>) {
        let note = match (is_met, step.human_finishes) {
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
        if is_met == Some(false) || step.human_finishes {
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

    /// Leaves a step open with no run, until its next reason to have one.
    fn rest(&mut self, name: &str, status: StepStatus, timeout: Option<i64>) {
        let step = self.step_definition(name);
        let scheduled =
            step.as_ref().and_then(|step| self.own_project().next_scheduled(step, self.now));
        let alarms = [
            timeout.map(|due| (due, "The timeout passed with no reply.")),
            scheduled.map(|due| (due, "It is the scheduled time.")),
        ];
        let open = self.open_step(name);
        open.status = status;
        if let Some((_, why)) = open.news.take() {
            return self.wake(name, &why);
        }
        if let Some((due, why)) = alarms.into_iter().flatten().min() {
            open.alarm = why.into();
            let id = open.id;
            self.state.timers.set(ITEM_ITSELF, Alarm::Step(id), due);
        }
    }

    fn wake(&mut self, name: &str, why: &str) {
        self.wake_unless_seen(name, why, Seq::MAX);
    }

    /// Starts a new run of an open step. If it has a run, the new one follows that, unless its
    /// model gets to see the transcripts up to `position`.
    fn wake_unless_seen(&mut self, name: &str, why: &str, position: Seq) {
        let has_open_substeps = self.open_steps().len() > 1;
        let Some(step) = self.step_definition(name) else { return };
        let open = self.open_step(name);
        match open.run {
            Some(_) => open.news = open.news.take().max(Some((position, why.into()))),
            None if !open.has_begun => self.begin_if_met(&step),
            None if step.steps.is_none() => self.work(&step, why),
            None if !has_open_substeps => self.try_to_finish(&step, String::new()),
            None => {}
        }
    }

    pub(super) fn wake_by_timer(&mut self, id: Seq) {
        if let Some(open) = self.workflow().open.iter_mut().find(|open| open.id == id) {
            let (name, why) = (open.name.clone(), std::mem::take(&mut open.alarm));
            self.wake(&name, &why);
        }
    }

    /// Tells the AI steps that can read a conversation of something there that no wait took.
    pub(super) fn wake_readers(&mut self, conversation: usize, why: &str, position: Seq) {
        let (project, name) = (self.own_project(), &*self.state.conversations[conversation].name);
        let reads = |step: &&Step| {
            step.instructions.is_some()
                && [&step.inputs, &step.outputs]
                    .iter()
                    .any(|list| project.listed(list).contains(&name))
        };
        let readers =
            self.open_steps().iter().filter_map(|open| project.step(&open.name)).filter(reads);
        for step in readers.map(|step| step.name.clone()).collect::<Vec<_>>() {
            self.wake_unless_seen(&step, why, position);
        }
    }

    /// Takes a step out of the open ones, with its run and any substeps.
    fn finish(&mut self, name: &str, entry: StepEntry, text: String) {
        let position = self
            .workflow()
            .open
            .iter()
            .position(|open| open.name == name)
            .expect("the step is open");
        let end = if position == 0 { self.open_steps().len() } else { position + 1 };
        self.drop_steps(position..end);
        self.tell_step_chat(name, entry, text);
        match &self.workflow().open[..] {
            [] => {
                self.workflow().done.push(name.into());
                self.open_next_step();
            }
            [parent] => {
                let parent = parent.name.clone();
                self.wake(&parent, "");
            }
            _ => {}
        }
    }

    pub(super) fn drop_steps(&mut self, range: std::ops::Range<usize>) {
        for open in self
            .state
            .workflow
            .iter_mut()
            .flat_map(|workflow| workflow.open.drain(range.clone()))
            .collect::<Vec<_>>()
        {
            self.state.timers.clear(ITEM_ITSELF, Alarm::Step(open.id));
            if let Some((run, _)) = open.run.filter(|(run, _)| self.state.runs.contains_key(run)) {
                self.cancel(run);
            }
        }
    }

    fn check_open(&self, name: &str) -> Result<()> {
        let open = || self.open_steps().iter().map(|open| &open.name);
        if open().any(|open| open == name) {
            return Ok(());
        }
        Err(match self.own_project().step(name) {
            Some(_) => Error::new(
                ErrorKind::Conflict,
                "step_not_open",
                format!("the step `{name}` is not open"),
            ),
            None => Error::new(
                ErrorKind::NotFound,
                "unknown_step",
                format!("there is no open step `{name}`{}", hint(name, open())),
            ),
        })
    }

    /// A person can always finish an open step, whatever its conditions say.
    pub fn finish_step(&mut self, name: &str) -> Result<()> {
        self.check_open(name)?;
        self.note_activity();
        self.finish(name, StepEntry::Finished, "A person finished the step.".into());
        Ok(())
    }

    /// A teammate writes in a step's chat.
    pub fn answer_step(&mut self, name: &str, text: &str) -> Result<()> {
        self.check_open(name)?;
        self.note_activity();
        self.tell_step_chat(name, StepEntry::Teammate, text.into());
        self.wake(name, "A teammate wrote in the step chat.");
        Ok(())
    }

    /// The `update_item` of a step's model, which has already been held to the step's outputs.
    pub(super) fn update_item(&mut self, values: &Value) -> Result<Value, Failure> {
        let updated = self.set_properties(values.as_object().unwrap_or(&Map::new()));
        updated.map(|()| Value::Null).map_err(|why| Failure::new("invalid_arguments", why))
    }
}

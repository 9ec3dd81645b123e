//! Takes a work item through its project's steps.
//!
//! A step is open until it is finished. While it is open it may have many runs, one after another,
//! each on the revision that is then the item's. Only `finish` and a person ever advance it.

mod runs;
mod waking;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::history::Note;
use super::{Alarm, ITEM_ITSELF, Item};
use crate::clock::Millis;
use crate::ids::{RunNo, Seq};
use crate::json::{excerpt, is_default};
use crate::project::steps::{Part, Step};
use crate::{Error, ErrorKind, Result, StepEntry, StepStatus};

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
    chat: VecDeque<Remembered>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Remembered {
    at: Millis,
    entry: StepEntry,
    text: String,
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
        let at = self.now;
        if let Some(open) = self
            .workflow()
            .open
            .iter_mut()
            .find(|open| open.name == step)
            .filter(|_| !text.is_empty())
        {
            open.chat.push_back(Remembered { at, entry, text: excerpt(&text, LONGEST_REMEMBERED) });
            open.chat.drain(..open.chat.len().saturating_sub(REMEMBERED));
        }
        let seq = self.next_seq();
        self.history.add_note(seq, &Note::Step { at, step: step.into(), entry, text });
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
        if self.open_steps().iter().any(|open| open.name == name) {
            return Ok(());
        }
        self.own_project().check_step(name)?;
        let why = format!("the step `{name}` is not open");
        Err(Error::new(ErrorKind::Conflict, "step_not_open", why))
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
}

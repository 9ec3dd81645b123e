//! Between its runs an open step rests, until a message, a timer or a teammate wakes it.

use crate::StepStatus;
use crate::clock::Millis;
use crate::ids::Seq;
use crate::item::{Alarm, ITEM_ITSELF, Item};
use crate::project::steps::Step;

impl Item {
    /// Leaves a step open with no run, until its next reason to have one.
    pub(super) fn rest(&mut self, name: &str, status: StepStatus, timeout: Option<Millis>) {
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

    pub(super) fn wake(&mut self, name: &str, why: &str) {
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

    pub(in crate::item) fn wake_by_timer(&mut self, id: Seq) {
        if let Some(open) = self.workflow().open.iter_mut().find(|open| open.id == id) {
            let (name, why) = (open.name.clone(), std::mem::take(&mut open.alarm));
            self.wake(&name, &why);
        }
    }

    /// Tells the AI steps that can read a conversation of something there that no wait took.
    pub(in crate::item) fn wake_readers(&mut self, conversation: usize, why: &str, position: Seq) {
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
}

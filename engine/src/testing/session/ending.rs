//! Checks what a test says of how it ends.

use serde_json::{Value, json};

use super::{Session, Stop, compare, failed, standing};
use crate::{Happened, Moment, Status, StepEntry};

impl Session<'_> {
    pub(super) async fn check_end(&mut self) -> Result<(), Stop> {
        let (case, run) = (&self.test.case, self.outcome().await?);
        let (key, status) = match (case.status, &case.error) {
            (Some(status), _) => ("status", status),
            (None, Some(_)) => ("error", Status::Failed),
            (None, None) if case.step.is_some() => ("step", Status::Waiting),
            (None, None) => ("output", Status::Completed),
        };
        self.line = self.test.place().at(key).line();
        if run.status != status {
            return Err(failed(format!("expected the run to be {status}, but {}", standing(&run))));
        }
        if let Some(expected) = &case.output {
            self.check_key("output", expected, &run.output)?;
        }
        if let Some(expected) = &case.error {
            let (expected, mut actual) = (json!(expected), json!(run.error));
            actual
                .as_object_mut()
                .into_iter()
                .for_each(|fields| fields.retain(|key, _| expected.get(key).is_some()));
            self.check_key("error", &expected, &actual)?;
        }
        if let Some(step) = &case.step {
            self.line = self.test.place().at("step").line();
            self.check_step(step).await?;
        }
        if let Some(expected) = &case.properties {
            let mut actual = self.work_item().await?.properties;
            actual.retain(|name, _| expected.contains_key(name));
            self.check_key("properties", &expected.clone().into(), &actual.into())?;
        }
        if case.calls.is_none() && case.logs.is_none() && case.step_chat.is_none() {
            return Ok(());
        }
        let timeline = self.timeline().await?;
        if let Some(expected) = &case.calls {
            let actual = expected
                .iter()
                .map(|(tool, inputs)| (tool.clone(), self.calls_of(tool, inputs, &timeline)))
                .collect();
            self.check_key("calls", &Value::Object(expected.clone()), &actual)?;
        }
        if let Some(expected) = &case.step_chat {
            self.check_key(
                "stepChat",
                expected,
                &timeline.iter().filter_map(step_chat_line).collect(),
            )?;
        }
        let lines = timeline.into_iter().filter_map(|moment| match moment.what {
            Happened::Log { text, .. } => Some(text),
            _ => None,
        });
        case.logs
            .as_ref()
            .map_or(Ok(()), |expected| self.check_key("logs", expected, &lines.collect()))
    }

    /// The inputs of the calls to a tool. A field that the engine can fill in is left out, unless
    /// the test names it.
    fn calls_of(&self, name: &str, expected: &Value, timeline: &[Moment]) -> Value {
        let inputs = timeline.iter().filter_map(|moment| match &moment.what {
            Happened::Started { tool, input, .. }
                if tool == name && moment.run.as_ref() != Some(&self.run) =>
            {
                Some(input)
            }
            _ => None,
        });
        let tool = self.project.all_tools().find(|tool| tool.name == name);
        let as_expected = |(index, input): (usize, &Value)| {
            let mut input = input.clone();
            for (key, field) in tool.iter().flat_map(|tool| &tool.manifest.inputs.0) {
                let is_filled_in = field.is_conversation()
                    || (!field.is_required()
                        && input[key] == *field.default().unwrap_or(&Value::Null));
                if is_filled_in && expected[index].get(key).is_none() {
                    input.as_object_mut().and_then(|fields| fields.shift_remove(key));
                }
            }
            input
        };
        inputs.enumerate().map(as_expected).collect()
    }

    fn check_key(&mut self, key: &str, expected: &Value, actual: &Value) -> Result<(), Stop> {
        self.line = self.test.place().at(key).line();
        compare(&format!("`{key}`"), expected, actual)
    }
}

fn step_chat_line(moment: &Moment) -> Option<String> {
    let Happened::Step { entry, text, .. } = &moment.what else { return None };
    matches!(entry, StepEntry::Conclusion | StepEntry::Question | StepEntry::Error)
        .then(|| format!("{entry:?}: {text}"))
}

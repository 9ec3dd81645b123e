//! The program of an HTTP tool or a Rust function: one call to the outside, whose result is its own.

use async_trait::async_trait;
use holdline_runtime_js::{Command, Delivery, End, Event, Fault, Reader, Sandbox, Step};
use serde_json::Value;

pub(super) struct Relay;

#[async_trait]
impl Sandbox for Relay {
    async fn deliver(&mut self, delivery: Delivery<'_>, _: &mut dyn Reader) -> Result<Step, Fault> {
        let mut step = Step::default();
        match delivery.event {
            Event::Resolve(_, output) => step.end = Some(End::Returned(output.value())),
            Event::Reject(_, failure) => step.end = Some(failure.as_ref().clone().into()),
            // The input is in the journal already.
            _ => step.commands.push(Command::Call {
                id: 1,
                tool: String::new(),
                input: Value::Null.into(),
            }),
        }
        Ok(step)
    }
}

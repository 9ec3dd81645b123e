//! Runs scripts for the tests, the benchmark and the test262 runner.
#![allow(dead_code, unused_macros, reason = "each user needs a different part")]

use std::sync::Arc;
use std::time::Duration;

use holdline_runtime_js::*;
use serde_json::{Value, json};

pub const NOW: i64 = 1_893_456_000_000;
pub const LIMITS: Limits = Limits { cpu: Duration::from_secs(5), memory: 64 << 20, value: 1 << 20 };

/// Makes a test on each runtime of this build from each `async fn name(on: Runtime)`.
macro_rules! on_every_runtime {
    ($($name:ident),* $(,)?) => {
        mod wasm {
            $(#[tokio::test]
            async fn $name() {
                super::$name(holdline_runtime_js::Runtime::Wasm).await
            })*
        }

        #[cfg(feature = "v8")]
        mod v8 {
            $(#[tokio::test]
            async fn $name() {
                super::$name(holdline_runtime_js::Runtime::V8).await
            })*
        }
    };
}

pub fn available_runtimes() -> impl Iterator<Item = Runtime> {
    [Runtime::Wasm, Runtime::V8].into_iter().filter(|runtime| runtime.is_available())
}

/// Has one conversation, in which a person has said "hi".
struct Greeting;

#[async_trait::async_trait]
impl Reader for Greeting {
    async fn read(&mut self, _: &str) -> Result<String, Fault> {
        let message = json!({ "from": "person", "body": "hi", "attachments": [], "form": null });
        Ok(json!({ "through": 1, "messages": [message] }).to_string())
    }
}

pub fn setup(runtime: Runtime, source: &str) -> Setup {
    let script = Arc::new(Script::new("tool.js", source));
    Setup { script, runtime, seed: 7, time_zone: "UTC".into(), limits: LIMITS }
}

pub async fn opened(setup: &Setup, snapshot: Option<&[u8]>) -> Opened {
    open(setup, Room::reserve(setup.limits.memory).await, snapshot).await.unwrap()
}

pub async fn fresh(setup: &Setup) -> Box<dyn Sandbox> {
    let Opened::Fresh(sandbox) = opened(setup, None).await else { panic!("there was no snapshot") };
    sandbox
}

pub async fn deliver_at(
    sandbox: &mut dyn Sandbox,
    event: Event,
    at: i64,
    cpu: Duration,
) -> Result<Step, Fault> {
    let ask = ToolName { name: "ask".into(), listed: true, invalid: "invalid_input".into() };
    let scope = Scope { tools: vec![ask], conversations: vec![("Chat".into(), 0)], dates: None };
    let allowance = Allowance { cpu, calls: 100, bytes: 4 << 20, log: 1 << 20 };
    let delivery = Delivery { event: &event, at, scope: &scope, answers: &[], allowance };
    sandbox.deliver(delivery, &mut Greeting).await
}

pub async fn deliver(sandbox: &mut dyn Sandbox, event: Event, cpu: Duration) -> Step {
    deliver_at(sandbox, event, NOW, cpu).await.unwrap()
}

pub async fn first_step_with(setup: &Setup, input: Value) -> Step {
    match open(setup, Room::reserve(setup.limits.memory).await, None).await {
        Ok(Opened::Fresh(mut sandbox)) => {
            deliver(&mut *sandbox, Event::Start(input.into()), setup.limits.cpu).await
        }
        Err(OpenError::Script(failure)) => Step { end: Some(failure.into()), ..Step::default() },
        Ok(Opened::Restored(_)) => panic!("there was no snapshot"),
        Err(OpenError::Fault(fault)) => panic!("{fault}"),
    }
}

pub async fn first_step(setup: &Setup) -> Step {
    first_step_with(setup, json!({ "n": 2 })).await
}

pub async fn output_of(setup: &Setup) -> Value {
    match first_step(setup).await.end {
        Some(End::Returned(value)) => value,
        other => panic!("{}: {other:?}", setup.script.source()),
    }
}

pub async fn output(on: Runtime, source: &str) -> Value {
    output_of(&setup(on, source)).await
}

pub async fn failure_of(setup: &Setup) -> Failure {
    match first_step(setup).await.end {
        Some(End::Failed { failure, .. }) => failure,
        other => panic!("{}: {other:?}", setup.script.source()),
    }
}

pub async fn failure(on: Runtime, source: &str) -> Failure {
    failure_of(&setup(on, source)).await
}

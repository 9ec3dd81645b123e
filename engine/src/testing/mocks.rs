//! Programs that stand in for tools during a test.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use holdline_runtime_js::{Command, Delivery, End, Event, Failure, Fault, Reader, Sandbox, Step};

use super::case::{Mock, Test};
use crate::agent::{ModelCall, ModelTurn};
use crate::ids::RunId;
use crate::program::{Program, StandIns};
use crate::project::test_file::{MockAnswer, MockTurn, Thrown};
use crate::project::{Kind, Tool};
use crate::sync::lock;
use crate::{Mail, Mailer, Unsent};

pub(super) struct Mocks {
    mocks: Arc<HashMap<String, Mock>>,
    model: Option<Arc<[MockTurn]>>,
    tests_a_tool: bool,
    live: bool,
    made_live_call: AtomicBool,
    /// The runs of each mocked tool, in order. A resumed one must get the answer that it had.
    runs: Mutex<HashMap<String, HashMap<RunId, usize>>>,
    /// The places in `model` of the turns that are still to come.
    turns_left: Mutex<Vec<usize>>,
    /// A script may catch the call's failure, but the test fails all the same.
    fault: Mutex<Option<String>>,
}

impl Mocks {
    pub fn new(test: &Test, live: bool) -> Arc<Self> {
        let (runs, fault) = Default::default();
        let turns = test.model.as_deref().unwrap_or_default();
        Arc::new(Self {
            mocks: test.mocks.clone(),
            model: test.model.clone(),
            tests_a_tool: test.tool.is_some(),
            live,
            made_live_call: false.into(),
            runs,
            turns_left: Mutex::new((0..turns.len()).collect()),
            fault,
        })
    }

    pub fn fault(&self) -> Option<String> {
        lock(&self.fault).clone()
    }

    pub fn made_live_call(&self) -> bool {
        self.made_live_call.load(Ordering::Relaxed)
    }

    /// Says whether a call that isn't mocked may leave the machine, and notes that one has.
    fn goes_live(&self) -> bool {
        self.made_live_call.store(self.live, Ordering::Relaxed);
        self.live
    }

    /// Their numbers, from 1.
    pub fn unused_turns(&self) -> Vec<String> {
        lock(&self.turns_left).iter().map(|index| (index + 1).to_string()).collect()
    }

    fn next_turn(&self, agent: &str) -> Result<ModelTurn, String> {
        let turns = self.model.as_ref().ok_or(
            "a model call would leave the machine; give its turns under `mocks.model`, or run with --live",
        )?;
        let is_its =
            |index: &mut usize| turns[*index].agent.as_ref().is_none_or(|name| name == agent);
        let index = lock(&self.turns_left).extract_if(.., is_its).next().ok_or_else(|| {
            format!("{agent} called the model, and `mocks.model` has no turn left for it")
        })?;
        let MockTurn { call, with, say, .. } = &turns[index];
        let call = call.clone().map(|name| ModelCall {
            id: format!("call_{index}"),
            name,
            arguments: with.clone(),
            fault: None,
        });
        Ok(ModelTurn {
            text: say.clone().unwrap_or_default(),
            calls: call.into_iter().collect(),
            ..ModelTurn::default()
        })
    }

    fn note(&self, fault: String) -> String {
        lock(&self.fault).get_or_insert(fault).clone()
    }
}

/// Nothing is ever delivered.
#[async_trait]
impl Mailer for Mocks {
    async fn send(&self, _: Mail<'_>) -> Result<(), Unsent> {
        Ok(())
    }
}

impl StandIns for Mocks {
    fn model_turn(&self, agent: &Tool) -> Option<Result<ModelTurn, Failure>> {
        let turn =
            (self.model.is_some() || !self.goes_live()).then(|| self.next_turn(&agent.name))?;
        Some(turn.map_err(|fault| Failure::new("model_error", self.note(fault))))
    }

    fn program(&self, tool: &Tool, run: RunId) -> Option<Program> {
        let name = &tool.name;
        // The tool under test is always the real one.
        let answer = match self
            .mocks
            .get(name)
            .filter(|_| tool.step.is_none() && (run.number > 1 || !self.tests_a_tool))
        {
            None if matches!(tool.kind(), Kind::Code | Kind::Agent) => return None,
            None if self.goes_live() || matches!(tool.kind(), Kind::Function) => return None,
            None => Err(format!(
                "{name} would leave the machine; give it an entry under `mocks`, or run with --live"
            )),
            Some(Mock::Always(answer)) => Ok(answer.clone()),
            Some(Mock::InTurn(answers)) => {
                let mut runs = lock(&self.runs);
                let runs = runs.entry(name.clone()).or_default();
                let earlier = runs.len();
                let answer = answers.get(*runs.entry(run).or_insert(earlier)).cloned();
                answer.ok_or_else(|| {
                    format!(
                        "{name} was called more often than the {} times that its mock answers",
                        answers.len()
                    )
                })
            }
        };
        Some(Box::new(answer.unwrap_or_else(|fault| MockAnswer {
            returns: None,
            throws: Some(Thrown::Message(self.note(fault))),
            after: None,
        })))
    }
}

#[async_trait]
impl Sandbox for MockAnswer {
    async fn deliver(&mut self, delivery: Delivery<'_>, _: &mut dyn Reader) -> Result<Step, Fault> {
        if let (Event::Start(_), Some(after)) = (delivery.event, self.after) {
            let due = delivery.at + after.0.as_millis() as i64;
            return Ok(Step {
                commands: vec![Command::SetTimer { id: 1, due }],
                ..Step::default()
            });
        }
        let end = match self.throws.clone() {
            Some(Thrown::Message(message)) => Failure::new("script_error", message).into(),
            Some(Thrown::Coded { code, message, status }) => {
                Failure { status, ..Failure::new(&code, message) }.into()
            }
            None => End::Returned(self.returns.clone().unwrap_or_default()),
        };
        Ok(Step { end: Some(end), ..Step::default() })
    }
}

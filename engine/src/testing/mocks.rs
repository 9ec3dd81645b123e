//! Programs that stand in for tools during a test.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use holdline_runtime_js::{Command, Delivery, End, Event, Failure, Fault, Reader, Sandbox, Step};

use super::case::{Mock, MockAnswer, Thrown};
use crate::ids::RunId;
use crate::program::{Program, StandIns};
use crate::project::{Kind, Tool};
use crate::sync::lock;

pub(super) struct Mocks {
    mocks: Arc<HashMap<String, Mock>>,
    live: bool,
    /// The runs of each mocked tool, in order. A resumed one must get the answer that it had.
    runs: Mutex<HashMap<String, HashMap<RunId, usize>>>,
    /// A script may catch the call's failure, but the test fails all the same.
    fault: Mutex<Option<String>>,
}

impl Mocks {
    pub fn new(mocks: &Arc<HashMap<String, Mock>>, live: bool) -> Arc<Self> {
        Arc::new(Self {
            mocks: mocks.clone(),
            live,
            runs: Mutex::default(),
            fault: Mutex::default(),
        })
    }

    pub fn stand_ins(self: &Arc<Self>) -> StandIns {
        let mocks = self.clone();
        Arc::new(move |tool, run| mocks.stand_in(tool, run))
    }

    pub fn fault(&self) -> Option<String> {
        lock(&self.fault).clone()
    }

    fn stand_in(&self, tool: &Tool, run: RunId) -> Option<Program> {
        let name = &tool.name;
        // The tool under test is always the real one.
        let answer = match self.mocks.get(name).filter(|_| run.number > 1) {
            None if self.live || !matches!(tool.kind(), Kind::Http(_)) => return None,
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
        Some(Box::new(answer.unwrap_or_else(|fault| {
            lock(&self.fault).get_or_insert(fault.clone());
            MockAnswer { returns: None, throws: Some(Thrown::Message(fault)), after: None }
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
            Some(Thrown::Coded { code, message }) => Failure::new(&code, message).into(),
            None => End::Returned(self.returns.clone().unwrap_or_default()),
        };
        Ok(Step { end: Some(end), ..Step::default() })
    }
}

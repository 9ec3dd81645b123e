//! Carries out tasks: all that reaches beyond the engine, and only ever after a commit.

mod escape;
mod functions;
mod http;
mod mail;
mod model;
mod secrets;
mod web;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use holdline_runtime_js::Failure;
use tokio::sync::Semaphore;

pub(crate) use escape::for_url;
pub use functions::{Call, Functions};
pub use mail::{EarlierMail, Mail, Mailer, Unsent};
pub use secrets::Secrets;

use crate::engine::Core;
use crate::item::{Launch, Outcome, Work};
use crate::project::{Kind, Tool};
use crate::stats::Count;
use crate::{Clock, Result};

const MOST_IN_FLIGHT: usize = 256;
/// Attempts that may die with their process before a task is given up.
const MOST_LOST: u32 = 3;
/// When to look again at a task that this process couldn't begin.
const NOT_NOW: Outcome = Outcome::Later(Duration::from_secs(5));

pub(crate) struct Outside {
    functions: Functions,
    secrets: Secrets,
    mailer: Option<Arc<dyn Mailer>>,
    /// Made on first use, since reading the system's certificates is slow.
    client: OnceLock<Result<reqwest::Client, String>>,
    slots: Semaphore,
}

impl Outside {
    pub fn new(functions: Functions, secrets: Secrets, mailer: Option<Arc<dyn Mailer>>) -> Self {
        Self {
            functions,
            secrets,
            mailer,
            client: OnceLock::new(),
            slots: Semaphore::new(MOST_IN_FLIGHT),
        }
    }

    async fn call(&self, launch: &Launch, tool: &Tool, clock: &Clock) -> Result<Outcome> {
        let input = launch.history.input(launch.run.number).await?.unwrap_or_default();
        let call = Call { input, key: launch.run.to_string() };
        Ok(match (tool.kind(), self.functions.get(&tool.name)) {
            (Kind::Http(request), _) => {
                let limit = launch.project.limits_of(tool).value.0;
                let exchange =
                    http::Exchange { outside: self, clock, name: &tool.name, request, call, limit };
                Outcome::Done(exchange.perform(launch.lost > 0).await)
            }
            (_, Some(function)) => Outcome::Done(function.call(call).await),
            // The embedder's own process will get to it.
            (_, None) => NOT_NOW,
        })
    }

    fn client(&self) -> Result<&reqwest::Client, &String> {
        self.client.get_or_init(|| web::client().map_err(|error| error.to_string())).as_ref()
    }
}

impl Core {
    pub async fn perform(&self, launch: Launch) -> Outcome {
        let _slot = self.outside.slots.acquire().await;
        self.stats.add(Count::OutsideCalls, 1);
        let outcome = match &launch.work {
            Work::Mail(name, letter) => self.send_mail(&launch, name, letter.clone()).await,
            _ if launch.lost >= MOST_LOST => {
                let why = format!("the process died {MOST_LOST} times during this call");
                Ok(Outcome::Done(Err(Failure::new("outcome_unknown", why))))
            }
            Work::Call(tool) => {
                self.outside.call(&launch, launch.project.tool_at(tool), &self.clock).await
            }
            Work::Model(brief, journal) => Box::pin(self.ask_model(&launch, brief, *journal)).await,
        };
        outcome.unwrap_or_else(|error| {
            tracing::error!(%error, "can't begin a task");
            NOT_NOW
        })
    }
}

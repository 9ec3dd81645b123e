//! Calls an agent's model, with bounded retries.
//!
//! A short pause is slept through, so that a caller still gets its answer. A long one is a timer
//! in the store, so it holds nothing and survives a restart.

mod answer;
mod anthropic;
mod api;
mod completions;
mod names;
mod ollama;
mod route;
mod trouble;

use std::any::Any;
use std::time::Duration;

use holdline_runtime_js::Failure;

use super::web;
use crate::agent::{Agent, Brief, ModelTurn, Prompt};
use crate::engine::Core;
use crate::ids::Seq;
use crate::item::{Launch, Outcome};
use crate::units::Span;
use crate::{Result, program};
use route::Route;
use trouble::{Retry, Trouble, failure, message_in};

const DEFAULT_TIMEOUT: Span = Span(Duration::from_secs(300));
/// The pauses before the second and third requests of one attempt.
const BACKOFF: [Duration; 2] = [Duration::from_millis(250), Duration::from_secs(1)];
const LONGEST_SLEEP: Duration = Duration::from_secs(5);
/// The pauses between attempts, for a server that is busy and doesn't say for how long.
const LATER: [Duration; 3] =
    [Duration::from_secs(15), Duration::from_secs(60), Duration::from_secs(240)];
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

impl Core {
    /// `journal` is where the agent stood when it asked for this call.
    pub(super) async fn ask_model(
        &self,
        launch: &Launch,
        brief: &Brief,
        journal: Seq,
    ) -> Result<Outcome> {
        if let Some(turn) = self.stand_ins.as_ref().and_then(|test| test.model_turn(brief.tool())) {
            return Ok(Outcome::Done(turn.map(|turn| serde_json::json!(turn))));
        }
        let kept = self.shelf.take(launch.run, journal);
        let agent =
            match kept.and_then(|program| (program as Box<dyn Any>).downcast::<Agent>().ok()) {
                Some(agent) => agent,
                None => {
                    program::replay_agent(brief.clone(), launch.history.clone(), launch.run.number)
                        .await?
                }
            };
        let outcome = self.complete(launch, agent.prompt(), brief.largest_value).await;
        if self.resume.keeps_programs() {
            self.shelf.keep(launch.run, journal, agent);
        }
        Ok(outcome.unwrap_or_else(|failure| Outcome::Done(Err(failure))))
    }

    /// `limit` is that of an answer, in bytes.
    async fn complete(
        &self,
        launch: &Launch,
        prompt: Prompt<'_>,
        limit: usize,
    ) -> Result<Outcome, Failure> {
        let settings = launch.project.settings().model.as_ref();
        let settings =
            settings.ok_or_else(|| failure("the project has no `model` in holdline.yaml"))?;
        let route = Route::new(settings, &self.outside.secrets)?;
        let client = self.outside.client().map_err(failure)?;
        let timeout = settings.timeout.unwrap_or(DEFAULT_TIMEOUT);
        let mut pauses = BACKOFF.into_iter();
        loop {
            let answer =
                tokio::time::timeout(timeout.0, self.exchange(client, &route, &prompt, limit));
            let (failure, retry) = match answer.await.unwrap_or(Err(Trouble::TimedOut(timeout))) {
                Ok(turn) => return Ok(Outcome::Done(Ok(route.redacted(turn)))),
                Err(trouble) => trouble.judge(&route.redactor),
            };
            match (retry, pauses.next(), LATER.get(launch.attempt as usize - 1)) {
                (Retry::After(pause), Some(_), _) if pause <= LONGEST_SLEEP => {
                    tokio::time::sleep(pause).await
                }
                (Retry::Soon | Retry::WhenIdle, Some(pause), _) => tokio::time::sleep(pause).await,
                (Retry::After(pause), _, Some(later)) if pause <= LONGEST_RETRY_AFTER => {
                    return Ok(Outcome::Later(pause.max(*later)));
                }
                (Retry::WhenIdle, None, Some(later)) => return Ok(Outcome::Later(*later)),
                _ => return Err(failure),
            }
        }
    }

    async fn exchange(
        &self,
        client: &reqwest::Client,
        route: &Route<'_>,
        prompt: &Prompt<'_>,
        limit: usize,
    ) -> Result<ModelTurn, Trouble> {
        let response = route.request(client, prompt).send().await.map_err(Trouble::Unreachable)?;
        let (status, retry_after) =
            (response.status(), web::retry_after(&response, self.clock.now()));
        let body = web::body(response, limit).await.map_err(Trouble::Unreachable)?;
        let text = String::from_utf8_lossy(body.as_deref().unwrap_or_default());
        if !status.is_success() {
            return Err(Trouble::Refused(status, retry_after, text.into()));
        } else if body.is_none() {
            return Err(Trouble::TooLarge(limit));
        }
        let body = serde_json::from_str(&text).unwrap_or_default();
        if let Some(why) = message_in(&body) {
            return Err(Trouble::Reported(why.into()));
        }
        let mut turn = (route.api.turn)(&body).ok_or_else(|| Trouble::Unreadable(text.into()))?;
        turn.calls.iter_mut().for_each(|call| names::restore(call, &prompt.tools));
        Ok(turn)
    }
}

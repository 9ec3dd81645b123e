//! The tasks extension. A task is only a view of a run, and has its id.

use std::time::Duration;

use holdline_engine::Status;
use rmcp::model::{DetailedTask, GetTaskResult, InputResponses, Task, TaskPayload};
use serde_json::json;

use super::call::Call;
use super::catalog::object;
use crate::App;
use crate::http::Problem;

/// How long a call waits before it becomes a task.
pub const BRIEFLY: Duration = Duration::from_secs(2);
const POLL_MS: u64 = 1000;

pub async fn of(app: &App, call: Call) -> Result<DetailedTask, Problem> {
    let detail = app.engine.run(&call.run.id).await?;
    let changed = detail.ended_at.or(detail.waiting_for.iter().map(|open| open.since).max());
    let times = [detail.started_at, changed.unwrap_or(detail.started_at)];
    let [created, updated] = times.map(|time| time.to_string());
    let mut task = Task::new(&call.run.id, Default::default(), created, updated)
        .with_poll_interval_ms(POLL_MS);
    task.status_message = match &call.question {
        Some(question) => Some(question.text.clone()),
        None => call.run.error.as_ref().map(ToString::to_string),
    };
    let payload = match (call.run.status, &call.question) {
        (Status::Cancelled, _) => TaskPayload::Cancelled,
        // A task fails only by a fault of the protocol. A tool's own failure is its result.
        (Status::Completed | Status::Failed, _) => {
            TaskPayload::Completed { result: object(json!(call.result())) }
        }
        (_, Some(question)) => {
            TaskPayload::InputRequired { input_requests: question.input_requests() }
        }
        (_, None) => TaskPayload::Working,
    };
    Ok(DetailedTask::new(task, payload))
}

pub async fn get(app: &App, id: &str) -> Result<GetTaskResult, Problem> {
    of(app, Call::find(app, id).await?).await.map(GetTaskResult::new)
}

pub async fn update(app: &App, id: &str, responses: InputResponses) -> Result<(), Problem> {
    let call = Call::find(app, id).await?;
    if let Some(outcome) = call.outcome(responses)? {
        call.settle(app, outcome, BRIEFLY).await?;
    }
    Ok(())
}

pub async fn cancel(app: &App, id: &str) -> Result<(), Problem> {
    app.engine.cancel(&Call::find(app, id).await?.run.id).await?;
    Ok(())
}

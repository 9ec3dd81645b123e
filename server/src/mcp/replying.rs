//! Sees a call through, and brings its questions to the user in the best way that the client has.

use std::time::Duration;

use axum::http::StatusCode;
use holdline_engine::{Records, Reply, Status};
use rmcp::model::{
    CallToolResponse, CallToolResult, ClientResult, CreateTaskResult, ElicitResult,
    InputRequiredResult, InputResponses, ProtocolVersion, ServerRequest, Tool,
};
use rmcp::service::PeerRequestOptions;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::call::Call;
use super::catalog::{REPLY, RESUME, arguments, own};
use super::question::Question;
use super::{Context, tasks};
use crate::App;
use crate::http::Problem;

/// How long a call that can't become a task waits. Twice this is within the minute that clients
/// commonly allow.
const PATIENCE: Duration = Duration::from_secs(25);
const LOOK_EVERY: Duration = Duration::from_millis(250);
/// A client that keeps giving what the form refuses is not asked for ever.
const MOST_REFUSALS: usize = 3;
const MOST_LISTED: u32 = 100;

type Response = Result<CallToolResponse, Problem>;

/// How a question reaches a client's user.
#[derive(Clone, Copy, PartialEq)]
enum Way {
    /// The call becomes a task, which holds the question.
    Task,
    /// The call ends with an elicitation, and the client repeats it with the answer.
    RoundTrip,
    /// The call stays open while we send an elicitation, as it was before 2026-07-28.
    Request,
    /// The question is the result, and the model replies with a tool.
    Result,
}

impl Way {
    fn of(context: &Context) -> Self {
        let has = context.client_capabilities().unwrap_or_default();
        let is_recent = context
            .protocol_version()
            .is_some_and(|version| version.as_str() >= ProtocolVersion::V_2026_07_28.as_str());
        let has_forms = has.elicitation.as_ref().is_some_and(|modes| modes.supports_form());
        match (is_recent, has_forms) {
            (true, _) if has.supports_tasks() => Self::Task,
            (true, true) => Self::RoundTrip,
            (false, true) => Self::Request,
            (_, false) => Self::Result,
        }
    }

    fn patience(self) -> Duration {
        if self == Self::Task { tasks::BRIEFLY } else { PATIENCE }
    }
}

/// Pass on the user's answer to a question that a tool asked. Never make up an answer. The result
/// is the tool's next question, or its output.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Answer {
    /// The run that asked.
    run: String,
    /// The question's id, so that the answer can't be taken for a later question's.
    question: Option<String>,
    /// What the user said.
    text: Option<String>,
    /// If the question has a form, its values.
    form: Option<serde_json::Map<String, Value>>,
}

/// Go on with a tool call that has not finished: get its open question, or its output. With no
/// `run`, list the calls that were cut off while asking the user something.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Resume {
    run: Option<String>,
}

pub fn tools() -> [Tool; 2] {
    [own::<Answer>(REPLY, false), own::<Resume>(RESUME, false)]
}

pub async fn start(app: &App, tool: &str, input: Value, context: &Context) -> Response {
    let way = Way::of(context);
    see_through(app, Call::start(app, tool, input, way.patience()).await?, way, context).await
}

pub async fn reply(app: &App, given: Value, context: &Context) -> Response {
    let Answer { run, question, text, form } = arguments(given)?;
    if text.is_none() && form.is_none() {
        return Err(Problem::invalid("give `text` or `form`"));
    }
    let (call, way) = (Call::find(app, &run).await?, Way::of(context));
    if question.zip(call.question.as_ref()).is_some_and(|(meant, open)| meant != open.id) {
        let detail = format!("that question is no longer open; {RESUME} gives the one that is");
        return Err(Problem::new(StatusCode::CONFLICT, "no_question", detail));
    }
    let reply = Reply { form: form.map(Into::into), ..Reply::text(text.unwrap_or_default()) };
    see_through(app, call.reply(app, reply, way.patience()).await?, way, context).await
}

pub async fn resume(app: &App, given: Value, context: &Context) -> Response {
    if let Resume { run: Some(run) } = arguments(given)? {
        let call = Call::find(app, &run).await?;
        open_calls(app).remove(&run).await?;
        return see_through(app, call, Way::of(context), context).await;
    }
    let mut calls = Vec::new();
    for (run, _) in
        open_calls(app).list("", u32::MAX).await?.into_iter().rev().take(MOST_LISTED as usize)
    {
        match Call::find(app, &run).await? {
            call if call.run.status.has_ended() => drop(open_calls(app).remove(&run).await?),
            call => calls.push(call.standing()),
        }
    }
    Ok(CallToolResult::structured(json!({ "calls": calls })).into())
}

/// A call that the client has repeated, with the answer to its question.
pub async fn take_up(
    app: &App,
    run: &str,
    responses: Option<InputResponses>,
    context: &Context,
) -> Response {
    let (mut call, way) = (Call::find(app, run).await?, Way::of(context));
    if let Some(outcome) = call.outcome(responses.unwrap_or_default())? {
        match call.settle(app, outcome, way.patience()).await {
            Ok(Some(next)) => call = next,
            Ok(None) => return Ok(call.result().into()),
            Err(problem) => ask_again(&mut call, problem)?,
        }
    }
    see_through(app, call, way, context).await
}

/// Tells the person why their answer was refused. Any other problem is not theirs to put right.
fn ask_again(call: &mut Call, problem: Problem) -> Result<(), Problem> {
    match &mut call.question {
        Some(question) if problem.status() == StatusCode::BAD_REQUEST => {
            question.text += &format!("\n\nThat answer was not accepted: {}", problem.detail);
            Ok(())
        }
        _ => Err(problem),
    }
}

async fn see_through(app: &App, mut call: Call, way: Way, context: &Context) -> Response {
    if way == Way::Task && !call.run.status.has_ended() {
        return Ok(CreateTaskResult::new(tasks::of(app, call).await?.task).into());
    }
    call = until_it_asks(app, call, context).await?;
    match (&call.question, way) {
        (Some(question), Way::RoundTrip) => {
            Ok(InputRequiredResult::new(Some(question.input_requests()), Some(call.run.id)).into())
        }
        (Some(_), Way::Request) => {
            Ok(Box::pin(converse(app, call, context)).await?.result().into())
        }
        _ => Ok(call.result().into()),
    }
}

/// Sits out a short timer, or a slow call.
async fn until_it_asks(app: &App, mut call: Call, context: &Context) -> Result<Call, Problem> {
    let deadline = app.engine.clock().now() + PATIENCE;
    let is_due = |call: &Call| match call.run.status {
        Status::Running => true,
        Status::Waiting => call.wakes_at.is_some_and(|time| time < deadline),
        _ => false,
    };
    while call.question.is_none()
        && is_due(&call)
        && app.engine.clock().now() < deadline
        && pause(app, context).await
    {
        call = Call::find(app, &call.run.id).await?;
    }
    Ok(call)
}

/// False if the client has given up, or the server is stopping. The run goes on either way.
async fn pause(app: &App, context: &Context) -> bool {
    tokio::time::sleep(LOOK_EVERY).await;
    !context.ct.is_cancelled() && !app.stopping.is_cancelled()
}

/// The runs whose clients have not been told their ids, and so would lose them with the connection.
fn open_calls(app: &App) -> Records<'_> {
    app.engine.store().records("mcp-call")
}

async fn converse(app: &App, mut call: Call, context: &Context) -> Result<Call, Problem> {
    open_calls(app).put(&call.run.id, call.item.as_deref(), vec![]).await?;
    let mut refusals = 0;
    while let Some(question) = call.question.clone().filter(|_| refusals < MOST_REFUSALS) {
        let next = match elicit(app, &call.run.id, &question, context).await? {
            Elicited::Outcome(outcome) => call.settle(app, outcome, PATIENCE).await,
            Elicited::Overtaken => Call::find(app, &call.run.id).await.map(Some),
            Elicited::Nothing => break,
        };
        match next {
            Ok(Some(next)) => (call, refusals) = (until_it_asks(app, next, context).await?, 0),
            Ok(None) => break,
            Err(problem) => ask_again(&mut call, problem).map(|()| refusals += 1)?,
        }
    }
    if call.run.status.has_ended() {
        open_calls(app).remove(&call.run.id).await?;
    }
    Ok(call)
}

enum Elicited {
    Outcome(ElicitResult),
    /// The wait timed out, or was answered some other way.
    Overtaken,
    Nothing,
}

async fn elicit(
    app: &App,
    run: &str,
    question: &Question,
    context: &Context,
) -> Result<Elicited, Problem> {
    let request = ServerRequest::ElicitRequest(question.elicitation());
    let sent = context.peer.send_cancellable_request(request, PeerRequestOptions::no_options());
    let Ok(mut sent) = sent.await else { return Ok(Elicited::Nothing) };
    let watch = async {
        while pause(app, context).await {
            let open = app.engine.run(run).await?.waiting_for;
            if !open.iter().any(|open| Question::id_of(open) == question.id) {
                return Ok(Elicited::Overtaken);
            }
        }
        Ok(Elicited::Nothing)
    };
    let without_answer = tokio::select! {
        answer = &mut sent.rx => return Ok(match answer {
            Ok(Ok(ClientResult::ElicitResult(outcome))) => Elicited::Outcome(outcome),
            _ => Elicited::Nothing,
        }),
        other = watch => other,
    };
    sent.cancel(Some("the question is withdrawn".into())).await.ok();
    without_answer
}

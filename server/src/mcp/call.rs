//! A call as it stands in the store: a run, what it has said, and what it is asking.

use std::time::Duration;

use axum::http::StatusCode;
use holdline_engine::{
    Channel, Message, On, Project, Reply, Run, RunDetail, Sender, Start, Status, Time, Update,
};
use rmcp::model::{CallToolResult, ContentBlock, ElicitResult, ElicitationAction};
use serde_json::{Value, json};

use super::catalog::{REPLY, RESUME, WAITING, arguments, may_talk, object};
use super::question::Question;
use crate::App;
use crate::http::Problem;

/// Marks the work items whose person is an MCP client's user. No client is shown any other's.
const ITEM_PREFIX: &str = "mcp-";

pub struct Call {
    pub run: Run,
    pub item: Option<String>,
    pub question: Option<Question>,
    pub wakes_at: Option<Time>,
    project: Project,
    /// What the run has said in chat since the person last did.
    said: Vec<Message>,
}

impl Call {
    pub async fn start(
        app: &App,
        tool: &str,
        input: Value,
        wait: Duration,
    ) -> Result<Self, Problem> {
        let project = app.project().await?;
        let on = match may_talk(project.tool(tool)?) {
            true => On::NewItemNamed(format!("{ITEM_PREFIX}{:020x}", rand::random::<u128>() >> 48)),
            false => On::Nothing,
        };
        let start = Start { wait: Some(wait), ..Start::tool(tool).input(input).on(on) };
        let update = app.engine.start(&project, start).await?;
        let id = update.run.as_ref().expect("a tool was started").id.clone();
        Self::after(app, project, &id, update).await
    }

    /// A run that has ended is all in its update, and needs no reading.
    async fn after(app: &App, project: Project, id: &str, update: Update) -> Result<Self, Problem> {
        let Update { item, run, messages: mut said, .. } = update;
        said.retain(|message| is_chat(&project, &message.conversation));
        match run {
            Some(run) if run.id == id && run.status.has_ended() => {
                Ok(Self { run, item, question: None, wakes_at: None, project, said })
            }
            _ => Ok(Self::of(app.engine.run(id).await?, project, said)),
        }
    }

    pub async fn find(app: &App, id: &str) -> Result<Self, Problem> {
        let detail = app.engine.run(id).await?;
        if detail.parent.is_some()
            || detail.item.as_ref().is_some_and(|item| !item.starts_with(ITEM_PREFIX))
        {
            let detail = format!("the run \"{id}\" was not started over MCP");
            return Err(Problem::new(StatusCode::NOT_FOUND, "unknown_run", detail));
        }
        let project = app.engine.project_of(id).await?;
        let said = match &detail.item {
            Some(item) => unanswered(app, &project, item).await?,
            None => vec![],
        };
        Ok(Self::of(detail, project, said))
    }

    fn of(detail: RunDetail, project: Project, said: Vec<Message>) -> Self {
        let RunDetail { run, item, waiting_for, wakes_at, .. } = detail;
        let mut call = Self { run, item, question: None, wakes_at, project, said };
        // Mail is for other parties, who answer it themselves.
        let open = waiting_for.into_iter().find(|open| is_chat(&call.project, &open.conversation));
        call.question = open.filter(|_| call.run.status != Status::Held).map(|open| {
            // A wait that sent nothing has only an earlier question, which is not to be put again.
            let asked = open.message.as_ref().filter(|asked| asked.at >= open.since);
            let is_said = |asked: &&Message| call.said.iter().any(|said| said.id == asked.id);
            let unseen = call.said.iter().chain(asked.filter(|asked| !is_said(asked)));
            let text = unseen.map(|message| call.line(message)).collect::<Vec<_>>().join("\n\n");
            Question {
                id: Question::id_of(&open),
                text: if text.is_empty() {
                    format!("{} is waiting for a message.", call.run.tool)
                } else {
                    text
                },
                form: asked.and_then(|asked| asked.form.clone()),
                message: open.message.as_ref().map(|last| last.id.clone()),
                conversation: open.conversation,
            }
        });
        call
    }

    /// Where there are several parties, the person must know which one is being spoken to.
    fn line(&self, message: &Message) -> String {
        let inputs = self
            .project
            .tool(&self.run.tool)
            .into_iter()
            .flat_map(|tool| tool.manifest.inputs.0.values());
        match inputs
            .filter(|field| field.is_conversation())
            .count()
            .max(self.project.conversations().len())
        {
            0 | 1 => message.summary(),
            _ => format!("[{}] {}", message.conversation, message.summary()),
        }
    }

    /// Answers the open question.
    pub async fn reply(&self, app: &App, reply: Reply, wait: Duration) -> Result<Self, Problem> {
        let (Some(item), Some(question)) = (&self.item, &self.question) else {
            let detail = format!("the run has no open question; {RESUME} says where it stands");
            return Err(Problem::new(StatusCode::CONFLICT, "no_question", detail));
        };
        let reply = Reply {
            conversation: Some(question.conversation.clone()),
            in_reply_to: question.message.clone(),
            wait: Some(wait),
            ..reply
        };
        let update = app.engine.reply(item, reply).await?;
        if !update.answered {
            return Self::find(app, &self.run.id).await;
        }
        Self::after(app, self.project.clone(), &self.run.id, update).await
    }

    /// Acts on what came of eliciting the open question. To decline is to end the run. `None` if
    /// the person only put it aside.
    pub async fn settle(
        &self,
        app: &App,
        outcome: ElicitResult,
        wait: Duration,
    ) -> Result<Option<Self>, Problem> {
        match (outcome.action, &self.question) {
            (ElicitationAction::Accept, Some(question)) => {
                let reply = question
                    .reply(outcome.content.filter(Value::is_object).unwrap_or(json!({})))?;
                self.reply(app, reply, wait).await.map(Some)
            }
            (ElicitationAction::Decline, _) => {
                let update = app.engine.cancel(&self.run.id).await?;
                Self::after(app, self.project.clone(), &self.run.id, update).await.map(Some)
            }
            _ => Ok(None),
        }
    }

    /// What a client gave for the open question. An answer to any other is late, or a repeat.
    pub fn outcome(
        &self,
        mut responses: rmcp::model::InputResponses,
    ) -> Result<Option<ElicitResult>, Problem> {
        let response = self.question.as_ref().and_then(|question| responses.remove(&question.id));
        response.map(arguments).transpose()
    }

    /// The output or the error, or else how to go on. Then what the run has said.
    pub fn result(self) -> CallToolResult {
        let said = self.said.iter().filter(|_| self.question.is_none());
        let said: Vec<_> = said.map(|message| ContentBlock::text(self.line(message))).collect();
        let mut result = match (self.run.status, &self.run.error) {
            (Status::Completed, _) => CallToolResult::structured(object(self.run.output).into()),
            (Status::Cancelled, _) => failure("cancelled", "the run was cancelled"),
            (Status::Held, Some(error)) => {
                failure("held", &format!("{} is held for an operator: {error}", self.run.id))
            }
            (_, Some(error)) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
            (_, None) => self.unfinished(),
        };
        result.content.extend(said);
        result
    }

    pub fn standing(&self) -> Value {
        json!({ "run": self.run.id, "tool": self.run.tool, "question": self.question, "wakesAt": self.wakes_at })
    }

    fn unfinished(&self) -> CallToolResult {
        let run = &self.run.id;
        let advice = match &self.question {
            Some(Question { id, text, .. }) => format!(
                "The tool asks the user:\n\n{text}\n\nPut this to them, and pass on their answer by \
                 calling {REPLY} with run \"{run}\" and question \"{id}\"."
            ),
            None => format!("The tool has not finished. Later, call {RESUME} with run \"{run}\"."),
        };
        let mut result = CallToolResult::structured(json!({ WAITING: self.standing() }));
        result.content.insert(0, ContentBlock::text(advice));
        // Its output schema doesn't allow for waiting, and only an error is exempt from that.
        if self
            .project
            .tool(&self.run.tool)
            .is_ok_and(|tool| tool.manifest.outputs.is_some() && !may_talk(tool))
        {
            return CallToolResult::error(result.content);
        }
        result
    }
}

pub fn failure(code: &str, message: &str) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(format!("{code}: {message}"))])
}

fn is_chat(project: &Project, conversation: &str) -> bool {
    project.conversation(conversation).channel == Channel::Chat
}

/// The messages in a work item's chats since the person's last.
async fn unanswered(app: &App, project: &Project, item: &str) -> Result<Vec<Message>, Problem> {
    let mut said = Vec::new();
    for name in
        app.engine.item(item).await?.conversations.iter().filter(|name| is_chat(project, name))
    {
        said.extend(app.engine.last_messages(item, name, Sender::Person, 1).await?);
    }
    said.sort_by_key(|message| message.position);
    let answered = said.iter().rposition(|message| message.from == Sender::Person);
    said.drain(..answered.map_or(0, |last| last + 1));
    Ok(said)
}

//! Each tool's page: Try it, a trial chat, the Tests tab and the editor.

use std::time::Duration;

use askama::Template;
use axum::extract::State;
use holdline_engine::testing::TestResult;
use holdline_engine::{Channel, Moment, On, Project, Run, Start, Tool, ToolText};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{Frame, Posted};
use crate::forms::Form;
use crate::http::{Admin, Apology, Body, Html, Params, Path, Problem, path_segment};
use crate::{App, builder};

const TRY_FOR: Duration = Duration::from_secs(30);

#[derive(Template)]
#[template(path = "tools.html")]
struct Tools {
    frame: Frame,
    project: Project,
}

pub async fn list(frame: Frame) -> Result<Html, Apology> {
    Ok(Html::of(&Tools { project: frame.app.project().await?, frame }))
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Tab {
    #[default]
    Try,
    Chat,
    Tests,
    Code,
}

#[derive(Deserialize)]
pub struct Chosen {
    #[serde(default)]
    tab: Tab,
}

#[derive(Template)]
#[template(path = "tool.html")]
struct ToolPage<'a> {
    frame: Frame,
    tool: &'a Tool,
    tab: Tab,
    form: Form,
    /// For the editor. A tool that is imported, or built in, has no files here.
    text: Option<ToolText>,
}

/// The engine fills in conversations, so the form leaves them out.
fn input_form(tool: &Tool) -> Form {
    if tool.takes_any_input {
        return Form::new(&Value::Null);
    }
    let fields = || tool.manifest.inputs.0.iter().filter(|(_, field)| !field.is_conversation());
    let properties: Map<_, _> =
        fields().map(|(name, field)| (name.clone(), field.schema())).collect();
    let required: Vec<_> =
        fields().filter(|(_, field)| field.is_required()).map(|(name, _)| name).collect();
    Form::new(&json!({ "properties": properties, "required": required }))
}

pub async fn show(
    frame: Frame,
    Path(name): Path<String>,
    Params(Chosen { tab }): Params<Chosen>,
) -> Result<Html, Apology> {
    if matches!(tab, Tab::Code | Tab::Tests) && !frame.is_admin {
        return Err(Problem::forbidden("a tool's code and tests need an admin key").into());
    }
    let project = frame.app.project().await?;
    let tool = project.tool(&name)?;
    let text = match tab {
        Tab::Code => builder::read(&frame.app, &name).await.ok(),
        _ => None,
    };
    Ok(Html::of(&ToolPage { frame, tool, tab, form: input_form(tool), text }))
}

async fn start(
    app: &App,
    project: &Project,
    name: &str,
    posted: &Posted,
    on: On,
    wait: Duration,
) -> Result<holdline_engine::Update, Problem> {
    let input = input_form(project.tool(name)?).values(&posted.fields).map_err(Problem::invalid)?;
    Ok(app
        .engine
        .start(project, Start { wait: Some(wait), ..Start::tool(name).input(input).on(on) })
        .await?)
}

#[derive(Template)]
#[template(path = "tried.html")]
struct Tried {
    run: Run,
    timeline: Vec<Moment>,
    /// Of a trial chat: its work item, and each chat conversation's name and token.
    item: Option<String>,
    chats: Vec<(String, String)>,
}

pub async fn try_it(
    State(app): State<App>,
    Path(name): Path<String>,
    Body(posted, _share): Body<Posted>,
) -> Result<Html, Problem> {
    let run = start(&app, &app.project().await?, &name, &posted, On::Nothing, TRY_FOR)
        .await?
        .run
        .expect("a tool was started");
    Ok(Html::of(&Tried {
        timeline: app.engine.timeline(&run.id, 0, 500).await?,
        run,
        item: None,
        chats: vec![],
    }))
}

pub async fn trial_chat(
    State(app): State<App>,
    Path(name): Path<String>,
    Body(posted, _share): Body<Posted>,
) -> Result<Html, Problem> {
    let (project, item) = (app.project().await?, format!("trial-{:08x}", rand::random::<u32>()));
    let update =
        start(&app, &project, &name, &posted, On::NewItemNamed(item.clone()), Duration::ZERO)
            .await?;
    let mut chats = Vec::new();
    for name in app
        .engine
        .item(&item)
        .await?
        .conversations
        .into_iter()
        .filter(|name| project.conversation(name).channel == Channel::Chat)
    {
        chats.push((name.clone(), app.engine.chat_token(&item, &name).await?));
    }
    Ok(Html::of(&Tried {
        run: update.run.expect("a tool was started"),
        timeline: vec![],
        item: Some(item),
        chats,
    }))
}

#[derive(Template)]
#[template(path = "tested.html")]
struct Tested<'a> {
    name: &'a str,
    passed: usize,
    failed: usize,
    tests: Vec<TestResult>,
}

pub async fn test(
    _: Admin,
    State(app): State<App>,
    Path(name): Path<String>,
) -> Result<Html, Problem> {
    let report = builder::run_tests(&app, &name).await?;
    Ok(Html::of(&Tested {
        name: &name,
        passed: report.passed,
        failed: report.failed,
        tests: report.tests,
    }))
}

//! `run`, `reply`, `try` and `retry`: commands that move a run on, and show what it says.

mod load;
mod screen;
mod standing;

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::{Context, Result};
use holdline_engine::{Engine, On, Patience, Reply, Start, Status, Update};
use tokio::sync::mpsc;

use crate::Exit;
use crate::args::{ReplyArgs, RunArgs, Shared, ToolArgs, json_argument};
use crate::output::{NOTICE, err, styled};
use screen::Screen;
use standing::{Standing, Subject};

/// How often to look for what timers and other processes have done.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// A timer that is due this soon is waited for, where no person is there to wait for it.
const SOON: Duration = Duration::from_secs(30);

pub async fn run(shared: &Shared, args: RunArgs) -> Result<Exit> {
    let (input, is_steps) = (args.input.as_deref(), args.tool.is_none());
    let (engine, project, start) = match &args.tool {
        Some(tool) => load::tool(shared, tool, input).await?,
        None => load::steps(shared, input).await?,
    };
    let mut screen = Screen::new(shared, &engine, args.item.as_deref()).await;
    screen.is_about_a_tool = !is_steps;
    let start = Start {
        wait: (!args.detach).then_some(LOOK_EVERY),
        ..start.on(args.item.map_or(On::NewItem, On::Item))
    };
    let update = engine.start(&project, start).await?;
    if args.detach {
        return screen.end(update).await;
    }
    let subject = if is_steps {
        update.item.clone().map(Subject::Steps)
    } else {
        update.run.as_ref().map(|run| Subject::Run(run.id.clone()))
    };
    follow(
        &engine,
        screen,
        subject.context("nothing was started")?,
        update,
        Some(Replies::from_stdin()),
    )
    .await
}

pub async fn try_it(shared: &Shared, args: ToolArgs) -> Result<Exit> {
    let (engine, project, start) = load::tool(shared, &args.tool, args.input.as_deref()).await?;
    let update =
        engine.start(&project, Start { wait: Some(LOOK_EVERY), ..start.on(On::Nothing) }).await?;
    let subject = Subject::Run(update.run.as_ref().context("nothing was started")?.id.clone());
    follow(&engine, Screen::new(shared, &engine, None).await, subject, update, None).await
}

pub async fn reply(shared: &Shared, args: ReplyArgs) -> Result<Exit> {
    let form = args.form.map(|form| json_argument("--form", &form)).transpose()?;
    let reply = Reply {
        body: args.text.unwrap_or_default(),
        conversation: args.on,
        id: args.id,
        form,
        ..Reply::default()
    };
    let engine = shared.existing_engine(&args.item).await?;
    let mut screen = Screen::new(shared, &engine, Some(&args.item)).await;
    let update = engine.reply(&args.item, reply).await?;
    if !update.answered && update.messages.is_empty() && !shared.json {
        err(styled(NOTICE, "The message is kept, but it answered no question."));
    }
    screen.end(update).await
}

pub async fn retry(shared: &Shared, run: &str, accept: bool) -> Result<Exit> {
    let engine = shared.existing_engine(run).await?;
    let mut screen = Screen::new(shared, &engine, Some(run)).await;
    screen.end(engine.retry(run, accept).await?).await
}

/// Lines of standard input.
struct Replies {
    lines: mpsc::Receiver<io::Result<String>>,
    /// Read, and waiting for a question to answer.
    next: Option<String>,
    is_typed: bool,
}

impl Replies {
    fn from_stdin() -> Self {
        let (sender, lines) = mpsc::channel(1);
        // A thread of its own, because a read that is under way can't be called off.
        std::thread::spawn(move || {
            io::stdin().lines().try_for_each(|line| sender.blocking_send(line))
        });
        Self { lines, next: None, is_typed: io::stdin().is_terminal() }
    }
}

/// Stays until the end, or until there is no one left to answer.
async fn follow(
    engine: &Engine,
    mut screen: Screen<'_>,
    subject: Subject,
    mut update: Update,
    replies: Option<Replies>,
) -> Result<Exit> {
    let is_interrupted = tokio::select! {
        biased;
        Ok(()) = tokio::signal::ctrl_c() => true,
        result = converse(engine, &mut screen, &subject, replies, &mut update.answered) => result.map(|()| false)?,
    };
    if !is_interrupted {
        engine.finish().await;
    }
    update.run = subject.latest_run(engine).await?;
    screen.show_news(subject.id()).await?;
    update.messages = std::mem::take(&mut screen.sent);
    screen.report(&update).await
}

async fn converse(
    engine: &Engine,
    screen: &mut Screen<'_>,
    subject: &Subject,
    mut replies: Option<Replies>,
    answered: &mut bool,
) -> Result<()> {
    let waits_for_timers = replies.is_none();
    loop {
        let standing = subject.standing(engine).await?;
        screen.show_news(subject.id()).await?;
        let wakes_in = standing.wakes_at.map(|time| time.since(engine.clock().now()));
        let wakes_soon = wakes_in.is_some_and(|delay| delay <= SOON);
        let pause = tokio::time::sleep(wakes_in.map_or(LOOK_EVERY, |delay| delay.min(LOOK_EVERY)));
        match (standing.status, &mut replies) {
            (Status::Running, _) => pause.await,
            (Status::Waiting, None) if waits_for_timers && wakes_soon => pause.await,
            (Status::Waiting, Some(input)) if input.next.is_none() => {
                if input.is_typed {
                    screen.prompt(&standing);
                }
                tokio::select! {
                    line = input.lines.recv() => match line.transpose().context("can't read a reply")? {
                        Some(line) => {
                            screen.is_prompting = false;
                            let line = line.trim_start_matches('\u{feff}');
                            input.next = Some(line.into()).filter(|_| !(input.is_typed && line.is_empty()));
                        }
                        None => replies = None,
                    },
                    () = pause => {}
                }
            }
            // A line from a pipe is meant for the next question, which a timer may be about to ask.
            (Status::Waiting, Some(input))
                if !input.is_typed && standing.awaited.is_empty() && wakes_soon =>
            {
                pause.await
            }
            (Status::Waiting, Some(input)) => {
                *answered = say(engine, &standing, input.next.take().unwrap_or_default()).await?
            }
            _ => return Ok(()),
        }
        engine.catch_up(subject.id()).await?;
    }
}

/// Speaks as the person, or as the teammate if a step needs one. Says whether that answered a wait.
async fn say(engine: &Engine, standing: &Standing, line: String) -> Result<bool> {
    let (item, patience) = (&standing.item, Patience { key: None, wait: Some(LOOK_EVERY) });
    let update = match (standing.awaited.first(), &standing.needs_teammate) {
        (None, Some(step)) if line == "/finish" => engine.finish_step(item, step, patience).await?,
        (None, Some(step)) => engine.answer_step(item, step, &line, patience).await?,
        (awaited, _) => {
            let conversation = match awaited {
                Some(name) => Some(name.clone()),
                None => engine.item(item).await?.conversations.into_iter().next(),
            };
            engine
                .reply(
                    item,
                    Reply { body: line, conversation, wait: patience.wait, ..Reply::default() },
                )
                .await?
        }
    };
    Ok(update.answered)
}

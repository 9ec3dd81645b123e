//! `run`, `reply`, `try` and `retry`: commands that move a run on, and show what it says.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use anyhow::{Context, Result};
use holdline_engine::{
    Engine, Happened, Level, Message, On, Reply, RunDetail, Sender, Start, Status, Update,
};
use tokio::sync::mpsc;

use crate::Exit;
use crate::args::{ReplyArgs, RunArgs, Shared, ToolArgs, json_argument};
use crate::output::{self, AGENT, BOLD, DIM, NOTICE, err, out, plain, shell_word, styled};

/// How often to look for what timers and other processes have done.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// A timer that is due this soon is waited for, where no person is there to wait for it.
const SOON: Duration = Duration::from_secs(30);

pub async fn run(shared: &Shared, args: RunArgs) -> Result<Exit> {
    let (project, start) = args.tool.load(shared)?;
    let start = start.on(args.item.clone().map_or(On::NewItem, On::Item));
    let mut chat = Chat::new(shared, shared.engine().await?, args.item.as_deref()).await;
    if args.detach {
        let update = chat.engine.start(&project, start).await?;
        return chat.end(update).await;
    }
    let update = chat.engine.start(&project, Start { wait: Some(LOOK_EVERY), ..start }).await?;
    chat.follow(update, Some(Replies::from_stdin())).await
}

pub async fn try_it(shared: &Shared, args: ToolArgs) -> Result<Exit> {
    let (project, start) = args.load(shared)?;
    let chat = Chat::new(shared, shared.engine().await?, None).await;
    let update = chat
        .engine
        .start(&project, Start { wait: Some(LOOK_EVERY), ..start.on(On::Nothing) })
        .await?;
    chat.follow(update, None).await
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
    let mut chat =
        Chat::new(shared, shared.existing_engine(&args.item).await?, Some(&args.item)).await;
    let update = chat.engine.reply(&args.item, reply).await?;
    if !update.answered && !shared.json {
        err(styled(NOTICE, "The message is kept, but it answered no question."));
    }
    chat.end(update).await
}

pub async fn retry(shared: &Shared, run: &str, accept: bool) -> Result<Exit> {
    let mut chat = Chat::new(shared, shared.existing_engine(run).await?, Some(run)).await;
    let update = chat.engine.retry(run, accept).await?;
    chat.end(update).await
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

struct Chat<'a> {
    shared: &'a Shared,
    engine: Engine,
    /// How much of the timeline has been shown.
    position: i64,
    sent: Vec<Message>,
    /// A prompt is on the screen.
    is_prompting: bool,
}

impl<'a> Chat<'a> {
    /// What the item or run has done before is not shown again.
    async fn new(shared: &'a Shared, engine: Engine, item_or_run: Option<&str>) -> Self {
        let position = match item_or_run {
            Some(id) => engine.item_of(id).await.map_or(0, |item| item.position),
            None => 0,
        };
        Self { shared, engine, position, sent: vec![], is_prompting: false }
    }

    /// Stays with a run until it ends, or there is no one left to answer it.
    async fn follow(mut self, mut update: Update, replies: Option<Replies>) -> Result<Exit> {
        let id = update.run.as_ref().map(|run| run.id.clone()).context("no run was started")?;
        let is_interrupted = tokio::select! {
            biased;
            Ok(()) = tokio::signal::ctrl_c() => true,
            result = self.converse(&id, replies, &mut update.answered) => result.map(|()| false)?,
        };
        self.leave_prompt();
        if !is_interrupted {
            self.engine.finish().await;
        }
        let run = self.engine.run(&id).await?.run;
        self.show_news(&id).await?;
        self.report(&Update { run: Some(run), messages: self.sent.clone(), ..update }).await
    }

    async fn converse(
        &mut self,
        id: &str,
        mut replies: Option<Replies>,
        answered: &mut bool,
    ) -> Result<()> {
        let waits_for_timers = replies.is_none();
        loop {
            let run = self.engine.run(id).await?;
            self.show_news(id).await?;
            let wakes_in = run.wakes_at.map(|time| time.since(self.engine.clock().now()));
            let wakes_soon = wakes_in.is_some_and(|delay| delay <= SOON);
            let pause =
                tokio::time::sleep(wakes_in.map_or(LOOK_EVERY, |delay| delay.min(LOOK_EVERY)));
            match (run.run.status, &mut replies) {
                (Status::Running, _) => pause.await,
                (Status::Waiting, None) if waits_for_timers && wakes_soon => pause.await,
                (Status::Waiting, Some(input)) if input.next.is_none() => {
                    self.prompt(&run, input.is_typed);
                    tokio::select! {
                        line = input.lines.recv() => match line.transpose().context("can't read a reply")? {
                            Some(line) => {
                                self.is_prompting = false;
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
                    if !input.is_typed && run.waiting_for.is_empty() && wakes_soon =>
                {
                    pause.await
                }
                (Status::Waiting, Some(input)) => {
                    *answered = self.send(&run, input.next.take().unwrap_or_default()).await?
                }
                _ => return Ok(()),
            }
            self.engine.catch_up(id).await?;
        }
    }

    async fn send(&mut self, run: &RunDetail, body: String) -> Result<bool> {
        let (item, open) = (run.item.as_deref().unwrap_or_default(), oldest_question(run));
        let conversation = match open {
            Some(name) => Some(name.into()),
            None => self.engine.item(item).await?.conversations.into_iter().next(),
        };
        let reply = Reply { body, conversation, wait: Some(LOOK_EVERY), ..Reply::default() };
        Ok(self.engine.reply(item, reply).await?.answered)
    }

    fn prompt(&mut self, run: &RunDetail, is_typed: bool) {
        if let Some(conversation) = oldest_question(run).filter(|_| is_typed && !self.is_prompting)
        {
            let name = if run.waiting_for.len() > 1 { conversation } else { "" };
            write!(anstream::stderr(), "{} ", styled(BOLD, format!("{name}>"))).ok();
            self.is_prompting = true;
        }
    }

    fn leave_prompt(&mut self) {
        if std::mem::take(&mut self.is_prompting) {
            err("");
        }
    }

    async fn show_news(&mut self, id: &str) -> Result<()> {
        for moment in self.engine.timeline(id, self.position, u32::MAX).await? {
            self.position = moment.position;
            match moment.what {
                Happened::Message { message } if message.from == Sender::Agent => {
                    self.leave_prompt();
                    self.show_message(id, &message).await?;
                    self.sent.push(message);
                }
                Happened::Log { level, text } => {
                    self.leave_prompt();
                    err(styled(
                        if matches!(level, Level::Warn | Level::Error) { NOTICE } else { DIM },
                        text,
                    ));
                }
                _ => {}
            }
        }
        Ok(())
    }

    async fn show_message(&self, id: &str, message: &Message) -> Result<()> {
        if self.shared.json {
            return Ok(());
        }
        let has_several = self.engine.item_of(id).await?.conversations.len() > 1;
        let to = if has_several {
            styled(DIM, format!("{}: ", message.conversation))
        } else {
            String::new()
        };
        out(to + &styled(AGENT, message.summary()));
        message.form.iter().for_each(|form| out(styled(DIM, format!("(form: {form})"))));
        Ok(())
    }

    async fn end(&mut self, update: Update) -> Result<Exit> {
        self.engine.finish().await;
        if let Some(id) = update.item.as_ref().or(update.run.as_ref().map(|run| &run.id)) {
            self.show_news(id).await?;
        }
        self.report(&update).await
    }

    async fn report(&self, update: &Update) -> Result<Exit> {
        let has_failed = update
            .run
            .as_ref()
            .is_some_and(|run| matches!(run.status, Status::Failed | Status::Held));
        match &update.run {
            _ if self.shared.json => output::json(update),
            None => {}
            Some(run) => match (run.status, &run.error) {
                (Status::Completed, _) => out(plain(format!("{:#}", run.output))),
                (Status::Cancelled, _) => out("The run was cancelled."),
                (_, Some(failure)) => {
                    output::failure(failure, &self.engine.project_of(&run.id).await?)
                }
                _ => self.say_how_to_resume(&self.engine.run(&run.id).await?),
            },
        }
        Ok(if has_failed { Exit::Failed } else { Exit::Fine })
    }

    fn say_how_to_resume(&self, run: &RunDetail) {
        let place = match &self.shared.db {
            Some(_) if std::env::var_os("HOLDLINE_DB").map(Into::into) == self.shared.db => {
                String::new()
            }
            Some(db) => format!(" --db {}", shell_word(db.display())),
            None if self.shared.project.as_os_str() == "." => String::new(),
            None => format!(" --project {}", shell_word(self.shared.project.display())),
        };
        let id = shell_word(run.item.as_ref().unwrap_or(&run.run.id));
        if run.waiting_for.is_empty() {
            let until = run.wakes_at.map(|time| format!(" until {time}")).unwrap_or_default();
            out(styled(
                DIM,
                format!(
                    "The run is {}{until}. `holdline serve` keeps its time, and this catches it up:",
                    run.run.status
                ),
            ));
            return out(plain(format!("  holdline show {id}{place}")));
        }
        out(styled(DIM, "The run is waiting. To resume it:"));
        for question in &run.waiting_for {
            let on = if run.waiting_for.len() > 1 {
                format!(" --on {}", shell_word(&question.conversation))
            } else {
                String::new()
            };
            out(plain(format!("  holdline reply {id} \"your answer\"{on}{place}")));
        }
    }
}

fn oldest_question(run: &RunDetail) -> Option<&str> {
    let asked = |question: &&holdline_engine::Question| {
        question.message.as_ref().map(|message| message.position)
    };
    run.waiting_for.iter().min_by_key(asked).map(|question| question.conversation.as_str())
}

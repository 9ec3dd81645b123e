//! Shows a conversation as it goes, and how it was left.

use std::io::Write;

use anyhow::Result;
use holdline_engine::{Engine, Happened, Level, Message, Sender, Status, Update};

use super::standing::{Standing, Subject};
use crate::Exit;
use crate::args::Shared;
use crate::output::{self, AGENT, BOLD, DIM, NOTICE, err, out, plain, shell_word, styled};

pub struct Screen<'a> {
    shared: &'a Shared,
    engine: &'a Engine,
    /// How much of the timeline has been shown.
    position: i64,
    pub sent: Vec<Message>,
    /// A prompt is on the screen.
    pub is_prompting: bool,
    /// What is reported is the run, even if its work item has steps.
    pub is_about_a_tool: bool,
}

impl<'a> Screen<'a> {
    /// What the item or run has done before is not shown again.
    pub async fn new(shared: &'a Shared, engine: &'a Engine, item_or_run: Option<&str>) -> Self {
        let position = match item_or_run {
            Some(id) => engine.item_of(id).await.map_or(0, |item| item.position),
            None => 0,
        };
        Self { shared, engine, position, sent: vec![], is_prompting: false, is_about_a_tool: false }
    }

    pub fn prompt(&mut self, standing: &Standing) {
        let prompt = match (&standing.awaited[..], &standing.needs_teammate) {
            _ if self.is_prompting => return,
            ([], None) => return,
            ([], Some(step)) => format!("{step} (write as a teammate, or /finish)>"),
            ([_], _) => ">".into(),
            ([first, ..], _) => format!("{first}>"),
        };
        write!(anstream::stderr(), "{} ", styled(BOLD, prompt)).ok();
        self.is_prompting = true;
    }

    fn leave_prompt(&mut self) {
        if std::mem::take(&mut self.is_prompting) {
            err("");
        }
    }

    pub async fn show_news(&mut self, id: &str) -> Result<()> {
        for moment in self.engine.timeline(id, self.position, u32::MAX).await? {
            self.position = moment.position;
            let aside = match &moment.what {
                Happened::Message { message } if message.from == Sender::Agent => {
                    self.leave_prompt();
                    self.show_message(id, message).await?;
                    self.sent.push(message.clone());
                    continue;
                }
                Happened::Log { level: Level::Warn | Level::Error, text } => styled(NOTICE, text),
                Happened::Log { text, .. } => styled(DIM, text),
                Happened::Step { .. } | Happened::Undelivered { .. } => {
                    let (kind, text) = moment.describe();
                    styled(DIM, format!("[{kind}] {text}"))
                }
                _ => continue,
            };
            self.leave_prompt();
            err(aside);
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

    /// Shows all that a single request led to.
    pub async fn end(&mut self, update: Update) -> Result<Exit> {
        self.engine.finish().await;
        if let Some(id) = update.item.as_ref().or(update.run.as_ref().map(|run| &run.id)) {
            self.show_news(id).await?;
        }
        self.report(&update).await
    }

    pub async fn report(&mut self, update: &Update) -> Result<Exit> {
        self.leave_prompt();
        if self.shared.json {
            output::json(update);
        } else {
            self.describe(update).await?;
        }
        let has_failed = update
            .run
            .as_ref()
            .is_some_and(|run| matches!(run.status, Status::Failed | Status::Held));
        Ok(if has_failed { Exit::Failed } else { Exit::Fine })
    }

    async fn describe(&self, update: &Update) -> Result<()> {
        if let Some(item) = update.item.as_ref().filter(|_| !self.is_about_a_tool) {
            let item = self.engine.item(item).await?;
            if !item.steps.is_empty() {
                self.say_how_to_resume(&Subject::Steps(item.id).standing(self.engine).await?);
                return Ok(());
            }
            if item.closed_at.is_some() {
                out(plain(format!(
                    "The work item is closed.\n{:#}",
                    serde_json::Value::from(item.properties)
                )));
                return Ok(());
            }
        }
        let Some(run) = &update.run else { return Ok(()) };
        match (run.status, &run.error) {
            (Status::Completed, _) => out(plain(format!("{:#}", run.output))),
            (Status::Cancelled, _) => out("The run was cancelled."),
            (_, Some(failure)) => output::failure(failure, &self.engine.project_of(&run.id).await?),
            _ => self.say_how_to_resume(&Subject::Run(run.id.clone()).standing(self.engine).await?),
        }
        Ok(())
    }

    fn say_how_to_resume(&self, standing: &Standing) {
        let (id, place) = (shell_word(&standing.item), self.shared.as_options());
        if standing.awaited.is_empty() {
            let why = match (&standing.needs_teammate, standing.wakes_at) {
                (Some(step), _) => format!(
                    "The step {step} needs a teammate, in the console of `holdline serve`. To see why:"
                ),
                (_, Some(time)) => format!(
                    "It is {} until {time}. `holdline serve` keeps its time, and this catches it up:",
                    standing.status
                ),
                _ => format!("It is {}. To see where it stands:", standing.status),
            };
            out(styled(DIM, why));
            return out(plain(format!("  holdline show {id}{place}")));
        }
        out(styled(DIM, "It is waiting. To resume it:"));
        for conversation in &standing.awaited {
            let on = if standing.awaited.len() > 1 {
                format!(" --on {}", shell_word(conversation))
            } else {
                String::new()
            };
            out(plain(format!("  holdline reply {id} \"your answer\"{on}{place}")));
        }
    }
}

//! Gives one event to one run: finds its program, brings that up to date, and takes one step.
//!
//! Every kind of tool is a program with the interface of a sandbox: an event goes in, and
//! commands come out. So waits, nesting, cancelling and the journal are the same for all.

mod digest;
mod reader;
mod relay;
mod resume;
mod shelf;

use std::sync::Arc;
use std::time::Duration;

use holdline_runtime_js::{self as js, Allowance, End, Event, Failure, OpenError, Opened};
use holdline_runtime_js::{Room, Sandbox, Scope, Setup, Step};

pub use resume::Resume;
pub(crate) use shelf::Shelf;

use crate::Result;
use crate::agent::{Agent, Brief, ModelTurn};
use crate::ids::{RunId, RunNo, Seq};
use crate::item::history::{History, JournalEntry};
use crate::item::{Delivery, Item};
use crate::project::{Kind, Tool};
use digest::digest;
use reader::Transcripts;

/// A sandbox can fail through no fault of its script, as when its process is killed.
const ATTEMPTS: usize = 3;
/// Journal entries are read this many at a time.
const PAGE: u32 = 1024;
/// A replay is free, but one that has diverged must not loop for ever.
const REPLAY_SLACK: u32 = 10;

pub(crate) type Program = Box<dyn Sandbox>;

/// What takes the place of the outside world in a test.
pub(crate) trait StandIns: Send + Sync {
    /// A program to run in place of a tool's own.
    fn program(&self, tool: &Tool, run: RunId) -> Option<Program>;

    /// An answer in place of the model's, for an AI tool or step.
    fn model_turn(&self, agent: &Tool) -> Option<Result<ModelTurn, Failure>>;
}

/// All that one step needs. It borrows nothing, so the item can be committed while it runs.
pub(crate) struct Job {
    delivery: Delivery,
    /// Absent for a tool that is not a script.
    setup: Option<Setup>,
    scope: Arc<Scope>,
    allowance: Allowance,
    transcripts: Transcripts,
    cursor: Seq,
    journal: Seq,
    snapshot: Option<Seq>,
    accepted: Seq,
    claimed: Option<Seq>,
}

#[expect(clippy::large_enum_variant, reason = "nearly every one is a step")]
pub(crate) enum Executed {
    Stepped {
        /// Absent if the script never started.
        program: Option<Program>,
        entry: JournalEntry,
        step: Step,
        replayed: Replayed,
        /// The position of the message that the delivery had a claim on.
        claimed: Option<Seq>,
    },
    Diverged(Failure),
}

/// How much of its journal a program was given before a step, and the running time that took.
pub(crate) enum Replayed {
    Nothing,
    SinceSnapshot(Duration),
    All(Duration),
}

/// How a step gets its program.
pub(crate) enum Source {
    /// One that has had every earlier event.
    Live(Program),
    /// One that has had none.
    Fresh(Program),
    /// A new sandbox, in this room or else the next that is free.
    Sandbox(Option<Room>),
}

enum Stopped {
    Refused(Failure),
    Diverged(Failure),
    Error(crate::Error),
}

impl<E: Into<crate::Error>> From<E> for Stopped {
    fn from(error: E) -> Self {
        Self::Error(error.into())
    }
}

/// The program of a tool that is not a script.
pub(crate) fn built_in(item: &Item, run: RunNo) -> Option<Program> {
    match item.definition(run).1.kind() {
        Kind::Code => None,
        Kind::Agent => Some(Box::new(Agent::new(Brief::of(item, run)))),
        Kind::Http(_) | Kind::Function => Some(Box::new(relay::Relay)),
    }
}

/// An agent as it stood when it asked for a model call, rebuilt from its run's journal.
pub(crate) async fn replay_agent(brief: Brief, history: History, run: RunNo) -> Result<Box<Agent>> {
    let journal = history.journal(run, 0, Seq::MAX, u32::MAX).await?;
    let readable = brief.threads.iter().map(|thread| thread.conversation).collect();
    let horizon = journal.last().map_or(0, |(_, entry)| entry.cursor);
    let mut transcripts = Transcripts::new(history, readable, horizon);
    let mut agent = Box::new(Agent::new(brief));
    for (_, entry) in journal {
        transcripts.cursor = entry.cursor;
        agent.take(&entry.event, &mut transcripts).await?;
    }
    Ok(agent)
}

impl Job {
    pub fn new(item: &Item, delivery: Delivery) -> Self {
        let (run, (project, tool)) = (item.run(delivery.run), item.definition(delivery.run));
        let setup = tool.script.clone().map(|script| Setup {
            script,
            runtime: project.runtime_of(tool),
            seed: run.seed,
            time_zone: project.time_zone().into(),
            limits: project.limits_of(tool).sandbox(),
        });
        let readable = run.bindings.iter().map(|(_, conversation)| *conversation).collect();
        let cursor = run.cursor.max(delivery.id);
        Self {
            setup,
            scope: run.scope.get_or_init(|| item.scope(delivery.run).into()).clone(),
            allowance: item.allowance(&delivery),
            transcripts: Transcripts::new(item.history.clone(), readable, cursor),
            cursor,
            journal: run.journal,
            snapshot: run.snapshot,
            accepted: if run.accepting { run.journal } else { run.accepted },
            claimed: None,
            delivery,
        }
    }

    fn history(&self) -> &History {
        &self.transcripts.history
    }

    /// What only some steps need is boxed, as the whole future is copied for each.
    pub async fn execute(mut self, mut source: Source) -> Result<Executed> {
        if let (Some((conversation, claim)), &Event::Resolve(call, _)) =
            (self.delivery.claim, &*self.delivery.event)
        {
            let (position, message) = Box::pin(self.history().claimed(conversation, claim)).await?;
            self.delivery.event = Event::Resolve(call, message.content.answer().into()).into();
            self.claimed = Some(position);
        }
        for attempt in 1.. {
            match self.attempt(std::mem::replace(&mut source, Source::Sandbox(None))).await {
                Ok(executed) => return Ok(executed),
                Err(Stopped::Diverged(why)) => return Ok(Executed::Diverged(why)),
                Err(Stopped::Refused(failure)) => {
                    return Ok(self.stepped(
                        None,
                        Step { end: Some(failure.into()), ..Step::default() },
                        Replayed::Nothing,
                    ));
                }
                Err(Stopped::Error(error)) if attempt == ATTEMPTS || self.setup.is_none() => {
                    return Err(error);
                }
                Err(Stopped::Error(error)) => tracing::warn!(%error, "trying a step again"),
            }
        }
        unreachable!("the last attempt returns")
    }

    async fn attempt(&mut self, source: Source) -> Result<Executed, Stopped> {
        let (mut program, replay_after) = match source {
            Source::Live(program) => (program, self.journal),
            Source::Fresh(program) => (program, 0),
            Source::Sandbox(room) => Box::pin(self.open(room)).await?,
        };
        let replayed = match replay_after {
            after if after >= self.journal => Replayed::Nothing,
            0 => Replayed::All(Box::pin(self.replay(&mut program, 0)).await?),
            after => Replayed::SinceSnapshot(Box::pin(self.replay(&mut program, after)).await?),
        };
        let Delivery { run, ref event, apart, .. } = self.delivery;
        let event = self.history().whole_event(run, event, apart).await?;
        let delivery = js::Delivery {
            event: &event,
            at: self.delivery.at,
            scope: &self.scope,
            answers: &[],
            allowance: self.allowance,
        };
        self.transcripts.cursor = self.cursor;
        let step = program.deliver(delivery, &mut self.transcripts).await?;
        Ok(self.stepped(Some(program), step, replayed))
    }

    fn stepped(&self, program: Option<Program>, mut step: Step, replayed: Replayed) -> Executed {
        let (event, answers) = (self.delivery.event.clone(), std::mem::take(&mut step.answers));
        let entry = JournalEntry {
            at: self.delivery.at,
            cursor: self.cursor,
            event,
            apart: self.delivery.apart,
            answers,
            digest: digest(&step),
        };
        Executed::Stepped { program, entry, step, replayed, claimed: self.claimed }
    }

    /// Also gives the position after which the journal must be replayed.
    async fn open(&self, room: Option<Room>) -> Result<(Program, Seq), Stopped> {
        let setup = self.setup.as_ref().expect("only a script needs a sandbox");
        let room = match room {
            Some(room) => room,
            None => Room::reserve(setup.limits.memory).await,
        };
        let snapshot = match self.snapshot {
            Some(seq) => self.history().snapshot(self.delivery.run, seq).await?,
            None => None,
        };
        match js::open(setup, room, snapshot.as_deref()).await {
            Ok(Opened::Restored(sandbox)) => Ok((sandbox, self.snapshot.unwrap_or_default())),
            Ok(Opened::Fresh(sandbox)) => Ok((sandbox, 0)),
            Err(OpenError::Script(failure)) if self.journal == 0 => Err(Stopped::Refused(failure)),
            Err(OpenError::Script(failure)) => {
                Err(diverged(&format!("its script no longer compiles ({failure})")))
            }
            Err(OpenError::Fault(fault)) => Err(fault.into()),
        }
    }

    /// Gives the running time that it took.
    async fn replay(&mut self, program: &mut Program, mut after: Seq) -> Result<Duration, Stopped> {
        let cpu =
            self.setup.as_ref().map_or(Duration::ZERO, |setup| setup.limits.cpu * REPLAY_SLACK);
        let allowance = Allowance { cpu, log: 0, ..self.allowance };
        let mut took = Duration::ZERO;
        while after < self.journal {
            let page = self.history().journal(self.delivery.run, after, self.journal, PAGE).await?;
            after = page.last().ok_or_else(|| diverged("the end of its journal is missing"))?.0;
            for (seq, entry) in page {
                let delivery = js::Delivery {
                    event: &entry.event,
                    at: entry.at,
                    scope: &self.scope,
                    answers: &entry.answers,
                    allowance,
                };
                self.transcripts.cursor = entry.cursor;
                let step = program.deliver(delivery, &mut self.transcripts).await?;
                took += step.cpu;
                let now = digest(&step);
                if let Some(End::Failed { failure, .. }) = step.end {
                    return Err(diverged(&format!(
                        "it failed where it had not before ({failure})"
                    )));
                } else if now.0 != entry.digest.0 {
                    return Err(diverged("it made other calls than before"));
                } else if now.1 != entry.digest.1 && seq > self.accepted {
                    return Err(diverged(
                        "it made the same calls with other arguments; retry with `accept` to go on",
                    ));
                }
            }
        }
        Ok(took)
    }
}

fn diverged(how: &str) -> Stopped {
    Stopped::Diverged(Failure::new(
        "replay_diverged",
        format!("the run is held, because on replay {how}"),
    ))
}

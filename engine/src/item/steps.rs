//! Carries out what a run asked for in one step.

use std::time::Duration;

use holdline_runtime_js::{Allowance, Command, End, Event, Failure, Json, Level, LogLine, Step};
use serde_json::Value;

use super::history::{JournalEntry, Note};
use super::run::{Caller, Ending, Run};
use super::tasks::Job;
use super::{Alarm, Delivery, Item, settlement};
use crate::agent::{MODEL_CALL, UPDATE_ITEM};
use crate::ids::{RunNo, Seq};
use crate::project::Kind;

/// A run's log is cut here.
const LOG_BYTES: usize = 1 << 20;

/// What came of a call, within the step that made it.
pub(super) enum Called {
    /// A later event settles it.
    Pending,
    Settled(Result<Value, Failure>),
}

impl Item {
    /// What is left of a run's limits for a delivery.
    pub fn allowance(&self, delivery: &Delivery) -> Allowance {
        let (run, limits) = (self.run(delivery.run), self.limits(delivery.run));
        let used = Duration::from_micros(if delivery.same_turn { run.turn_cpu } else { 0 });
        Allowance {
            cpu: limits.cpu.0.saturating_sub(used),
            calls: limits.calls,
            bytes: limits.journal.0,
            log: LOG_BYTES.saturating_sub(run.log_bytes),
        }
    }

    /// Takes the first delivery out of the inbox, given the step that it led to, and the position
    /// of any message that it had a claim on.
    pub fn apply(&mut self, entry: &JournalEntry, step: Step, claimed: Option<Seq>) {
        let delivery = self.state.inbox.pop_front().expect("the step was for this delivery");
        let number = delivery.run;
        self.state.cause = delivery.cause;
        self.add_to_journal(number, entry);
        if let Some(((conversation, claim), message)) = delivery.claim.zip(claimed) {
            self.state.conversations[conversation].unclaimed.found(claim, message);
        }

        let run = self.run_mut(number);
        let cpu = step.cpu.as_micros() as u64;
        run.replay_cpu += cpu;
        run.turn_cpu = cpu + if delivery.same_turn { run.turn_cpu } else { 0 };
        run.pending -= usize::from(!matches!(*delivery.event, Event::Start(_)));

        let obeyed = self.obey_all(&delivery, step.commands);
        match (obeyed, step.end) {
            (Err(breach), _) => self.end(number, Ending::Failed(breach)),
            (_, Some(End::Failed { mut failure, missing_tool })) => {
                if let Some(name) = missing_tool {
                    failure.message =
                        format!("{}: {}", failure.message, self.why_absent(number, &name));
                }
                self.end(number, Ending::Failed(failure));
            }
            // A call that was refused at once must first have its chance to fail the run.
            (_, Some(End::Returned(output)))
                if !self
                    .rest_of_turn(number)
                    .any(|next| matches!(*next.event, Event::Reject(..))) =>
            {
                self.warn_of_unfinished_calls(number);
                self.complete(number, output);
            }
            _ => match self.reason_to_stop(number) {
                Some(failure) => self.end(number, Ending::Failed(failure)),
                None if self.rest_of_turn(number).next().is_none() => {
                    self.run_mut(number).turn_cpu = 0
                }
                None => {}
            },
        }
    }

    fn rest_of_turn(&self, run: RunNo) -> impl Iterator<Item = &Delivery> {
        self.state
            .inbox
            .iter()
            .take_while(move |delivery| delivery.same_turn && delivery.run == run)
    }

    fn reason_to_stop(&self, number: RunNo) -> Option<Failure> {
        let (run, limits) = (self.run(number), self.limits(number));
        if run.pending == 0 {
            Some(Failure::new(
                "never_settles",
                "the script awaits a promise that no call or timer can settle",
            ))
        } else if run.journal_bytes > limits.journal.0 {
            Some(Failure::journal_full())
        } else {
            (Duration::from_micros(run.turn_cpu) > limits.cpu.0)
                .then(|| limits.sandbox().out_of_cpu())
        }
    }

    /// Stops at the first breach of a limit.
    fn obey_all(&mut self, delivery: &Delivery, commands: Vec<Command>) -> Result<(), Failure> {
        let run = delivery.run;
        let mut settled_at = self.rest_of_turn(run).count();
        let mut commands = commands.into_iter().peekable();
        while let Some(command) = commands.next() {
            match command {
                Command::Log(line) => {
                    let mut lines = vec![line];
                    while let Some(Command::Log(line)) =
                        commands.next_if(|next| matches!(next, Command::Log(_)))
                    {
                        lines.push(line);
                    }
                    self.log(run, lines);
                }
                Command::SetTimer { id, due } => {
                    self.count_call(run)?;
                    let replaced = self.state.timers.set(run, Alarm::Script(id), due);
                    self.run_mut(run).pending -= usize::from(replaced);
                }
                Command::ClearTimer(id) => self.clear_timer(run, id),
                Command::Call { id, tool, input } => {
                    self.count_call(run)?;
                    if let Called::Settled(result) = self.call(delivery, id, &tool, &input)? {
                        let next = self.delivery(run, settlement(id, result));
                        let next = Delivery {
                            at: delivery.at,
                            same_turn: true,
                            by_timer: delivery.by_timer,
                            ..next
                        };
                        self.state.inbox.insert(settled_at, next);
                        settled_at += 1;
                    }
                }
            }
        }
        Ok(())
    }

    fn count_call(&mut self, run: RunNo) -> Result<(), Failure> {
        let root = self.root(run);
        self.run_mut(run).pending += 1;
        self.run_mut(root).calls += 1;
        let allowed = self.limits(root).calls;
        if self.run(root).calls > allowed { Err(Failure::too_many_calls()) } else { Ok(()) }
    }

    fn clear_timer(&mut self, run: RunNo, id: u32) {
        // While a run was held, its timer may have come due behind the event that clears it.
        let has_fired = |delivery: &Delivery| {
            delivery.run == run && matches!(*delivery.event, Event::Timer(fired) if fired == id)
        };
        let cleared = self.state.timers.clear(run, Alarm::Script(id))
            || self
                .state
                .inbox
                .iter()
                .position(has_fired)
                .and_then(|index| self.state.inbox.remove(index))
                .is_some();
        self.run_mut(run).pending -= usize::from(cleared);
    }

    fn call(
        &mut self,
        delivery: &Delivery,
        call: u32,
        name: &str,
        input: &Json,
    ) -> Result<Called, Failure> {
        let run = delivery.run;
        let tool = self.definition(run).1;
        match (tool.kind(), name) {
            (Kind::Http(_) | Kind::Function, _) => {
                self.add_task(run, Job::Call(call));
                return Ok(Called::Pending);
            }
            (Kind::Agent, MODEL_CALL) => {
                self.run_mut(run).saw = self.run(run).cursor;
                self.add_task(run, Job::Model(call));
                return Ok(Called::Pending);
            }
            (Kind::Agent, UPDATE_ITEM) => {
                return Ok(Called::Settled(self.update_item(&input.value())));
            }
            _ => {}
        }
        if let Some(conversation) = self.send_target(run, name) {
            return self.send(delivery, call, conversation, input);
        }
        let Some(key) = tool.links.get(name).cloned() else {
            return Err(Failure::new("script_error", self.why_absent(run, name)));
        };
        let (root, depth) =
            self.run(run).caller.map_or((run, 2), |caller| (caller.root, caller.depth + 1));
        let allowed = self.limits(run).depth.min(self.limits(root).depth);
        if depth > allowed {
            let message =
                format!("calling {name} would nest tools more than {allowed} deep (limits.depth)");
            return Err(Failure::new("depth_limit", message));
        }
        let input = input.parse().map_err(|error| {
            Failure::new("script_error", format!("the input of {name} can't be read: {error}"))
        })?;
        let (revision, reach) = (self.run(run).revision.clone(), self.run(run).reach.clone());
        self.start_run(
            Run {
                revision,
                tool: key,
                caller: Some(Caller { run, call, root, depth }),
                reach,
                ..Run::default()
            },
            input,
        );
        Ok(Called::Pending)
    }

    fn log(&mut self, number: RunNo, mut lines: Vec<LogLine>) {
        let run = self.run_mut(number);
        let had_room = run.log_bytes < LOG_BYTES;
        run.log_bytes += lines.iter().map(LogLine::size).sum::<usize>();
        if had_room && run.log_bytes >= LOG_BYTES {
            lines.push(LogLine {
                level: Level::Warn,
                text: "The log is cut here, at 1 MiB.".into(),
            });
        }
        let seq = self.next_seq();
        self.history.add_note(seq, &Note::Log { at: self.now, run: number, lines });
    }

    fn warn_of_unfinished_calls(&mut self, run: RunNo) {
        if self.run(run).pending == 0 {
            return;
        }
        let children = self
            .state
            .runs
            .range(run + 1..)
            .filter(|(_, child)| child.caller.is_some_and(|caller| caller.run == run));
        let calls =
            children.map(|(child, _)| format!("the call to {}", self.definition(*child).1.name));
        let waited_on = self
            .state
            .conversations
            .iter()
            .filter(|conversation| conversation.waits.iter().any(|wait| wait.run == run));
        let unfinished: std::collections::BTreeSet<String> = calls
            .chain(waited_on.map(|conversation| format!("the wait on {}", conversation.name)))
            .collect();
        let warning = |what| LogLine {
            level: Level::Warn,
            text: format!(
                "The script returned with {what} unfinished, which ended it. Is an await missing?"
            ),
        };
        if !unfinished.is_empty() {
            self.log(run, unfinished.into_iter().map(warning).collect());
        }
    }
}

//! The host's side of the prelude's `host(name, ...args)`, for every runtime.
//!
//! A script that took over its engine could send anything here, so nothing is taken on trust.

use std::borrow::Cow;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::value::{Error as NameError, StrDeserializer};

use crate::message::append;
use crate::script::locate;
use crate::{Allowance, Command, Delivery, End, Event, Failure, Json, Level, Limits, LogLine};
use crate::{MAX_DEPTH, Step, web};

/// The longest error message that is kept, in bytes.
const MAX_MESSAGE: usize = 16 << 10;

/// The result of a call to the host.
pub(crate) enum Answer {
    Nothing,
    Text(String),
    Bytes(Vec<u8>),
    /// The runtime passes this request to the [`crate::Reader`], and returns its text.
    Read(String),
    /// The run has ended; the runtime stops the script at once.
    Halt,
}

/// Collects one step of a script.
pub(crate) struct Bridge {
    file: String,
    seed: u128,
    time_zone: String,
    limits: Limits,
    left: Allowance,
    /// On a replay, what the host answered the first time.
    recorded: std::vec::IntoIter<String>,
    step: Step,
}

impl Bridge {
    pub fn new(file: &str, seed: u128, time_zone: &str, limits: Limits) -> Self {
        let left = Allowance { cpu: limits.cpu, calls: 0, bytes: 0, log: 0 };
        let (file, time_zone) = (file.into(), time_zone.into());
        Self {
            file,
            seed,
            time_zone,
            limits,
            left,
            recorded: Default::default(),
            step: Step::default(),
        }
    }

    /// Begins a step, and adds the arguments for the prelude's `deliver` to a message.
    pub fn begin(&mut self, delivery: Delivery, message: &mut Vec<u8>) {
        self.left = delivery.allowance;
        self.recorded = Vec::from(delivery.answers).into_iter();
        match delivery.event {
            Event::Start(input) => append(message, &["start", &json(delivery.scope), input.text()]),
            Event::Resolve(id, value) => {
                append(message, &["resolve", &id.to_string(), value.text()])
            }
            Event::Reject(id, why) => append(message, &["reject", &id.to_string(), &json(why)]),
            Event::Timer(id) => append(message, &["timer", &id.to_string()]),
        }
    }

    /// Ends the step. `stopped` is why the runtime cut it short, unless [`Answer::Halt`] was.
    pub fn finish(&mut self, stopped: Option<Failure>) -> Step {
        let mut step = std::mem::take(&mut self.step);
        step.end = step.end.or(stopped.map(End::from));
        step
    }

    pub fn call(&mut self, fields: &[&[u8]]) -> Answer {
        self.dispatch(fields).unwrap_or_else(|failure| {
            self.step.end = Some(failure.into());
            Answer::Halt
        })
    }

    fn dispatch(&mut self, fields: &[&[u8]]) -> Result<Answer, Failure> {
        match *fields {
            [b"call", id, tool, input] => {
                self.spend_call(tool.len() + input.len())?;
                let (id, tool) = (number(id)?, text(tool)?.to_owned());
                let input = self.value(input, Json::of_text, || format!("the input of {tool}"))?;
                self.step.commands.push(Command::Call { id, tool, input });
            }
            [b"setTimer", id, due] => {
                self.spend_call(0)?;
                self.step.commands.push(Command::SetTimer { id: number(id)?, due: number(due)? });
            }
            [b"clearTimer", id] => {
                self.spend_bytes(size_of::<Command>())?;
                self.step.commands.push(Command::ClearTimer(number(id)?));
            }
            [b"log", level, line] => self.log(text(level)?, text(line)?)?,
            [b"read", request] => return Ok(Answer::Read(text(request)?.into())),
            [b"random", offset, length] => return self.random(number(offset)?, number(length)?),
            [b"locale", request] => return self.locale(text(request)?),
            [b"web", ref request @ ..] => return web::answer(request, self.limits),
            [b"return", output] => {
                let parse = |text: &str| serde_json::from_str(text);
                let output = self.value(output, parse, || "the output".into())?;
                self.step.end = Some(End::Returned(output));
            }
            [b"throw", code, message, stack, missing_tool] => {
                let mut failure =
                    Failure::new(cut(text(code)?, 64), cut(text(message)?, MAX_MESSAGE));
                failure.location = locate(&self.file, text(stack)?);
                let missing_tool =
                    Some(cut(text(missing_tool)?, 256)).filter(|name| !name.is_empty());
                self.step.end =
                    Some(End::Failed { failure, missing_tool: missing_tool.map(Into::into) });
                return Ok(Answer::Halt);
            }
            _ => return Err(malformed()),
        }
        Ok(Answer::Nothing)
    }

    fn spend_call(&mut self, bytes: usize) -> Result<(), Failure> {
        self.left.calls = self.left.calls.checked_sub(1).ok_or_else(Failure::too_many_calls)?;
        self.spend_bytes(bytes)
    }

    fn spend_bytes(&mut self, bytes: usize) -> Result<(), Failure> {
        self.left.bytes = self.left.bytes.checked_sub(bytes).ok_or_else(Failure::journal_full)?;
        Ok(())
    }

    fn value<T>(
        &self,
        json: &[u8],
        parse: impl Fn(&str) -> serde_json::Result<T>,
        what: impl Fn() -> String,
    ) -> Result<T, Failure> {
        if json.len() > self.limits.value {
            return Err(Failure::too_large(&what(), "value", self.limits.value));
        }
        if is_too_deep(json) {
            return Err(Failure::too_deep(&what()));
        }
        parse(&mend_surrogates(text(json)?)).map_err(|_| malformed())
    }

    fn log(&mut self, level: &str, line: &str) -> Result<(), Failure> {
        if self.left.log > 0 {
            let level = Level::deserialize(StrDeserializer::<NameError>::new(level));
            let text = cut(line, self.left.log).into();
            self.step
                .commands
                .push(Command::Log(LogLine { level: level.map_err(|_| malformed())?, text }));
            self.left.log = self.left.log.saturating_sub(line.len() + 1);
        }
        Ok(())
    }

    /// Upgrades change locale and zone data, so each answer is kept for replays.
    fn locale(&mut self, request: &str) -> Result<Answer, Failure> {
        let recorded = self.recorded.next();
        let answer = recorded.unwrap_or_else(|| holdline_locale::answer(&self.time_zone, request));
        self.spend_bytes(answer.len() + size_of::<String>())?;
        self.step.answers.push(answer.clone());
        Ok(Answer::Text(answer))
    }

    /// Part of an endless stream of bytes that only the seed determines.
    fn random(&self, offset: u64, length: usize) -> Result<Answer, Failure> {
        if length > self.limits.memory {
            return Err(self.limits.out_of_memory());
        }
        let mut hasher = blake3::Hasher::new_derive_key("holdline script randomness");
        let mut stream = hasher.update(&self.seed.to_le_bytes()).finalize_xof();
        stream.set_position(offset);
        let mut bytes = vec![0; length];
        stream.fill(&mut bytes);
        Ok(Answer::Bytes(bytes))
    }
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("keys are strings")
}

/// Whether JSON text has arrays and objects nested deeper than a value may.
fn is_too_deep(json: &[u8]) -> bool {
    let (mut depth, mut is_in_string, mut bytes) = (0usize, false, json.iter());
    while let Some(byte) = bytes.next().filter(|_| depth <= MAX_DEPTH) {
        match (byte, is_in_string) {
            (b'"', _) => is_in_string = !is_in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    depth > MAX_DEPTH
}

pub(crate) fn malformed() -> Failure {
    Failure::new("script_error", "the sandbox sent a malformed request")
}

pub(crate) fn text(field: &[u8]) -> Result<&str, Failure> {
    str::from_utf8(field).map_err(|_| malformed())
}

pub(crate) fn number<T: FromStr>(field: &[u8]) -> Result<T, Failure> {
    text(field)?.parse().map_err(|_| malformed())
}

fn cut(text: &str, bytes: usize) -> &str {
    &text[..text.ceil_char_boundary(bytes)]
}

/// `JSON.stringify` writes `\ud…` for half a surrogate pair and nothing else. Rust can't hold one.
fn mend_surrogates(json: &str) -> Cow<'_, str> {
    if !json.contains("\\ud") {
        return json.into();
    }
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some((before, escape)) = rest.split_once('\\') {
        let (kept, length) = match escape.as_bytes() {
            [b'u', b'd', ..] => ("\u{FFFD}", 5),
            [b'\\', ..] => ("\\\\", 1),
            _ => ("\\", 0),
        };
        mended.extend([before, kept]);
        rest = escape.get(length..).unwrap_or_default();
    }
    (mended + rest).into()
}

//! Turns a user's source, in either form, into one function.
//!
//! The WASM guest's parser decides this for every runtime, so they agree on what a script means.

use std::sync::Arc;

use tokio::sync::OnceCell;

use crate::{Failure, Limits, Location, OpenError, Room, wasm};

/// Every wrapper opens on the source's first line, and is padded to this many columns.
const WRAPPER_WIDTH: usize = 32;

/// A tool's source. It is compiled on first use, and once.
#[derive(Debug)]
pub struct Script {
    file: String,
    source: String,
    compiled: OnceCell<Compiled>,
}

/// An expression for an async function, which takes `getInput` and runs the tool.
#[derive(Debug)]
pub(crate) struct Compiled {
    pub bytecode: Arc<[u8]>,
    pub loaded: wasm::loaded::Cache,
    #[cfg(feature = "v8")]
    pub text: String,
}

impl Script {
    /// `file` is the name that errors point to.
    pub fn new(file: impl Into<String>, source: impl Into<String>) -> Self {
        Self { file: file.into(), source: source.into(), compiled: OnceCell::new() }
    }

    /// The name that errors point to.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The text as the user wrote it.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// Finds any syntax error, without running the script.
    pub async fn check(&self, limits: Limits) -> Result<(), OpenError> {
        self.compiled(limits, &Room::reserve(limits.memory).await).await.map(drop)
    }

    pub(crate) async fn compiled(
        &self,
        limits: Limits,
        room: &Room,
    ) -> Result<&Compiled, OpenError> {
        let compile = || Box::pin(self.compile(limits, room));
        self.compiled.get_or_try_init(compile).await.map_err(|error| match error {
            OpenError::Script(failure) => self.within_source(failure).into(),
            fault => fault,
        })
    }

    async fn compile(&self, limits: Limits, room: &Room) -> Result<Compiled, OpenError> {
        let source = match self.source.strip_prefix("#!") {
            Some(rest) => &format!("//{rest}"),
            None => &self.source,
        };
        let (open, close) = match lone_function(source, limits, room).await? {
            Some("") => ("const $tool =", ";return $tool(arguments[0]())".into()),
            Some(name) => ("", format!(";return {name}(arguments[0]())")),
            None => ("", String::new()),
        };
        let open = format!("(async function(){{{open}");
        let text = format!("{open:WRAPPER_WIDTH$}{source}\n{close}}})");
        let (bytecode, function) = wasm::evaluate(&self.file, &text, limits, room).await?;
        if function != text[1..text.len() - 1] {
            let mut failure = Failure::new("syntax_error", "SyntaxError: unmatched '}'");
            failure.location = Some(self.end());
            return Err(failure.into());
        }
        Ok(Compiled {
            bytecode: bytecode.into(),
            loaded: Default::default(),
            #[cfg(feature = "v8")]
            text,
        })
    }

    /// An error that the parser finds only in the wrapper is about the end of the source.
    fn within_source(&self, mut failure: Failure) -> Failure {
        let end = self.end();
        if failure.location.as_ref().is_some_and(|location| location.line > end.line) {
            failure.message = "SyntaxError: unexpected end of the script; \
                               check that its brackets, braces and quotes are in pairs"
                .into();
            failure.location = Some(end);
        }
        failure
    }

    fn end(&self) -> Location {
        let lines = self.source.trim_end().split('\n');
        let (index, last) = lines.enumerate().last().unwrap_or_default();
        Location { file: self.file.clone(), line: index + 1, column: last.chars().count() + 1 }
    }
}

/// If the source is just one async function, its name, which may be empty.
async fn lone_function<'a>(
    source: &'a str,
    limits: Limits,
    room: &Room,
) -> Result<Option<&'a str>, OpenError> {
    let code = skip_blank(source);
    let name = match async_function_name(code) {
        Some(name) if !name.is_empty() => name,
        // No function body can start with a nameless function.
        other => return Ok(other),
    };
    // The declaration is hoisted, so this gives its text and runs nothing.
    let probe = format!("(function(){{return {name};{code}\n}})()");
    match wasm::evaluate("", &probe, limits, room).await {
        Ok((_, function)) => Ok(code
            .strip_prefix(&function)
            .filter(|rest| skip_blank(rest).is_empty())
            .and(Some(name))),
        Err(OpenError::Script(_)) => Ok(None),
        Err(fault) => Err(fault),
    }
}

fn async_function_name(code: &str) -> Option<&str> {
    let after_async = code.strip_prefix("async").filter(|rest| rest.starts_with([' ', '\t']))?;
    let name = after_async.trim_start().strip_prefix("function")?.split_once('(')?.0.trim();
    name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '$')).then_some(name)
}

/// Skips white space, comments, empty statements and a "use strict" directive.
fn skip_blank(mut code: &str) -> &str {
    loop {
        code = code.trim_start_matches(|c: char| c.is_whitespace() || c == ';');
        code = if let Some(comment) = code.strip_prefix("//") {
            comment.split_once(['\n', '\r']).unwrap_or_default().1
        } else if let Some((_, rest)) = code.strip_prefix("/*").and_then(|c| c.split_once("*/")) {
            rest
        } else if code.starts_with("\"use strict\"") || code.starts_with("'use strict'") {
            &code["'use strict'".len()..]
        } else {
            return code;
        };
    }
}

/// The innermost place in `file` that a stack trace names.
pub(crate) fn locate(file: &str, stack: &str) -> Option<Location> {
    let mut frames = stack.lines().filter(|line| line.trim_start().starts_with("at "));
    frames.find_map(|frame| {
        let (rest, column) = frame.trim_end_matches(')').rsplit_once(':')?;
        let (rest, line) = rest.rsplit_once(':')?;
        rest.strip_suffix(file).filter(|before| before.ends_with([' ', '(']))?;
        let (line, column): (usize, usize) = (line.parse().ok()?, column.parse().ok()?);
        let column = if line == 1 { column.saturating_sub(WRAPPER_WIDTH) } else { column };
        Some(Location { file: file.into(), line, column: column.max(1) })
    })
}

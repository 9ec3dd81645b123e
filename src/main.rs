//! The `holdline` command.

mod args;
mod author;
mod chat;
mod inspect;
mod mcp;
mod output;
mod serve;
mod test;

use std::process::ExitCode;

use clap::Parser;
use holdline_engine::{Error, ErrorKind};

use tokio::runtime::Builder;

use args::{Args, Command};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The exit status.
#[derive(Clone, Copy)]
enum Exit {
    /// A run completed or is waiting, or the command did its job.
    Fine = 0,
    /// A run or a test failed, or the database couldn't be used.
    Failed = 1,
    /// The usage or the definitions are wrong.
    Wrong = 2,
}

fn main() -> ExitCode {
    let exit = run(Args::parse()).unwrap_or_else(|error| {
        output::error(&format!("{error:#}"));
        match error.downcast_ref() {
            Some(Error { kind: ErrorKind::Unavailable, .. }) => Exit::Failed,
            _ => Exit::Wrong,
        }
    });
    ExitCode::from(exit as u8)
}

fn run(Args { shared, command }: Args) -> anyhow::Result<Exit> {
    // One thread starts sooner, and is all that a single request can use.
    let mut runtime = if matches!(command, Command::Serve(_)) {
        Builder::new_multi_thread()
    } else {
        Builder::new_current_thread()
    };
    let runtime = runtime.enable_all().build()?;
    match command {
        Command::Run(args) => runtime.block_on(chat::run(&shared, args)),
        Command::Reply(args) => runtime.block_on(chat::reply(&shared, args)),
        Command::Try(args) => runtime.block_on(chat::try_it(&shared, args)),
        Command::List(args) => runtime.block_on(inspect::list(&shared, args)),
        Command::Show(args) => runtime.block_on(inspect::show(&shared, args)),
        Command::Cancel { id } => runtime.block_on(inspect::cancel(&shared, &id)),
        Command::Retry { id, accept } => runtime.block_on(chat::retry(&shared, &id, accept)),
        Command::Test(args) => test::test(&shared, args),
        Command::Serve(args) => runtime.block_on(serve::serve(&shared, args)),
        Command::Mcp(args) => mcp::serve(runtime, &shared, args),
        Command::Deploy => runtime.block_on(serve::deploy(&shared)),
        Command::Keys { command } => runtime.block_on(serve::keys(&shared, command)),
        Command::Backup { file } => runtime.block_on(serve::backup(&shared, &file)),
        Command::Copy { to } => runtime.block_on(serve::copy(&shared, &to)),
        Command::Init { folder } => author::init(&shared, folder),
        Command::Check => runtime.block_on(author::check(&shared)),
        Command::Types => author::types(&shared),
    }
}

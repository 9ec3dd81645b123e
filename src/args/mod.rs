//! The command line.

mod shared;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand};
use holdline_engine::{Runtime, Status, read_text};
use holdline_server::Scope;
use serde_json::Value;
use tracing::level_filters::LevelFilter;

pub use shared::is_project;

const DEFAULT_ADDRESS: &str = "127.0.0.1:7411";

/// Sandboxed JavaScript tools that talk to people, and wait durably for their replies.
#[derive(Parser)]
#[command(version)]
pub struct Args {
    #[command(flatten)]
    pub shared: Shared,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Shared options")]
pub struct Shared {
    /// The project's folder
    #[arg(long, global = true, value_name = "DIR", default_value = ".")]
    pub project: PathBuf,
    /// The database [default: .holdline/state.db in the project]
    #[arg(
        long,
        global = true,
        value_name = "PATH_OR_URL",
        env = "HOLDLINE_DB",
        hide_env_values = true
    )]
    pub db: Option<PathBuf>,
    /// The sandbox for scripts whose manifests name none
    #[arg(long, global = true, default_value = "wasm", value_parser = runtime_parser())]
    pub runtime: Runtime,
    /// Print JSON on standard output
    #[arg(long, global = true)]
    pub json: bool,
}

fn runtime_parser() -> impl TypedValueParser<Value = Runtime> {
    PossibleValuesParser::new(["wasm", "v8"]).try_map(|name| {
        let runtime = if name == "v8" { Runtime::V8 } else { Runtime::Wasm };
        runtime
            .is_available()
            .then_some(runtime)
            .ok_or("this build has no V8; build it with `--features v8`")
    })
}

#[derive(Subcommand)]
pub enum Command {
    /// Talk to a tool in the terminal
    Run(RunArgs),
    /// Answer a waiting run, from any later process
    Reply(ReplyArgs),
    /// Run a tool with no work item, and so no conversation
    Try(ToolArgs),
    /// Run the project's tests
    Test(TestArgs),
    /// Serve the API, the hosted chat and the console, and keep time
    Serve(ServeArgs),
    /// Serve the project's tools to an MCP client on standard input and output, and keep time
    Mcp(McpArgs),
    /// List runs, newest first
    List(ListArgs),
    /// Show the timeline of a work item or a run
    Show(ShowArgs),
    /// End a run, or all the runs of a work item
    Cancel {
        /// A work item or a run
        id: String,
    },
    /// Let a held run try again
    Retry {
        /// The run
        id: String,
        /// Go on even though its replay makes the same calls with other arguments
        #[arg(long)]
        accept: bool,
    },
    /// Make a small working project
    Init {
        /// Where [default: the project's folder]
        folder: Option<PathBuf>,
    },
    /// Report every fault in the project's definitions, scripts and tests
    Check,
    /// Write type declarations and schemas, so that editors complete scripts and YAML
    Types,
    /// Make the project the store's current revision
    Deploy,
    /// List, create and revoke API keys
    Keys {
        #[command(subcommand)]
        command: Option<KeysCommand>,
    },
    /// Copy the database to a new file, even while it is being served
    Backup {
        /// Where
        file: PathBuf,
    },
    /// Copy the whole store, waiting runs included, into an empty one. Stop the servers first
    Copy {
        /// A postgres:// URL, or a path
        to: PathBuf,
    },
}

#[derive(Subcommand)]
pub enum KeysCommand {
    /// List the keys
    List,
    /// Make a key, and show it once
    Create {
        /// What it is for
        #[arg(default_value = "")]
        name: String,
        /// A `run` key can't use the Builder API, or delete
        #[arg(long, default_value = "run")]
        #[arg(value_parser = PossibleValuesParser::new(["run", "admin"]).map(|name| if name == "admin" { Scope::Admin } else { Scope::Run }))]
        scope: Scope,
    },
    /// End a key
    Revoke {
        /// Its id, from the list
        id: String,
    },
}

#[derive(clap::Args)]
pub struct ServeArgs {
    /// The address and port
    #[arg(long, default_value = DEFAULT_ADDRESS)]
    pub listen: String,
    /// How much to log; `debug` adds each request, run and turn
    #[arg(long, env = "HOLDLINE_LOG", default_value = "info", value_name = "LEVEL")]
    pub log: LevelFilter,
}

#[derive(clap::Args)]
pub struct McpArgs {
    /// Also let the client read, save, delete and test tools
    #[arg(long)]
    pub builder: bool,
    /// How much to log on standard error
    #[arg(long, env = "HOLDLINE_LOG", default_value = "warn", value_name = "LEVEL")]
    pub log: LevelFilter,
}

#[derive(clap::Args)]
pub struct ToolArgs {
    /// A tool of the project, or the path of a script
    #[arg(value_name = "TOOL_OR_FILE")]
    pub tool: String,
    /// The tool's input
    #[arg(long, value_name = "JSON|@FILE")]
    pub input: Option<String>,
}

#[derive(clap::Args)]
pub struct RunArgs {
    /// A tool of the project, or the path of a script [default: the project's steps]
    #[arg(value_name = "TOOL_OR_FILE")]
    pub tool: Option<String>,
    /// The tool's input, or for the steps the first values of the properties
    #[arg(long, value_name = "JSON|@FILE")]
    pub input: Option<String>,
    /// The work item, which is made if it isn't there [default: a new one]
    #[arg(long, value_name = "ID")]
    pub item: Option<String>,
    /// Read no replies: leave the run waiting at its first pause
    #[arg(long)]
    pub detach: bool,
}

#[derive(clap::Args)]
pub struct ReplyArgs {
    /// The work item
    pub item: String,
    /// What the person says
    #[arg(allow_hyphen_values = true, required_unless_present = "form")]
    pub text: Option<String>,
    /// The conversation, if several are waiting
    #[arg(long, value_name = "CONVERSATION")]
    pub on: Option<String>,
    /// An id for the message. Sending it again has no effect
    #[arg(long)]
    pub id: Option<String>,
    /// Values for the open question's form
    #[arg(long, value_name = "JSON|@FILE")]
    pub form: Option<String>,
}

#[derive(clap::Args)]
pub struct TestArgs {
    /// A project, or a file or folder in one [default: the whole project]
    pub path: Option<PathBuf>,
    /// Only tests whose name or file contains this
    #[arg(long, value_name = "TEXT")]
    pub filter: Option<String>,
    /// Also write a JUnit report
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Run again whenever a file changes
    #[arg(long)]
    pub watch: bool,
    /// Let calls that aren't mocked leave the machine
    #[arg(long)]
    pub live: bool,
}

#[derive(clap::Args)]
pub struct ListArgs {
    /// Only runs that are running, waiting, completed, failed, cancelled or held
    #[arg(long)]
    pub status: Option<Status>,
    /// Only runs of this tool
    #[arg(long)]
    pub tool: Option<String>,
    /// The most to list
    #[arg(long, default_value_t = 100)]
    pub limit: u32,
}

#[derive(clap::Args)]
pub struct ShowArgs {
    /// A work item or a run
    pub id: String,
    /// Write the run out as a test, for tools/NAME.test.yaml
    #[arg(long)]
    pub as_test: bool,
}

pub fn json_argument(option: &str, argument: &str) -> Result<Value> {
    let text = match argument.strip_prefix('@') {
        Some(path) => {
            &read_text(path.as_ref()).with_context(|| format!("{option}: can't read {path}"))?
        }
        None => argument,
    };
    serde_json::from_str(text).with_context(|| format!("{option} is not valid JSON"))
}

//! Runs sandboxed JavaScript tools that talk to people, and wait durably for their replies.
//!
//! A [`Project`] holds tools. An [`Engine`] starts them and takes people's replies, and keeps all
//! that matters in a [`Store`]. A waiting run is only rows there, so any later process can resume it.
//!
//! ```
//! use holdline_engine::{Engine, Options, Project, Reply, Start, Store};
//!
//! # #[tokio::main] async fn main() -> Result<(), holdline_engine::Error> {
//! let project = Project::of_script("greet", r#"
//!     const name = await tools.add_message_to_enduserconvo({ body: "Name?", waitMode: "waitForReply" });
//!     return `Hello, ${name}`;
//! "#);
//! let engine = Engine::new(Store::in_memory()?, Options::default());
//!
//! let asked = engine.start(&project, Start::tool("greet")).await?;
//! assert_eq!(asked.messages[0].body, "Name?");
//!
//! let done = engine.reply(&asked.item.unwrap(), Reply::text("world")).await?;
//! assert_eq!(done.run.unwrap().output, "Hello, world");
//! # Ok(()) }
//! ```

mod agent;
mod clock;
mod deploy;
mod engine;
mod error;
mod feed;
mod ids;
mod item;
mod json;
mod operations;
mod outside;
mod program;
mod project;
mod queries;
mod requests;
mod scheduler;
mod stats;
mod store;
mod suggest;
mod sync;
pub mod testing;
mod timeline;
mod tokens;
mod units;
mod views;
mod worker;

pub use holdline_runtime_js::{Failure, Level, Location, Runtime};

pub use clock::{Clock, Time};
pub use engine::{Engine, Options};
pub use error::{Error, ErrorKind, Result};
pub use feed::Feed;
pub use json::excerpt;
pub use outside::{Call, EarlierMail, Functions, Mail, Mailer, Secrets, Unsent};
pub use program::Resume;
pub use project::{
    AiMessaging, Channel, ConversationSettings, EmailSettings, Field, Fields, Limits, Loader,
    Manifest,
};
pub use project::{
    Definition, Problem, Problems, Project, Sources, Tool, ToolText, Watch, read_text,
};
pub use queries::RunFilter;
pub use requests::{Envelope, File, On, Patience, Reply, Start};
#[doc(hidden)]
pub use store::intercept;
pub use store::{Records, Store};
pub use suggest::explain;
pub use timeline::{Happened, Moment};
pub use tokens::{Grant, Purpose};
pub use units::{Size, Span};
pub use views::{Attachment, Message, OpenStep, Page, Question, Reason, Run, RunDetail};
pub use views::{Sender, Status, StepEntry, StepStatus, Update, WorkItem};

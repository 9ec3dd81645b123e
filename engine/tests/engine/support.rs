use std::path::Path;
use std::time::Duration;

use holdline_engine::*;
use serde_json::Value;
use tempfile::TempDir;

pub use database::Database;

#[path = "database.rs"]
pub mod database;

pub const START: Time = Time(1_893_456_000_000);
pub const ITEM: &str = "t-1";

/// Put before every script, on its first line.
pub const HELPERS: &str = "const send = (args) => tools.add_message_to_enduserconvo(args), \
    ask = (body, more) => send({ body, waitMode: 'waitForReply', ...more }), \
    tell = (body) => send({ body }), sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));";

/// The runtime that the suite runs on.
pub fn runtime() -> Runtime {
    match std::env::var("HOLDLINE_TEST_RUNTIME").as_deref() {
        Ok("v8") => Runtime::V8,
        _ => Runtime::Wasm,
    }
}

pub fn loader() -> Loader {
    Loader { runtime: runtime(), ..Loader::default() }
}

pub fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    write(folder.path(), files);
    folder
}

pub fn write(folder: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        let helpers = if name.ends_with(".js") { HELPERS } else { "" };
        std::fs::write(path, format!("{helpers}{text}")).unwrap();
    }
}

/// A project whose tool `main` runs on the work item [`ITEM`].
pub struct World {
    pub folder: TempDir,
    pub database: Database,
    pub project: Project,
    pub options: Options,
    pub engine: Engine,
}

impl World {
    pub async fn script(source: &str) -> Self {
        Self::new(&[("tools/main.js", source)]).await
    }

    pub async fn new(files: &[(&str, &str)]) -> Self {
        Self::with(files, Options::default()).await
    }

    pub async fn with(files: &[(&str, &str)], options: Options) -> Self {
        let folder = folder(files);
        let project =
            Loader { functions: options.functions.clone(), ..loader() }.folder(&folder).unwrap();
        let options = Options { clock: Clock::fake(START), ..options };
        let database = Database::new().await;
        let engine = Engine::new(database.open().await, options.clone());
        Self { folder, database, project, options, engine }
    }

    /// One that shares nothing with the first but the database and the clock.
    pub async fn another_engine(&self) -> Engine {
        Engine::new(self.database.open().await, self.options.clone())
    }

    pub async fn restart(&mut self) {
        self.engine = self.another_engine().await;
    }

    /// Changes the database behind the engine's back, and says how many rows that changed.
    pub async fn tamper(&self, sql: &str) -> usize {
        self.database.execute(sql).await
    }

    /// Changes the stored script, so that a replay differs as it might after an upgrade.
    pub async fn rewrite_revision(&mut self, from: &str, to: &str) {
        let content = if self.database.is_postgres() {
            format!("convert_to(replace(convert_from(content, 'UTF8'), '{from}', '{to}'), 'UTF8')")
        } else {
            format!("CAST(replace(CAST(content AS TEXT), '{from}', '{to}') AS BLOB)")
        };
        self.tamper(&format!("UPDATE revisions SET content = {content}")).await;
        self.restart().await;
    }

    pub fn request(&self, input: Value) -> Start {
        Start::tool("main").input(input).on(On::Item(ITEM.into()))
    }

    pub async fn start(&self) -> Update {
        self.start_with(Value::Null).await
    }

    pub async fn start_with(&self, input: Value) -> Update {
        self.engine.start(&self.project, self.request(input)).await.unwrap()
    }

    pub async fn reply(&self, text: &str) -> Update {
        self.send(Reply::text(text)).await
    }

    pub async fn send(&self, reply: Reply) -> Update {
        self.engine.reply(ITEM, reply).await.unwrap()
    }

    /// Moves the clock while nothing is looking.
    pub fn skip(&self, time: Duration) {
        self.options.clock.set(self.options.clock.now() + time);
    }

    pub async fn advance(&self, time: Duration) {
        self.skip(time);
        self.engine.catch_up_all().await.unwrap();
    }

    pub async fn run(&self, update: &Update) -> Run {
        self.engine.run(&update.run().id).await.unwrap().run
    }

    pub async fn timeline(&self) -> Vec<Happened> {
        self.engine
            .timeline(ITEM, 0, u32::MAX)
            .await
            .unwrap()
            .into_iter()
            .map(|moment| moment.what)
            .collect()
    }

    /// Every message so far, as `agent: text` or `person: text`.
    pub async fn said(&self) -> Vec<String> {
        let said = self.timeline().await.into_iter().filter_map(|what| match what {
            Happened::Message { message } => Some(format!("{}: {}", message.from, message.body)),
            _ => None,
        });
        said.collect()
    }

    pub async fn logs(&self) -> Vec<String> {
        let lines = self.timeline().await.into_iter().filter_map(|what| match what {
            Happened::Log { text, .. } => Some(text),
            _ => None,
        });
        lines.collect()
    }
}

pub trait Outcome {
    fn run(&self) -> &Run;
    fn sent(&self) -> Vec<&str>;
    fn output(&self) -> &Value;
    fn failure(&self) -> &Failure;
}

impl Outcome for Update {
    #[track_caller]
    fn run(&self) -> &Run {
        self.run.as_ref().expect("a run")
    }

    fn sent(&self) -> Vec<&str> {
        self.messages.iter().map(|message| message.body.as_str()).collect()
    }

    #[track_caller]
    fn output(&self) -> &Value {
        assert_eq!(self.run().status, Status::Completed, "{self:?}");
        &self.run().output
    }

    #[track_caller]
    fn failure(&self) -> &Failure {
        self.run().error.as_ref().unwrap_or_else(|| panic!("no failure: {self:?}"))
    }
}

#[track_caller]
pub fn assert_contains(text: impl ToString, part: &str) {
    assert!(text.to_string().contains(part), "expected {part:?} in {:?}", text.to_string());
}

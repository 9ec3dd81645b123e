//! Runs a project's `*.test.yaml` files, through the same engine as production.
//!
//! Each test has a fake clock and a store in memory. It is run twice, once resuming from a
//! snapshot at every pause and once by replay, and must pass both ways.

mod case;
mod matcher;
mod mocks;
mod record;
mod session;

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::Value;

use crate::project::document::Document;
use crate::project::files::{TEST_SUFFIX, file_names, misnamed};
use crate::suggest::hint;
use crate::{Error, Loader, Problems, Project, Result, Resume, Runtime, Store, read_text};
use case::Test;
use mocks::Mocks;

/// A store in memory is replaced after this many tests, so that it doesn't grow with the suite.
const TESTS_PER_STORE: usize = 200;

/// A project and its tests.
pub struct Suite {
    project: Project,
    loader: Loader,
    tests: Vec<Test>,
}

/// How one test went.
#[derive(Clone, Debug, Serialize, schemars::JsonSchema)]
pub struct TestResult {
    /// The test's name.
    pub name: String,
    /// Its file, within the project.
    pub file: String,
    /// The line that it starts on.
    pub line: usize,
    /// How long it took.
    #[serde(skip)]
    pub took: Duration,
    /// Absent if it passed.
    pub failure: Option<TestFailure>,
}

/// Why a test failed.
#[derive(Clone, Debug, Default, Serialize, schemars::JsonSchema)]
pub struct TestFailure {
    /// The line of the expectation that wasn't met.
    pub line: usize,
    /// What went wrong.
    pub message: String,
    /// Lines that start with `-` were expected, and those with `+` were found.
    pub diff: Vec<String>,
    /// The conversation and the logs so far, a line each.
    pub transcript: Vec<String>,
}

impl Suite {
    /// A project that has been read already, with test files as paths within it and their texts.
    pub fn of<'a>(
        project: &Project,
        loader: &Loader,
        files: impl IntoIterator<Item = (&'a Path, &'a str)>,
    ) -> Result<Self, Problems> {
        let mut suite = Self { project: project.clone(), loader: loader.clone(), tests: vec![] };
        let mut problems = Problems::default();
        for (file, text) in files {
            suite.read(&file.to_string_lossy(), text, &mut problems);
        }
        problems.or(suite)
    }

    /// Reads a project and its tests, and reports all the faults in both.
    pub fn load(loader: &Loader, folder: impl AsRef<Path>) -> Result<Self, Problems> {
        let (suite, problems) = Self::load_despite_faults(loader, folder.as_ref());
        problems.or(suite)
    }

    /// As [`Self::load`], and also compiles every script.
    pub async fn check(
        loader: &Loader,
        folder: impl AsRef<Path>,
    ) -> Result<Result<Self, Problems>> {
        let (suite, mut problems) = Self::load_despite_faults(loader, folder.as_ref());
        problems.0.extend(suite.project.check_scripts().await?.0);
        Ok(problems.or(suite))
    }

    fn load_despite_faults(loader: &Loader, folder: &Path) -> (Self, Problems) {
        let (project, mut problems) = loader.folder_despite_faults(folder);
        let mut suite = Self { project, loader: loader.clone(), tests: vec![] };
        for within in ["tools", "tests"] {
            for name in file_names(&folder.join(within)).unwrap_or_default() {
                let file = format!("{within}/{name}");
                if name.ends_with(TEST_SUFFIX) {
                    match read_text(&folder.join(&file)) {
                        Ok(text) => suite.read(&file, &text, &mut problems),
                        Err(error) => problems.unreadable("file", &file, error),
                    }
                } else if let Some(why) = misnamed(&name).filter(|_| name.contains(".test.")) {
                    problems.add(&file, None, why);
                }
            }
        }
        (suite, problems)
    }

    fn read(&mut self, file: &str, text: &str, problems: &mut Problems) {
        let tool = file.strip_prefix("tools/").and_then(|name| name.strip_suffix(TEST_SUFFIX));
        let Some((document, value)) = Document::parse(file, text, problems) else { return };
        let cases = match value {
            Value::Array(cases) => cases,
            Value::Null => vec![],
            _ => {
                return document
                    .top()
                    .report(problems, "a test file is a list: start each test with `- name:`");
            }
        };
        if let Some(name) = tool.filter(|name| self.project.tool(name).is_err()) {
            let known = self.project.tools().map(|tool| &tool.name);
            return problems.add(
                file,
                None,
                format!("there is no tool `{name}` to test{}", hint(name, known)),
            );
        }
        for (index, case) in cases.into_iter().enumerate() {
            self.tests.extend(Test::read(
                case,
                tool,
                &self.project,
                document.top().at(index),
                problems,
            ));
        }
    }

    /// The project under test.
    pub fn project(&self) -> &Project {
        &self.project
    }

    /// The file and name of each test.
    pub fn tests(&self) -> impl Iterator<Item = (&str, &str)> {
        self.tests.iter().map(|test| (test.place().file, test.case.name.as_str()))
    }

    /// Keeps the tests that `keep` says to, given the file and name of each.
    pub fn retain(&mut self, keep: impl Fn(&str, &str) -> bool) {
        self.tests.retain(|test| keep(test.place().file, &test.case.name));
    }

    /// Runs the tests on all cores, and blocks until they are done. Only if `live` may a call that
    /// is not mocked leave the machine.
    pub fn run(&self, live: bool) -> Result<Vec<TestResult>> {
        let next = AtomicUsize::new(0);
        let work = || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            runtime
                .map_err(|error| Error::store(format!("can't start the tests: {error}")))?
                .block_on(self.run_some(&next, live))
        };
        let threads =
            std::thread::available_parallelism().map_or(1, usize::from).min(self.tests.len());
        let mut results = Vec::new();
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
            threads.into_iter().try_for_each(|thread| {
                thread.join().expect("a test thread panicked").map(|some| results.extend(some))
            })
        })?;
        results.sort_by_key(|(index, _)| *index);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }

    async fn run_some(&self, next: &AtomicUsize, live: bool) -> Result<Vec<(usize, TestResult)>> {
        let (mut results, mut store) = (Vec::new(), Store::in_memory()?);
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(test) = self.tests.get(index) else { return Ok(results) };
            let started = Instant::now();
            let failure = self.run_both_ways(test, &store, live).await?;
            let (name, place, took) = (test.case.name.clone(), test.place(), started.elapsed());
            let (file, line) = (place.file.into(), place.line());
            results.push((index, TestResult { name, file, line, took, failure }));
            if results.len() % TESTS_PER_STORE == 0 {
                store = Store::in_memory()?;
            }
        }
    }

    async fn run_both_ways(
        &self,
        test: &Test,
        store: &Store,
        live: bool,
    ) -> Result<Option<TestFailure>> {
        let run = |mocks, resume| session::run(self, test, store, mocks, resume);
        let has_snapshots = self
            .project
            .all_tools()
            .any(|tool| tool.script.is_some() && self.project.runtime_of(tool) == Runtime::Wasm);
        let mocks = Mocks::new(test, live);
        let first = run(mocks.clone(), Resume::Replay).await?;
        // A second pass would make each live call again.
        if first.is_some() || !has_snapshots || mocks.made_live_call() {
            return Ok(first);
        }
        let explain = |failure: TestFailure| {
            let note = "It passed by replay, and failed from snapshots. Does it depend on chance?";
            TestFailure { message: format!("{}\n{note}", failure.message), ..failure }
        };
        Ok(run(Mocks::new(test, live), Resume::Snapshot).await?.map(explain))
    }
}

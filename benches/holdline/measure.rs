//! Projects to measure, and ways to time and report.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use holdline_engine::{Engine, Project};
use tempfile::TempDir;

pub const ASK: &str =
    "const ask = (body) => tools.add_message_to_enduserconvo({ body, waitMode: 'waitForReply' });";
/// Asks `count` questions.
pub const SURVEY: &str = "const answers = [];
while (answers.length < getInput().count) answers.push(await ask(`Question ${answers.length}?`));
return answers.length;";

/// A project on the disk that the build is on, since the temporary folder may be in memory.
pub struct Folder(pub TempDir);

impl Folder {
    /// It always has the tool `survey`.
    pub fn with(files: &[(String, String)]) -> Self {
        let folder = Self(TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        std::fs::create_dir(folder.path("tools")).unwrap();
        for (name, text) in files.iter().chain(&[("tools/survey.js".into(), SURVEY.into())]) {
            std::fs::write(
                folder.path(name),
                if name.ends_with(".js") { format!("{ASK}{text}") } else { text.clone() },
            )
            .unwrap();
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub async fn open(&self) -> (Engine, Project) {
        (
            Engine::open(self.path(".holdline/state.db")).await.unwrap(),
            Project::load(&self.0).unwrap(),
        )
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_holdline"));
        command.args(args).current_dir(&self.0).env_remove("HOLDLINE_DB").stdin(Stdio::null());
        command
    }
}

pub fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
    );
    String::from_utf8(output.stdout).unwrap()
}

pub async fn time<T>(work: impl Future<Output = T>) -> (Duration, T) {
    let began = Instant::now();
    let result = work.await;
    (began.elapsed(), result)
}

#[derive(Default)]
pub struct Samples(pub Vec<Duration>);

impl Samples {
    pub async fn take<T>(&mut self, work: impl Future<Output = T>) -> T {
        let (took, result) = time(work).await;
        self.0.push(took);
        result
    }

    pub fn report(mut self, what: &str) {
        self.0.sort();
        let (count, mean) = (self.0.len(), self.0.iter().sum::<Duration>() / self.0.len() as u32);
        report(
            what,
            format!(
                "median {:.2?}, mean {mean:.2?}, worst {:.2?}, of {count}",
                self.0[count / 2],
                self.0[count - 1]
            ),
        );
    }
}

pub fn report(what: &str, figures: String) {
    println!("  {what:58}{figures}");
}

/// Does `work(0)` to `work(count - 1)`, many at a time.
pub async fn in_parallel<F: Future<Output = ()> + Send>(
    count: usize,
    work: impl Fn(usize) -> F + Clone + Send + 'static,
) {
    const AT_ONCE: usize = 256;
    let mut lanes = tokio::task::JoinSet::new();
    for lane in 0..AT_ONCE {
        let work = work.clone();
        lanes.spawn(async move {
            for index in (lane..count).step_by(AT_ONCE) {
                work(index).await;
            }
        });
    }
    lanes.join_all().await;
}

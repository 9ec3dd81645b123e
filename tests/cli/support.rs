use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_holdline");

/// Asks `count` questions, three by default, and returns the answers.
pub const SURVEY: &str = "const answers = [];
while (answers.length < (getInput().count ?? 3)) {
  answers.push(await tools.add_message_to_enduserconvo({ body: `q${answers.length}`, waitMode: 'waitForReply' }));
}
return answers;";

pub fn runtime() -> String {
    std::env::var("HOLDLINE_TEST_RUNTIME").unwrap_or("wasm".into())
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A folder that commands are run in.
pub struct Folder(pub TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::with_prefix("mon dépôt ").unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command
            .args(["--runtime", &runtime()])
            .args(args)
            .current_dir(&self.0)
            .env_remove("HOLDLINE_DB");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        self.run_with_input(args, "")
    }

    pub fn run_with_input(&self, args: &[&str], input: &str) -> Ran {
        let mut child = self.command(args).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--json"]].concat()).json()
    }
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.code, Some(0), "{self:?}");
        serde_json::from_str(&self.out).unwrap()
    }

    /// Asserts the exit status, and that each part is somewhere in what was printed.
    #[track_caller]
    pub fn says(&self, code: i32, parts: &[&str]) -> &Self {
        let printed = format!("{}{}", self.out, self.err);
        assert!(
            self.code == Some(code) && parts.iter().all(|part| printed.contains(part)),
            "expected {code} and {parts:?}, got {:?}:\n{printed}",
            self.code
        );
        self
    }
}

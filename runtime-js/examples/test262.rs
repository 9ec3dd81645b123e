//! Runs test262 files as tools on each runtime of this build, to show that the prelude breaks no
//! standard behaviour. `scripts/test262.sh` chooses the files.
//!
//! It reads the tests' paths from standard input, relative to test262's folder, and runs there.

#[path = "../tests/support/mod.rs"]
mod support;

use std::path::Path;
use std::process::ExitCode;
use std::{fs, io};

use holdline_runtime_js::End;
use serde_json::json;
use support::{available_runtimes, first_step_with, setup};

const TARGET_PERCENT: f64 = 99.0;

/// An indirect `eval` runs a test in the global scope, as test262 expects.
const TOOL: &str = "
    const { code, isAsync } = getInput();
    const done = new Promise((resolve, reject) => {
        globalThis.$DONE = (error) => (error ? reject(error) : resolve());
    });
    globalThis.reportCompare = () => {};
    (0, eval)(code);
    if (isAsync) await done";

#[tokio::main(flavor = "current_thread")]
async fn main() -> io::Result<ExitCode> {
    let paths = io::stdin().lines().collect::<io::Result<Vec<_>>>()?;
    let mut exit = ExitCode::SUCCESS;
    for runtime in available_runtimes() {
        let setup = setup(runtime, TOOL);
        let mut passed = 0;
        for path in &paths {
            let test = fs::read_to_string(path)?;
            let is_async = test.starts_with("// |reftest| async");
            let input =
                json!({ "code": with_helpers(Path::new(path), &test)?, "isAsync": is_async });
            match first_step_with(&setup, input).await.end {
                Some(End::Returned(_)) => passed += 1,
                Some(End::Failed { failure, .. }) => {
                    println!("{runtime:?} {path}: {}", failure.message)
                }
                None => println!("{runtime:?} {path}: it never finished"),
            }
        }
        let percent = 100.0 * f64::from(passed) / paths.len() as f64;
        println!("{runtime:?}: {passed} of {} pass ({percent:.1}%)", paths.len());
        if paths.is_empty() || percent < TARGET_PERCENT {
            exit = ExitCode::FAILURE;
        }
    }
    Ok(exit)
}

/// Mozilla's copy has a test's helpers in a `shell.js` in each folder above it.
fn with_helpers(path: &Path, test: &str) -> io::Result<String> {
    let mut code = test.to_owned();
    for folder in path.ancestors().skip(1) {
        let helpers = fs::read_to_string(folder.join("shell.js"))?;
        let standard = helpers.split("// file: test262-host.js").next().unwrap_or_default();
        code.insert_str(0, standard);
    }
    let is_strict = test.lines().take(2).any(|line| line == "'use strict';");
    Ok(if is_strict { format!("'use strict';{code}") } else { code })
}

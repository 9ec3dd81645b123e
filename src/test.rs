//! `test`: finds the tests that are meant, runs them and reports.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use holdline_engine::Watch;
use holdline_engine::testing::{Suite, TestFailure, TestResult};
use holdline_server::FolderLock;
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use serde_json::json;

use crate::Exit;
use crate::args::{Shared, TestArgs, is_project};
use crate::output::{self, BAD, BOLD, DIM, GOOD, out, plain, styled};

const WATCH_EVERY: Duration = Duration::from_millis(200);
/// Of the conversation so far.
const MOST_LINES_SHOWN: usize = 40;

pub fn test(shared: &Shared, args: TestArgs) -> Result<Exit> {
    let (folder, within) = locate(shared, args.path.as_deref())?;
    let mut watch = Watch::new(&folder);
    loop {
        let suite = FolderLock::wait_to_read(&folder)
            .and_then(|_lock| Suite::load(&shared.loader(), &folder));
        let outcome = suite.map_err(Into::into).and_then(|suite| {
            watch.include(suite.project());
            run(shared, &args, suite, &within)
        });
        if !args.watch {
            return outcome;
        }
        if let Err(error) = outcome {
            watch.include_despite_faults(&shared.loader(), &folder);
            output::error(&format!("{error:#}"));
        }
        output::err(styled(DIM, "\nWatching for changes. Ctrl-C stops."));
        while !watch.has_changed() {
            std::thread::sleep(WATCH_EVERY);
        }
    }
}

/// The project that a path is in, and the path of the tests within it.
fn locate(shared: &Shared, path: Option<&Path>) -> Result<(PathBuf, PathBuf)> {
    let Some(path) = path else { return Ok((shared.project.clone(), PathBuf::new())) };
    let found = shared.project.join(path).canonicalize().or_else(|_| path.canonicalize());
    let path = found.with_context(|| format!("can't find {}", path.display()))?;
    let folder = path.ancestors().take(3).find(|folder| is_project(folder));
    let folder = folder.with_context(|| {
        format!("{} is not in a project, which has a tools folder", path.display())
    })?;
    let mut within = path.strip_prefix(folder)?.to_owned();
    // A tool's script or manifest stands for its tests.
    if path.is_file() && !path.to_string_lossy().ends_with(".test.yaml") {
        within.set_extension("test.yaml");
    }
    Ok((folder.into(), within))
}

fn run(shared: &Shared, args: &TestArgs, mut suite: Suite, within: &Path) -> Result<Exit> {
    let filter = args.filter.as_deref().unwrap_or_default().to_lowercase();
    suite.retain(|file, name| {
        Path::new(file).starts_with(within)
            && [name, file].iter().any(|text| text.to_lowercase().contains(&filter))
    });
    if suite.tests().next().is_none() {
        match &args.filter {
            Some(filter) => bail!("no test matches \"{filter}\""),
            None => bail!("there are no tests here; a tool's tests go in tools/NAME.test.yaml"),
        }
    }
    let started = Instant::now();
    let results = suite.run(args.live)?;
    if let Some(path) = &args.junit {
        write_junit(path, &results, started.elapsed())
            .with_context(|| format!("can't write {}", path.display()))?;
    }
    let failed = results.iter().filter(|result| result.failure.is_some()).count();
    let passed = results.len() - failed;
    if shared.json {
        output::json(&json!({ "passed": passed, "failed": failed, "tests": results }));
    } else {
        out(report(&results));
        out(styled(
            if failed == 0 { GOOD } else { BAD },
            format!("{passed} passed, {failed} failed"),
        ));
    }
    Ok(if failed == 0 { Exit::Fine } else { Exit::Failed })
}

fn report(results: &[TestResult]) -> String {
    let mut lines = Vec::new();
    for file in results.chunk_by(|a, b| a.file == b.file) {
        lines.push(styled(BOLD, &file[0].file));
        lines.extend(file.iter().map(|result| {
            let mark =
                if result.failure.is_none() { styled(GOOD, "ok  ") } else { styled(BAD, "FAIL") };
            format!("  {mark} {}", plain(&result.name))
        }));
    }
    for (result, failure) in
        results.iter().filter_map(|result| Some((result, result.failure.as_ref()?)))
    {
        lines.push(format!(
            "\n{} {}",
            styled(BAD, format!("{}:{}:", result.file, failure.line)),
            styled(BOLD, &result.name)
        ));
        lines.extend(
            details(failure)
                .into_iter()
                .map(|(style, line)| format!("  {}", styled(style, line)).trim_end().to_owned()),
        );
    }
    lines.join("\n") + "\n"
}

fn details(failure: &TestFailure) -> Vec<(anstyle::Style, String)> {
    let unstyled = anstyle::Style::new();
    let mut lines: Vec<_> =
        failure.message.lines().map(|line| (unstyled, line.to_owned())).collect();
    if !failure.diff.is_empty() {
        lines.push((DIM, "- expected, + found:".into()));
        let style = |line: &str| {
            if line.starts_with('-') {
                GOOD
            } else if line.starts_with('+') {
                BAD
            } else {
                unstyled
            }
        };
        lines.extend(failure.diff.iter().map(|line| (style(line), format!("  {line}"))));
    }
    if !failure.transcript.is_empty() {
        let skipped = failure.transcript.len().saturating_sub(MOST_LINES_SHOWN);
        lines.push((
            DIM,
            if skipped == 0 {
                "So far:".into()
            } else {
                format!("So far, after {skipped} earlier lines:")
            },
        ));
        lines.extend(
            failure.transcript[skipped..].iter().map(|line| (unstyled, format!("  {line}"))),
        );
    }
    lines
}

fn write_junit(path: &Path, results: &[TestResult], took: Duration) -> Result<()> {
    let mut report = Report::new("holdline");
    report.set_time(took);
    for file in results.chunk_by(|a, b| a.file == b.file) {
        let mut suite = TestSuite::new(&file[0].file);
        for result in file {
            let mut status = TestCaseStatus::success();
            if let Some(failure) = &result.failure {
                let details: Vec<_> = details(failure).into_iter().map(|(_, line)| line).collect();
                status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                status
                    .set_message(format!("{}:{}: {}", result.file, failure.line, failure.message));
                status.set_description(details.join("\n"));
            }
            let mut case = TestCase::new(&result.name, status);
            case.set_classname(&result.file).set_time(result.took);
            suite.add_test_case(case);
        }
        report.add_test_suite(suite);
    }
    path.parent().iter().try_for_each(std::fs::create_dir_all)?;
    Ok(report.serialize(std::io::BufWriter::new(File::create(path)?))?)
}

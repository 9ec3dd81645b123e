use std::io::{BufRead, BufReader};

use serde_json::Value;

use crate::support::*;

#[test]
fn every_case_and_example_passes_its_tests() {
    let projects = ["tests/cases", "examples"]
        .into_iter()
        .flat_map(|within| std::fs::read_dir(repository(within)).unwrap());
    for project in projects.map(|entry| entry.unwrap().path()) {
        Folder::with(&[]).run(&["test", project.to_str().unwrap()]).says(0, &[" passed, 0 failed"]);
        assert!(!project.join(".holdline/state.db").exists());
    }
}

#[test]
fn init_makes_a_project_that_works_and_overwrites_nothing() {
    let folder = Folder::with(&[(".gitignore", "notes")]);
    folder.run(&["init"]).says(0, &["holdline test"]);
    assert_eq!(std::fs::read_to_string(folder.path(".gitignore")).unwrap(), "notes\n.holdline/\n");
    folder.run(&["check"]).says(0, &["2 tools and 3 tests"]);
    folder.run(&["test"]).says(0, &["3 passed, 0 failed"]);
    folder.run(&["test", "tools/order.js", "--filter", "SILENCE"]).says(0, &["1 passed, 0 failed"]);
    folder.run(&["test", "--filter", "nothing like it"]).says(2, &["no test matches"]);
    folder.run(&["init"]).says(2, &["already there"]);
}

#[test]
fn a_failure_is_shown_and_written_to_junit() {
    let test =
        "- name: a <b> & c\n  conversation:\n    - expect: q0\n    - reply: x\n    - expect: q9\n";
    let folder = Folder::with(&[("tools/survey.js", SURVEY), ("tools/survey.test.yaml", test)]);
    let shown =
        ["tools/survey.test.yaml:5:", "- \"q9\"", "+ \"q1\"", "person: x", "0 passed, 1 failed"];
    folder.run(&["test", "--junit", "out/report.xml"]).says(1, &shown);
    let report = std::fs::read_to_string(folder.path("out/report.xml")).unwrap();
    assert!(
        report.contains(r#"name="a &lt;b&gt; &amp; c""#) && report.contains(r#"failures="1""#),
        "{report}"
    );
}

#[test]
fn check_reports_faults_and_a_broken_project_runs_nothing() {
    let folder = Folder::with(&[("tools/a.js", "return ("), ("tools/a.yaml", "input: {}")]);
    folder
        .run(&["check"])
        .says(2, &["tools/a.js:1:", "tools/a.yaml:1: unknown key `input`", "2 problems"]);
    folder.run(&["run", "a"]).says(2, &["did you mean `inputs`"]);
}

#[test]
fn watch_runs_again_after_an_edit() {
    let folder = Folder::with(&[
        ("tools/a.js", "return 1"),
        ("tools/a.test.yaml", "- { name: two, output: 2 }"),
    ]);
    let mut child = folder.command(&["test", "--watch"]).spawn().unwrap();
    let mut totals = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap)
        .filter(|line| line.contains("passed"));
    assert_eq!(totals.next().unwrap(), "0 passed, 1 failed");
    folder.write("tools/a.js", "return 1 + 1");
    assert!(totals.any(|line| line == "1 passed, 0 failed"));
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn watch_runs_again_once_a_broken_import_is_mended() {
    let folder = Folder::with(&[
        ("holdline.yaml", "imports: [{ from: library, tools: [two] }]"),
        ("library/holdline.yaml", "exports: [two]"),
        ("library/tools/two.js", "return 2"),
        ("library/tools/two.yaml", "inputs: ["),
        ("tools/a.js", "return await tools.two()"),
        ("tools/a.yaml", "uses: [two]"),
        ("tools/a.test.yaml", "- { name: two, output: 2 }"),
    ]);
    let mut child = folder.command(&["test", "--watch"]).spawn().unwrap();
    let mut errors = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(errors.any(|line| line.contains("two.yaml")));
    assert!(errors.any(|line| line.contains("Watching")));
    folder.write("library/tools/two.yaml", "description: Two");
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "1 passed, 0 failed"));
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn a_run_shown_as_a_test_passes_though_its_computing_took_time() {
    let script = format!("for (let i = 0; i < 5e6; i++); {SURVEY}");
    let folder = Folder::with(&[("tools/survey.js", &script)]);
    folder.run_with_input(&["run", "survey", "--item", "t"], "no\n1.50\n#: {\n").says(0, &[]);
    folder.write("tools/survey.test.yaml", &folder.run(&["show", "t", "--as-test"]).out);
    folder.run(&["test"]).says(0, &["1 passed"]);
}

#[test]
fn types_describe_each_tool_and_the_yaml_files() {
    let manifest =
        "inputs: { Buyer: conversation, due: date, size: { enum: [S, M], optional: true } }";
    let folder = Folder::with(&[("tools/a.js", ""), ("tools/a.yaml", manifest)]);
    folder.run(&["types"]).says(0, &[".holdline/types"]);
    let read =
        |name: &str| std::fs::read_to_string(folder.path(".holdline/types").join(name)).unwrap();
    assert!(read("tools.d.ts").contains(r#""due": Date; "size": "S" | "M" | null"#));
    assert!(read("tools/a.d.ts").contains("add_message_to_buyer: SendTool"));
    assert!(
        serde_json::from_str::<Value>(&read("tool.schema.json")).unwrap()["properties"]["uses"]
            .is_object()
    );
}

#[test]
fn the_examples_in_the_docs_are_sound_and_pass_their_tests() {
    let mut tested = 0;
    for page in std::fs::read_dir(repository("docs"))
        .unwrap()
        .filter_map(|entry| std::fs::read_to_string(entry.unwrap().path()).ok())
    {
        let blocks =
            page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
        let files = blocks.filter_map(|(_, text)| {
            Some((text.lines().next()?.trim_start_matches(['#', '/', ' ']), text))
        });
        let files: Vec<_> = files
            .filter(|(name, _)| {
                !name.contains(' ') && (name.ends_with(".js") || name.ends_with(".yaml"))
            })
            .collect();
        let folder = Folder::with(&files);
        folder.run(&["check"]).says(0, &["No problems"]);
        if files.iter().any(|(name, _)| name.ends_with(".test.yaml")) {
            folder.run(&["test"]).says(0, &[" 0 failed"]);
            tested += 1;
        }
    }
    assert!(tested >= 2, "only {tested} pages had tests");
}

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rusqlite::Connection;
use serde_json::json;

use crate::support::*;

const DATABASE: &str = ".holdline/state.db";

fn waiting() -> Folder {
    let folder = Folder::with(&[("tools/survey.js", SURVEY)]);
    folder.json(&["run", "survey", "--item", "t", "--input", r#"{"count":1}"#]);
    folder
}

#[track_caller]
fn assert_nothing_lost(folder: &Folder) {
    assert_eq!(folder.json(&["reply", "t", "again"])["run"]["output"][0], "again");
}

#[test]
fn wrong_usage_names_its_cause() {
    let folder = waiting();
    folder.run(&["run", "gone.js"]).says(2, &["gone.js", "No such file"]);
    folder.run(&["run", "survy"]).says(2, &["did you mean `survey`"]);
    folder
        .run(&["run", "survey", "--input", "{count: 1}"])
        .says(2, &["--input is not valid JSON", "column 2"]);
    folder.run(&["run", "survey", "--input", "@gone.json"]).says(2, &["gone.json"]);
    folder.run(&["reply", "nobody", "hi"]).says(2, &["no work item \"nobody\""]);
    folder.run(&["reply", "t", "hi", "--on", "Enduser"]).says(2, &["did you mean `EndUserConvo`"]);
    folder.run(&["show", "run_1_1"]).says(2, &["no run"]);
    folder.run(&["reply", "t", "hi", "--db", "typo.db"]).says(2, &["no database at typo.db"]);
    assert!(!folder.path("typo.db").exists());
    assert_nothing_lost(&folder);
}

#[test]
fn a_scripts_errors_point_into_its_file() {
    let folder =
        Folder::with(&[("bad.js", "const a = 1;\nconst b = ;"), ("throws.js", "\n\n  null.x")]);
    folder.run(&["run", "bad.js"]).says(1, &["syntax_error", "bad.js:2:11", "2 | const b = ;"]);
    folder.run(&["try", "throws.js"]).says(1, &["script_error: TypeError", "throws.js:3:"]);
}

#[test]
fn state_files_are_private() {
    let folder = waiting();
    let mode = |name: &str| folder.path(name).metadata().unwrap().permissions().mode() & 0o777;
    let open = Connection::open(folder.path(DATABASE)).unwrap();
    open.execute_batch("SELECT * FROM items").unwrap();
    assert_eq!(
        [mode(".holdline"), mode(DATABASE), mode(".holdline/state.db-wal")],
        [0o700, 0o600, 0o600]
    );
}

#[test]
fn a_locked_database_is_named() {
    let folder = waiting();
    let other = Connection::open(folder.path(DATABASE)).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    folder.run(&["reply", "t", "a"]).says(1, &["state.db is locked"]);
    drop(other);
    assert_nothing_lost(&folder);
}

#[test]
fn a_read_only_database_is_named_and_can_still_be_read() {
    let folder = waiting();
    // File modes don't bind root, but SQLite won't write a file whose write version it doesn't know.
    let sound = std::fs::read(folder.path(DATABASE)).unwrap();
    std::fs::write(folder.path(DATABASE), [&sound[..18], &[3], &sound[19..]].concat()).unwrap();
    folder.run(&["reply", "t", "a"]).says(1, &["state.db is read-only"]);
    folder.run(&["show", "t"]).says(0, &["q0"]);
    std::fs::write(folder.path(DATABASE), sound).unwrap();
    assert_nothing_lost(&folder);
}

#[test]
fn a_database_that_cannot_grow_is_named() {
    let folder = waiting();
    folder.write("large.json", &format!("{:?}", "x".repeat(20 << 20)));
    let limited =
        "trap '' XFSZ; ulimit -f 16384; exec \"$0\" run survey --item t --input @large.json";
    let ran: Ran = Command::new("sh")
        .args(["-c", limited, BINARY])
        .current_dir(&folder.0)
        .output()
        .unwrap()
        .into();
    ran.says(1, &["state.db", "full"]);
    assert_nothing_lost(&folder);
}

#[test]
fn a_database_that_is_newer_or_not_ours_is_left_alone() {
    let folder = waiting();
    let set_format = |format| {
        Connection::open(folder.path(DATABASE))
            .unwrap()
            .pragma_update(None, "user_version", format)
            .unwrap()
    };
    set_format(99);
    folder.run(&["reply", "t", "a"]).says(1, &["newer release"]);
    set_format(1);
    assert_nothing_lost(&folder);

    Connection::open(folder.path("other.db"))
        .unwrap()
        .execute_batch("CREATE TABLE accounts (id)")
        .unwrap();
    folder.run(&["run", "survey", "--db", "other.db"]).says(1, &["another program's"]);
    folder.run(&["run", "survey", "--db", "tools/survey.js"]).says(1, &["not a SQLite database"]);
}

#[test]
fn no_command_reads_half_of_a_save() {
    for (command, said) in [
        (&["try", "a"][..], "whole"),
        (&["try", "tools/a.js"], "whole"),
        (&["run", "a"], "whole"),
        (&["run"], "closed"),
        (&["test"], "1 passed"),
        (&["check"], "No problems"),
        (&["types"], "Wrote"),
        (&["deploy"], "Deployed"),
    ] {
        let (code, manifest, tests) =
            ("return 'whole'", "uses: []", "- { name: t, output: whole }");
        let save = json!(["a", { "code": code, "manifest": manifest, "tests": tests }]);
        let folder = Folder::with(&[
            ("holdline.yaml", "steps: [{ name: only, tool: a }]"),
            ("tools/a.js", code),
            ("tools/a.yaml", "uses: [gone]"),
            ("tools/.a.yaml.new", manifest),
            ("tools/.a.test.yaml.new", tests),
            (".holdline-save.json", &save.to_string()),
        ]);
        folder.run(command).says(0, &[said]);
    }
}

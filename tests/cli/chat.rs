use std::io::{BufRead, BufReader};
use std::process::Command;

use serde_json::json;

use crate::support::*;

#[test]
fn the_example_in_the_readme_holds_its_conversation() {
    let script = repository("examples/booking/tools/book_table.js");
    let ran = Folder::with(&[])
        .run_with_input(&["run", script.to_str().unwrap()], "\u{feff}Choir\r\n0\r\n4\r\n8pm");
    ran.says(
        0,
        &[
            "How many guests, Choir?",
            "We seat 1 to 12",
            "Booked: 4 at 8pm, under Choir.",
            "\"guests\": 4",
        ],
    );
}

#[test]
fn each_reply_can_come_from_a_new_process_after_the_script_is_gone() {
    let folder = Folder::with(&[("survey.js", SURVEY)]);
    folder
        .run_with_input(&["run", "survey.js", "--item", "it's"], "a\n")
        .says(0, &["q1", r"holdline reply 'it'\''s'"]);
    folder.write("survey.js", "throw new Error('edited')");
    let update = folder.json(&["reply", "it's", "-5"]);
    assert_eq!((&update["answered"], &update["run"]["status"]), (&json!(true), &json!("waiting")));
    assert_eq!(
        (&update["messages"][0]["body"], &update["messages"][0]["conversation"]),
        (&json!("q2"), &json!("EndUserConvo"))
    );

    std::fs::remove_file(folder.path("survey.js")).unwrap();
    assert_eq!(folder.json(&["reply", "it's", "c"])["run"]["output"], json!(["a", "-5", "c"]));
}

#[test]
fn with_json_there_is_one_update_and_logs_go_to_standard_error() {
    let folder = Folder::with(&[
        ("tools/survey.js", &format!("console.log('noted'); {SURVEY}")),
        ("in.json", "\u{feff}{\"count\": 2}"),
    ]);
    let ran = folder.run_with_input(&["run", "survey", "--input", "@in.json", "--json"], "a\nb\n");
    assert_eq!(
        (&ran.json()["run"]["output"], ran.json()["messages"].as_array().unwrap().len()),
        (&json!(["a", "b"]), 2)
    );
    assert_eq!(ran.err, "noted\n");
}

#[test]
fn a_piped_reply_waits_for_the_question_that_a_short_timer_asks() {
    let script = format!("await new Promise((wake) => setTimeout(wake, 30)); {SURVEY}");
    let folder = Folder::with(&[("tools/survey.js", &script)]);
    assert_eq!(
        folder.run_with_input(&["run", "survey", "--json"], "a\nb\nc\n").json()["run"]["output"],
        json!(["a", "b", "c"])
    );
    let tried = folder.json(&["try", "survey", "--input", r#"{"count":0}"#]);
    assert_eq!((&tried["item"], &tried["run"]["output"]), (&json!(null), &json!([])));
}

#[test]
fn ctrl_c_leaves_the_run_waiting_and_says_how_to_resume() {
    let folder = Folder::with(&[("tools/survey.js", SURVEY)]);
    let mut child = folder.command(&["run", "survey", "--item", "t"]).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "q0");
    assert!(
        Command::new("sh")
            .args(["-c", &format!("kill -INT {}", child.id())])
            .status()
            .unwrap()
            .success()
    );
    assert!(lines.any(|line| line.contains("holdline reply t")));
    assert!(child.wait().unwrap().success());
    assert_eq!(folder.json(&["reply", "t", "a"])["answered"], true);
}

#[test]
fn list_show_and_cancel_tell_what_happened() {
    let folder =
        Folder::with(&[("tools/survey.js", &format!("console.warn('careful'); {SURVEY}"))]);
    folder.run(&["list"]).says(0, &["no runs"]);
    folder.run(&["run", "survey", "--item", "t", "--detach"]).says(0, &["q0"]);
    folder.run(&["reply", "t", "\u{1b}[2Jhello"]).says(0, &["q1"]);
    folder
        .run(&["list", "--status", "waiting"])
        .says(0, &["survey", "waiting", "on EndUserConvo: q1"]);
    folder.run(&["cancel", "t"]).says(0, &["is cancelled"]);
    folder.run(&["reply", "t", "late"]).says(0, &["answered no question"]);

    let run = folder.json(&["list"])[0]["id"].as_str().unwrap().to_owned();
    for id in ["t", &run] {
        folder.run(&["show", id]).says(
            0,
            &[
                "start",
                "warn       careful",
                "agent      q0",
                r"person     \u{1b}[2Jhello",
                "cancelled  survey",
            ],
        );
    }
}

#[test]
fn with_no_tool_the_terminal_goes_through_the_steps() {
    let settings = "properties: { EndUserConvo: conversation, name: text }\nsteps: [{ name: intake, tool: ask, humanFinishes: true }]";
    let script = "return { name: await tools.add_message_to_enduserconvo({ body: 'Name?', waitMode: 'waitForReply' }) }";
    let folder = Folder::with(&[("holdline.yaml", settings), ("tools/ask.js", script)]);
    folder.run_with_input(&["run"], "Choir\n").says(0, &["Name?", "needs a teammate"]);
    folder.run_with_input(&["run"], "Choir\n/finish\n").says(0, &["closed", "\"name\": \"Choir\""]);
}

#[test]
fn a_tool_that_is_run_beside_open_steps_shows_its_own_end() {
    let folder = Folder::with(&[
        ("holdline.yaml", "steps: [{ name: intake, tool: survey }]"),
        ("tools/survey.js", SURVEY),
        ("tools/good.js", "return 'its output'"),
        ("tools/bad.js", "throw new Error('its error')"),
    ]);
    folder.run(&["run", "--item", "t"]).says(0, &["q0"]);
    folder.run(&["run", "good", "--item", "t"]).says(0, &["its output"]);
    folder.run(&["run", "bad", "--item", "t", "--detach"]).says(1, &["its error"]);
}

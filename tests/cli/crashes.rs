use std::time::{Duration, Instant};

use rand::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

fn bodies(folder: &Folder) -> Vec<Value> {
    let timeline = folder.json(&["show", "t"])["timeline"].take();
    timeline
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|moment| moment.pointer("/message/body").cloned())
        .collect()
}

#[test]
fn sigkill_at_any_moment_loses_no_acknowledged_reply_and_doubles_no_message() {
    const COUNT: usize = 40;
    let folder = Folder::with(&[("tools/survey.js", SURVEY)]);
    let started = Instant::now();
    folder.json(&[
        "run",
        "survey",
        "--item",
        "t",
        "--input",
        &json!({ "count": COUNT }).to_string(),
    ]);
    let (mut lifetime, mut kills, mut rng) = (started.elapsed(), 0, StdRng::seed_from_u64(2));

    for n in 0..COUNT {
        let text = format!("a{n}");
        let reply = ["reply", "t", &text, "--id", &text, "--json"];
        let mut child = folder.command(&reply).spawn().unwrap();
        std::thread::sleep(
            lifetime.mul_f64(rng.random_range(0.0..1.2)).min(Duration::from_secs(1)),
        );
        child.kill().unwrap();
        let ran: Ran = child.wait_with_output().unwrap().into();
        kills += usize::from(ran.code.is_none());
        // As a client would, send it again only if it was not acknowledged.
        if !ran.out.ends_with('\n') {
            let started = Instant::now();
            assert_eq!(folder.run(&reply).json()["answered"], true);
            lifetime = lifetime.min(started.elapsed() * 2);
        }
    }
    assert!(kills > 0, "no kill landed");
    let expected: Vec<Value> =
        (0..COUNT).flat_map(|n| [format!("q{n}").into(), format!("a{n}").into()]).collect();
    assert_eq!(bodies(&folder), expected);
    assert_eq!(folder.json(&["list"])[0]["output"].as_array().unwrap().len(), COUNT);
}

#[test]
fn processes_that_start_or_reply_at_once_are_safe() {
    let folder = Folder::with(&[("tools/survey.js", SURVEY)]);
    let at_once = |commands: Vec<Vec<&str>>| -> Vec<Value> {
        let children: Vec<_> = commands
            .iter()
            .map(|args| folder.command(args).arg("--json").spawn().unwrap())
            .collect();
        children
            .into_iter()
            .map(|child| Ran::from(child.wait_with_output().unwrap()).json())
            .collect()
    };
    at_once(
        ["t", "u", "v", "w"].map(|item| vec!["run", "survey", "--detach", "--item", item]).into(),
    );
    let updates = at_once(
        ["a", "b", "c", "a", "b", "c"].map(|text| vec!["reply", "t", text, "--id", text]).into(),
    );
    assert!(updates.iter().all(|update| update["answered"] == true));

    let mut said = bodies(&folder);
    said.sort_by_key(Value::to_string);
    assert_eq!(said, ["a", "b", "c", "q0", "q1", "q2"]);
}

//! The test runner must fail whatever is wrong.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use holdline_engine::testing::{Suite, TestFailure};
use holdline_engine::*;
use serde_json::json;

use crate::support::*;

const PROJECT: [(&str, &str); 3] = [
    (
        "tools/main.js",
        "console.log('hi'); const name = await ask('Name?'); if (name === 'api') await tools.api({ id: 1 }).catch(() => {}); await tell('Bye'); return { name, n: 2 }",
    ),
    ("tools/main.yaml", "inputs: { EndUserConvo: conversation }\nuses: [api]"),
    ("tools/api.yaml", "inputs: { id: number }\nhttp: { url: 'http://127.0.0.1:1/{id}' }"),
];

fn suite(test: &str) -> Result<Suite, Problems> {
    let test = format!("- name: a test\n{test}");
    Suite::load(&loader(), folder(&[&PROJECT[..], &[("tools/main.test.yaml", &test)]].concat()))
}

fn outcome(test: &str) -> Option<TestFailure> {
    suite(test).unwrap().run(false).unwrap().remove(0).failure
}

fn talk(name: &str) -> String {
    format!("  conversation:\n    - expect: Name?\n    - reply: {name}\n    - expect: Bye\n")
}

#[test]
fn matchers_work_anywhere_in_a_value() {
    let end = "  output: { n: { $gte: 2, $lte: 2.0 }, name: { $matches: '^A', $contains: d, $schema: { type: string } } }\n  logs: { $contains: hi }";
    assert!(outcome(&(talk("Ada") + end)).is_none());
    for wrong in [
        "{ $gte: 3 }",
        "{ $lte: 1 }",
        "{ $schema: { type: string } }",
        "{ $contains: 2 }",
        "{ $matches: '2' }",
        "'2'",
    ] {
        assert!(
            outcome(&format!("{}  output: {{ name: Ada, n: {wrong} }}", talk("Ada"))).is_some(),
            "{wrong}"
        );
    }
}

#[test]
fn a_wrong_output_shows_its_line_a_diff_and_the_conversation() {
    let failure = outcome(&(talk("Ada") + "  output: { n: { $gte: 1 }, name: Bob }")).unwrap();
    assert_eq!(failure.line, 6);
    assert_eq!(
        failure.diff,
        ["  {", "-   \"name\": \"Bob\",", "+   \"name\": \"Ada\",", "    \"n\": 2", "  }"]
    );
    assert_eq!(failure.transcript, ["log: hi", "agent: Name?", "person: Ada", "agent: Bye"]);
}

#[test]
fn each_kind_of_wrong_test_fails() {
    let mocked = talk("api") + "  mocks: { api: { returns: 1 } }\n";
    assert!(outcome(&format!("{mocked}  calls: {{ api: [{{ id: 1 }}] }}")).is_none());
    for (test, cause) in [
        ("  conversation: [{ expect: Age? }]", "the message is not"),
        ("  conversation: [{ expect: Name? }, { expect: More? }]", "none was sent"),
        ("  conversation: [{ reply: Ada }, { expect: Bye }]", "doesn't expect: \"Name?\""),
        ("  conversation: [{ expect: Name? }, { reply: Ada }]", "doesn't expect: \"Bye\""),
        ("  conversation: [{ expect: Name? }]", "the run is waiting"),
        ("  conversation: [{ expect: Name?, on: Other }]", "no conversation `Other`"),
        (&(talk("Ada") + "  output: { name: Ada }"), "`output`"),
        (&(talk("Ada") + "  output: null"), "`output`"),
        (&(talk("Ada") + "  error: { code: script_error }"), "to be failed"),
        (&(talk("Ada") + "  logs: []"), "`logs`"),
        ("  error: { code: cpu_limit }", "`error`"),
        (&format!("{mocked}  calls: {{ api: [{{ id: 2 }}] }}"), "`calls`"),
        (&talk("api"), "would leave the machine"),
        (&(talk("api") + "  mocks: { api: [] }"), "more often"),
    ] {
        assert_contains(outcome(test).unwrap_or_else(|| panic!("passed: {test}")).message, cause);
    }
}

#[test]
fn a_test_that_is_misspelt_or_asserts_nothing_is_refused() {
    for (test, cause) in [
        ("  ouput: 1", "main.test.yaml:2: unknown key `ouput`; did you mean `output`"),
        ("  output: { $schema: { tpye: string } }", "did you mean `type`"),
        ("  input: {}", "asserts nothing"),
        ("  conversation: [{ reply: hi }]", "asserts nothing"),
        ("  conversation: [{ expect: a, reply: b }]", "exactly one"),
        ("  conversation: [{ expect: a }, { reply: 1.50 }]", "quotes"),
        ("  status: waiting\n  mocks: { apii: { returns: 1 } }", "did you mean `api`"),
    ] {
        assert_contains(suite(test).err().unwrap(), cause);
    }
}

#[tokio::test]
async fn a_real_run_written_out_as_a_test_passes_without_its_outside_calls() {
    let source = "const rate = await tools.rate({}); const first = await ask('Name: \"x\"\\n\\u0085?', { timeout: '1h' });
        return { rate, first, second: await ask('Again?'), at: Date.now(), odd: { $gte: 1 }, ...getInput(), EndUserConvo: 0 }";
    let files = [
        ("tools/main.js", source),
        ("tools/main.yaml", "inputs: { EndUserConvo: conversation, n: number }\nuses: [rate]"),
    ];
    let functions =
        |rate: f64| Functions::default().with("rate", move |_| async move { Ok(json!(rate)) });
    let world =
        World::with(&files, Options { functions: functions(1.5), ..Options::default() }).await;
    let started = world.start_with(json!({ "n": 3 })).await;
    world.advance(std::time::Duration::from_hours(1)).await;
    world.skip(std::time::Duration::from_hours(50));
    world.reply("no").await.output();

    let test = world.engine.as_test(&started.run().id).await.unwrap();
    write(world.folder.path(), &[("tools/main.test.yaml", &test)]);
    let suite =
        Suite::load(&Loader { functions: functions(9.9), ..loader() }, &world.folder).unwrap();
    let results = tokio::task::spawn_blocking(move || suite.run(false)).await.unwrap().unwrap();
    assert!(results[0].failure.is_none(), "{test}\n{results:#?}");
}

#[test]
fn a_live_test_runs_both_ways_unless_that_would_repeat_a_call() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let functions = Functions::default().with("charge", move |_| {
        std::future::ready(Ok(json!(counted.fetch_add(1, Ordering::Relaxed))))
    });
    let run = |source: &str, tests: &str| {
        let files = [
            ("tools/main.js", source),
            ("tools/main.yaml", "uses: [charge]"),
            ("tools/main.test.yaml", tests),
        ];
        let loader = Loader { functions: functions.clone(), runtime: Runtime::Wasm };
        Suite::load(&loader, folder(&files)).unwrap().run(true).unwrap()
    };
    assert!(run("return tools.charge({})", "- { name: once, output: 0 }")[0].failure.is_none());
    assert_eq!(calls.load(Ordering::Relaxed), 1);

    // Each passes the first way and fails the second with a chance of one in four.
    let tosses = run("return Math.random() < 0.5", &"- { name: toss, output: true }\n".repeat(100));
    let mut failures = tosses.into_iter().filter_map(|result| result.failure);
    assert!(failures.any(|failure| failure.message.contains("failed from snapshots")));
}

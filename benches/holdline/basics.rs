//! One sandbox, one reply, one command, one suite of tests and one MCP call.

use std::sync::Arc;
use std::time::Duration;

use holdline_engine::{On, Reply, Start};
use holdline_runtime_js as js;
use reqwest::Method;
use rustix::time::{ClockId, clock_gettime};
use serde_json::{Value, json};

use crate::measure::{Folder, Samples, output_of, report, time};
use crate::served::Served;

struct NoData;

#[async_trait::async_trait]
impl js::Reader for NoData {
    async fn read(&mut self, _: &str) -> Result<String, js::Fault> {
        unreachable!("the script reads nothing")
    }
}

pub async fn sandbox() {
    const COUNT: u32 = 50_000;
    let limits = js::Limits { cpu: Duration::from_secs(5), memory: 128 << 20, value: 1 << 20 };
    let script =
        Arc::new(js::Script::new("add.js", "const { a, b } = getInput(); return { sum: a + b };"));
    let setup =
        js::Setup { script, runtime: js::Runtime::Wasm, seed: 1, time_zone: "UTC".into(), limits };
    let (event, scope) = (js::Event::Start(json!({ "a": 1, "b": 2 }).into()), js::Scope::default());
    let allowance = js::Allowance { cpu: limits.cpu, calls: 0, bytes: 0, log: 0 };
    let cpu = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap();

    let before = cpu();
    for _ in 0..COUNT {
        let Ok(js::Opened::Fresh(mut sandbox)) =
            js::open(&setup, js::Room::reserve(limits.memory).await, None).await
        else {
            panic!("no sandbox")
        };
        let step = sandbox
            .deliver(
                js::Delivery { event: &event, at: 0, scope: &scope, answers: &[], allowance },
                &mut NoData,
            )
            .await;
        assert!(matches!(step.unwrap().end, Some(js::End::Returned(output)) if output["sum"] == 3));
    }
    report(
        "a fresh sandbox and a trivial tool",
        format!("{:.1?} of CPU", (cpu() - before) / COUNT),
    );
}

pub async fn replies() {
    let computing = "let sum = 0; for (let i = 0; i < getInput().rounds; i++) sum = (sum + i) % 1009; for (;;) await ask(`${sum}?`)";
    let folder = Folder::with(&[("tools/compute.js".into(), computing.into())]);
    let (engine, project) = folder.open().await;
    let start = async |start: Start| engine.start(&project, start).await.unwrap().item.unwrap();
    // An engine of its own knows nothing of these runs but what is stored.
    let time_replies = async |items: Vec<String>, what: &str| {
        let (mut samples, (engine, _)) = (Samples::default(), folder.open().await);
        engine
            .reply(
                &start(Start::tool("survey").input(json!({ "count": 1 }))).await,
                Reply::text("To warm up."),
            )
            .await
            .unwrap();
        for item in items {
            assert!(
                samples
                    .take(engine.reply(&item, Reply::text("An answer.")))
                    .await
                    .unwrap()
                    .answered
            );
        }
        samples.report(what);
    };

    for history in [1, 100, 1000] {
        let mut items = Vec::new();
        // Each has a few more than the last, so that they are at all distances from their snapshots.
        for extra in 0..25 {
            let item =
                items.push_mut(start(Start::tool("survey").input(json!({ "count": 5000 }))).await);
            for _ in 0..history + extra * history / 100 {
                engine.reply(item, Reply::text("An earlier answer.")).await.unwrap();
            }
        }
        time_replies(items, &format!("a reply after {history} earlier ones, commit included"))
            .await;
    }

    let compute = |rounds: f64| Start::tool("compute").input(json!({ "rounds": rounds }));
    let in_a_second = 1e7 / time(start(compute(1e7))).await.0.as_secs_f64();
    for (rounds, what) in
        [(0.0, "a reply after no computing"), (in_a_second, "a reply after a second of computing")]
    {
        let mut items = Vec::new();
        for _ in 0..11 {
            items.push(start(compute(rounds)).await);
        }
        time_replies(items, what).await;
    }
}

pub async fn commands() {
    let typed = [
        ("tools/typed.js", "return getInput()"),
        ("tools/typed.yaml", "inputs: { due: date, n: { type: integer, minimum: 1 } }"),
    ];
    let folder = Folder::with(&typed.map(|(name, text)| (name.into(), text.into())));
    let (engine, project) = folder.open().await;
    engine
        .start(
            &project,
            Start::tool("survey").input(json!({ "count": 1000 })).on(On::Item("t".into())),
        )
        .await
        .unwrap();
    drop(engine);
    for args in [
        &["reply", "t", "An answer."][..],
        &["run", "survey", "--input", r#"{"count":3}"#],
        &["try", "typed", "--input", r#"{"due":"2030-01-01","n":1}"#],
        &["show", "t"],
        &["check"],
    ] {
        let mut samples = Samples::default();
        for _ in 0..50 {
            samples.take(async { output_of(&mut folder.command(args)) }).await;
        }
        samples.report(&format!("a whole `holdline {}` process", args[0]));
    }
}

pub async fn tests() {
    for count in [1_000, 10_000] {
        let exchanges = |test| {
            (0..3)
                .map(|n| {
                    format!("    - expect: Question {n}?\n    - reply: Answer {n} of {test}\n")
                })
                .collect::<String>()
        };
        let tests = (0..count).map(|test| {
            format!(
                "- name: test {test}\n  input: {{ count: 3 }}\n  output: 3\n  conversation:\n{}",
                exchanges(test)
            )
        });
        let folder = Folder::with(&[("tools/survey.test.yaml".into(), tests.collect())]);
        let (took, printed) = time(async { output_of(&mut folder.command(&["test"])) }).await;
        assert!(printed.contains(&format!("{count} passed")));
        report(
            &format!("`holdline test` with {count} three-question tests"),
            format!("{took:.2?}"),
        );
    }
}

pub async fn mcp() {
    const REVISION: &str = "2026-07-28";
    let add = [
        ("tools/add.js", "return { sum: getInput().a + getInput().b }"),
        ("tools/add.yaml", "inputs: { a: number, b: number }\noutputs: { sum: number }"),
    ];
    let folder = Folder::with(&add.map(|(name, text)| (name.into(), text.into())));
    let served = Served::start(&folder);
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": REVISION, "io.modelcontextprotocol/clientCapabilities": {} });
    let (mut by_rest, mut by_mcp) = (Samples::default(), Samples::default());
    for id in 0..2000 {
        let input = json!({ "a": id, "b": 1 });
        let update =
            by_rest.take(served.post("/v1/tools/add/runs", &json!({ "input": input }))).await;
        assert_eq!(update["run"]["output"]["sum"], id + 1);

        let params = json!({ "name": "add", "arguments": input, "_meta": meta });
        let call = served
            .request(Method::POST, "/mcp")
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", REVISION)
            .header("mcp-method", "tools/call")
            .header("mcp-name", "add")
            .json(&json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }));
        let answer: Value =
            by_mcp.take(async { call.send().await.unwrap().json().await.unwrap() }).await;
        assert_eq!(answer["result"]["structuredContent"]["sum"], id + 1);
    }
    by_rest.report("a tool call over the HTTP API");
    by_mcp.report("the same call over MCP");
}

//! Locales and local time in the WASM sandbox, held to the answers of Node.

use std::sync::Arc;
use std::time::Duration;

use holdline_runtime_js::*;
use serde_json::{Value, json};

const CPU: Duration = Duration::from_secs(120);

struct NoData;

#[async_trait::async_trait]
impl Reader for NoData {
    async fn read(&mut self, _: &str) -> Result<String, Fault> {
        Err(Fault("nothing to read".into()))
    }
}

/// Runs a script to its end, and gives its output and what it added to the journal.
async fn replay(
    zone: &str,
    source: &str,
    input: Value,
    answers: &[String],
) -> (Value, Vec<String>) {
    let limits = Limits { cpu: CPU, memory: 128 << 20, value: 16 << 20 };
    let script = Arc::new(Script::new("tool.js", source));
    let setup = Setup { script, runtime: Runtime::Wasm, seed: 7, time_zone: zone.into(), limits };
    let Ok(Opened::Fresh(mut sandbox)) =
        open(&setup, Room::reserve(limits.memory).await, None).await
    else {
        panic!("can't open {source}");
    };
    let allowance = Allowance { cpu: CPU, calls: 0, bytes: 64 << 20, log: 0 };
    let (event, scope) = (&Event::Start(input), &Scope::default());
    let delivery = Delivery { event, at: 1_893_456_000_000, scope, answers, allowance };
    let step = sandbox.deliver(delivery, &mut NoData).await.unwrap();
    match step.end {
        Some(End::Returned(output)) => (output, step.answers),
        other => panic!("{source}: {other:?}"),
    }
}

async fn run(zone: &str, source: &str) -> (Value, Vec<String>) {
    replay(zone, source, json!({}), &[]).await
}

const EVALUATE: &str = "return getInput().expressions.map((expression) => {
    try { return eval(expression) }
    catch (error) { return error.message.includes('`runtime: v8`') ? { refused: error.message } : { threw: error.name } }
})";

async fn evaluate(zone: &str, expressions: &[&str]) -> Vec<Value> {
    let (output, _) = replay(zone, EVALUATE, json!({ "expressions": expressions }), &[]).await;
    serde_json::from_value(output).unwrap()
}

#[derive(Debug, Default, PartialEq)]
struct Counts {
    equal: usize,
    refused: usize,
    different: usize,
}

/// Runs what `scripts/compare-locales.mjs` prints.
async fn compare(lines: &str) -> Counts {
    let cases: Vec<(String, String, Value)> =
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut counts = Counts::default();
    for batch in cases.chunk_by(|a, b| a.0 == b.0).flat_map(|in_zone| in_zone.chunks(500)) {
        let expressions: Vec<&str> = batch.iter().map(|case| &*case.1).collect();
        let answers = evaluate(&batch[0].0, &expressions).await;
        for ((zone, expression, node), ours) in batch.iter().zip(answers) {
            if ours == *node {
                counts.equal += 1;
            } else if let Some(why) = ours.get("refused") {
                counts.refused += 1;
                println!("refused: {why}");
            } else {
                counts.different += 1;
                println!("different in {zone}: {expression}\n  node {node}\n  ours {ours}");
            }
        }
    }
    counts
}

#[tokio::test]
#[ignore = "scripts/compare-locales.sh runs this, with Node"]
async fn generated_expressions_give_nodes_answer_or_a_refusal() {
    let cases = std::fs::read_to_string(std::env::var("LOCALE_CASES").unwrap()).unwrap();
    let counts = compare(&cases).await;
    println!("{counts:?}");
    assert!(counts.equal > 0 && counts.different == 0);
}

//! Times a trivial run and two workloads on each runtime of this build, and on Node if it is on
//! PATH.
//!
//!     cargo bench -p holdline-runtime-js --features v8 --bench runtimes

#[path = "../tests/support/mod.rs"]
mod support;

use std::process::Command;
use std::time::{Duration, Instant};

use holdline_runtime_js::{Limits, Runtime, Setup};
use serde_json::Value;
use support::{LIMITS, output_of, setup};

const TRIVIAL_RUNS: usize = 2000;
const WORKLOAD_RUNS: usize = 5;

const JSON: &str = "
    const rows = Array.from({ length: 20000 }, (_, id) =>
        ({ id, name: `item ${id}`, price: id / 8, tags: ['a', 'b'], stock: { north: id % 7 } }));
    let total = 0;
    for (let i = 0; i < 10; i++) {
        total += JSON.parse(JSON.stringify(rows)).filter((row) => row.stock.north > 2).length;
    }
    return total";

const NUMERIC: &str = "
    function escapeTime(cx, cy) {
        let x = 0, y = 0, n = 0;
        for (; n < 200 && x * x + y * y <= 4; n++) {
            const next = x * x - y * y + cx;
            y = 2 * x * y + cy;
            x = next;
        }
        return n;
    }
    let total = 0;
    for (let i = 0; i < 600; i++) for (let j = 0; j < 600; j++) total += escapeTime(i / 200 - 2, j / 200 - 1.5);
    return total";

#[tokio::main(flavor = "current_thread")]
async fn main() {
    println!("Median ms. A sandbox's time is a whole run; Node's leaves out its start-up.\n");
    println!("{:<10}{:>10}{:>10}{:>10}{:>12}", "", "WASM", "V8", "Node", "V8 / Node");
    for (name, source, runs) in [
        ("trivial", "return getInput().n + 1", TRIVIAL_RUNS),
        ("JSON", JSON, WORKLOAD_RUNS),
        ("numeric", NUMERIC, WORKLOAD_RUNS),
    ] {
        let expected = output_of(&roomy(Runtime::Wasm, source)).await;
        let wasm = in_sandbox(Runtime::Wasm, source, runs, &expected).await;
        let v8 = in_sandbox(Runtime::V8, source, runs, &expected).await;
        let node = if name == "trivial" { None } else { in_node(source, runs, &expected) };
        let [wasm, v8, node, ratio] = [wasm, v8, node, v8.zip(node).map(|(v8, node)| v8 / node)]
            .map(|cell| cell.map_or("-".into(), |number| format!("{number:.2}")));
        println!("{name:<10}{wasm:>10}{v8:>10}{node:>10}{ratio:>12}");
    }
}

/// With the memory that a project gets by default.
fn roomy(runtime: Runtime, source: &str) -> Setup {
    let limits = Limits { cpu: Duration::from_secs(60), memory: 128 << 20, ..LIMITS };
    Setup { limits, ..setup(runtime, source) }
}

async fn in_sandbox(runtime: Runtime, source: &str, runs: usize, expected: &Value) -> Option<f64> {
    let setup = runtime.is_available().then(|| roomy(runtime, source))?;
    let mut times = Vec::new();
    for _ in 0..runs {
        let start = Instant::now();
        let output = output_of(&setup).await;
        times.push(start.elapsed().as_secs_f64() * 1000.0);
        assert_eq!(output, *expected);
    }
    Some(median(times))
}

/// A new process for each run, as a sandbox too starts with nothing optimised.
fn in_node(source: &str, runs: usize, expected: &Value) -> Option<f64> {
    let program = format!(
        "const start = performance.now(), output = (() => {{ {source} }})();
        console.log(JSON.stringify([performance.now() - start, output]))"
    );
    let run = |_| {
        let printed = Command::new("node").args(["-e", &program]).output().ok()?.stdout;
        let (time, output): (f64, Value) = serde_json::from_slice(&printed).expect("Node's answer");
        assert_eq!(output, *expected);
        Some(time)
    };
    (0..runs).map(run).collect::<Option<_>>().map(median)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

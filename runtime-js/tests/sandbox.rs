//! Scripts in a sandbox, with no engine around them.

use std::sync::Arc;
use std::time::Duration;

use holdline_runtime_js::*;
use serde_json::{Value, json};

const NOW: i64 = 1_893_456_000_000;
const LIMITS: Limits = Limits { cpu: Duration::from_secs(5), memory: 64 << 20, value: 1 << 20 };

struct NoData;

#[async_trait::async_trait]
impl Reader for NoData {
    async fn read(&mut self, _: &str) -> Result<String, Fault> {
        Err(Fault("nothing to read".into()))
    }
}

fn setup(source: &str) -> Setup {
    let script = Arc::new(Script::new("tool.js", source));
    Setup { script, runtime: Runtime::Wasm, seed: 7, time_zone: "UTC".into(), limits: LIMITS }
}

async fn opened(setup: &Setup, snapshot: Option<&[u8]>) -> Opened {
    open(setup, Room::reserve(setup.limits.memory).await, snapshot).await.unwrap()
}

async fn deliver(sandbox: &mut dyn Sandbox, event: Event, cpu: Duration) -> Step {
    let ask = ToolName { name: "ask".into(), listed: true, invalid: "invalid_input".into() };
    let scope = Scope { tools: vec![ask], ..Scope::default() };
    let allowance = Allowance { cpu, calls: 100, bytes: 4 << 20, log: 1 << 20 };
    let delivery = Delivery { event: &event, at: NOW, scope: &scope, answers: &[], allowance };
    sandbox.deliver(delivery, &mut NoData).await.unwrap()
}

async fn first_step(setup: &Setup) -> Step {
    match open(setup, Room::reserve(setup.limits.memory).await, None).await {
        Ok(Opened::Fresh(mut sandbox)) => {
            deliver(&mut *sandbox, Event::Start(json!({ "n": 2 })), setup.limits.cpu).await
        }
        Err(OpenError::Script(failure)) => Step { end: Some(failure.into()), ..Step::default() },
        Ok(Opened::Restored(_)) => panic!("there was no snapshot"),
        Err(OpenError::Fault(fault)) => panic!("{fault}"),
    }
}

async fn output(source: &str) -> Value {
    match first_step(&setup(source)).await.end {
        Some(End::Returned(value)) => value,
        other => panic!("{source}: {other:?}"),
    }
}

async fn failure_of(setup: &Setup) -> Failure {
    match first_step(setup).await.end {
        Some(End::Failed { failure, .. }) => failure,
        other => panic!("{}: {other:?}", setup.script.source()),
    }
}

async fn failure(source: &str) -> Failure {
    failure_of(&setup(source)).await
}

#[tokio::test]
async fn a_source_is_a_body_or_one_async_function() {
    for source in [
        "return getInput().n * 2",
        "#!/usr/bin/env node\nundeclared = await 4; return undeclared // no newline",
        "/* a */ // b\nasync function run(input) { return input.n * 2 }; // c",
        "async function (input) { return input.n * 2 };",
        "'use strict';\nasync function getInput({ n }) { return n * 2 }",
        "async function double(n) { return n * 2 }\nreturn await double(2)",
        "async function a() { return 1 }\nasync function b() { return 4 }\nreturn b()",
    ] {
        assert_eq!(output(source).await, json!(4), "{source}");
    }
    assert_eq!(output("async function a() { return 1 }\n[1].forEach(a)").await, Value::Null);
}

#[tokio::test]
async fn a_source_cannot_close_its_wrapper() {
    for source in ["}); (async function () { return 1", "}, async function () {", "return 1 }"] {
        assert_eq!(failure(source).await.code, "syntax_error", "{source}");
    }
}

#[tokio::test]
async fn errors_point_into_the_users_file() {
    for (source, code, line, column) in [
        ("let a = 1;\nlet b = ;", "syntax_error", 2, 9),
        ("if (true) {\n  return 1;\n", "syntax_error", 2, 12),
        ("throw new Error('no')", "script_error", 1, 11),
        ("function f() {\n  throw new Error('no');\n}\nawait 0;\nf();", "script_error", 2, 13),
    ] {
        let failure = failure(source).await;
        let at = failure.location.unwrap();
        assert_eq!(
            (&*failure.code, &*at.file, at.line, at.column),
            (code, "tool.js", line, column)
        );
    }
}

#[tokio::test]
async fn a_scripts_own_error_code_is_not_taken_for_ours() {
    let failure = failure("throw Object.assign(new Error('no'), { code: 'cpu_limit' })").await;
    assert_eq!((&*failure.code, &*failure.message), ("script_error", "Error: no"));
}

#[tokio::test]
async fn late_throws_fail_the_run() {
    for source in [
        "Promise.reject(new Error('late')); return 1",
        "queueMicrotask(() => { throw new Error('late') }); await tools.ask()",
    ] {
        assert_eq!(failure(source).await.message, "Error: late", "{source}");
    }
    let handled_later = "const p = Promise.reject(1); await 0; await 0; return p.catch(() => 2)";
    assert_eq!(output(handled_later).await, json!(2));
}

#[tokio::test]
async fn values_leave_as_json() {
    let value =
        output(r#"return { z: 0.1 + 0.2, a: "\0\ud83d \\ud83d 😀", ["\udc00"]: 1, u: undefined }"#);
    let expected =
        "{\"z\":0.30000000000000004,\"a\":\"\\u0000\u{fffd} \\\\ud83d 😀\",\"\u{fffd}\":1}";
    assert_eq!(value.await.to_string(), expected);
}

#[tokio::test]
async fn a_value_that_is_not_json_is_named() {
    let big = failure("return { ok: {}, rows: [1, { id: 2n }] }").await;
    assert_eq!(big.code, "invalid_output");
    assert!(big.message.starts_with("output.rows[1].id is a BigInt"), "{big}");
    let cycle = failure("const a = { b: {} }; a.b.c = a; await tools.ask(a)").await;
    assert_eq!(cycle.code, "invalid_input");
    assert!(cycle.message.starts_with("input.b.c is a circular"), "{cycle}");
}

#[tokio::test]
async fn limits_cannot_be_caught() {
    let nested = |depth| format!("let a = 1; for (let i = 0; i < {depth}; i++) a = [a];");
    assert!(output(&format!("{} return a", nested(100))).await.is_array());
    for (work, code) in [
        ("const rows = []; for (;;) rows.push(new Uint8Array(1e7))", "memory_limit"),
        ("new ArrayBuffer(2 ** 31 - 1)", "memory_limit"),
        ("tools.ask('x'.repeat(2 ** 20))", "size_limit"),
        (&format!("{} tools.ask(a)", nested(101)), "size_limit"),
        (&format!("{} tools.ask(a)", nested(2000)), "size_limit"),
        ("for (;;) tools.ask()", "call_limit"),
    ] {
        let source = format!("try {{ {work} }} catch {{}} return 'caught'");
        assert_eq!(failure(&source).await.code, code, "{work}");
    }
}

#[tokio::test]
async fn endless_work_runs_out_of_cpu() {
    for work in ["for (;;);", "for (;;) await 0", "/^(a+)+$/.test('a'.repeat(64) + '!')"] {
        let mut setup = setup(&format!("try {{ {work} }} catch {{}}"));
        setup.limits.cpu = Duration::from_millis(50);
        assert_eq!(failure_of(&setup).await.code, "cpu_limit", "{work}");
    }
}

#[tokio::test]
async fn deep_recursion_is_an_ordinary_error() {
    for work in
        ["const f = () => f() + 1; f()", "const f = () => [0].map(f); f()", "eval('['.repeat(1e5))"]
    {
        let source = format!("try {{ {work} }} catch (error) {{ return error instanceof Error }}");
        assert_eq!(output(&source).await, json!(true), "{work}");
    }
}

#[tokio::test]
async fn replacing_built_ins_does_not_break_the_bridge() {
    let source = "JSON.stringify = JSON.parse = Promise = Error = Map.prototype.set = String = null;
        Function.prototype.call = Function.prototype.apply = Array.prototype[Symbol.iterator] = null;
        console.log('still', { here: 1 });
        setTimeout(() => {}, 5);
        tools.ask({ a: [1] });
        const imported = await import('./bridge.js').then(() => true, () => false);
        return [typeof host, imported, getInput().n]";
    let step = first_step(&setup(source)).await;
    assert_eq!(step.end, Some(End::Returned(json!(["undefined", false, 2]))));
    let call = Command::Call { id: 1, tool: "ask".into(), input: json!({ "a": [1] }) };
    assert_eq!(step.commands[1..], [Command::SetTimer { id: 1, due: NOW + 5 }, call]);
}

#[tokio::test]
async fn console_formats_as_node_does() {
    let source = "console.warn('%s is %d', 'x', '4', { a: [1, 'b'], m: new Map([[1, 2n]]) }, null)";
    let line = LogLine {
        level: Level::Warn,
        text: "x is 4 { a: [ 1, 'b' ], m: Map(1) { 1 => 2n } } null".into(),
    };
    assert_eq!(first_step(&setup(source)).await.commands, [Command::Log(line)]);
}

#[tokio::test]
async fn randomness_comes_from_the_seed_and_time_from_the_event() {
    let source =
        "return [Math.random(), Math.random(), crypto.randomUUID(), Date.now(), +new Date]";
    let first = output(source).await;
    assert_eq!(first, output(source).await);
    assert_ne!(first[0], first[1]);
    assert_eq!([&first[3], &first[4]], [NOW, NOW]);
    let Some(End::Returned(other)) = first_step(&Setup { seed: 8, ..setup(source) }).await.end
    else {
        panic!("it failed");
    };
    assert!(first[0] != other[0] && first[2] != other[2]);
}

#[tokio::test]
async fn only_a_sound_snapshot_of_the_same_run_is_restored() {
    let setup = setup(
        "const rows = Array.from({ length: 1e5 }, (_, i) => ({ i })); return rows[await tools.ask()]",
    );
    let Opened::Fresh(mut sandbox) = opened(&setup, None).await else { panic!("not fresh") };
    deliver(&mut *sandbox, Event::Start(Value::Null), LIMITS.cpu).await;
    let mut snapshot = sandbox.snapshot().unwrap();

    let Opened::Restored(mut restored) = opened(&setup, Some(&snapshot)).await else {
        panic!("not restored")
    };
    let step = deliver(&mut *restored, Event::Resolve(1, json!(99_999)), LIMITS.cpu).await;
    assert_eq!(step.end, Some(End::Returned(json!({ "i": 99_999 }))));

    let other_run = Setup { seed: 8, ..setup.clone() };
    assert!(matches!(opened(&other_run, Some(&snapshot)).await, Opened::Fresh(_)));
    assert!(matches!(opened(&setup, Some(&snapshot[..10])).await, Opened::Fresh(_)));
    snapshot[500] ^= 1;
    assert!(matches!(opened(&setup, Some(&snapshot)).await, Opened::Fresh(_)));
}

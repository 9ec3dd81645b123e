//! Scripts that misbehave harm only their own runs.

#[macro_use]
mod support;

use std::time::Duration;

use holdline_runtime_js::*;
use serde_json::{Value, json};
use support::*;

on_every_runtime!(
    a_breach_fails_its_own_run_and_keeps_what_came_before,
    garbage_does_not_count_as_memory,
    too_long_a_string_fails_the_run,
    a_failed_script_does_nothing_more,
    no_state_passes_between_runs,
    a_script_that_runs_often_starts_afresh_each_time,
    what_earlier_runs_leave_behind_costs_a_run_no_memory,
    many_sandboxes_can_wait_at_once,
);

async fn a_breach_fails_its_own_run_and_keeps_what_came_before(on: Runtime) {
    const CPU: &[&str] = &["cpu_limit"];
    const MEMORY: &[&str] = &["memory_limit"];
    const EITHER: &[&str] = &["cpu_limit", "memory_limit"];
    let mut bystander = fresh(&setup(on, "return await tools.ask()")).await;
    deliver(&mut *bystander, Event::Start(Value::Null.into()), LIMITS.cpu).await;

    for (work, codes) in [
        ("for (;;) await null", CPU),
        ("for (;;) console.log()", CPU),
        ("for (;;) crypto.randomUUID()", CPU),
        ("const b = Buffer.alloc(1e5); for (;;) require('crypto').hash('sha512', b)", CPU),
        ("new Array(1e9).fill(0)", EITHER),
        ("'x'.repeat(2 ** 28).split('')", EITHER),
        ("const a = []; for (;;) try { a.push(new Array(1e6).fill(a.length)) } catch {}", MEMORY),
        ("const a = []; for (;;) try { a.push(new Uint8Array(1e7).fill(1)) } catch {}", MEMORY),
        ("Buffer.alloc(2 ** 30)", MEMORY),
        ("new ArrayBuffer(0, { maxByteLength: 2e9 }).resize(1e9)", MEMORY),
        ("require('crypto').randomBytes(2 ** 30)", MEMORY),
        ("Buffer.alloc(4e7).toString('hex')", MEMORY),
        ("new URL('http://a/' + ' '.repeat(2e7) + 'b')", MEMORY),
    ] {
        let source = format!("console.log('before'); tools.ask(); try {{ {work} }} catch {{}}");
        let mut setup = setup(on, &source);
        setup.limits.cpu = if codes == CPU { Duration::from_millis(100) } else { LIMITS.cpu };
        let step = first_step(&setup).await;
        let Some(End::Failed { failure, .. }) = step.end else { panic!("{work}: {:?}", step.end) };
        assert!(codes.contains(&&*failure.code), "{work}: {failure}");
        assert!(matches!(step.commands[..], [Command::Log(_), Command::Call { .. }, ..]), "{work}");
    }
    let step = deliver(&mut *bystander, Event::Resolve(1, json!("fine").into()), LIMITS.cpu).await;
    assert_eq!(step.end, Some(End::Returned(json!("fine"))));
}

async fn garbage_does_not_count_as_memory(on: Runtime) {
    let source = "let sum = 0;
        for (let i = 0; i < 20; i++) sum += new Uint8Array(25e6).length + new Array(2e5).fill(i).length;
        return sum";
    assert_eq!(output(on, source).await, json!(504_000_000));
}

async fn too_long_a_string_fails_the_run(on: Runtime) {
    for start in ["", "await 0;"] {
        let source = format!("{start} for (let text = 'x'; ; ) text += text");
        assert_eq!(failure(on, &source).await.code, "script_error", "{source}");
    }
}

async fn a_failed_script_does_nothing_more(on: Runtime) {
    let deep = "let a = 1; for (let i = 0; i < 200; i++) a = [a];";
    for start in ["", "await 0;"] {
        let source = format!(
            "{start} queueMicrotask(() => {{ console.log('job'); for (;;); }});
            {deep} try {{ tools.ask(a) }} finally {{ console.log('after'); for (;;); }}"
        );
        let step = first_step(&setup(on, &source)).await;
        assert!(
            matches!(step.end, Some(End::Failed { failure, .. }) if failure.code == "size_limit")
        );
        assert_eq!(step.commands, []);
        assert!(step.cpu < LIMITS.cpu);
        for _ in 0..10 {
            let next = first_step(&setup(on, "await 0; return 1")).await;
            assert_eq!((next.commands, next.end), (vec![], Some(End::Returned(json!(1)))));
        }
    }
}

async fn no_state_passes_between_runs(on: Runtime) {
    let source =
        "const holders = [globalThis, Array.prototype, Buffer, Date, require('url'), tools];
        const seen = [holders.some((holder) => 'mark' in holder), RegExp.$1, Error.stackTraceLimit];
        for (const holder of holders) holder.mark = 1;
        /(secret)/.test('secret');
        Error.stackTraceLimit = 1;
        return seen";
    let first = output(on, source).await;
    assert_eq!(first[0], false);
    assert_ne!(first[1], "secret");
    for _ in 0..20 {
        assert_eq!(output(on, source).await, first);
    }
}

async fn a_script_that_runs_often_starts_afresh_each_time(on: Runtime) {
    let padding: String =
        (0..2000).map(|n| format!("function f{n}() {{ return {n} }}\n")).collect();
    for padding in ["function f1999() { return 1999 }", &padding] {
        let source = format!(
            "{padding}
            const self = arguments.callee;
            globalThis.runs = (globalThis.runs ?? 0) + 1;
            self.runs = (self.runs ?? 0) + 1;
            return [runs, self.runs, f1999(), Math.random()]"
        );
        let often = setup(on, &source);
        for seed in 0..24 {
            let output = output_of(&Setup { seed, ..often.clone() }).await;
            assert_eq!(output.as_array().unwrap()[..3], [1, 1, 1999]);
            assert_eq!(output, output_of(&Setup { seed, ..setup(on, &source) }).await);
        }
    }
}

async fn what_earlier_runs_leave_behind_costs_a_run_no_memory(on: Runtime) {
    for run in 0..6 {
        let source = format!(
            "return Array.from({{ length: 30 }}, (_, i) => Symbol.for('{run} ' + i + 'x'.repeat(1e6))).length"
        );
        // With a limit of their own, these runs all go to the same worker on V8.
        let setup = Setup { limits: Limits { memory: 63 << 20, ..LIMITS }, ..setup(on, &source) };
        assert_eq!(output_of(&setup).await, json!(30));
    }
}

async fn many_sandboxes_can_wait_at_once(on: Runtime) {
    let setup = setup(on, "return getInput() + await tools.ask()");
    let mut waiting = Vec::new();
    for n in 0..12 {
        let mut sandbox = fresh(&setup).await;
        deliver(&mut *sandbox, Event::Start(json!(n).into()), LIMITS.cpu).await;
        waiting.push(sandbox);
    }
    for (n, mut sandbox) in waiting.into_iter().enumerate() {
        let step = deliver(&mut *sandbox, Event::Resolve(1, json!(100).into()), LIMITS.cpu).await;
        assert_eq!(step.end, Some(End::Returned(json!(n + 100))));
    }
}

#[cfg(feature = "v8")]
#[tokio::test]
async fn native_memory_that_a_run_leaves_in_a_worker_costs_the_next_run_nothing() {
    let source = "return Array.from({ length: 3000 }, () => new Intl.DateTimeFormat('de')).length";
    let limits = Limits { memory: 32 << 20, ..LIMITS };
    for _ in 0..5 {
        assert_eq!(output_of(&Setup { limits, ..setup(Runtime::V8, source) }).await, json!(3000));
    }
}

//! Scripts in a sandbox, with no engine around them.

#[macro_use]
mod support;

use std::time::Duration;

use holdline_runtime_js::*;
use serde_json::{Value, json};
use support::*;

on_every_runtime!(
    a_source_is_a_body_or_one_async_function,
    a_source_cannot_close_its_wrapper,
    errors_point_into_the_users_file,
    a_scripts_own_error_code_is_not_taken_for_ours,
    late_throws_fail_the_run,
    values_leave_as_json,
    stringify_orders_escapes_and_names_its_keys,
    built_ins_keep_what_a_script_gives_them_through_collections,
    a_value_that_is_not_json_is_named,
    limits_cannot_be_caught,
    endless_work_runs_out_of_cpu,
    deep_recursion_is_an_ordinary_error,
    replacing_built_ins_does_not_break_the_bridge,
    console_formats_as_node_does,
    randomness_comes_from_the_seed_and_time_from_the_event,
    a_script_resumes_with_each_event_at_its_time,
);

async fn a_source_is_a_body_or_one_async_function(on: Runtime) {
    for source in [
        "return getInput().n * 2",
        "#!/usr/bin/env node\nundeclared = await 4; return undeclared // no newline",
        "/* a */ // b\nasync function run(input) { return input.n * 2 }; // c",
        "async function (input) { return input.n * 2 };",
        "'use strict';\nasync function getInput({ n }) { return n * 2 }",
        "async function double(n) { return n * 2 }\nreturn await double(2)",
        "async function a() { return 1 }\nasync function b() { return 4 }\nreturn b()",
    ] {
        assert_eq!(output(on, source).await, json!(4), "{source}");
    }
    assert_eq!(output(on, "async function a() { return 1 }\n[1].forEach(a)").await, Value::Null);
}

async fn a_source_cannot_close_its_wrapper(on: Runtime) {
    for source in ["}); (async function () { return 1", "}, async function () {", "return 1 }"] {
        assert_eq!(failure(on, source).await.code, "syntax_error", "{source}");
    }
}

async fn errors_point_into_the_users_file(on: Runtime) {
    for (source, code, line, column) in [
        ("let a = 1;\nlet b = ;", "syntax_error", 2, 9),
        ("if (true) {\n  return 1;\n", "syntax_error", 2, 12),
        ("throw new Error('no')", "script_error", 1, 11),
        ("function f() {\n  throw new Error('no');\n}\nawait 0;\nf();", "script_error", 2, 13),
    ] {
        let failure = failure(on, source).await;
        let at = failure.location.unwrap();
        assert_eq!(
            (&*failure.code, &*at.file, at.line, at.column),
            (code, "tool.js", line, column)
        );
    }
}

async fn a_scripts_own_error_code_is_not_taken_for_ours(on: Runtime) {
    let failure = failure(on, "throw Object.assign(new Error('no'), { code: 'cpu_limit' })").await;
    assert_eq!((&*failure.code, &*failure.message), ("script_error", "Error: no"));
}

async fn late_throws_fail_the_run(on: Runtime) {
    for source in [
        "Promise.reject(new Error('late')); return 1",
        "queueMicrotask(() => { throw new Error('late') }); await tools.ask()",
        "const p = Promise.resolve(), late = () => { throw new Error('late') };
         p.constructor = { [Symbol.species]: function (start) { start(late, late) } };
         p.then(); await tools.ask()",
    ] {
        assert_eq!(failure(on, source).await.message, "Error: late", "{source}");
    }
    let handled_later = "const p = Promise.reject(1); await 0; await 0; return p.catch(() => 2)";
    assert_eq!(output(on, handled_later).await, json!(2));
}

async fn values_leave_as_json(on: Runtime) {
    let value = output(
        on,
        r#"return { z: 0.1 + 0.2, a: "\0\ud83d \\ud83d 😀", ["\udc00"]: 1, u: undefined }"#,
    );
    let expected =
        "{\"z\":0.30000000000000004,\"a\":\"\\u0000\u{fffd} \\\\ud83d 😀\",\"\u{fffd}\":1}";
    assert_eq!(value.await.to_string(), expected);
}

async fn stringify_orders_escapes_and_names_its_keys(on: Runtime) {
    let source = r#"
        const keyed = { toJSON: (key) => key }, hidden = Object.defineProperty({}, "no", { value: 1 });
        const shrinks = { get a() { delete this.b; return 1 }, b: 2, [Symbol()]: 3 };
        return [
            JSON.stringify({ b: "é", 'q"': "a\\b", 2: "\n", 1: "", ["x".repeat(300) + "y"]: 0 }).replace(/x+/, "x"),
            JSON.stringify([keyed, { keyed }, hidden, shrinks, new Proxy({ z: 1, y: 2 }, {})]),
            JSON.stringify([7, 8], (key, value) => (key === "" ? value : key)),
            JSON.stringify({ a: 1, b: { b: 2, c: 3 } }, ["b"], 1),
        ]"#;
    let expected = [
        r#"{"1":"","2":"\n","b":"é","q\"":"a\\b","xy":0}"#,
        r#"["0",{"keyed":"keyed"},{},{"a":1},{"z":1,"y":2}]"#,
        r#"["0","1"]"#,
        "{\n \"b\": {\n  \"b\": 2\n }\n}",
    ];
    assert_eq!(output(on, source).await, json!(expected));
}

async fn built_ins_keep_what_a_script_gives_them_through_collections(on: Runtime) {
    let source = "
        const found = new Set([globalThis]);
        for (const one of found) {
            const fields = Object.values(Object.getOwnPropertyDescriptors(one));
            for (const { value } of fields) if (Object(value) === value && Object.isExtensible(value)) found.add(value);
        }
        const all = [...found], names = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h', 'i'].map(Symbol);
        const weak = new WeakMap(all.map((one, index) => [one, { index }]));
        all.forEach((one, index) => names.forEach((name) => {
            const cycle = { index };
            Object.defineProperty(one, name, { value: Object.assign(cycle, { cycle }), configurable: true });
        }));
        for (const one of all) for (const name of names.slice(1)) delete one[name];
        const hypot = Math.hypot;
        delete Math.hypot;
        for (let i = 0; i < 1000; i++) {
            const garbage = { bytes: new Uint8Array(2e5), all: all[i % all.length] };
            garbage.cycle = garbage;
        }
        const kept = all.every((one, index) => one[names[0]].cycle.index === index && weak.get(one).index === index);
        return [all.length > 500, kept, hypot(3, 4)]";
    assert_eq!(output(on, source).await, json!([true, true, 5]));
}

async fn a_value_that_is_not_json_is_named(on: Runtime) {
    let big = failure(on, "return { ok: {}, rows: [1, { id: 2n }] }").await;
    assert_eq!(big.code, "invalid_output");
    assert!(big.message.starts_with("output.rows[1].id is a BigInt"), "{big}");
    let cycle = failure(on, "const a = { b: {} }; a.b.c = a; await tools.ask(a)").await;
    assert_eq!(cycle.code, "invalid_input");
    assert!(cycle.message.starts_with("input.b.c is a circular"), "{cycle}");
}

async fn limits_cannot_be_caught(on: Runtime) {
    let nested = |depth| format!("let a = 1; for (let i = 0; i < {depth}; i++) a = [a];");
    assert!(output(on, &format!("{} return a", nested(100))).await.is_array());
    for (work, code) in [
        ("const rows = []; for (;;) rows.push(new Uint8Array(1e7))", "memory_limit"),
        ("new ArrayBuffer(2 ** 31 - 1)", "memory_limit"),
        ("tools.ask('x'.repeat(2 ** 20))", "size_limit"),
        (&format!("{} tools.ask(a)", nested(101)), "size_limit"),
        (&format!("{} tools.ask(a)", nested(2000)), "size_limit"),
        ("for (;;) tools.ask()", "call_limit"),
    ] {
        let source = format!("try {{ {work} }} catch {{}} return 'caught'");
        assert_eq!(failure(on, &source).await.code, code, "{work}");
    }
}

async fn endless_work_runs_out_of_cpu(on: Runtime) {
    for work in ["for (;;);", "for (;;) await 0", "/^(a+)+$/.test('a'.repeat(64) + '!')"] {
        let mut setup = setup(on, &format!("try {{ {work} }} catch {{}}"));
        setup.limits.cpu = Duration::from_millis(50);
        assert_eq!(failure_of(&setup).await.code, "cpu_limit", "{work}");
    }
}

async fn deep_recursion_is_an_ordinary_error(on: Runtime) {
    for work in
        ["const f = () => f() + 1; f()", "const f = () => [0].map(f); f()", "eval('['.repeat(1e5))"]
    {
        let source = format!("try {{ {work} }} catch (error) {{ return error instanceof Error }}");
        assert_eq!(output(on, &source).await, json!(true), "{work}");
    }
}

async fn replacing_built_ins_does_not_break_the_bridge(on: Runtime) {
    let source = "JSON.stringify = JSON.parse = Promise = Error = Map.prototype.set = String = null;
        Function.prototype.call = Function.prototype.apply = Array.prototype[Symbol.iterator] = null;
        console.log('still', { here: 1 });
        setTimeout(() => {}, 5);
        tools.ask({ a: [1] });
        const imported = await import('./bridge.js').then(() => true, () => false);
        return [typeof host, imported, getInput().n]";
    let step = first_step(&setup(on, source)).await;
    assert_eq!(step.end, Some(End::Returned(json!(["undefined", false, 2]))));
    let call = Command::Call { id: 1, tool: "ask".into(), input: json!({ "a": [1] }).into() };
    assert_eq!(step.commands[1..], [Command::SetTimer { id: 1, due: NOW + 5 }, call]);
}

async fn console_formats_as_node_does(on: Runtime) {
    let source = "console.warn('%s is %d', 'x', '4', { a: [1, 'b'], m: new Map([[1, 2n]]) }, null)";
    let line = LogLine {
        level: Level::Warn,
        text: "x is 4 { a: [ 1, 'b' ], m: Map(1) { 1 => 2n } } null".into(),
    };
    assert_eq!(first_step(&setup(on, source)).await.commands, [Command::Log(line)]);
}

async fn randomness_comes_from_the_seed_and_time_from_the_event(on: Runtime) {
    let source =
        "return [Math.random(), Math.random(), crypto.randomUUID(), Date.now(), +new Date]";
    let first = output(on, source).await;
    assert_eq!(first, output(on, source).await);
    assert_ne!(first[0], first[1]);
    assert_eq!([&first[3], &first[4]], [NOW, NOW]);
    let Some(End::Returned(other)) = first_step(&Setup { seed: 8, ..setup(on, source) }).await.end
    else {
        panic!("it failed");
    };
    assert!(first[0] != other[0] && first[2] != other[2]);
}

async fn a_script_resumes_with_each_event_at_its_time(on: Runtime) {
    let source = "const said = getConversationTranscript('Chat')[0].body;
        const answer = await tools.ask();
        const refused = await tools.ask().catch((error) => error.code);
        await new Promise((resolve) => setTimeout(resolve, 1000));
        return [said, answer, refused, Date.now(), performance.now()]";
    let mut sandbox = fresh(&setup(on, source)).await;
    let refusal = Event::Reject(2, Failure::new("replies_disabled", "no").into());
    for event in [Event::Start(Value::Null.into()), Event::Resolve(1, json!("é\0").into()), refusal]
    {
        assert_eq!(deliver(&mut *sandbox, event, LIMITS.cpu).await.end, None);
    }
    let step = deliver_at(&mut *sandbox, Event::Timer(1), NOW + 1000, LIMITS.cpu).await.unwrap();
    let expected = json!(["hi", "é\0", "replies_disabled", NOW + 1000, 1000]);
    assert_eq!(step.end, Some(End::Returned(expected)));
}

#[tokio::test]
async fn only_a_sound_snapshot_of_the_same_run_is_restored() {
    let setup = setup(
        Runtime::Wasm,
        "const rows = Array.from({ length: 1e5 }, (_, i) => ({ i })); return rows[await tools.ask()]",
    );
    let mut sandbox = fresh(&setup).await;
    deliver(&mut *sandbox, Event::Start(Value::Null.into()), LIMITS.cpu).await;
    let mut snapshot = sandbox.snapshot().unwrap();

    let Opened::Restored(mut restored) = opened(&setup, Some(&snapshot)).await else {
        panic!("not restored")
    };
    let step = deliver(&mut *restored, Event::Resolve(1, json!(99_999).into()), LIMITS.cpu).await;
    assert_eq!(step.end, Some(End::Returned(json!({ "i": 99_999 }))));

    let other_run = Setup { seed: 8, ..setup.clone() };
    assert!(matches!(opened(&other_run, Some(&snapshot)).await, Opened::Fresh(_)));
    assert!(matches!(opened(&setup, Some(&snapshot[..10])).await, Opened::Fresh(_)));
    snapshot[500] ^= 1;
    assert!(matches!(opened(&setup, Some(&snapshot)).await, Opened::Fresh(_)));
}

//! What a script finds in its global scope.

#[macro_use]
mod support;

use holdline_runtime_js::*;
use serde_json::{Value, json};
use support::*;

on_every_runtime!(
    there_are_just_these_globals,
    replaced_built_ins_look_like_the_originals,
    web_globals_answer_as_node_does,
    web_globals_work_across_a_pause,
);

/// Before adding a name, check that it gives no way to the real clock or to the host.
const GLOBALS: &str = "
    AggregateError Array ArrayBuffer AsyncDisposableStack BigInt BigInt64Array BigUint64Array Boolean
    Buffer DOMException DataView Date DisposableStack Error EvalError Float16Array Float32Array
    Float64Array Function Infinity Int16Array Int32Array Int8Array Intl Iterator JSON Map Math NaN
    Number Object Promise Proxy RangeError ReferenceError Reflect RegExp Set String SuppressedError
    Symbol SyntaxError TextDecoder TextEncoder TypeError URIError URL URLSearchParams Uint16Array
    Uint32Array Uint8Array Uint8ClampedArray WeakMap WeakSet atob btoa clearImmediate clearInterval
    clearTimeout console crypto decodeURI decodeURIComponent encodeURI encodeURIComponent escape
    eval fetch getConversationTranscript getInput getTypedInput globalThis isFinite isNaN parseFloat
    parseInt performance queueMicrotask require setImmediate setInterval setTimeout structuredClone
    tools undefined unescape";

async fn there_are_just_these_globals(on: Runtime) {
    let expected = GLOBALS.split_whitespace();
    let found = output(on, "return Object.getOwnPropertyNames(globalThis).sort()").await;
    assert_eq!(found, json!(expected.collect::<Vec<_>>()));
    assert_eq!(output(on, "return Object.keys(globalThis)").await, json!([]));
}

async fn replaced_built_ins_look_like_the_originals(on: Runtime) {
    let source = "return [[globalThis, 'Date'], [Date, 'now'], [Date.prototype, 'constructor'], [Math, 'random']]
        .map(([holder, key]) => {
            const { value, writable, enumerable, configurable } = Object.getOwnPropertyDescriptor(holder, key);
            return [value.name, value.length, 'prototype' in value, writable, enumerable, configurable].join();
        })";
    let date = "Date,7,true,true,false,true";
    let expected = [date, "now,0,false,true,false,true", date, "random,0,false,true,false,true"];
    assert_eq!(output(on, source).await, json!(expected));
}

/// `web/generate.mjs` writes the table. `NODE_ANSWERS` may name a larger one.
async fn web_globals_answer_as_node_does(on: Runtime) {
    let path = std::env::var("NODE_ANSWERS").unwrap_or("tests/web/answers.jsonl".into());
    let table = std::fs::read_to_string(path).unwrap();
    let source = format!("{}; return await answer(getInput())", include_str!("web/answer.js"));
    let setup = setup(on, &source.replace("export ", ""));
    let mut differences = Vec::new();
    for line in table.lines() {
        let (expression, expected): (String, Value) = serde_json::from_str(line).unwrap();
        let end = first_step_with(&setup, json!(expression)).await.end;
        if end != Some(End::Returned(expected.clone())) {
            differences.push(format!("{expression}\n  Node: {expected}\n  here: {end:?}"));
        }
    }
    assert!(!table.is_empty());
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
}

/// On WASM that is across a snapshot, so the host may keep no state for them.
async fn web_globals_work_across_a_pause(on: Runtime) {
    let source =
        "const hash = require('crypto').createHash('md5').update('a'), decoder = new TextDecoder();
        decoder.decode(Uint8Array.of(0xe2, 0x82), { stream: true });
        await tools.ask();
        return [hash.update('bc').digest('hex'), decoder.decode(Uint8Array.of(0xac))]";
    let setup = setup(on, source);
    let mut sandbox = fresh(&setup).await;
    deliver(&mut *sandbox, Event::Start(Value::Null.into()), LIMITS.cpu).await;
    if let Some(snapshot) = sandbox.snapshot() {
        let Opened::Restored(restored) = opened(&setup, Some(&snapshot)).await else {
            panic!("fresh")
        };
        sandbox = restored;
    }
    let step = deliver(&mut *sandbox, Event::Resolve(1, Value::Null.into()), LIMITS.cpu).await;
    assert_eq!(step.end, Some(End::Returned(json!(["900150983cd24fb0d6963f7d28e17f72", "€"]))));
}

#[cfg(feature = "v8")]
#[tokio::test]
async fn v8_has_no_way_to_the_real_clock() {
    let source = "const format = new Intl.DateTimeFormat('en-CA');
        class Later extends Date {}
        return [
            ...[new Date(), new Later(), new (new Date(0).constructor)(), Reflect.construct(Date, []), new Date(Date())].map(Number),
            format.format(), format.format(undefined), format.formatToParts().map((part) => part.value).join(''),
            format.format === format.format, new Later() instanceof Later, performance.timeOrigin,
        ]";
    let day = "2030-01-01";
    let expected = json!([NOW, NOW, NOW, NOW, NOW, day, day, day, true, true, NOW]);
    assert_eq!(output(Runtime::V8, source).await, expected);
}

#[cfg(feature = "v8")]
#[tokio::test]
async fn v8_has_the_projects_time_zone_and_an_american_locale() {
    let source = "const july = new Date('2030-07-01T12:00Z');
        return [july.getTimezoneOffset(), july.toLocaleString(), new Intl.NumberFormat().resolvedOptions().locale]";
    for (zone, offset, time) in [
        ("UTC", 0, "12:00:00 PM"),
        ("europe/berlin", -120, "2:00:00 PM"),
        ("America/St_Johns", 150, "9:30:00 AM"),
        ("Etc/GMT+5", 300, "7:00:00 AM"),
        ("CET", -120, "2:00:00 PM"),
    ] {
        let setup = Setup { time_zone: zone.into(), ..setup(Runtime::V8, source) };
        assert_eq!(
            output_of(&setup).await,
            json!([offset, format!("7/1/2030, {time}"), "en-US"]),
            "{zone}"
        );
    }
}

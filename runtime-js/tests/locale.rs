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
    let (event, scope) = (&Event::Start(input.into()), &Scope::default());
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

/// The sample is what `scripts/compare-locales.mjs 700 7` printed on Node 26.10.0.
#[tokio::test]
async fn a_recorded_sample_gives_nodes_answers() {
    let counts = compare(include_str!("locale/sample.jsonl")).await;
    assert_eq!(counts, Counts { equal: 678, refused: 22, different: 0 });
}

async fn assert_answers(zone: &str, cases: &[(&str, Value)]) {
    let expressions: Vec<&str> = cases.iter().map(|case| case.0).collect();
    for ((expression, expected), ours) in cases.iter().zip(evaluate(zone, &expressions).await) {
        assert_eq!(ours, *expected, "{expression}");
    }
}

#[tokio::test]
async fn a_skipped_or_repeated_local_time_takes_the_earlier_offset() {
    let cases = [
        ("new Date(2031, 2, 9, 2, 30).toISOString()", json!("2031-03-09T07:30:00.000Z")),
        ("new Date('2031-11-02T01:30').toISOString()", json!("2031-11-02T05:30:00.000Z")),
        ("new Date(new Date('2031-11-02T06:30Z').setMinutes(30)).getTimezoneOffset()", json!(240)),
        ("new Date('2031-11-02').getDate()", json!(1)),
        ("Date()", json!("Mon Dec 31 2029 19:00:00 GMT-0500 (Eastern Standard Time)")),
        ("new Date(-864e13).getFullYear()", json!(-271821)),
        ("new Date(275760, 8, 12, 20).getTime() === 864e13", json!(true)),
        ("`${new Date(275760, 8, 12, 20, 0, 0, 1)}`", json!("Invalid Date")),
    ];
    assert_answers("America/New_York", &cases).await;
}

#[tokio::test]
async fn what_is_not_supported_suggests_v8() {
    let expressions = [
        "new Intl.RelativeTimeFormat('en')",
        "new Intl.Segmenter()",
        "Intl.supportedValuesOf('currency')",
        "new Intl.DateTimeFormat().formatRange(0, 1)",
        "new Date().toLocaleString('fa')",
        "new Date().toLocaleString('en-u-ca-hebrew')",
        "(1).toLocaleString('am')",
        "(1).toLocaleString('en', { style: 'unit', unit: 'meter' })",
        "(1).toLocaleString('en', { numberingSystem: 'thai' })",
        "(10n ** 20000n).toLocaleString()",
        "'a'.localeCompare('b', 'en', { usage: 'search' })",
        "'a'.localeCompare('\\ud800')",
        "'a'.localeCompare('b'.repeat(1e6))",
        "('i' + '\\u0301'.repeat(1e4)).toLocaleUpperCase('lt')",
    ];
    for (expression, ours) in expressions.iter().zip(evaluate("UTC", &expressions).await) {
        assert!(ours.get("refused").is_some(), "{expression}: {ours}");
    }
}

#[tokio::test]
async fn replacements_look_like_the_built_ins() {
    let source = "
        const shape = (owner, name) => {
            const { value, writable, enumerable, configurable } = Object.getOwnPropertyDescriptor(owner, name);
            const plain = value.name === name && writable && !enumerable && configurable;
            return plain && !('prototype' in value) ? value.length : name;
        };
        const of = (owner, names) => names.split(' ').map((name) => shape(owner, name));
        class Day extends Date {}
        return [
            of(Date, 'parse UTC now'),
            of(Date.prototype, 'getHours getYear setFullYear setHours setDate toString toLocaleString'),
            of(String.prototype, 'localeCompare toLocaleUpperCase'),
            [Number, BigInt, Array].map((type) => shape(type.prototype, 'toLocaleString')),
            of(Intl.NumberFormat.prototype, 'resolvedOptions formatToParts'),
            [Date.name, Date.length, Intl.Collator.name, Intl.Collator.length, `${Intl.Collator()}`],
            [new Date().constructor === Date, new Day(2031, 0) instanceof Day, new Date(new Day(5)).getTime()],
        ]";
    let expected = json!([
        [1, 7, 0],
        [0, 0, 3, 4, 1, 0, 0],
        [1, 0],
        [0, 0, 0],
        [0, 1],
        ["Date", 7, "Collator", 0, "[object Intl.Collator]"],
        [true, true, 5],
    ]);
    assert_eq!(run("Europe/Paris", source).await.0, expected);
}

#[tokio::test]
async fn local_time_asks_the_host_once_in_utc_and_once_a_year_elsewhere() {
    let source = "for (let day = 0; day < 730; day++) new Date(2031, 0, day).getHours()";
    assert_eq!(run("UTC", "return new Date(Date.parse('2031-01-01'))").await.1.len(), 0);
    assert_eq!(run("UTC", source).await.1.len(), 1);
    assert_eq!(run("Europe/Paris", source).await.1.len(), 3);
}

#[tokio::test]
async fn a_sort_journals_little_for_latin_text_and_a_key_each_for_other_text() {
    let sort = |prefix| {
        format!(
            "const names = Array.from({{ length: 10000 }}, (_, i) => '{prefix}' + (i * 7919 % 10000));
            return names.sort((a, b) => a.localeCompare(b, 'en', {{ numeric: true }}))[9999]"
        )
    };
    for (prefix, most_answers) in [("Café ", 2), ("Кафе ", 10_002)] {
        let (last, answers) = run("UTC", &sort(prefix)).await;
        assert_eq!(last, json!(format!("{prefix}9999")));
        assert!(answers.len() <= most_answers && answers.concat().len() < 400 * most_answers);
    }
}

#[tokio::test]
async fn a_replay_keeps_its_answers_when_the_data_has_changed() {
    let source = "const date = new Date(2031, 6, 1); return [+date, date.toLocaleString('de')]";
    let (first, answers) = run("Asia/Tokyo", source).await;
    assert_eq!(replay("Europe/Paris", source, json!({}), &answers).await.0, first);
    assert_ne!(run("Europe/Paris", source).await.0, first);
}

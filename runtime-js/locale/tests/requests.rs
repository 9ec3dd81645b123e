//! Requests that the prelude would never send. A script that took over its engine could.

use holdline_locale::answer;
use serde_json::{Value, json};

fn requests() -> Vec<Value> {
    let date = json!({ "locale": "de", "calendar": "gregory", "numberingSystem": "latn",
        "timeZone": "Europe/Berlin", "pattern": "GyMMMEd B h:mm:ss.SSS zzzz",
        "hourCycle": "h12", "skeleton": "yMdhms" });
    let number = json!({ "locale": "de", "numberingSystem": "latn", "style": "percent",
        "useGrouping": "auto", "notation": "compact", "signDisplay": "auto", "type": "cardinal",
        "minimumIntegerDigits": 1, "minimumFractionDigits": 0, "maximumFractionDigits": 3,
        "minimumSignificantDigits": 1, "maximumSignificantDigits": 3, "roundingIncrement": 1,
        "roundingMode": "ceil", "roundingPriority": "auto", "trailingZeroDisplay": "auto" });
    let order = json!({ "locale": "fr-CA", "sensitivity": "case", "ignorePunctuation": true,
        "collation": "default", "numeric": true, "caseFirst": "upper" });
    vec![
        json!({ "resolve": [["de-CH"], "format"] }),
        json!({ "zone": "+05:30" }),
        json!({ "offsets": 57 }),
        json!({ "zoneLabel": 0 }),
        json!({ "datePattern": date }),
        json!({ "date": [date, 0, "parts"] }),
        json!({ "number": [number, "1234.5", "parts"] }),
        json!({ "plural": [number, "1"] }),
        json!({ "sortKey": [order, "côté"] }),
        json!({ "changeCase": ["tr", "upper", "i"] }),
    ]
}

/// Every copy of `value` with one string or number replaced by `odd`.
fn spoil(value: &Value, odd: &Value) -> Vec<Value> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => items.iter().zip(0..).map(|(it, i)| (format!("/{i}"), it)).collect(),
        Value::Object(map) => map.iter().map(|(key, it)| (format!("/{key}"), it)).collect(),
        _ => return vec![odd.clone()],
    };
    let mut copies = Vec::new();
    for (pointer, child) in children {
        for spoiled in spoil(child, odd) {
            let mut copy = value.clone();
            *copy.pointer_mut(&pointer).unwrap() = spoiled;
            copies.push(copy);
        }
    }
    copies
}

#[test]
fn odd_values_get_a_short_answer_or_a_refusal_and_never_a_panic() {
    let texts =
        ["", "-", "+é", "é", "'", "SSSSSSS", "cccccccc", "0", "1e9990", "1e-9990", "1e32767"];
    let numbers = [0, 255, 65_535, i32::MIN.into(), i32::MAX.into(), i64::MIN, i64::MAX];
    let odd = texts.map(Value::from).into_iter().chain(numbers.map(Value::from));
    let odd: Vec<Value> = odd.chain([Value::Null, json!("y".repeat(100_000))]).collect();
    for request in requests() {
        assert!(answer("Europe/Berlin", &request.to_string()).starts_with('='), "{request}");
        for spoiled in odd.iter().flat_map(|odd| spoil(&request, odd)) {
            let answer = answer("Europe/Berlin", &spoiled.to_string());
            assert!(answer != "?this input" && answer.len() < 256 << 10, "{spoiled:.300}");
        }
    }
}

//! JSON as YAML that people can go on editing by hand.

use serde_json::Value;

use super::yaml;

pub fn write(value: &Value) -> String {
    lines(value).into_iter().map(|line| line + "\n").collect()
}

/// In flow style, on one line.
pub fn inline(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) if !fields.is_empty() => {
            let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$';
            let field = |(key, value): (&String, &Value)| {
                let key =
                    if !key.is_empty() && key.chars().all(is_plain) { key } else { &quoted(key) };
                format!("{key}: {}", inline(value))
            };
            format!("{{ {} }}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        Value::String(text) => quoted(text),
        other => other.to_string(),
    }
}

fn quoted(text: &str) -> String {
    // JSON leaves these as they are, and YAML doesn't allow them.
    let is_unprintable = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    let escape =
        |c: char| if is_unprintable(c) { format!("\\u{:04x}", c as u32) } else { c.into() };
    Value::from(text).to_string().chars().map(escape).collect()
}

fn lines(value: &Value) -> Vec<String> {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            fields.iter().flat_map(|(key, value)| field(key, value)).collect()
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().flat_map(|item| after("- ", lines(item))).collect()
        }
        Value::String(text) => literal(text).unwrap_or_else(|| vec![scalar(text)]),
        other => vec![other.to_string()],
    }
}

fn field(key: &str, value: &Value) -> Vec<String> {
    let (key, mut within) = (scalar(key), lines(value));
    let is_block = value.as_object().is_some_and(|fields| !fields.is_empty())
        || value.as_array().is_some_and(|items| !items.is_empty());
    if is_block {
        within.insert(0, String::new());
    }
    after(&format!("{key}:{}", if is_block { "" } else { " " }), within)
}

/// Puts the first line after `start`, and indents the rest.
fn after(start: &str, mut lines: Vec<String>) -> Vec<String> {
    lines[0].insert_str(0, start);
    lines[1..].iter_mut().filter(|line| !line.is_empty()).for_each(|line| line.insert_str(0, "  "));
    lines
}

/// Without quotes, if it reads back the same.
fn scalar(text: &str) -> String {
    let is_plain = text.starts_with(char::is_alphabetic)
        && !text.contains(char::is_control)
        && yaml::parse(text).is_ok_and(|(value, _)| value == text);
    if is_plain { text.into() } else { quoted(text) }
}

/// Several lines as they are, if they read back the same.
fn literal(text: &str) -> Option<Vec<String>> {
    if !text.trim().contains('\n') || text.contains('\r') || text.starts_with(char::is_whitespace) {
        return None;
    }
    let header = if text.ends_with('\n') { "|" } else { "|-" };
    let lines: Vec<String> = [header].into_iter().chain(text.lines()).map(str::to_owned).collect();
    let (item, _) = yaml::parse(&(after("- ", lines.clone()).join("\n") + "\n")).ok()?;
    (item[0] == text).then_some(lines)
}

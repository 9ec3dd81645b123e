//! YAML 1.2 as JSON, with the line of every key and item.

use std::collections::HashMap;

use holdline_runtime_js::MAX_DEPTH;
use saphyr::Scalar;
use saphyr_parser::{Event, Parser, ScalarStyle, Span};
use serde_json::{Map, Number, Value};

/// Aliases may repeat about this many bytes in all, which stops a bomb early.
const ALIAS_ALLOWANCE: usize = 4 << 20;

/// Where a value is, and the same for each key or item within it.
#[derive(Clone, Debug, Default)]
pub struct Lines {
    pub line: usize,
    pub within: HashMap<String, Lines>,
}

/// A line, and what is wrong there.
pub type Malformed = (usize, String);

/// Text that is copied from a web page has these. It looks like a space, and YAML takes it for a letter.
const NO_BREAK_SPACE: char = '\u{a0}';
const RETYPE_SPACE: &str = "has a no-break space; type a plain space in its place";

pub fn parse(text: &str) -> Result<(Value, Lines), Malformed> {
    let mut reader = Reader {
        text,
        events: Parser::new_from_str(text),
        anchors: HashMap::new(),
        weight: 0,
        repeated: 0,
    };
    let mut document = None;
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(document.unwrap_or_default()),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => match (reader.node(event, span, 0)?, &document) {
                (Node { value: Value::Null, .. }, _) => {}
                (node, None) => document = Some((node.value, node.lines)),
                _ => {
                    return Err((
                        span.start.line(),
                        "a file can hold only one YAML document".into(),
                    ));
                }
            },
        }
    }
}

#[derive(Clone)]
struct Node {
    value: Value,
    lines: Lines,
    height: usize,
}

struct Reader<'a> {
    text: &'a str,
    events: Parser<'a, saphyr_parser::StrInput<'a>>,
    /// Each anchored node, with its weight.
    anchors: HashMap<usize, (Node, usize)>,
    /// Roughly the bytes built so far.
    weight: usize,
    repeated: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Span), Malformed> {
        let event = self.events.next().unwrap_or(Ok((Event::StreamEnd, Span::default())));
        event.map_err(|error| {
            let line = error.marker().line();
            let is_out_of_place = |line: &str| {
                line.trim_start_matches([' ', '-']).starts_with(NO_BREAK_SPACE)
                    || line.contains(&format!(":{NO_BREAK_SPACE}"))
            };
            let suspect = self.text.lines().take(line).position(is_out_of_place);
            let suspect = suspect.map(|index| format!(". Line {} {RETYPE_SPACE}", index + 1));
            (
                line,
                format!("this is not valid YAML: {}{}", error.info(), suspect.unwrap_or_default()),
            )
        })
    }

    fn node(&mut self, event: Event<'a>, span: Span, depth: usize) -> Result<Node, Malformed> {
        let line = span.start.line();
        let too_deep = || (line, format!("this is nested more than {MAX_DEPTH} deep"));
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let before = self.weight;
        self.weight += size_of::<Value>();
        let mut node =
            Node { value: Value::Null, lines: Lines { line, ..Lines::default() }, height: 0 };
        let anchor = match event {
            Event::Alias(anchor) => {
                let unfinished = || (line, "an alias can't be inside its own anchor".to_owned());
                let weight = self.anchors.get(&anchor).ok_or_else(unfinished)?.1;
                self.repeat(weight, line)?;
                self.weight += weight;
                let node = self.anchors[&anchor].0.clone();
                return if depth + node.height > MAX_DEPTH { Err(too_deep()) } else { Ok(node) };
            }
            Event::Scalar(text, style, anchor, tag) => {
                self.weight += text.len();
                let scalar = Scalar::parse_from_cow_and_metadata(text, style, tag.as_ref());
                node.value = scalar
                    .and_then(json)
                    .ok_or((line, "JSON can't hold this value; quote it".into()))?;
                anchor
            }
            Event::SequenceStart(anchor, _) => self.sequence(&mut node, depth).map(|()| anchor)?,
            Event::MappingStart(anchor, _) => self.mapping(&mut node, depth).map(|()| anchor)?,
            _ => return Err((line, "this is not valid YAML".into())),
        };
        if anchor != 0 {
            self.repeat(self.weight - before, line)?;
            self.anchors.insert(anchor, (node.clone(), self.weight - before));
        }
        Ok(node)
    }

    fn repeat(&mut self, weight: usize, line: usize) -> Result<(), Malformed> {
        self.repeated += weight;
        if self.repeated > ALIAS_ALLOWANCE {
            return Err((line, "the aliases in this file repeat too much".into()));
        }
        Ok(())
    }

    fn sequence(&mut self, node: &mut Node, depth: usize) -> Result<(), Malformed> {
        let mut items = Vec::new();
        loop {
            let item = match self.next()? {
                (Event::SequenceEnd, _) => break,
                (event, span) => self.node(event, span, depth + 1)?,
            };
            node.height = node.height.max(item.height + 1);
            node.lines.within.insert(items.len().to_string(), item.lines);
            items.push(item.value);
        }
        node.value = items.into();
        Ok(())
    }

    fn mapping(&mut self, node: &mut Node, depth: usize) -> Result<(), Malformed> {
        let (mut fields, mut merged) = (Map::new(), Vec::new());
        loop {
            let (key, line) = match self.next()? {
                (Event::MappingEnd, _) => break,
                (Event::Scalar(key, ScalarStyle::Plain, ..), span) if key == "<<" => {
                    let (event, at) = self.next()?;
                    let source = self.node(event, at, depth + 1)?;
                    node.height = node.height.max(source.height);
                    merged.push((source.value, span.start.line()));
                    continue;
                }
                (Event::Scalar(key, ScalarStyle::Plain, ..), span)
                    if key.starts_with(NO_BREAK_SPACE) =>
                {
                    return Err((span.start.line(), format!("this line {RETYPE_SPACE}")));
                }
                (Event::Scalar(key, ..), span) => (key.into_owned(), span.start.line()),
                (_, span) => {
                    let advice = "a key must be text; a value that starts with { needs quotes";
                    return Err((span.start.line(), advice.into()));
                }
            };
            if fields.contains_key(&key) {
                return Err((line, format!("the key `{key}` is given twice")));
            }
            let (event, span) = self.next()?;
            let field = self.node(event, span, depth + 1)?;
            self.weight += key.len();
            node.height = node.height.max(field.height + 1);
            node.lines.within.insert(key.clone(), Lines { line, ..field.lines });
            fields.insert(key, field.value);
        }
        for (source, line) in merged {
            merge(&mut fields, source)
                .ok_or((line, "`<<` takes a map, or a list of maps".into()))?;
        }
        node.value = fields.into();
        Ok(())
    }
}

/// `<<` is from YAML 1.1, but people write it all the same. A key that is there already stays.
fn merge(fields: &mut Map<String, Value>, source: Value) -> Option<()> {
    match source {
        Value::Array(sources) => {
            sources.into_iter().try_for_each(|source| merge(fields, source))?
        }
        Value::Object(source) => {
            for (key, value) in source {
                fields.entry(key).or_insert(value);
            }
        }
        _ => return None,
    }
    Some(())
}

fn json(scalar: Scalar) -> Option<Value> {
    Some(match scalar {
        Scalar::Null => Value::Null,
        Scalar::Boolean(value) => value.into(),
        Scalar::Integer(value) => value.into(),
        Scalar::FloatingPoint(value) => Number::from_f64(value.into_inner())?.into(),
        Scalar::String(text) => text.into(),
    })
}

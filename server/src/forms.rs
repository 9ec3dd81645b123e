//! An HTML form for a JSON Schema, and the typed values that its fields give back.
//!
//! Nothing is preselected, so an answer is always someone's own choice. The values are only given
//! their types here; the engine checks them.

use askama::Template;
use serde_json::{Map, Value};

/// A submitted form: each field's name and text, in order.
pub type Submitted = [(String, String)];

#[derive(Template)]
#[template(path = "fields.html")]
pub struct Form {
    fields: Vec<Field>,
    /// The schema has no properties, so its one field is the whole value.
    is_whole: bool,
}

impl askama::filters::HtmlSafe for Form {}

struct Field {
    path: Vec<String>,
    label: String,
    description: String,
    placeholder: String,
    is_required: bool,
    control: Control,
    /// What it is shown with.
    texts: Vec<String>,
}

enum Control {
    /// With the input's type.
    Line(&'static str),
    Text,
    Number,
    Time,
    One(Vec<Choice>),
    Many(Vec<Choice>),
    /// A list of texts, a line each.
    Lines,
    File,
    Json,
}

struct Choice {
    label: String,
    value: Value,
}

impl Choice {
    fn text(&self) -> String {
        plain(&self.value)
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

fn choices(schema: &Value) -> Option<Vec<Choice>> {
    if let Some(values) = schema["enum"].as_array() {
        return Some(
            values
                .iter()
                .map(|value| Choice { label: plain(value), value: value.clone() })
                .collect(),
        );
    }
    let titled = |choice: &Value| {
        Some(Choice {
            label: plain(choice.get("title").or(choice.get("const"))?),
            value: choice.get("const")?.clone(),
        })
    };
    schema["oneOf"].as_array().or(schema["anyOf"].as_array())?.iter().map(titled).collect()
}

fn control(schema: &Value) -> Control {
    let mut kinds = schema["type"].as_array().into_iter().flatten();
    let kind = kinds.find(|kind| *kind != "null").unwrap_or(&schema["type"]);
    match (
        choices(schema),
        kind.as_str().unwrap_or_default(),
        schema["format"].as_str().unwrap_or_default(),
    ) {
        (Some(choices), ..) => Control::One(choices),
        (_, "boolean", _) => Control::One(
            [("Yes", true), ("No", false)]
                .map(|(label, value)| Choice { label: label.into(), value: value.into() })
                .into(),
        ),
        (_, "number" | "integer", _) => Control::Number,
        (_, "string", "date") => Control::Line("date"),
        (_, "string", "email") => Control::Line("email"),
        (_, "string", "date-time") => Control::Time,
        (_, "string", _) if schema["maxLength"].as_u64().is_some_and(|most| most <= 200) => {
            Control::Line("text")
        }
        (_, "string", _) => Control::Text,
        (_, "object", "file") => Control::File,
        (_, "array", _) => match choices(&schema["items"]) {
            Some(choices) => Control::Many(choices),
            None if schema["items"]["type"] == "string" => Control::Lines,
            None => Control::Json,
        },
        _ => Control::Json,
    }
}

impl Form {
    pub fn new(schema: &Value) -> Self {
        let mut form = Self { fields: vec![], is_whole: !schema["properties"].is_object() };
        if form.is_whole {
            form.add(vec!["value".into()], &serde_json::json!({ "title": "JSON" }), false);
        }
        form.add_properties(&[], schema, true);
        form
    }

    fn add_properties(&mut self, path: &[String], schema: &Value, is_required: bool) {
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let path = [path, std::slice::from_ref(name)].concat();
            let is_required = is_required
                && schema["required"]
                    .as_array()
                    .is_some_and(|names| names.iter().any(|required| required == name));
            if property["properties"].is_object() && property["format"] != "file" {
                self.add_properties(&path, property, is_required);
            } else {
                self.add(path, property, is_required);
            }
        }
    }

    fn add(&mut self, path: Vec<String>, schema: &Value, is_required: bool) {
        let text = |key| schema.get(key).map(plain);
        self.fields.push(Field {
            label: text("title").unwrap_or_else(|| path.join(" › ")),
            description: text("description").unwrap_or_default(),
            placeholder: text("default").unwrap_or_default(),
            control: control(schema),
            path,
            is_required,
            texts: vec![],
        });
    }

    /// Shows what was submitted, so that a refused form needn't be typed again.
    pub fn filled(mut self, submitted: &Submitted) -> Self {
        self.fields
            .iter_mut()
            .for_each(|field| field.texts = field.given(submitted).map(Into::into).collect());
        self
    }

    /// Shows values that are to be edited.
    pub fn showing(mut self, values: &Value) -> Self {
        for field in &mut self.fields {
            field.texts =
                match (field.path.iter().fold(values, |value, key| &value[key]), &field.control) {
                    (Value::Null, _) => vec![],
                    (Value::Array(items), Control::Many(_) | Control::Lines) => {
                        items.iter().map(plain).collect()
                    }
                    (value, Control::Json) => vec![value.to_string()],
                    (value, _) => vec![plain(value)],
                };
        }
        self
    }

    /// A field that was left empty is left out.
    pub fn values(&self, submitted: &Submitted) -> Result<Value, String> {
        let mut values = Value::Object(Map::new());
        for field in &self.fields {
            if let Some(value) =
                field.value(submitted).map_err(|why| format!("{}: {why}", field.label))?
            {
                *field.path.iter().fold(&mut values, |holder, key| &mut holder[key]) = value;
            }
        }
        Ok(if self.is_whole { values.get("value").cloned().unwrap_or(values) } else { values })
    }
}

impl Field {
    fn name(&self) -> String {
        self.path.join(".")
    }

    fn text(&self) -> String {
        self.texts.join("\n")
    }

    fn has(&self, choice: &Choice) -> bool {
        self.texts.contains(&choice.text())
    }

    fn given<'a>(&self, submitted: &'a Submitted) -> impl Iterator<Item = &'a str> + use<'a> {
        let name = self.name();
        submitted
            .iter()
            .filter(move |(key, text)| *key == name && !text.trim().is_empty())
            .map(|(_, text)| text.as_str())
    }

    fn value(&self, submitted: &Submitted) -> Result<Option<Value>, String> {
        let chosen = |choices: &[Choice], text: &str| {
            let choice = choices
                .iter()
                .find(|choice| choice.text() == text)
                .ok_or("that is not one of the choices");
            choice.map(|choice| choice.value.clone())
        };
        let Some(text) = self.given(submitted).next() else {
            return Ok((matches!(self.control, Control::Many(_)) && self.is_required)
                .then(|| Value::Array(vec![])));
        };
        Ok(Some(match &self.control {
            Control::Line(_) | Control::Time => text.trim().into(),
            Control::Text => text.replace("\r\n", "\n").into(),
            Control::Number => {
                let number = text
                    .trim()
                    .parse::<i64>()
                    .map(Into::into)
                    .ok()
                    .or_else(|| serde_json::Number::from_f64(text.trim().parse().ok()?));
                Value::Number(number.ok_or("that is not a number")?)
            }
            Control::One(choices) => chosen(choices, text)?,
            Control::Many(choices) => {
                self.given(submitted).map(|text| chosen(choices, text)).collect::<Result<_, _>>()?
            }
            Control::Lines => text.lines().map(str::trim).filter(|line| !line.is_empty()).collect(),
            Control::File | Control::Json => {
                serde_json::from_str(text).map_err(|error| format!("that is not JSON: {error}"))?
            }
        }))
    }
}

//! The typed fields of a tool's input or output, and of a work item.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

use holdline_runtime_js::Dates;
use indexmap::IndexMap;
use jsonschema::Validator;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::document::Place;
use super::schema::{self, CONVERSATION_FORMAT, TYPE_NAMES};
use super::{Problems, references};
use crate::outside::for_url;
use crate::suggest::hint;

/// A JSON Schema, which may also have the keys `optional` and `reference`.
#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Field {
    written: Value,
    #[serde(skip)]
    validator: OnceLock<Result<Validator, String>>,
}

impl Field {
    pub(crate) fn new(written: Value) -> Self {
        Self { written, validator: OnceLock::new() }
    }

    pub(crate) fn conversation() -> Self {
        Self::new(json!({ "type": "string", "format": CONVERSATION_FORMAT }))
    }

    /// Whether the engine fills it in with a conversation.
    pub fn is_conversation(&self) -> bool {
        self.written["format"] == CONVERSATION_FORMAT
    }

    /// The property whose type, or whose very conversation, it takes.
    pub fn reference(&self) -> Option<&str> {
        self.written["reference"].as_str()
    }

    /// Whether a caller must give it.
    pub fn is_required(&self) -> bool {
        !self.is_optional() && self.written.get("default").is_none() && !self.is_conversation()
    }

    /// Whether it may be `null`.
    pub fn is_optional(&self) -> bool {
        self.written["optional"] == true
    }

    pub(crate) fn default(&self) -> Option<&Value> {
        self.written.get("default")
    }

    /// As plain JSON Schema, for a value that is not `null`.
    pub fn schema(&self) -> Value {
        let mut schema = self.written.clone();
        if let Some(keywords) = schema.as_object_mut() {
            keywords.retain(|key, _| key != "optional" && key != "reference");
        }
        schema
    }

    /// As the property `name` of an object's schema.
    pub(crate) fn property(&self, name: &str, may_be_null: bool) -> Value {
        let (mut schema, name) = (self.schema(), name.replace('~', "~0").replace('/', "~1"));
        let choice = if may_be_null { "/anyOf/0" } else { "" };
        references::move_to(&format!("#/properties/{}{choice}", for_url(&name)), &mut schema);
        if may_be_null { json!({ "anyOf": [schema, { "type": "null" }] }) } else { schema }
    }

    /// The error starts with the path to the fault, from `name`.
    pub(crate) fn validate(&self, name: &str, value: &Value) -> Result<(), String> {
        let validator = self.validator.get_or_init(|| schema::compile(&self.written));
        schema::validate(validator.as_ref()?, name, value)
    }

    /// Turns what was written into plain JSON Schema, and reports its faults.
    pub(crate) fn normalize(&mut self, properties: &Fields, place: Place, problems: &mut Problems) {
        let (is_just_a_name, faults_before) = (self.written.is_string(), problems.0.len());
        schema::normalize(&mut self.written, &["optional", "reference"], place, problems);
        if self.written.get("optional").is_some_and(|optional| !optional.is_boolean()) {
            place.at("optional").report(problems, "`optional` must be true or false");
        }
        if let Some(reference) = self.written.get("reference").cloned() {
            let name = reference.as_str().unwrap_or_default();
            match (properties.0.get(name).map(Field::schema), &mut self.written) {
                (Some(Value::Object(mut inherited)), Value::Object(own)) => {
                    inherited.append(own);
                    *own = inherited;
                }
                _ => {
                    let message = format!(
                        "there is no property {reference}{}",
                        hint(name, properties.0.keys())
                    );
                    place.at("reference").report(problems, message);
                }
            }
        }
        if is_just_a_name || problems.0.len() > faults_before {
            return;
        }
        // One that refers to itself stays as it is.
        if let Ok(whole) = references::written_out(&self.written) {
            self.written = whole;
        }
        if let Err(why) = self.validator.get_or_init(|| schema::compile(&self.written)) {
            place.report(problems, why);
        } else if let Some(default) =
            self.default().filter(|default| !(default.is_null() && self.is_optional()))
            && let Err(why) = self.validate("default", default)
        {
            place.at("default").report(problems, why);
        }
    }
}

impl JsonSchema for Field {
    fn schema_name() -> Cow<'static, str> {
        "Field".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let name = json!({ "anyOf": [{ "enum": TYPE_NAMES }, { "type": "string" }] });
        json_schema!({
            "description": "A type name, or a JSON Schema whose `type` may be a type name.",
            "anyOf": [name, { "type": "object", "properties": {
                "type": { "anyOf": [name, { "type": "array" }] },
                "description": { "type": "string" },
                "optional": { "type": "boolean" },
                "default": {},
                "reference": { "type": "string", "description": "The property whose type this takes." },
            }}],
        })
    }
}

/// Fields by name, in the order that they were written.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Fields(pub IndexMap<String, Field>);

impl Fields {
    pub(crate) fn normalize(&mut self, properties: &Fields, place: Place, problems: &mut Problems) {
        for (name, field) in &mut self.0 {
            field.normalize(properties, place.at(name), problems);
        }
    }

    pub(crate) fn conversations(&self) -> impl Iterator<Item = (&String, &Field)> {
        self.0.iter().filter(|(_, field)| field.is_conversation())
    }

    /// Checks an object that is called `name`, and fills in what is absent.
    pub(crate) fn check(&self, name: &str, value: &mut Value) -> Result<(), String> {
        if value.is_null() {
            *value = Map::new().into();
        }
        let given = value
            .as_object_mut()
            .ok_or_else(|| format!("{name} must be an object with {}", self.names()))?;
        let undeclared = given.keys().find(|key| !self.0.contains_key(*key));
        let undeclared = undeclared
            .map(|key| format!("{name}.{key} is not declared{}", hint(key, self.0.keys())));
        let mut faults = Vec::from_iter(undeclared);
        for (key, field) in &self.0 {
            match given.get(key) {
                None if field.is_required() => faults.push(format!("{name}.{key} is required")),
                None => {
                    drop(given.insert(key.clone(), field.default().cloned().unwrap_or_default()))
                }
                Some(Value::Null) if field.is_optional() || field.is_conversation() => {}
                Some(value) => faults.extend(field.validate(&format!("{name}.{key}"), value).err()),
            }
        }
        if faults.is_empty() { Ok(()) } else { Err(faults.join(". ").replace("?. ", "? ")) }
    }

    fn names(&self) -> String {
        let names: Vec<&str> = self.0.keys().map(String::as_str).collect();
        if names.is_empty() {
            "no fields".into()
        } else {
            format!("the fields {}", names.join(", "))
        }
    }

    /// The whole object as plain JSON Schema.
    pub fn schema(&self) -> Value {
        let property = |(name, field): (&String, &Field)| {
            (name.clone(), field.property(name, field.is_optional() || field.is_conversation()))
        };
        let properties: Map<_, _> = self.0.iter().map(property).collect();
        let required = self.0.iter().filter(|(_, field)| field.is_required()).map(|(name, _)| name);
        let required: Vec<_> = required.collect();
        json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
    }

    pub(crate) fn dates(&self) -> Option<Dates> {
        dates_in_fields(self.0.iter().map(|(name, field)| (name, &field.written)))
    }
}

fn dates_in(schema: &Value) -> Option<Dates> {
    if schema["format"] == "date" || schema["format"] == "date-time" {
        Some(Dates::Date)
    } else if let Some(items) = schema.get("items") {
        dates_in(items).map(|dates| Dates::Items(dates.into()))
    } else {
        dates_in_fields(schema["properties"].as_object()?.iter())
    }
}

fn dates_in_fields<'a>(fields: impl Iterator<Item = (&'a String, &'a Value)>) -> Option<Dates> {
    let dates = fields.filter_map(|(name, schema)| Some((name.clone(), dates_in(schema)?)));
    Some(BTreeMap::from_iter(dates)).filter(|dates| !dates.is_empty()).map(Dates::Fields)
}

//! `holdline.yaml`.

use std::borrow::Cow;
use std::collections::HashMap;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::Place;
use super::limits::LimitSettings;
use super::{Field, Fields, Problems};
use crate::suggest::hint;

/// A project's `holdline.yaml`.
#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct Settings {
    /// What each work item holds: values and conversations.
    #[schemars(with = "IndexMap<String, WrittenProperty>")]
    pub properties: Fields,
    /// Tools taken from other projects.
    pub imports: Vec<Import>,
    /// Tools that other projects may import.
    pub exports: Vec<String>,
    /// The environment variables that `${NAME}` may insert.
    pub secrets: Vec<String>,
    /// What a run may use up.
    pub limits: LimitSettings,
    /// The IANA zone of local time in scripts. The default is UTC.
    pub time_zone: Option<String>,
}

/// Tools taken from another project.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Import {
    /// That project's folder, relative to this one.
    pub from: String,
    /// Names from its `exports`.
    pub tools: Vec<String>,
}

/// A property that holds a thread with one outside party.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ConversationSettings {
    /// Who the other party is.
    pub description: Option<String>,
    /// Sending works, and what comes in is ignored.
    pub disable_replies: bool,
    /// Whether a message may carry a form.
    pub form_responses: bool,
    /// Whether a message that is sent may carry files.
    pub file_attachments: bool,
}

/// Describes a property to editors.
struct WrittenProperty;

impl JsonSchema for WrittenProperty {
    fn schema_name() -> Cow<'static, str> {
        "Property".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let mut conversation = ConversationSettings::json_schema(generator).to_value();
        conversation["properties"]["type"] = serde_json::json!({ "const": "conversation" });
        json_schema!({ "anyOf": [conversation, generator.subschema_for::<Field>()] })
    }
}

/// The name of a conversation's send tool.
pub(crate) fn send_tool_name(conversation: &str) -> String {
    let kept = |c: char| if c.is_alphanumeric() || c == '$' { c } else { '_' };
    "add_message_to_".chars().chain(conversation.to_lowercase().chars().map(kept)).collect()
}

/// Reports conversations whose send tools would have one name.
pub(crate) fn check_send_tools<'a>(
    names: impl Iterator<Item = &'a String>,
    place: Place,
    problems: &mut Problems,
) {
    let mut seen = HashMap::new();
    for name in names {
        let tool = send_tool_name(name);
        if let Some(other) = seen.insert(tool.clone(), name) {
            let message = format!(
                "`{other}` and `{name}` would both have the send tool `{tool}`; rename one"
            );
            place.at(name).report(problems, message);
        }
    }
}

impl Settings {
    /// Reports faults, normalizes `properties`, and gives the settings of the conversations among them.
    pub fn check(
        &mut self,
        place: Place,
        problems: &mut Problems,
    ) -> IndexMap<String, ConversationSettings> {
        self.limits.check(place.at("limits"), problems);
        if let Some(zone) = &mut self.time_zone {
            let zones = jiff::tz::db();
            match zones.get(zone).ok().as_ref().and_then(|found| found.iana_name()) {
                Some(name) => *zone = name.into(),
                None => {
                    let known = zones.available().map(|name| name.to_string());
                    let message = format!("unknown time zone `{zone}`{}", hint(zone, known));
                    place.at("timeZone").report(problems, message);
                }
            }
        }

        let place = place.at("properties");
        let mut conversations = IndexMap::new();
        for (name, property) in &mut self.properties.0 {
            if let Some(written) = conversation_settings(property.schema()) {
                conversations.insert(
                    name.clone(),
                    place.at(name).decode(written, problems).unwrap_or_default(),
                );
                *property = Field::conversation();
            } else {
                property.normalize(&Fields::default(), place.at(name), problems);
            }
        }
        check_send_tools(conversations.keys(), place, problems);
        conversations
    }
}

/// If a property is written as a conversation, the rest of what is written.
fn conversation_settings(mut written: Value) -> Option<Value> {
    let is_named =
        |name: &Value| name.as_str().is_some_and(|name| name.eq_ignore_ascii_case("conversation"));
    if is_named(&written) {
        return Some(Value::Null);
    }
    let has_format =
        written["format"].as_str().is_some_and(|format| format.starts_with("conversation"));
    (is_named(&written["type"]) || has_format).then_some(())?;
    written.as_object_mut()?.retain(|key, _| key != "type" && key != "format");
    Some(written)
}

//! `holdline.yaml`.

use std::borrow::Cow;
use std::collections::HashMap;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::Place;
use super::http::web_url;
use super::limits::LimitSettings;
use super::model::ModelSettings;
use super::schema::is_email;
use super::steps::Step;
use super::{Field, Fields, Problems};
use crate::suggest::hint;
use crate::units::Span;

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
    /// What a work item goes through, in order, if it is started with no tool.
    pub steps: Vec<Step>,
    /// The model of AI tools and steps.
    pub model: Option<ModelSettings>,
    /// How mail is sent and received. Without this, mail is written to a local folder.
    pub email: Option<EmailSettings>,
    /// Where people reach the server, for links to forms.
    pub public_url: Option<String>,
    /// Whether anyone may start a hosted chat.
    pub public_chat: bool,
    /// A work item that has been inactive this long is closed.
    pub auto_finish_after: Option<Span>,
    /// A work item that has been closed this long is erased.
    pub retain_for: Option<Span>,
}

/// The project's mail account. In the two URLs, `${NAME}` inserts an environment variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct EmailSettings {
    /// Mail is sent from here, and replies come to `name+TOKEN@domain`.
    pub address: String,
    /// An `smtp://` or `smtps://` URL. TLS is required except on loopback.
    pub smtp: Option<String>,
    /// An `imap://` or `imaps://` URL. Without it, post raw mail to `/v1/email`.
    pub imap: Option<String>,
    /// Whether new mail to the address starts a work item.
    #[serde(default)]
    pub starts_items: bool,
}

/// How a conversation reaches its party.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    /// The hosted chat, and the REST API.
    #[default]
    Chat,
    /// One mail thread for each work item.
    Email,
}

/// What steps and AI tools may do on a conversation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum AiMessaging {
    /// Send, and wait for replies.
    #[default]
    SendAndWait,
    /// Send, but not wait.
    Send,
    /// Only read.
    Off,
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
    /// How it reaches its party.
    pub channel: Channel,
    /// What steps and AI tools may do on it.
    pub ai_messaging: AiMessaging,
    /// Whether a form can be submitted only once. The default is true.
    pub one_time_forms: Option<bool>,
    /// The sender's name on mail.
    pub from_display_name: Option<String>,
    /// Added to the end of each mail.
    pub signature: Option<String>,
    /// Standing rules of tone and language, for models.
    pub writing_instructions: Option<String>,
    /// Sent only in answer to a message that comes after the work item is closed.
    pub closed_reply: Option<String>,
    /// Sent to a chat's end user when a step fails.
    pub step_error_message: Option<String>,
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
    const PREFIX: &str = "add_message_to_";
    let kept = |c: char| if c.is_alphanumeric() || c == '$' { c } else { '_' };
    let mut name = String::with_capacity(PREFIX.len() + conversation.len());
    name.extend(PREFIX.chars().chain(conversation.to_lowercase().chars().map(kept)));
    name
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

/// Refuses `retainFor: 6m`. That is minutes, and whoever meant months would lose their records.
pub(super) fn check_retention(written: &Value, place: Place, problems: &mut Problems) {
    let number = written["retainFor"].as_str().and_then(|span| span.trim().strip_suffix('m'));
    if let Some(number) = number.and_then(|number| number.trim().parse::<f64>().ok()) {
        let why = format!(
            "`m` is minutes, not months; write days, as in 180d, or {number}min if you mean that"
        );
        place.at("retainFor").report(problems, why);
    }
}

impl Settings {
    fn check_addresses(&self, place: Place, problems: &mut Problems) {
        let base_url = self.model.as_ref().and_then(|model| model.base_url.as_ref());
        for (url, place) in [
            (self.public_url.as_ref(), place.at("publicUrl")),
            (base_url, place.at("model").at("baseUrl")),
        ] {
            let is_web = |url: &String| url.starts_with("${") || web_url(url).is_some();
            if !url.is_none_or(is_web) {
                place.report(problems, "this must be a URL that starts with http:// or https://");
            }
        }
        let Some(email) = &self.email else { return };
        if !is_email(&email.address) || email.address.contains('+') {
            place.at("email").at("address").report(
                problems,
                "this must be a plain address with no `+`, such as support@example.com",
            );
        }
        for (key, url) in [("smtp", &email.smtp), ("imap", &email.imap)] {
            if url.as_ref().is_some_and(|url| !url.starts_with("${") && !url.starts_with(key)) {
                place.at("email").at(key).report(
                    problems,
                    format!("this must be a URL that starts with {key}:// or {key}s://"),
                );
            }
        }
    }

    /// Reports faults, normalizes `properties`, and gives the settings of the conversations among them.
    pub fn check(
        &mut self,
        place: Place,
        problems: &mut Problems,
    ) -> IndexMap<String, ConversationSettings> {
        self.limits.check(place.at("limits"), problems);
        self.check_addresses(place, problems);
        if let Some(Err(why)) = self.model.as_ref().map(ModelSettings::provider) {
            place.at("model").at("name").report(problems, why);
        }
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

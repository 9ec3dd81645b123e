//! How tools are described to a client, and the shapes of their arguments and results.

use holdline_engine::{Field, Fields, explain};
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::http::Problem;

pub const REPLY: &str = "holdline_reply";
pub const RESUME: &str = "holdline_resume";
/// The one key of a result whose run is not over.
pub const WAITING: &str = "_waiting";

/// Whether it, or a tool that it calls, might use a conversation.
pub fn may_talk(tool: &holdline_engine::Tool) -> bool {
    !tool.manifest.uses.is_empty() || tool.manifest.inputs.0.values().any(Field::is_conversation)
}

pub fn describe(tool: &holdline_engine::Tool) -> Tool {
    let input = match tool.takes_any_input {
        true => json!({ "type": "object" }),
        false => input_schema(&tool.manifest.inputs),
    };
    let description = tool.manifest.description.clone().map(Into::into);
    let mut described = Tool::new_with_raw(tool.name.clone(), description, object(input));
    described.output_schema = tool.manifest.outputs.as_ref().map(|outputs| {
        let schema = outputs.schema();
        object(if may_talk(tool) { or_waiting(schema) } else { schema }).into()
    });
    described
}

/// The engine fills in conversations, so a model is not shown them.
fn input_schema(inputs: &Fields) -> Value {
    let mut schema = inputs.schema();
    if let Some(properties) = schema["properties"].as_object_mut() {
        properties.retain(|name, _| !inputs.0[name].is_conversation());
    }
    schema
}

/// Clients check every result against the schema, so it must allow for a question too.
fn or_waiting(mut schema: Value) -> Value {
    let required = std::mem::replace(&mut schema["required"], json!([]));
    schema["properties"][WAITING] = json!({ "type": "object", "description": "In place of the rest, while the run is not over." });
    schema["anyOf"] = json!([{ "required": required }, { "required": [WAITING] }]);
    schema
}

/// One of our own tools, whose description is the doc comment of its arguments.
pub fn own<Arguments: JsonSchema>(name: &'static str, is_read_only: bool) -> Tool {
    let settings =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true);
    let mut schema =
        object(settings.into_generator().into_root_schema_for::<Arguments>().to_value());
    schema.shift_remove("title");
    let description = schema.shift_remove("description");
    let description = description.as_ref().and_then(Value::as_str).unwrap_or_default();
    let mut tool = Tool::new(name, description.replace('\n', " "), schema);
    tool.annotations = Some(ToolAnnotations::new().read_only(is_read_only));
    tool
}

pub fn arguments<T: DeserializeOwned>(given: Value) -> Result<T, Problem> {
    serde_path_to_error::deserialize(given).map_err(|error| Problem::invalid(explain(&error)))
}

pub fn object(value: Value) -> JsonObject {
    match value {
        Value::Object(fields) => fields,
        other => JsonObject::from_iter([("result".into(), other)]),
    }
}

//! A run's open question, as an elicitation, and the way back from its answer to a reply.

use holdline_engine::Reply;
use rmcp::model::{ElicitRequest, InputRequest, InputRequests, PrimitiveSchemaDefinition};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::http::Problem;

/// The one field of a question that has no form.
const TEXT_FIELD: &str = "reply";

#[derive(Clone, Serialize)]
pub struct Question {
    /// No other wait of the run has it, so an answer that comes late or twice can be told.
    pub id: String,
    pub conversation: String,
    /// All that the person has not yet seen, with the question last.
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub form: Option<Value>,
    /// The id of the message that asked it.
    #[serde(skip)]
    pub message: Option<String>,
}

impl Question {
    pub fn id_of(open: &holdline_engine::Question) -> String {
        let asked = open.message.as_ref().map_or(0, |asked| asked.position);
        format!("{}-{asked}-{}", open.conversation, open.since.0)
    }

    fn fields(&self) -> Option<&Map<String, Value>> {
        self.form.as_ref()?["properties"].as_object()
    }

    pub fn elicitation(&self) -> ElicitRequest {
        let (properties, required) = match self.fields() {
            Some(fields) => (
                fields
                    .iter()
                    .map(|(name, field)| {
                        (name.clone(), flat(field).unwrap_or_else(|| as_json(field)))
                    })
                    .collect(),
                self.form
                    .iter()
                    .filter_map(|form| form["required"].as_array())
                    .flatten()
                    .filter(|name| name.as_str().is_some_and(|name| fields.contains_key(name)))
                    .cloned()
                    .collect(),
            ),
            None => {
                (json!({ TEXT_FIELD: { "type": "string", "title": "Reply" } }), json!([TEXT_FIELD]))
            }
        };
        let schema = json!({ "type": "object", "properties": properties, "required": required });
        let params = json!({ "mode": "form", "message": self.text, "requestedSchema": schema });
        ElicitRequest::new(serde_json::from_value(params).expect("each field is flat"))
    }

    pub fn input_requests(&self) -> InputRequests {
        [(self.id.clone(), InputRequest::Elicitation(self.elicitation()))].into()
    }

    /// The reply for what the person filled in.
    pub fn reply(&self, mut content: Value) -> Result<Reply, Problem> {
        let Some(fields) = self.fields() else {
            let text = content[TEXT_FIELD].as_str();
            return text.map(Reply::text).ok_or_else(|| Problem::invalid("`reply` must be text"));
        };
        for (name, _) in fields.iter().filter(|(_, field)| flat(field).is_none()) {
            // What is not JSON stays text, for the form's own schema to judge.
            if let Some(value) =
                content[name].as_str().and_then(|text| serde_json::from_str(text).ok())
            {
                content[name] = value;
            }
        }
        Ok(Reply { form: Some(content), ..Reply::default() })
    }
}

/// Elicitation has only a few flat kinds of field. The whole schema is checked on submitting.
fn flat(field: &Value) -> Option<Value> {
    let mut field = Value::Object(field.as_object()?.clone());
    for path in ["", "/items"] {
        let choice = field.pointer_mut(path).filter(|schema| schema["enum"][0].is_string());
        choice.into_iter().for_each(|schema| schema["type"] = "string".into());
    }
    if !["email", "uri", "date", "date-time"].iter().any(|known| field["format"] == *known) {
        field.as_object_mut()?.shift_remove("format");
    }
    PrimitiveSchemaDefinition::deserialize(&field).ok().map(|flat| json!(flat))
}

fn as_json(field: &Value) -> Value {
    json!({ "type": "string", "description": format!("As JSON that fits {field}") })
}

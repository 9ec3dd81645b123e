//! One message, as the hosted chat shows it.

use askama::Template;
use holdline_engine::{Message, Sender, excerpt};
use serde_json::Value;

use crate::forms::Form;
use crate::http::path_segment;

#[derive(Template)]
#[template(path = "message.html")]
pub struct Bubble<'a> {
    message: &'a Message,
    /// The path under which its attachments are.
    files: String,
    form: Option<Form>,
    /// The values that it submits, as labels and text.
    values: Vec<(&'a String, String)>,
}

impl<'a> Bubble<'a> {
    pub fn of(message: &'a Message, token: &str) -> Self {
        let (sent, submitted) = match message.from {
            Sender::Agent => (message.form.as_ref(), None),
            Sender::Person => (None, message.form.as_ref().and_then(Value::as_object)),
        };
        let text = |value: &Value| {
            value.as_str().map_or_else(|| excerpt(&value.to_string(), 200), Into::into)
        };
        let values = submitted.into_iter().flatten().map(|(name, value)| (name, text(value)));
        Self {
            message,
            files: format!("/chat/{token}/files/{}", path_segment(&message.id)),
            form: sent.map(Form::new),
            values: values.collect(),
        }
    }
}

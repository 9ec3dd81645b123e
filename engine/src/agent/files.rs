//! A model sees a file as its name and a short handle, and passes it on by that handle.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use holdline_runtime_js::{Fault, Reader};
use serde_json::{Value, json};

/// Each is a whole file, or one of a transcript whose content is read when it is needed.
#[derive(Default)]
pub(super) struct Files(Vec<Value>);

/// The values within a value that `is_wanted` picks, without looking inside those.
fn find(value: &mut Value, is_wanted: impl Fn(&Value) -> bool) -> Vec<&mut Value> {
    let (mut unseen, mut found) = (vec![value], Vec::new());
    while let Some(value) = unseen.pop() {
        if is_wanted(value) {
            found.push(value);
        } else if let Value::Array(items) = value {
            unseen.extend(items.iter_mut().rev());
        } else if let Value::Object(fields) = value {
            unseen.extend(fields.values_mut().rev());
        }
    }
    found
}

impl Files {
    pub fn stored(&mut self, file: &Value) -> Value {
        self.0.push(file.clone());
        json!({ "name": file["name"], "contentType": file["contentType"], "fileId": self.0.len() })
    }

    /// Takes files' content out of what a model is about to see.
    pub fn hide(&mut self, value: &mut Value) {
        for file in
            find(value, |value| value["base64"].is_string() && value["contentType"].is_string())
        {
            *file = self.stored(file);
        }
    }

    /// Makes whole files of the handles in a model's arguments, and of the files that it wrote as text.
    pub async fn reveal(
        &self,
        value: &mut Value,
        reader: &mut dyn Reader,
    ) -> Result<Result<(), String>, Fault> {
        let is_file = |value: &Value| {
            value["fileId"].is_u64()
                || (value["text"].is_string()
                    && value["name"].is_string()
                    && value["contentType"].is_string())
        };
        for given in find(value, is_file) {
            let file = match given["fileId"].as_u64() {
                Some(id) => match self.0.get((id as usize).wrapping_sub(1)) {
                    Some(file) => file,
                    None => return Ok(Err(format!("there is no file with the fileId {id}"))),
                },
                None => &*given,
            };
            let base64 = match (file["base64"].as_str(), file["text"].as_str()) {
                (Some(base64), _) => base64.into(),
                (_, Some(text)) => BASE64_STANDARD.encode(text),
                _ => reader.read(&json!({ "file": file["file"] }).to_string()).await?,
            };
            *given = json!({ "name": file["name"], "contentType": file["contentType"], "base64": base64 });
        }
        Ok(Ok(()))
    }
}

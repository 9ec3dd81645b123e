//! A model sees a file as its name and a short handle, and passes it on by that handle.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use holdline_runtime_js::{Failure, Fault, Reader};
use serde_json::{Value, json};

/// Starts each handle, so that a tool's own `fileId` is not taken for one.
const HANDLE: &str = "holdline-file-";
/// A model that is told only a file's name may go on as if it had read it.
const UNSEEN: &str = "not shown: you can't check or describe it, but you can give it to a tool";

pub(super) struct Files {
    /// Each is a whole file, or one of a transcript whose content is read when it is needed.
    seen: Vec<Value>,
    /// The most that the files of one call may take together, in bytes.
    limit: usize,
}

fn handle_in(value: &Value) -> Option<&str> {
    value["fileId"].as_str()?.strip_prefix(HANDLE)
}

/// Whether a value is a file with its content under `key`, and nothing more.
fn is_file_with(key: &str, value: &Value) -> bool {
    value.as_object().is_some_and(|fields| fields.len() == 3)
        && [key, "name", "contentType"].iter().all(|key| value[key].is_string())
}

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
    pub fn new(limit: usize) -> Self {
        Self { seen: vec![], limit }
    }

    /// Gives what the model sees of it.
    pub fn keep(&mut self, file: Value) -> Value {
        let handle = format!("{HANDLE}{}", self.seen.len());
        let file = self.seen.push_mut(file);
        json!({ "name": file["name"], "contentType": file["contentType"], "fileId": handle, "content": UNSEEN })
    }

    /// Takes files' content out of what a model is about to see.
    pub fn hide(&mut self, value: &mut Value) {
        for file in find(value, |value| is_file_with("base64", value)) {
            *file = self.keep(file.take());
        }
    }

    /// Makes whole files of the handles among a model's arguments, and of the files that it wrote
    /// as text. The inner `Err` goes back to the model.
    pub async fn reveal(
        &self,
        arguments: &mut Value,
        reader: &mut dyn Reader,
    ) -> Result<Result<(), String>, Fault> {
        let is_file = |value: &Value| handle_in(value).is_some() || is_file_with("text", value);
        let values = arguments.as_object_mut().into_iter().flat_map(|fields| fields.values_mut());
        let mut bytes = 0;
        for given in values.flat_map(|value| find(value, is_file)).collect::<Vec<_>>() {
            let file = handle_in(given)
                .map_or(Some(&*given), |index| self.seen.get(index.parse::<usize>().ok()?));
            let Some(file) = file else {
                return Ok(Err(format!("there is no file with the fileId {}", given["fileId"])));
            };
            let base64 = match (file["base64"].as_str(), file["text"].as_str()) {
                (Some(base64), _) => base64.into(),
                (_, Some(text)) => BASE64_STANDARD.encode(text),
                _ => reader.read(&json!({ "file": file["file"] }).to_string()).await?,
            };
            bytes += base64.len() / 4 * 3;
            if bytes > self.limit {
                return Ok(Err(
                    Failure::too_large("the files of this call", "value", self.limit).to_string()
                ));
            }
            *given = json!({ "name": file["name"], "contentType": file["contentType"], "base64": base64 });
        }
        Ok(Ok(()))
    }
}

//! What differs from one provider's API to the next.

use serde_json::Value;

use crate::agent::{ModelTurn, Prompt};
use crate::project::model::ModelSettings;

pub struct Api {
    /// The address and the variable for the key, for a project that gives no `baseUrl`.
    pub own_url: &'static str,
    pub own_key: Option<&'static str>,
    /// The path of a request, from that of the base URL.
    pub path: fn(base: &str) -> String,
    pub headers: fn(key: Option<&str>) -> Headers,
    pub request: fn(model: &str, &ModelSettings, &Prompt) -> Value,
    /// Gives `None` for a body that is no answer of this API.
    pub turn: fn(body: &Value) -> Option<ModelTurn>,
}

pub type Headers = Vec<(&'static str, String)>;

pub fn bearer(key: Option<&str>) -> Headers {
    Vec::from_iter(key.map(|key| ("authorization", format!("Bearer {key}"))))
}

//! The `model` of `holdline.yaml`, and which provider it means.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::suggest::hint;
use crate::units::Span;

/// A model and the way to it.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(crate) struct ModelSettings {
    /// The provider's name for the model, which may follow `openai::`, `anthropic::` or `ollama::`.
    pub name: String,
    /// The server's address, if it is not the provider's own. `${NAME}` inserts an environment variable.
    pub base_url: Option<String>,
    /// The environment variable that holds the key. With a `baseUrl`, no other key is sent.
    pub api_key_env: Option<String>,
    /// How long one request may take. The default is 5m.
    pub timeout: Option<Span>,
    /// The most tokens in one reply.
    pub max_tokens: Option<NonZeroU32>,
    /// Has the server make each reply a tool call. It helps small models, and some servers refuse it.
    #[serde(default)]
    pub force_calls: bool,
}

/// The API that a model is called by.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Provider {
    /// Chat completions, which many other servers speak too.
    OpenAi,
    Anthropic,
    Ollama,
}

const PREFIXES: [(&str, Provider); 3] = [
    ("openai", Provider::OpenAi),
    ("anthropic", Provider::Anthropic),
    ("ollama", Provider::Ollama),
];

impl ModelSettings {
    /// Also gives the model's name without any prefix. An unknown name is never guessed at, since
    /// a wrong guess would send conversations to the wrong party.
    pub fn provider(&self) -> Result<(Provider, &str), String> {
        let name = self.name.as_str();
        if let Some((prefix, model)) = name.split_once("::") {
            let known = PREFIXES.iter().find(|(known, _)| *known == prefix);
            return known.map(|(_, provider)| (*provider, model)).ok_or_else(|| {
                format!(
                    "unknown provider `{prefix}`{}",
                    hint(prefix, PREFIXES.map(|(known, _)| known))
                )
            });
        }
        if self.base_url.is_some() || is_from_openai(name) {
            Ok((Provider::OpenAi, name))
        } else if name.starts_with("claude-") {
            Ok((Provider::Anthropic, name))
        } else {
            Err(format!(
                "say who serves `{name}`: start its name with openai::, anthropic:: or ollama::, or give a `baseUrl`"
            ))
        }
    }
}

pub(crate) fn is_from_openai(name: &str) -> bool {
    (name.starts_with("gpt-") && !name.starts_with("gpt-oss"))
        || matches!(name.as_bytes(), [b'o', b'1'..=b'9', ..])
}

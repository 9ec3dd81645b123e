//! Where a model call goes, and with which key.
//!
//! genai is given the whole address and all headers. Left to itself it would read keys from the
//! environment, and send them to any address.

use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ReasoningEffort, ToolChoice};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use holdline_runtime_js::Failure;
use reqwest::Url;
use serde_json::{Value, json};

use super::failure;
use crate::Secrets;
use crate::agent::ModelTurn;
use crate::outside::secrets::Redactor;
use crate::project::model::{ModelSettings, Provider};

const ANTHROPIC_VERSION: &str = "2023-06-01";
/// A shorter key is a word such as `none` for a local server, and a model may well write that word.
const SHORTEST_REAL_KEY: usize = 16;

pub(super) struct Route {
    pub provider: Provider,
    pub target: ServiceTarget,
    pub options: ChatOptions,
    /// For errors.
    pub redactor: Redactor,
    real_key: Redactor,
}

impl Route {
    pub fn new(settings: &ModelSettings, secrets: &Secrets) -> Result<Self, Failure> {
        let (provider, model) = settings.provider().map_err(failure)?;
        let (adapter, own_url, own_key) = match provider {
            Provider::OpenAi => {
                (AdapterKind::OpenAI, "https://api.openai.com/v1", Some("OPENAI_API_KEY"))
            }
            Provider::Anthropic => {
                (AdapterKind::Anthropic, "https://api.anthropic.com", Some("ANTHROPIC_API_KEY"))
            }
            Provider::Ollama => (AdapterKind::Ollama, "http://localhost:11434", None),
        };
        let (mut redactor, mut real_key) = (Redactor::default(), Redactor::default());
        let base =
            secrets.expand_for(&mut redactor, settings.base_url.as_deref().unwrap_or(own_url))?;
        let url = address(provider, &base).ok_or_else(|| {
            failure("model.baseUrl must be a URL that starts with http:// or https://")
        })?;

        let mut headers = Vec::new();
        if provider == Provider::Anthropic {
            headers.push(("anthropic-version", ANTHROPIC_VERSION.to_owned()));
        }
        if let Some(name) =
            settings.api_key_env.as_deref().or(own_key.filter(|_| settings.base_url.is_none()))
        {
            let key = secrets.get(name)?.trim().to_owned();
            if key.is_empty() {
                return Err(Failure::new(
                    "missing_secret",
                    format!("the environment variable {name} is empty"),
                ));
            }
            redactor.add(&key);
            if key.len() >= SHORTEST_REAL_KEY {
                real_key.add(&key);
            }
            headers.push(match provider {
                Provider::Anthropic => ("x-api-key", key),
                Provider::OpenAi | Provider::Ollama => ("authorization", format!("Bearer {key}")),
            });
        }

        let options = ChatOptions {
            capture_raw_body: Some(true),
            max_tokens: settings.max_tokens.map(Into::into),
            tool_choice: settings.force_calls.then_some(ToolChoice::Required),
            // This sends nothing, and keeps genai from taking the end of `some-model-medium` for an effort.
            reasoning_effort: (provider == Provider::OpenAi).then_some(ReasoningEffort::Budget(0)),
            ..ChatOptions::default()
        };
        let target = ServiceTarget {
            endpoint: Endpoint::from_static(own_url),
            auth: AuthData::RequestOverride { url: url.into(), headers: headers.into() },
            model: ModelIden::new(adapter, model),
        };
        Ok(Self { provider, target, options, redactor, real_key })
    }

    /// A turn as it is journaled.
    pub fn redacted(&self, turn: ModelTurn) -> Value {
        let mut turn = json!(turn);
        self.real_key.value(&mut turn);
        turn
    }
}

fn address(provider: Provider, base: &str) -> Option<Url> {
    let mut url = Url::parse(base).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let base = url.path().trim_end_matches('/');
    url.set_path(&match provider {
        Provider::OpenAi => format!("{base}/chat/completions"),
        Provider::Anthropic => format!("{}/v1/messages", base.trim_end_matches("/v1")),
        Provider::Ollama => format!("{}/api/chat", base.trim_end_matches("/v1")),
    });
    Some(url)
}

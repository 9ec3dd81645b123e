//! Where a model call goes, and with which key.

use holdline_runtime_js::Failure;
use reqwest::{Client, RequestBuilder, Url};
use serde_json::{Value, json};

use super::api::{Api, Headers};
use super::trouble::failure;
use super::{anthropic, completions, ollama};
use crate::Secrets;
use crate::agent::{ModelTurn, Prompt};
use crate::outside::secrets::Redactor;
use crate::project::http::web_url;
use crate::project::model::{ModelSettings, Provider};

/// A shorter key is a word such as `none` for a local server, and a model may well write that word.
const SHORTEST_REAL_KEY: usize = 16;

pub struct Route<'a> {
    pub api: Api,
    /// For errors.
    pub redactor: Redactor,
    real_key: Redactor,
    settings: &'a ModelSettings,
    model: &'a str,
    url: Url,
    headers: Headers,
}

impl<'a> Route<'a> {
    pub fn new(settings: &'a ModelSettings, secrets: &Secrets) -> Result<Self, Failure> {
        let (provider, model) = settings.provider().map_err(failure)?;
        let api = match provider {
            Provider::OpenAi => completions::API,
            Provider::Anthropic => anthropic::API,
            Provider::Ollama => ollama::API,
        };
        let (mut redactor, mut real_key) = (Redactor::default(), Redactor::default());
        let base = settings.base_url.as_deref().unwrap_or(api.own_url);
        let mut url = web_url(&secrets.expand_for(&mut redactor, base)?).ok_or_else(|| {
            failure("model.baseUrl must be a URL that starts with http:// or https://")
        })?;
        url.set_path(&(api.path)(url.path().trim_end_matches('/')));

        let own_key = api.own_key.filter(|_| settings.base_url.is_none());
        let key = settings.api_key_env.as_deref().or(own_key);
        let key = key.map(|name| key_in(secrets, name)).transpose()?;
        if let Some(key) = &key {
            redactor.add(key);
            if key.len() >= SHORTEST_REAL_KEY {
                real_key.add(key);
            }
        }
        let headers = (api.headers)(key.as_deref());
        Ok(Self { api, redactor, real_key, settings, model, url, headers })
    }

    pub fn request(&self, client: &Client, prompt: &Prompt) -> RequestBuilder {
        let body = (self.api.request)(self.model, self.settings, prompt);
        let request = client.post(self.url.clone()).json(&body);
        self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value))
    }

    /// A turn as it is journaled.
    pub fn redacted(&self, turn: ModelTurn) -> Value {
        let mut turn = json!(turn);
        self.real_key.value(&mut turn);
        turn
    }
}

fn key_in(secrets: &Secrets, name: &str) -> Result<String, Failure> {
    match secrets.get(name)?.trim() {
        "" => {
            Err(Failure::new("missing_secret", format!("the environment variable {name} is empty")))
        }
        key => Ok(key.into()),
    }
}

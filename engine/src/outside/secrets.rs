//! Secrets stay on the host: they go out in a request, and are struck from whatever comes back.

use std::collections::HashMap;
use std::sync::Arc;

use holdline_runtime_js::Failure;
use serde_json::Value;

use super::escape::{for_json, for_markup, for_url};
use crate::json::excerpt;
use crate::project::http::{Placeholder, fill};

/// Striking out anything shorter would mangle ordinary text, and hide nothing.
const SHORTEST: usize = 4;

/// Where `${NAME}` comes from. By default that is the environment.
#[derive(Clone, Default)]
pub struct Secrets(Option<Arc<HashMap<String, String>>>);

impl<K: Into<String>, V: Into<String>> FromIterator<(K, V)> for Secrets {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(secrets: I) -> Self {
        Self(Some(Arc::new(
            secrets.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        )))
    }
}

impl Secrets {
    /// A setting with each `${NAME}` in it replaced.
    pub fn expand(&self, setting: &str) -> Result<String, Failure> {
        self.expand_for(&mut Redactor::default(), setting)
    }

    pub(super) fn expand_for(
        &self,
        redactor: &mut Redactor,
        setting: &str,
    ) -> Result<String, Failure> {
        self.fill(setting, redactor, |text| format!("{{{text}}}"), str::to_owned)
    }

    /// Puts what `input` gives for each `{name}`, and each secret as `encode` writes it.
    pub(super) fn fill(
        &self,
        template: &str,
        redactor: &mut Redactor,
        input: impl Fn(&str) -> String,
        encode: impl Fn(&str) -> String,
    ) -> Result<String, Failure> {
        let mut missing = Ok(());
        let text = fill(template, |placeholder| match placeholder {
            Placeholder::Input(name) => input(name),
            Placeholder::Secret(name) => {
                let secret =
                    self.get(name).map_err(|failure| missing = Err(failure)).unwrap_or_default();
                redactor.add(&secret);
                encode(&secret)
            }
        });
        missing.map(|()| text)
    }

    /// The value of one. The failure names it, if it is not set.
    pub fn get(&self, name: &str) -> Result<String, Failure> {
        let value = self
            .0
            .as_ref()
            .map_or_else(|| std::env::var(name).ok(), |given| given.get(name).cloned());
        value.ok_or_else(|| {
            Failure::new("missing_secret", format!("the environment variable {name} is not set"))
        })
    }
}

/// The secrets that went out in one request, in each form that they may come back in.
#[derive(Default)]
pub(super) struct Redactor(Vec<String>);

impl Redactor {
    pub fn add(&mut self, secret: &str) {
        // A server drops the white space around a header's value, and so would its echo.
        let secret = secret.trim();
        if secret.len() >= SHORTEST {
            let (in_url, in_json) = (for_url(secret), for_json(secret));
            self.0.extend([
                in_json.replace('/', "\\/"),
                in_json,
                in_url.replace("%20", "+"),
                in_url,
                for_markup(secret),
                secret.into(),
            ]);
            self.0.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
            self.0.dedup();
        }
    }

    pub fn finds(&self, text: &str) -> bool {
        self.0.iter().any(|secret| text.contains(secret))
    }

    /// For an error: what happened, and then the start of what the other side said of it.
    pub fn quote(&self, what: &str, said: &str) -> String {
        // Secrets go first, or the cut might leave half of one.
        let mut said = said.to_owned();
        self.text(&mut said);
        format!("{what}: {}", excerpt(said.trim(), 300)).trim_end_matches([':', ' ']).into()
    }

    fn text(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, "[secret]");
            }
        }
    }

    pub fn value(&self, value: &mut Value) {
        match value {
            _ if self.0.is_empty() => {}
            Value::String(text) => self.text(text),
            Value::Number(number) if self.0.contains(&number.to_string()) => {
                *value = "[secret]".into()
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.text(&mut key);
                    self.value(&mut field);
                    fields.insert(key, field);
                }
            }
            _ => {}
        }
    }
}

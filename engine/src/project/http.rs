//! The `http` key of a manifest, and the placeholders in it.

use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Captures, Regex};
use reqwest::Url;
use reqwest::header::HeaderName;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::Place;
use super::{Fields, Problems};
use crate::suggest::hint;
use crate::units::Span;

/// A request in which `{field}` inserts an input, and `${NAME}` a secret.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct HttpRequest {
    #[serde(default)]
    pub method: Method,
    pub url: String,
    #[serde(default)]
    pub headers: IndexMap<String, String>,
    /// Text, or a value that is sent as JSON.
    pub body: Option<Value>,
    /// For each attempt. The default is 30s.
    pub timeout: Option<Span<true>>,
    /// Whether a request that may have arrived is sent again. By default a POST or PATCH is not.
    pub retry: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum Method {
    #[default]
    #[serde(alias = "get")]
    Get,
    #[serde(alias = "post")]
    Post,
    #[serde(alias = "put")]
    Put,
    #[serde(alias = "patch")]
    Patch,
    #[serde(alias = "delete")]
    Delete,
    #[serde(alias = "head")]
    Head,
}

pub(crate) enum Placeholder<'a> {
    Input(&'a str),
    Secret(&'a str),
}

/// Replaces each placeholder in one pass, so that what is inserted is never expanded in turn.
pub(crate) fn fill(template: &str, mut value: impl FnMut(Placeholder) -> String) -> String {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\$?)\{([[:word:]\-[^[:ascii:]]]+)\}").unwrap());
    let replace = |found: &Captures| match &found[1] {
        "$" => value(Placeholder::Secret(&found[2])),
        _ => value(Placeholder::Input(&found[2])),
    };
    PLACEHOLDER.replace_all(template, replace).into()
}

pub(crate) fn web_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

impl HttpRequest {
    pub fn check(
        &self,
        inputs: &Fields,
        secrets: &[String],
        place: Place,
        problems: &mut Problems,
    ) {
        let mut check_names = |template: &str, place: Place| {
            fill(template, |placeholder| {
                let fault = match placeholder {
                    Placeholder::Input(name) if !inputs.0.contains_key(name) => {
                        format!(
                            "`{name}` is not one of the tool's inputs{}",
                            hint(name, inputs.0.keys())
                        )
                    }
                    Placeholder::Secret(name) if !secrets.iter().any(|secret| secret == name) => {
                        format!(
                            "`{name}` is not listed under `secrets` in holdline.yaml{}",
                            hint(name, secrets)
                        )
                    }
                    _ => return String::new(),
                };
                place.report(problems, fault);
                String::new()
            });
        };
        check_names(&self.url, place.at("url"));
        self.headers
            .iter()
            .for_each(|(name, value)| check_names(value, place.at("headers").at(name)));
        let mut texts = Vec::from_iter(&self.body);
        while let Some(value) = texts.pop() {
            match value {
                Value::String(text) => check_names(text, place.at("body")),
                Value::Array(items) => texts.extend(items),
                Value::Object(fields) => texts.extend(fields.values()),
                _ => {}
            }
        }

        for name in self.headers.keys().filter(|name| HeaderName::try_from(*name).is_err()) {
            place.at("headers").at(name).report(problems, format!("`{name}` is not a header name"));
        }
        if let Err(fault) = self.check_url() {
            place.at("url").report(problems, fault);
        }
    }

    /// Each secret anywhere in the request, with its [`Self::host`].
    pub fn secret_routes(&self) -> Vec<(String, String)> {
        let mut routes = Vec::new();
        fill(&serde_json::to_string(self).expect("plain fields"), |placeholder| {
            if let Placeholder::Secret(name) = placeholder {
                routes.push((name.into(), self.host()));
            }
            String::new()
        });
        routes
    }

    /// The URL before its path, and any `Host` header, by which a shared address picks its site.
    fn host(&self) -> String {
        static BEFORE_PATH: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(?:[^/?#]*:/+)?[^/?#]*").unwrap());
        let start = BEFORE_PATH.find(&self.url).map_or("", |found| found.as_str());
        let sites = self.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("host"));
        sites.fold(start.into(), |host, (_, site)| format!("{host} as {site}"))
    }

    fn check_url(&self) -> Result<(), &'static str> {
        let origin = |input: &str| {
            let mut secret = if self.url.starts_with("${") { "https://base" } else { "1" };
            let url = fill(&self.url, |placeholder| match placeholder {
                Placeholder::Input(_) => input.into(),
                Placeholder::Secret(_) => std::mem::replace(&mut secret, "1").into(),
            });
            web_url(&url)
                .map(|url| url.origin())
                .ok_or("the URL must start with http://, https:// or a secret")
        };
        if origin("1")? != origin("2")? {
            return Err("an input can't be part of the URL's host or port; put it after a `/`");
        }
        Ok(())
    }
}

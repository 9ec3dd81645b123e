//! Fills in an HTTP tool's request. Each input is encoded for its place, so it stays data.

use std::time::Duration;

use holdline_runtime_js::Failure;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Request, Url};
use serde_json::Value;

use crate::outside::escape::{for_json, for_markup, for_url};
use crate::outside::secrets::Redactor;
use crate::outside::{Call, Secrets};
use crate::project::HttpRequest;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub fn build(
    template: &HttpRequest,
    call: &Call,
    secrets: &Secrets,
    redactor: &mut Redactor,
) -> Result<Request, Failure> {
    let mut filler = Filler { input: &call.input, secrets, redactor };
    let method =
        format!("{:?}", template.method).to_uppercase().parse().expect("a standard method");
    let mut request = Request::new(method, filler.url(&template.url)?);
    *request.timeout_mut() = Some(template.timeout.map_or(DEFAULT_TIMEOUT, |span| span.0));

    let mut headers = HeaderMap::new();
    headers.insert("idempotency-key", call.key.parse().expect("a run's id is plain text"));
    for (name, value) in &template.headers {
        let value = HeaderValue::try_from(filler.text(value, str::to_owned, str::to_owned)?).ok();
        let header = HeaderName::try_from(name).ok().zip(value);
        let (name, value) = header.ok_or_else(|| {
            invalid(format!("the header {name} can't hold a line break or control character"))
        })?;
        headers.insert(name, value);
    }
    if let Some(body) = &template.body {
        let default = HeaderValue::from_static(if body.is_string() {
            "text/plain; charset=utf-8"
        } else {
            "application/json"
        });
        let content_type =
            headers.entry(CONTENT_TYPE).or_insert(default).to_str().unwrap_or_default();
        *request.body_mut() = Some(filler.body(body, content_type)?.into());
    }
    *request.headers_mut() = headers;
    Ok(request)
}

fn invalid(why: String) -> Failure {
    Failure::new("invalid_input", why)
}

fn as_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

struct Filler<'a> {
    input: &'a Value,
    secrets: &'a Secrets,
    redactor: &'a mut Redactor,
}

impl Filler<'_> {
    fn text(
        &mut self,
        template: &str,
        input: impl Fn(&str) -> String,
        secret: impl Fn(&str) -> String,
    ) -> Result<String, Failure> {
        self.secrets.fill(
            template,
            self.redactor,
            |name| input(&as_text(&self.input[name])),
            secret,
        )
    }

    fn url(&mut self, template: &str) -> Result<Url, Failure> {
        // Before the query a secret may be a whole base URL, so it goes in as it is.
        let (address, query) = template.split_at(template.find('?').unwrap_or(template.len()));
        let parse = |text: &str| {
            Url::parse(text).map_err(|error| {
                Failure::new("http_error", format!("the tool's URL is not valid: {error}"))
            })
        };
        let neutral = self.text(address, |_| "x".into(), str::to_owned)?;
        let address = self.text(address, for_url, str::to_owned)?;
        let url = parse(&(address.clone() + &self.text(query, for_url, for_url)?))?;
        // `..` survives any encoding, and would lead to another path. So would an empty segment.
        let detours = |address: &str| {
            address.split('/').filter(|segment| matches!(*segment, "" | "." | "..")).count()
        };
        if url.origin() != parse(&neutral)?.origin() || detours(&address) > detours(&neutral) {
            return Err(invalid(
                "an input is empty, or would lead the request to another host or path".into(),
            ));
        }
        Ok(url)
    }

    fn body(&mut self, template: &Value, content_type: &str) -> Result<String, Failure> {
        let is = |kind| content_type.to_ascii_lowercase().contains(kind);
        match (template, is("x-www-form-urlencoded")) {
            (Value::String(text), true) => self.text(text, for_url, for_url),
            (Value::String(text), _) if is("json") => self.json_text(text),
            (Value::String(text), _) if is("xml") || is("html") => {
                self.text(text, for_markup, for_markup)
            }
            (Value::String(text), _) => self.text(text, str::to_owned, str::to_owned),
            (Value::Object(fields), true) => {
                let pair = |(key, value): (&String, &Value)| {
                    Ok(format!("{}={}", for_url(key), for_url(&as_text(&self.json(value)?))))
                };
                Ok(fields.iter().map(pair).collect::<Result<Vec<_>, Failure>>()?.join("&"))
            }
            _ => Ok(self.json(template)?.to_string()),
        }
    }

    /// A string that is one input and nothing else takes that input's type.
    fn json(&mut self, template: &Value) -> Result<Value, Failure> {
        Ok(match template {
            Value::String(text) => match text
                .strip_prefix('{')
                .and_then(|rest| self.input.get(rest.strip_suffix('}')?))
            {
                Some(whole) => whole.clone(),
                None => self.text(text, str::to_owned, str::to_owned)?.into(),
            },
            Value::Array(items) => {
                items.iter().map(|item| self.json(item)).collect::<Result<_, _>>()?
            }
            Value::Object(fields) => fields
                .iter()
                .map(|(key, value)| Ok((key.clone(), self.json(value)?)))
                .collect::<Result<_, Failure>>()?,
            other => other.clone(),
        })
    }

    /// In JSON that is written as text, an input is escaped within a string, and a whole value elsewhere.
    fn json_text(&mut self, template: &str) -> Result<String, Failure> {
        let (mut body, mut in_string, mut rest) = (String::new(), false, template);
        while !rest.is_empty() {
            let mut escaped = false;
            let ends_part = |c: char| {
                let is_quote = c == '"' && !escaped;
                escaped = c == '\\' && !escaped;
                is_quote
            };
            let (part, after) =
                rest.split_at(rest.find(ends_part).map_or(rest.len(), |quote| quote + 1));
            body += &if in_string {
                self.text(part, for_json, for_json)?
            } else {
                self.json_values(part)?
            };
            (in_string, rest) = (!in_string, after);
        }
        Ok(body)
    }

    fn json_values(&mut self, template: &str) -> Result<String, Failure> {
        let as_json: Value = self
            .input
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.clone(), value.to_string()))
            .collect();
        let mut filler = Filler { input: &as_json, secrets: self.secrets, redactor: self.redactor };
        filler.text(template, str::to_owned, |secret| Value::from(secret).to_string())
    }
}

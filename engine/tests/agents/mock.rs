//! A model's server that gives the answers it was handed, in order, and keeps each request.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode, Uri};
use holdline_engine::*;
use serde_json::{Value, json};
use tokio::sync::watch;

use crate::support::*;

pub const KEY: &str = "sk-0123456789-abcdefghij";
pub const SEND: &str = "add_message_to_enduserconvo";
/// One AI step on one chat.
pub const WORK: &str = "steps: [{ name: work, instructions: Help. }]";

#[derive(Clone, Default)]
pub struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: Value,
    is_held: bool,
}

impl Answer {
    pub fn of(body: Value) -> Self {
        Self { body, ..Self::default() }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self {
            status: status.try_into().unwrap(),
            ..Self::of(json!({ "error": { "message": message } }))
        }
    }

    pub fn retry_after(mut self, when: &str) -> Self {
        self.headers.insert("retry-after", when.parse().unwrap());
        self
    }

    /// Until [`Model::release`].
    pub fn held(self) -> Self {
        Self { is_held: true, ..self }
    }
}

pub fn completion(message: Value, finish_reason: &str) -> Answer {
    Answer::of(json!({
        "choices": [{ "message": message, "finish_reason": finish_reason }],
        "usage": { "prompt_tokens": 11, "completion_tokens": 7 },
    }))
}

/// Arguments that are a string go as they are.
pub fn calls(calls: &[(&str, Value)]) -> Answer {
    let call = |(index, (name, arguments)): (usize, &(&str, Value))| {
        let arguments = arguments.as_str().map_or(arguments.to_string(), Into::into);
        json!({ "id": format!("c{index}"), "type": "function", "function": { "name": name, "arguments": arguments } })
    };
    let calls: Vec<_> = calls.iter().enumerate().map(call).collect();
    completion(json!({ "content": null, "tool_calls": calls }), "tool_calls")
}

pub fn call(name: &str, arguments: Value) -> Answer {
    calls(&[(name, arguments)])
}

pub fn tell(body: &str) -> Answer {
    call(SEND, json!({ "body": body }))
}

pub fn ask(body: &str) -> Answer {
    call(SEND, json!({ "body": body, "waitMode": "waitForReply" }))
}

pub fn conclude(outcome: &str) -> Answer {
    call("conclude", json!({ "outcome": outcome, "summary": "So far." }))
}

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Request {
    pub fn messages(&self) -> &[Value] {
        self.body["messages"].as_array().unwrap()
    }

    pub fn roles(&self) -> Vec<&str> {
        self.messages().iter().map(|message| message["role"].as_str().unwrap()).collect()
    }

    pub fn system(&self) -> &str {
        self.messages()[0]["content"].as_str().unwrap()
    }

    pub fn input(&self) -> Value {
        serde_json::from_str(self.messages()[1]["content"].as_str().unwrap()).unwrap()
    }

    pub fn last(&self) -> &str {
        self.messages().last().unwrap()["content"].as_str().unwrap()
    }

    fn functions(&self) -> impl Iterator<Item = &Value> {
        self.body["tools"].as_array().unwrap().iter().map(|tool| &tool["function"])
    }

    pub fn tools(&self) -> Vec<&str> {
        self.functions().map(|function| function["name"].as_str().unwrap()).collect()
    }

    pub fn parameters(&self, tool: &str) -> &Value {
        &self.functions().find(|function| function["name"] == tool).unwrap()["parameters"]["properties"]
    }
}

#[derive(Clone)]
pub struct Model {
    pub url: String,
    answers: Arc<Mutex<VecDeque<Answer>>>,
    requests: watch::Sender<Vec<Request>>,
    is_released: watch::Sender<bool>,
}

impl Model {
    pub async fn start(answers: impl IntoIterator<Item = Answer>) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let model = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            answers: Arc::new(Mutex::new(answers.into_iter().collect())),
            requests: Default::default(),
            is_released: Default::default(),
        };
        let served = model.clone();
        let serve = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            assert_eq!(headers["content-type"], "application/json");
            let body = serde_json::from_slice(&body).unwrap();
            let answer = served.answers.lock().unwrap().pop_front();
            let answer =
                answer.unwrap_or_else(|| Answer::error(400, "the test has no answer left"));
            served
                .requests
                .send_modify(|all| all.push(Request { path: uri.to_string(), headers, body }));
            served.is_released.subscribe().wait_for(|is| *is || !answer.is_held).await.unwrap();
            let kind = [("content-type", "application/json")];
            (answer.status, kind, answer.headers, answer.body.to_string())
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(serve)).into_future());
        model
    }

    pub fn then(&self, answers: impl IntoIterator<Item = Answer>) {
        self.answers.lock().unwrap().extend(answers);
    }

    pub fn count(&self) -> usize {
        self.requests.borrow().len()
    }

    pub fn request(&self, index: usize) -> Request {
        self.requests.borrow()[index].clone()
    }

    pub async fn has_had(&self, count: usize) {
        self.requests.subscribe().wait_for(|all| all.len() >= count).await.unwrap();
    }

    pub fn release(&self) {
        self.is_released.send_replace(true);
    }

    /// `model` is the rest of its settings. No test leaves out the `baseUrl`, so none leaves loopback.
    pub async fn world_as(&self, model: &str, settings: &str, files: &[(&str, &str)]) -> World {
        let settings = format!("model: {{ baseUrl: '${{URL}}/v1', {model} }}\n{settings}");
        self.world_of(&[&[("holdline.yaml", &*settings)], files].concat()).await
    }

    pub async fn world_of(&self, files: &[(&str, &str)]) -> World {
        let keys = ["KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY"].map(|name| (name, KEY));
        let secrets = keys.into_iter().chain([("URL", &*self.url), ("BLANK", " ")]).collect();
        World::with(files, Options { secrets, ..Options::default() }).await
    }

    pub async fn world(&self, settings: &str, files: &[(&str, &str)]) -> World {
        self.world_as("name: m, apiKeyEnv: KEY", settings, files).await
    }
}

pub fn steps() -> Start {
    Start::steps().on(On::Item(ITEM.into()))
}

impl World {
    pub async fn begin(&self) -> Update {
        self.begin_with(json!({})).await
    }

    pub async fn begin_with(&self, properties: Value) -> Update {
        let properties = properties.as_object().unwrap().clone();
        self.engine.start(&self.project, Start { properties, ..steps() }).await.unwrap()
    }

    pub async fn answer(&self, text: &str) -> Update {
        self.engine.answer_step(ITEM, "work", text, Patience::default()).await.unwrap()
    }

    pub async fn item(&self) -> WorkItem {
        self.engine.item(ITEM).await.unwrap()
    }

    pub async fn is_closed(&self) -> bool {
        self.item().await.closed_at.is_some()
    }

    /// The error that has left the one step open.
    pub async fn step_error(&self) -> String {
        assert_eq!(self.item().await.steps[0].status, StepStatus::Failed);
        let mut errors = self.timeline().await.into_iter().filter_map(|what| match what {
            Happened::Step { entry: StepEntry::Error, text, .. } => Some(text),
            _ => None,
        });
        errors.next_back().unwrap()
    }
}

//! What the runs reach out to: a function, a mail server and a model.

use std::sync::{Arc, Mutex};

use holdline_engine::*;
use serde_json::json;

pub struct Outside {
    mail: Arc<Outbox>,
    model_url: String,
}

#[derive(Default)]
struct Outbox(Mutex<Vec<String>>);

#[async_trait::async_trait]
impl Mailer for Outbox {
    async fn send(&self, mail: Mail<'_>) -> Result<(), Unsent> {
        self.0.lock().unwrap().push(mail.body);
        Ok(())
    }
}

/// It waits for a reply until it has seen one that says "All done".
async fn model(request: String) -> String {
    let outcome = if request.contains("All done") { "finish" } else { "waitForReply" };
    let arguments = json!({ "outcome": outcome, "summary": outcome }).to_string();
    let call = json!({ "id": "1", "type": "function", "function": { "name": "conclude", "arguments": arguments } });
    let message = json!({ "role": "assistant", "content": null, "tool_calls": [call] });
    json!({ "choices": [{ "message": message, "finish_reason": "tool_calls" }] }).to_string()
}

impl Outside {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let model_url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(model)).into_future());
        Self { mail: Arc::default(), model_url }
    }

    pub fn options(&self, now: Time) -> Options {
        Options {
            clock: Clock::fake(now),
            functions: Functions::default()
                .with("charge", async |call| Ok(json!({ "charged": call.input["amount"] }))),
            secrets: [("MODEL_URL", &self.model_url)].into_iter().collect(),
            mailer: Some(self.mail.clone()),
            ..Options::default()
        }
    }

    /// The text of each mail that has left.
    pub fn mail(&self) -> Vec<String> {
        self.mail.0.lock().unwrap().clone()
    }
}

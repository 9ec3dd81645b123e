//! A real `holdline serve`, on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use reqwest::{Client, Method, RequestBuilder};
use serde_json::{Value, json};

use crate::measure::Folder;

const KEY: &str = "a-key-for-benchmarks";

pub struct Served {
    process: Child,
    url: String,
    client: Client,
}

impl Served {
    pub fn start(folder: &Folder) -> Self {
        let mut serve =
            folder.command(&["serve", "--json", "--listen", "127.0.0.1:0", "--log", "warn"]);
        let mut process =
            serve.env("HOLDLINE_API_KEY", KEY).stdout(Stdio::piped()).spawn().unwrap();
        let said = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let url = serde_json::from_str::<Value>(&said).unwrap()["url"].as_str().unwrap().into();
        static CLIENT: std::sync::LazyLock<Client> =
            std::sync::LazyLock::new(|| Client::builder().no_proxy().build().unwrap());
        Self { process, url, client: CLIENT.clone() }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url)).bearer_auth(KEY)
    }

    pub async fn get(&self, path: &str) -> String {
        self.request(Method::GET, path)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap()
            .text()
            .await
            .unwrap()
    }

    pub async fn post(&self, path: &str, body: &Value) -> Value {
        self.request(Method::POST, path)
            .json(body)
            .send()
            .await
            .unwrap()
            .error_for_status()
            .unwrap()
            .json()
            .await
            .unwrap()
    }

    pub async fn start_survey(&self, item: &str, count: usize) {
        self.post(
            "/v1/items",
            &json!({ "id": item, "tool": "survey", "input": { "count": count } }),
        )
        .await;
    }

    pub async fn reply(&self, item: &str) -> Value {
        let update = self
            .post(
                &format!("/v1/items/{item}/conversations/EndUserConvo/messages"),
                &json!({ "body": "An answer." }),
            )
            .await;
        assert_eq!(update["answered"], true);
        update
    }

    /// Its most resident memory so far, as Linux gives it.
    pub fn peak_memory(&self) -> String {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id()))
            .unwrap_or_default();
        let kib = status.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")?.parse::<u64>().ok()
        });
        kib.map_or("unknown".into(), |kib| format!("{} MiB", kib >> 10))
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

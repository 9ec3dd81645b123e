use std::io::{BufRead, BufReader};
use std::process::{Child, Command};

use reqwest::header::HeaderMap;
use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::{Value, json};

use crate::support::{Folder, SURVEY};

pub const KEY: &str = "a-key-for-tests";
pub const THREAD: &str = "/v1/items/t/conversations/EndUserConvo/messages";

/// A real `holdline serve` on a port of its own.
pub struct Server {
    pub folder: Folder,
    pub url: String,
    process: Child,
    pub client: Client,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

/// Also gives what it says on starting.
pub fn launch(mut serve: Command, folder: &Folder) -> (Child, Value) {
    let log = std::fs::File::options().create(true).append(true).open(folder.path("log")).unwrap();
    let mut process = serve.args(["--json", "--log", "debug"]).stderr(log).spawn().unwrap();
    let line = BufReader::new(process.stdout.take().unwrap()).lines().next();
    let line =
        line.unwrap_or_else(|| panic!("{}", std::fs::read_to_string(folder.path("log")).unwrap()));
    (process, serde_json::from_str(&line.unwrap()).unwrap())
}

fn client() -> Client {
    Client::builder().no_proxy().timeout(std::time::Duration::from_mins(1)).build().unwrap()
}

fn serve(folder: &Folder, address: &str) -> (Child, String) {
    let mut command = folder.command(&["serve", "--listen", address]);
    command.env("HOLDLINE_API_KEY", KEY).env("PUBLIC_URL", "https://desk.test/");
    let (process, said) = launch(command, folder);
    (process, said["url"].as_str().unwrap().into())
}

impl Server {
    /// The project always has the tool `survey`.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Folder::with(&[&[("tools/survey.js", SURVEY)], files].concat());
        let (process, url) = serve(&folder, "127.0.0.1:0");
        Self { folder, url, process, client: client() }
    }

    pub fn kill(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }

    pub fn ask_to_stop(&self) {
        Command::new("sh")
            .args(["-c", &format!("kill -TERM {}", self.process.id())])
            .status()
            .unwrap();
    }

    pub fn stops_cleanly(&mut self) -> bool {
        self.process.wait().unwrap().success()
    }

    pub fn start_again(&mut self) {
        // Its pooled connections died with the server.
        self.client = client();
        self.process = serve(&self.folder, self.url.trim_start_matches("http://")).0;
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path("log")).unwrap()
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(KEY)
    }

    pub async fn get(&self, path: &str) -> Answer {
        send(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Answer {
        send(self.request(Method::POST, path).json(&body)).await
    }

    /// Starts `survey` on the work item `t`.
    pub async fn start_survey(&self) -> Value {
        self.post("/v1/items", json!({ "id": "t", "tool": "survey" })).await.json()
    }

    /// Asks until the answer is as wanted, for what the server does in its own time.
    pub async fn eventually(&self, path: &str, is_wanted: impl Fn(&Answer) -> bool) -> Answer {
        for _ in 0..600 {
            let answer = self.get(path).await;
            if is_wanted(&answer) {
                return answer;
            }
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
        panic!("{path} still gives {:?}\n{}", self.get(path).await, self.log());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

pub async fn send(request: RequestBuilder) -> Answer {
    let response = request.send().await.unwrap();
    Answer {
        status: response.status().as_u16(),
        headers: response.headers().clone(),
        text: response.text().await.unwrap(),
    }
}

/// An event stream's text, up to the first that holds `last`.
pub async fn read_until(stream: &mut Response, last: &str) -> String {
    let mut text = String::new();
    while !(text.contains(last) && text.ends_with("\n\n")) {
        text += str::from_utf8(&stream.chunk().await.unwrap().expect("the stream ended")).unwrap();
    }
    text
}

impl Answer {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert!((200..300).contains(&self.status), "{self:?}");
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub fn is_problem(&self, status: u16, code: &str) {
        assert_eq!(self.headers["content-type"], "application/problem+json", "{self:?}");
        let problem: Value = serde_json::from_str(&self.text).unwrap();
        assert_eq!(
            (self.status, &problem["status"], &problem["code"]),
            (status, &json!(status), &json!(code)),
            "{self:?}"
        );
    }
}

//! What the engine adds to one turn of a model: the time from the model's answer to its next request.
//!
//! That covers reading the answer, carrying out its call, the commit, and writing and sending the
//! next prompt. The model is a server on loopback, and its own time is left out. An agent is
//! normally still in memory from its last turn; "by replay" is the worst case, where it never is.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::body::Bytes;
use holdline_engine::{Engine, Loader, Options, Resume, Start, Store};
use serde_json::{Value, json};

/// The gaps between this many and one more calls are timed.
const TURNS: usize = 50;
const RUNS: usize = if cfg!(debug_assertions) { 5 } else { 100 };

/// When each request had arrived, and when its answer was ready.
type Calls = Arc<Mutex<Vec<(Instant, Instant)>>>;

fn answer(turn: usize) -> Value {
    let (name, arguments) = match turn {
        TURNS => ("conclude", json!({ "outcome": "finish", "summary": "Done." })),
        _ => (
            "add_message_to_enduserconvo",
            json!({ "body": format!("This is update {turn} on your order.") }),
        ),
    };
    let function = json!({ "name": name, "arguments": arguments.to_string() });
    let call = json!({ "id": format!("call_{turn}"), "type": "function", "function": function });
    json!({ "choices": [{ "message": { "tool_calls": [call] }, "finish_reason": "tool_calls" }] })
}

async fn serve(calls: Calls) -> std::io::Result<String> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}", listener.local_addr()?);
    let model = async move |_: Bytes| {
        let (arrived, mut calls) = (Instant::now(), calls.lock().unwrap());
        let answer = answer(calls.len() % (TURNS + 1)).to_string();
        calls.push((arrived, Instant::now()));
        answer
    };
    tokio::spawn(axum::serve(listener, axum::Router::new().fallback(model)).into_future());
    Ok(url)
}

fn median(mut times: Vec<Duration>) -> u128 {
    times.sort();
    times[times.len() / 2].as_micros()
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (calls, folder) = (Calls::default(), tempfile::tempdir()?);
    let settings = json!({
        "model": { "name": "mock", "baseUrl": serve(calls.clone()).await? },
        "limits": { "modelCalls": TURNS + 1 },
        "steps": [{ "name": "work", "instructions": "Keep the customer informed." }],
    });
    std::fs::write(folder.path().join("holdline.yaml"), settings.to_string())?;
    let project = Loader::default().folder(&folder).map_err(|problems| problems.to_string())?;

    println!("Median µs that the engine adds to a model's turn, over {RUNS} runs");
    let on_disk = Store::open(folder.path().join("state.db")).await?;
    let cases = [
        ("SQLite, synced", on_disk.clone(), Resume::Adaptive),
        ("in memory", Store::in_memory()?, Resume::Adaptive),
        ("by replay", on_disk, Resume::Replay),
    ];
    for (name, store, resume) in cases {
        let engine = Engine::new(store, Options { resume, ..Options::default() });
        for _ in 0..RUNS {
            assert_eq!(engine.start(&project, Start::steps()).await?.messages.len(), TURNS);
        }
        let calls = std::mem::take(&mut *calls.lock().unwrap());
        print!("{name:>15}:");
        for turn in [1, 10, 25, TURNS] {
            let gaps = calls.chunks(TURNS + 1).map(|run| run[turn].0 - run[turn - 1].1);
            print!("  turn {turn}: {}", median(gaps.collect()));
        }
        println!();
    }
    Ok(())
}

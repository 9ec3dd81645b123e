use std::time::Duration;

use rand::prelude::*;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};

use crate::server::*;

#[tokio::test]
async fn an_edit_is_deployed_and_a_broken_one_keeps_the_last_good_revision() {
    let mut server = Server::with(&[]);
    server.start_survey().await;
    let first = server.get("/console/tools").await.text;
    server.folder.write("tools/survey.js", "return 'second'");
    // The page names the revision.
    server.eventually("/console/tools", |page| page.text != first).await;
    assert_eq!(
        server.post(THREAD, json!({ "body": "a" })).await.json()["messages"][0]["body"],
        "q1"
    );

    server.folder.write("tools/survey.js", "\nreturn (");
    server.eventually("/", |page| page.text.contains("tools/survey.js:2")).await;
    assert!(server.log().contains("tools/survey.js:2"));
    server.kill();
    server.start_again();
    assert_eq!(
        server.post("/v1/tools/survey/runs", json!({})).await.json()["run"]["output"],
        "second"
    );
}

#[tokio::test]
async fn a_run_in_the_terminal_does_not_deploy_a_broken_edit() {
    let mut server = Server::with(&[("holdline.yaml", "steps: [{ name: ask, tool: survey }]")]);
    server.kill();
    server.folder.write("tools/survey.js", "return (");
    server.folder.run(&["run"]).says(2, &["tools/survey.js:1"]);
    server.start_again();
    assert_eq!(server.start_survey().await["messages"][0]["body"], "q0");
}

#[tokio::test]
async fn a_new_import_that_was_broken_is_deployed_once_it_is_mended() {
    let server = Server::with(&[
        ("library/holdline.yaml", "exports: [seven]"),
        ("library/tools/seven.js", "return ("),
    ]);
    server.folder.write("holdline.yaml", "imports: [{ from: library, tools: [seven] }]");
    server.eventually("/", |page| page.text.contains("seven.js:1")).await;
    server.folder.write("library/tools/seven.js", "return 7");
    server.eventually("/v1/tools", |tools| tools.text.contains("seven")).await;
}

#[tokio::test]
async fn a_node_that_cannot_read_its_work_does_not_say_that_none_is_overdue() {
    let server = Server::with(&[]);
    assert!(server.get("/metrics").await.text.contains("holdline_overdue_seconds 0"));
    let database = rusqlite::Connection::open(server.folder.path(".holdline/state.db")).unwrap();
    database.execute_batch("ALTER TABLE items RENAME TO gone").unwrap();
    assert_eq!(server.get("/healthz").await.status, 503);
    let metrics = server.get("/metrics").await.text;
    assert!(metrics.contains("holdline_faults_total") && !metrics.contains("overdue"), "{metrics}");
}

#[tokio::test]
async fn the_scheduler_takes_up_timers_after_a_restart_and_then_closes_and_erases() {
    let script = "return await tools.add_message_to_enduserconvo({ body: '?', waitMode: 'waitForReply', timeout: 200 }) ?? 'silence'";
    let mut server = Server::with(&[("tools/patient.js", script)]);
    server.post("/v1/items", json!({ "id": "t", "tool": "patient" })).await.json();
    server.kill();
    server.start_again();
    server
        .eventually("/v1/runs?item=t", |runs| runs.json()["data"][0]["output"] == "silence")
        .await;

    server.folder.write("holdline.yaml", "autoFinishAfter: 1ms");
    server.eventually("/v1/items/t", |item| item.json()["status"] == "closed").await;
    server.folder.write("holdline.yaml", "retainFor: 1ms");
    server.eventually("/v1/items/t", |item| item.status == 404).await;
}

#[tokio::test]
async fn a_clean_stop_finishes_the_turn_in_hand_and_ends_streams() {
    let service = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut server = Server::with(&[
        ("tools/work.js", "return `got ${await tools.lookup()}`"),
        ("tools/work.yaml", "uses: [lookup]"),
        (
            "tools/lookup.yaml",
            &format!("http: {{ url: 'http://{}' }}", service.local_addr().unwrap()),
        ),
    ]);
    server.post("/v1/items?wait=0", json!({ "id": "t", "tool": "work" })).await.json();
    let stream = server.request(Method::GET, "/v1/items/t/events").send().await.unwrap();
    let (mut call, _) = service.accept().await.unwrap();
    call.readable().await.unwrap();

    server.ask_to_stop();
    stream.text().await.unwrap();
    TcpStream::connect(server.url.trim_start_matches("http://")).await.unwrap_err();
    // The turn can end only now, when the server is known to be stopping.
    call.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\nit").await.unwrap();
    assert!(server.stops_cleanly());
    assert_eq!(server.folder.json(&["list"])[0]["output"], "got it");
}

#[tokio::test]
async fn a_backup_made_while_serving_resumes_its_runs() {
    let server = Server::with(&[]);
    server.start_survey().await;
    server.folder.run(&["backup", "copy.db"]).says(0, &["copy.db"]);
    server.folder.run(&["backup", "copy.db"]).says(2, &["already there"]);
    assert_eq!(
        server.folder.json(&["reply", "t", "a", "--db", "copy.db"])["messages"][0]["body"],
        "q1"
    );
    server.folder.run(&["copy", "moved.db"]).says(0, &["Copied"]);
    assert_eq!(server.folder.json(&["reply", "t", "a", "--db", "moved.db"])["answered"], true);
    assert!(server.get("/metrics").await.text.contains("holdline_commits_total 1\n"));
}

#[tokio::test(flavor = "multi_thread")]
async fn clients_that_retry_through_kills_lose_double_and_misplace_nothing() {
    const QUESTIONS: usize = 6;
    let mut server = Server::with(&[]);
    let (progress, mut answered) = tokio::sync::watch::channel(0);
    let mut clients = tokio::task::JoinSet::new();
    for item in 0..64 {
        let (client, url, progress) = (server.client.clone(), server.url.clone(), progress.clone());
        clients.spawn(async move {
            let start = ("/v1/items".to_owned(), json!({ "id": format!("i{item}"), "tool": "survey", "input": { "count": QUESTIONS } }));
            let replies = (0..QUESTIONS).map(|n| (format!("/v1/items/i{item}/conversations/EndUserConvo/messages"), json!({ "body": format!("{item}.{n}") })));
            for (n, (path, body)) in [start].into_iter().chain(replies).enumerate() {
                let attempt = async || {
                    let request = client.post(format!("{url}{path}")).bearer_auth(KEY).header("idempotency-key", n).json(&body);
                    request.send().await?.error_for_status()?.json::<Value>().await
                };
                while let Err(error) = attempt().await {
                    assert!(error.status().is_none(), "{error}");
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
                progress.send_modify(|count| *count += 1);
            }
        });
    }
    // If the clients fail, the wait for their progress must end too.
    drop(progress);
    let (mut rng, mut next_kill) = (StdRng::seed_from_u64(5), 0);
    for _ in 0..8 {
        next_kill += rng.random_range(20..50);
        answered.wait_for(|count| *count >= next_kill).await.unwrap();
        server.kill();
        server.start_again();
    }
    clients.join_all().await;

    for item in 0..64 {
        let thread = server
            .get(&format!("/v1/items/i{item}/conversations/EndUserConvo/messages"))
            .await
            .json();
        let bodies: Vec<_> = thread["data"]
            .as_array()
            .unwrap()
            .iter()
            .map(|message| message["body"].as_str().unwrap())
            .collect();
        assert_eq!(
            bodies,
            (0..QUESTIONS)
                .flat_map(|n| [format!("q{n}"), format!("{item}.{n}")])
                .collect::<Vec<_>>()
        );
    }
    assert_eq!(
        server.get("/v1/runs?status=completed").await.json()["data"].as_array().unwrap().len(),
        64
    );
}

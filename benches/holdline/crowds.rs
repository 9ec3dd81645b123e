//! One server with a great deal else going on.

use std::time::{Duration, Instant};

use holdline_engine::{On, Start};
use reqwest::Method;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

use crate::measure::{Folder, Samples, in_parallel, report, time};
use crate::served::Served;

async fn time_replies(served: &Served, item: &str, count: usize, what: &str) {
    let mut samples = Samples::default();
    served.start_survey(item, count).await;
    for _ in 0..count {
        samples.take(served.reply(item)).await;
    }
    samples.report(what);
}

pub async fn neighbours() {
    let folder = Folder::with(&[
        ("tools/spin.js".into(), "for (;;);".into()),
        ("holdline.yaml".into(), "limits: { cpu: 10m }".into()),
    ]);
    let served = Served::start(&folder);
    time_replies(&served, "alone", 100, "a reply over HTTP").await;
    for _ in 0..8 {
        assert_eq!(
            served.post("/v1/tools/spin/runs?wait=0", &json!({})).await["run"]["status"],
            "running"
        );
    }
    time_replies(&served, "crowded", 100, "a reply beside eight endless loops").await;
}

/// Starts a tool on the items `0` to `count - 1`, with no server running.
async fn park(folder: &Folder, tool: &'static str, count: usize) -> Duration {
    let (engine, project) = folder.open().await;
    let start = move |index: usize| {
        let (engine, project) = (engine.clone(), project.clone());
        let start = Start::tool(tool).input(json!({ "count": 3 })).on(On::Item(index.to_string()));
        async move {
            assert!(!engine.start(&project, start).await.unwrap().run.unwrap().status.has_ended())
        }
    };
    time(in_parallel(count, start)).await.0
}

pub async fn timers() {
    for count in [10_000, 100_000] {
        let folder = Folder::with(&[(
            "tools/nap.js".into(),
            "await new Promise((wake) => setTimeout(wake, 500))".into(),
        )]);
        park(&folder, "nap", count).await;
        tokio::time::sleep(Duration::from_millis(500)).await;
        let (began, served) = (Instant::now(), Served::start(&folder));
        while !served
            .get("/metrics")
            .await
            .contains(&format!("holdline_runs_completed_total {count}\n"))
        {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        report(
            &format!("{count} timers due at once"),
            format!("{:.2?}, in {}", began.elapsed(), served.peak_memory()),
        );
    }
}

pub async fn streams() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    for count in [500, 5_000] {
        let folder = Folder::with(&[]);
        park(&folder, "survey", count).await;
        let (served, mut streams) = (Served::start(&folder), Vec::new());
        for item in 0..count {
            streams.push(
                served
                    .request(Method::GET, &format!("/v1/items/{item}/events"))
                    .send()
                    .await
                    .unwrap(),
            );
        }
        let mut samples = Samples::default();
        for (item, stream) in streams.iter_mut().enumerate().take(500) {
            let seen = async {
                served.reply(&item.to_string()).await;
                while !String::from_utf8_lossy(&stream.chunk().await.unwrap().unwrap())
                    .contains("Question 1?")
                {}
            };
            samples.take(seen).await;
        }
        samples.report(&format!("a reply and its event, with {count} streams open"));
        report("  the server's peak memory", served.peak_memory());
    }
}

pub async fn parked() {
    for count in [100, 1_000_000] {
        let folder = Folder::with(&[]);
        let took = park(&folder, "survey", count).await;
        let bytes =
            std::fs::metadata(folder.path(".holdline/state.db")).unwrap().len() / count as u64;
        report(&format!("parking {count} runs"), format!("{took:.1?}, and {bytes} bytes each"));

        let mut starts = Samples::default();
        for _ in 0..11 {
            starts.take(async { Served::start(&folder).get("/healthz").await }).await;
        }
        starts.report("  from launch to the first answer");
        let (served, mut replies) = (Served::start(&folder), Samples::default());
        for item in (0..count).step_by(count / 100) {
            replies.take(served.reply(&item.to_string())).await;
        }
        replies.report("  a reply to one of them");
        for path in ["/", "/console/items", "/console/runs?status=waiting"] {
            let mut pages = Samples::default();
            for _ in 0..21 {
                pages.take(served.get(path)).await;
            }
            pages.report(&format!("  the console's {path}"));
        }
        report("  the server's peak memory", served.peak_memory());
    }
}

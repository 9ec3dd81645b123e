//! The lives of V8's worker processes.
#![cfg(feature = "v8")]

mod support;

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{self, Stdio};
use std::time::Duration;
use std::{env, fs};

use holdline_runtime_js::*;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use support::*;

const FOREVER: Duration = Duration::from_secs(3600);

/// Each test has a zone of its own, which tells its workers from the others'.
fn in_zone(zone: &str, source: &str) -> Setup {
    Setup { time_zone: zone.into(), ..setup(Runtime::V8, source) }
}

fn proc_file(pid: u32, name: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{name}")).unwrap_or_default()).into()
}

fn worker_of(parent: u32, zone: &str) -> u32 {
    let names = fs::read_dir("/proc").unwrap().map(|entry| entry.unwrap().file_name());
    let workers: Vec<u32> = names
        .filter_map(|name| name.to_str()?.parse().ok())
        .filter(|pid| proc_file(*pid, "status").contains(&format!("\nPPid:\t{parent}\n")))
        .filter(|pid| proc_file(*pid, "environ").contains(&format!("TZ={zone}\0")))
        .collect();
    assert_eq!(workers.len(), 1);
    workers[0]
}

fn kill(pid: u32) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), Signal::KILL).unwrap();
}

/// Waits for the kernel, which has no fake clock.
async fn ended(pid: u32) {
    for _ in 0..3000 {
        if proc_file(pid, "cmdline").is_empty() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("the worker is still there");
}

#[tokio::test]
async fn a_worker_is_reused_even_after_a_throw() {
    let zone = "Asia/Tokyo";
    output_of(&in_zone(zone, "return 1")).await;
    let worker = worker_of(process::id(), zone);
    let mut sandbox = fresh(&in_zone(zone, "throw 1")).await;
    assert!(
        deliver(&mut *sandbox, Event::Start(Value::Null.into()), LIMITS.cpu).await.end.is_some()
    );
    drop(sandbox);
    output_of(&in_zone(zone, "return 1")).await;
    assert_eq!(worker_of(process::id(), zone), worker);
}

#[tokio::test]
async fn a_worker_has_none_of_its_parents_environment_or_files() {
    let _sandbox = fresh(&in_zone("Asia/Seoul", "")).await;
    let worker = worker_of(process::id(), "Asia/Seoul");
    assert_eq!(proc_file(worker, "environ"), "HOLDLINE_V8_WORKER=67108864\0TZ=Asia/Seoul\0");
    let files = fs::read_dir(format!("/proc/{worker}/fd")).unwrap();
    let files: Vec<_> = files.map(|file| fs::read_link(file.unwrap().path()).unwrap()).collect();
    assert!(files[0].to_string_lossy().starts_with("socket:"));
    assert_eq!(
        files[1..],
        ["/dev/null", "/dev/null", &format!("/proc/{worker}/statm")].map(PathBuf::from)
    );
    let limits = proc_file(worker, "limits").split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(limits.contains("Max open files 3 3") && !limits.contains("data size unlimited"));
}

#[tokio::test]
async fn a_killed_worker_is_a_fault_and_not_the_runs_failure() {
    let zone = "Asia/Dubai";
    for source in ["await tools.ask()", "await tools.ask(); for (;;);"] {
        let mut sandbox = fresh(&in_zone(zone, source)).await;
        deliver(&mut *sandbox, Event::Start(Value::Null.into()), LIMITS.cpu).await;
        let worker = worker_of(process::id(), zone);
        let mut reply =
            Box::pin(deliver_at(&mut *sandbox, Event::Resolve(1, json!(1).into()), NOW, FOREVER));
        if source.ends_with("(;;);") {
            assert!(tokio::time::timeout(Duration::from_millis(20), &mut reply).await.is_err());
        }
        kill(worker);
        ended(worker).await;
        assert!(reply.await.unwrap_err().0.contains("SIGKILL"));
    }
}

#[tokio::test]
async fn a_worker_killed_while_idle_is_replaced_unnoticed() {
    let setup = in_zone("Asia/Manila", "return 1");
    output_of(&setup).await;
    let worker = worker_of(process::id(), "Asia/Manila");
    kill(worker);
    ended(worker).await;
    assert_eq!(output_of(&setup).await, json!(1));
}

#[tokio::test]
async fn dropping_a_delivery_stops_the_script() {
    let mut sandbox = fresh(&in_zone("Asia/Baku", "for (;;);")).await;
    let worker = worker_of(process::id(), "Asia/Baku");
    let endless = deliver_at(&mut *sandbox, Event::Start(Value::Null.into()), NOW, FOREVER);
    assert!(tokio::time::timeout(Duration::from_millis(20), endless).await.is_err());
    ended(worker).await;
}

#[tokio::test]
async fn a_busy_worker_ends_with_its_parent() {
    const AS_PARENT: &str = "BE_THE_PARENT";
    if env::var_os(AS_PARENT).is_some() {
        let mut sandbox = fresh(&in_zone("Asia/Amman", "for (;;);")).await;
        let mut endless =
            Box::pin(deliver(&mut *sandbox, Event::Start(Value::Null.into()), FOREVER));
        tokio::time::timeout(Duration::from_millis(20), &mut endless).await.unwrap_err();
        println!("busy");
        endless.await;
    }
    let mut parent = process::Command::new(env::current_exe().unwrap())
        .args(["a_busy_worker_ends_with_its_parent", "--nocapture"])
        .env(AS_PARENT, "1")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(parent.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().ends_with("busy")));
    let worker = worker_of(parent.id(), "Asia/Amman");
    parent.kill().unwrap();
    parent.wait().unwrap();
    ended(worker).await;
}

//! Large jobs, at two sizes, through each interface. A figure is for the whole conversation.

use std::time::Duration;

use holdline_engine::{On, Reply, Start};
use serde_json::{Value, json};

use crate::measure::{Folder, output_of, report, time};
use crate::served::Served;

/// Its tool is `main`, which asks `replies` questions and returns `true`.
struct Job {
    what: String,
    files: Vec<(String, String)>,
    input: Value,
    replies: usize,
}

fn job(what: String, main: &str) -> Job {
    Job { what, files: vec![("tools/main.js".into(), main.into())], input: json!({}), replies: 3 }
}

const THRICE: &str = "for (let n = 0; n < 3; n++) await ask('?');";

fn long_script(scale: usize) -> Job {
    let rule = |n| {
        format!(
            "function rule{n}(order) {{ return order.total > {n} ? `tier {n}` : order.lines.length; }}\n"
        )
    };
    let rules: String = (0..1_130 * scale).map(rule).collect();
    job(
        format!("a script of {} KB", rules.len() / 1000),
        &format!("{rules}{THRICE} return rule7({{ total: 8 }}) === 'tier 7'"),
    )
}

fn large_input(scale: usize) -> Job {
    let row = |n: usize| json!({ "id": n, "name": format!("Customer number {n}"), "tags": ["new", "web"], "total": n as f64 / 8.0, "note": "x".repeat(10) });
    let input = json!({ "rows": (0..10_000 * scale).map(row).collect::<Value>() });
    let main = format!(
        "const {{ rows }} = getInput(); {THRICE} return rows.at(-1).id === rows.length - 1"
    );
    Job {
        input: input.clone(),
        ..job(format!("an input of {} KB", input.to_string().len() / 1000), &main)
    }
}

fn large_heap(scale: usize) -> Job {
    let count = 12_500 * scale;
    let main = format!(
        "const rows = Array.from({{ length: {count} }}, (_, n) => ({{ n, text: `row ${{n}} `.repeat(6) }})); {THRICE} return rows.length === {count}"
    );
    job(format!("a heap of about {} MB", 2 * scale), &main)
}

fn long_thread(scale: usize) -> Job {
    let replies = 500 * scale;
    let main = format!(
        "for (let n = 1; n <= {replies}; n++) {{ await ask('?'); if (getConversationTranscript('EndUserConvo').length !== 2 * n) return false }} return true"
    );
    Job {
        replies,
        ..job(format!("{} messages, with the transcript read at each reply", 2 * replies), &main)
    }
}

fn many_children(scale: usize) -> Job {
    let count = 100 * scale;
    let main = format!(
        "const all = await Promise.all(Array.from({{ length: {count} }}, (_, n) => tools.child({{ n }}))); {THRICE} return all.at(-1) === {}",
        count - 1
    );
    let mut job = job(format!("{count} child calls side by side"), &main);
    let manifest = "inputs: { EndUserConvo: conversation }\nuses: [child]";
    job.files.extend([
        ("tools/main.yaml".into(), manifest.into()),
        ("tools/child.js".into(), "return getInput().n".into()),
    ]);
    job
}

fn many_tools(scale: usize) -> Job {
    let mut job =
        job(format!("a project of {} tools", 100 * scale), &format!("{THRICE} return true"));
    for n in 0..100 * scale {
        let manifest = format!(
            "description: Tool {n}\ninputs: {{ id: text, size: {{ type: integer, maximum: {n} }} }}\noutputs: {{ total: number }}"
        );
        job.files.extend([
            (format!("tools/t{n}.js"), format!("return {{ total: {n} }}")),
            (format!("tools/t{n}.yaml"), manifest),
        ]);
    }
    job
}

async fn by_library(job: &Job, folder: &Folder) -> Duration {
    let (engine, project) = folder.open().await;
    let start = Start::tool("main").input(job.input.clone()).on(On::Item("library".into()));
    let conversation = async {
        let mut update = engine.start(&project, start).await.unwrap();
        for _ in 0..job.replies {
            update = engine.reply("library", Reply::text("An answer.")).await.unwrap();
        }
        assert_eq!(update.run.unwrap().output, true);
    };
    time(conversation).await.0
}

async fn by_http(job: &Job, folder: &Folder) -> Duration {
    let (served, start) =
        (Served::start(folder), json!({ "id": "http", "tool": "main", "input": job.input }));
    let conversation = async {
        let mut update = served.post("/v1/items", &start).await;
        for _ in 0..job.replies {
            update = served.reply("http").await;
        }
        assert_eq!(update["run"]["output"], true);
    };
    time(conversation).await.0
}

async fn by_command(job: &Job, folder: &Folder) -> Duration {
    std::fs::write(folder.path("input.json"), job.input.to_string()).unwrap();
    std::fs::write(folder.path("replies.txt"), "An answer.\n".repeat(job.replies)).unwrap();
    let mut run = folder.command(&["run", "main", "--input", "@input.json"]);
    run.stdin(std::fs::File::open(folder.path("replies.txt")).unwrap());
    time(async { assert!(output_of(&mut run).ends_with("true\n")) }).await.0
}

async fn by_test(job: &Job, folder: &Folder) -> Duration {
    let exchanges = "    - expect: '?'\n    - reply: An answer.\n".repeat(job.replies);
    let test = format!(
        "- name: large\n  input: {}\n  output: true\n  conversation:\n{exchanges}",
        job.input
    );
    std::fs::write(folder.path("tools/main.test.yaml"), test).unwrap();
    time(async { output_of(&mut folder.command(&["test"])) }).await.0
}

pub async fn wide() {
    report("", format!("{:>10}{:>10}{:>10}{:>10}", "library", "HTTP", "run", "test"));
    for make in [long_script, large_input, large_heap, many_children, many_tools, long_thread] {
        for job in [make(1), make(10)] {
            let folder = Folder::with(&job.files);
            let times = [
                by_library(&job, &folder).await,
                by_http(&job, &folder).await,
                by_command(&job, &folder).await,
                by_test(&job, &folder).await,
            ];
            report(&job.what, times.map(|took| format!("{:>10}", format!("{took:.1?}"))).concat());
        }
    }
}

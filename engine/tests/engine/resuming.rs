//! However a run is resumed, and on whichever runtime, it says and returns the same.

use std::time::Duration;

use holdline_engine::*;
use rand::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

const SEEDS: u64 = 40;

/// Statements that add what they see to `seen`.
fn statements(rng: &mut StdRng, depth: u32, may_call: bool) -> String {
    (0..rng.random_range(1..4)).map(|_| statement(rng, depth, may_call) + ";\n").collect()
}

fn statement(rng: &mut StdRng, depth: u32, may_call: bool) -> String {
    let n: u32 = rng.random_range(1..100);
    let kind = rng.random_range(0..if depth == 0 { 12 } else { 18 });
    let mut block = || statements(rng, depth - 1, may_call);
    match kind {
        0 | 1 => format!("seen.push(await ask(`q{n} after ${{seen.length}}`))"),
        2 => format!("seen.push(await ask('t{n}', {{ timeout: {n}000 }}))"),
        3 => format!("await tell(`{n}: ${{JSON.stringify(seen.at(-1))}}`)"),
        4 => format!("await sleep({n}000); seen.push(new Date().toISOString())"),
        5 => "drawn.push(Math.random(), crypto.randomUUID()); await tell(`drew ${drawn.slice(-2)}`)".into(),
        6 => "seen.push(getConversationTranscript('EndUserConvo').map((m) => m.from[0] + m.at.slice(14, 19)).join())".into(),
        7 => format!("heap.set({n} % 7, (heap.get({n} % 7) ?? 1n) * {n}n); seen.push(String([...heap]), counter.next().value)"),
        8 => format!("seen.push(await send({{ action: 'wait', timeout: {n}000 }}))"),
        9 => format!("{{ const id = setInterval(() => seen.push('tick'), {n}000); setTimeout(() => clearInterval(id), 150e3) }}"),
        10 if may_call => format!("seen.push(await tools.child({{ n: {n} }}))"),
        10 | 11 => format!("console.log('log', {n}, seen.length); if (seen.length % 5 === 4) throw new Error('no {n}')"),
        12 | 13 => format!("await Promise.all([(async () => {{ {} }})(), (async () => {{ {} }})()])", block(), block()),
        14 => format!("seen.push(await Promise.race([(async () => {{ {} }})().catch(() => 'lost'), sleep({n}000)]))", block()),
        15 => format!("for (let i = 0; i < 2; i++) {{ {} }}", block()),
        _ => format!("try {{ {} }} catch (error) {{ seen.push(error.code ?? error.message) }} finally {{ seen.push('finally') }}", block()),
    }
}

fn script(rng: &mut StdRng, may_call: bool) -> String {
    let setup = "const seen = [], drawn = [], heap = new Map(), counter = (function* (n) { for (;;) yield n++ })(0);";
    let body: String = (0..2)
        .map(|_| {
            format!(
                "try {{ {} }} catch (error) {{ seen.push(error.message) }}",
                statements(rng, 2, may_call)
            )
        })
        .collect();
    // Random values differ from run to run, but each run must still hold those that it sent.
    let check = "const said = String(getConversationTranscript('EndUserConvo'));
        return { seen, keptWhatItDrew: drawn.every((value) => said.includes(value)) }";
    format!("{setup}\n{body}\n{check}")
}

async fn play(seed: u64, runtime: Runtime, resume: Resume) -> Value {
    let rng = &mut StdRng::seed_from_u64(seed);
    let files = [
        ("holdline.yaml", "limits: { messages: 1000 }"),
        ("tools/main.yaml", "inputs: { EndUserConvo: conversation }\nuses: [child]"),
        ("tools/main.js", &script(rng, true)),
        ("tools/child.js", &script(rng, false)),
    ];
    let mut world = World::with(&files, Options { resume, ..Options::default() }).await;
    world.project = Loader { runtime, ..Loader::default() }.folder(&world.folder).unwrap();
    let started = world.start().await;
    let mut answered = Vec::new();
    while answered.len() < 40 && !world.run(&started).await.status.has_ended() {
        match rng.random_range(0..5) {
            0 => world.advance(Duration::from_secs(rng.random_range(1..120))).await,
            1 => world.skip(Duration::from_secs(rng.random_range(1..120))),
            _ => answered.push(
                world
                    .send(
                        Reply::text(format!("r{}", answered.len()))
                            .id(rng.random_range(0..80).to_string()),
                    )
                    .await
                    .answered,
            ),
        }
    }
    let run = world.run(&started).await;
    assert_ne!(run.output["keptWhatItDrew"], false, "seed {seed}, {resume:?}");
    let said: Vec<_> = world
        .said()
        .await
        .into_iter()
        .map(|line| line.split("drew ").next().unwrap().to_owned())
        .collect();
    let error = run.error.map(|error| (error.code, error.message));
    json!({ "said": said, "logs": world.logs().await, "answered": answered, "status": run.status, "output": run.output, "error": error })
}

#[tokio::test]
async fn never_pausing_snapshots_and_replay_give_the_same_messages_and_result() {
    let mut ways = vec![
        (Runtime::Wasm, Resume::Snapshot),
        (Runtime::Wasm, Resume::Replay),
        (Runtime::Wasm, Resume::Adaptive),
    ];
    if Runtime::V8.is_available() {
        ways.extend([(Runtime::V8, Resume::Replay), (Runtime::V8, Resume::Adaptive)]);
    }
    let mut completed = 0;
    for seed in 0..SEEDS {
        let unpaused = play(seed, Runtime::Wasm, Resume::Memory).await;
        assert_ne!(unpaused["error"][0], "syntax_error", "seed {seed}");
        completed += u64::from(unpaused["status"] == "completed");
        for &(runtime, resume) in &ways {
            assert_eq!(
                play(seed, runtime, resume).await,
                unpaused,
                "seed {seed}, {runtime:?}, {resume:?}"
            );
        }
    }
    assert!(completed > SEEDS / 2, "only {completed} scripts ran to their end");
}

#[tokio::test(start_paused = true)]
async fn runs_that_are_answered_at_once_stay_in_memory_until_they_fall_quiet() {
    if runtime() == Runtime::V8 {
        // Other tests' workers may take up all the room that there is to rest in.
        return;
    }
    let project = Project::of_script("main", &format!("{HELPERS} for (;;) await ask('?')"));
    let engine = Engine::new(Store::in_memory().unwrap(), Options::default());
    let items: Vec<_> = (0..20).map(|n| n.to_string()).collect();
    for item in &items {
        engine.start(&project, Start::tool("main").on(On::Item(item.clone()))).await.unwrap();
    }
    let rebuilt = || engine.counters().find(|(name, ..)| *name == "rebuilds").unwrap().2;
    let mut counts = Vec::new();
    for pause in [0, 0, 0, 5] {
        tokio::time::sleep(Duration::from_secs(pause)).await;
        let before = rebuilt();
        for item in &items {
            assert!(engine.reply(item, Reply::text("more")).await.unwrap().answered);
        }
        counts.push(rebuilt() - before);
    }
    assert_eq!(counts, [12, 0, 0, 20]);
}

#[tokio::test]
async fn a_run_that_another_engine_took_further_is_not_resumed_from_memory() {
    let world = World::script("return [await ask('1'), await ask('2'), await ask('3')]").await;
    world.start().await;
    world.reply("a").await;
    world.another_engine().await.reply(ITEM, Reply::text("b")).await.unwrap();
    assert_eq!(world.reply("c").await.output(), &json!(["a", "b", "c"]));
}

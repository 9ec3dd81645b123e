use std::time::Duration;

use holdline_engine::*;
use serde_json::{Value, json};

use crate::support::*;

/// The first run's input, as the timeline shows it.
async fn shown_input(world: &World) -> Value {
    let input = world.timeline().await.into_iter().find_map(|what| match what {
        Happened::Started { input, .. } => Some(input),
        _ => None,
    });
    input.unwrap()
}

#[tokio::test]
async fn any_value_passes_unchanged_through_a_call_a_restart_and_a_replay() {
    let source = "const echoed = await tools.echo(getInput()); await ask('?'); return echoed";
    let files = [
        ("tools/main.js", source),
        ("tools/main.yaml", "inputs: { EndUserConvo: conversation, data: json }\nuses: [echo]"),
        ("tools/echo.js", "return getInput().data"),
    ];
    let mut value = json!({
        // serde_json reads these as 1 if any dependency turns on `raw_value` or `arbitrary_precision`.
        "marked": { "$serde_json::private::RawValue": "1" },
        "numbered": { "$serde_json::private::Number": "1" },
        "numbers": [0.000005, 0.1, -7, 9_007_199_254_740_991u64, 1e300],
        "text": "\"\\\n\u{0}é😀",
        "deep": (0..98).fold(json!(1), |inner, _| json!([inner])),
    });
    for padding in [0, 100_000] {
        value["padding"] = "x".repeat(padding).into();
        let options = Options { resume: Resume::Replay, ..Options::default() };
        let mut world = World::with(&files, options).await;
        world.start_with(json!({ "data": value })).await;
        world.restart().await;
        assert_eq!(*world.reply("x").await.output(), value);
        assert_eq!(shown_input(&world).await["data"], value);
    }
}

#[tokio::test]
async fn a_large_input_stays_out_of_the_work_items_row_while_its_run_is_busy() {
    let files = [("holdline.yaml", "limits: { cpu: 60s }"), ("tools/main.js", "for (;;);")];
    let world = World::new(&files).await;
    let numbers = json!({ "numbers": Vec::from_iter(0..50_000) });
    let start = Start { wait: Some(Duration::ZERO), ..world.request(numbers.clone()) };
    let busy = world.engine.start(&world.project, start).await.unwrap();
    assert_eq!(busy.run().status, Status::Running);
    assert_eq!(shown_input(&world).await["numbers"], numbers["numbers"]);
    assert_eq!(world.tamper("UPDATE items SET id = id WHERE length(state) < 1000").await, 1);
}

#[tokio::test]
async fn large_replies_count_towards_the_journals_limit() {
    let settings = ("holdline.yaml", "limits: { journal: 50KiB }");
    let world = World::new(&[settings, ("tools/main.js", "for (;;) await ask('?')")]).await;
    world.start().await;
    let long = "x".repeat(30_000);
    assert_eq!(world.reply(&long).await.run().status, Status::Waiting);
    assert_contains(world.reply(&long).await.failure(), "limits.journal");
}

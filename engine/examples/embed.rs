//! Embeds the engine: a script asks a question and calls a Rust function, across a restart.
//!
//! Run it with `cargo run -p holdline-engine --example embed`.

use holdline_engine::{Engine, Functions, Loader, On, Options, Reply, Start, Store};
use serde_json::json;

const MANIFEST: &str = "
inputs: { Customer: conversation }
uses: [in_stock]
";

const SCRIPT: &str = r#"
const part = await tools.add_message_to_customer({ body: "Which part?", waitMode: "waitForReply" });
const count = await tools.in_stock({ part });
await tools.add_message_to_customer({ body: `We have ${count} of those.` });
return { part, count };
"#;

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    std::fs::create_dir(folder.path().join("tools"))?;
    std::fs::write(folder.path().join("tools/stock.yaml"), MANIFEST)?;
    std::fs::write(folder.path().join("tools/stock.js"), SCRIPT)?;
    let database = folder.path().join("state.db");

    let functions = Functions::default().with("in_stock", |call| async move {
        Ok(json!(if call.input["part"] == "hinge" { 12 } else { 0 }))
    });
    let project = Loader { functions: functions.clone(), ..Loader::default() }.folder(&folder)?;
    let options = Options { functions, ..Options::default() };

    let engine = Engine::new(Store::open(&database).await?, options.clone());
    let asked = engine.start(&project, Start::tool("stock").on(On::Item("order-7".into()))).await?;
    println!("agent: {}", asked.messages[0].body);
    drop(engine);

    // The waiting run is only rows in the database, so any engine can resume it.
    let engine = Engine::new(Store::open(&database).await?, options);
    let done = engine.reply("order-7", Reply::text("hinge")).await?;
    println!("agent: {}", done.messages[0].body);
    println!("{}", serde_json::to_string(&done.run)?);
    Ok(())
}

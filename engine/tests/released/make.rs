//! Makes a store with a work item waiting in each state.

use std::time::Duration;

use holdline_engine::*;
use serde_json::json;

use crate::outside::Outside;
use crate::{THEN, run_of, stores};

const HELPERS: &str = "const send = (args) => tools.add_message_to_enduserconvo(args), \
    ask = (body, more) => send({ body, waitMode: 'waitForReply', ...more });";

const REPLY: &str = "const drawn = `${Math.random()} ${crypto.randomUUID()}`, began = new Date();
    const price = (1234.5).toLocaleString('de-DE');
    return [await ask('Colour?'), await ask(drawn), drawn, began, price, getConversationTranscript('EndUserConvo').length]";
/// Its second turn outlasts a slice, and so is committed as pending.
const HEAVY: &str = "const word = await ask('Ready?');
    globalThis.sum = 0; for (let i = 0; i < 3e6; i++) globalThis.sum += i; return [word, sum]";
const NESTED: &str = "return [await tools.child(), await ask('Outer?')]";
const FORM: &str = "return await ask('How many?', { form: { type: 'object', properties: { n: { type: 'integer' } } } })";

const CHAT: &str = "properties: { EndUserConvo: { type: conversation, formResponses: true } }";
const EMAIL: &str = "email: { address: desk@example.com, smtp: 'smtp://mail.example.com' }
properties: { EndUserConvo: { type: conversation, channel: email } }";
const STEPS: &str = "model: { name: mock, baseUrl: '${MODEL_URL}' }
properties: { EndUserConvo: { type: conversation } }
steps: [{ name: resolve, instructions: Wait until the person has finished. }]";

struct Maker {
    store: Store,
    options: Options,
}

impl Maker {
    fn project(&self, settings: &str, script: &str) -> Project {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("tools")).unwrap();
        for (name, text) in [
            ("holdline.yaml", settings),
            ("tools/main.yaml", "inputs: { EndUserConvo: conversation }\nuses: [child, charge]"),
            ("tools/main.js", &format!("{HELPERS}\n{script}")),
            ("tools/child.js", &format!("{HELPERS}\nreturn await ask('Inner?')")),
        ] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        Loader { functions: self.options.functions.clone(), ..Loader::default() }
            .folder(&folder)
            .unwrap()
    }

    /// Makes one request of an engine that then stops dead, as its process might.
    fn in_doomed_process(
        &self,
        resume: Resume,
        request: impl AsyncFnOnce(&Engine) -> Result<Update>,
    ) {
        let engine = Engine::new(self.store.clone(), Options { resume, ..self.options.clone() });
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(request(&engine)).unwrap();
    }

    fn start(&self, item: &str, resume: Resume, settings: &str, script: &str, start: Start) {
        let (project, start) = (self.project(settings, script), start.on(On::Item(item.into())));
        self.in_doomed_process(resume, async |engine| engine.start(&project, start).await);
    }

    fn chat(&self, item: &str, resume: Resume, script: &str) {
        self.start(item, resume, CHAT, script, Start::tool("main"));
    }

    fn reply(&self, item: &str, resume: Resume, reply: Reply) {
        self.in_doomed_process(resume, async |engine| engine.reply(item, reply).await);
    }
}

pub fn this_versions_store() {
    use Resume::{Replay, Snapshot};
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let options = Options {
        functions: Functions::default().with("charge", |_| std::future::pending()),
        mailer: None,
        ..runtime.block_on(Outside::start()).options(THEN)
    };
    let maker = Maker { store: Store::in_memory().unwrap(), options };
    let at_once = Some(Duration::ZERO);

    for (suffix, resume) in [("", Replay), ("-snapshot", Snapshot)] {
        maker.chat(&format!("reply{suffix}"), resume, REPLY);
        maker.reply(&format!("reply{suffix}"), resume, Reply::text("red").id("first"));
        maker.chat(&format!("nested{suffix}"), resume, NESTED);
    }
    maker.chat("queue", Replay, "return await Promise.all([ask('First?'), ask('Second?')])");
    maker.chat("timeout", Replay, "return { answer: await ask('There?', { timeout: '12h' }) }");
    maker.chat(
        "timer",
        Snapshot,
        "await new Promise((wake) => setTimeout(wake, 864e5)); return new Date()",
    );
    maker.chat("form", Replay, FORM);
    maker.chat("large", Replay, "return (await ask('Story?')).length + (await ask('End?'))");
    maker.reply("large", Replay, Reply::text("word ".repeat(2000)));
    let charge = "return await tools.charge({ amount: 42 })";
    maker.start("calling", Replay, CHAT, charge, Start { wait: at_once, ..Start::tool("main") });
    maker.start("step", Replay, STEPS, "", Start::steps());

    let party = json!({ "EndUserConvo": { "recipients": ["buyer@example.com"] } });
    let start = Start { properties: party.as_object().unwrap().clone(), ..Start::tool("main") };
    let letters = "await send({ body: 'Hello' }); return await ask('Your order?')";
    maker.start("email", Replay, EMAIL, letters, start);

    for (item, deaths) in [("pending", 1), ("held", 11)] {
        maker.chat(item, Replay, HEAVY);
        for _ in 0..deaths {
            maker.reply(item, Replay, Reply { wait: at_once, ..Reply::text("go") });
            maker.options.clock.set(maker.options.clock.now() + Duration::from_secs(10));
        }
    }

    runtime.block_on(async {
        let engine = Engine::new(maker.store.clone(), maker.options.clone());
        for item in ["pending", "calling"] {
            assert_eq!(run_of(&engine, item).await.status, Status::Running);
        }
        let file = stores().join(concat!(env!("CARGO_PKG_VERSION"), ".db"));
        std::fs::remove_file(&file).ok();
        maker.store.back_up(&file).await.unwrap();
    });
}

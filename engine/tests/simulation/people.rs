//! The tools under test, and the people who talk to them and remember what they were told.

use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use futures_util::future::join_all;
use holdline_engine::*;
use serde_json::json;

use crate::World;

/// Each message that it sends has a text of its own, and it logs each answer that it is given.
const SCRIPT: &str = "
const { name, plan } = getInput(), taken = [];
const send = (args) => tools.add_message_to_enduserconvo(args);
async function ask(body, more) {
  const answer = await send({ body, waitMode: 'waitForReply', ...more });
  if (answer !== null) { console.log(answer); taken.push(answer); }
}
const steps = {
  ask,
  timeout: (label) => ask(label, { timeout: 1500 }),
  sleep: () => new Promise((wake) => setTimeout(wake, 1000)),
  async call(label) {
    const echo = await tools.charge({ label }).catch((error) => ({ label, error: error.code }));
    if (echo.label !== label || (echo.error ?? 'outcome_unknown') !== 'outcome_unknown') throw new Error(JSON.stringify(echo));
    await send({ body: label });
  },
  async child(label) { taken.push(...await tools.child({ name: label, plan: ['ask', 'call', 'timeout'] })); },
  together: (label) => Promise.all(['ask', 'child', 'call', 'sleep'].map((step) => steps[step](`${label} ${step}`))),
};
for (const [index, step] of plan.entries()) await steps[step](`${name}.${index}`);
return taken;";
const STEPS: [&str; 6] = ["ask", "timeout", "sleep", "call", "child", "together"];

pub fn project() -> Project {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("tools")).unwrap();
    for (tool, uses) in [("main", "[charge, child]"), ("child", "[charge]")] {
        let inputs = "inputs: { EndUserConvo: conversation, name: string, plan: json }";
        let file = folder.path().join("tools").join(tool);
        std::fs::write(file.with_extension("js"), SCRIPT).unwrap();
        std::fs::write(file.with_extension("yaml"), format!("{inputs}\nuses: {uses}")).unwrap();
    }
    let functions = crate::node::functions(Weak::new());
    Loader { functions, ..Loader::default() }.folder(&folder).unwrap()
}

/// Something that a node acknowledged.
pub struct Told {
    /// The message that it acknowledged, if the request was one.
    pub message: Option<String>,
    pub update: Update,
}

pub struct Person {
    world: Arc<World>,
    pub item: String,
    pub told: Mutex<Vec<Told>>,
}

impl Person {
    pub fn new(world: &Arc<World>, number: usize) -> Self {
        Self { world: world.clone(), item: format!("item-{number}"), told: Mutex::default() }
    }

    /// Starts a run, and writes to it at odd moments: in turn, out of turn, and more than once.
    pub async fn talk(&self) {
        let world = &self.world;
        world.pause(0..2_000).await;
        let plan: Vec<_> = (0..4).map(|_| STEPS[world.draw(0..STEPS.len())]).collect();
        let start = Start {
            key: Some("start".into()),
            wait: self.patience(),
            ..Start::tool("main")
                .input(json!({ "name": self.item, "plan": plan }))
                .on(On::Item(self.item.clone()))
        };
        let begin =
            || self.insist(None, async |engine| engine.start(&world.project, start.clone()).await);
        let run = tokio::join!(begin(), begin()).0.run.unwrap().id;

        let messages = (0..8).flat_map(|number| {
            let (id, at) = (format!("m{number}"), world.draw(0..12_000));
            let times = [at, at, world.draw(at..at + 6_000)];
            times.into_iter().take(world.draw(1..=3)).map(move |at| self.say_at(id.clone(), at))
        });
        let cancel = async {
            if world.chance(0.25) {
                world.pause(0..15_000).await;
                self.insist(None, async |engine| engine.cancel(&run).await).await;
            }
        };
        tokio::join!(join_all(messages), cancel);
    }

    /// Gives a run what it is waiting for, at a time when nothing else is going on.
    pub async fn help_along(&self, run: &Run) {
        if run.status == Status::Held {
            self.world.count("held runs", 1);
            self.insist(None, async |engine| engine.retry(&run.id, false).await).await;
        } else {
            let id = format!("late{}", self.told.lock().unwrap().len());
            let update = self.say(Reply::text(&id).id(&id)).await;
            assert!(update.answered, "stuck: an open question took no answer: {update:?}");
        }
    }

    async fn say_at(&self, id: String, at: u64) {
        self.world.pause(at..at + 1).await;
        let seen = self
            .told
            .lock()
            .unwrap()
            .iter()
            .rev()
            .find_map(|told| told.update.messages.last().cloned());
        let in_reply_to = seen.filter(|_| self.world.chance(0.3)).map(|message| message.id);
        self.say(Reply { in_reply_to, wait: self.patience(), ..Reply::text(&id).id(&id) }).await;
    }

    async fn say(&self, reply: Reply) -> Update {
        self.insist(reply.id.clone(), async |engine| engine.reply(&self.item, reply.clone()).await)
            .await
    }

    fn patience(&self) -> Option<Duration> {
        self.world.chance(0.3).then_some(Duration::ZERO)
    }

    /// Repeats a request on any node until one acknowledges it.
    async fn insist(
        &self,
        message: Option<String>,
        request: impl AsyncFn(&Engine) -> Result<Update>,
    ) -> Update {
        loop {
            match request(&self.world.any_node().engine).await {
                Ok(update) => {
                    self.world.count("acknowledged requests", 1);
                    self.told.lock().unwrap().push(Told { message, update: update.clone() });
                    return update;
                }
                Err(error) => assert_eq!(error.message, "a simulated fault"),
            }
            self.world.pause(20..500).await;
        }
    }
}

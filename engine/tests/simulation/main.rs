//! Several engines share one store while commits fail, go unanswered or land late, and while nodes
//! freeze and crash. Time is simulated. A seed decides all that happens.
//!
//! `HOLDLINE_SIMULATION_SEEDS=0..5000` runs it for longer.

#[path = "../engine/database.rs"]
#[expect(dead_code, reason = "it is shared with the engine's tests")]
mod database;
mod node;
mod people;
mod properties;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use holdline_engine::*;
use rand::distr::uniform::{SampleRange, SampleUniform};
use rand::prelude::*;
use tokio::time::{Instant, sleep, sleep_until};

use node::Node;
use people::Person;

const NODES: usize = 3;
const PEOPLE: usize = 4;
/// Longer than any chain of leases, timers and calls that needs no person.
const TIME_TO_SETTLE: Duration = Duration::from_secs(60);

/// All that nodes and people share.
pub struct World {
    rng: Mutex<StdRng>,
    ends_of_pauses: Mutex<BTreeSet<Instant>>,
    /// The database as it is, with no faults.
    store: Store,
    project: Project,
    nodes: Mutex<Vec<Arc<Node>>>,
    /// The chance that a read or write goes wrong.
    fault_rate: Mutex<f64>,
    /// The key and input of each call that reached the outside.
    calls: Mutex<Vec<Call>>,
    /// How often each kind of thing has happened.
    tally: Mutex<BTreeMap<&'static str, u64>>,
}

impl World {
    fn draw<T: SampleUniform>(&self, range: impl SampleRange<T>) -> T {
        self.rng.lock().unwrap().random_range(range)
    }

    fn chance(&self, chance: f64) -> bool {
        self.draw(0.0..1.0) < chance
    }

    /// No two pauses end together, so that the seed decides what happens first.
    async fn pause(&self, millis: Range<u64>) {
        let mut end = Instant::now() + Duration::from_millis(self.draw(millis) + 1);
        while !self.ends_of_pauses.lock().unwrap().insert(end) {
            end += Duration::from_millis(1);
        }
        sleep_until(end).await;
    }

    fn any_node(&self) -> Arc<Node> {
        self.nodes.lock().unwrap()[self.draw(0..NODES)].clone()
    }

    fn count(&self, what: &'static str, times: u64) {
        *self.tally.lock().unwrap().entry(what).or_default() += times;
    }

    /// Moves the nodes' clocks, and starts a node in the place of each that has crashed.
    async fn keep_going(self: Arc<Self>) {
        let began = Instant::now();
        loop {
            let now = Time(1_893_456_000_000) + began.elapsed();
            for node in self.nodes.lock().unwrap().iter_mut() {
                if node.has_crashed() {
                    *node = Node::start(&self);
                }
                node.set_time(now);
            }
            sleep(Duration::from_millis(20)).await;
        }
    }
}

async fn simulate(seed: u64, store: Store, project: Project) -> BTreeMap<&'static str, u64> {
    let mut rng = StdRng::seed_from_u64(seed);
    let fault_rate = Mutex::new(*[0.01, 0.05, 0.15].choose(&mut rng).unwrap());
    let (rng, (ends_of_pauses, nodes, calls, tally)) = (rng.into(), Default::default());
    let world =
        Arc::new(World { rng, ends_of_pauses, store, project, nodes, fault_rate, calls, tally });
    *world.nodes.lock().unwrap() = (0..NODES).map(|_| Node::start(&world)).collect();
    tokio::spawn(world.clone().keep_going());
    world.pause(1..2).await;

    let people: Vec<_> = (0..PEOPLE).map(|number| Person::new(&world, number)).collect();
    join_all(people.iter().map(Person::talk)).await;

    *world.fault_rate.lock().unwrap() = 0.0;
    let observer = Engine::new(world.store.clone(), Options::default());
    join_all(people.iter().map(async |person| {
        // No request touches the item meanwhile, so the nodes must find what is due by themselves.
        sleep(TIME_TO_SETTLE).await;
        while let Some(run) = properties::is_not_stuck(&observer, person).await {
            person.help_along(&run).await;
            sleep(TIME_TO_SETTLE).await;
        }
        properties::check_history(&observer, &world, person).await;
    }))
    .await;
    world.nodes.lock().unwrap().clear();
    world.tally.lock().unwrap().clone()
}

fn seeds() -> Range<u64> {
    let Ok(seeds) = std::env::var("HOLDLINE_SIMULATION_SEEDS") else { return 0..20 };
    let (first, end) = seeds.split_once("..").expect("seeds such as 0..5000");
    first.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn nothing_is_lost_doubled_stuck_or_undone_under_faults() {
    let (project, real_time) = (people::project(), tokio::runtime::Runtime::new().unwrap());
    let mut tally = BTreeMap::<_, u64>::new();
    for seed in seeds() {
        let store = match database::postgres_url() {
            None => Store::in_memory().unwrap(),
            Some(_) => real_time
                .block_on(async { database::Database::new().await.open().await })
                .through(Arc::new(node::InNoTime(real_time.handle().clone()))),
        };
        let run = || {
            let mut simulated = tokio::runtime::Builder::new_current_thread();
            let simulated = simulated.enable_time().start_paused(true).build().unwrap();
            let simulation = async {
                let limit = Duration::from_hours(2);
                let simulation =
                    tokio::time::timeout(limit, simulate(seed, store, project.clone()));
                simulation.await.expect("stuck: a request was never answered")
            };
            simulated.block_on(simulation)
        };
        let counts = std::panic::catch_unwind(std::panic::AssertUnwindSafe(run))
            .unwrap_or_else(|_| panic!("HOLDLINE_SIMULATION_SEEDS={seed}..{} fails", seed + 1));
        counts.into_iter().for_each(|(what, times)| *tally.entry(what).or_default() += times);
    }
    println!("{tally:#?}");
    if seeds().count() >= 20 {
        for what in ["crashes", "freezes", "late commits", "unanswered commits", "lost races"] {
            assert!(tally.get(what).is_some_and(|times| *times > 0), "there were no {what}");
        }
    }
}

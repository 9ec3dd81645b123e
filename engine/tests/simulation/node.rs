//! A node: an engine, and all that can go wrong between it and the database.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use async_trait::async_trait;
use holdline_engine::intercept::{Answer, Interceptor, Operation};
use holdline_engine::*;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use crate::World;

pub struct Node {
    pub engine: Engine,
    link: Arc<Link>,
    /// How far its clock is ahead.
    skew: Duration,
    _scheduler: AbortOnDropHandle<()>,
}

/// A node has no effect but through its link, so a link that is cut for good is a crash.
struct Link {
    world: Arc<World>,
    is_cut: AtomicBool,
    frozen_until: Mutex<Instant>,
}

fn unavailable() -> Error {
    Error::new(ErrorKind::Unavailable, "store_unavailable", "a simulated fault")
}

/// The one Rust function. It takes a while, sometimes longer than a lease, and echoes its input.
pub fn functions(world: Weak<World>) -> Functions {
    Functions::default().with("charge", move |call| {
        let world = world.upgrade().unwrap();
        async move {
            world.calls.lock().unwrap().push(call.clone());
            world.pause(if world.chance(0.1) { 9_000..11_000 } else { 0..500 }).await;
            Ok(call.input)
        }
    })
}

impl Node {
    pub fn start(world: &Arc<World>) -> Arc<Self> {
        let frozen_until = Instant::now().into();
        let link = Arc::new(Link { world: world.clone(), is_cut: false.into(), frozen_until });
        let options = Options {
            clock: Clock::fake(Time(0)),
            functions: functions(Arc::downgrade(world)),
            resume: [Resume::Snapshot, Resume::Replay, Resume::Memory][world.draw(0..3usize)],
            ..Options::default()
        };
        let engine = Engine::new(world.store.through(link.clone()), options);
        let keeper = engine.clone();
        let _scheduler =
            AbortOnDropHandle::new(tokio::spawn(async move { keeper.keep_time().await }));
        let skew = Duration::from_millis(if world.chance(0.2) { world.draw(0..5_000) } else { 0 });
        Arc::new(Self { engine, link, skew, _scheduler })
    }

    pub fn has_crashed(&self) -> bool {
        self.link.is_cut.load(SeqCst)
    }

    pub fn set_time(&self, now: Time) {
        self.engine.clock().set(now + self.skew);
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let lost_races = self.engine.counters().find(|(name, ..)| *name == "lost_races");
        self.link.world.count("lost races", lost_races.unwrap().2);
    }
}

impl Link {
    /// The way to the database or back. A slow read outlasts a slice, which leaves events pending.
    async fn travel(&self) -> Result<()> {
        let is_slow = self.world.chance(*self.world.fault_rate.lock().unwrap() * 2.0);
        self.world.pause(if is_slow { 50..200 } else { 0..3 }).await;
        let frozen = self.frozen_until.lock().unwrap().duration_since(Instant::now());
        if !frozen.is_zero() {
            self.world.pause(frozen.as_millis() as u64..frozen.as_millis() as u64 + 20).await;
        }
        if self.is_cut.load(SeqCst) { Err(unavailable()) } else { Ok(()) }
    }

    /// Happens to the whole node, just before or just after one of its operations.
    fn maybe_stop(&self, chance: f64) {
        if self.world.chance(chance) {
            self.world.count("crashes", 1);
            self.is_cut.store(true, SeqCst);
        } else if self.world.chance(chance) {
            self.world.count("freezes", 1);
            let time = Duration::from_millis(self.world.draw(500..12_000));
            *self.frozen_until.lock().unwrap() = Instant::now() + time;
        }
    }
}

#[async_trait]
impl Interceptor for Link {
    async fn intercept(&self, is_write: bool, operation: Operation) -> Result<Answer> {
        let (world, rate) = (self.world.clone(), *self.world.fault_rate.lock().unwrap());
        let stop_rate = if is_write { rate / 3.0 } else { rate / 40.0 };
        self.maybe_stop(stop_rate);
        self.travel().await?;
        if !world.chance(if is_write { rate * 2.0 } else { rate / 3.0 }) {
            let answer = operation.await.expect("the database itself refused a statement");
            self.maybe_stop(stop_rate);
            return self.travel().await.and(Ok(answer));
        }
        match world.draw(0..3) {
            0 if is_write => {
                world.count("unanswered commits", 1);
                operation.await?;
            }
            1 if is_write => {
                world.count("late commits", 1);
                tokio::spawn(async move {
                    world.pause(0..4_000).await;
                    operation.await
                });
            }
            _ => world.count("failed reads and commits", 1),
        }
        Err(unavailable())
    }
}

/// Reaches a real server while simulated time stands still.
pub struct InNoTime(pub tokio::runtime::Handle);

#[async_trait]
impl Interceptor for InNoTime {
    async fn intercept(&self, _: bool, operation: Operation) -> Result<Answer> {
        let (answer, answered) = std::sync::mpsc::channel();
        self.0.spawn(async move { answer.send(operation.await).ok() });
        answered.recv().unwrap()
    }
}

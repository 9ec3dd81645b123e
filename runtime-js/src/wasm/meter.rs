//! Bounds running time. The guest yields at each tick, and is charged only for its own polls.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::Poll;
use std::thread::{self, Thread};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};
use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(2);

/// Runs `work` until it is done or has used `limit`, and says what it used.
pub async fn metered<T>(work: impl Future<Output = T>, limit: Duration) -> (Option<T>, Duration) {
    let mut work = pin!(work);
    let mut used = Duration::ZERO;
    poll_fn(|context| {
        let before = thread_time();
        let progress = work.as_mut().poll(context);
        used += thread_time() - before;
        match progress {
            Poll::Ready(result) => Poll::Ready((Some(result), used)),
            Poll::Pending if used > limit => Poll::Ready((None, used)),
            Poll::Pending => Poll::Pending,
        }
    })
    .await
}

fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Advances the engine's epoch while scripts run, and sleeps while none does.
pub struct Ticker {
    activity: Arc<Activity>,
    thread: Thread,
}

#[derive(Default)]
struct Activity {
    running: AtomicUsize,
    /// A script began since the last tick. Staying awake is cheaper than being woken for each.
    recent: AtomicBool,
}

impl Ticker {
    pub fn start(engine: Engine) -> std::io::Result<Self> {
        let activity = Arc::new(Activity::default());
        let seen = activity.clone();
        let tick = move || {
            loop {
                thread::sleep(TICK);
                engine.increment_epoch();
                if !seen.recent.swap(false, SeqCst) && seen.running.load(SeqCst) == 0 {
                    thread::park();
                }
            }
        };
        let thread =
            thread::Builder::new().name("wasm-ticker".into()).spawn(tick)?.thread().clone();
        Ok(Self { activity, thread })
    }

    pub fn keep_ticking(&self) -> impl Drop {
        struct Running<'a>(&'a Activity);
        impl Drop for Running<'_> {
            fn drop(&mut self) {
                self.0.running.fetch_sub(1, SeqCst);
            }
        }
        self.activity.running.fetch_add(1, SeqCst);
        if !self.activity.recent.swap(true, SeqCst) {
            self.thread.unpark();
        }
        Running(&self.activity)
    }
}

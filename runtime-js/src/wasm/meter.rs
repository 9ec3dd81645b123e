//! Bounds running time. The guest yields at each tick, and is charged only for its own polls.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::task::Poll;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use rustix::time::{ClockId, clock_gettime};
use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(2);
const PRECISION: Duration = Duration::from_micros(500);

/// Runs `work` until it is done or has used `limit`, and says what it used.
pub async fn metered<T>(work: impl Future<Output = T>, limit: Duration) -> (Option<T>, Duration) {
    let mut work = pin!(work);
    let mut used = Duration::ZERO;
    poll_fn(|context| {
        let (progress, took) = timed(|| work.as_mut().poll(context));
        used += took;
        match progress {
            Poll::Ready(result) => Poll::Ready((Some(result), used)),
            Poll::Pending if used > limit => Poll::Ready((None, used)),
            Poll::Pending => Poll::Pending,
        }
    })
    .await
}

/// Gives the running time that `work` took, or at most [`PRECISION`] more. Reading that is a system
/// call, so brief work goes by the wall clock, and one reading serves all that begins soon after.
fn timed<T>(work: impl FnOnce() -> T) -> (T, Duration) {
    thread_local! {
        static READING: Cell<Option<(Instant, Duration)>> = const { Cell::new(None) };
    }
    let began = Instant::now();
    let recent = READING.get().filter(|(at, _)| began - *at < PRECISION);
    let reading = recent.unwrap_or_else(|| (began, thread_time()));
    READING.set(Some(reading));
    let (result, passed) = (work(), began.elapsed());
    (result, if passed < PRECISION { passed } else { passed.min(thread_time() - reading.1) })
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

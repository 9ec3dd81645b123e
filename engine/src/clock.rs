//! Time, which the engine takes only from its [`Clock`].

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use jiff::Timestamp;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Serialize, Serializer};

/// Milliseconds since the epoch.
pub(crate) type Millis = i64;

/// The real clock by default, or one that moves only when told. An engine's real clock is its
/// database's, so that nodes agree on when a timer is due or a lease has run out.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    fake: Option<Arc<AtomicI64>>,
    offset: Offset,
}

impl Clock {
    /// A clock that stands at `start`. Its clones move together.
    pub fn fake(start: Time) -> Self {
        Self { fake: Some(Arc::new(start.0.into())), ..Self::default() }
    }

    pub(crate) fn with(self, offset: &Offset) -> Self {
        Self { offset: offset.clone(), ..self }
    }

    /// The time now.
    pub fn now(&self) -> Time {
        Time(match &self.fake {
            Some(fake) => fake.load(Ordering::SeqCst),
            None => Timestamp::now().as_millisecond() + self.offset.0.load(Ordering::SeqCst),
        })
    }

    /// Moves a fake clock. The real one takes no notice.
    pub fn set(&self, time: Time) {
        self.fake.iter().for_each(|fake| fake.store(time.0, Ordering::SeqCst));
    }
}

/// How far another clock is ahead of this machine's.
#[derive(Clone, Debug, Default)]
pub(crate) struct Offset(Arc<AtomicI64>);

impl Offset {
    /// Takes word that the other clock showed `time` at some moment within the last `delay`.
    /// The offset moves only as far as that proves it wrong, so a slow answer does no harm.
    pub fn correct(&self, time: Millis, delay: Duration) {
        let least = time - Timestamp::now().as_millisecond();
        let most = least + delay.as_millis() as Millis + 1;
        self.0.store(self.0.load(Ordering::SeqCst).clamp(least, most), Ordering::SeqCst);
    }
}

/// A moment, in milliseconds since the epoch. It is shown as JavaScript's `toISOString` shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    /// How long after `earlier` this is, or zero.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(self.0.saturating_sub(earlier.0).max(0) as u64)
    }

    /// As a jiff timestamp.
    pub fn timestamp(self) -> Timestamp {
        Timestamp::from_millisecond(self.0).unwrap_or(Timestamp::MAX)
    }
}

impl std::ops::Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(duration.as_millis().try_into().unwrap_or(i64::MAX)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.3}", self.timestamp())
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl JsonSchema for Time {
    fn schema_name() -> Cow<'static, str> {
        "Time".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "format": "date-time" })
    }
}

//! Names for work items, runs and messages.

use std::fmt;
use std::str::FromStr;

use crate::clock::Millis;
use crate::{Error, Result};

/// A position in one work item's history.
pub(crate) type Seq = i64;

/// A run's number within its work item, from 1.
pub(crate) type RunNo = u32;

/// A work item's inner id. Another item that later takes the same name has a different one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ItemKey(pub i64);

const RANDOM_BITS: u32 = 20;

impl ItemKey {
    /// Random, but in order of time, so that new rows lie together and lists need no other index.
    pub fn new(now: Millis) -> Self {
        Self(
            (now.clamp(1, i64::MAX >> RANDOM_BITS) << RANDOM_BITS)
                | rand::random_range(0..1 << RANDOM_BITS),
        )
    }

    pub fn created_at(self) -> Millis {
        self.0 >> RANDOM_BITS
    }

    pub fn run(self, number: RunNo) -> RunId {
        RunId { item: self, number }
    }

    pub fn message_id(self, seq: Seq) -> String {
        format!("msg_{self}_{seq}")
    }

    /// The position of a message of this item, from an id that [`Self::message_id`] gave.
    pub fn message_seq(self, id: &str) -> Option<Seq> {
        split(id, "msg_").filter(|(item, _)| *item == self).map(|(_, seq)| seq)
    }

    pub fn parse(text: &str) -> Option<Self> {
        i64::from_str_radix(text, 16).ok().map(Self)
    }
}

impl fmt::Display for ItemKey {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:x}", self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RunId {
    pub item: ItemKey,
    pub number: RunNo,
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "run_{}_{}", self.item, self.number)
    }
}

impl FromStr for RunId {
    type Err = Error;

    fn from_str(id: &str) -> Result<Self> {
        split(id, "run_")
            .map(|(item, number)| item.run(number))
            .ok_or_else(|| Error::unknown_run(id))
    }
}

fn split<N: FromStr>(id: &str, prefix: &str) -> Option<(ItemKey, N)> {
    let (item, number) = id.strip_prefix(prefix)?.split_once('_')?;
    Some((ItemKey::parse(item)?, number.parse().ok()?))
}

/// Where a work item is found. A run with no work item is kept in a nameless one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Address {
    Named(String),
    Nameless(ItemKey),
}

impl Address {
    pub fn of(key: ItemKey, name: Option<String>) -> Self {
        name.map_or(Self::Nameless(key), Self::Named)
    }

    pub fn not_found(&self) -> Error {
        match self {
            Self::Named(name) => Error::unknown_item(name),
            Self::Nameless(key) => Error::unknown_run(key.run(1)),
        }
    }
}

/// A name for a work item that its caller didn't name, easy to read out and to type.
pub(crate) fn item_name(entropy: u128) -> String {
    const LETTERS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    let letters = (0..14).map(|place| LETTERS[(entropy >> (5 * place)) as usize % 32] as char);
    "item-".chars().chain(letters).collect()
}

/// Checks a name or key that a caller chose.
pub(crate) fn check_id(what: &str, id: &str) -> Result<()> {
    const LONGEST: usize = 255;
    if id.trim().is_empty() || id.len() > LONGEST || id.contains(char::is_control) {
        let rule = format!("{what} must be 1 to {LONGEST} bytes, with no control characters");
        return Err(Error::invalid(rule));
    }
    Ok(())
}

//! How fast those with no key may ask for things.

use std::collections::HashMap;
use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use axum::http::HeaderMap;

use crate::http::{Peer, Problem};

// Each of these is for one minute.
const NEW_CHATS_FOR_EACH_ADDRESS: u32 = 20;
const NEW_CHATS_IN_ALL: u32 = 300;
const REQUESTS_FOR_EACH_CHAT: u32 = 60;
/// Past this many callers in one window, new ones wait for the next.
const MOST_COUNTED: usize = 100_000;

/// Counts within the present window.
pub struct Rates {
    window: Duration,
    counts: Mutex<(Option<Instant>, HashMap<String, u32>)>,
}

impl Rates {
    pub fn each(window: Duration) -> Self {
        Self { window, counts: Mutex::default() }
    }

    pub fn spend(&self, who: String, allowed: u32) -> Result<(), Problem> {
        let (began, counts) = &mut *self.counts.lock().expect("never held over a panic");
        if began.take_if(|began| began.elapsed() >= self.window).is_some() {
            *counts = HashMap::new();
        }
        let left = self.window.saturating_sub(began.get_or_insert_with(Instant::now).elapsed());
        if counts.get(&who).map_or(counts.len() >= MOST_COUNTED, |count| *count >= allowed) {
            return Err(Problem::too_fast(left.as_secs() + 1));
        }
        *counts.entry(who).or_default() += 1;
        Ok(())
    }

    pub fn new_chat(&self, peer: Peer, headers: &HeaderMap) -> Result<(), Problem> {
        let caller = match client(peer, headers) {
            // One subscriber has a whole /64.
            IpAddr::V6(address) => format!("{:x}", address.to_bits() >> 64),
            address => address.to_string(),
        };
        self.spend(caller, NEW_CHATS_FOR_EACH_ADDRESS)
            .and_then(|()| self.spend(String::new(), NEW_CHATS_IN_ALL))
    }

    pub fn chat_request(&self, token: &str) -> Result<(), Problem> {
        self.spend(token.into(), REQUESTS_FOR_EACH_CHAT)
    }
}

/// A proxy on this machine or its private network is believed about the address that it saw.
fn client(Peer(peer): Peer, headers: &HeaderMap) -> IpAddr {
    let is_near = match peer.to_canonical() {
        IpAddr::V4(address) => address.is_loopback() || address.is_private(),
        IpAddr::V6(address) => address.is_loopback() || address.is_unique_local(),
    };
    let forwarded = || {
        headers
            .get_all("x-forwarded-for")
            .iter()
            .next_back()?
            .to_str()
            .ok()?
            .rsplit(',')
            .next()?
            .trim()
            .parse()
            .ok()
    };
    is_near.then(forwarded).flatten().unwrap_or(peer).to_canonical()
}

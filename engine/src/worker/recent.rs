//! Items as this process last committed them, so that the next request needn't read them again.
//!
//! Another process may have changed one since. That is safe, because nothing that is decided on it
//! counts until a commit, or a look at the store, shows that its version still stands.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::ids::Address;
use crate::item::Item;
use crate::sync::lock;

/// In each of two generations.
const MOST_ITEMS: usize = 256;
const LARGEST_STATE: usize = 8 << 10;
/// After a wrong guess, this many are checked before use. So where nodes take turns on the same
/// items, little work is wasted.
const CAUTION: u32 = 100;

#[derive(Default)]
pub(crate) struct Recent(Mutex<Generations>);

#[derive(Default)]
struct Generations {
    young: HashMap<Address, Box<Item>>,
    old: HashMap<Address, Box<Item>>,
    caution: u32,
}

impl Recent {
    pub fn keep(&self, address: Address, item: Box<Item>) {
        // With a request still open, a repeat of it would be answered with no commit to prove the guess.
        if item.state.runs.is_empty()
            || !item.open_receipts().is_empty()
            || item.stored_size() > LARGEST_STATE
        {
            return;
        }
        let mut all = lock(&self.0);
        all.young.insert(address, item);
        if all.young.len() == MOST_ITEMS {
            let young = std::mem::take(&mut all.young);
            let _forgotten = std::mem::replace(&mut all.old, young);
            drop(all);
        }
    }

    pub fn take(&self, address: &Address) -> Option<Box<Item>> {
        let mut all = lock(&self.0);
        all.young.remove(address).or_else(|| all.old.remove(address))
    }

    /// Whether to decide on a guess, without checking it first.
    pub fn may_guess(&self) -> bool {
        let caution = &mut lock(&self.0).caution;
        *caution = caution.saturating_sub(1);
        *caution == 0
    }

    pub fn guessed_wrong(&self) {
        lock(&self.0).caution = CAUTION;
    }
}

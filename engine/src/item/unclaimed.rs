//! The person's messages since the last question that have answered nothing, which a bare wait
//! takes in order. They are only counted here, so that an item's state doesn't grow with them.

use serde::{Deserialize, Serialize};

use crate::ids::Seq;

/// This is a stored format.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unclaimed {
    count: u64,
    oldest: Claim,
}

/// Says where in its conversation's history a message will be found. This is a stored format.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Claim {
    pub after: Seq,
    /// How many that answered nothing come first.
    pub skip: usize,
}

impl Unclaimed {
    pub(super) fn add(&mut self, message: Seq) {
        if self.count == 0 {
            self.oldest = Claim { after: message - 1, skip: 0 };
        }
        self.count += 1;
    }

    pub(super) fn claim_oldest(&mut self) -> Option<Claim> {
        self.count = self.count.checked_sub(1)?;
        let claim = self.oldest;
        self.oldest.skip += 1;
        Some(claim)
    }

    /// Takes word of where a claimed message was, so that the next search starts there.
    pub fn found(&mut self, claim: Claim, message: Seq) {
        if self.oldest.after == claim.after {
            self.oldest = Claim { after: message, skip: self.oldest.skip - claim.skip - 1 };
        }
    }
}

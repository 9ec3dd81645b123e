//! The memory of an instance that has loaded a script and run none of it. Copying that into a new
//! instance is several times quicker than reading the script's bytecode again.

use std::sync::atomic::{AtomicUsize, Ordering};

use tokio::sync::OnceCell;

use super::image::STACK;

const BLOCK: usize = 64;
/// Making it costs as much as many loads, and a command or a rarely used tool would gain nothing.
const WORTH_IT_AFTER: usize = 16;
/// It is kept for as long as its script is. A larger script's runs soon have snapshots instead.
const LARGEST: usize = 1 << 20;

/// How it differs from the image.
#[derive(Debug)]
pub struct Loaded {
    pub memory_size: usize,
    changes: Vec<(usize, Vec<u8>)>,
}

impl Loaded {
    pub fn of(memory: &[u8], image: &[u8]) -> Option<Self> {
        if memory.len() > image.len() + LARGEST {
            return None;
        }
        let mut changes = Vec::<(usize, Vec<u8>)>::new();
        for at in (STACK..memory.len()).step_by(BLOCK) {
            let block = &memory[at..at + BLOCK];
            match changes.last_mut() {
                _ if block == image.get(at..at + BLOCK).unwrap_or(&[0; BLOCK]) => {}
                Some((start, bytes)) if *start + bytes.len() == at => bytes.extend(block),
                _ => changes.push((at, block.into())),
            }
        }
        Some(Self { memory_size: memory.len(), changes })
    }

    /// `memory` is a fresh instance's, grown to `memory_size`.
    pub fn apply(&self, memory: &mut [u8]) {
        for (at, bytes) in &self.changes {
            memory[*at..][..bytes.len()].copy_from_slice(bytes);
        }
    }
}

/// One script's, once that has been opened often enough.
#[derive(Debug, Default)]
pub struct Cache {
    opened: AtomicUsize,
    loaded: OnceCell<Option<Loaded>>,
}

impl Cache {
    pub async fn get(&self, load: impl AsyncFnOnce() -> Option<Loaded>) -> Option<&Loaded> {
        if !self.loaded.initialized()
            && self.opened.fetch_add(1, Ordering::Relaxed) < WORTH_IT_AFTER
        {
            return None;
        }
        self.loaded.get_or_init(|| Box::pin(load())).await.as_ref()
    }
}

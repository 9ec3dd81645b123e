//! A snapshot is the blocks of memory that differ from the image, XORed with it and compressed.
//!
//! Layout: a checksum, the memory's size (u32), then compressed, a bit for each block and the
//! changed blocks. The checksum covers the image's hash and the run's seed too, so a snapshot
//! that is damaged, outdated or another run's is simply not used.

use std::time::Duration;

use super::image;

/// The guest's stack, at the bottom of its memory, is empty between calls.
pub const STACK: usize = 1 << 20;
const BLOCK: usize = 256;
const CHECKSUM: usize = 16;
const ZSTD_LEVEL: i32 = 1;

/// `base` is the image's memory above the stack.
pub fn take(memory: &[u8], base: &[u8], seed: u128) -> Option<Vec<u8>> {
    let (blocks, _) = memory[STACK..].as_chunks::<BLOCK>();
    let (base, _) = base.as_chunks::<BLOCK>();
    let mut changes = vec![0; blocks.len() / 8];
    for (index, block) in blocks.iter().enumerate() {
        let original = base.get(index).unwrap_or(&[0; BLOCK]);
        if block != original {
            changes[index / 8] |= 1 << (index % 8);
            changes.extend(block.iter().zip(original).map(|(now, before)| now ^ before));
        }
    }
    let size = (memory.len() as u32).to_le_bytes();
    let body = [&size[..], &zstd::bulk::compress(&changes, ZSTD_LEVEL).ok()?].concat();
    Some([&checksum(&body, seed)[..], &body].concat())
}

/// Estimated from measurements: a fixed part for the row, and the rest in step with the heap.
pub fn cost(growth: usize) -> Duration {
    Duration::from_micros(150 + growth as u64 / 512)
}

pub struct Changes {
    pub memory_size: usize,
    changes: Vec<u8>,
}

pub fn unpack(snapshot: &[u8], seed: u128) -> Option<Changes> {
    let (expected, body) = snapshot.split_first_chunk()?;
    let (size, compressed) =
        body.split_first_chunk().filter(|_| checksum(body, seed) == *expected)?;
    let length = zstd::zstd_safe::get_frame_content_size(compressed).ok()??;
    let changes = zstd::bulk::decompress(compressed, length as usize).ok()?;
    Some(Changes { memory_size: u32::from_le_bytes(*size) as usize, changes })
}

impl Changes {
    /// `memory` is a fresh instance's, grown to `memory_size`.
    pub fn apply(&self, memory: &mut [u8]) {
        let (blocks, _) = memory[STACK..].as_chunks_mut::<BLOCK>();
        let (changed, differences) = self.changes.split_at(blocks.len() / 8);
        let is_changed = |index: usize| changed[index / 8] & (1 << (index % 8)) != 0;
        let blocks = blocks.iter_mut().enumerate().filter(|(index, _)| is_changed(*index));
        for ((_, block), difference) in blocks.zip(differences.as_chunks::<BLOCK>().0) {
            block.iter_mut().zip(difference).for_each(|(byte, change)| *byte ^= change);
        }
    }
}

fn checksum(body: &[u8], seed: u128) -> [u8; CHECKSUM] {
    let mut hasher = blake3::Hasher::new();
    hasher.update(image::HASH.as_bytes()).update(&seed.to_le_bytes()).update(body);
    *hasher.finalize().as_bytes().first_chunk().expect("a hash is longer")
}

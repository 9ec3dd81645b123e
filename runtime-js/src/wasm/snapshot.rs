//! A snapshot is how a sandbox's memory differs from the image.
//!
//! Layout: a checksum, the memory's size (u32), and two compressed frames. The first has a bit for
//! each frozen block of the image, and the blocks that changed, XORed with it. The second is the
//! script's own heap, which may be large, and so goes straight from and to the memory.
//!
//! The checksum covers the image's hash and the run's seed too, so a snapshot that is damaged,
//! outdated or another run's is simply not used.

use std::io;
use std::time::Duration;

use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::{find_frame_compressed_size, get_frame_content_size};

use super::image::{self, SPARE_HEAP, STACK};
use super::pages;

const BLOCK: usize = 256;
const CHECKSUM: usize = 16;
const ZSTD_LEVEL: i32 = 1;

pub fn take(memory: &[u8], image: &[u8], seed: u128) -> Option<Vec<u8>> {
    let base = &image[STACK..image.len() - SPARE_HEAP];
    let (frozen, heap) = memory[STACK..].split_at(base.len());
    let (blocks, base) = (frozen.as_chunks::<BLOCK>().0, base.as_chunks::<BLOCK>().0);
    let mut changes = vec![0; blocks.len() / 8];
    for (index, (block, original)) in blocks.iter().zip(base).enumerate() {
        if block != original {
            changes[index / 8] |= 1 << (index % 8);
            changes.extend(block.iter().zip(original).map(|(now, before)| now ^ before));
        }
    }
    let mut zstd = Compressor::new(ZSTD_LEVEL).ok()?;
    let (changes, heap) = (zstd.compress(&changes).ok()?, zstd.compress(heap).ok()?);
    let size = (memory.len() as u32).to_le_bytes();
    let mut snapshot = [&[0; CHECKSUM][..], &size, &changes, &heap].concat();
    let (sum, body) = snapshot.split_first_chunk_mut()?;
    *sum = checksum(body, seed);
    Some(snapshot)
}

/// Estimated from measurements: a fixed part for the row, and the rest in step with the heap.
pub fn cost(growth: usize) -> Duration {
    Duration::from_micros(150 + growth as u64 / 512)
}

/// A snapshot that is whole, and fits this image and run.
pub struct Checked<'a> {
    pub memory_size: usize,
    changes: &'a [u8],
    heap: &'a [u8],
}

pub fn check(snapshot: &[u8], seed: u128) -> Option<Checked<'_>> {
    let (expected, body) = snapshot.split_first_chunk()?;
    let (size, frames) = body.split_first_chunk().filter(|_| checksum(body, seed) == *expected)?;
    let (changes, heap) = frames.split_at(find_frame_compressed_size(frames).ok()?);
    Some(Checked { memory_size: u32::from_le_bytes(*size) as usize, changes, heap })
}

impl Checked<'_> {
    /// `memory` is a fresh instance's, grown to `memory_size`.
    pub fn apply(&self, memory: &mut [u8]) -> io::Result<()> {
        let size_of = |frame| get_frame_content_size(frame).ok().flatten().unwrap_or(0) as usize;
        let (image, heap) = memory.split_at_mut(self.memory_size - size_of(self.heap));
        pages::populate(heap);
        let mut zstd = Decompressor::new()?;
        zstd.decompress_to_buffer(self.heap, heap)?;

        let changes = zstd.decompress(self.changes, size_of(self.changes))?;
        let (blocks, _) = image[STACK..].as_chunks_mut::<BLOCK>();
        let (changed, differences) = changes.split_at(blocks.len() / 8);
        let is_changed = |index: usize| changed[index / 8] & (1 << (index % 8)) != 0;
        let blocks = blocks.iter_mut().enumerate().filter(|(index, _)| is_changed(*index));
        for ((_, block), difference) in blocks.zip(differences.as_chunks::<BLOCK>().0) {
            block.iter_mut().zip(difference).for_each(|(byte, change)| *byte ^= change);
        }
        Ok(())
    }
}

fn checksum(body: &[u8], seed: u128) -> [u8; CHECKSUM] {
    let mut hasher = blake3::Hasher::new();
    hasher.update(image::HASH.as_bytes()).update(&seed.to_le_bytes()).update(body);
    *hasher.finalize().as_bytes().first_chunk().expect("a hash is longer")
}

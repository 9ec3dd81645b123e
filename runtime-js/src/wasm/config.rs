//! The settings that compiled code depends on. The build script and the host both use them.

use wasmtime::{Config, Inlining};

pub fn for_compiled_code() -> Config {
    let mut config = Config::new();
    config.epoch_interruption(true).compiler_inlining(Inlining::Yes);
    // The heap is mostly filled, but it lies beyond 1 MiB of empty stack.
    config.memory_guaranteed_dense_image_size(16 << 20);
    config
}

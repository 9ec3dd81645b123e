//! The compiled guest that the build script made, and the pool that its instances live in.

use std::sync::{LazyLock, OnceLock};

use wasmtime::{Enabled, Engine, InstancePre, Linker, Memory, Module, ModuleExport, Store};
use wasmtime::{InstanceAllocationStrategy, PoolingAllocationConfig};

use super::host::{self, Host};
use super::meter::Ticker;
use crate::{Fault, Room, room};

/// Names the guest and prelude together. A snapshot fits only the image that it was taken from.
pub const HASH: &str = env!("IMAGE_HASH");

/// The guest's own stack, at the bottom of its memory, is empty between calls.
pub const STACK: usize = 1 << 20;
/// A script's heap begins this far from the end of the image.
pub const SPARE_HEAP: usize = 128 << 10;

/// QuickJS must reach the end of its own 1 MiB stack first, so that recursion throws and doesn't trap.
const WASM_STACK: usize = 16 << 20;
/// For calls to the host from the deepest frame.
const HOST_STACK: usize = 2 << 20;
/// This much of a slot's memory is reset in place, which is far cheaper than faulting it back in.
const KEPT_RESIDENT: usize = 2 << 20;

pub struct Image {
    pub engine: Engine,
    pub linked: InstancePre<Host>,
    pub ticker: Ticker,
    pub memory_export: ModuleExport,
    /// In the order of [`super::instance::Export`].
    pub function_exports: [ModuleExport; 2],
    /// An instance that never runs.
    untouched: OnceLock<Result<(Store<()>, Memory), String>>,
}

static IMAGE: LazyLock<Result<Image, String>> =
    LazyLock::new(|| Image::load().map_err(|error| format!("{error:#}")));

pub fn get() -> Result<&'static Image, Fault> {
    IMAGE.as_ref().map_err(|why| Fault(format!("can't set up the WASM sandbox: {why}")))
}

impl Image {
    fn load() -> wasmtime::Result<Self> {
        // One more than there is room for, to read the image's own memory.
        let slots = room::most_sandboxes() + 1;
        let mut pool = PoolingAllocationConfig::new();
        pool.total_core_instances(slots).total_memories(slots).total_stacks(slots).total_tables(0);
        pool.max_memory_size(2 * Room::MAX_MEMORY).pagemap_scan(Enabled::Auto);
        pool.linear_memory_keep_resident(KEPT_RESIDENT);

        let mut config = super::config::for_compiled_code();
        config.allocation_strategy(InstanceAllocationStrategy::Pooling(pool));
        config.max_wasm_stack(WASM_STACK).async_stack_size(WASM_STACK + HOST_STACK);
        config.wasm_backtrace_max_frames(None);
        let engine = Engine::new(&config)?;

        let code = include_bytes!(concat!(env!("OUT_DIR"), "/image.cwasm"));
        // SAFETY: the build script made these bytes with this version of wasmtime.
        let module = unsafe { Module::deserialize(&engine, code) }?;
        let mut linker = Linker::new(&engine);
        host::link(&mut linker)?;
        let export = |name| module.get_export_index(name).expect("the guest exports it");
        Ok(Self {
            linked: linker.instantiate_pre(&module)?,
            ticker: Ticker::start(engine.clone())?,
            memory_export: export("memory"),
            function_exports: ["compile", "deliver"].map(export),
            untouched: OnceLock::new(),
            engine,
        })
    }

    /// The memory that every instance starts with.
    pub fn memory(&self) -> Result<&[u8], &String> {
        let instantiate = || -> wasmtime::Result<_> {
            let mut store = Store::new(&self.engine, ());
            let module = self.linked.module();
            let mut linker = Linker::new(&self.engine);
            linker.define_unknown_imports_as_traps(module)?;
            let instance = linker.instantiate(&mut store, module)?;
            let memory = instance.get_memory(&mut store, "memory").expect("the guest exports it");
            Ok((store, memory))
        };
        let untouched =
            self.untouched.get_or_init(|| instantiate().map_err(|error| format!("{error:#}")));
        untouched.as_ref().map(|(store, memory)| memory.data(store))
    }
}

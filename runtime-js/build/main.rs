//! Makes the sandbox's image: the guest with the prelude already evaluated, compiled to machine
//! code. It is embedded in the binary, so no process pays for either step or loads code from disk.

#[path = "../src/wasm/config.rs"]
mod config;
mod direct_calls;

use std::path::{Path, PathBuf};
use std::{env, fs};

use wasmtime::{Caller, Config, Engine, Instance, Linker, Memory, Module, OptLevel};
use wasmtime::{RegallocAlgorithm, Result, Store, bail};
use wasmtime_wizer::{InstanceState, SnapshotVal, ValType, Wizer};

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=guest.wasm");
    println!("cargo::rerun-if-changed=prelude");
    let image = initialize(&fs::read("guest.wasm")?)?;
    println!("cargo::rustc-env=IMAGE_HASH={}", blake3::hash(&image));
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("image.cwasm"), compile(&direct_calls::without_table(&image)?)?)?;
    fs::write(out.join("prelude.rs"), format!("&[{}]", embed_modules(Path::new("prelude"))?))?;
    Ok(())
}

/// For V8, each module of the prelude as a Rust expression: `("path", "source"),`.
fn embed_modules(folder: &Path) -> Result<String> {
    let mut paths: Vec<_> =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.sort();
    let embed = |path: &PathBuf| match path.extension() {
        _ if path.is_dir() => embed_modules(path),
        Some(extension) if extension == "js" => {
            Ok(format!("({path:?}, {:?}),", fs::read_to_string(path)?))
        }
        _ => Ok(String::new()),
    };
    paths.iter().map(embed).collect()
}

/// Runs the guest's `initialize`, and returns a module that starts from the resulting memory.
fn initialize(guest: &[u8]) -> Result<Vec<u8>> {
    let mut wizer = Wizer::new();
    wizer.init_func("initialize");
    let (context, instrumented) = wizer.instrument(guest)?;

    // This code runs once, so compile it as quickly as can be.
    let mut config = Config::new();
    config.cranelift_opt_level(OptLevel::None).max_wasm_stack(4 << 20).async_stack_size(5 << 20);
    config.cranelift_regalloc_algorithm(RegallocAlgorithm::SinglePass);
    let engine = Engine::new(&config)?;
    let module = Module::new(&engine, instrumented)?;

    let mut linker = Linker::new(&engine);
    linker.func_wrap("env", "__rquickjs_host_now_us", || 0f64)?;
    linker.func_wrap("holdline", "send", read_prelude_file)?;
    linker.func_wrap("holdline", "fetch", |mut caller: Caller<Vec<u8>>, at: u32| {
        let source = std::mem::take(caller.data_mut());
        Ok(memory(&mut caller).write(caller, at as usize, &source)?)
    })?;
    let mut store = Store::new(&engine, Vec::new());
    let instance = linker.instantiate(&mut store, &module)?;
    instance.get_typed_func::<(), ()>(&mut store, "initialize")?.call(&mut store, ())?;
    pollster::block_on(wizer.snapshot(&context, &mut Initialized { store, instance }))
}

/// While it initializes, all that the guest sends is the name of a file, or the prelude's error.
fn read_prelude_file(mut caller: Caller<Vec<u8>>, at: u32, length: u32) -> Result<u32> {
    let message = &memory(&mut caller).data(&caller)[at as usize..][4..length as usize];
    let message = String::from_utf8_lossy(message).into_owned();
    let Ok(source) = fs::read(Path::new("prelude").join(&message)) else {
        bail!("the prelude failed to load: {message}");
    };
    *caller.data_mut() = source;
    Ok(caller.data().len() as u32)
}

fn memory(caller: &mut Caller<Vec<u8>>) -> Memory {
    caller.get_export("memory").and_then(|export| export.into_memory()).expect("a memory")
}

struct Initialized {
    store: Store<Vec<u8>>,
    instance: Instance,
}

impl InstanceState for Initialized {
    async fn global_get(&mut self, name: &str, _: ValType) -> SnapshotVal {
        let global = self.instance.get_global(&mut self.store, name).expect("an exported global");
        SnapshotVal::I32(global.get(&mut self.store).unwrap_i32())
    }

    async fn memory_contents(&mut self, name: &str, contents: impl FnOnce(&[u8]) + Send) {
        let memory = self.instance.get_memory(&mut self.store, name).expect("an exported memory");
        contents(memory.data(&self.store));
    }
}

fn compile(image: &[u8]) -> Result<Vec<u8>> {
    let mut config = config::for_compiled_code();
    // Naming the target keeps this machine's own CPU features out of the binary.
    config.target(&env::var("TARGET")?)?.generate_address_map(false);
    config.native_unwind_info(false);
    if env::var("CARGO_CFG_TARGET_ARCH")? == "x86_64" {
        // SAFETY: wasmtime checks that the CPU has these features when it loads the code.
        unsafe { config.cranelift_flag_enable("x86-64-v2") };
    }
    Engine::new(&config)?.precompile_module(image)
}

//! QuickJS as a WebAssembly module.
//!
//! The guest knows nothing of tools or conversations: it evaluates the prelude once, at build
//! time, and then passes on what the host gives it. Every export returns with an empty stack, so
//! between calls linear memory is the whole state. Anything unexpected panics, which traps.

mod allocator;
mod bytecode;
mod heap;
mod host;
mod modules;

use std::cell::OnceCell;

use rquickjs::function::{IntoArgs, Rest};
use rquickjs::{Coerced, Context, Ctx, Function, Module, Object, Persistent, Runtime, Value};

/// Of the 1 MiB stack that the linker reserves; the rest is for reporting the overflow.
const STACK_LIMIT: usize = 960 * 1024;
/// Collecting cycles touches every object, which a small script should not pay for.
const FIRST_COLLECTION: usize = 2 * 1024 * 1024;

struct Guest {
    context: Context,
    /// The exports of the prelude's main module.
    prelude: Persistent<Object<'static>>,
}

thread_local! {
    static GUEST: OnceCell<Guest> = const { OnceCell::new() };
}

fn with_context<T>(work: impl FnOnce(Ctx) -> T) -> T {
    GUEST.with(|guest| guest.get().unwrap().context.with(work))
}

fn call_prelude<'js>(ctx: &Ctx<'js>, export: &str, args: impl IntoArgs<'js>) {
    let prelude = GUEST.with(|guest| guest.get().unwrap().prelude.clone());
    let function: Function = prelude.restore(ctx).unwrap().get(export).unwrap();
    // A call fails only on a full stack, deep in the script's own recursion.
    if function.call::<_, ()>(args).is_err() {
        ctx.catch();
    }
}

/// Evaluates the prelude. The memory that results is the image that every sandbox starts from.
#[unsafe(no_mangle)]
pub extern "C" fn initialize() {
    let runtime = Runtime::new_with_alloc(allocator::SizedAllocator).unwrap();
    runtime.set_max_stack_size(STACK_LIMIT);
    runtime.set_loader(modules::Prelude, modules::Prelude);
    let context = Context::full(&runtime).unwrap();
    let prelude = context.with(|ctx| {
        let bridge = Function::new(ctx.clone(), host::call_from_javascript).unwrap();
        ctx.globals().set("host", bridge).unwrap();
        match Module::import(&ctx, "./wasm.js").and_then(|module| module.finish::<Object>()) {
            Ok(exports) => Persistent::save(&ctx, exports),
            Err(_) => {
                report_exception(&ctx);
                panic!("the prelude threw");
            }
        }
    });
    runtime.set_loader(modules::Nothing, modules::Nothing);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, handled| {
        call_prelude(&ctx, "trackRejection", (promise, reason, handled));
    })));
    runtime.run_gc();
    runtime.set_gc_threshold(FIRST_COLLECTION);
    context.with(|ctx| heap::fill_gaps(&ctx));
    assert!(GUEST.with(|guest| guest.set(Guest { context, prelude })).is_ok());
}

/// Compiles an expression, and gives the host its bytecode and its value as text.
#[unsafe(no_mangle)]
pub extern "C" fn compile(length: usize) {
    let message = host::receive(length);
    let [file, source] = host::fields(&message)[..] else { panic!("expected a file and source") };
    with_context(|ctx| {
        let compiled = bytecode::compile(&ctx, file, source).and_then(|bytecode| {
            let Coerced(text) = bytecode::evaluate(&ctx, &bytecode)?.get::<Coerced<String>>()?;
            Ok((bytecode, text))
        });
        match compiled {
            Ok((bytecode, text)) => drop(host::call(&[b"compiled", &bytecode, text.as_bytes()])),
            Err(_) => report_exception(&ctx),
        }
    });
}

/// Hands the prelude the script's function, from bytecode that [`compile`] made.
#[unsafe(no_mangle)]
pub extern "C" fn load(length: usize) {
    let bytecode = host::receive(length);
    with_context(|ctx| call_prelude(&ctx, "load", (bytecode::evaluate(&ctx, &bytecode).unwrap(),)));
}

/// Gives the prelude one event, and runs every job that follows from it.
#[unsafe(no_mangle)]
pub extern "C" fn deliver(length: usize) {
    let message = host::receive(length);
    with_context(|ctx| {
        let fields = host::fields(&message).into_iter().map(|field| host::text(&ctx, field));
        let fields: Vec<Value> = fields.collect();
        call_prelude(&ctx, "deliver", (Rest(fields),));
        while let Err(thrown) = ctx.drain_jobs() {
            call_prelude(&ctx, "fail", (thrown.into_value(&ctx).unwrap(),));
        }
        call_prelude(&ctx, "idle", ());
    });
}

/// Reports an exception that was thrown where the prelude can't describe it.
fn report_exception(ctx: &Ctx) {
    let thrown = ctx.catch();
    let text = |value: Value| value.get::<Coerced<String>>().map(|text| text.0).unwrap_or_default();
    let stack = thrown.as_object().and_then(|error| error.get("stack").ok());
    let (stack, message) = (stack.map(text).unwrap_or_default(), text(thrown));
    host::call(&[b"throw", b"syntax_error", message.as_bytes(), stack.as_bytes(), b""]);
}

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

use rquickjs::function::IntoArgs;
use rquickjs::{Coerced, Context, Ctx, Function, Module, Object, Persistent, Runtime, Value};

/// Of the 1 MiB stack that the linker reserves; the rest is for reporting the overflow.
const STACK_LIMIT: usize = 960 * 1024;
/// Collecting cycles touches every object, which a small script should not pay for.
const FIRST_COLLECTION: usize = 2 * 1024 * 1024;

/// The exports of the prelude's main module, in the order of [`Prelude`].
const PRELUDE: [&str; 5] = ["load", "deliver", "fail", "idle", "trackRejection"];

enum Prelude {
    Load,
    Deliver,
    Fail,
    Idle,
    TrackRejection,
}

struct Guest {
    context: Context,
    prelude: [Persistent<Function<'static>>; PRELUDE.len()],
}

thread_local! {
    static GUEST: OnceCell<Guest> = const { OnceCell::new() };
}

unsafe extern "C" {
    /// Unless something calls this, the linker runs libc's set-up and exit around every export.
    safe fn __wasm_call_ctors();
}

fn with_context<T>(work: impl FnOnce(Ctx) -> T) -> T {
    GUEST.with(|guest| guest.get().unwrap().context.with(work))
}

fn call_prelude<'js>(ctx: &Ctx<'js>, export: Prelude, args: impl IntoArgs<'js>) {
    let function = GUEST.with(|guest| guest.get().unwrap().prelude[export as usize].clone());
    // A call fails only on a full stack, deep in the script's own recursion.
    if function.restore(ctx).unwrap().call::<_, ()>(args).is_err() {
        ctx.catch();
    }
}

/// Evaluates the prelude. The memory that results is the image that every sandbox starts from.
#[unsafe(no_mangle)]
pub extern "C" fn initialize() {
    __wasm_call_ctors();
    let runtime = Runtime::new_with_alloc(allocator::SizedAllocator).unwrap();
    runtime.set_max_stack_size(STACK_LIMIT);
    runtime.set_loader(modules::Prelude, modules::Prelude);
    let context = Context::full(&runtime).unwrap();
    let prelude = context.with(|ctx| {
        let bridge = Function::new(ctx.clone(), host::call_from_javascript).unwrap();
        ctx.globals().set("host", bridge).unwrap();
        match Module::import(&ctx, "./wasm.js").and_then(|module| module.finish::<Object>()) {
            Ok(exports) => PRELUDE
                .map(|name| Persistent::save(&ctx, exports.get::<_, Function>(name).unwrap())),
            Err(_) => {
                report_exception(&ctx);
                panic!("the prelude threw");
            }
        }
    });
    runtime.set_loader(modules::Nothing, modules::Nothing);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, handled| {
        call_prelude(&ctx, Prelude::TrackRejection, (promise, reason, handled));
    })));
    runtime.run_gc();
    runtime.set_gc_threshold(FIRST_COLLECTION);
    context.with(|ctx| heap::freeze(&ctx));
    assert!(GUEST.with(|guest| guest.set(Guest { context, prelude }).is_ok()));
}

/// Compiles an expression, and gives the host its bytecode and its value as text.
#[unsafe(no_mangle)]
pub extern "C" fn compile(length: usize) {
    let message = host::receive(length);
    let (file, source) = host::pair(&message).expect("a file and its source");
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

/// Gives the prelude one event, and runs every job that follows from it.
#[unsafe(no_mangle)]
pub extern "C" fn deliver(length: usize) {
    with_context(|ctx| {
        let Some(event) = take_event(&ctx, &host::receive(length)) else { return };
        call_prelude(&ctx, Prelude::Deliver, event);
        while let Err(thrown) = ctx.drain_jobs() {
            call_prelude(&ctx, Prelude::Fail, (thrown.into_value(&ctx).unwrap(),));
        }
        call_prelude(&ctx, Prelude::Idle, ());
    });
}

/// A message is a field for the bytecode that [`compile`] made, empty once the script is loaded,
/// and then any event.
fn take_event<'js>(ctx: &Ctx<'js>, message: &[u8]) -> Option<(Value<'js>, Value<'js>, Value<'js>)> {
    let mut fields = host::fields(message);
    if let Some(bytecode) = fields.next().filter(|bytecode| !bytecode.is_empty()) {
        call_prelude(ctx, Prelude::Load, (bytecode::evaluate(ctx, bytecode).unwrap(),));
    }
    let (kind, first, second) = (fields.next()?, fields.next()?, fields.next().unwrap_or_default());
    Some((host::text(ctx, kind), host::text(ctx, first), host::text(ctx, second)))
}

/// Reports an exception that was thrown where the prelude can't describe it.
fn report_exception(ctx: &Ctx) {
    let thrown = ctx.catch();
    let text = |value: Value| value.get::<Coerced<String>>().map(|text| text.0).unwrap_or_default();
    let stack = thrown.as_object().and_then(|error| error.get("stack").ok());
    let (stack, message) = (stack.map(text).unwrap_or_default(), text(thrown));
    host::call(&[b"throw", b"syntax_error", message.as_bytes(), stack.as_bytes(), b""]);
}

//! One run in a worker: a fresh context, and the parent's requests passed on to the prelude.

use deno_core::v8;

use super::host::{self, Run, text};
use super::prelude;
use crate::message::unpack;

const NO_MODULES: &str = "a tool can't import modules; to reach the network, use an HTTP tool";

/// The exports of the present run's prelude.
struct Exports(v8::Global<v8::Object>);

pub fn configure(isolate: &mut v8::Isolate) {
    isolate.set_microtasks_policy(v8::MicrotasksPolicy::Explicit);
    isolate.set_promise_reject_callback(track_rejection);
    isolate.set_host_import_module_dynamically_callback(refuse_import);
    isolate.add_message_listener(uncaught_in_job);
}

pub fn serve_run(isolate: &mut v8::Isolate, memory: usize) {
    v8::scope!(let scope, isolate);
    let context = v8::Context::from_snapshot(scope, 0, Default::default()).expect("a context");
    let scope = &mut v8::ContextScope::new(scope, context);
    let exports = scope.get_context_data_from_snapshot_once::<v8::Object>(0).expect("exports");
    let exports = Exports(v8::Global::new(scope, exports));
    scope.set_slot(exports);
    scope.set_slot(Run { memory, halted: false });
    call_prelude(scope, "prepare", &[]);
    host::send(&["ready"]);

    loop {
        v8::scope!(let scope, scope);
        match unpack(&host::receive()).expect("a message")[..] {
            [b"load", file, source] => load(scope, &String::from_utf8_lossy(file), source),
            [b"deliver", at, ref event @ ..] => deliver(scope, at, event),
            _ => break,
        }
        host::send(&["done"]);
    }
    scope.remove_slot::<Exports>();
}

/// The WASM parser has accepted the source already, but V8's may yet differ.
fn load(scope: &mut v8::PinScope, file: &str, source: &[u8]) {
    v8::tc_scope!(let scope, scope);
    let origin = prelude::origin(scope, file, false);
    let script = v8::Script::compile(scope, text(scope, source), origin.as_ref());
    if let Some(function) = script.and_then(|script| script.run(scope)) {
        return call_prelude(scope, "load", &[function]);
    }
    let why = scope.exception().expect("it threw").to_rust_string_lossy(scope);
    let place = scope.message().and_then(|message| {
        let (line, column) = (message.get_line_number(scope)?, message.get_start_column() + 1);
        Some(format!("at {file}:{line}:{column}"))
    });
    host::send(&["throw", "syntax_error", &why, &place.unwrap_or_default(), ""]);
}

fn deliver(scope: &mut v8::PinScope, at: &[u8], event: &[&[u8]]) {
    let at = text(scope, at).into();
    let event: Vec<_> = event.iter().map(|field| text(scope, field).into()).collect();
    call_prelude(scope, "setClock", &[at]);
    call_prelude(scope, "deliver", &event);
    if !is_halted(scope) {
        scope.perform_microtask_checkpoint();
    }
    call_prelude(scope, "idle", &[]);
    if is_halted(scope) {
        // The queue is the isolate's, so its jobs would run in the next run. Being terminated
        // while it runs them empties it.
        scope.terminate_execution();
        scope.perform_microtask_checkpoint();
        scope.cancel_terminate_execution();
    }
}

fn is_halted(isolate: &v8::Isolate) -> bool {
    isolate.get_slot::<Run>().is_none_or(|run| run.halted)
}

/// Short of a halt, a call fails only on a full stack, deep in the script's own recursion.
fn call_prelude(scope: &mut v8::PinScope, name: &str, arguments: &[v8::Local<v8::Value>]) {
    let Some(Exports(exports)) = scope.get_slot().filter(|_| !is_halted(scope)) else { return };
    let exports = v8::Local::new(scope, exports);
    v8::tc_scope!(let scope, scope);
    if let Some(function) = exports.get(scope, text(scope, name.as_bytes()).into()) {
        function.cast::<v8::Function>().call(scope, exports.into(), arguments);
    }
}

extern "C" fn track_rejection(rejection: v8::PromiseRejectMessage) {
    let handled = match rejection.get_event() {
        v8::PromiseRejectEvent::PromiseRejectWithNoHandler => false,
        v8::PromiseRejectEvent::PromiseHandlerAddedAfterReject => true,
        _ => return,
    };
    // SAFETY: V8 is calling back, about this rejection.
    v8::callback_scope!(unsafe scope, &rejection);
    v8::scope!(let scope, scope);
    let reason = rejection.get_value().unwrap_or_else(|| v8::undefined(scope).into());
    let handled = v8::Boolean::new(scope, handled).into();
    call_prelude(scope, "trackRejection", &[rejection.get_promise().into(), reason, handled]);
}

/// A job throws only where a script's own kind of promise does, on being settled.
extern "C" fn uncaught_in_job(message: v8::Local<v8::Message>, thrown: v8::Local<v8::Value>) {
    // SAFETY: V8 is calling back, with this message.
    v8::callback_scope!(unsafe scope, message);
    v8::scope!(let scope, scope);
    call_prelude(scope, "fail", &[thrown]);
    if is_halted(scope) {
        scope.terminate_execution();
    }
}

fn refuse_import<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    _: v8::Local<'s, v8::Data>,
    _: v8::Local<'s, v8::Value>,
    _: v8::Local<'s, v8::String>,
    _: v8::Local<'s, v8::FixedArray>,
) -> Option<v8::Local<'s, v8::Promise>> {
    let resolver = v8::PromiseResolver::new(scope)?;
    let error = v8::Exception::reference_error(scope, text(scope, NO_MODULES.as_bytes()));
    resolver.reject(scope, error)?;
    Some(resolver.get_promise(scope))
}

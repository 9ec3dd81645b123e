//! Evaluates the prelude once, into a V8 snapshot that each run's context is made from.

use std::collections::HashMap;

use deno_core::v8;
use url::Url;

use super::host;

/// Paths and sources.
const MODULES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/prelude.rs"));
const ENTRY: &str = "prelude/v8.js";

/// The modules that have been compiled, by path.
#[derive(Default)]
struct Compiled(HashMap<String, v8::Global<v8::Module>>);

/// Its context 0 has the prelude's exports as its data 0.
pub fn snapshot() -> v8::StartupData {
    let mut isolate = v8::Isolate::snapshot_creator(Some(host::external_references()), None);
    isolate.set_slot(Compiled::default());
    {
        v8::scope!(let scope, &mut isolate);
        let unused = v8::Context::new(scope, Default::default());
        scope.set_default_context(unused);
        let context = v8::Context::new(scope, Default::default());
        let scope = &mut v8::ContextScope::new(scope, context);
        let exports = evaluate(scope).expect("the prelude loads");
        scope.add_context_data(context, exports);
        scope.add_context(context);
    }
    isolate.remove_slot::<Compiled>();
    isolate.create_blob(v8::FunctionCodeHandling::Keep).expect("a snapshot")
}

fn evaluate<'s>(scope: &mut v8::PinScope<'s, '_>) -> Option<v8::Local<'s, v8::Value>> {
    let name = v8::String::new(scope, "host")?;
    let function = host::function(scope)?;
    scope.get_current_context().global(scope).set(scope, name.into(), function.into())?;
    let entry = module(scope, ENTRY)?;
    entry.instantiate_module(scope, resolve)?;
    entry.evaluate(scope)?;
    (entry.get_status() == v8::ModuleStatus::Evaluated).then(|| entry.get_module_namespace())
}

fn module<'s>(scope: &mut v8::PinScope<'s, '_>, path: &str) -> Option<v8::Local<'s, v8::Module>> {
    if let Some(module) = scope.get_slot::<Compiled>()?.0.get(path) {
        return Some(v8::Local::new(scope, module));
    }
    let (_, source) = MODULES.iter().find(|(name, _)| *name == path)?;
    let origin = origin(scope, path, true)?;
    let mut source =
        v8::script_compiler::Source::new(v8::String::new(scope, source)?, Some(&origin));
    let module = v8::script_compiler::compile_module(scope, &mut source)?;
    let kept = v8::Global::new(scope, module);
    scope.get_slot_mut::<Compiled>()?.0.insert(path.into(), kept);
    Some(module)
}

fn resolve<'s>(
    context: v8::Local<'s, v8::Context>,
    specifier: v8::Local<'s, v8::String>,
    _: v8::Local<'s, v8::FixedArray>,
    importer: v8::Local<'s, v8::Module>,
) -> Option<v8::Local<'s, v8::Module>> {
    // SAFETY: V8 is calling back, in this context.
    v8::callback_scope!(unsafe scope, context);
    let (from, _) =
        scope.get_slot::<Compiled>()?.0.iter().find(|(_, module)| **module == importer)?;
    let from = Url::parse(&format!("file:///{from}")).ok()?;
    let target = from.join(&specifier.to_rust_string_lossy(scope)).ok()?;
    module(scope, &target.path()[1..])
}

/// Says which file some code is from, for stack traces.
pub fn origin<'s>(
    scope: &v8::PinScope<'s, '_>,
    file: &str,
    is_module: bool,
) -> Option<v8::ScriptOrigin<'s>> {
    let name = v8::String::new(scope, file)?.into();
    Some(v8::ScriptOrigin::new(scope, name, 0, 0, false, 0, None, false, false, is_module, None))
}

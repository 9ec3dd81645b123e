//! An embedder's Rust functions, as tools.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use holdline_runtime_js::Failure;
use serde_json::Value;

/// One call of a function.
#[derive(Clone, Debug)]
pub struct Call {
    /// The checked input.
    pub input: Value,
    /// The same if the call is made again after a crash. Use it to make an effect happen once.
    pub key: String,
}

#[derive(Clone)]
pub(crate) struct Function(
    Arc<dyn Fn(Call) -> BoxFuture<'static, Result<Value, Failure>> + Send + Sync>,
);

impl Function {
    pub async fn call(&self, call: Call) -> Result<Value, Failure> {
        let result = AssertUnwindSafe(async { self.0(call).await }).catch_unwind().await;
        result.unwrap_or_else(|_| Err(Failure::new("function_error", "the Rust function panicked")))
    }
}

/// Rust functions by tool name. Give the same ones to the [`crate::Loader`] and in the
/// [`crate::Options`]. A call's result is recorded, so a resumed run never makes it again.
#[derive(Clone, Default)]
pub struct Functions(BTreeMap<String, Function>);

impl Functions {
    /// Adds one. An `Err` rejects the script's call with that code and message.
    pub fn with<F>(
        mut self,
        name: &str,
        function: impl Fn(Call) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Value, Failure>> + Send + 'static,
    {
        self.0.insert(name.into(), Function(Arc::new(move |call| function(call).boxed())));
        self
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Function> {
        self.0.get(name)
    }
}

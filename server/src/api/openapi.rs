//! Routes, and the OpenAPI document that their handlers' types give. So the two can't disagree.

use std::sync::{Arc, LazyLock};

use axum::Router;
use axum::extract::State;
use axum::handler::Handler;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::Response;
use axum::routing::{MethodFilter, get, on};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use crate::App;
use crate::http::{Admin, Body, Json, Params, Path, Patient, Problem, RawBody};

/// One operation, as it is being described.
pub struct Operation<'a> {
    pub document: Value,
    pub schemas: &'a mut SchemaGenerator,
}

impl Operation<'_> {
    pub fn parameter(&mut self, place: &str, name: &str, schema: Value) {
        let parameter =
            json!({ "in": place, "name": name, "required": place == "path", "schema": schema });
        self.document["parameters"].as_array_mut().expect("it starts with a list").push(parameter);
    }

    fn schema<T: JsonSchema>(&mut self) -> Value {
        self.schemas.subschema_for::<T>().to_value()
    }
}

/// What a handler's argument or result adds to its operation.
pub trait Part {
    fn describe(_: &mut Operation) {}
}

impl Part for State<App> {}
impl Part for HeaderMap {}
impl<T> Part for Path<T> {}

impl Part for Admin {
    fn describe(operation: &mut Operation) {
        operation.document["description"] = "This needs an admin key.".into();
    }
}

impl Part for Patient {
    fn describe(operation: &mut Operation) {
        let wait = json!({ "type": "string", "default": "30s", "examples": ["5s"], "description": "How long to wait for the run to pause or end." });
        operation.parameter("query", "wait", wait);
        let key = json!({ "type": "string", "maxLength": 255, "description": "A repeat has no effect, and is told what the first request did." });
        operation.parameter("header", "Idempotency-Key", key);
    }
}

impl<T: JsonSchema> Part for Params<T> {
    fn describe(operation: &mut Operation) {
        let schema = T::json_schema(operation.schemas).to_value();
        for (name, schema) in schema["properties"].as_object().into_iter().flatten() {
            operation.parameter("query", name, schema.clone());
        }
    }
}

impl<T: JsonSchema> Part for Body<T> {
    fn describe(operation: &mut Operation) {
        operation.document["requestBody"] =
            json!({ "content": { "application/json": { "schema": operation.schema::<T>() } } });
    }
}

impl Part for RawBody {
    fn describe(operation: &mut Operation) {
        operation.document["requestBody"] = json!({ "required": true, "content": { "message/rfc822": { "schema": { "type": "string" } } } });
    }
}

impl<T: JsonSchema> Part for Json<T> {
    fn describe(operation: &mut Operation) {
        let content = json!({ "application/json": { "schema": operation.schema::<T>() } });
        operation.document["responses"]["2XX"] =
            json!({ "description": "It is done, and durable.", "content": content });
    }
}

impl Part for StatusCode {
    fn describe(operation: &mut Operation) {
        operation.document["responses"]["204"] =
            json!({ "description": "It is done, and durable." });
    }
}

impl Part for Response {
    fn describe(operation: &mut Operation) {
        let content = json!({ "text/event-stream": {}, "application/octet-stream": {} });
        operation.document["responses"]["200"] =
            json!({ "description": "A stream of events, or a file.", "content": content });
    }
}

/// A handler whose arguments and result are all [`Part`]s.
pub trait Described<Arguments> {
    fn describe(operation: &mut Operation);
}

macro_rules! described {
    ($($argument:ident),*) => {
        impl<F, Fut, T: Part, $($argument: Part),*> Described<($($argument,)*)> for F
        where
            F: Fn($($argument),*) -> Fut,
            Fut: Future<Output = Result<T, Problem>>,
        {
            fn describe(operation: &mut Operation) {
                $($argument::describe(operation);)*
                T::describe(operation);
            }
        }
    };
}
described!(A);
described!(A, B);
described!(A, B, C);
described!(A, B, C, D);
described!(A, B, C, D, E);

struct Entry {
    method: Method,
    path: &'static str,
    summary: &'static str,
    describe: fn(&mut Operation),
}

#[derive(Default)]
pub struct Api {
    router: Router<App>,
    entries: Vec<Entry>,
}

macro_rules! methods {
    ($($name:ident $method:ident),*) => {$(
        pub fn $name<H, T: 'static, A>(&mut self, path: &'static str, summary: &'static str, handler: H)
        where
            H: Handler<T, App> + Described<A>,
        {
            self.router = std::mem::take(&mut self.router).route(path, on(MethodFilter::$method, handler));
            self.entries.push(Entry { method: Method::$method, path, summary, describe: H::describe });
        }
    )*};
}

impl Api {
    methods!(get GET, post POST, put PUT, patch PATCH, delete DELETE);

    pub fn into_router(self) -> Router<App> {
        let Self { router, entries } = self;
        let document = Arc::new(LazyLock::new(move || document(&entries)));
        router.route("/openapi.json", get(async move || Json::ok(Value::clone(&document))))
    }
}

fn document(entries: &[Entry]) -> Value {
    let mut schemas = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into())
        .into_generator();
    let problem = json!({ "description": "A problem.", "content": { "application/problem+json": { "schema": schemas.subschema_for::<Problem>() } } });
    let mut paths = json!({});
    for Entry { method, path, summary, describe } in entries {
        let document =
            json!({ "summary": summary, "parameters": [], "responses": { "default": problem } });
        let mut operation = Operation { document, schemas: &mut schemas };
        for name in
            path.split('/').filter_map(|segment| segment.strip_prefix('{')?.strip_suffix('}'))
        {
            operation.parameter("path", name, json!({ "type": "string" }));
        }
        describe(&mut operation);
        paths[path][method.as_str().to_lowercase()] = operation.document;
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Holdline", "version": env!("CARGO_PKG_VERSION") },
        "security": [{ "key": [] }],
        "paths": paths,
        "components": { "securitySchemes": { "key": { "type": "http", "scheme": "bearer" } }, "schemas": schemas.take_definitions(true) },
    })
}

//! `/metrics`, for Prometheus.

use std::time::Duration;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use crate::App;

pub struct Metrics {
    requests: Family<[(&'static str, u16); 1], Counter>,
    seconds: Histogram,
}

impl Default for Metrics {
    fn default() -> Self {
        Self {
            requests: Family::default(),
            seconds: Histogram::new(exponential_buckets(0.00025, 4.0, 9)),
        }
    }
}

impl Metrics {
    pub fn observe(&self, status: StatusCode, took: Duration) {
        self.requests.get_or_create(&[("status", status.as_u16())]).inc();
        self.seconds.observe(took.as_secs_f64());
    }
}

pub async fn show(State(app): State<App>) -> impl IntoResponse {
    let mut registry = Registry::with_prefix("holdline");
    registry.register("http_requests", "Requests answered", app.metrics.requests.clone());
    registry.register(
        "http_request_seconds",
        "Time to answer a request",
        app.metrics.seconds.clone(),
    );
    for (name, meaning, value) in app.engine.counters() {
        registry.register(name, meaning, ConstCounter::new(value));
    }
    // If the database is away it is unknown, which is not 0.
    if let Ok(due) = app.engine.next_due().await {
        let overdue = due.map(|due| app.engine.clock().now().since(due)).unwrap_or_default();
        registry.register(
            "overdue_seconds",
            "How late the most overdue work is",
            ConstGauge::new(overdue.as_secs_f64()),
        );
    }
    registry.register(
        "busy_items",
        "Work items that this node is working on",
        ConstGauge::new(app.engine.busy_items() as i64),
    );

    let mut text = String::new();
    prometheus_client::encoding::text::encode(&mut text, &registry)
        .expect("a string takes any text");
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
}

//! The console. Its pages only read; their buttons call the API, or the few routes here that take forms.

mod items;
mod mail;
mod runs;
mod tools;

use axum::Router;
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::routing::{get, post};
use holdline_engine::{Problems, Span, Time};
use serde::Deserialize;

use crate::http::{Problem, sessions};
use crate::{App, Scope, chat};

const PAGE: u32 = 50;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/", get(runs::overview))
        .route("/console/session", post(sessions::sign_in).delete(sessions::sign_out))
        .route("/console/runs", get(runs::list))
        .route("/console/runs/{id}", get(items::show_run))
        .route("/console/items", get(items::list))
        .route("/console/items/{id}", get(items::show))
        .route("/console/items/{id}/properties", post(items::set_properties))
        .route("/console/mail", get(mail::list))
        .route("/console/tools", get(tools::list))
        .route("/console/tools/{name}", get(tools::show))
        .route("/console/tools/{name}/try", post(tools::try_it))
        .route("/console/tools/{name}/chat", post(tools::trial_chat))
        .route("/console/tools/{name}/tests", post(tools::test))
}

/// What is around every page.
pub struct Frame {
    pub app: App,
    pub is_admin: bool,
    pub has_chat: bool,
    pub has_mail: bool,
    pub revision: String,
    pub faults: Option<Problems>,
    now: Time,
}

impl FromRequestParts<App> for Frame {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Problem> {
        let project = app.engine.current().await?;
        Ok(Self {
            app: app.clone(),
            is_admin: parts.extensions.get() == Some(&Scope::Admin),
            has_chat: project.as_ref().and_then(chat::hosted).is_some(),
            has_mail: project.as_ref().is_some_and(|project| {
                project.email().is_some() || crate::Postbox::keeps_mail_of(project)
            }),
            revision: project.map_or("none".into(), |project| project.revision()[..8].into()),
            faults: app.faults.lock().expect("never held over a panic").clone(),
            now: app.engine.clock().now(),
        })
    }
}

impl Frame {
    /// As in "3h ago" and "in 2d".
    pub fn when(&self, time: &Time) -> String {
        let seconds = self.now.since(*time).max(time.since(self.now)).as_secs();
        let Some(unit) = [86_400, 3_600, 60, 1].into_iter().find(|unit| seconds >= *unit) else {
            return "just now".into();
        };
        let span: Span = Span(std::time::Duration::from_secs(seconds / unit * unit));
        if *time > self.now { format!("in {span}") } else { format!("{span} ago") }
    }
}

#[derive(Deserialize)]
struct After {
    after: Option<String>,
}

/// An HTML form, as a page's script posts it.
#[derive(Deserialize)]
struct Posted {
    fields: Vec<(String, String)>,
}

//! The pages' scripts and styles, which are built into the binary.

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_TYPE};
use axum::routing::get;

use crate::App;

macro_rules! assets {
    ($($name:literal: $kind:literal),*) => {
        [$((concat!("/assets/", $name), $kind, include_str!(concat!("../assets/", $name)))),*]
    };
}

const ASSETS: [(&str, &str, &str); 6] = assets! {
    "style.css": "text/css",
    "icon.svg": "image/svg+xml",
    "page.js": "text/javascript",
    "editor.js": "text/javascript",
    "chat.js": "text/javascript",
    "console.js": "text/javascript"
};

pub fn routes() -> Router<App> {
    ASSETS.into_iter().fold(Router::new(), |routes, (path, kind, text)| {
        routes.route(path, get(([(CONTENT_TYPE, kind), (CACHE_CONTROL, "no-cache")], text)))
    })
}

//! What someone at a browser is shown in place of the page that they asked for.

use askama::Template;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};

use super::{Html, Problem};

/// A page that says one thing.
#[derive(Template)]
#[template(path = "notice.html")]
pub struct Notice<'a> {
    pub title: &'a str,
    pub text: &'a str,
}

/// A problem, for someone who is looking at a page.
pub struct Apology(Problem);

impl From<Problem> for Apology {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl From<holdline_engine::Error> for Apology {
    fn from(error: holdline_engine::Error) -> Self {
        Self(Problem::for_strangers(error))
    }
}

impl IntoResponse for Apology {
    fn into_response(self) -> Response {
        let mut letters = self.0.detail.chars();
        let text: String = letters
            .next()
            .into_iter()
            .flat_map(char::to_uppercase)
            .chain(letters)
            .chain(['.'])
            .collect();
        let (mut head, _) = self.0.into_response().into_parts();
        head.headers.remove(CONTENT_TYPE);
        (head, Html::of(&Notice { title: "Sorry", text: &text })).into_response()
    }
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn;

pub fn sign_in_page() -> Response {
    (StatusCode::UNAUTHORIZED, [("www-authenticate", "Bearer")], Html::of(&SignIn)).into_response()
}

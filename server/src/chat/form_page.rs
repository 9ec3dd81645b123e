//! The page that a form in a mail links to. Opening it changes nothing; only a POST submits.

use std::time::Duration;

use askama::Template;
use axum::extract::{FromRequest, Request, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use holdline_engine::{ErrorKind, Message, Purpose, Reason, Reply};

use crate::App;
use crate::forms::Form;
use crate::http::{Apology, Html, Notice, Path, RawBody};

#[derive(Template)]
#[template(path = "form.html")]
struct FormPage<'a> {
    message: &'a Message,
    form: Form,
    fault: String,
}

fn form_of(message: &Message) -> Form {
    Form::new(message.form.as_ref().unwrap_or_default())
}

fn over() -> Html {
    Html::of(&Notice {
        title: "This form is closed",
        text: "It has already been submitted, or its request is over.",
    })
}

pub async fn show(State(app): State<App>, Path(token): Path<String>) -> Result<Html, Apology> {
    let (message, is_open) =
        app.engine.form(&app.engine.grant(Purpose::Form, &token).await?).await?;
    Ok(if is_open {
        Html::of(&FormPage { message: &message, form: form_of(&message), fault: String::new() })
    } else {
        over()
    })
}

pub async fn submit(
    State(app): State<App>,
    Path(token): Path<String>,
    request: Request,
) -> Result<Response, Apology> {
    let grant = app.engine.grant(Purpose::Form, &token).await?;
    app.rates.chat_request(&token)?;
    let (message, is_open) = app.engine.form(&grant).await?;
    let closed = || (StatusCode::CONFLICT, over()).into_response();
    if !is_open {
        return Ok(closed());
    }
    let RawBody(body, _share) = RawBody::from_request(request, &app).await?;
    let fields: Vec<_> = form_urlencoded::parse(&body).into_owned().take(10_000).collect();
    let refuse = |fault| {
        (
            StatusCode::BAD_REQUEST,
            Html::of(&FormPage {
                message: &message,
                form: form_of(&message).filled(&fields),
                fault,
            }),
        )
            .into_response()
    };
    let values = match form_of(&message).values(&fields) {
        Ok(_) if fields.is_empty() => return Ok(refuse("Nothing was filled in.".into())),
        Ok(values) => values,
        Err(why) => return Ok(refuse(why)),
    };
    let reply = Reply {
        form: Some(values),
        in_reply_to: Some(grant.message),
        wait: Some(Duration::ZERO),
        ..Reply::default().on(grant.conversation)
    };
    let text = match app.engine.reply(&grant.item, reply).await {
        Ok(update) if update.set_aside == Some(Reason::Late) => {
            "Your answers are recorded, but a newer question is still waiting for you."
        }
        Ok(_) => "Your answers are recorded. You can close this page.",
        Err(error) if error.kind == ErrorKind::Invalid => return Ok(refuse(error.message)),
        Err(error) if error.kind == ErrorKind::Conflict => return Ok(closed()),
        Err(error) => return Err(error.into()),
    };
    Ok(Html::of(&Notice { title: "Thank you", text }).into_response())
}

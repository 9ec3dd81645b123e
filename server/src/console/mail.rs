//! The page of mail that is set aside.

use askama::Template;
use holdline_engine::{Page, Time};

use super::Frame;
use crate::email::{self, SetAside};
use crate::http::{Apology, Html, Paging, Params, path_segment};

#[derive(Template)]
#[template(path = "mail.html")]
struct MailPage {
    frame: Frame,
    page: Page<SetAside>,
}

pub async fn list(frame: Frame, Params(paging): Params<Paging>) -> Result<Html, Apology> {
    Ok(Html::of(&MailPage { page: email::set_aside_page(&frame.app, &paging).await?, frame }))
}

fn time(millis: &i64) -> Time {
    Time(*millis)
}

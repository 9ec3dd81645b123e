//! The texts of ours that a reply may quote, which the trimmer needs to know.

use holdline_engine::{ErrorKind, Grant, Project, Purpose, Result, Sender};
use holdline_mail::Outgoing;
use percent_encoding::percent_decode_str;

use super::send::FORMS_PATH;
use crate::App;

/// A reply quotes the latest of a thread's mail.
const MOST_QUOTED: usize = 10;

/// What looks like a link to a form.
pub struct FormLink {
    /// As the reply has it, perhaps wrapped by a scanner.
    written: String,
    token: String,
}

pub fn form_links(text: &str) -> Vec<FormLink> {
    let link = |word: &str| {
        let decoded = percent_decode_str(word).decode_utf8_lossy();
        let (_, rest) = decoded.split_once(FORMS_PATH)?;
        let token = rest.split(|c: char| !c.is_ascii_hexdigit() && c != '-').next()?;
        Some(FormLink { written: word.into(), token: token.into() })
    };
    let words = text.split_whitespace().filter(|word| word.contains("://"));
    words.filter_map(link).take(MOST_QUOTED).collect()
}

pub async fn texts(
    app: &App,
    project: &Project,
    thread: &Grant,
    links: &[FormLink],
) -> Result<Vec<String>> {
    let mut ours = Vec::new();
    for link in links {
        match app.engine.grant(Purpose::Form, &link.token).await {
            Ok(form) => ours.push((form.message, &link.written)),
            Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
            Err(_) => {}
        }
    }
    let signature = &project.conversation(&thread.conversation).signature;
    let messages = app
        .engine
        .last_messages(&thread.item, &thread.conversation, Sender::Agent, MOST_QUOTED)
        .await?;
    let sent = messages.into_iter().rev().filter(|message| message.from == Sender::Agent);
    let texts = sent.map(|message| {
        let link = ours.iter().find(|(id, _)| *id == message.id).map(|&(_, link)| link.clone());
        let form_link = message.form.map(|_| link.unwrap_or_default());
        Outgoing {
            body: message.body,
            form_link,
            signature: signature.clone(),
            ..Outgoing::default()
        }
        .text()
    });
    Ok(texts.collect())
}

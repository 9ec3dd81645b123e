//! The one way in for mail, by IMAP or by POST. When it returns, the mail is stored, and once.

use std::time::Duration;

use holdline_engine::{Envelope, Error, ErrorKind, File, Grant, On, Project};
use holdline_engine::{Reason, Reply, Result, Start, Update};
use holdline_mail::{Bounce, Incoming, Kind, Unseen};
use serde_json::json;

use super::aside::set_aside;
use super::send::our_address;
use super::{quoted, thread};
use crate::App;
use crate::blocking::blocking;

const NEW_ITEMS_IN_AN_HOUR: u32 = 10;

fn nothing() -> Update {
    Update { item: None, run: None, answered: false, messages: vec![], set_aside: None }
}

pub async fn receive(
    app: &App,
    Unseen { raw, oversized }: Unseen,
    wait: Option<Duration>,
) -> Result<Update> {
    let project = app.project().await?;
    let address = our_address(&project).to_owned();
    let (form_links, mail) = blocking(move || {
        let mail = Incoming::parse(&raw, &address);
        (quoted::form_links(&mail.text), mail)
    })
    .await;
    if let Kind::Bounce(Bounce { recipients, reason, message_id, tokens }) = &mail.kind
        && let Some(grant) = thread::by_token(app, tokens.iter().chain(message_id)).await?
    {
        return app.engine.bounce(&grant, recipients.clone(), reason).await;
    }
    let thread = thread::of(app, &project, &mail).await?;
    let sent = match &thread {
        Some(thread) => quoted::texts(app, &project, thread, &form_links).await?,
        None => vec![],
    };
    let fails_dmarc = mail.fails_dmarc;
    let reply = blocking(move || as_reply(mail, &sent)).await;

    let taken = match &thread {
        _ if oversized => Err(refused("it is too large, so only its headers were read")),
        _ if fails_dmarc => Err(refused("it failed DMARC, so its sender may be forged")),
        Some(Grant { item, conversation, message, .. }) => {
            app.engine
                .reply(
                    item,
                    Reply {
                        in_reply_to: Some(message.clone()),
                        wait,
                        ..reply.clone().on(conversation)
                    },
                )
                .await
        }
        None => start_item(app, &project, &reply, wait).await,
    };
    let (update, why) = match taken {
        Ok(update @ Update { set_aside: None | Some(Reason::RepliesDisabled), .. }) => {
            return Ok(update);
        }
        Ok(update @ Update { set_aside: Some(reason), .. }) => (update, reason.to_string()),
        Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
        Err(error) => (nothing(), error.message),
    };
    set_aside(app, reply, thread, why).await.map(|()| update)
}

/// The mail is set aside, and only the message is shown.
fn refused(why: &str) -> Error {
    Error::new(ErrorKind::Invalid, "refused_mail", why)
}

fn as_reply(mail: Incoming, sent: &[String]) -> Reply {
    let body = holdline_mail::trim(&mail.text, sent);
    let subject = Some(mail.subject).filter(|subject| !subject.is_empty());
    let envelope = Envelope {
        from: mail.from,
        subject,
        original: mail.text,
        is_automatic: !matches!(mail.kind, Kind::Person),
        is_accepted: false,
    };
    let attachments = mail.attachments.into_iter().map(|file| File {
        name: file.name,
        content_type: file.content_type,
        bytes: file.bytes,
    });
    Reply {
        body,
        id: Some(mail.id),
        attachments: attachments.collect(),
        envelope: Some(envelope),
        ..Reply::default()
    }
}

async fn start_item(
    app: &App,
    project: &Project,
    reply: &Reply,
    wait: Option<Duration>,
) -> Result<Update> {
    let (id, envelope) = reply.id.clone().zip(reply.envelope.as_ref()).expect("a mail has both");
    let starts_items = project.email().is_some_and(|email| email.starts_items);
    let conversation = thread::first_conversation(project)
        .filter(|_| starts_items)
        .ok_or_else(|| refused("it matches no thread"))?;
    if envelope.is_automatic {
        return Err(refused(&Reason::Automatic.to_string()));
    }
    // A robot that drops our token and references would otherwise start work without end.
    app.new_mail
        .spend(envelope.from.clone(), NEW_ITEMS_IN_AN_HOUR)
        .map_err(|_| refused(&Reason::TooMany.to_string()))?;
    let start = Start {
        on: On::NewItemNamed(thread::item_name(&id)),
        properties: [(conversation.into(), json!({ "recipients": [envelope.from] }))]
            .into_iter()
            .collect(),
        opening: Some(reply.clone().on(conversation)),
        // Senders choose their own ids, so another's mail with this one is no repeat.
        key: Some(blake3::hash(format!("{} {id}", envelope.from).as_bytes()).to_string()),
        wait,
        ..Start::steps()
    };
    app.engine.start(project, start).await.map_err(|error| match error.kind {
        ErrorKind::Conflict => refused("another mail with its Message-ID has started a work item"),
        _ => error,
    })
}

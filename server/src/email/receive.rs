//! The one way in for mail, by IMAP or by POST. When it returns, the mail is stored, and once.

use std::time::Duration;

use holdline_engine::{Channel, Envelope, Error, ErrorKind, File, Grant, On, Project, Purpose};
use holdline_engine::{Reason, Reply, Result, Sender, Start, Update};
use holdline_mail::{Bounce, Incoming, Kind, Outgoing, Unseen};
use serde_json::json;

use super::aside::set_aside;
use super::send::our_address;
use crate::App;

/// A mail may name any number of others.
const MOST_CANDIDATES: usize = 20;
/// A reply quotes the latest of a thread's mail.
const MOST_QUOTED: usize = 10;
const NEW_ITEMS_IN_AN_HOUR: u32 = 10;

/// The conversation that new mail starts.
pub fn thread_name(project: &Project) -> Option<&str> {
    project
        .conversations()
        .iter()
        .find(|(_, settings)| settings.channel == Channel::Email)
        .map(|(name, _)| name.as_str())
}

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
    let mail = off_thread(move || Incoming::parse(&raw, &address)).await;
    if let Kind::Bounce(Bounce { recipients, reason, message_id, tokens }) = &mail.kind
        && let Some(grant) = by_token(app, tokens.iter().chain(message_id)).await?
    {
        return app.engine.bounce(&grant, recipients.clone(), reason).await;
    }
    let thread = match by_token(app, mail.tokens.iter().chain(&mail.references)).await? {
        Some(grant) => Some(grant),
        None => by_opening_mail(app, &project, &mail).await?,
    };
    let sent = match &thread {
        Some(thread) => texts_sent(app, &project, thread).await?,
        None => vec![],
    };
    let reply = off_thread(move || as_reply(mail, &sent)).await;

    let taken = match &thread {
        _ if oversized => Err(Error::new(
            ErrorKind::TooLarge,
            "size_limit",
            "it is too large, so only its headers were read",
        )),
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

/// A large mail takes long enough to hold up other requests.
async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work).await.expect("reading mail doesn't panic")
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

/// The thread of the first good token, and the latest message of it that any of them names. Each
/// candidate is a token, or a Message-ID that may start with one.
async fn by_token(app: &App, candidates: impl Iterator<Item = &String>) -> Result<Option<Grant>> {
    let tokens: Vec<String> = candidates
        .take(MOST_CANDIDATES)
        .map(|id| id.split('@').next().unwrap_or_default().to_lowercase())
        .collect();
    let mut found: Option<Grant> = None;
    for token in tokens {
        match (app.engine.grant(Purpose::Mail, &token).await, &found) {
            (Ok(grant), None) => found = Some(grant),
            (Ok(grant), Some(first))
                if (&grant.item, &grant.conversation) == (&first.item, &first.conversation)
                    && grant.position > first.position =>
            {
                found = Some(grant);
            }
            (Err(error), _) if error.kind != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(found)
}

/// The name of the work item that a mail starts. So a repeat finds it, as does a reply to that mail.
fn item_name(mail_id: &str) -> String {
    format!("mail-{}", &blake3::hash(mail_id.as_bytes()).to_hex()[..16])
}

async fn by_opening_mail(app: &App, project: &Project, mail: &Incoming) -> Result<Option<Grant>> {
    let Some(conversation) = thread_name(project) else { return Ok(None) };
    for id in mail.references.iter().take(MOST_CANDIDATES) {
        match app.engine.item(&item_name(id)).await {
            Ok(item) => {
                return Ok(Some(Grant {
                    item: item.id,
                    conversation: conversation.into(),
                    message: id.clone(),
                    position: 0,
                }));
            }
            Err(error) if error.kind != ErrorKind::NotFound => return Err(error),
            Err(_) => {}
        }
    }
    Ok(None)
}

async fn texts_sent(app: &App, project: &Project, thread: &Grant) -> Result<Vec<String>> {
    let signature = &project.conversation(&thread.conversation).signature;
    let messages =
        app.engine.messages(&thread.item, &thread.conversation, None, u32::MAX).await?.data;
    let sent = messages
        .into_iter()
        .rev()
        .filter(|message| message.from == Sender::Agent)
        .take(MOST_QUOTED);
    Ok(sent
        .map(|message| {
            Outgoing { body: message.body, signature: signature.clone(), ..Outgoing::default() }
                .text()
        })
        .collect())
}

async fn start_item(
    app: &App,
    project: &Project,
    reply: &Reply,
    wait: Option<Duration>,
) -> Result<Update> {
    let refused = |why: &str| Error::new(ErrorKind::Invalid, "unmatched_mail", why);
    let (id, envelope) = reply.id.clone().zip(reply.envelope.as_ref()).expect("a mail has both");
    let starts_items = project.email().is_some_and(|email| email.starts_items);
    let conversation = thread_name(project)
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
        on: On::NewItemNamed(item_name(&id)),
        properties: [(conversation.into(), json!({ "recipients": [envelope.from] }))]
            .into_iter()
            .collect(),
        opening: Some(reply.clone().on(conversation)),
        key: Some(id),
        wait,
        ..Start::steps()
    };
    app.engine.start(project, start).await
}

//! Finding the thread that a mail belongs to.

use holdline_engine::{Channel, ErrorKind, Grant, Project, Purpose, Result};
use holdline_mail::Incoming;

use crate::App;

/// A mail may name any number of others.
const MOST_CANDIDATES: usize = 20;

/// The conversation that new mail starts.
pub fn first_conversation(project: &Project) -> Option<&str> {
    project
        .conversations()
        .iter()
        .find(|(_, settings)| settings.channel == Channel::Email)
        .map(|(name, _)| name.as_str())
}

pub async fn of(app: &App, project: &Project, mail: &Incoming) -> Result<Option<Grant>> {
    match by_token(app, mail.tokens.iter().chain(&mail.references)).await? {
        Some(grant) => Ok(Some(grant)),
        None => by_opening_mail(app, project, mail).await,
    }
}

/// The thread of the first good token, and the latest message of it that any of them names. Each
/// candidate is a token, or a Message-ID that may start with one.
pub async fn by_token(
    app: &App,
    candidates: impl Iterator<Item = &String>,
) -> Result<Option<Grant>> {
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
pub fn item_name(mail_id: &str) -> String {
    format!("mail-{}", &blake3::hash(mail_id.as_bytes()).to_hex()[..16])
}

async fn by_opening_mail(app: &App, project: &Project, mail: &Incoming) -> Result<Option<Grant>> {
    let Some(conversation) = first_conversation(project) else { return Ok(None) };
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

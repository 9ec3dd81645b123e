//! Sends the engine's mail: over SMTP, or in development to a folder.

use std::path::PathBuf;

use async_trait::async_trait;
use holdline_engine::{EarlierMail, Mail, Mailer, Project, Secrets, Unsent};
use holdline_mail::{Attachment, Outgoing, SendError, Transport};

/// For a project with no `email` settings.
const DEVELOPMENT_ADDRESS: &str = "holdline@example.test";
pub const FORMS_PATH: &str = "/forms/";

/// The [`Mailer`] that follows a project's `email` settings.
pub struct Postbox {
    /// Where mail goes if the project has no SMTP server.
    pub folder: PathBuf,
    /// For links to forms, if the project has no `publicUrl`.
    pub own_url: String,
}

pub fn our_address(project: &Project) -> &str {
    project.email().map_or(DEVELOPMENT_ADDRESS, |email| &email.address)
}

impl Postbox {
    /// Whether a project has mail to send, and this would write it to the folder.
    pub fn keeps_mail_of(project: &Project) -> bool {
        super::thread::first_conversation(project).is_some()
            && project.email().is_none_or(|email| email.smtp.is_none())
    }

    fn transport(&self, project: &Project) -> Result<Transport, String> {
        let Some(url) = project.email().and_then(|email| email.smtp.as_ref()) else {
            return Ok(Transport::folder(&self.folder));
        };
        Transport::smtp(&Secrets::default().expand(url).map_err(|failure| failure.message)?)
            .map_err(|error| error.to_string())
    }

    fn compose(&self, mail: Mail) -> Result<Outgoing, String> {
        let from = our_address(mail.project);
        // The token is in the id too, so a reply that has lost its address still finds its thread.
        let id = |token: &str| format!("{token}@{}", from.rsplit('@').next().unwrap_or_default());
        let reference = |earlier: &EarlierMail| match earlier {
            EarlierMail::Ours(token) => id(token),
            EarlierMail::Theirs(id) => id.clone(),
        };
        let base = Secrets::default()
            .expand(mail.project.public_url().unwrap_or(&self.own_url))
            .map_err(|failure| failure.message)?;
        let attachment = |file: holdline_engine::File| Attachment {
            name: file.name,
            content_type: file.content_type,
            bytes: file.bytes,
        };
        Ok(Outgoing {
            from: from.into(),
            from_name: mail.settings.from_display_name.clone(),
            to: mail.recipients,
            subject: mail.subject,
            body: mail.body,
            signature: mail.settings.signature.clone(),
            form_link: mail
                .form
                .map(|token| format!("{}{FORMS_PATH}{token}", base.trim_end_matches('/'))),
            attachments: mail.attachments.into_iter().map(attachment).collect(),
            message_id: id(&mail.token),
            in_reply_to: mail.follows.last().map(reference),
            references: mail.follows.iter().rev().map(reference).collect(),
            token: Some(mail.token),
        })
    }
}

#[async_trait]
impl Mailer for Postbox {
    async fn send(&self, mail: Mail<'_>) -> Result<(), Unsent> {
        let transport = self.transport(mail.project).map_err(Unsent::ForNow)?;
        match transport.send(&self.compose(mail).map_err(Unsent::ForNow)?).await {
            Ok(sent) => match sent.refused.first().map(|refusal| refusal.reason.clone()) {
                None => Ok(()),
                Some(why) => Err(Unsent::ToSome(
                    sent.refused.into_iter().map(|refusal| refusal.recipient).collect(),
                    why,
                )),
            },
            Err(SendError::Permanent(why)) => Err(Unsent::ForGood(why)),
            Err(SendError::Temporary(why)) => Err(Unsent::ForNow(why)),
        }
    }
}

//! Hands a thread's messages to a [`Mailer`], which knows how mail is written and sent.

use std::time::Duration;

use async_trait::async_trait;

use crate::engine::Core;
use crate::ids::Seq;
use crate::item::{Launch, Letter, Outcome, Refusal};
use crate::tokens::{Place, Purpose};
use crate::{ConversationSettings, Error, File, Project, Result, Sender};

const FIRST_BACKOFF: Duration = Duration::from_secs(2);
const LONGEST_BACKOFF: Duration = Duration::from_mins(5);

/// Sends mail. A mail may be given again after a crash, always with the same token.
#[async_trait]
pub trait Mailer: Send + Sync {
    /// Returns once a mail server has taken it.
    async fn send(&self, mail: Mail<'_>) -> Result<(), Unsent>;
}

/// Why a mail didn't leave.
#[derive(Debug)]
pub enum Unsent {
    /// It will be tried again, for as long as it takes. The thread's later mail waits behind it.
    ForNow(String),
    /// It is marked as undelivered, and a wait for its answer is rejected.
    ForGood(String),
    /// It reached the others, but these recipients were refused for good.
    ToSome(Vec<String>, String),
}

/// One message of an email conversation.
pub struct Mail<'a> {
    /// The store's current revision, or else the work item's own.
    pub project: &'a Project,
    /// Those of its conversation.
    pub settings: &'a ConversationSettings,
    /// Names this mail, and leads a reply back to it. It is up to 40 letters, digits and `-`.
    pub token: String,
    /// The thread's first and last mail before this one.
    pub follows: Vec<EarlierMail>,
    /// Everyone on the thread.
    pub recipients: Vec<String>,
    /// Its subject.
    pub subject: String,
    /// Its text, without the signature.
    pub body: String,
    /// The token for the page of its form, if it has one.
    pub form: Option<String>,
    /// Its files.
    pub attachments: Vec<File>,
}

/// A mail that a new one refers to.
pub enum EarlierMail {
    /// One that we sent, by its token.
    Ours(String),
    /// One that we received, by its id.
    Theirs(String),
}

impl Core {
    pub(super) async fn send_mail(
        &self,
        launch: &Launch,
        name: &str,
        letter: Letter,
    ) -> Result<Outcome> {
        let &Launch { ref project, ref history, attempt, .. } = launch;
        let Some(mailer) = &self.outside.mailer else { return Ok(super::NOT_NOW) };
        let (conversation, message) = history.message(letter.message).await?;
        let signer = self.signer().await?;
        let token = |purpose, message: Seq| {
            signer.sign(purpose, Place { item: history.item, conversation, message })
        };

        let mut ends = letter.follows.map_or(vec![], |(first, last)| vec![first, last]);
        ends.dedup();
        let mut follows = Vec::new();
        for seq in ends {
            let (_, earlier) = history.message(seq).await?;
            follows.extend(match earlier.from {
                Sender::Agent => Some(EarlierMail::Ours(token(Purpose::Mail, seq))),
                Sender::Person => earlier.id.map(EarlierMail::Theirs),
            });
        }
        let mut attachments = Vec::new();
        for file in message.content.files {
            let stored = history.file(file.file).await?;
            let bytes = stored.ok_or_else(|| Error::damaged("a mail's file is missing"))?.1.into();
            attachments.push(File { name: file.name, content_type: file.content_type, bytes });
        }
        // Mail that is held up by wrong settings leaves once they are put right.
        let current = self.current().await?;
        let mail = Mail {
            project: current.as_ref().unwrap_or(project),
            settings: project.conversation(name),
            token: token(Purpose::Mail, letter.message),
            follows,
            recipients: letter.recipients,
            subject: letter.subject,
            body: message.content.body,
            form: message.content.form.map(|_| token(Purpose::Form, letter.message)),
            attachments,
        };
        Ok(match mailer.send(mail).await {
            Ok(()) => Outcome::Mailed(None),
            Err(Unsent::ForGood(reason)) => {
                Outcome::Mailed(Some(Refusal { failed: vec![], reason }))
            }
            Err(Unsent::ToSome(failed, reason)) => {
                Outcome::Mailed(Some(Refusal { failed, reason }))
            }
            Err(Unsent::ForNow(why)) => {
                tracing::warn!(why, attempt, "mail can't leave yet");
                Outcome::Later(
                    FIRST_BACKOFF
                        .saturating_mul(2_u32.saturating_pow(attempt - 1))
                        .min(LONGEST_BACKOFF),
                )
            }
        })
    }
}

//! Composing the mail that we send.

use lettre::Message;
use lettre::message::header::{ContentTransferEncoding, ContentType, HeaderName, HeaderValue, To};
use lettre::message::{Body, Mailbox, Mailboxes, MultiPart, SinglePart};

use crate::{Attachment, Invalid, OWN_MAIL_HEADER, UNKNOWN_CONTENT_TYPE, address, one_line};

/// A header's line may have 998 bytes, and lettre folds only at spaces.
const MAX_HEADER_WORD: usize = 900;
const MAX_NAME_CHARS: usize = 200;
const MAX_REFERENCES: usize = 20;

const FIXED_HEADERS: [(&str, &str); 3] = [
    ("Auto-Submitted", "auto-generated"),
    // Not `All`, which would have Exchange hold back bounces too.
    ("X-Auto-Response-Suppress", "OOF, AutoReply, RN, NRN, DR"),
    (OWN_MAIL_HEADER, "1"),
];

/// A mail to send. Line breaks in the subject and in names become spaces.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outgoing {
    /// Our address.
    pub from: String,
    /// The name that is shown for it.
    pub from_name: Option<String>,
    /// The recipients' bare addresses: at least one.
    pub to: Vec<String>,
    /// The subject, with `Re:` already in it if that is wanted.
    pub subject: String,
    /// The message, as plain text.
    pub body: String,
    /// Text to end the mail with.
    pub signature: Option<String>,
    /// The URL of a form to fill in.
    pub form_link: Option<String>,
    /// Files to attach.
    pub attachments: Vec<Attachment>,
    /// This mail's id, such as `abc@example.com`. Give the same one on a retry.
    pub message_id: String,
    /// The id of the mail that this one follows. Left out if a header can't hold it.
    pub in_reply_to: Option<String>,
    /// The ids of earlier mail in the thread, nearest first. Those that a header can't hold are
    /// left out, and so is the middle of a long list.
    pub references: Vec<String>,
    /// Replies go to `local+TOKEN@domain`: 1 to 40 lower-case letters, digits and hyphens.
    pub token: Option<String>,
}

impl Outgoing {
    /// The text as it is sent, with the link and the signature: what [`trim`](crate::trim) needs.
    pub fn text(&self) -> String {
        let mut text = self.body.trim_end().to_owned();
        if let Some(link) = &self.form_link {
            text += &format!("\n\nPlease answer using this form:\n{link}");
        }
        if let Some(signature) = self.signature.as_deref().filter(|it| !it.trim().is_empty()) {
            text += &format!("\n\n-- \n{}", signature.trim_end());
        }
        text
    }

    pub(crate) fn compose(&self) -> Result<Message, Invalid> {
        let from = address::parse(&self.from)?;
        let id = bracketed(&self.message_id)
            .ok_or_else(|| Invalid(format!("{:?} is not a message id", self.message_id)))?;
        if self.to.is_empty() {
            return Err(Invalid("the mail has no recipients".into()));
        }

        let name = self.from_name.as_deref().map(short_name).filter(|name| !name.is_empty());
        let to = self.to.iter().map(|to| address::parse(to).map(Mailbox::from));
        let mut mail = Message::builder()
            .from(Mailbox::new(name.clone(), from.clone()))
            .header(To::from(to.collect::<Result<Mailboxes, _>>()?))
            .subject(foldable(&self.subject))
            .message_id(Some(id));
        if let Some(token) = &self.token {
            mail = mail.reply_to(Mailbox::new(name, address::with_token(&from, token)?));
        }
        if let Some(parent) = self.in_reply_to.as_deref().and_then(bracketed) {
            mail = mail.in_reply_to(parent);
        }
        if let Some(references) = self.references_header() {
            mail = mail.references(references);
        }
        for (name, value) in FIXED_HEADERS {
            mail = mail
                .raw_header(HeaderValue::new(HeaderName::new_from_ascii_str(name), value.into()));
        }

        let text = SinglePart::plain(self.text());
        let composed = if self.attachments.is_empty() {
            mail.singlepart(text)
        } else {
            let files = self.attachments.iter().map(file_part);
            mail.multipart(files.fold(MultiPart::mixed().singlepart(text), MultiPart::singlepart))
        };
        composed.map_err(|error| Invalid(format!("the mail can't be composed: {error}")))
    }

    /// Oldest first. The very first stays in a long list, because clients group by it.
    fn references_header(&self) -> Option<String> {
        let mut ids: Vec<_> = self.references.iter().filter_map(|id| bracketed(id)).collect();
        let first = ids.pop()?;
        ids.truncate(MAX_REFERENCES - 1);
        ids.push(first);
        ids.reverse();
        Some(ids.join(" "))
    }
}

fn bracketed(id: &str) -> Option<String> {
    let fits = (1..=MAX_HEADER_WORD).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_graphic() && !b"<>".contains(&byte));
    fits.then(|| format!("<{id}>"))
}

fn short_name(name: &str) -> String {
    one_line(name).chars().take(MAX_NAME_CHARS).collect()
}

/// The text on one line, with a space put into any word that is too long for a header.
fn foldable(text: &str) -> String {
    regex!(format!("[!-~]{{{MAX_HEADER_WORD}}}")).replace_all(&one_line(text), "$0 ").into_owned()
}

fn file_part(file: &Attachment) -> SinglePart {
    // Readers would look for parts inside a multipart type.
    let content_type = Some(short_name(&file.content_type))
        .filter(|name| name.is_ascii() && !name.to_lowercase().starts_with("multipart/"))
        .and_then(|name| ContentType::parse(&name).ok())
        .unwrap_or_else(|| ContentType::parse(UNKNOWN_CONTENT_TYPE).expect("it is a media type"));
    // Any other encoding lets servers change the file's line ends.
    let body = Body::new_with_encoding(file.bytes.clone(), ContentTransferEncoding::Base64)
        .expect("Base64 can hold any bytes");
    lettre::message::Attachment::new(short_name(&file.name)).body(body, content_type)
}

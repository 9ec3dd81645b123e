//! Reading the mail that we receive.

mod bounce;
mod html;
mod kind;
mod mime;
mod text;

use std::collections::HashSet;

use mail_parser::{HeaderValue, Message, MessagePart, MimeHeaders};

use crate::address::Ours;
use crate::{Attachment, UNKNOWN_CONTENT_TYPE, one_line};

const MAX_ID_BYTES: usize = 200;
const MAX_LISTED: usize = 100;

const RECIPIENT_HEADERS: [&str; 11] = [
    "To",
    "Cc",
    "Bcc",
    "Delivered-To",
    "X-Delivered-To",
    "X-Original-To",
    "Envelope-To",
    "X-Envelope-To",
    "X-Forwarded-To",
    "Original-Recipient",
    "Resent-To",
];

/// A mail that was received. Its lists of ids, tokens and addresses have no repeats, and at most
/// 100 entries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Incoming {
    /// The `Message-ID`, or a hash of the mail if it has no usable one: at most 200 bytes, with no
    /// control characters. The sender chooses it, so it is unique only for that sender.
    pub id: String,
    /// The address in `From`, in lower case, or empty. Nothing proves that it is true.
    pub from: String,
    /// A server on the way found that `from` fails DMARC, so its domain doesn't vouch for the mail.
    pub fails_dmarc: bool,
    /// The subject, on one line.
    pub subject: String,
    /// The tokens among the recipients, from `local+TOKEN@domain` of our address, in lower case.
    pub tokens: Vec<String>,
    /// The ids in `In-Reply-To` and `References`, nearest first.
    pub references: Vec<String>,
    /// The whole text, with `\n` line ends. Quoted blocks of HTML are marked with `>`.
    pub text: String,
    /// The attached files, inline images among them.
    pub attachments: Vec<Attachment>,
    /// Who or what wrote it.
    pub kind: Kind,
}

/// Who or what wrote a mail.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A person, as far as can be told.
    Person,
    /// An absence or delay notice, a report, list or bulk mail, or our own mail.
    Automatic,
    /// A notice that a mail can't be delivered, and won't be tried again.
    Bounce(Bounce),
}

/// What a permanent bounce says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bounce {
    /// The addresses that failed, in lower case. Empty if the notice names none.
    pub recipients: Vec<String>,
    /// Why, on one line of at most 200 characters.
    pub reason: String,
    /// The id of the mail that bounced.
    pub message_id: Option<String>,
    /// The tokens of the mail that bounced.
    pub tokens: Vec<String>,
}

impl Incoming {
    /// Reads a mail, or its headers alone. What is broken is decoded as well as can be.
    pub fn parse(raw: &[u8], our_address: &str) -> Self {
        let ours = Ours::new(our_address);
        let disguised = mime::disguise(raw);
        let mail = mime::parse(&disguised);

        let from = mail.from().and_then(|from| from.iter().find_map(|it| it.address()));
        let recipients = RECIPIENT_HEADERS.iter().flat_map(|name| headers(&mail, name));
        let references = ids(mail.in_reply_to()).chain(ids(mail.references()).rev());
        let mut incoming = Self {
            id: ids(mail.header("Message-ID").unwrap_or(&HeaderValue::Empty))
                .next()
                .unwrap_or_else(|| format!("{}@content.invalid", blake3::hash(raw))),
            from: one_line(from.unwrap_or_default()).to_lowercase(),
            fails_dmarc: fails_dmarc(&mail),
            subject: one_line(mail.subject().unwrap_or_default()),
            tokens: distinct(recipients.flat_map(|value| Vec::from_iter(ours.tokens_in(&value)))),
            references: distinct(references),
            text: mime::reveal(text::of(&mail)),
            attachments: mail.attachments().map(|part| attachment(part, raw)).collect(),
            kind: Kind::Person,
        };
        incoming.kind = kind::of(&mail, &incoming, &ours);
        incoming
    }
}

/// The undecoded values of the headers with this name, each on one line.
fn headers(mail: &Message, name: &str) -> impl Iterator<Item = String> {
    let named = mail.headers().iter().filter(move |it| it.name().eq_ignore_ascii_case(name));
    named
        .filter_map(|it| mail.raw_message.get(it.offset_start as usize..it.offset_end as usize))
        .map(|value| one_line(&String::from_utf8_lossy(value)))
}

/// Anyone can write this header, but a forged failure gains them nothing, and no pass is believed.
fn fails_dmarc(mail: &Message) -> bool {
    let failure = regex!(r"(?i)(^|;) ?dmarc ?= ?fail(?-u:\b)");
    headers(mail, "Authentication-Results").any(|results| failure.is_match(&results))
}

fn ids(header: &HeaderValue) -> impl DoubleEndedIterator<Item = String> {
    header.as_text_list().unwrap_or_default().iter().filter_map(|id| usable_id(id))
}

fn usable_id(id: &str) -> Option<String> {
    let id = id.trim_matches(['<', '>', ' ']);
    // Different ids could be the same once their bad bytes have been replaced.
    let is_clean = !id.contains(|c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER);
    (is_clean && (1..=MAX_ID_BYTES).contains(&id.len())).then(|| id.to_owned())
}

fn distinct(items: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(item.clone())).take(MAX_LISTED).collect()
}

fn attachment(part: &MessagePart, raw: &[u8]) -> Attachment {
    let path = part.attachment_name().unwrap_or_default();
    let name = one_line(path.rsplit(['/', '\\']).next().unwrap_or_default());
    let is_named = !name.trim_matches('.').is_empty();
    let content_type = part
        .content_type()
        .and_then(|it| Some(format!("{}/{}", it.ctype(), it.subtype()?).to_lowercase()))
        .filter(|name| name.bytes().all(|byte| byte.is_ascii_graphic()));
    Attachment {
        name: if is_named { mime::reveal(name) } else { "attachment".into() },
        content_type: content_type.map_or_else(|| UNKNOWN_CONTENT_TYPE.into(), mime::reveal),
        bytes: mime::file(part, raw),
    }
}

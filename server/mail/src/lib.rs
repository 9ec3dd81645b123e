//! Email for Holdline, with no knowledge of threads or storage.
//!
//! - [`Mailbox`] fetches raw mail over IMAP, [`Incoming::parse`] reads it, and [`trim`] finds the
//!   person's own words in its text.
//! - [`Transport`] sends an [`Outgoing`] mail over SMTP, or writes it to a folder.
//!
//! Message ids are given and taken without their angle brackets.
//!
//! ```
//! use holdline_mail::{Incoming, Kind, trim};
//!
//! let raw = "From: ada@example.org\nTo: help+t1@example.com\n\nNo\n\n> Reply yes or no\n";
//! let mail = Incoming::parse(raw.as_bytes(), "help@example.com");
//! assert_eq!(mail.kind, Kind::Person);
//! assert_eq!(mail.tokens, ["t1"]);
//! assert_eq!(trim(&mail.text, &["Reply yes or no"]), "No");
//! ```

/// A regular expression that is compiled once, when it is first used.
macro_rules! regex {
    ($pattern:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            // With the default room for states, varied text has the larger ones made over and over.
            let regex = regex::RegexBuilder::new(&$pattern).dfa_size_limit(8 << 20).build();
            regex.expect("the pattern is valid")
        });
        &*REGEX
    }};
}

mod address;
mod incoming;
mod mailbox;
mod outgoing;
mod server;
mod smtp;
mod transport;
mod trim;

pub use incoming::{Bounce, Incoming, Kind};
pub use mailbox::{Fetched, Mailbox, MailboxError, Unseen};
pub use outgoing::Outgoing;
pub use transport::{Refusal, SendError, Sent, Transport};
pub use trim::trim;

/// A file that comes or goes with a mail.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// The file's name. In incoming mail it has no folders or control characters.
    pub name: String,
    /// The media type, such as `application/pdf`.
    pub content_type: String,
    /// The decoded content.
    pub bytes: Vec<u8>,
}

/// Why an address or a URL can't be used. It never shows a URL, which may hold a password.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Invalid(String);

/// Marks the mail that we send, so that it is known if it comes back.
const OWN_MAIL_HEADER: &str = "X-Holdline-Mail";

const UNKNOWN_CONTENT_TYPE: &str = "application/octet-stream";

/// The text with one space for each run of white space and control characters.
fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

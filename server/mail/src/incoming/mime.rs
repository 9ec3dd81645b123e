//! Keeping mail-parser within bounds, and getting files from it unchanged.
//!
//! It follows mail attached to mail to any depth, which can overflow the stack. So it is given a
//! copy in which those media types are disguised, at the same length so that offsets still hold.

use std::borrow::Cow;
use std::sync::LazyLock;

use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{Encoding, Message, MessageParser, MessagePart, PartType};
use regex::bytes::Regex;

/// Each part with a boundary that never comes costs a search through the whole mail.
const MAX_PARTS: usize = 500;

const DISGUISES: [(&str, &str); 3] =
    [("rfc822", "rfc~22"), ("global", "glo~al"), ("digest", "dig~st")];

/// The parser allows spaces anywhere in a header's name.
static CONTENT_TYPE: LazyLock<Regex> = LazyLock::new(|| {
    let name: String =
        "content-type".chars().flat_map(|c| [c.to_string(), r"[\s&&[^\n]]*".into()]).collect();
    Regex::new(&format!(r"(?i-u){name}:(.|\n[ \t])*")).expect("the pattern is valid")
});
static NESTING_SUBTYPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i-u)[^\w="-](rfc822|global|digest)([^\w-]|$)"#).expect("the pattern is valid")
});

pub(super) fn disguise(raw: &[u8]) -> Cow<'_, [u8]> {
    let mut disguised = Cow::Borrowed(raw);
    for header in CONTENT_TYPE.find_iter(raw) {
        for subtype in NESTING_SUBTYPE.captures_iter(header.as_bytes()).filter_map(|it| it.get(1)) {
            disguised.to_mut()[header.start() + subtype.start() + 3] = b'~';
        }
    }
    disguised
}

pub(super) fn reveal(text: String) -> String {
    DISGUISES.iter().fold(text, |text, (real, disguise)| text.replace(disguise, real))
}

/// A mail with at least one part. One with too many is left in one piece.
pub(super) fn parse(disguised: &[u8]) -> Message<'_> {
    let parser = MessageParser::new();
    let parsed = match CONTENT_TYPE.find_iter(disguised).nth(MAX_PARTS) {
        None => parser.parse(disguised),
        Some(_) => parser.parse_headers(disguised),
    };
    parsed.filter(|mail| !mail.parts.is_empty()).unwrap_or_else(|| Message {
        parts: vec![MessagePart::default()],
        raw_message: disguised.into(),
        ..Message::default()
    })
}

/// The file as it was sent. The parser's own copy of a text file has been turned into UTF-8.
pub(super) fn file(part: &MessagePart, raw: &[u8]) -> Vec<u8> {
    let encoded = raw.get(part.offset_body as usize..part.offset_end as usize);
    let decoded = encoded.and_then(|encoded| match (part.encoding, &part.body) {
        (Encoding::Base64, PartType::Binary(_) | PartType::InlineBinary(_)) => None,
        (Encoding::Base64, _) => base64_decode(encoded),
        (Encoding::QuotedPrintable, _) => quoted_printable_decode(encoded),
        (Encoding::None, _) => Some(encoded.to_vec()),
    });
    decoded.unwrap_or_else(|| part.contents().to_vec())
}

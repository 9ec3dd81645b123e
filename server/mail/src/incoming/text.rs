//! The plain text of a mail.

use mail_parser::{Message, MessagePart, MimeHeaders, PartType};

use super::html;

pub(super) fn of(mail: &Message) -> String {
    // Some senders put an empty plain part beside the HTML.
    let text = join(mail.text_bodies()).or_else(|| join(mail.html_bodies()));
    text.or_else(|| unparsed_body(mail)).unwrap_or_default()
}

fn join<'a>(parts: impl Iterator<Item = &'a MessagePart<'a>>) -> Option<String> {
    let texts: Vec<_> = parts.filter_map(of_part).filter(|text| !text.trim().is_empty()).collect();
    (!texts.is_empty()).then(|| texts.join("\n"))
}

fn of_part(part: &MessagePart) -> Option<String> {
    let says = |name, value: &str| {
        let found = part.content_type().and_then(|it| it.attribute(name));
        found.is_some_and(|found| found.eq_ignore_ascii_case(value))
    };
    match &part.body {
        PartType::Html(source) => Some(html::to_text(source)),
        PartType::Text(text) if says("format", "flowed") => {
            Some(unflow(text, says("delsp", "yes")))
        }
        PartType::Text(text) => Some(text.replace("\r\n", "\n")),
        _ => None,
    }
}

/// The body as it stands, if it was meant to hold text and no text could be made of it.
fn unparsed_body(mail: &Message) -> Option<String> {
    let root = mail.root_part();
    let is_text_or_parts =
        root.content_type().is_none_or(|it| matches!(it.ctype(), "multipart" | "text"))
            || root.is_encoding_problem;
    let is_attached = root.content_disposition().is_some_and(|it| it.is_attachment());
    if !is_text_or_parts || is_attached || !mail.text_body.is_empty() {
        return None;
    }
    let part = mail.parts.iter().find(|part| part.is_encoding_problem);
    let part = part.or((mail.parts.len() == 1).then_some(root))?;
    // The parser's offset of the body is not set if it stopped at the headers.
    let start = part.headers.last().map_or(part.offset_body, |header| header.offset_end);
    let body = mail.raw_message.get(start as usize..)?.trim_ascii_start();
    Some(String::from_utf8_lossy(body).replace("\r\n", "\n"))
}

/// Joins the lines that the sender's client wrapped, by RFC 3676.
fn unflow(text: &str, delete_space: bool) -> String {
    let mut joined = String::with_capacity(text.len());
    let mut flowing_at_depth = None;
    for line in text.lines() {
        let unquoted = line.trim_start_matches('>');
        let depth = line.len() - unquoted.len();
        let content = unquoted.strip_prefix(' ').unwrap_or(unquoted);
        let opens_signature = content == "-- ";
        if flowing_at_depth == Some(depth) && !opens_signature {
            if delete_space {
                joined.pop();
            }
            joined += content;
        } else {
            if !joined.is_empty() {
                joined.push('\n');
            }
            joined += if depth == 0 { content } else { line };
        }
        flowing_at_depth = (content.ends_with(' ') && !opens_signature).then_some(depth);
    }
    joined
}

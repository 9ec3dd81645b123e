//! Reading a mail system's report: in the fields of RFC 3464 if it has them, or else in prose.

use mail_parser::{Message, MimeHeaders};

use super::{Bounce, Incoming, distinct, headers, usable_id};
use crate::address::{self, Ours};
use crate::one_line;

const MAX_REASON_CHARS: usize = 200;

struct Failure {
    recipients: Vec<String>,
    reason: String,
}

/// The bounce, unless the report is of something else, such as a delay or a delivery.
pub(super) fn read(mail: &Message, incoming: &Incoming, ours: &Ours) -> Option<Bounce> {
    let report_type = mail.content_type().and_then(|it| it.attribute("report-type"));
    if report_type.is_some_and(|it| !it.to_lowercase().contains("delivery-status")) {
        return None;
    }
    let status = mail.parts.iter().find(|part| {
        part.is_content_type("message", "delivery-status")
            || part.is_content_type("message", "global-delivery-status")
    });
    let failure = match status {
        Some(part) => from_fields(&String::from_utf8_lossy(part.contents())),
        None => from_prose(mail, incoming, ours),
    }?;

    // The headers of the mail that bounced may be in any part.
    let parts = mail.parts.iter().map(|part| String::from_utf8_lossy(part.contents()));
    let copy = parts.collect::<Vec<_>>().join("\n");
    let copied_id = regex!(r"(?im)^[ \t>]*message-id:\s*<([^<>\s]+)>").captures(&copy);
    let reply_to = regex!(r"(?im)^[ \t>]*reply-to:.*(\n[ \t].*)*").find(&copy);
    let copied_tokens = ours.tokens_in(reply_to.map_or("", |header| header.as_str()));
    Some(Bounce {
        recipients: failure.recipients,
        reason: one_line(&failure.reason).chars().take(MAX_REASON_CHARS).collect(),
        message_id: copied_id
            .and_then(|found| usable_id(&found[1]))
            .or_else(|| incoming.references.first().cloned()),
        tokens: distinct(copied_tokens.chain(incoming.tokens.iter().cloned())),
    })
}

fn from_fields(status: &str) -> Option<Failure> {
    let unfolded = regex!(r"\r?\n[ \t]+(\S)").replace_all(status, " $1");
    let failed: Vec<_> = regex!(r"\n\s*\n")
        .split(&unfolded)
        .filter(|group| {
            field(group, "Action").is_some_and(|it| it.to_lowercase().starts_with("fail"))
        })
        .collect();
    let first = failed.first()?;
    let diagnostic = field(first, "Diagnostic-Code")
        .map(|code| code.split_once(';').map_or(code, |(_type, text)| text));
    // After forwarding, the address that we know is the original one.
    let named = failed.iter().flat_map(|group| {
        ["Original-Recipient", "Final-Recipient"].into_iter().filter_map(|name| field(group, name))
    });
    Some(Failure {
        recipients: distinct(named.flat_map(address::find_all)),
        reason: diagnostic.or(field(first, "Status")).unwrap_or("delivery failed").to_owned(),
    })
}

fn field<'a>(group: &'a str, name: &str) -> Option<&'a str> {
    let mut fields = group.lines().filter_map(|line| line.split_once(':'));
    fields.find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
}

fn from_prose(mail: &Message, incoming: &Incoming, ours: &Ours) -> Option<Failure> {
    let copy = regex!(
        r"(?im)^(received|return-path|dkim-signature|message-id|from):|^-+ ?original message"
    );
    let notice = copy.split(&incoming.text).next().unwrap_or_default();
    // What follows a colon is the subject of our own mail, which may say anything.
    let label = incoming.subject.split(':').next().unwrap_or_default();
    let own_words = notice.lines().filter(|line| !regex!(r"(?i)^\s*(to|subject):").is_match(line));
    let own_words = own_words.collect::<Vec<_>>().join("\n");

    let is_delay = regex!(r"(?i)delay|warning").is_match(label)
        || regex!(
            r"(?ix) will\s+(keep|continue)\s+(to\s+)?try | will\s+(be\s+retried|retry|try\s+again)
            | attempts\s+will\s+continue | not\s+yet\s+been\s+delivered | (been|is)\s+delayed
            | warning\s+(message\s+)?only | (not|n't)\s+need\s+to\s+resend"
        )
        .is_match(&own_words);
    let failure = regex!(
        r"(?ix) permanent | undeliver | (unable\ to|not\ able\ to|n't\ able\ to)\ deliver | did\ not\ reach
        | (not|n't)\ be\ delivered | failure\ notice | delivery.*(fail|error) | returned\ mail
        | unzustellbar | non\ remis | no\ se\ puede\ entregar | non\ recapitabile | onbestelbaar"
    );
    let code = regex!(r"(?-u:\b)(5[0-5][0-9][ -]|5\.[0-9]\.[0-9]+(?-u:\b))");
    let listed = Vec::from_iter(headers(mail, "X-Failed-Recipients")).join(",");
    let has_failed = !listed.is_empty()
        || failure.is_match(label)
        || failure.is_match(&own_words)
        || code.is_match(&own_words);
    if is_delay || !has_failed {
        return None;
    }

    let named = address::find_all(if listed.is_empty() { &own_words } else { &listed });
    let line_with = |pattern: &regex::Regex| own_words.lines().find(|line| pattern.is_match(line));
    Some(Failure {
        recipients: distinct(named.filter(|it| !ours.is(it) && !it.starts_with("postmaster@"))),
        reason: line_with(code).or(line_with(failure)).unwrap_or(&incoming.subject).to_owned(),
    })
}

//! Telling people from machines. The text alone never decides, since people write about holidays
//! and failed deliveries too.

use mail_parser::{Message, MimeHeaders};

use super::{Incoming, Kind, bounce, headers};
use crate::OWN_MAIL_HEADER;
use crate::address::Ours;

const MACHINE_HEADERS: [&str; 9] = [
    OWN_MAIL_HEADER,
    "List-Id",
    "List-Unsubscribe",
    "X-Autoreply",
    "X-Autorespond",
    "X-Autoresponder",
    "X-Autoreply-From",
    "X-Mail-Autoreply",
    "X-Vacation",
];

pub(super) fn of(mail: &Message, incoming: &Incoming, ours: &Ours) -> Kind {
    if is_report(mail, incoming) {
        bounce::read(mail, incoming, ours).map_or(Kind::Automatic, Kind::Bounce)
    } else if is_marked_automatic(mail)
        || has_automatic_subject(&incoming.subject)
        || ours.is(&incoming.from)
        || regex!(r"^(no|do[-_.]?not)[-_.]?reply[@+-]").is_match(&incoming.from)
    {
        Kind::Automatic
    } else {
        Kind::Person
    }
}

/// Whether a mail system is reporting on some mail.
fn is_report(mail: &Message, incoming: &Incoming) -> bool {
    let has_report_subject = regex!(
        r"(?ix) ^(undeliverable|undelivered\ mail|returned\ mail|failure\ notice|non.?delivery
        | (mail\ )?delivery\ (status|failure|failed|has\ failed|notification|delayed|report)
        | mail\ system\ error | warning:\ (message|could\ not) | delayed\ mail | message\ not\ delivered
        | unzustellbar | non\ remis | no\ se\ puede\ entregar | non\ recapitabile | onbestelbaar)"
    )
    .is_match(&incoming.subject);
    let speaks_like_a_server = || {
        regex!(
            r"(?ix) following\s+(recipient|address)(\(e?s\)|e?s)?(\s+failed|[.:]) | these\s+recipients
            | mail\s+delivery\s+software | this\s+is\s+the\s+(mail\s+system|mailer-daemon|qmail)
            | (?-u:\b)[45][0-9][0-9][\ -]\#?[45]\.[0-9]\.[0-9]"
        )
        .is_match(&incoming.text)
    };
    mail.is_content_type("multipart", "report")
        || has(mail, "X-Failed-Recipients")
        || has(mail, "X-MS-Exchange-Message-Is-Ndr")
        || regex!(r"^(mail(er)?[-_.]?daemon|postmaster)(@|$)").is_match(&incoming.from)
        || has_report_subject && (is_marked_automatic(mail) || speaks_like_a_server())
}

fn is_marked_automatic(mail: &Message) -> bool {
    let keywords = |name| {
        headers(mail, name)
            .map(|value| value.split([' ', ';', '(']).next().unwrap_or_default().to_lowercase())
    };
    let says = |name, values: &[&str]| keywords(name).any(|it| values.contains(&it.as_str()));
    let bulk = ["bulk", "list", "junk", "auto_reply"];
    keywords("Auto-Submitted").any(|it| it != "no")
        || says("Precedence", &bulk)
        || says("X-Precedence", &bulk)
        || says("Return-Path", &["<>"])
        || says("X-Auto-Response-Suppress", &["all"])
        || says("X-Apple-Action", &["vacation"])
        || MACHINE_HEADERS.iter().any(|name| has(mail, name))
}

/// Responders put a label before the subject, where a person's reply has `Re:`.
fn has_automatic_subject(subject: &str) -> bool {
    regex!(
        r"(?ix) ^\[?(auto(matic|mated)?[\ -]?(reply|response|answer) | out\ of\ (the\ )?office\ auto.?reply
        | out\ of\ (the\ )?office(\ reply)? | automatische\ antwort | abwesenheitsnotiz
        | réponse\ automatique | respuesta\ automática | resposta\ automática | risposta\ automatica
        | automatisch\ antwoord | automatiskt?\ svar | autosvar | automaattinen\ vastaus
        | odpowiedź\ automatyczna | automatická\ odpověď | автоматический\ ответ | автоответ
        | 自動応答 | 自動返信 | 自动回复 | 自动答复 | 自動回覆 | 자동\ 회신) \ ?([:：\]]|re:|$)"
    )
    .is_match(subject)
}

fn has(mail: &Message, name: &str) -> bool {
    headers(mail, name).next().is_some()
}

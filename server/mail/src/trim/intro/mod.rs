//! What mail clients write above a quote: an attribution ("On Monday, Ada wrote:"), a banner
//! ("--- Original Message ---") or a block of headers.
//!
//! Every line is tried, so a length or a last character rules out most before a pattern is run.

mod attribution;
mod headers;

use std::borrow::Cow;
use std::ops::Range;

use super::line::{Line, Role, line_end};
use super::words::has_words;

/// As in `De:`.
const MIN_INTRO_BYTES: usize = 3;
const MIN_BANNER_BYTES: usize = 12;
const MIN_GLUED_BYTES: usize = 24;

const ADDRESS: &str = r"[^\s@<>]@[^\s@<>]+\.[a-zA-Z]";
/// With the digits of Arabic, Persian and Indic scripts too.
const TIME: &str = r"\d[:h]\d\d";

pub(super) fn mark(mail: &str, lines: &mut [Line]) {
    let mut headers = headers::Finder::default();
    let mut at = 0;
    while at < lines.len() {
        let text = lines[at].text(mail);
        let mut find = || {
            banner(text)
                .map(|role| (1, role))
                .or_else(|| headers.block_at(mail, lines, at, text))
                .or_else(|| attribution::find(mail, &lines[at..], text))
        };
        match (text.len() >= MIN_INTRO_BYTES).then(&mut find).flatten() {
            Some((count, role)) => {
                lines[at..at + count].iter_mut().for_each(|line| line.role = role);
                at += count;
            }
            None => at += 1,
        }
    }
}

/// Gives each intro a line of its own. Phones drop the line breaks around theirs.
pub(super) fn unglue(mail: &str) -> Cow<'_, str> {
    let (mut unglued, mut copied) = (String::new(), 0);
    let mut at = 0;
    // Each kind that is glued has one of these.
    while let Some(clue) = memchr::memchr2(b'@', b'-', &mail.as_bytes()[at..]) {
        let start = mail[at..at + clue].rfind('\n').map_or(at, |above| at + above + 1);
        let end = line_end(mail, at + clue);
        let line = mail[start..end].trim_end_matches('\r');
        if let Some(intro) = glued_in(line) {
            for cut in
                [intro.start, intro.end].into_iter().filter(|cut| (1..line.len()).contains(cut))
            {
                unglued.extend([&mail[copied..start + cut], "\n"]);
                copied = start + cut;
            }
        }
        at = end;
    }
    if copied == 0 { mail.into() } else { (unglued + &mail[copied..]).into() }
}

/// Where an intro is in a line that has other text too.
fn glued_in(line: &str) -> Option<Range<usize>> {
    if line.len() < MIN_GLUED_BYTES || line.starts_with('>') {
        return None;
    }
    let banner = regex!("(?i)-{4,} ?original message ?-{4,}").find(line).map(|it| it.range());
    let intro = banner.or_else(|| attribution::glued_in(line))?;
    (has_words(&line[..intro.start]) || has_words(&line[intro.end..])).then_some(intro)
}

fn banner(text: &str) -> Option<Role> {
    const FRAME: [char; 5] = ['-', '‐', '*', '_', '='];
    if text.len() < MIN_BANNER_BYTES {
        return None;
    }
    let role = if text.starts_with(FRAME) && text.ends_with(FRAME) {
        Role::Intro
    } else if text.ends_with(':') {
        Role::MaybeIntro
    } else {
        return None;
    };
    let names_a_mail = regex!(
        r"(?ix) ^[-‐*_=\ ]*(begin\ )?((original|forwarded|reply|replied)\ (message|e?-?mail) | ursprüngliche\ nachricht
        | original-?\ ?nachricht | weitergeleitete\ nachricht | (message|e?-?mail|courriel)\ (d.origine|original|transféré)
        | mensaje\ (original|reenviado) | mensagem\ (original|encaminhada) | messaggio\ (originale|inoltrato)
        | missatge\ original | mesaj\ original | (oorspronkelijk|origineel|doorgestuurd)\ bericht
        | (ursprungligt\ |original)meddelande | oprindelig\ meddelelse | opprinnelig\ melding | alkuperäinen\ viesti
        | oryginalna\ wiadomość | wiadomość\ oryginalna | původní\ (zpráva|e-mail) | pôvodná\ správa | eredeti\ üzenet
        | (orijinal|özgün)\ (mesaj|ileti|İleti) | pesan\ asli | (tin\ nhắn|thư)\ gốc | αρχικό\ μήνυμα
        | (исходное|пересылаемое)\ сообщение | (вихідне|оригінальне)\ повідомлення | הודעה\ מקורית | الرسالة\ الأصلية
        | ข้อความดั้งเดิม | 原始邮件 | 原始郵件 | 原始訊息 | 邮件原件 | 回复的原邮件 | 元のメッセージ | 원본\ (메시지|메일|이메일)
        )[-‐*_=:\ ]*$"
    );
    if names_a_mail.is_match(text) {
        return Some(role);
    }
    // A person might head a part of their own so.
    let is_terse = role == Role::Intro && regex!(r"^-{3,} ?Original ?-{3,}$").is_match(text);
    is_terse.then_some(Role::MaybeIntro)
}

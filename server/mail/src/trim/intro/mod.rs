//! What mail clients write above a quote: an attribution ("On Monday, Ada wrote:"), a banner
//! ("--- Original Message ---") or a block of headers.

use std::ops::Range;

use super::line::{Line, Role};

const MAX_INTRO_BYTES: usize = 400;
const MIN_GLUED_BYTES: usize = 24;
/// A client that breaks a line between two short words has filled it at least this far.
const MIN_WRAPPED_BYTES: usize = 60;
const MAX_ATTRIBUTION_LINES: usize = 4;
const MAX_HEADER_LINES: usize = 12;

/// The words that come before the date in an attribution.
const ON: &str = "On|At|Le|Am|Op|El|Il giorno|Il|Em|Den|Dnia|W dniu|Dne|Dňa|Dana|Pe|În|På|Pada|Vào|Στις|На|في|בתאריך|ב-|در|เมื่อ|在|於";
const WROTE: &str = "wrote|writes|a écrit|schrieb|schreef|geschreven|escribió|escreveu|ha scritto|ha escrit\
    |skrev|kirjoitti|napisał|pisze|napsal|napísal|napisao|írta|a scris|yazdı|έγραψε|написал|написав|пишет|пише\
    |menulis|đã viết|كتب|כתב|写道|寫道|書きました|のメール|작성";
const ADDRESS: &str = r"[^\s@<>]@[^\s@<>]+\.[a-zA-Z]";
const MAILBOX: &str = r#"("[^"]*"|[^\s,.!?<>:]+( [^\s,.!?<>:]+){0,4}) ?< ?\S+@\S+ ?>"#;
const NAME: &str = r"\p{Lu}\p{L}*( \p{Lu}\p{L}*){0,3}";
const TIME: &str = "[0-9][:h][0-5][0-9]";
const DATE: &str = "(19|20)[0-9][0-9]|[0-9][./-][0-9]{1,2}[./-][0-9][0-9]";

pub(super) fn mark(lines: &mut [Line]) {
    let mut at = 0;
    while at < lines.len() {
        let after_banner = at > 0 && lines[at - 1].is_intro() && !lines[at - 1].ends_with_colon();
        let found = banner(lines[at].text)
            .map(|role| (1, role))
            .or_else(|| header_block(&lines[at..], after_banner))
            .or_else(|| attribution(&lines[at..]));
        match found {
            Some((count, role)) => {
                lines[at..at + count].iter_mut().for_each(|line| line.role = role);
                at += count;
            }
            None => at += 1,
        }
    }
}

/// Where an intro is in a line that has other text too. Phones drop the line breaks around theirs.
pub(super) fn glued_in(line: &str) -> Option<Range<usize>> {
    if line.len() < MIN_GLUED_BYTES || line.starts_with('>') {
        return None;
    }
    let banner = regex!("(?i)-{4,} ?original message ?-{4,}").find(line).map(|it| it.range());
    let intro = banner.or_else(|| glued_attribution(line))?;
    let has_words = |text: &str| text.contains(char::is_alphanumeric);
    (has_words(&line[..intro.start]) || has_words(&line[intro.end..])).then_some(intro)
}

/// It ends the line, or is set off from the quote by more spaces than a person would type.
fn glued_attribution(line: &str) -> Option<Range<usize>> {
    let address = line.find('@')?;
    let end = address + regex!(r"[:：](\s\s|\s*$)").find(&line[address..])?.end();
    let from = line.ceil_char_boundary(end.saturating_sub(MAX_INTRO_BYTES));
    let openings = regex!(format!("({ON}) ([[:alpha:]]+[.,]* ){{0,2}}[0-9]"));
    let start = from + openings.find_iter(&line[from..end]).last()?.start();
    let text = line[start..end].trim_end();
    let is_certain = regex!(TIME).is_match(text) && dated_attribution(text) == Some(Role::Intro);
    is_certain.then_some(start..end)
}

fn banner(text: &str) -> Option<Role> {
    let is_framed = text.starts_with(['-', '*', '_', '=']) && text.ends_with(['-', '*', '_', '=']);
    let names_a_mail = regex!(
        r"(?ix) ^[-*_=\ ]*(begin\ )?((original|forwarded|reply)\ (message|e?-?mail) | ursprüngliche\ nachricht
        | original-?nachricht | weitergeleitete\ nachricht | (message|mail)\ (d.origine|original|transféré)
        | mensaje\ (original|reenviado) | mensagem\ (original|encaminhada) | messaggio\ (originale|inoltrato)
        | (oorspronkelijk|origineel|doorgestuurd)\ bericht | (ursprungligt\ |original)meddelande
        | oprindelig\ meddelelse | opprinnelig\ melding | alkuperäinen\ viesti | oryginalna\ wiadomość
        | wiadomość\ oryginalna | původní\ (zpráva|e-mail) | (исходное|пересылаемое)\ сообщение
        | 原始邮件 | 原始郵件 | 邮件原件 | 回复的原邮件 | 元のメッセージ | 원본\ 메시지)[-*_=:\ ]*$"
    );
    if is_framed && names_a_mail.is_match(text) {
        Some(Role::Intro)
    } else {
        (text.ends_with(':') && names_a_mail.is_match(text)).then_some(Role::MaybeIntro)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Header {
    From,
    Date,
    Subject,
    Other,
    /// A label that is not known to name a header.
    Unknown,
}

fn header(text: &str) -> Option<Header> {
    let start = &text[..text.floor_char_boundary(32)];
    let (label, _) = start.split_once([':', '：'])?;
    let label = label.trim_matches(|c: char| c == '*' || c.is_whitespace());
    if label.is_empty() || label.contains(|c: char| c.is_ascii_digit() || "<@,".contains(c)) {
        return None;
    }
    Some(match label.to_lowercase().as_str() {
        "from" | "von" | "de" | "da" | "van" | "från" | "fra" | "od" | "от" | "від"
        | "lähettäjä" | "kimden" | "feladó" | "από" | "de la" | "发件人" | "寄件者" | "差出人"
        | "보낸 사람" => Header::From,
        "sent"
        | "date"
        | "gesendet"
        | "datum"
        | "envoyé"
        | "enviado"
        | "enviado el"
        | "enviada em"
        | "fecha"
        | "data"
        | "inviato"
        | "verzonden"
        | "skickat"
        | "sendt"
        | "dato"
        | "wysłano"
        | "odesláno"
        | "отправлено"
        | "дата"
        | "lähetetty"
        | "gönderildi"
        | "发送时间"
        | "日期"
        | "寄件日期"
        | "送信日時"
        | "보낸 날짜" => Header::Date,
        "subject" | "betreff" | "objet" | "asunto" | "assunto" | "oggetto" | "onderwerp"
        | "ämne" | "emne" | "temat" | "předmět" | "тема" | "aihe" | "konu" | "tárgy" | "θέμα"
        | "subiect" | "主题" | "主旨" | "件名" | "제목" => Header::Subject,
        "to" | "cc" | "reply-to" | "importance" | "an" | "à" | "a" | "para" | "aan" | "till"
        | "til" | "do" | "komu" | "кому" | "收件人" | "宛先" | "받는 사람" => {
            Header::Other
        }
        _ => Header::Unknown,
    })
}

/// How many lines at the start are copied headers. A person's "From: Oslo, To: Rome" is not.
fn header_block(lines: &[Line], after_banner: bool) -> Option<(usize, Role)> {
    let first = header(lines[0].text)?;
    let names_a_mailbox = || regex!(format!(r"(<|\[mailto:)\S*{ADDRESS}")).is_match(lines[0].text);
    let may_start = match first {
        Header::From => true,
        Header::Unknown => names_a_mailbox(),
        _ => after_banner,
    };
    if !may_start {
        return None;
    }

    let (mut found, mut count) = (vec![first], 1);
    for (index, line) in lines.iter().enumerate().take(MAX_HEADER_LINES).skip(1) {
        let is_apart = line.blanks_above > 0;
        match header(line.text) {
            _ if line.depth != lines[0].depth => break,
            Some(Header::Unknown) | None if is_apart || index > count => break,
            Some(_) if is_apart && found.contains(&Header::Subject) => break,
            // What follows the subject may be our own text, or an answer typed into it.
            Some(Header::Unknown) if found.contains(&Header::Subject) => break,
            Some(header) => {
                found.push(header);
                count = index + 1;
            }
            // A long header goes on here, if another follows.
            None => {}
        }
    }

    let shows = |pattern: &regex::Regex| lines[..count].iter().any(|it| pattern.is_match(it.text));
    let has = |header| found.contains(&header);
    let is_addressed_and_timed = || shows(regex!(ADDRESS)) && shows(regex!(TIME));
    let is_known = has(Header::From)
        && (after_banner
            || found.len() >= 3
                && (has(Header::Subject) && (has(Header::Date) || shows(regex!(ADDRESS)))
                    || has(Header::Date) && is_addressed_and_timed()));
    if is_known {
        Some((count, Role::Intro))
    } else {
        (found.len() >= 4 && is_addressed_and_timed()).then_some((count, Role::MaybeIntro))
    }
}

/// How many lines at the start are an attribution.
fn attribution(lines: &[Line]) -> Option<(usize, Role)> {
    let lines = &lines[..lines.len().min(MAX_ATTRIBUTION_LINES)];
    if !lines.iter().any(|line| ends_like_attribution(line.text)) {
        return None;
    }
    let alone = read_attribution(lines[0].text).map(|role| (1, role));
    alone.filter(|_| lines[0].ends_with_colon()).or_else(|| wrapped_attribution(lines)).or(alone)
}

/// Only a line that is plainly the first half of an attribution is joined to the next.
fn wrapped_attribution(lines: &[Line]) -> Option<(usize, Role)> {
    let first = &lines[0];
    let is_dated = || regex!(TIME).is_match(first.text) && regex!(DATE).is_match(first.text);
    if first.text.len() > MAX_INTRO_BYTES || !(first.text.contains('<') || is_dated()) {
        return None;
    }
    let mut joined = first.text.to_owned();
    for (index, line) in lines.iter().enumerate().skip(1) {
        let is_apart = line.blanks_above > 0 && !line.text.starts_with('<');
        // The bracket that closes an address looks like a quote mark at the start of a line.
        let is_deeper = line.depth > first.depth;
        let is_in_address = joined.matches('<').count() > joined.matches('>').count();
        let starts_afresh = dated_attribution(line.text).is_some()
            || joined.len() < MIN_WRAPPED_BYTES && named_attribution(line.text).is_some();
        if is_apart || is_deeper && !is_in_address || starts_afresh {
            return None;
        }
        joined += if is_deeper { "> " } else { " " };
        joined += line.text;
        if let Some(role) = read_attribution(&joined).filter(|_| line.ends_with_colon()) {
            return Some((index + 1, role));
        }
    }
    None
}

fn read_attribution(text: &str) -> Option<Role> {
    if text.len() > MAX_INTRO_BYTES || !ends_like_attribution(text) {
        return None;
    }
    dated_attribution(text)
        .or_else(|| named_attribution(text))
        .or_else(|| unusual_attribution(text))
}

fn ends_like_attribution(text: &str) -> bool {
    text.ends_with([':', '：', '>']) || text.ends_with("--") || text.ends_with("wrote")
}

fn starts_with_date(text: &str) -> bool {
    regex!(format!(r"^[- ]*(({ON}) ?([\p{{L}}\p{{M}}-]+[.,،]* ){{0,3}}|\p{{Ll}}+[.,]* )?[0-9]"))
        .is_match(text)
}

/// "On 5 May 2025 at 10:00, Ada <ada@example.org> wrote:". With an address, any language will do.
fn dated_attribution(text: &str) -> Option<Role> {
    if !starts_with_date(text) {
        return None;
    }
    let (has_date, has_time) = (regex!(DATE).is_match(text), regex!(TIME).is_match(text));
    let has_verb = regex!(WROTE).is_match(text);
    let has_address = regex!(ADDRESS).is_match(text);
    let ends_near_address = || regex!(format!(r"{ADDRESS}\S*>[^<>]{{0,30}}[:：]$")).is_match(text);
    if has_verb && (has_date || has_time) {
        Some(if has_address { Role::Intro } else { Role::MaybeIntro })
    } else if has_date && ends_near_address() {
        Some(if has_time { Role::Intro } else { Role::MaybeIntro })
    } else {
        None
    }
}

/// "Ada <ada@example.org> wrote on 5 May 2025:", or only "Ada wrote:".
fn named_attribution(text: &str) -> Option<Role> {
    if regex!(format!(r"^{MAILBOX},? ?(({WROTE})\S* ?|.*({DATE}).*{TIME}.*)[:：]$")).is_match(text)
    {
        return Some(Role::Intro);
    }
    regex!(format!(r"^({MAILBOX}|{NAME}) ({WROTE})(\S*| .*({DATE}).*) ?[:：]$"))
        .is_match(text)
        .then_some(Role::MaybeIntro)
}

/// Rarer forms, which count only above a plain quote.
fn unusual_attribution(text: &str) -> Option<Role> {
    let forms = [
        regex!(format!(r"^(Quoting|Zitat von) {MAILBOX}:$")),
        regex!(format!(r"^[0-9]{{4}}/[0-9]+/[0-9]+,? {MAILBOX}$")),
        regex!(format!(r"^{MAILBOX} .*{TIME}.* >>>$")),
        regex!(format!(r"^({ON}) \p{{L}}+, {NAME} ({WROTE}) ?:$")),
        regex!(format!(r"^({ON}) .*{ADDRESS}.*({WROTE}) ?:$")),
        regex!(format!(r"^({ON}) .*({DATE}).*{TIME}.*<\S+@\S+>:$")),
    ];
    forms.iter().any(|form| form.is_match(text)).then_some(Role::MaybeIntro)
}

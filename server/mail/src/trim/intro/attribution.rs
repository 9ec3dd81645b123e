//! The sentence that says who wrote a quote, such as "On Monday, Ada wrote:".

use std::ops::{Range, RangeInclusive};

use super::{ADDRESS, TIME};
use crate::trim::line::{Line, Role};

const MAX_BYTES: usize = 400;
/// The shortest is like `A wrote:`.
const BYTES: RangeInclusive<usize> = 8..=MAX_BYTES;
/// No client wraps one that is shorter.
const MIN_WRAPPED_BYTES: usize = 36;
/// A client that breaks a line between two short words has filled it at least this far.
const MIN_FILLED_BYTES: usize = 60;
const MAX_LINES: usize = 4;

/// The words that come before the date.
const ON: &str = "On|At|Le|Am|Op|El|Il giorno|Il|Em|Den|Dnia|W dniu|Dne|Dňa|Dana|Pe|În|På|Pada|Noong|Vào|Στις|На\
    |في|בתאריך|ב-|در|เมื่อ|ในวันที่|在|於|In a message dated|V V|Ar";
const WROTE: &str = "wrote|writes|a écrit|schrieb|geschrieben|schreef|geschreven|escribió|escreveu|ha scritto|ha escrit\
    |va escriure|skrev|skrifaði|kirjoitti|kirjutas|rakstīja|rašė|napisał|pisze|napsal|napísal|napisao|napisal|írta\
    |a scris|yazdı|έγραψε|написал|написав|написа|пишет|пише|menulis|sinulat|đã viết|كتب|نوشت|כתב|लिखा|লিখেছেন|เขียนว่า\
    |写道|寫道|書きました|のメール|작성";
/// A name with no more punctuation than a company's has, so that "Yes. Ada <…>" is not one.
const MAILBOX: &str = r#"("[^"]*"|[^\s,.!?<>:]+(\.[a-z]+)?( [^\s,.!?<>:]+){0,4}(,? (Inc|Ltd|LLC|Corp|Co|S\.A|B\.V)\.?)?) ?\(?< ?\S+@\S+ ?>\)?"#;
const NAME: &str = r"\p{Lu}\p{L}*( \p{Lu}\p{L}*){0,3}";
const DATE: &str = r"(19|20|25)[0-9][0-9]|[\d&&[^0-9]]{4}|[0-9][./-][0-9]{1,2}[./-][0-9][0-9]";

/// How many lines at the start, of which the first has the text `first`, are an attribution.
pub(super) fn find(mail: &str, lines: &[Line], first: &str) -> Option<(usize, Role)> {
    let alone = || read(first).map(|role| (1, role));
    if lines[0].ends_with_colon() { alone() } else { wrapped(mail, lines, first).or_else(alone) }
}

/// It ends the line, or is set off from the quote by more spaces than a person would type.
pub(super) fn glued_in(line: &str) -> Option<Range<usize>> {
    fn opening() -> String {
        format!("({ON}) ([[:alpha:]]+[.,]* ){{0,2}}[0-9]")
    }
    let address = line.find('@')?;
    let end = address + regex!(r"[:：](\s\s|\s*$)").find(&line[address..])?.end();
    let from = line.ceil_char_boundary(end.saturating_sub(MAX_BYTES));
    // The greedy `.*` finds where the last opening ends, in one search however many there are.
    let opened = regex!(format!("^.*{}", opening())).find(&line[from..end])?;
    let start = from + regex!(format!("{}$", opening())).find(opened.as_str())?.start();
    let text = line[start..end].trim_end();
    let is_whole_line = start == 0 && end == line.len();
    (!is_whole_line && dated(text) == Some(Role::Intro) && regex!(TIME).is_match(text))
        .then_some(start..end)
}

/// Only a line that is plainly the first half of an attribution is joined to the next.
fn wrapped(mail: &str, lines: &[Line], first: &str) -> Option<(usize, Role)> {
    let count = 1 + lines.iter().take(MAX_LINES).position(Line::ends_with_colon)?;
    let rest = || lines[1..count].iter().map(|line| (line, line.text(mail)));
    let length = first.len() + rest().map(|(_, text)| 1 + text.len()).sum::<usize>();
    let is_dated = || regex!(TIME).is_match(first) && regex!(DATE).is_match(first);
    if !(MIN_WRAPPED_BYTES..=MAX_BYTES).contains(&length) || !(first.contains('<') || is_dated()) {
        return None;
    }
    let mut joined = String::with_capacity(length + count) + first;
    for (line, text) in rest() {
        let is_apart = line.blanks_above > 0 && !text.starts_with('<');
        // The bracket that closes an address looks like a quote mark at the start of a line.
        let is_deeper = line.depth > lines[0].depth;
        let is_in_address = || joined.matches('<').count() > joined.matches('>').count();
        let starts_afresh = || {
            BYTES.contains(&text.len())
                && (dated(text).is_some()
                    || joined.len() < MIN_FILLED_BYTES
                        && named(text).is_some()
                        && !is_bare_date(first))
        };
        if is_apart || is_deeper && !is_in_address() || starts_afresh() {
            return None;
        }
        joined.extend([if is_deeper { "> " } else { " " }, text]);
    }
    read(&joined).map(|role| (count, role))
}

/// Claws and Sylpheed put the `Date` header on a line above the sender.
fn is_bare_date(text: &str) -> bool {
    regex!(r"^On [A-Za-z]{3}, [0-9]+ [A-Za-z]{3} [0-9]{4} [0-9:]{8} [+-][0-9]{4}( \([A-Z]+\))?$")
        .is_match(text)
}

fn read(text: &str) -> Option<Role> {
    let ends_like_one =
        || text.ends_with([':', '：', '>']) || text.ends_with("--") || text.ends_with("wrote");
    if !BYTES.contains(&text.len()) || !ends_like_one() {
        return None;
    }
    dated(text).or_else(|| named(text)).or_else(|| is_unusual(text).then_some(Role::MaybeIntro))
}

/// "On 5 May 2025 at 10:00, Ada <ada@example.org> wrote:". With an address, any language will do.
fn dated(text: &str) -> Option<Role> {
    fn starting_with_date(with_verb: String, without: String) -> String {
        format!(
            r"^[- ]*(({ON}) ?([\p{{L}}\p{{M}}\u{{200c}}-]+[.,،]* ){{0,3}}|\p{{Ll}}+[.,]* )?(\d.*)?(({DATE}|{TIME}).*({with_verb})|({without}).*{ADDRESS}\S*>[^<> ]*( [^<> ]*){{0,3}}[:：]$)"
        )
    }
    if !regex!(starting_with_date(WROTE.into(), DATE.into())).is_match(text) {
        return None;
    }
    let certain = regex!(starting_with_date(
        format!("{ADDRESS}.*({WROTE})|({WROTE}).*{ADDRESS}"),
        format!("({DATE}).*{TIME}|{TIME}.*({DATE})"),
    ));
    Some(if certain.is_match(text) { Role::Intro } else { Role::MaybeIntro })
}

/// "Ada <ada@example.org> wrote on 5 May 2025:", or only "Ada wrote:".
fn named(text: &str) -> Option<Role> {
    let certain = regex!(format!(r"^{MAILBOX},? ?(({WROTE})\S* ?|.*({DATE}).*{TIME}.*)[:：]$"));
    let doubtful = regex!(format!(r"^({MAILBOX}|{NAME}) ({WROTE})(\S*| .*({DATE}).*) ?[:：]$"));
    if text.contains('@') && certain.is_match(text) {
        Some(Role::Intro)
    } else {
        doubtful.is_match(text).then_some(Role::MaybeIntro)
    }
}

/// Rarer forms, which count only above a plain quote.
fn is_unusual(text: &str) -> bool {
    regex!(format!(
        "^({})$",
        [
            format!("(Quoting|Zitat von|Citando|Citeren|Cytowanie) {MAILBOX}:"),
            format!("[0-9]{{4}}/[0-9]+/[0-9]+,? {MAILBOX}"),
            format!("{MAILBOX} .*{TIME}.* >>>"),
            format!("{MAILBOX} ?さんは書きました[:：]"),
            format!(r"({ON}) \p{{L}}+, {NAME} ({WROTE}) ?:"),
            format!("({ON}) .*{ADDRESS}.*({WROTE}) ?:"),
            format!(r"({ON}) .*({DATE}).*{TIME}.*<\S+@\S+>:"),
            // A weekday or a month comes first in Mail.ru, in Tuta, and in scripts with no capitals.
            format!(r"[\p{{L}}\p{{M}}]+[.,،]* \d.*{TIME}.*(( by| von| от) .*{ADDRESS}\S*|{ADDRESS}\S*> .*({WROTE})\S*):"),
            format!(r"\d.*({DATE}).*{TIME} (by|von|de|da|van) \S*{ADDRESS}\S*:"),
        ]
        .join("|")
    ))
    .is_match(text)
}

//! The headers that Outlook and others copy above a quote.

use std::collections::HashMap;
use std::sync::LazyLock;

use foldhash::fast::RandomState;

use super::{ADDRESS, TIME};
use crate::trim::line::{Line, Role};

const MAX_HEADER_LINES: usize = 12;
const MAX_LABEL_BYTES: usize = 48;

bitflags::bitflags! {
    /// What a label names. It is empty for a label that is not known to name a header.
    #[derive(Clone, Copy, PartialEq)]
    struct Header: u8 {
        const FROM = 1;
        const DATE = 1 << 1;
        const SUBJECT = 1 << 2;
        const OTHER = 1 << 3;
    }
}

const LABELS: [(Header, &str); 4] = [
    (
        Header::FROM,
        "From|Von|De|Da|Van|Från|Fra|Od|От|Від|Lähettäjä|Kimden|Gönderen|Feladó|Από|De la|Dari|Từ|מאת|من|จาก\
         |发件人|寄件者|寄件人|差出人|送信元|보낸 사람|보낸사람",
    ),
    (
        Header::DATE,
        "Sent|Date|Gesendet|Datum|Envoyé|Enviado|Enviado el|Enviada em|Enviadas|Fecha|Data|Inviato|Verzonden\
         |Skickat|Sendt|Dato|Wysłano|Wysłane|Odesláno|Отправлено|Надіслано|Дата|Lähetetty|Gönderildi|Elküldve\
         |Στάλθηκε|Trimis|Dikirim|Đã gửi|נשלח|تم الإرسال|ส่ง|发送时间|日期|寄件日期|送信日時|日付|보낸 날짜|날짜",
    ),
    (
        Header::SUBJECT,
        "Subject|Betreff|Objet|Asunto|Assunto|Oggetto|Onderwerp|Ämne|Emne|Temat|Předmět|Тема|Aihe|Konu|Tárgy\
         |Θέμα|Subiect|Subjek|Chủ đề|נושא|الموضوع|ชื่อเรื่อง|主题|主旨|件名|제목",
    ),
    (
        Header::OTHER,
        "To|Cc|Reply-To|Reply-to|Importance|An|À|A|Para|Aan|Till|Til|Do|Komu|Кому|收件人|宛先|받는 사람",
    ),
];

/// The header that a line starts with, if it starts with a label.
fn header(text: &str) -> Option<Header> {
    static KNOWN: LazyLock<HashMap<String, Header, RandomState>> = LazyLock::new(|| {
        let labels =
            LABELS.iter().flat_map(|&(it, all)| all.split('|').map(move |label| (label, it)));
        let cases = |label: &str| [label.into(), label.to_lowercase(), label.to_uppercase()];
        labels.flat_map(|(label, header)| cases(label).map(|label| (label, header))).collect()
    });
    let start = &text[..text.floor_char_boundary(MAX_LABEL_BYTES)];
    let end = start.find(|c| matches!(c, ':' | '：' | '0'..='9' | '<' | '@' | ','))?;
    if !start[end..].starts_with([':', '：']) {
        return None;
    }
    let label = start[..end].trim_matches(|c: char| c == '*' || c.is_whitespace());
    (!label.is_empty()).then(|| KNOWN.get(label).copied().unwrap_or(Header::empty()))
}

#[derive(Default)]
pub(super) struct Finder {
    /// No block starts before this line. Knowing so keeps lines from being read over and over.
    read_until: usize,
}

impl Finder {
    /// How many lines from `at`, whose text is `first`, are copied headers. A person's "From: Oslo,
    /// To: Rome" is not.
    pub fn block_at(
        &mut self,
        mail: &str,
        lines: &[Line],
        at: usize,
        first: &str,
    ) -> Option<(usize, Role)> {
        if at < self.read_until {
            return None;
        }
        let opening = header(first)?;
        let after_banner = at > 0 && lines[at - 1].is_intro() && !lines[at - 1].ends_with_colon();
        let may_start = match opening {
            Header::FROM => true,
            // GMX and its kin put the date first.
            Header::DATE if !after_banner => {
                lines.get(at + 1).is_some_and(|next| header(next.text(mail)) == Some(Header::FROM))
                    && regex!(TIME).is_match(first)
            }
            _ if opening.is_empty() => {
                first.contains('@') && regex!(format!(r"(<|\[mailto:)\S*{ADDRESS}")).is_match(first)
            }
            _ => after_banner,
        };
        if !may_start {
            return None;
        }
        let block = Block::read(mail, &lines[at..], opening);
        if opening == Header::FROM || opening.is_empty() {
            self.read_until = at + block.lines.len();
        }
        block.role(mail, after_banner).map(|role| (block.lines.len(), role))
    }
}

struct Block<'a> {
    lines: &'a [Line],
    /// How many of them start with a label.
    labels: usize,
    headers: Header,
}

impl<'a> Block<'a> {
    fn read(mail: &str, lines: &'a [Line], opening: Header) -> Self {
        let mut block = Self { lines: &lines[..1], labels: 1, headers: opening };
        for (index, line) in lines.iter().enumerate().take(MAX_HEADER_LINES).skip(1) {
            let header = header(line.text(mail));
            let is_known = header.is_some_and(|it| !it.is_empty());
            let is_apart = line.blanks_above > 0;
            // The lines so far were the person's, if the headers plainly start here.
            let starts_afresh = header.is_some_and(|it| {
                it.intersects(block.headers & (Header::FROM | Header::DATE))
                    || it == Header::FROM && (is_apart || opening.is_empty())
            });
            let ends = starts_afresh
                || line.depth != lines[0].depth
                || !is_known && (is_apart || index > block.lines.len())
                // What follows the subject may be our own text, or an answer typed into it.
                || header.is_some() && block.headers.contains(Header::SUBJECT) && (is_apart || !is_known);
            if ends {
                break;
            }
            // With no label, a long header goes on here, if another follows.
            if let Some(header) = header {
                block.lines = &lines[..=index];
                block.labels += 1;
                block.headers |= header;
            }
        }
        block
    }

    fn role(&self, mail: &str, after_banner: bool) -> Option<Role> {
        let texts = || self.lines.iter().map(|line| line.text(mail));
        let is_addressed = || texts().any(|it| it.contains('@') && regex!(ADDRESS).is_match(it));
        let is_addressed_and_timed =
            || is_addressed() && texts().any(|it| regex!(TIME).is_match(it));
        let has = |header| self.headers.contains(header);
        let is_known = has(Header::FROM)
            && (after_banner
                || self.labels >= 3
                    && (has(Header::SUBJECT) && (has(Header::DATE) || is_addressed())
                        || has(Header::DATE) && is_addressed_and_timed()));
        if is_known {
            Some(Role::Intro)
        } else {
            (self.labels >= 4 && is_addressed_and_timed()).then_some(Role::MaybeIntro)
        }
    }
}

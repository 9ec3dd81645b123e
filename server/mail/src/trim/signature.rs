//! What clients add below a person's words: a signature after `-- `, or "Sent from my iPhone".

use std::ops::RangeInclusive;

use super::line::{Line, Role};

const MAX_SIGNATURE_LINES: usize = 10;
const ADVERT_BYTES: RangeInclusive<usize> = 10..=240;

pub(super) fn mark(mail: &str, lines: &mut [Line]) {
    for run in lines.chunk_by_mut(|above, line| above.role == line.role) {
        if run[0].role == Role::Own {
            let mut end = without_trailers(mail, run);
            if let Some(start) = signature_start(mail, &run[..end]) {
                end = without_trailers(mail, &run[..start]);
            }
            run[end..].iter_mut().for_each(|line| line.role = Role::Signature);
        }
    }
}

/// How many lines are left without the rules and adverts at the end.
fn without_trailers(mail: &str, lines: &[Line]) -> usize {
    let is_trailer = |line: &Line| line.is_rule() || is_advert(line.text(mail));
    lines.iter().rposition(|line| !is_trailer(line)).map_or(0, |at| at + 1)
}

/// People also use `--` between their thoughts, so what follows must not read like one.
fn signature_start(mail: &str, lines: &[Line]) -> Option<usize> {
    let is_dashes = |line: &Line| line.is_rule() && line.raw(mail).trim_end() == "--";
    let below = lines.iter().rev().take(MAX_SIGNATURE_LINES + 1).position(is_dashes)?;
    let start = lines.len() - 1 - below;
    let dashes = lines[start];
    let is_set_apart = start == 0 || dashes.blanks_above > 0 || dashes.raw(mail) == "-- ";
    let mut signature = lines[start + 1..].iter().map(|line| line.text(mail)).peekable();
    let opens_with_name = signature.peek().is_some_and(|it| it.starts_with(char::is_alphabetic));
    (is_set_apart && opens_with_name && !signature.any(is_prose)).then_some(start)
}

fn is_prose(text: &str) -> bool {
    let is_plain_word =
        |word: &&str| word.trim_end_matches([',', '.', '?', '!']).chars().all(char::is_lowercase);
    let plain_words = text.split_whitespace().filter(is_plain_word).take(4).count();
    plain_words == 4
        || plain_words >= 1 && text.ends_with(['.', '?', '!'])
        || text.ends_with(['。', '？', '！'])
        || regex!(r"(?i)^(p\.? ?s|yes|no)([.,:! ]|$)").is_match(text)
}

/// It must name a device or an app, because "Sent with DHL" is an answer. So is "Get the iPhone".
fn is_advert(text: &str) -> bool {
    const PRODUCT: &str = "iphone|ipad|ipod|android|galaxy|samsung|huawei|xperia|pixel|blackberry|outlook\
        |yahoo|aol|gmail|proton ?mail|k-9|thunderbird|airmail|superhuman|windows|smartphone|mobile|mobilgerät\
        |phone|tablet";
    const SENT_FROM: &str = "sent (from|via|with|using)|envoyé (de|depuis|à partir de)|enviado (desde|do|de)\
        |inviato da|(verzonden|verstuurd) (met|vanaf|vanuit)|sendt fra|skickat från|lähetetty|wysłane z\
        |odesláno z|отправлено (с|из)|надіслано з|gesendet (von|mit)|trimis de pe|dikirim dari|στάλθηκε από";
    const FILLER: &str = "my|a|the|all new|mail for|mon|mi|meu|mio|mijn|min|mojego|meinem|моего|το|verizon,?|t-mobile";
    // A model's name may follow, but not the rest of a sentence.
    const MODEL: &str = "(?-i:[A-Z0-9][A-Za-z0-9+-]*)|for|on|with|pour|para|per|voor|für|device|(smart)?phone|app|ios\
        |secure email";
    const GET: &str = "get|télécharger|téléchargez|obtenir|obtener|obter|baixe o|scarica|ottieni|hämta|skaffa|hent\
        |få|hanki|pobierz aplikację|получить|скачайте|获取|取得";
    const FOR_A_PHONE: &str = "(for|für|för|pour|para|per|voor|til|для|dla systemu) (ios|android)";
    const LINK: &str = r"( ?<http[^ ]*>)?";
    let advert = || {
        regex!(format!(
            r"(?i)^\(?({})\.?\)?{LINK}$",
            [
                &format!(
                    r"({SENT_FROM}) (({FILLER}) )*({PRODUCT})( ({MODEL}))*(\. please excuse my brevity)?"
                ),
                &format!("sent from mail{LINK} for windows( 10)?"),
                r"sent with \[proton ?mail\]\([^ ]*\) secure email",
                &format!("(diese nachricht wurde )?von meinem ({PRODUCT}).* gesendet"),
                &format!("({GET}) outlook {FOR_A_PHONE}"),
                &format!("outlook {FOR_A_PHONE}{LINK} ?(herunterladen|beziehen|downloaden|を入手|を取得)"),
                "(发自我的|從我的) ?(iphone|ipad) ?(傳送)?",
                "(iphone|ipad)( ?から送信|['’](umdan|imden) gönderildi)",
                "나의 (iphone|ipad)에서 보냄",
                "yahoo mail: search, organi[sz]e, conquer",
            ]
            .join("|")
        ))
    };
    ADVERT_BYTES.contains(&text.len()) && advert().is_match(text)
}

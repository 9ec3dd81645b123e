//! What clients add below a person's words: a signature after `-- `, or "Sent from my iPhone".

use super::line::{Line, Role};

const MAX_SIGNATURE_LINES: usize = 10;
const MAX_ADVERT_BYTES: usize = 160;

pub(super) fn mark(lines: &mut [Line]) {
    for run in lines.chunk_by_mut(|above, line| above.role == line.role) {
        if run[0].role == Role::Own {
            let mut end = without_trailers(run);
            end = without_trailers(&run[..signature_start(&run[..end]).unwrap_or(end)]);
            run[end..].iter_mut().for_each(|line| line.role = Role::Signature);
        }
    }
}

/// How many lines are left without the rules and adverts at the end.
fn without_trailers(lines: &[Line]) -> usize {
    lines.iter().rposition(|line| !line.is_rule() && !is_advert(line.text)).map_or(0, |at| at + 1)
}

/// People also use `--` between their thoughts, so what follows must not read like one.
fn signature_start(lines: &[Line]) -> Option<usize> {
    let below = lines
        .iter()
        .rev()
        .take(MAX_SIGNATURE_LINES + 1)
        .position(|it| it.raw.trim_end() == "--")?;
    let start = lines.len() - 1 - below;
    let is_set_apart = start == 0 || lines[start].blanks_above > 0 || lines[start].raw == "-- ";
    let signature = &lines[start + 1..];
    let opens_with_name =
        signature.first().is_some_and(|it| it.text.starts_with(char::is_alphabetic));
    (is_set_apart && opens_with_name && !signature.iter().any(|line| is_prose(line.text)))
        .then_some(start)
}

fn is_prose(text: &str) -> bool {
    let is_plain_word =
        |word: &&str| word.trim_end_matches([',', '.', '?', '!']).chars().all(char::is_lowercase);
    let plain_words = text.split_whitespace().filter(is_plain_word).count();
    plain_words >= 4
        || plain_words >= 1 && text.ends_with(['.', '?', '!'])
        || text.ends_with(['。', '？', '！'])
        || regex!(r"(?i)^(p\.? ?s|yes|no)([.,:! ]|$)").is_match(text)
}

/// It must name a device or an app, because "Sent with DHL" is an answer.
fn is_advert(text: &str) -> bool {
    const PRODUCT: &str = "iphone|ipad|ipod|android|galaxy|samsung|huawei|xperia|pixel|blackberry|outlook\
        |yahoo|aol|gmail|proton ?mail|k-9|thunderbird|airmail|windows|smartphone|mobile|mobilgerät|phone|tablet";
    const SENT_FROM: &str = "sent (from|via|with|using)|get|envoyé (de|depuis|à partir de)|télécharger|obtenir\
        |enviado (desde|do|de)|obtener|obter|inviato da|(verzonden|verstuurd) (met|vanaf|vanuit)|sendt fra\
        |skickat från|lähetetty|wysłane z|odesláno z|отправлено (с|из)|gesendet (von|mit)";
    const FILLER: &str =
        "my|a|the|all new|mail for|mon|mi|meu|mio|mijn|min|mojego|meinem|моего|verizon|t-mobile";
    // A model's name may follow, but not the rest of a sentence.
    const MODEL: &str =
        r"(?-i:[A-Z0-9][\w+-]*)|for|on|pour|para|für|device|(smart)?phone|app|ios|secure email";
    let usual = regex!(format!(
        r"(?i)^\(?({SENT_FROM}) (({FILLER}) )*({PRODUCT})( ({MODEL}))*\.?\)?( ?<http\S*>)?$"
    ));
    let german =
        regex!(format!(r"(?i)^(diese nachricht wurde )?von meinem ({PRODUCT}).* gesendet\.?$"));
    let asian =
        regex!("^(发自我的|從我的)? ?(iPhone|iPad) ?(から送信|傳送)$|^发自我的 ?(iPhone|iPad)$");
    text.len() <= MAX_ADVERT_BYTES && [usual, german, asian].iter().any(|form| form.is_match(text))
}

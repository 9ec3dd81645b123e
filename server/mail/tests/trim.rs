//! Finding a person's own words in a reply.

use holdline_mail::{Incoming, trim};
use rand::prelude::*;

const SENT: &str = "Hello,\n\nWe have your order for two chairs. Is it urgent? Reply yes or no\n\n-- \nSupport Team";

const INTROS: [&str; 21] = [
    "On Mon, 5 May 2025 at 10:00, Support <help@example.com> wrote:",
    "On Mon, May 5, 2025 at 10:00\u{202f}AM Support Team <\nhelp+t1@example.com> wrote:",
    "On Mon, May 5, 2025 at 10:00 AM Support Team <help+t1@example.com>\nwrote:",
    "On 5/5/25 10:00, Support wrote:",
    "Support Team wrote:",
    "Quoting Support <help@example.com>:",
    "\u{202b}في الاثنين، 5 مايو 2025 في 10:00 ص Support <help@example.com>:\u{202c}",
    "Am 05.05.25 um 10:00 schrieb Support:",
    "Support <help@example.com> schrieb am Mo., 5. Mai 2025,\n10:00:",
    "Le lun. 5 mai 2025 à 10:00, Support <help@example.com> a\nécrit\u{a0}:",
    "El 5 may 2025, a las 10:00, Support <help@example.com> escribió:",
    "пн, 5 мая 2025 г. в 10:00, Support <help@example.com>:",
    "2025年5月5日(月) 10:00 Support <help@example.com>:",
    "Support <help@example.com> 于2025年5月5日周一 10:00写道：",
    "Support <help@example.com>, 5 May 2025 Pzt, 10:00 tarihinde şunu yazdı:",
    "---- On Mon, 05 May 2025 10:00:00 +0100 Support <help@example.com> wrote ---",
    "-----Original Message-----",
    "________________________________\nFrom: Support <help@example.com>\nSent: 05 May 2025 10:00\nTo: Ada\nSubject: Your order",
    "-------- Original message --------\nFrom: Support <help@example.com>\nDate: 05/05/2025 10:00",
    "De\u{a0}: Support <help@example.com>\nEnvoyé\u{a0}: lundi 5 mai 2025 10:00\nÀ\u{a0}: Ada\nObjet\u{a0}: Commande",
    "Saatja: Support <help@example.com>\nSaadetud: 5. mai 2025 10:00\nAdressaat: Ada\nTeema: Tellimus",
];

/// What more clients write, in more languages.
const MORE_INTROS: [&str; 28] = [
    "Gesendet: Montag, 05. Mai 2025 um 10:00 Uhr\nVon: \"Support\" <help@example.com>\nAn: ada@example.org\nBetreff: Stühle",
    "מאת: Support <help@example.com>\nנשלח: יום שני 05 מאי 2025 10:00\nאל: Ada\nנושא: הזמנה",
    "发件人： Support\n发送时间： 2025-05-05 10:00\n收件人： Ada\n主题： 订单",
    "*From:* Support <help@example.com>\n*Sent:* Monday, May 5, 2025 10:00 AM\n*To:* Ada\n*Subject:* Order",
    "‐‐‐‐‐‐‐ Original Message ‐‐‐‐‐‐‐\nOn Monday, May 5th, 2025 at 10:00 AM, Support <help@example.com> wrote:",
    "------------------ Original ------------------\nFrom: Support <help@example.com>\nDate: Mon, May 5, 2025 10:00 AM\nTo: Ada\nSubject: Order",
    "---- Replied Message ----",
    "--------- 원본 메일 ---------",
    "-------- Αρχικό μήνυμα --------",
    "May 5, 2025, 10:00 by help@example.com:",
    "5. Mai 2025, 10:00 von help@example.com:",
    "Понедельник, 5 мая 2025, 10:00 +03:00 от Support <help@example.com>:",
    "05.05.2025, 10:00, \"Support\" <help@example.com>:",
    "In a message dated 5/5/2025 10:00:00 AM Eastern Time, help@example.com writes:",
    "Support <help@example.com> hat am 05.05.2025 10:00 CEST geschrieben:",
    "Acme, Inc. <help@example.com> schrieb am Mo., 5. Mai 2025, 10:00:",
    "* Support <help@example.com> [2025-05-05 10:00]:",
    "Support <help@example.com> ezt írta (időpont: 2025. máj. 5., H, 10:00):",
    "Kontakt Support (<help@example.com>) kirjutas kuupäeval E, 5. mai 2025 kell 10:00:",
    "ma 5. toukok. 2025 klo 10.00 Support (help@example.com) kirjoitti:",
    "V V pon., 5. maj 2025 ob 10:00 je oseba Support <help@example.com> napisala:",
    "Noong Lun, May 5, 2025 nang 10:00 AM, sinulat ni Support <help@example.com> ang:",
    "सोम, 5 मई 2025 को 10:00 am बजे को Support <help@example.com> ने लिखा:",
    "ในวันที่ จ. 5 พ.ค. 2568 เวลา 10:00 Support <help@example.com> เขียนว่า:",
    "\u{202b}در تاریخ دوشنبه ۵ مهٔ ۲۰۲۵، ۱۰:۰۰ Support <help@example.com> نوشت:\u{202c}",
    "2025년 5월 5일 (월) 오전 10:00, Support <help@example.com>님이 작성:",
    "Support <help@example.com> さんは書きました:",
    "On Mon, 5 May 2025 10:00:00 +0100\nSupport <help@example.com> wrote:",
];

fn intros() -> impl Iterator<Item = &'static str> {
    INTROS.into_iter().chain(MORE_INTROS)
}

fn quote(text: &str, mark: &str, width: usize) -> String {
    let mut quoted = String::new();
    for line in text.lines() {
        let mut row = String::new();
        for word in line.split_inclusive(' ') {
            if !row.is_empty() && row.len() + word.len() > width {
                quoted += &format!("{mark}{}\n", std::mem::take(&mut row));
            }
            row += word;
        }
        quoted += &format!("{mark}{row}\n");
    }
    quoted
}

#[test]
fn an_answer_above_or_below_any_clients_quote_is_all_that_is_left() {
    for intro in intros().chain([""]) {
        for (mark, width) in [("> ", 80), (">", 20), ("", 80), ("", 12)] {
            let quoted = format!("{intro}\n\n{}", quote(SENT, mark, width));
            for mail in
                [format!("No\n\n{quoted}"), format!("No\n{quoted}"), format!("{quoted}\nNo")]
            {
                assert_eq!(trim(&mail, &["An older mail", SENT]), "No", "in:\n{mail}");
            }
        }
    }
}

#[test]
fn a_marked_quote_of_a_mail_that_we_never_sent_is_cut() {
    for intro in intros() {
        assert_eq!(trim(&format!("No\n\n{intro}\n> Lunch?"), &[SENT]), "No", "below {intro}");
    }
}

#[test]
fn a_short_question_is_cut_however_it_is_quoted() {
    for quoted in
        ["> Reply yes or no", "Reply yes or no", "Reply yes\nor\nno", "> Reply yes or\nno"]
    {
        assert_eq!(trim(&format!("No\n\n{quoted}"), &["Reply yes or no"]), "No", "{quoted}");
    }
    assert_eq!(trim("> Reply yes or no\nNo", &[SENT]), "No");
}

#[test]
fn an_intro_on_the_answers_own_line_is_cut() {
    for intro in [INTROS[0], "-------- Original message --------"] {
        assert_eq!(trim(&format!("No{intro}\n{SENT}"), &[SENT]), "No");
    }
}

#[test]
fn a_quote_on_the_intros_own_line_is_cut() {
    for intro in [
        "  On Mon, 5 May 2025 at 10:00, Support<help@example.com> wrote:   ",
        "-------- Original message --------From: Support <help@example.com> Subject: Order ",
        ">>> Support <help@example.com> 5/5/2025 10:00 AM >>>\n",
    ] {
        assert_eq!(trim(&format!("No\n{intro}Reply yes or no"), &["Reply yes or no"]), "No");
    }
}

#[test]
fn a_date_or_an_address_just_above_a_quote_stays() {
    for words in ["5 May 2025 at 10:00 works", "5 May 2025, with Bo <bo@example.org>"] {
        for intro in ["", "Support <help@example.com> wrote:\n"] {
            assert_eq!(trim(&format!("{words}\n{intro}> Is it urgent?"), &[SENT]), words);
        }
    }
}

#[test]
fn a_labelled_answer_just_above_copied_headers_stays() {
    let headers = INTROS[17].trim_start_matches(['_', '\n']);
    for words in ["Contact: Bo <bo@example.org>", "Date: 6 May at 11:00", "From: Oslo"] {
        for gap in ["\n", "\n\n"] {
            assert_eq!(trim(&format!("{words}{gap}{headers}\n\n{SENT}"), &[SENT]), words);
        }
    }
}

#[test]
fn answers_between_quotes_stay() {
    let sent = ["Which colour?\nHow many?\nAnything else?"];
    for mark in ["> ", ""] {
        let mail = format!(
            "Hi\n{}\n{mark}Which colour?\nRed\n{mark}How many?\n\n>100\n{mark}Anything else?\n👍",
            INTROS[0]
        );
        let words = trim(&mail, &sent);
        assert_eq!(words, "Hi\n\nRed\n\n>100\n\n👍");
    }
}

#[test]
fn words_typed_into_the_quote_stay() {
    let mail = format!("Done\n\n{}\n> Name: Ada\n> Colour?\n> Red\n> Thanks", INTROS[0]);
    assert_eq!(trim(&mail, &["Name:\nColour?\nThanks"]), "Done\n\nName: Ada\n\nRed");
}

#[test]
fn an_answer_that_repeats_one_of_our_options_stays() {
    let sent = "Hello,\nWhere to?\nShip it to the old address\nCollect";
    for answer in ["Hello,\nShip it to the old address", "Thanks\nCollect"] {
        assert_eq!(trim(answer, &[sent]), answer);
        assert_eq!(trim(&format!("{answer}\n\n{sent}"), &[sent]), answer);
        assert_eq!(trim(&format!("{}\n\n{sent}\n\n{answer}", INTROS[15]), &[sent]), answer);
    }
}

#[test]
fn our_link_is_known_after_a_scanner_has_wrapped_it() {
    let sent = "Use this form:\nhttps://desk.example.com/f/1\nor write to help@example.com";
    let copy = "Use this form:\nhttps://scan.example.net/?url=https%3A%2F%2Fdesk.example.com%2Ff%2F1&id=7\n\
                or write to help@example.com<mailto:help@example.com>";
    assert_eq!(
        trim(&format!("No\n\n{}\n\nCAUTION: external\n\n{copy}", INTROS[15]), &[sent]),
        "No"
    );
}

#[test]
fn what_only_looks_like_a_quote_or_a_signature_stays() {
    for words in [
        "My trip\nFrom: Oslo\nTo: Rome\nDate: 5 May 2025",
        "On 5 May 2025 at 10:00 my manager wrote:\nbuy it\n\nSo yes.",
        "It prints\n\n> disk full",
        "Staff\n>100",
        "Yes\n\n--\n42",
        "The blue one\n\n--\nOn second thoughts, make it red.",
        "Yes\n\n-- \nAda\nPS not before June",
        "Yes\nGet the iPhone 15",
        "My draft\n\n--- Original ---\nDear all",
        "It has left.\nSent with DHL",
        "You have the code.\nSent from my phone last night",
        "Is this real:\nFrom: Bank <bank@example.net>\nDate: today\nSubject: Prize\n\nPay us.\n\nShould I?",
        "| size | count |\n| L | 2 |",
    ] {
        assert_eq!(trim(words, &[SENT]), words);
        let mail = format!("{words}\n\n{}\n{}", INTROS[0], quote(SENT, "> ", 70));
        assert_eq!(trim(&mail, &[SENT]), words);
    }
}

#[test]
fn signatures_and_adverts_are_cut() {
    for below in [
        "-- \nAda\nExample Ltd",
        "Sent from my iPhone",
        "Get Outlook for iOS<https://example.net>",
        "Von meinem iPad gesendet",
        "Sent from Mail<https://example.net> for Windows",
        "Sent with [Proton Mail](https://example.net/) secure email.",
        "-- \nSent from my Android device with K-9 Mail. Please excuse my brevity.",
        "Outlook für Android<https://example.net> herunterladen",
        "Scarica Outlook per iOS",
        "iPhoneから送信",
        "发自我的iPhone",
        "나의 iPhone에서 보냄",
        "iPhone’umdan gönderildi",
    ] {
        assert_eq!(trim(&format!("No\n\n{below}"), &[SENT]), "No");
    }
}

#[test]
fn a_mail_is_never_trimmed_to_nothing() {
    for mail in ["> Reply yes or no", "Sent from my iPhone", "---", INTROS[0], SENT] {
        assert_eq!(trim(mail, &[SENT]), mail);
    }
}

#[test]
fn html_only_replies_are_trimmed() {
    let ours = SENT.replace('\n', "<br>");
    let wrote = "On Mon, 5 May 2025 at 10:00, Support &lt;<a href=\"mailto:help@example.com\">help@example.com</a>&gt; wrote:";
    let headers = "<b>From:</b> Support &lt;help@example.com&gt;<br>\n<b>Sent:</b> 5 May 2025 10:00<br><b>To:</b> Ada<br><b>Subject:</b> Order";
    for html in [
        format!(
            "<div>No</div><br><div class=gmail_quote><div>{wrote}<br></div><blockquote>{ours}</blockquote></div>"
        ),
        format!(
            "No<div>Sent from my iPhone</div><blockquote type=cite>{wrote}<br></blockquote><blockquote type=cite>{ours}</blockquote>"
        ),
        format!(
            "<head><title>Re</title><style>p>a{{}}</style></head><p>No&nbsp;</p><hr><div>{headers}</div><p>{ours}</p>"
        ),
        format!("<div>{wrote}</div><blockquote><pre>{SENT}</pre></blockquote><p>No</p>"),
        format!("<div>No</div><div class=yahoo_quoted><div>{wrote}</div><div>{ours}</div></div>"),
    ] {
        let mail = Incoming::parse(
            format!("Content-Type: text/html\n\n{html}").as_bytes(),
            "help@example.com",
        );
        assert_eq!(trim(&mail.text, &[SENT]), "No", "in:\n{}", mail.text);
    }
}

/// Both sides draw on the same few words, so that the person's often look like ours.
#[test]
fn random_replies_keep_exactly_the_persons_words() {
    const WORDS: [&str; 12] =
        ["yes", "No", "reply", "or", "the", "order", "5", "May", "café", "好", "On", "wrote"];
    let rng = &mut StdRng::seed_from_u64(7);
    let sentence = |rng: &mut StdRng, length: std::ops::Range<usize>| {
        let words: Vec<_> =
            (0..rng.random_range(length)).map(|_| *WORDS.choose(rng).unwrap()).collect();
        words.join(" ")
    };
    for _ in 0..2000 {
        let paragraphs =
            ["Dear", "Next", "Last"].map(|start| format!("{start} {}?", sentence(rng, 2..25)));
        let (mark, width) = (*["> ", ">", ""].choose(rng).unwrap(), rng.random_range(25..80));
        let mut own = vec![sentence(rng, 1..6)];
        let mut mail = format!("{}\n\n{}\n", own[0], intros().choose(rng).unwrap());
        for paragraph in &paragraphs {
            mail += &format!("\n{}", quote(paragraph, mark, width));
            if rng.random_bool(0.3) {
                own.push(sentence(rng, 1..6));
                mail += &format!("{}\n", own.last().unwrap());
            }
        }
        assert_eq!(trim(&mail, &[paragraphs.join("\n\n")]), own.join("\n\n"), "in:\n{mail}");
    }
}

#[test]
fn any_jumble_of_quoting_gives_some_of_its_own_characters_in_order() {
    let marks =
        ["\n", "\n\n", "\r\n", "> ", "|", "-- ", "--", ":", "：", "<", "\u{202b}", " ", "é", "好"];
    let links = ["a<tel:1>", "https://a.test/?url=%ff&b", "?url=", "Sent from my iPhone"];
    let pieces = Vec::from_iter(intros().chain(SENT.lines()).chain(links).chain(marks.repeat(5)));
    let rng = &mut StdRng::seed_from_u64(11);
    for _ in 0..2000 {
        let mail: String =
            (0..rng.random_range(0..20)).map(|_| *pieces.choose(rng).unwrap()).collect();
        let words = trim(&mail, &[SENT]);
        let mut left = mail.chars();
        assert!(
            words.chars().all(|c| c == '\n' || left.any(|it| it == c)),
            "{words:?} from {mail:?}"
        );
        assert_eq!(words.is_empty(), mail.trim().is_empty(), "{mail:?}");
    }
}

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
    for intro in INTROS.into_iter().chain([""]) {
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
    for intro in INTROS {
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
        let mut mail = format!("{}\n\n{}\n", own[0], INTROS.choose(rng).unwrap());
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

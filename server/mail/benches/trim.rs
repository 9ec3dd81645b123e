//! Times the trimmer on mail of 1 and 10 MB: `cargo bench -p holdline-mail`.

use std::hint::black_box;
use std::time::Instant;

use rand::prelude::*;

const SENT: [&str; 3] = [
    "Hello,\n\nWe have your order for two chairs. Is it urgent? Reply yes or no",
    "A\nB",
    "Это срочно? 急ぎですか",
];
const INTRO: &str = "On Mon, 5 May 2025 at 10:00, Support <help@example.com> wrote:\n";

/// Text that seldom repeats, so that a pattern's cache of states can't flatter it.
fn jumble<'a>(pieces: impl Iterator<Item = &'a str>) -> String {
    let (pieces, rng) = (Vec::from_iter(pieces), &mut StdRng::seed_from_u64(1));
    (0..500_000).filter_map(|_| pieces.choose(rng).copied()).collect()
}

fn main() {
    let marked = format!("No\n\n{INTRO}> {}\n", SENT[0].replace('\n', "\n> "));
    let headers =
        "From: Support <help@example.com>\nSent: 5 May 2025 10:00\nTo: Ada\nSubject: Order\n";
    let unmarked = format!("No\n\n{headers}\n{}\n", SENT[0]);
    let glued = format!("No{INTRO}");
    let jumbled_thread = jumble(marked.split_inclusive([' ', ':']).chain([":\n"; 4]));
    let clues = "1|2025|10:00| |a@b.c|a@b.c>|<|>|@|.|,|Ada|é|я|好|م|ह|wrote| by |:\n1|:\nOn |:\n";
    let jumbled_intros = jumble(clues.split('|'));
    // After the first few, each is the least text that reaches some rule, over and over.
    let shapes = [
        ("prose", "The chairs came on Monday, and one of them has a loose leg.\n"),
        ("marked thread", &marked),
        ("unmarked thread", &unmarked),
        ("jumbled thread", &jumbled_thread),
        ("jumbled intros", &jumbled_intros),
        ("our own words", "We have your order for two chairs.\n"),
        ("one line", "Reply yes or no "),
        ("one word", "я"),
        ("our Russian", "Это срочно? "),
        ("our Japanese", "急ぎですか\n"),
        ("blank lines", "\n"),
        ("one-letter lines", "a\n"),
        ("one-letter echoes", "A\nB\n"),
        ("quote marks", ">"),
        ("empty quotes", ">\n"),
        ("in and out of quotes", "a\n>\n"),
        ("echoes and answers", ">A\nb\n"),
        ("rules", "--\n"),
        ("signatures", "--\nb\n>A\n"),
        ("adverts", "Sent from my iPhone\n"),
        ("colons", ":\n"),
        ("labels", "ab:\n"),
        ("headers", "De:\n"),
        ("header blocks", "De:\nA:\nA:\n"),
        ("addressed labels", "b:<b@c.d\nx\n"),
        ("brackets", "<a>\n<a:\n"),
        ("only intros", INTRO),
        ("glued intros", &glued),
        ("short intros", "A wrote:\n"),
        ("dated lines", "1:00 2025@:\n"),
        ("nearly intros", "On 5 May 2025 at 10:00 <a@b.c> and\nthen:\n"),
        ("nearly wrapped", "a <\nb <\nc <\n2025 10:00 and then it goes on:\n"),
        ("nearly glued", "On 1 On 1 On 1:00 a@b.c:\n"),
        ("links", "a<tel:1>"),
        ("scanned links", "http://a?url=%41 "),
    ];
    println!("{:<22}{:>10}{:>10}", "best of 3", "1 MB", "10 MB");
    for (name, unit) in shapes {
        let [small, large] = [1_000_000, 10_000_000].map(|size| {
            let mail = unit.repeat(size / unit.len() + 1);
            let mail = &mail[..mail.floor_char_boundary(size)];
            let time = |_| {
                let start = Instant::now();
                black_box(holdline_mail::trim(black_box(mail), &SENT));
                start.elapsed()
            };
            (0..3).map(time).min().unwrap_or_default()
        });
        println!("{name:<22}{small:>10.1?}{large:>10.1?}");
    }
}

//! Times the trimmer on mail of 1 and 10 MB: `cargo bench -p holdline-mail`.

use std::hint::black_box;
use std::time::Instant;

const SENT: &str = "Hello,\n\nWe have your order for two chairs. Is it urgent? Reply yes or no";
const INTRO: &str = "On Mon, 5 May 2025 at 10:00, Support <help@example.com> wrote:\n";

fn main() {
    let marked = format!("No\n\n{INTRO}> {}\n", SENT.replace('\n', "\n> "));
    let headers =
        "From: Support <help@example.com>\nSent: 5 May 2025 10:00\nTo: Ada\nSubject: Order\n";
    let unmarked = format!("No\n\n{headers}\n{SENT}\n");
    let shapes = [
        ("prose", "The chairs came on Monday, and one of them has a loose leg.\n"),
        ("marked thread", &marked),
        ("unmarked thread", &unmarked),
        ("our own words", "We have your order for two chairs.\n"),
        ("one line", "Reply yes or no "),
        ("only intros", INTRO),
        ("nearly intros", "On 5 May 2025 at 10:00 <a@b.c> and\nthen:\n"),
        ("quote marks", ">"),
        ("blank lines", "\n"),
        ("one-letter lines", "a\n"),
    ];
    println!("{:<18}{:>10}{:>10}", "best of 3", "1 MB", "10 MB");
    for (name, unit) in shapes {
        let [small, large] = [1_000_000, 10_000_000].map(|size| {
            let mail = unit.repeat(size / unit.len());
            let time = |_| {
                let start = Instant::now();
                black_box(holdline_mail::trim(black_box(&mail), &[SENT]));
                start.elapsed()
            };
            (0..3).map(time).min().unwrap_or_default()
        });
        println!("{name:<18}{small:>10.1?}{large:>10.1?}");
    }
}

//! Deciding which lines are quoted, from their marks, the intros above them and our own words.

use super::line::{Line, Role, Seen};
use super::words::{has_words, words};

/// With no intro and no marks, a shorter copy of a mail of ours could be an answer to it.
const MIN_BARE_COPY_WORDS: usize = 3;

pub(super) fn mark(mail: &str, lines: &mut [Line]) {
    settle_doubtful_intros(lines);
    let first_intro = lines.iter().position(Line::is_intro).unwrap_or(lines.len());
    let (top, rest) = lines.split_at_mut(first_intro);

    // Once our mail has been found in a quote, the same words above it are the person's choice.
    if !top.iter().any(|line| line.is_marked() && line.is_echo()) && !has_echo(rest) {
        mark_bare_copies(mail, top);
    }
    mark_unintroduced(mail, top);

    let mut last_own = top.iter().rfind(|line| line.role == Role::Own).copied();
    let sections = rest.chunk_by_mut(|above, line| above.is_intro() || !line.is_intro());
    for (index, section) in sections.enumerate() {
        let body_start = section.iter().position(|line| !line.is_intro()).unwrap_or(section.len());
        let (intro, body) = section.split_at_mut(body_start);
        if last_own.is_some_and(|line| line.ends_with_colon()) && !has_echo(body) {
            // "Look at this:" makes someone else's mail a part of the answer.
            intro.iter_mut().for_each(|line| line.role = Role::Own);
        } else if body
            .first()
            .is_some_and(|it| it.is_marked() || intro[0].is_marked() && !it.is_echo())
        {
            mark_marked(mail, body, index == 0);
        } else {
            mark_unmarked(body, last_own.is_some());
        }
        last_own = section.iter().rfind(|line| line.role == Role::Own).copied().or(last_own);
    }
}

fn has_echo(lines: &[Line]) -> bool {
    lines.iter().any(Line::is_echo)
}

/// A doubtful intro is one only if a quote plainly follows.
fn settle_doubtful_intros(lines: &mut [Line]) {
    let mut quote_follows = false;
    for line in lines.iter_mut().rev() {
        if line.role == Role::MaybeIntro {
            line.role = if quote_follows || line.is_marked() { Role::Intro } else { Role::Own };
        }
        quote_follows = line.is_intro() || line.is_marked() || line.is_echo();
    }
}

/// With neither an intro nor marks, only a copy from the start of our mail to its end is a quote.
fn mark_bare_copies(mail: &str, lines: &mut [Line]) {
    let mut start = None;
    let mut copied_until = None;
    for at in 0..lines.len() {
        if lines[at].is(Seen::OPENS_OUR_MAIL) {
            start = Some(at);
        }
        if !lines[at].is(Seen::CLOSES_OUR_MAIL) {
            continue;
        }
        // Our signature goes on from a copy that has closed already.
        let Some(from) = start.take().or(copied_until) else { continue };
        let copy = &mut lines[from..=at];
        let echoed =
            copy.iter().filter(|line| line.is_echo()).flat_map(|line| words(line.text(mail)));
        if copied_until == Some(from)
            || echoed.take(MIN_BARE_COPY_WORDS).count() == MIN_BARE_COPY_WORDS
        {
            mark_echoes(copy);
            copied_until = Some(at + 1);
        }
    }
}

/// Marked lines with no intro may be something that the person pasted, so only ours are cut.
fn mark_unintroduced(mail: &str, lines: &mut [Line]) {
    for block in lines.chunk_by_mut(continues_block) {
        if block[0].is_marked() && has_echo(block) {
            let is_bare = |line: &Line| line.text(mail).is_empty() || line.is_rule();
            let ours = block.iter_mut().filter(|line| line.is_echo() || is_bare(line));
            ours.for_each(|line| line.role = Role::OurQuote);
        }
    }
}

/// Whether two lines are both in a marked quote, or both out of it. Wrapping can lose a mark.
fn continues_block(above: &Line, line: &Line) -> bool {
    let is_quoted = |line: &Line| line.is_marked() || line.is(Seen::WRAPS_ECHO);
    line.is(Seen::WRAPS_ECHO) || is_quoted(above) == is_quoted(line)
}

/// Below an intro, marked lines are quoted and the others are the person's.
fn mark_marked(mail: &str, lines: &mut [Line], is_latest_mail: bool) {
    let mut is_led_into = false;
    for block in lines.chunk_by_mut(continues_block) {
        if !block.iter().any(Line::is_marked) {
            is_led_into = block.last().is_some_and(Line::ends_with_colon);
            continue;
        }
        if is_led_into && !has_echo(block) {
            continue;
        }
        let our_depth =
            block.iter().find(|line| line.is(Seen::ECHO | Seen::EXTENDS_ECHO)).map(|it| it.depth);
        let first_echo = block.iter().position(Line::is_echo).unwrap_or(block.len());
        let last_echo = block.iter().rposition(Line::is_echo).unwrap_or(0);
        for (at, line) in block.iter_mut().enumerate() {
            // Other words in the midst of ours were typed into the quote.
            let is_typed_in = is_latest_mail
                && line.depth == 1
                && our_depth == Some(1)
                && (line.is(Seen::EXTENDS_ECHO) || first_echo < at && at < last_echo);
            if line.is_echo() || !has_words(line.text(mail)) {
                line.role = Role::OurQuote;
            } else if is_typed_in {
                line.seen |= Seen::TYPED_IN;
            } else if line.is_marked() {
                line.role = Role::OthersQuote;
            }
        }
    }
}

/// With no marks, only our own words show where the quote ends and an answer starts.
fn mark_unmarked(lines: &mut [Line], has_words_above: bool) {
    let ours_start = lines.iter().position(|line| line.is(Seen::ECHO | Seen::EXTENDS_ECHO));
    let ours_start =
        ours_start.filter(|_| has_echo(lines) || !has_words_above).unwrap_or(lines.len());
    let (others, ours) = lines.split_at_mut(ours_start);
    mark_echoes(ours);
    // Before our words come a gateway's warnings, unless nothing else could be the answer.
    if has_words_above || !ours.is_empty() {
        others.iter_mut().for_each(|line| line.role = Role::OthersQuote);
    }
}

fn mark_echoes(lines: &mut [Line]) {
    let mut echo_follows = false;
    for line in lines.iter_mut().rev() {
        echo_follows = line.is_echo() || echo_follows && line.is_rule();
        if echo_follows {
            line.role = Role::OurQuote;
        }
    }
}

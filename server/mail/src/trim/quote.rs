//! Deciding which lines are quoted, from their marks, the intros above them and our own words.

use super::echo::words;
use super::line::{Line, Role};

/// With no intro and no marks, a shorter copy of a mail of ours could be an answer to it.
const MIN_BARE_COPY_WORDS: usize = 3;

pub(super) fn mark(lines: &mut [Line]) {
    settle_doubtful_intros(lines);
    let first_intro = lines.iter().position(Line::is_intro).unwrap_or(lines.len());
    let (top, rest) = lines.split_at_mut(first_intro);

    // Once our mail has been found in a quote, the same words above it are the person's choice.
    if !top.iter().any(|line| line.is_marked() && line.echo.whole) && !has_echo(rest) {
        mark_bare_copies(top);
    }
    mark_unintroduced(top);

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
            .is_some_and(|it| it.is_marked() || intro[0].is_marked() && !it.echo.whole)
        {
            mark_marked(body, index == 0);
        } else {
            mark_unmarked(body, last_own.is_some());
        }
        last_own = section.iter().rfind(|line| line.role == Role::Own).copied().or(last_own);
    }
}

fn has_echo(lines: &[Line]) -> bool {
    lines.iter().any(|line| line.echo.whole)
}

/// A doubtful intro is one only if a quote plainly follows.
fn settle_doubtful_intros(lines: &mut [Line]) {
    let mut quote_follows = false;
    for line in lines.iter_mut().rev() {
        if line.role == Role::MaybeIntro {
            line.role = if quote_follows || line.is_marked() { Role::Intro } else { Role::Own };
        }
        quote_follows = line.is_intro() || line.is_marked() || line.echo.whole;
    }
}

/// With neither an intro nor marks, only a copy from the start of our mail to its end is a quote.
fn mark_bare_copies(lines: &mut [Line]) {
    let mut start = None;
    let mut copied_until = None;
    for at in 0..lines.len() {
        if lines[at].echo.opens {
            start = Some(at);
        }
        if !lines[at].echo.closes {
            continue;
        }
        // Our signature goes on from a copy that has closed already.
        let Some(from) = start.take().or(copied_until) else { continue };
        let copy = &mut lines[from..=at];
        let echoed = copy.iter().filter(|line| line.echo.whole).flat_map(|line| words(line.text));
        if copied_until == Some(from) || echoed.count() >= MIN_BARE_COPY_WORDS {
            mark_echoes(copy);
            copied_until = Some(at + 1);
        }
    }
}

/// Marked lines with no intro may be something that the person pasted, so only ours are cut.
fn mark_unintroduced(lines: &mut [Line]) {
    for block in lines.chunk_by_mut(continues_block) {
        if block[0].is_marked() && has_echo(block) {
            let is_bare = |line: &Line| line.text.is_empty() || line.is_rule();
            let ours = block.iter_mut().filter(|line| line.echo.whole || is_bare(line));
            ours.for_each(|line| line.role = Role::OurQuote);
        }
    }
}

/// Whether two lines are both in a marked quote, or both out of it. Wrapping can lose a mark.
fn continues_block(above: &Line, line: &Line) -> bool {
    let is_quoted = |line: &Line| line.is_marked() || line.echo.wrapped;
    line.echo.wrapped || is_quoted(above) == is_quoted(line)
}

/// Below an intro, marked lines are quoted and the others are the person's.
fn mark_marked(lines: &mut [Line], is_latest_mail: bool) {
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
            block.iter().find(|line| line.echo.whole || line.echo.extended).map(|it| it.depth);
        let first_echo = block.iter().position(|line| line.echo.whole).unwrap_or(block.len());
        let last_echo = block.iter().rposition(|line| line.echo.whole).unwrap_or(0);
        for (at, line) in block.iter_mut().enumerate() {
            // Other words in the midst of ours were typed into the quote.
            let is_typed_in = is_latest_mail
                && line.depth == 1
                && our_depth == Some(1)
                && (line.echo.extended || first_echo < at && at < last_echo);
            if line.echo.whole || words(line.text).next().is_none() {
                line.role = Role::OurQuote;
            } else if is_typed_in {
                line.raw = line.text;
            } else if line.is_marked() {
                line.role = Role::OthersQuote;
            }
        }
    }
}

/// With no marks, only our own words show where the quote ends and an answer starts.
fn mark_unmarked(lines: &mut [Line], has_words_above: bool) {
    let ours_start = lines.iter().position(|line| line.echo.whole || line.echo.extended);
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
        echo_follows = line.echo.whole || echo_follows && line.is_rule();
        if echo_follows {
            line.role = Role::OurQuote;
        }
    }
}

//! Finding a person's own words among what their mail client added.
//!
//! Each step is one pass over the lines. `intro` finds what introduces a quote, `echo` finds the
//! lines that repeat what we sent, `quote` decides from those two what is quoted, and `signature`
//! looks at what is left. In doubt a line stays.

mod echo;
mod intro;
mod line;
mod quote;
mod signature;
mod words;

use line::{Line, Role, Seen};

/// The person's own words in the text of a mail, given the texts that we `sent` on its thread, each
/// from [`Outgoing::text`](crate::Outgoing::text).
///
/// Quoted mail, the lines that introduce it and signatures are left out. Answers above, below and
/// between quotes stay. The result is empty only if `text` is blank: a mail with nothing but a
/// quote is given whole. It takes time linear in the size of `text` and `sent`, and eight bytes
/// for each line.
pub fn trim(text: &str, sent: &[impl AsRef<str>]) -> String {
    own_words(&intro::unglue(text), sent).unwrap_or_else(|| text.trim().to_owned())
}

fn own_words(mail: &str, sent: &[impl AsRef<str>]) -> Option<String> {
    let mut lines = line::split(mail)?;
    intro::mark(mail, &mut lines);
    echo::mark(mail, &mut lines, sent.iter().map(AsRef::as_ref));
    quote::mark(mail, &mut lines);
    signature::mark(mail, &mut lines);

    join(mail, &lines, |role| role == Role::Own)
        .or_else(|| join(mail, &lines, |role| matches!(role, Role::Signature | Role::OthersQuote)))
}

/// The lines with the wanted roles, and one blank line wherever others were cut.
fn join(mail: &str, lines: &[Line], wanted: impl Fn(Role) -> bool) -> Option<String> {
    let mut text = String::new();
    let mut after_cut = false;
    for line in lines {
        if wanted(line.role) {
            if !text.is_empty() {
                let blanks = if after_cut { 1 } else { line.blanks_above };
                (0..=blanks).for_each(|_| text.push('\n'));
            }
            text += if line.is(Seen::TYPED_IN) { line.text(mail) } else { line.raw(mail) };
        }
        after_cut = !wanted(line.role);
    }
    text.truncate(text.trim_end().len());
    // A space or two before a lone line is a slip, while indented lines are layout.
    if !text.contains('\n') {
        text.drain(..text.len() - text.trim_start().len());
    }
    (!text.is_empty()).then_some(text)
}

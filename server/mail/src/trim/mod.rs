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

use line::{Line, Role};

/// The person's own words in the text of a mail, given the texts that we `sent` on its thread, each
/// from [`Outgoing::text`](crate::Outgoing::text).
///
/// Quoted mail, the lines that introduce it and signatures are left out. Answers above, below and
/// between quotes stay. The result is empty only if `text` is blank: a mail with nothing but a
/// quote is given whole. It takes time linear in the size of `text` and `sent`.
pub fn trim(text: &str, sent: &[impl AsRef<str>]) -> String {
    let mut lines = line::split(text);
    intro::mark(&mut lines);
    echo::mark(&mut lines, sent.iter().map(AsRef::as_ref));
    quote::mark(&mut lines);
    signature::mark(&mut lines);

    join(&lines, |role| role == Role::Own)
        .or_else(|| join(&lines, |role| matches!(role, Role::Signature | Role::OthersQuote)))
        .or_else(|| join(&lines, |_| true))
        .unwrap_or_else(|| text.trim().to_owned())
}

/// The lines with the wanted roles, and one blank line wherever others were cut.
fn join(lines: &[Line], wanted: impl Fn(Role) -> bool) -> Option<String> {
    let mut text = String::new();
    let mut after_cut = false;
    for line in lines {
        if wanted(line.role) {
            if !text.is_empty() {
                let blanks = if after_cut { 1 } else { line.blanks_above.into() };
                text.extend(std::iter::repeat_n('\n', blanks + 1));
            }
            text += line.raw;
        }
        after_cut = !wanted(line.role);
    }
    text.truncate(text.trim_end().len());
    // A space or two before a lone line is a slip, while indented lines are layout.
    if !text.contains('\n') {
        text = text.trim_start().to_owned();
    }
    (!text.is_empty()).then_some(text)
}

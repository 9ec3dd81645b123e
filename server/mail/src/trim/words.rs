//! A text as its words, which are the same however a client has wrapped and marked it.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

/// An FNV-1a hash of each word. Emoji, and scripts that wrap anywhere, have a word per character.
pub(super) fn words(text: &str) -> impl Iterator<Item = u64> {
    let add = |hash: u64, c: char| (hash ^ u64::from(c)).wrapping_mul(0x0100_0000_01b3);
    let mut chars = text.chars();
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let first = chars.find(|&c| !separates(c))?;
            let mut hash = add(0xcbf2_9ce4_8422_2325, first);
            if !stands_alone(first) {
                let mut ahead = chars.clone();
                while let Some(c) = ahead.next().filter(|&c| !separates(c) && !stands_alone(c)) {
                    (hash, chars) = (add(hash, c), ahead.clone());
                }
            }
            Some(hash)
        },
    )
}

pub(super) fn has_words(text: &str) -> bool {
    !text.chars().all(separates)
}

/// Spaces, common punctuation and invisible marks. Unicode's own tables are much slower.
fn separates(c: char) -> bool {
    match c {
        '0'..='9' | 'A'..='Z' | 'a'..='z' | '²' | '³' | '¹' | '¼'..='¾' => false,
        _ => {
            matches!(c, '\0'..='¿' | '\u{2000}'..='\u{206f}' | '\u{3000}' | '\u{fe00}'..='\u{feff}')
        }
    }
}

fn stands_alone(c: char) -> bool {
    c >= '\u{2600}'
}

/// Undoes what is done to links on the way: `text<target>`, and redirects through a scanner.
#[inline]
pub(super) fn without_link_wrappers(text: &str) -> Cow<'_, str> {
    let may_have_link = text.len() >= "a<tel:1>".len() && text.contains(':');
    may_have_link.then(|| unwrap_links(text)).flatten().map_or(text.into(), Cow::Owned)
}

fn unwrap_links(text: &str) -> Option<String> {
    let wrappers = regex!(
        r"\S<(mailto|tel|https?):[^<>\s]+>|https?://[^\s?<]*\?url=[^&\s<][^\s<]*(<[^<>\s]*>)?"
    );
    let (mut plain, mut copied) = (String::new(), 0);
    // Capture groups would be many times slower.
    for found in wrappers.find_iter(text) {
        plain += &text[copied..found.start()];
        let before_target = found.as_str().split('<').next().unwrap_or_default();
        match before_target.split_once('?').and_then(|(_, query)| query.strip_prefix("url=")) {
            Some(query) => {
                let target = query.split('&').next().unwrap_or_default();
                plain += &percent_decode_str(target).decode_utf8_lossy();
            }
            None => plain += before_target,
        }
        copied = found.end();
    }
    (copied > 0).then(|| plain + &text[copied..])
}

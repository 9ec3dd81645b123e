//! Finding the lines that repeat what we sent, however they were wrapped and marked.
//!
//! Our texts are cut into sentences, and those go into a trie of words. A run of lines is an echo
//! if it spells out whole sentences, so "No" is not an echo of "Reply yes or no". Without quote
//! marks a short sentence must also come in its turn, so the answer "No" below our options "Yes"
//! and "No" is not one either.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use percent_encoding::percent_decode_str;

use super::line::Line;

/// A sentence with this many words is unlikely to be written again by chance.
const DISTINCTIVE_WORDS: u32 = 4;

/// A node of the trie. One at which a sentence ends stands for that sentence.
type Node = u32;
/// The trie's root, which also stands for the start and the end of a mail.
const EDGE: Node = 0;

pub(super) fn mark<'a>(lines: &mut [Line], sent: impl Iterator<Item = &'a str>) {
    let ours = Sentences::of(sent);
    if ours.children.is_empty() {
        return;
    }
    let mut reader =
        Reader { ours: &ours, previous: EDGE, quote: 0, last_quoted_in: HashMap::new() };
    let mut at = 0;
    while at < lines.len() {
        if lines[at].is_intro() {
            (reader.previous, reader.quote) = (EDGE, reader.quote + 1);
            at += 1;
        } else {
            at += reader.read(&mut lines[at..]);
        }
    }
}

#[derive(Default)]
struct Sentences {
    children: HashMap<(Node, u64), Node>,
    /// The number of words in each sentence.
    lengths: HashMap<Node, u32>,
    /// Which sentence follows which.
    order: HashSet<(Node, Node)>,
}

impl Sentences {
    fn of<'a>(sent: impl Iterator<Item = &'a str>) -> Self {
        let mut all = Self::default();
        for text in sent {
            let mut previous = EDGE;
            for line in text.lines() {
                if line == "-- " {
                    all.order.insert((previous, EDGE));
                }
                for sentence in regex!(r"[.?!:]\s").split(&without_link_wrappers(line)) {
                    if let Some(sentence) = all.add(sentence) {
                        all.order.insert((previous, sentence));
                        previous = sentence;
                    }
                }
            }
            all.order.insert((previous, EDGE));
        }
        all
    }

    fn add(&mut self, sentence: &str) -> Option<Node> {
        let (mut node, mut length) = (EDGE, 0);
        for word in words(sentence) {
            let unused = self.children.len() as Node + 1;
            node = *self.children.entry((node, word)).or_insert(unused);
            length += 1;
        }
        (node != EDGE).then(|| {
            self.lengths.insert(node, length);
            node
        })
    }

    fn child(&self, node: Node, word: u64) -> Option<Node> {
        self.children.get(&(node, word)).copied()
    }
}

struct Reader<'a> {
    ours: &'a Sentences,
    /// The last sentence that was echoed.
    previous: Node,
    /// Rises with each intro.
    quote: usize,
    last_quoted_in: HashMap<Node, usize>,
}

impl Reader<'_> {
    /// Marks the first lines if they spell out sentences of ours. Gives how many it is done with.
    fn read(&mut self, lines: &mut [Line]) -> usize {
        let is_marked = lines[0].is_marked();
        let (mut node, mut first) = (EDGE, None);
        let mut count = 0;
        'lines: for line in lines.iter().take_while(|line| !line.is_intro()) {
            for word in words(&without_link_wrappers(line.text)) {
                let next = self.ours.child(node, word).or_else(|| {
                    self.accept(node, is_marked).then_some(())?;
                    first.get_or_insert(node);
                    self.ours.child(EDGE, word)
                });
                let Some(next) = next else { break 'lines };
                node = next;
            }
            count += 1;
            if node == EDGE {
                return count;
            }
            if self.accept(node, is_marked) {
                for (index, line) in lines[..count].iter_mut().enumerate() {
                    (line.echo.whole, line.echo.wrapped) = (true, index > 0);
                }
                lines[0].echo.opens = self.ours.order.contains(&(EDGE, first.unwrap_or(node)));
                lines[count - 1].echo.closes = self.ours.order.contains(&(node, EDGE));
                return count;
            }
        }
        lines[0].echo.extended = first.is_some() && count == 0;
        // The line that broke the run may start one of its own. No line is read more than twice.
        count.max(1)
    }

    /// Takes the node as quoted, if it is a sentence that can be expected here.
    fn accept(&mut self, node: Node, is_marked: bool) -> bool {
        let Some(&length) = self.ours.lengths.get(&node) else { return false };
        let follows = |previous| self.ours.order.contains(&(previous, node));
        let is_expected = is_marked
            || follows(self.previous)
            || self.quote == 0 && follows(EDGE)
            || length >= DISTINCTIVE_WORDS && self.last_quoted_in.get(&node) != Some(&self.quote);
        if is_expected {
            self.previous = node;
            self.last_quoted_in.insert(node, self.quote);
        }
        is_expected
    }
}

/// Undoes what is done to links on the way: `text<target>`, and redirects through a scanner.
fn without_link_wrappers(text: &str) -> Cow<'_, str> {
    if !text.contains(':') {
        return text.into();
    }
    regex!(r"(\S)<(?:mailto|tel|https?):[^<>\s]*>|https?://[^\s?<]*\?url=([^&\s<]+)[^\s<]*(?:<[^<>\s]*>)?")
        .replace_all(text, |found: &regex::Captures| match found.get(2) {
            Some(target) => percent_decode_str(target.as_str()).decode_utf8_lossy().into_owned(),
            None => found[1].to_owned(),
        })
}

/// An FNV-1a hash of each word. Emoji, and scripts that wrap anywhere, have a word per character.
pub(super) fn words(text: &str) -> impl Iterator<Item = u64> {
    let stands_alone = |c: char| c >= '\u{2600}' && !('\u{fe00}'..='\u{feff}').contains(&c);
    let is_letter = move |c: &char| c.is_alphanumeric() && !stands_alone(*c);
    let mut chars = text.chars().peekable();
    std::iter::from_fn(move || {
        let first = chars.find(|c| is_letter(c) || stands_alone(*c))?;
        let rest = std::iter::from_fn(|| chars.next_if(|c| !stands_alone(first) && is_letter(c)));
        Some(std::iter::once(first).chain(rest).fold(0xcbf2_9ce4_8422_2325, |hash, c| {
            (hash ^ u64::from(c)).wrapping_mul(0x0100_0000_01b3)
        }))
    })
}

//! Finding the lines that repeat what we sent, however they were wrapped and marked.
//!
//! Our texts are cut into sentences, and those go into a trie of words. A run of lines is an echo
//! if it spells out whole sentences, so "No" is not an echo of "Reply yes or no". Without quote
//! marks a short sentence must also come in its turn, so the answer "No" below our options "Yes"
//! and "No" is not one either.

use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;

use super::line::{Line, Seen};
use super::words::{without_link_wrappers, words};

/// A sentence with this many words is unlikely to be written again by chance.
const DISTINCTIVE_WORDS: usize = 4;

/// A node of the trie. One at which a sentence ends stands for that sentence.
type Node = usize;
/// The trie's root, which also stands for the start of a mail.
const ROOT: Node = 0;

pub(super) fn mark<'a>(mail: &str, lines: &mut [Line], sent: impl Iterator<Item = &'a str>) {
    let ours = Sentences::of(sent);
    if ours.children.is_empty() {
        return;
    }
    let last_quoted_in = vec![None; ours.ends.len()];
    let mut reader = Reader { mail, ours: &ours, previous: ROOT, quote: 0, last_quoted_in };
    let mut at = 0;
    while at < lines.len() {
        if lines[at].is_intro() {
            (reader.previous, reader.quote) = (ROOT, reader.quote + 1);
            at += 1;
        } else {
            at += reader.read(&mut lines[at..]);
        }
    }
}

struct Sentences {
    children: HashMap<(Node, u64), Node, RandomState>,
    /// For each node, the sentence that ends there.
    ends: Vec<Option<Sentence>>,
    /// Which sentence follows which.
    order: HashSet<(Node, Node), RandomState>,
}

#[derive(Clone, Copy, Default)]
struct Sentence {
    is_distinctive: bool,
    opens_mail: bool,
    closes_mail: bool,
}

impl Sentences {
    fn of<'a>(sent: impl Iterator<Item = &'a str>) -> Self {
        let mut all =
            Self { children: HashMap::default(), ends: vec![None], order: HashSet::default() };
        for text in sent {
            let mut previous = ROOT;
            for line in text.lines() {
                if line == "-- " {
                    all.close_mail(previous);
                }
                for sentence in regex!(r"[.?!:]\s").split(&without_link_wrappers(line)) {
                    previous = all.add(sentence, previous).unwrap_or(previous);
                }
            }
            all.close_mail(previous);
        }
        all
    }

    fn add(&mut self, text: &str, previous: Node) -> Option<Node> {
        let (mut node, mut length) = (ROOT, 0);
        for word in words(text) {
            node = *self.children.entry((node, word)).or_insert_with(|| {
                self.ends.push(None);
                self.ends.len() - 1
            });
            length += 1;
        }
        (node != ROOT).then(|| {
            let sentence = self.ends[node].get_or_insert_default();
            sentence.is_distinctive = length >= DISTINCTIVE_WORDS;
            sentence.opens_mail |= previous == ROOT;
            self.order.insert((previous, node));
            node
        })
    }

    fn close_mail(&mut self, last: Node) {
        if let Some(sentence) = &mut self.ends[last] {
            sentence.closes_mail = true;
        }
    }

    fn child(&self, node: Node, word: u64) -> Option<Node> {
        self.children.get(&(node, word)).copied()
    }
}

struct Reader<'a> {
    mail: &'a str,
    ours: &'a Sentences,
    /// The last sentence that was echoed.
    previous: Node,
    /// Rises with each intro.
    quote: usize,
    last_quoted_in: Vec<Option<usize>>,
}

impl Reader<'_> {
    /// Marks the first lines if they spell out sentences of ours. Gives how many it is done with.
    fn read(&mut self, lines: &mut [Line]) -> usize {
        let is_marked = lines[0].is_marked();
        let (mut node, mut first) = (ROOT, None);
        let mut count = 0;
        'lines: for line in lines.iter().take_while(|line| !line.is_intro()) {
            for word in words(&without_link_wrappers(line.text(self.mail))) {
                let next = self.ours.child(node, word).or_else(|| {
                    first.get_or_insert(self.accept(node, is_marked)?);
                    self.ours.child(ROOT, word)
                });
                let Some(next) = next else { break 'lines };
                node = next;
            }
            count += 1;
            if node == ROOT {
                return count;
            }
            if let Some(last) = self.accept(node, is_marked) {
                lines[0].seen |= Seen::ECHO;
                for line in &mut lines[1..count] {
                    line.seen |= Seen::ECHO | Seen::WRAPS_ECHO;
                }
                lines[0].seen.set(Seen::OPENS_OUR_MAIL, first.unwrap_or(last).opens_mail);
                lines[count - 1].seen.set(Seen::CLOSES_OUR_MAIL, last.closes_mail);
                return count;
            }
        }
        lines[0].seen.set(Seen::EXTENDS_ECHO, first.is_some() && count == 0);
        // The line that broke the run may start one of its own. No line is read more than twice.
        count.max(1)
    }

    /// Takes the node as quoted, if it is a sentence that can be expected here.
    fn accept(&mut self, node: Node, is_marked: bool) -> Option<Sentence> {
        let sentence = self.ours.ends[node]?;
        let is_expected = is_marked
            || self.quote == 0 && sentence.opens_mail
            || sentence.is_distinctive && self.last_quoted_in[node] != Some(self.quote)
            || self.ours.order.contains(&(self.previous, node));
        is_expected.then(|| {
            self.previous = node;
            self.last_quoted_in[node] = Some(self.quote);
            sentence
        })
    }
}

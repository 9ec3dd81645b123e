//! HTML as the plain text that a mail client would send beside it.

use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

/// Deeper quotes get no more marks, so that the text can't outgrow its source by much.
const MAX_QUOTE_MARKS: usize = 8;

pub(super) fn to_text(html: &str) -> String {
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    let mut page = Page::default();
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::StartTag(tag) => page.open(&tag),
            Token::EndTag(tag) => page.close(&tag.name),
            Token::String(text) if !page.hidden => page.write(&String::from_utf8_lossy(&text)),
            _ => {}
        }
    }
    page.text
}

#[derive(Default)]
struct Page {
    text: String,
    /// Line breaks and a space that are written only if more text follows.
    owed_breaks: usize,
    owed_space: bool,
    quote_depth: usize,
    preformatted: bool,
    hidden: bool,
    /// The open link's target, and where its text starts.
    link: Option<(String, usize)>,
}

impl Page {
    fn open(&mut self, tag: &StartTag<()>) {
        self.separate(&tag.name);
        match tag.name.as_slice() {
            b"br" => self.owed_breaks += 1,
            b"blockquote" => self.quote_depth += 1,
            b"pre" => self.preformatted = true,
            b"script" | b"style" | b"title" => self.hidden = true,
            b"li" => self.write("- "),
            b"hr" => {
                self.write("________");
                self.separate(b"hr");
            }
            b"a" => {
                let target = tag.attributes.get(b"href".as_slice());
                self.link = target.map(|it| (String::from_utf8_lossy(it).into(), self.text.len()));
            }
            _ => {}
        }
    }

    fn close(&mut self, name: &[u8]) {
        self.separate(name);
        match name {
            b"blockquote" => self.quote_depth = self.quote_depth.saturating_sub(1),
            b"pre" => self.preformatted = false,
            b"script" | b"style" | b"title" => self.hidden = false,
            b"a" => self.close_link(),
            _ => {}
        }
    }

    /// Adds the target of a link whose text doesn't show it, in the way that Outlook does.
    fn close_link(&mut self) {
        let Some((target, start)) = self.link.take() else { return };
        let label = self.text[start..].trim_start_matches(['\n', '>', ' ']);
        let shown = |url: &str| url.rsplit("://").next().map(|it| it.trim_matches('/').to_owned());
        if target.starts_with("http") && !label.is_empty() && shown(label) != shown(&target) {
            self.text += &format!("<{}>", crate::one_line(&target));
        }
    }

    fn separate(&mut self, name: &[u8]) {
        match name {
            b"p" | b"h1" | b"h2" | b"h3" | b"h4" | b"h5" | b"h6" => {
                self.owed_breaks = self.owed_breaks.max(2);
            }
            b"div" | b"blockquote" | b"pre" | b"hr" | b"table" | b"tr" | b"ul" | b"ol" | b"li"
            | b"dt" | b"dd" | b"section" | b"article" | b"header" | b"footer" | b"address" => {
                self.owed_breaks = self.owed_breaks.max(1);
            }
            b"td" | b"th" => self.owed_space = true,
            _ => {}
        }
    }

    fn write(&mut self, text: &str) {
        for c in text.chars() {
            match c {
                '\n' if self.preformatted => self.owed_breaks += 1,
                '\u{feff}' | '\u{200b}' => {}
                _ if c.is_whitespace() && !self.preformatted => self.owed_space = true,
                _ => self.put(c),
            }
        }
    }

    fn put(&mut self, c: char) {
        if self.owed_breaks > 0 || self.text.is_empty() {
            if !self.text.is_empty() {
                self.text += &"\n\n"[..self.owed_breaks.min(2)];
            }
            self.text += &"> ".repeat(self.quote_depth.min(MAX_QUOTE_MARKS));
        } else if self.owed_space {
            self.text.push(' ');
        }
        (self.owed_breaks, self.owed_space) = (0, false);
        self.text.push(c);
    }
}

//! The native half of `URL`, `Buffer`, `TextDecoder` and `crypto`, whose other half is in
//! `prelude/web/`.
//!
//! These are pure functions, so they need no journal and can run wherever the script does. Each
//! takes time in step with its arguments, which had to fit in the sandbox. Input that a function
//! can't accept gets [`Answer::Nothing`], and the prelude throws what Node would.

mod codec;
mod decoder;
mod hash;
mod url;

use crate::bridge::{Answer, malformed, text};
use crate::{Failure, Limits};

pub fn answer(request: &[&[u8]], limits: Limits) -> Result<Answer, Failure> {
    let size: usize = request.iter().map(|field| field.len()).sum();
    if size.saturating_mul(growth(request)) > limits.memory {
        return Err(limits.out_of_memory());
    }
    let answer = match *request {
        [b"toBytes", encoding, string] => {
            codec::to_bytes(encoding, text(string)?).map(Answer::Bytes)
        }
        [b"toText", encoding, bytes] => codec::to_text(encoding, bytes).map(Answer::Text),
        [b"atob", string] => codec::strict_base64(string).map(Answer::Bytes),
        [b"find", direction, haystack, needle] => {
            let find =
                if direction == b"last" { memchr::memmem::rfind } else { memchr::memmem::find };
            find(haystack, needle).map(|at| Answer::Text(at.to_string()))
        }
        [b"encodingName", label] => decoder::name(label).map(Answer::Text),
        [b"decode", label, bytes, fatal, stream] => {
            decoder::decode(label, bytes, fatal == b"true", stream == b"true").map(Answer::Text)
        }
        [b"hash", algorithm, data] => hash::digest(algorithm, None, data).map(Answer::Bytes),
        [b"hash", algorithm, data, key] => {
            hash::digest(algorithm, Some(key), data).map(Answer::Bytes)
        }
        [b"url", input] => url::parse(text(input)?, None).map(Answer::Text),
        [b"url", input, base] => url::parse(text(input)?, Some(text(base)?)).map(Answer::Text),
        [b"setUrl", href, part, value] => {
            url::set(text(href)?, part, text(value)?).map(Answer::Text)
        }
        [b"query", query] => Some(Answer::Text(url::parse_query(query))),
        [b"domain", form, name] => Some(Answer::Text(url::domain(form, text(name)?))),
        _ => return Err(malformed()),
    };
    Ok(answer.unwrap_or(Answer::Nothing))
}

/// How many times larger than its request an answer can be, so that one which might not fit in
/// the sandbox is refused before it is made.
fn growth(request: &[&[u8]]) -> usize {
    match request {
        [b"url" | b"setUrl" | b"query" | b"domain", ..] => 6,
        [b"toText" | b"decode", ..] => 3,
        _ => 1,
    }
}

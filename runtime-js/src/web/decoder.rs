//! `TextDecoder`, with no state on the host: the prelude holds back an unfinished character.

use encoding_rs::{Encoding, ISO_2022_JP, UTF_16BE, UTF_16LE};

/// The most bytes that an unfinished character has, in any encoding.
const LONGEST_TAIL: usize = 3;

pub fn name(label: &[u8]) -> Option<String> {
    Encoding::for_label_no_replacement(label).map(|encoding| encoding.name().to_lowercase())
}

/// Gives "N,text", where N bytes at the end must be given again with the next chunk.
pub fn decode(label: &[u8], bytes: &[u8], fatal: bool, stream: bool) -> Option<String> {
    let encoding = Encoding::for_label(label)?;
    if stream && encoding == ISO_2022_JP {
        // Its meaning depends on escapes any distance back, so all of it waits for the end.
        return Some(format!("{},", bytes.len()));
    }
    let (text, malformed) = run(encoding, bytes, !stream);
    let is_unfinished = |length: &usize| {
        let (whole, tail) = bytes.split_at(bytes.len() - length);
        let splits_unit = [UTF_16LE, UTF_16BE].contains(&encoding) && whole.len() % 2 == 1;
        !splits_unit
            && run(encoding, tail, false).0.is_empty()
            && run(encoding, whole, true).0 == text
    };
    let has_tail = stream && run(encoding, bytes, true).0 != text;
    let longest = if has_tail { LONGEST_TAIL.min(bytes.len()) } else { 0 };
    let held = (1..=longest).rev().find(is_unfinished).unwrap_or(0);
    (!(fatal && malformed)).then(|| format!("{held},{text}"))
}

/// The text, and whether any of it was malformed.
fn run(encoding: &'static Encoding, bytes: &[u8], last: bool) -> (String, bool) {
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let room = decoder.max_utf8_buffer_length(bytes.len()).expect("far from overflow");
    let mut text = String::with_capacity(room);
    let (_, _, malformed) = decoder.decode_to_string(bytes, &mut text, last);
    (text, malformed)
}

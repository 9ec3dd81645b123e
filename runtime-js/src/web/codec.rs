//! `Buffer`'s encodings.

use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};

const UNPADDED: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(DecodePaddingMode::RequireNone),
);

pub fn to_text(encoding: &[u8], bytes: &[u8]) -> Option<String> {
    Some(match encoding {
        b"utf8" => String::from_utf8_lossy(bytes).into(),
        b"latin1" => encoding_rs::mem::decode_latin1(bytes).into(),
        b"ascii" => bytes.iter().map(|byte| char::from(byte & 0x7f)).collect(),
        b"hex" => hex::encode(bytes),
        b"base64" => STANDARD.encode(bytes),
        b"base64url" => URL_SAFE_NO_PAD.encode(bytes),
        _ => return None,
    })
}

/// As in Node, this makes what it can of bad input.
pub fn to_bytes(encoding: &[u8], text: &str) -> Option<Vec<u8>> {
    let low_bytes = text.encode_utf16().map(|unit| unit as u8);
    match encoding {
        b"utf8" => Some(text.into()),
        b"hex" => {
            let digits: Vec<u8> = low_bytes.take_while(u8::is_ascii_hexdigit).collect();
            hex::decode(&digits[..digits.len() & !1]).ok()
        }
        b"base64" | b"base64url" => {
            let digit = |byte: u8| match byte {
                b'-' | b'+' => Some(b'+'),
                b'_' | b'/' => Some(b'/'),
                _ => byte.is_ascii_alphanumeric().then_some(byte),
            };
            let digits: Vec<u8> =
                low_bytes.take_while(|byte| *byte != b'=').filter_map(digit).collect();
            let stray = usize::from(digits.len() % 4 == 1);
            UNPADDED.decode(&digits[..digits.len() - stray]).ok()
        }
        _ => None,
    }
}

/// Base64 as `atob` takes it: white space is skipped, and padding is either right or absent.
pub fn strict_base64(text: &[u8]) -> Option<Vec<u8>> {
    let text: Vec<u8> = text.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect();
    let digits = match &text[..] {
        [digits @ .., b'=', b'='] | [digits @ .., b'='] if text.len().is_multiple_of(4) => digits,
        digits => digits,
    };
    UNPADDED.decode(digits).ok()
}

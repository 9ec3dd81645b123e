//! The form in which messages cross into and out of a sandbox.

const USUAL_SIZE: usize = 128;

/// A message is a list of fields, each a 32-bit length and that many bytes.
pub fn pack(fields: &[impl AsRef<[u8]>]) -> Vec<u8> {
    let mut message = Vec::with_capacity(USUAL_SIZE);
    append(&mut message, fields);
    message
}

pub fn append(message: &mut Vec<u8>, fields: &[impl AsRef<[u8]>]) {
    message.reserve(fields.iter().map(|field| 4 + field.as_ref().len()).sum());
    for field in fields.iter().map(AsRef::as_ref) {
        message.extend((field.len() as u32).to_le_bytes());
        message.extend(field);
    }
}

pub fn unpack(mut message: &[u8]) -> Option<Vec<&[u8]>> {
    const MAX_FIELDS: usize = 16;
    let mut fields = Vec::with_capacity(MAX_FIELDS);
    while !message.is_empty() && fields.len() < MAX_FIELDS {
        let (length, rest) = message.split_first_chunk()?;
        let (field, rest) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        fields.push(field);
        message = rest;
    }
    Some(fields)
}

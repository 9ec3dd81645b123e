//! The way to the host. A message is a list of fields, each a 32-bit length and that many bytes.

use std::{iter, slice};

use rquickjs::function::Rest;
use rquickjs::{Ctx, Error, Exception, Result, TypedArray, Value, qjs};

#[link(wasm_import_module = "holdline")]
unsafe extern "C" {
    /// Gives the host a message, and returns the length of its answer.
    fn send(message: *const u8, length: usize) -> usize;
    /// Copies in what the host has ready: an answer, or the argument of an export.
    fn fetch(buffer: *mut u8);
}

pub fn receive(length: usize) -> Vec<u8> {
    let mut buffer = Vec::with_capacity(length);
    // SAFETY: the host writes exactly the `length` bytes that it announced.
    unsafe {
        fetch(buffer.as_mut_ptr());
        buffer.set_len(length);
    }
    buffer
}

pub fn fields(mut message: &[u8]) -> impl Iterator<Item = &[u8]> {
    iter::from_fn(move || {
        let (length, rest) = message.split_first_chunk()?;
        let field;
        (field, message) = rest.split_at(u32::from_le_bytes(*length) as usize);
        Some(field)
    })
}

pub fn pair(message: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut fields = fields(message);
    fields.next().zip(fields.next())
}

fn push_field(message: &mut Vec<u8>, field: &[u8]) {
    message.reserve(4 + field.len());
    message.extend((field.len() as u32).to_le_bytes());
    message.extend(field);
}

fn exchange(message: Vec<u8>) -> Vec<u8> {
    // SAFETY: the host only reads the message.
    let length = unsafe { send(message.as_ptr(), message.len()) };
    drop(message);
    if length == 0 { vec![] } else { receive(length) }
}

/// Calls the host. Its answer has two fields: a kind and a value.
pub fn call(fields: &[&[u8]]) -> Vec<u8> {
    let mut message = Vec::new();
    fields.iter().for_each(|field| push_field(&mut message, field));
    exchange(message)
}

pub fn text<'js>(ctx: &Ctx<'js>, bytes: &[u8]) -> Value<'js> {
    rquickjs::String::from_str(ctx.clone(), str::from_utf8(bytes).unwrap()).unwrap().into_value()
}

/// The prelude's `host(name, ...args)`: a `Uint8Array` goes as it is, anything else as text.
pub fn call_from_javascript<'js>(ctx: Ctx<'js>, args: Rest<Value<'js>>) -> Result<Value<'js>> {
    let mut message = Vec::with_capacity(256);
    for arg in args.iter() {
        match arg.as_object().and_then(|object| object.as_typed_array::<u8>()) {
            // SAFETY: no JavaScript runs while the bytes are borrowed.
            Some(array) => push_field(&mut message, unsafe { array.as_bytes() }.unwrap_or(&[])),
            None => push_text(&ctx, &mut message, arg)?,
        }
    }
    match pair(&exchange(message)) {
        Some((b"text", value)) => Ok(text(&ctx, value)),
        Some((b"bytes", value)) => Ok(TypedArray::<u8>::new_copy(ctx, value)?.into_value()),
        Some((b"error", why)) => Err(Exception::throw_message(&ctx, str::from_utf8(why).unwrap())),
        _ => Ok(Value::new_undefined(ctx)),
    }
}

fn push_text(ctx: &Ctx, message: &mut Vec<u8>, value: &Value) -> Result<()> {
    let raw = ctx.as_raw().as_ptr();
    let start = message.len() + 4;
    // SAFETY: QuickJS gives `length` bytes, which are copied before they are freed.
    unsafe {
        let mut length = 0;
        let text = qjs::JS_ToCStringLen(raw, &mut length, value.as_raw());
        if text.is_null() {
            return Err(Error::Exception);
        }
        push_field(message, slice::from_raw_parts(text.cast(), length));
        qjs::JS_FreeCString(raw, text);
    }
    // QuickJS writes half a surrogate pair as three bytes, just as many as U+FFFD takes.
    let mut rest = &mut message[start..];
    while let Err(error) = str::from_utf8(rest) {
        let (half, after) = rest[error.valid_up_to()..].split_at_mut(3);
        half.copy_from_slice("\u{FFFD}".as_bytes());
        rest = after;
    }
    Ok(())
}

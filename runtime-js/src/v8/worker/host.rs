//! The worker's way to its parent, and the prelude's `host(name, ...args)`.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::time::Duration;

use deno_core::v8::{self, MapFnTo};

use super::{OUT_OF_MEMORY, exit, frame};
use crate::bridge::Answer;
use crate::message::{pack, unpack};
use crate::{Limits, web};

/// What calls to the host need to know of the present run.
pub struct Run {
    pub memory: usize,
    /// The script has failed. It may run on a little before V8 stops it, but to no effect.
    pub halted: bool,
}

pub fn send(fields: &[impl AsRef<[u8]>]) {
    // SAFETY: standard input is the socket to the parent, and is never closed.
    let mut socket = ManuallyDrop::new(unsafe { File::from_raw_fd(libc::STDIN_FILENO) });
    socket.write_all(&frame(&pack(fields))).unwrap_or_else(|_| exit(0));
}

pub fn receive() -> Vec<u8> {
    let read = || -> io::Result<Vec<u8>> {
        let mut length = [0; 4];
        io::stdin().read_exact(&mut length)?;
        let mut message = vec![0; u32::from_le_bytes(length) as usize];
        io::stdin().read_exact(&mut message)?;
        Ok(message)
    };
    read().unwrap_or_else(|_| exit(0))
}

/// The native functions that the snapshot refers to.
pub fn external_references() -> Cow<'static, [v8::ExternalReference]> {
    let end = v8::ExternalReference { pointer: std::ptr::null_mut() };
    vec![v8::ExternalReference { function: call.map_fn_to() }, end].into()
}

pub fn function<'s>(scope: &mut v8::PinScope<'s, '_>) -> Option<v8::Local<'s, v8::Function>> {
    v8::FunctionTemplate::new(scope, call).get_function(scope)
}

fn call<'s>(
    scope: &mut v8::PinScope<'s, '_>,
    arguments: v8::FunctionCallbackArguments<'s>,
    mut result: v8::ReturnValue,
) {
    let fields = (0..arguments.length()).map(|index| field(scope, arguments.get(index)));
    let Some(fields) = fields.collect::<Option<Vec<_>>>() else { return };
    let fields: Vec<&[u8]> = fields.iter().map(Vec::as_slice).collect();
    let run = scope.get_slot_mut::<Run>().expect("a run");
    match answer(run, &fields) {
        Answer::Text(answer) => result.set(text(scope, answer.as_bytes()).into()),
        Answer::Bytes(answer) => result.set(bytes(scope, &answer).into()),
        Answer::Halt => drop(scope.terminate_execution()),
        Answer::Nothing | Answer::Read(_) => {}
    }
}

fn answer(run: &mut Run, fields: &[&[u8]]) -> Answer {
    match fields {
        _ if run.halted => Answer::Halt,
        // Answered here, the work is quick to reach, and is charged to this process.
        [b"web", request @ ..] => {
            let limits = Limits { cpu: Duration::MAX, memory: run.memory, value: usize::MAX };
            web::answer(request, limits).unwrap_or_else(|_| exit(OUT_OF_MEMORY))
        }
        [b"outOfMemory"] => exit(OUT_OF_MEMORY),
        [b"read" | b"random", ..] => {
            send(fields);
            match unpack(&receive()).expect("a message")[..] {
                [b"text", text] => Answer::Text(String::from_utf8_lossy(text).into()),
                [b"bytes", bytes] => Answer::Bytes(bytes.into()),
                _ => panic!("not an answer"),
            }
        }
        // The rest have no answer to wait for. If one breaks a limit, the parent kills the worker.
        _ => {
            send(fields);
            run.halted = matches!(fields, [b"throw", ..]);
            if run.halted { Answer::Halt } else { Answer::Nothing }
        }
    }
}

/// A `Uint8Array` goes as it is, anything else as text. `None` if making that text threw.
fn field(scope: &v8::PinScope, value: v8::Local<v8::Value>) -> Option<Vec<u8>> {
    let Ok(array) = value.try_cast::<v8::Uint8Array>() else {
        return Some(value.to_string(scope)?.to_rust_string_lossy(scope).into());
    };
    let mut bytes = vec![0; array.byte_length()];
    array.copy_contents(&mut bytes);
    Some(bytes)
}

pub fn text<'s>(scope: &v8::PinScope<'s, '_>, text: &[u8]) -> v8::Local<'s, v8::String> {
    v8::String::new_from_utf8(scope, text, v8::NewStringType::Normal)
        .unwrap_or_else(|| exit(OUT_OF_MEMORY))
}

/// Copied into a buffer of V8's making, so that it counts against the limit.
fn bytes<'s>(scope: &v8::PinScope<'s, '_>, bytes: &[u8]) -> v8::Local<'s, v8::Uint8Array> {
    let buffer = v8::ArrayBuffer::new(scope, bytes.len());
    if let Some(data) = buffer.data() {
        // SAFETY: the buffer is new, and is this long.
        unsafe { data.cast::<u8>().as_ptr().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
    }
    v8::Uint8Array::new(scope, buffer, 0, bytes.len()).expect("the buffer is this long")
}

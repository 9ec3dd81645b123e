//! Bytecode for sloppy-mode scripts. rquickjs wraps this only for modules, which are strict.

use std::slice;

use rquickjs::{Ctx, Error, Result, Value, qjs};

/// # Safety
/// `value` must be an owned value of `ctx`.
unsafe fn checked<'js>(ctx: &Ctx<'js>, value: qjs::JSValue) -> Result<Value<'js>> {
    // SAFETY: as the caller promises.
    unsafe {
        if qjs::JS_IsException(value) {
            return Err(Error::Exception);
        }
        Ok(Value::from_raw(ctx.clone(), value))
    }
}

pub fn compile(ctx: &Ctx, file: &[u8], source: &[u8]) -> Result<Vec<u8>> {
    let raw = ctx.as_raw().as_ptr();
    let (file, text) = ([file, b"\0"].concat(), [source, b"\0"].concat());
    let flags = (qjs::JS_EVAL_TYPE_GLOBAL | qjs::JS_EVAL_FLAG_COMPILE_ONLY) as i32;
    // SAFETY: both strings end in NUL, and the written buffer is copied before it is freed.
    unsafe {
        let (text, file) = (text.as_ptr().cast(), file.as_ptr().cast());
        let script = checked(ctx, qjs::JS_Eval(raw, text, source.len() as _, file, flags))?;
        let mut length = 0;
        let flags = qjs::JS_WRITE_OBJ_BYTECODE as i32;
        let written = qjs::JS_WriteObject(raw, &mut length, script.as_raw(), flags);
        if written.is_null() {
            return Err(Error::Exception);
        }
        let bytecode = slice::from_raw_parts(written, length as usize).to_vec();
        qjs::js_free(raw, written.cast());
        Ok(bytecode)
    }
}

pub fn evaluate<'js>(ctx: &Ctx<'js>, bytecode: &[u8]) -> Result<Value<'js>> {
    let raw = ctx.as_raw().as_ptr();
    let flags = qjs::JS_READ_OBJ_BYTECODE as i32;
    // SAFETY: the bytecode comes from `compile`, and `JS_EvalFunction` takes over the script.
    unsafe {
        let script = qjs::JS_ReadObject(raw, bytecode.as_ptr(), bytecode.len() as _, flags);
        if qjs::JS_IsException(script) {
            return Err(Error::Exception);
        }
        checked(ctx, qjs::JS_EvalFunction(raw, script))
    }
}

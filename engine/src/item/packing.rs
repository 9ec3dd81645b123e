//! An item's state is stored as compressed JSON, since most of a small one is its fields' names.

use std::cell::RefCell;

use bytes::Bytes;
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::get_frame_content_size;

use crate::{Error, Result};

/// The text that states are compressed against. This is a stored format, and must never change.
const COMMON: &str = concat!(
    r#""closed":,"properties":{"workflow":{"done":[],"open":[{"name":"","id":,"status":"working","#,
    r#""has_begun":true,"chat":[{"at":,"entry":"conclusion","text":"","step":"work","reach":["#,
    r#""mail":{"recipients":["],"subject":"","ends":[],"caller":{"run":1,"call":1,"root":1,"depth":2},"#,
    r#""timers":[[,1,{"timeout":1}],{"script":1}],0,"expiry"]],"logBytes":,"snapshot":"#,
    r#"{"revision":"","at":,"seq":,"lastRun":1,"active":,"conversations":[{"name":"EndUserConvo","#,
    r#""waits":[{"run":1,"call":1,"since":}],"asked":,"unanswered":[]}],"runs":{"1":{"revision":"","#,
    r#""tool":"","seed":,"bindings":[["EndUserConvo",0]],"began":[2,],"listed":"waiting","pending":1,"#,
    r#""calls":1,"journal":,"journalBytes":,"cursor":,"replayCpu":}}}"#,
);
/// It finds repeats, and skips the slow entropy coding of what is left.
const LEVEL: i32 = -1;

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> =
        Compressor::with_dictionary(LEVEL, COMMON.as_bytes()).expect("any text will do").into();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> =
        Decompressor::with_dictionary(COMMON.as_bytes()).expect("any text will do").into();
}

pub(super) fn pack(json: &[u8]) -> Bytes {
    COMPRESSOR.with_borrow_mut(|zstd| zstd.compress(json)).expect("any bytes will do").into()
}

pub(super) fn unpack(packed: &[u8]) -> Result<Bytes> {
    // A damaged size must not be taken as memory to ask for.
    let size = get_frame_content_size(packed).ok().flatten().filter(|size| *size < 1 << 32);
    let size = size.ok_or_else(|| Error::damaged("a work item's state can't be read"))?;
    let json = DECOMPRESSOR.with_borrow_mut(|zstd| zstd.decompress(packed, size as usize));
    json.map(Bytes::from).map_err(Error::damaged)
}

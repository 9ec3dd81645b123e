//! Hashes and HMAC.

use digest::Digest;
use digest::common::BlockSizeUser;
use hmac::{KeyInit, Mac, SimpleHmac};

/// With a key, the HMAC. `prelude/web/hash.js` lists the same names.
pub fn digest(algorithm: &[u8], key: Option<&[u8]>, data: &[u8]) -> Option<Vec<u8>> {
    let run = match algorithm {
        b"md5" => run::<md5::Md5>,
        b"ripemd160" => run::<ripemd::Ripemd160>,
        b"sha1" => run::<sha1::Sha1>,
        b"sha224" => run::<sha2::Sha224>,
        b"sha256" => run::<sha2::Sha256>,
        b"sha384" => run::<sha2::Sha384>,
        b"sha512" => run::<sha2::Sha512>,
        b"sha512-224" => run::<sha2::Sha512_224>,
        b"sha512-256" => run::<sha2::Sha512_256>,
        b"sha3-224" => run::<sha3::Sha3_224>,
        b"sha3-256" => run::<sha3::Sha3_256>,
        b"sha3-384" => run::<sha3::Sha3_384>,
        b"sha3-512" => run::<sha3::Sha3_512>,
        _ => return None,
    };
    Some(run(key, data))
}

fn run<Hash: Digest + BlockSizeUser>(key: Option<&[u8]>, data: &[u8]) -> Vec<u8> {
    let Some(key) = key else { return Hash::digest(data).to_vec() };
    let hmac = SimpleHmac::<Hash>::new_from_slice(key).expect("a key may have any length");
    hmac.chain_update(data).finalize().into_bytes().to_vec()
}

//! The protocol's bytes. Every decoder here takes bytes from a stranger.
//!
//! Frames and the heads of datagrams are in postcard, and the game's own values in MessagePack.

mod bits;
pub(crate) mod cut;
pub(crate) mod datagrams;
pub(crate) mod frames;
pub(crate) mod motion;
pub(crate) mod packed;
mod turns;
pub(crate) mod value;
pub(crate) mod voxels;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Heard, malformed};

/// It changes whenever the bytes do.
pub(crate) const VERSION: u32 = 2;

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    encode_into(value, Vec::with_capacity(128))
}

pub(crate) fn encode_into(value: &impl Serialize, bytes: Vec<u8>) -> Vec<u8> {
    postcard::to_extend(value, bytes).expect("the protocol's types always encode")
}

/// A value, and the bytes after it.
pub(crate) fn decode_head<'a, T: DeserializeOwned>(what: &str, bytes: &'a [u8]) -> Heard<(T, &'a [u8])> {
    postcard::take_from_bytes(bytes).map_err(|error| malformed(format!("{what} cannot be read: {error}")))
}

pub(crate) fn decode<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Heard<T> {
    match decode_head(what, bytes)? {
        (value, []) => Ok(value),
        _ => Err(malformed(format!("bytes follow {what}"))),
    }
}

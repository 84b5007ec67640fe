//! Bytes that are deflated where that makes them fewer.

use std::cell::RefCell;
use std::io::Read;

use bytes::Bytes;
use esker_physics::registry::ValueError;
use flate2::{Compress, Compression, FlushCompress, Status};
use serde::{Deserialize, Serialize};

use crate::error::{Heard, malformed, over_limit};
use crate::limits::MAX_VALUE;

/// Fewer bytes than this are not worth a try.
const SMALL: usize = 96;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Packed {
    Plain(Bytes),
    Deflated(Bytes),
}

thread_local! {
    static DEFLATER: RefCell<Compress> = RefCell::new(Compress::new(Compression::fast(), false));
}

impl Packed {
    pub fn new(plain: Vec<u8>) -> Self {
        if plain.len() < SMALL {
            return Self::Plain(plain.into());
        }
        let mut deflated = Vec::with_capacity(plain.len());
        let status = DEFLATER.with_borrow_mut(|deflater| {
            deflater.reset();
            deflater.compress_vec(&plain, &mut deflated, FlushCompress::Finish)
        });
        match status {
            Ok(Status::StreamEnd) => Self::Deflated(deflated.into_boxed_slice().into()),
            _ => Self::Plain(plain.into()),
        }
    }

    /// A component or a resource. One that cannot be sent counts as absent, and the log says why.
    pub fn of_value(name: &str, encoded: Result<Option<Vec<u8>>, ValueError>) -> Option<Self> {
        let bytes = encoded.inspect_err(|error| tracing::warn!("{error}, so clients go without it")).ok()??;
        if bytes.len() > MAX_VALUE {
            tracing::warn!(
                "{name:?} has {} bytes, over the limit of {MAX_VALUE}, so clients go without it",
                bytes.len()
            );
            return None;
        }
        Some(Self::new(bytes))
    }

    /// It stops inflating at `limit` bytes.
    pub fn unpack(self, limit: usize) -> Heard<Bytes> {
        let plain = match self {
            Self::Plain(plain) => plain,
            Self::Deflated(deflated) => {
                let mut plain = Vec::new();
                let mut inflater = flate2::bufread::DeflateDecoder::new(&*deflated).take(limit as u64 + 1);
                inflater.read_to_end(&mut plain).map_err(|error| malformed(format!("compressed bytes: {error}")))?;
                plain.into()
            }
        };
        if plain.len() > limit {
            return Err(over_limit(format!("a value unpacks to more than {limit} bytes")));
        }
        Ok(plain)
    }
}

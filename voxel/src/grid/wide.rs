//! Reads the `i128` coordinates of a position from a save, wherever in a type that position is.
//!
//! Serde buffers the content of tagged, untagged and flattened types, and its buffer cannot give an `i128`. It can give the
//! 16 bytes that MessagePack has for one. Formats such as bincode cannot be asked for "anything", so only a save is.

use std::cell::Cell;
use std::fmt;

use serde::de::{Deserialize, Deserializer, Error, Visitor};

thread_local! {
    static MESSAGE_PACK: Cell<bool> = const { Cell::new(false) };
}

/// Runs `read`, in which all positions come from MessagePack.
pub fn reading_message_pack<R>(read: impl FnOnce() -> R) -> R {
    struct Restore(bool);

    impl Drop for Restore {
        fn drop(&mut self) {
            MESSAGE_PACK.set(self.0);
        }
    }

    let _restore = Restore(MESSAGE_PACK.replace(true));
    read()
}

pub(super) fn coordinate<'de, D: Deserializer<'de>>(deserializer: D) -> Result<i128, D::Error> {
    if MESSAGE_PACK.get() { deserializer.deserialize_any(Coordinate) } else { i128::deserialize(deserializer) }
}

struct Coordinate;

impl Visitor<'_> for Coordinate {
    type Value = i128;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a number of millimetres")
    }

    fn visit_bytes<E: Error>(self, bytes: &[u8]) -> Result<i128, E> {
        bytes.try_into().map(i128::from_be_bytes).map_err(|_| E::invalid_length(bytes.len(), &self))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<i128, E> {
        Ok(value.into())
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<i128, E> {
        Ok(value.into())
    }
}

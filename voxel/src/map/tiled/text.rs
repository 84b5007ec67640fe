//! Turns a file's bytes into text, and offsets in that text into lines.

use std::borrow::Cow;

use crate::map::error::MapFileError;
use crate::map::read::Reading;

/// Tiled writes UTF-8. Text editors add byte-order marks, and with one may save as UTF-16.
pub(super) fn decode<'a>(bytes: &'a [u8], what: &str, reading: &mut Reading) -> Result<Cow<'a, str>, MapFileError> {
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(bytes);
    if text.bytes().take(2).any(|byte| byte == 0) {
        return Err(MapFileError::unsupported("the text looks like UTF-16 with no byte-order mark: save it as UTF-8"));
    }
    // Only to work out the name by which a save of version 1 knows this map.
    if malformed && !reading.corrects() {
        return Ok(encoding_rs::mem::decode_latin1(bytes));
    }
    if malformed {
        let line = Text(&text).line_at(text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        let name = encoding.name();
        reading.warn(format_args!(
            "line {line} of the {what} is not valid {name}, so names may be misspelt: save it as UTF-8"
        ));
    }
    Ok(text)
}

/// The whole text of one file.
#[derive(Clone, Copy)]
pub(super) struct Text<'a>(pub &'a str);

impl Text<'_> {
    pub fn is_json(self) -> bool {
        self.0.trim_start().starts_with('{')
    }

    /// This counts from the start, so only errors ask for it.
    pub fn line_at(self, offset: usize) -> u64 {
        1 + self.0.bytes().take(offset).filter(|&byte| byte == b'\n').count() as u64
    }

    /// Where `part`, which is a slice of this text, starts.
    pub fn offset_of(self, part: &str) -> usize {
        part.as_ptr().addr().saturating_sub(self.0.as_ptr().addr())
    }
}

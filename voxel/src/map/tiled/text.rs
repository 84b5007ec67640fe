//! Turns a file's bytes into text, and offsets in that text into lines.

use std::borrow::Cow;

use crate::map::error::MapFileError;

/// Tiled writes UTF-8, but text editors add byte-order marks and save as UTF-16 or Latin-1.
/// Numbers and keywords are ASCII in all of them, so a wrong guess can only misspell a name.
pub(super) fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, MapFileError> {
    let utf16 = |body: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = body.as_chunks();
        let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
        text.ok()
            .filter(|_| odd.is_empty())
            .map(Cow::Owned)
            .ok_or_else(|| MapFileError::damaged("the text is not valid UTF-16"))
    };
    match bytes {
        [0xff, 0xfe, body @ ..] => utf16(body, u16::from_le_bytes),
        [0xfe, 0xff, body @ ..] => utf16(body, u16::from_be_bytes),
        [_, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0, ..] => utf16(bytes, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, body @ ..] | body => Ok(str::from_utf8(body)
            .map_or_else(|_| Cow::Owned(body.iter().copied().map(char::from).collect()), Cow::Borrowed)),
    }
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

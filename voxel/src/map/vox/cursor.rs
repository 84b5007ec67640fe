//! Reads the integers, strings and dictionaries of a `.vox` file within the bounds of one record.

use crate::map::error::MapFileError;

pub(super) struct Cursor<'a> {
    rest: &'a [u8],
    /// Where `rest` starts in the file.
    offset: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(file: &'a [u8]) -> Self {
        Self { rest: file, offset: 0 }
    }

    pub fn offset(&self) -> usize {
        self.offset
    }

    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    pub fn take(&mut self, length: usize, what: &str) -> Result<&'a [u8], MapFileError> {
        let Some((taken, rest)) = self.rest.split_at_checked(length) else {
            let cause = format!("{what} is cut short: it needs {length} bytes and {} are left", self.rest.len());
            return Err(MapFileError::damaged(cause).at_byte(self.offset));
        };
        self.rest = rest;
        self.offset += length;
        Ok(taken)
    }

    /// A cursor over the next `length` bytes, which this one skips.
    pub fn split(&mut self, length: usize, what: &str) -> Result<Self, MapFileError> {
        let offset = self.offset;
        Ok(Self { rest: self.take(length, what)?, offset })
    }

    pub fn word(&mut self, what: &str) -> Result<[u8; 4], MapFileError> {
        Ok(self.take(4, what)?.as_chunks().0[0])
    }

    pub fn int(&mut self, what: &str) -> Result<i32, MapFileError> {
        self.word(what).map(i32::from_le_bytes)
    }

    pub fn count(&mut self, what: &str) -> Result<usize, MapFileError> {
        let offset = self.offset;
        let count = self.int(what)?;
        usize::try_from(count)
            .map_err(|_| MapFileError::damaged(format!("{what} is negative ({count})")).at_byte(offset))
    }

    /// A count, then that many four-byte items.
    pub fn words(&mut self, what: &str) -> Result<&'a [[u8; 4]], MapFileError> {
        let count = self.count(what)?;
        Ok(self.take(count.saturating_mul(4), what)?.as_chunks().0)
    }

    /// Reads a dictionary and gives the values of the wanted keys. Values need not be UTF-8.
    pub fn dictionary<const N: usize>(&mut self, keys: [&str; N]) -> Result<[Option<&'a [u8]>; N], MapFileError> {
        let mut values = [None; N];
        for _ in 0..self.count("a dictionary's size")? {
            let (key, value) = (self.string()?, self.string()?);
            if let Some(index) = keys.iter().position(|wanted| wanted.as_bytes() == key) {
                values[index] = Some(value);
            }
        }
        Ok(values)
    }

    fn string(&mut self) -> Result<&'a [u8], MapFileError> {
        let length = self.count("a string's length")?;
        let text = self.take(length, "a string")?;
        // Some exporters count the terminator of a C string.
        Ok(text.strip_suffix(b"\0").unwrap_or(text))
    }
}

//! Decodes a grid's cells as a stream, so that a layer is never held whole.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use flate2::bufread::{GzDecoder, ZlibDecoder};
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

use super::document::{Cells, Compression, Grid, parse_tile_id};
use crate::map::error::MapFileError;

impl Grid<'_> {
    pub fn cell_count(&self) -> u64 {
        u64::from(self.size[0]) * u64::from(self.size[1])
    }

    /// Visits the cells row by row, in runs that each lie in one chunk, with the column and row of
    /// the run's first cell.
    pub fn for_each_run(
        &self,
        mut visit: impl FnMut(i64, i64, &[u32]) -> Result<(), MapFileError>,
    ) -> Result<(), MapFileError> {
        let ([left, top], [width, height]) = (self.corner.map(i64::from), self.size.map(i64::from));
        let wrong_count = |found: &str| {
            MapFileError::damaged(format!(
                "the tile data holds {found} cells, and {width} by {height} needs {}",
                self.cell_count()
            ))
        };
        let mut stream = Stream::open(&self.cells)?;
        let mut buffer = [0; 32];
        let mut total = 0u64;
        for row in (top..top + height).take_while(|_| width > 0) {
            let mut column = left;
            while column < left + width {
                let run = &mut buffer[..(32 - (column & 31)).min(left + width - column) as usize];
                let count = stream.fill(run)?;
                total += count as u64;
                if count < run.len() {
                    return Err(wrong_count(&total.to_string()));
                }
                visit(column, row, run)?;
                column += count as i64;
            }
        }
        // Reading to the end also makes a decompressor verify its checksum.
        match stream.fill(&mut buffer[..1])? {
            0 => Ok(()),
            _ => Err(wrong_count("too many")),
        }
    }
}

enum Stream<'a> {
    Listed(&'a [u32]),
    Csv(&'a str),
    Binary(BufReader<Box<dyn Read>>),
}

impl<'a> Stream<'a> {
    fn open(cells: &'a Cells) -> Result<Self, MapFileError> {
        let (text, compression) = match cells {
            Cells::Listed(ids) => return Ok(Self::Listed(ids)),
            Cells::Csv(text) => return Ok(Self::Csv(text.trim_ascii())),
            Cells::Base64(text, compression) => (text, compression),
        };
        let digits: Vec<u8> =
            text.trim_ascii().trim_end_matches('=').bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
        let bytes = STANDARD_NO_PAD
            .decode(digits)
            .map_err(|error| MapFileError::damaged(format!("the tile data is not valid base64: {error}")))?;
        let bytes = Cursor::new(bytes);
        let reader: Box<dyn Read> = match compression {
            None => Box::new(bytes),
            Some(Compression::Zlib) => Box::new(ZlibDecoder::new(bytes)),
            Some(Compression::Gzip) => Box::new(GzDecoder::new(bytes)),
            Some(Compression::Zstd) => Box::new(CheckedZstd(StreamingDecoder::new(bytes).map_err(undecodable)?)),
        };
        Ok(Self::Binary(BufReader::with_capacity(1 << 16, reader)))
    }

    /// Fills `run` as far as the cells last, and says how far that is.
    fn fill(&mut self, run: &mut [u32]) -> Result<usize, MapFileError> {
        match self {
            Self::Listed(ids) => {
                let count = run.len().min(ids.len());
                run[..count].copy_from_slice(&ids[..count]);
                *ids = &ids[count..];
                Ok(count)
            }
            Self::Csv(text) => {
                for (count, cell) in run.iter_mut().enumerate() {
                    if text.is_empty() {
                        return Ok(count);
                    }
                    *cell = next_csv_cell(text)?;
                }
                Ok(run.len())
            }
            Self::Binary(reader) => {
                let mut count = 0;
                while count < run.len() {
                    let ready = reader.fill_buf().map_err(undecodable)?;
                    if ready.is_empty() {
                        break;
                    }
                    let whole = (ready.len() / 4).min(run.len() - count);
                    for (cell, &bytes) in run[count..].iter_mut().zip(ready.as_chunks().0) {
                        *cell = u32::from_le_bytes(bytes);
                    }
                    reader.consume(4 * whole);
                    if whole == 0 {
                        let mut bytes = [0; 4];
                        reader.read_exact(&mut bytes).map_err(undecodable)?;
                        run[count] = u32::from_le_bytes(bytes);
                    }
                    count += whole.max(1);
                }
                Ok(count)
            }
        }
    }
}

#[inline]
fn next_csv_cell(text: &mut &str) -> Result<u32, MapFileError> {
    let length = text.bytes().position(|byte| byte == b',' || byte.is_ascii_whitespace()).unwrap_or(text.len());
    let (word, rest) = text.split_at(length);
    let rest = rest.trim_ascii_start();
    *text = rest.strip_prefix(',').unwrap_or(rest).trim_ascii_start();
    word.parse().or_else(|_| parse_tile_id(word))
}

fn undecodable(error: impl std::fmt::Display) -> MapFileError {
    MapFileError::damaged(format!("the tile data cannot be decoded: {error}"))
}

/// The decoder computes a frame's checksum and leaves the comparison to its caller.
struct CheckedZstd(StreamingDecoder<Cursor<Vec<u8>>, FrameDecoder>);

impl Read for CheckedZstd {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        let frame = &self.0.decoder;
        if count == 0
            && frame.get_checksum_from_data().is_some_and(|stored| Some(stored) != frame.get_calculated_checksum())
        {
            return Err(io::Error::other("the zstd checksum does not match"));
        }
        Ok(count)
    }
}

//! What can be paged, and how its bytes are compressed.

use super::Place;

/// What one place holds. It ends in a list, to which items can be added without reading the rest.
pub trait Record: Default + Send + 'static {
    /// An item of that list.
    type Item: Clone + PartialEq + Send + Sync;

    /// Adds an item to the list.
    fn push(&mut self, item: Self::Item);

    /// The list.
    fn into_items(self) -> Vec<Self::Item>;

    /// Whether it is the same as having no record.
    fn is_empty(&self) -> bool;

    /// Bytes that start with its [weight](weight_of).
    fn encode(&self, place: Place) -> Vec<u8>;

    /// Reads what [`Self::encode`] wrote.
    fn decode(bytes: &[u8]) -> Result<Self, String>;
}

/// The little-endian `u64` that starts a record's bytes. A save keeps the sum of these, so a hash need not read it.
pub fn weight_of(bytes: &[u8]) -> u64 {
    bytes.first_chunk().copied().map_or(0, u64::from_le_bytes)
}

/// The length as a little-endian `u32`, then one LZ4 block.
pub fn compress(bytes: &[u8]) -> Vec<u8> {
    lz4_flex::block::compress_prepend_size(bytes)
}

/// The inverse of [`compress`].
pub fn decompress(bytes: &[u8]) -> Result<Vec<u8>, String> {
    let (size, block) = lz4_flex::block::uncompressed_size(bytes).map_err(|error| error.to_string())?;
    // A byte of LZ4 stands for at most 255.
    if size / 255 > block.len() {
        return Err(format!("{} compressed bytes claim to hold {size}", block.len()));
    }
    lz4_flex::block::decompress(block, size).map_err(|error| error.to_string())
}

//! A hash that is the same in every process, on every platform and in every release.

/// Hashes a sequence of words. It detects accidents, not forgery.
#[derive(Clone, Copy)]
pub(crate) struct StableHash(u64);

impl StableHash {
    pub(crate) const fn new() -> Self {
        Self(0x6573_6b65_725f_7631)
    }

    /// Each step is a bijection of the state and of the word: one changed word always shows.
    #[inline]
    #[must_use]
    pub(crate) const fn with(self, word: u64) -> Self {
        let mixed = (self.0 ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self((mixed ^ mixed >> 29).wrapping_add(0x632b_e59b_d9b4_e019))
    }

    #[must_use]
    pub(crate) fn with_point(self, axes: [i64; 3]) -> Self {
        axes.into_iter().fold(self, |hash, axis| hash.with(axis as u64))
    }

    #[must_use]
    pub(crate) fn with_bytes(self, bytes: &[u8]) -> Self {
        bytes.iter().fold(self.with(bytes.len() as u64), |hash, &byte| hash.with(byte.into()))
    }

    #[inline]
    pub(crate) const fn finish(self) -> u64 {
        self.with(0).with(0).0
    }
}

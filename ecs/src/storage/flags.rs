//! One byte for each slot of a column, which a write through a query raises.

use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering::Relaxed};

use super::BLOCK;

/// The flags of one block, each zero or one.
#[repr(C, align(64))]
pub(super) struct Flags([AtomicU8; BLOCK]);

impl Flags {
    pub const fn lowered() -> Self {
        Self([const { AtomicU8::new(0) }; BLOCK])
    }

    #[inline]
    pub fn is_raised(&self, bit: usize) -> bool {
        self.0[bit].load(Relaxed) != 0
    }

    #[cold]
    pub fn peek(&self) -> u64 {
        self.0.iter().rfold(0, |mask, flag| mask << 1 | u64::from(flag.load(Relaxed)))
    }

    /// Lowers the flags, and returns those that were raised.
    #[inline]
    pub fn take(&mut self) -> u64 {
        const ALL_RAISED: u64 = u64::from_le_bytes([1; 8]);
        /// Multiplying by this gathers the low bit of each byte in the top byte.
        const GATHER: u64 = 0x0102_0408_1020_4080;
        let bytes = std::mem::replace(self, Self::lowered()).0.map(AtomicU8::into_inner);
        let words: [u64; 8] = std::array::from_fn(|word| u64::from_le_bytes(bytes.as_chunks().0[word]));
        if words.iter().fold(ALL_RAISED, |all, word| all & word) == ALL_RAISED {
            return u64::MAX;
        }
        words.iter().rfold(0, |mask, &word| mask << 8 | word.wrapping_mul(GATHER) >> 56)
    }
}

/// What was written through queries, apart from the raised flags.
///
/// The commonest loop writes every slot in order. Moving one counter along is cheaper than raising
/// a million flags, and leaves none to fold.
#[derive(Default)]
pub(super) struct Progress {
    /// Every slot below this was written. Only the holder of this slot moves it, so threads that
    /// share it lose nothing.
    pub prefix: AtomicUsize,
    pub any_flag: AtomicBool,
}

/// Records writes to one slot of an open column.
#[derive(Clone, Copy)]
pub(crate) struct Flag<'w> {
    pub(super) cell: &'w AtomicU8,
    pub(super) progress: &'w Progress,
    /// False where threads would fight over the prefix.
    pub(super) in_order: bool,
}

impl Flag<'_> {
    #[inline(always)]
    pub fn raise(self, slot: usize) {
        let prefix = self.progress.prefix.load(Relaxed);
        if self.in_order && slot == prefix {
            self.progress.prefix.store(slot + 1, Relaxed);
        } else if slot >= prefix {
            self.cell.store(1, Relaxed);
            if !self.progress.any_flag.load(Relaxed) {
                self.progress.any_flag.store(true, Relaxed);
            }
        }
    }
}

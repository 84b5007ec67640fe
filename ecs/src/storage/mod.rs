//! Where a world keeps its components, resources and messages.

mod cells;
mod column;
mod log;
mod mirror;
mod order;
pub(crate) mod slack;
mod sparse_set;
mod stamps;
mod table;
mod track;
mod writes;

pub(crate) use cells::{Channels, MESSAGE_BACKLOG, ResourceSlot, ResourceStamps, Resources, SyncCell};
pub(crate) use column::{AnyColumn, Columns, TypedColumn};
pub(crate) use log::{Cursor, Log, TrimSignal};
pub(crate) use mirror::{Image, Mirror};
pub(crate) use order::{Joins, Order};
pub(crate) use sparse_set::SparseSet;
pub(crate) use stamps::{Stamp, Stamps};
pub(crate) use table::{Id, Table};
pub(crate) use writes::Writes;

/// A point in a world's time, which advances once for each run of a system. Zero is "never".
/// At a billion runs a second, it lasts five centuries.
pub(crate) type Tick = u64;

/// Slots a block, and blocks a group: the bits of one mask.
pub(crate) const BLOCK: usize = u64::BITS as usize;

/// The positions of the set bits, lowest first.
#[inline]
pub(crate) fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}

/// A mask of the lowest `count` bits, or of all.
#[inline]
pub(crate) fn low_bits(count: usize) -> u64 {
    if count >= BLOCK { u64::MAX } else { (1 << count) - 1 }
}

/// The bits of `mask` whose position passes `keep`.
#[inline]
pub(crate) fn retain_bits(mask: u64, mut keep: impl FnMut(usize) -> bool) -> u64 {
    bits(mask).fold(0, |kept, bit| kept | u64::from(keep(bit)) << bit)
}

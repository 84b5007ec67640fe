//! The id of an entity.

use std::fmt;
use std::num::NonZeroU64;

/// The id of an entity: an index, which is reused, and a generation, which tells the uses apart.
///
/// Ids order by index, then by generation.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Entity(NonZeroU64);

impl Entity {
    /// An id that no world hands out, for fields that are filled in later.
    pub const PLACEHOLDER: Self = Self::from_bits(u64::MAX);

    /// Generations start at 1.
    #[inline]
    pub(crate) const fn new(index: u32, generation: u32) -> Self {
        Self::from_bits((generation as u64) << 32 | index as u64)
    }

    /// A small number that no other live entity of the same world has.
    #[inline]
    pub const fn index(self) -> u32 {
        self.0.get() as u32
    }

    /// How many entities have had this index, this one included.
    #[inline]
    pub const fn generation(self) -> u32 {
        (self.0.get() >> 32) as u32
    }

    /// The id as one number, never zero.
    #[inline]
    pub const fn to_bits(self) -> u64 {
        self.0.get()
    }

    /// The inverse of [`to_bits`](Self::to_bits).
    ///
    /// # Panics
    /// If no id has these bits.
    #[inline]
    #[track_caller]
    pub const fn from_bits(bits: u64) -> Self {
        Self::try_from_bits(bits).expect("these bits did not come from `Entity::to_bits`")
    }

    /// The inverse of [`to_bits`](Self::to_bits), or `None` if no id has these bits.
    #[inline]
    pub const fn try_from_bits(bits: u64) -> Option<Self> {
        match NonZeroU64::new(bits) {
            Some(id) if bits >> 32 != 0 => Some(Self(id)),
            _ => None,
        }
    }
}

impl Ord for Entity {
    #[inline]
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        let index_first = |entity: &Self| entity.to_bits().rotate_left(32);
        index_first(self).cmp(&index_first(other))
    }
}

impl PartialOrd for Entity {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::PLACEHOLDER {
            return f.write_str("PLACEHOLDER");
        }
        write!(f, "{}v{}", self.index(), self.generation())
    }
}

impl fmt::Debug for Entity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

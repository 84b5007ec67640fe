//! The places where the source has only air and the world may have more.

use imbl::OrdMap;
use imbl::ordmap::DiffItem;

use super::saved::{coord_at, place_of};
use crate::grid::ChunkCoord;
use crate::paging::Place;

/// A set of chunks, as one mask for each cube of 4³. Cloning it takes constant time.
///
/// Whether such a chunk is pending must be known at once, so this stays in memory while their records are paged.
#[derive(Clone, Default)]
pub struct BuiltSky(OrdMap<Place, u64>);

fn cube_and_bit(coord: ChunkCoord) -> (Place, u64) {
    let [x, y, z] = place_of(coord);
    ([x >> 2, y >> 2, z >> 2], 1 << (x & 3 | (y & 3) << 2 | (z & 3) << 4))
}

impl BuiltSky {
    #[inline]
    pub(crate) fn contains(&self, coord: ChunkCoord) -> bool {
        let (cube, bit) = cube_and_bit(coord);
        self.0.get(&cube).is_some_and(|mask| mask & bit != 0)
    }

    pub(crate) fn set(&mut self, coord: ChunkCoord, built: bool) {
        if self.contains(coord) != built {
            let (cube, bit) = cube_and_bit(coord);
            match self.0.get(&cube).unwrap_or(&0) ^ bit {
                0 => self.0.remove(&cube),
                mask => self.0.insert(cube, mask),
            };
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = ChunkCoord> + '_ {
        self.0.iter().flat_map(|(&[x, y, z], &mask)| {
            let bits = (0..64).filter(move |bit| mask >> bit & 1 == 1);
            bits.map(move |bit| coord_at([x << 2 | bit & 3, y << 2 | bit >> 2 & 3, z << 2 | bit >> 4]))
        })
    }

    /// The cubes whose masks differ from those of `earlier`, each with its mask now.
    pub(crate) fn changes_since(&self, earlier: &Self) -> Vec<(Place, u64)> {
        let change = |item: DiffItem<Place, u64>| match item {
            DiffItem::Add(cube, mask) | DiffItem::Update { new: (cube, mask), .. } => (*cube, *mask),
            DiffItem::Remove(cube, _) => (*cube, 0),
        };
        earlier.0.diff(&self.0).map(change).collect()
    }
}

impl FromIterator<(Place, u64)> for BuiltSky {
    fn from_iter<I: IntoIterator<Item = (Place, u64)>>(masks: I) -> Self {
        Self(masks.into_iter().collect())
    }
}

//! The voxels of a chunk or of a part of a volume: whole, or as what changed.

use esker_physics::prelude::*;
use esker_physics::volumes::VoxelVolume;
use esker_physics::voxel::internal::CellSet;
use serde::{Deserialize, Serialize};

use super::packed::Packed;
use super::turns::{count_off, counted};
use crate::error::{Heard, malformed};

const CELLS: u32 = 32 * 32 * 32;
/// What [`ChunkVoxelData::to_bytes`] gives when no two neighbours are alike.
const LONGEST: usize = 1 + 4 * CELLS as usize;
/// When more cells than this have changed, the whole is about as short, and quicker to read.
const MOST_EDITED: u32 = 4096;

/// How many cells to pass over, how many to write, and their material.
type Run = (u16, u16, u16);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Voxels {
    Uniform(u16),
    Whole(Packed),
    /// A list of [`Run`]s, which apply to the version that was sent before.
    Edited(Packed),
    /// Which solid cells of that version are air now, as a blast or a split leaves it.
    Erased(Packed),
}

fn cell(index: u32) -> UVec3 {
    UVec3::new(index % 32, index / 32 % 32, index / 1024)
}

impl Voxels {
    pub fn whole(voxels: &ChunkVoxelData) -> Self {
        voxels.as_uniform().map_or_else(|| Self::Whole(Packed::new(voxels.to_bytes())), |all| Self::Uniform(all.0))
    }

    /// What turns `before` into `after`, unless they are equal.
    pub fn between(before: &ChunkVoxelData, after: &ChunkVoxelData) -> Option<Self> {
        let rows = before.diff_rows(after);
        let only_erases = || rows.iter().zip(after.solid_rows()).all(|(changed, solid)| changed & solid == 0);
        match rows.iter().map(|row| row.count_ones()).sum() {
            0 => return None,
            _ if after.as_uniform().is_some() => return Some(Self::whole(after)),
            _ if only_erases() => {
                return Some(Self::Erased(Packed::new(super::encode(&count_off(before.solid_rows(), &rows)))));
            }
            1..=MOST_EDITED => {}
            _ => return Some(Self::whole(after)),
        }
        let (mut runs, mut end) = (Vec::<Run>::new(), 0);
        for (row, mut cells) in (0..).zip(rows) {
            while cells != 0 {
                let index = 32 * row + cells.trailing_zeros();
                let material = after.get(cell(index)).0;
                match runs.last_mut() {
                    Some(run) if index == end && run.2 == material => run.1 += 1,
                    _ => runs.push(((index - end) as u16, 1, material)),
                }
                (end, cells) = (index + 1, cells & (cells - 1));
            }
        }
        Some(Self::Edited(Packed::new(super::encode(&runs))))
    }

    /// The new version, given the one before.
    pub fn apply(self, before: Option<&ChunkVoxelData>) -> Heard<ChunkVoxelData> {
        let before = before.ok_or_else(|| malformed("an edit came before its voxels"));
        let packed = match self {
            Self::Uniform(material) => return Ok(ChunkVoxelData::uniform(Voxel(material))),
            Self::Whole(packed) => return ChunkVoxelData::from_bytes(&packed.unpack(LONGEST)?).map_err(malformed),
            Self::Erased(packed) => {
                return Ok(erased(before?, &super::decode::<Vec<u16>>("an edit", &packed.unpack(LONGEST)?)?));
            }
            Self::Edited(packed) => packed,
        };
        let mut voxels = before?.clone();
        let (mut end, mut edited) = (0, 0);
        for (skip, length, material) in super::decode::<Vec<Run>>("an edit", &packed.unpack(LONGEST)?)? {
            let start = end + u32::from(skip);
            (end, edited) = (start + u32::from(length), edited + u32::from(length));
            if end > CELLS || edited > MOST_EDITED {
                return Err(malformed("an edit is larger than it may be"));
            }
            (start..end).for_each(|index| _ = voxels.set(cell(index), Voxel(material)));
        }
        Ok(voxels)
    }
}

/// A volume can erase whole rows at a time, so the chunk is made the one part of one.
fn erased(before: &ChunkVoxelData, counts: &[u16]) -> ChunkVoxelData {
    let (mut volume, mut cells, part) = (VoxelVolume::new(1.0), CellSet::default(), ChunkCoord::default());
    volume.set_part(part, before.clone()).expect("one part is within a volume's limits");
    cells.add(part, counted(before.solid_rows(), counts).into_iter().enumerate());
    volume.erase(&cells);
    volume.part(part).cloned().unwrap_or_default()
}

/// The encodings of one version of a chunk, kept because most clients need the same.
#[derive(Default)]
pub(crate) struct Encodings(Option<Box<Kept>>);

#[derive(Default)]
struct Kept {
    whole: Option<Voxels>,
    /// With the version that it starts from.
    edit: Option<(ChunkVoxelData, Option<Voxels>)>,
}

impl Encodings {
    /// What turns a client's `copy` into `now`, unless they are equal. `now` is the same in every call.
    pub fn update(&mut self, copy: Option<&ChunkVoxelData>, now: &ChunkVoxelData) -> Option<Voxels> {
        if copy.is_none() && now.as_uniform().is_some() {
            return Some(Voxels::whole(now));
        }
        let kept = self.0.get_or_insert_default();
        let Some(copy) = copy else { return Some(kept.whole.get_or_insert_with(|| Voxels::whole(now)).clone()) };
        kept.edit.take_if(|(from, _)| !from.shares_storage(copy));
        kept.edit.get_or_insert_with(|| (copy.clone(), Voxels::between(copy, now))).1.clone()
    }
}

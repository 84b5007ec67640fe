//! An edit that may stamp many materials, pick the ones that it overwrites, and carry a cause.

use std::sync::Arc;

use glam::IVec3;

use super::chunk::ChunkVoxelData;
use super::coords::{ChunkCoord, VoxelPos};
use super::edit::{EditFault, Patch, Region, VoxelEdit};
use super::stamp::Stamp;
use super::voxel::Voxel;

/// A [`VoxelEdit`] or a [`Stamp`], with the materials that it may overwrite, and a cause.
///
/// Queue it with [`VoxelEdits::push_block_edit`](crate::VoxelEdits::push_block_edit).
///
/// ```
/// # use esker_voxel::{blocks::*, prelude::*};
/// const BEDROCK: Voxel = Voxel(7);
/// let blast: BlockEdit = VoxelEdit::sphere(VoxelPos::new(0, 0, 0), 4.0, Voxel::AIR).sparing([BEDROCK]).caused_by(42);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct BlockEdit {
    pub(crate) paint: Paint,
    pub(crate) filter: Option<Filter>,
    pub(crate) cause: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Paint {
    Fill(VoxelEdit),
    /// With the place of its lowest cell.
    Stamp(VoxelPos, Stamp),
}

/// Which materials may be overwritten.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Filter {
    /// In order, each once.
    pub listed: Arc<[Voxel]>,
    /// Whether those are the ones that may not.
    pub spared: bool,
}

impl Filter {
    pub(crate) fn new(materials: impl IntoIterator<Item = Voxel>, spared: bool) -> Self {
        let mut listed = Vec::from_iter(materials);
        listed.sort_unstable();
        listed.dedup();
        Self { listed: listed.into(), spared }
    }

    fn allows(&self, material: Voxel) -> bool {
        self.listed.binary_search(&material).is_ok() != self.spared
    }

    /// It allows what both do.
    fn and(self, other: Self) -> Self {
        let (listed, spared) = (self.listed.iter().chain(other.listed.iter()), self.spared && other.spared);
        Self::new(listed.copied().filter(|&material| spared || self.allows(material) && other.allows(material)), spared)
    }
}

impl From<VoxelEdit> for BlockEdit {
    fn from(edit: VoxelEdit) -> Self {
        Self { paint: Paint::Fill(edit), filter: None, cause: None }
    }
}

impl VoxelEdit {
    /// See [`BlockEdit::replacing`].
    pub fn replacing(self, materials: impl IntoIterator<Item = Voxel>) -> BlockEdit {
        BlockEdit::from(self).replacing(materials)
    }

    /// See [`BlockEdit::sparing`].
    pub fn sparing(self, materials: impl IntoIterator<Item = Voxel>) -> BlockEdit {
        BlockEdit::from(self).sparing(materials)
    }

    /// See [`BlockEdit::caused_by`].
    pub fn caused_by(self, cause: u64) -> BlockEdit {
        BlockEdit::from(self).caused_by(cause)
    }
}

impl BlockEdit {
    /// Writes `stamp` with its lowest cell at `at`.
    pub fn stamp(at: VoxelPos, stamp: &Stamp) -> Self {
        Self { paint: Paint::Stamp(at, stamp.clone()), filter: None, cause: None }
    }

    /// Changes only cells that hold one of these materials when the edit applies. Air may be among them.
    pub fn replacing(self, materials: impl IntoIterator<Item = Voxel>) -> Self {
        self.filtered(Filter::new(materials, false))
    }

    /// Changes no cell that holds one of these materials when the edit applies. Air may be among them.
    pub fn sparing(self, materials: impl IntoIterator<Item = Voxel>) -> Self {
        self.filtered(Filter::new(materials, true))
    }

    /// Gives it a number of the game's own, such as a player's, which
    /// [`VoxelChangedEvent::cause`](crate::VoxelChangedEvent::cause) gives back.
    pub fn caused_by(self, cause: u64) -> Self {
        Self { cause: Some(cause), ..self }
    }

    /// The chunks that it reaches. One that a tick would refuse under this limit reaches none.
    #[doc(hidden)]
    pub fn chunks(&self, limit: u64) -> Vec<ChunkCoord> {
        self.region(limit).map_or(Vec::new(), |region| region.patches().map(|(coord, _)| coord).collect())
    }

    /// Applies it to `data`, the chunk at `coord`, and tells whether that changed anything.
    #[doc(hidden)]
    pub fn apply_to(&self, coord: ChunkCoord, data: &mut ChunkVoxelData) -> bool {
        let Some(patch) = self.region(u64::MAX).ok().and_then(|region| region.patch(coord)) else { return false };
        self.plan(data, coord, &patch).map(|writes| writes.apply(data)).is_some()
    }

    fn filtered(self, filter: Filter) -> Self {
        Self { filter: Some(self.filter.into_iter().fold(filter, Filter::and)), ..self }
    }

    /// Whether it may write anything but air to a cell that holds air.
    pub(crate) fn may_build(&self) -> bool {
        !matches!(self.paint, Paint::Fill(VoxelEdit { voxel: Voxel::AIR, .. }))
            && self.filter.as_ref().is_none_or(|filter| filter.allows(Voxel::AIR))
    }

    /// What it covers, if it is well formed and spans at most `limit` chunks. A refusal comes with its shape.
    pub(crate) fn region(&self, limit: u64) -> Result<Region, (VoxelEdit, EditFault)> {
        let shape = match &self.paint {
            Paint::Fill(edit) => *edit,
            Paint::Stamp(at, stamp) => match at.checked_offset(stamp.size().as_ivec3() - IVec3::ONE) {
                Some(last) => VoxelEdit::fill(*at, last, Voxel::AIR),
                None => return Err((VoxelEdit::set(*at, Voxel::AIR), EditFault::OutOfRange)),
            },
        };
        shape.region(limit).map_err(|fault| (shape, fault))
    }

    /// An edit that does the same to the chunk at `coord`, and holds no voxels for any other.
    pub(crate) fn cropped(&self, coord: ChunkCoord, patch: &Patch) -> Self {
        let Paint::Stamp(at, stamp) = &self.paint else { return self.clone() };
        let (at, part) = stamp.cropped(*at, coord, patch);
        Self { paint: Paint::Stamp(at, part), ..self.clone() }
    }

    /// What it would write to `data`, the chunk at `coord`, if that is anything new. `patch` is its region there.
    pub(crate) fn plan<'a>(&self, data: &ChunkVoxelData, coord: ChunkCoord, patch: &'a Patch) -> Option<Writes<'a>> {
        let mut paint = match (&self.paint, &self.filter) {
            (Paint::Fill(edit), None) => {
                return patch.changes(data, edit.voxel).then_some(Writes::Fill(patch, edit.voxel));
            }
            (Paint::Fill(edit), Some(_)) => vec![(edit.voxel, patch.rows().collect())],
            (Paint::Stamp(at, stamp), _) => Vec::from_iter(stamp.paint(*at, coord, patch)),
        };
        let allows = |material| self.filter.as_ref().is_none_or(|filter| filter.allows(material));
        let (solids, air) = (data.select(allows), if allows(Voxel::AIR) { u32::MAX } else { 0 });
        paint.retain_mut(|(material, rows)| {
            let holding = data.cells_holding(*material);
            rows.retain_mut(|(row, cells)| {
                *cells &= (solids.row(*row) | air & !data.solid_rows()[*row]) & !holding(*row);
                *cells != 0
            });
            !rows.is_empty()
        });
        (!paint.is_empty()).then_some(Writes::Rows(paint))
    }
}

/// What an edit writes to one chunk.
pub(crate) enum Writes<'a> {
    Fill(&'a Patch, Voxel),
    Rows(Vec<(Voxel, Vec<(usize, u32)>)>),
}

impl Writes<'_> {
    pub(crate) fn apply(self, data: &mut ChunkVoxelData) {
        match self {
            Self::Fill(patch, voxel) => patch.write(data, voxel),
            Self::Rows(paint) => paint.into_iter().for_each(|(voxel, rows)| data.write_rows(rows, voxel)),
        }
    }
}

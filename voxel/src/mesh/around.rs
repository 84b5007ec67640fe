//! What a chunk and its 26 neighbours draw in each cell.

use glam::IVec3;

use super::detail::MeshVoxels;
use super::faces::hide;
use crate::grid::{Appearance, Block, Blocks, Face, Mask, Selection, Voxel, boxed};

/// How a material is meshed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// An opaque cube: the only kind that needs nothing but bitmasks, and that darkens corners.
    Plain,
    /// Opaque, and less than a cube.
    Shaped,
    Cutout,
    Transparent,
    Invisible,
}

/// All that decides what one cell draws and hides.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Look {
    pub material: Voxel,
    /// It fills its cell, whatever its block's shape: it is coarse, or a fluid under more of that fluid.
    pub whole: bool,
}

impl MeshVoxels {
    pub(super) fn kind(&self, material: Voxel, blocks: &Blocks) -> Kind {
        let Some(block) = blocks.defined(material) else {
            return if material.is_solid() { Kind::Plain } else { Kind::Invisible };
        };
        match block.appearance() {
            Appearance::Opaque if self.level > 0 || block.is_cube() && !is_shallow(block) => Kind::Plain,
            Appearance::Opaque => Kind::Shaped,
            Appearance::Cutout => Kind::Cutout,
            Appearance::Transparent => Kind::Transparent,
            Appearance::Invisible => Kind::Invisible,
        }
    }

    pub(super) fn select(&self, blocks: &Blocks, wanted: impl Fn(Kind) -> bool) -> Selection<'_> {
        self.voxels.select(|material| wanted(self.kind(material, blocks)))
    }
}

pub(super) fn is_shallow(block: &Block) -> bool {
    block.as_fluid().is_some_and(|fluid| fluid.fill < 1.0)
}

/// The offsets of a chunk and its neighbours.
pub(super) fn offsets() -> impl Iterator<Item = IVec3> {
    (0..27).map(|index| IVec3::new(index % 3, index / 3 % 3, index / 9) - 1)
}

pub(super) struct Around<'a> {
    pub blocks: &'a Blocks,
    /// In the order of [`offsets`].
    chunks: [MeshVoxels; 27],
}

impl<'a> Around<'a> {
    /// It asks only for the chunks that can matter.
    pub fn new(blocks: &'a Blocks, occlusion: bool, mut chunk: impl FnMut(IVec3) -> Option<MeshVoxels>) -> Self {
        let mut chunks: [MeshVoxels; 27] = Default::default();
        chunks[13] = chunk(IVec3::ZERO).unwrap_or_default();
        let reach = match (chunks[13].voxels.is_empty(), occlusion, blocks.is_empty()) {
            (true, ..) => 0,
            (_, true, _) => 3,
            (_, _, false) => 2,
            _ => 1,
        };
        for (slot, offset) in chunks.iter_mut().zip(offsets()) {
            if (1..=reach).contains(&offset.length_squared()) {
                *slot = chunk(offset).unwrap_or_default();
            }
        }
        Self { blocks, chunks }
    }

    #[inline]
    pub fn chunk(&self, offset: IVec3) -> &MeshVoxels {
        &self.chunks[(13 + offset.dot(IVec3::new(1, 3, 9))) as usize]
    }

    pub fn own(&self) -> &MeshVoxels {
        self.chunk(IVec3::ZERO)
    }

    pub fn plain(&self, offset: IVec3) -> Selection<'_> {
        self.chunk(offset).select(self.blocks, |kind| kind == Kind::Plain)
    }

    /// The cells of a chunk that hold `material`, a fluid or a cube, and that it fills to the top.
    pub fn filled_with(&self, offset: IVec3, material: Voxel) -> Mask<'_> {
        let (chunk, holding) = (self.chunk(offset), self.holding(offset, material));
        if chunk.level > 0 || holding.is_empty() || !is_shallow(self.blocks.get(material)) {
            return holding.rows();
        }
        let fills = |above| self.blocks.fill_under(material, above) == 1.0;
        let [own, above] = [offset, offset + IVec3::Y].map(|offset| self.chunk(offset).voxels.select(fills));
        let (mut filled, mut uncovered) = (boxed(&holding.rows()), boxed(&holding.rows()));
        hide(&mut uncovered, &own.rows(), &above, Face::PosY);
        filled.iter_mut().zip(uncovered.iter()).for_each(|(cells, uncovered)| *cells ^= uncovered);
        Mask::Owned(filled)
    }

    pub fn holding(&self, offset: IVec3, material: Voxel) -> Selection<'_> {
        self.chunk(offset).voxels.select(|other| other == material)
    }

    /// Splits `cells` of `row` by the look of the cell that is `step` away from each.
    pub fn looks(&self, row: usize, mut cells: u32, step: IVec3) -> impl Iterator<Item = (Look, u32)> {
        std::iter::from_fn(move || {
            let x = (cells != 0).then(|| cells.trailing_zeros() as i32)?;
            let cell = IVec3::new(x, row as i32 % 32, row as i32 / 32) + step;
            let (material, mut alike) = self.material_cells(cell);
            let mut whole = self.chunk(cell >> 5).level > 0;
            if !whole && self.blocks.defined(material).is_some_and(is_shallow) {
                let (above, alike_above) = self.material_cells(cell + IVec3::Y);
                whole = self.blocks.fill_under(material, above) == 1.0;
                alike &= alike_above;
            }
            // From the bits of the chunk that holds the cell to those of this one.
            let shift = (cell.x & 31) - x;
            let alike = cells & if shift < 0 { alike << -shift } else { alike >> shift };
            cells &= !alike;
            Some((Look { material, whole }, alike))
        })
    }

    #[inline]
    fn material_cells(&self, cell: IVec3) -> (Voxel, u32) {
        let local = cell & 31;
        self.chunk(cell >> 5).voxels.material_cells((local.y + 32 * local.z) as usize, local.x as u32)
    }
}

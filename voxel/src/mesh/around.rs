//! What a chunk and its 26 neighbours draw in each cell.

use glam::IVec3;

use super::detail::MeshVoxels;
use crate::grid::{Appearance, Block, Blocks, Face, ROWS, Rows, Selection, Voxel};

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

fn is_shallow(block: &Block) -> bool {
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

    /// Those of `cells` that have no opaque cube beyond `face`. `plain` has the chunk's own opaque cubes.
    pub fn exposed(&self, cells: &Rows, plain: &Rows, face: Face) -> Rows {
        let next = self.plain(face.normal());
        let mut open = *cells;
        let hide = |open: &mut [u32], by: &[u32]| open.iter_mut().zip(by).for_each(|(open, by)| *open &= !by);
        let at_border = |rows: [usize; 2], step: usize, open: &mut Rows| {
            (0..32).map(|n| n * step).for_each(|n| open[rows[0] + n] = cells[rows[0] + n] & !next.row(rows[1] + n));
        };
        match face {
            Face::NegX | Face::PosX => {
                let (next, rows) = (next.rows(), open.iter_mut().zip(plain));
                if face == Face::NegX {
                    rows.zip(&*next).for_each(|((open, plain), next)| *open &= !(plain << 1 | next >> 31));
                } else {
                    rows.zip(&*next).for_each(|((open, plain), next)| *open &= !(plain >> 1 | next << 31));
                }
            }
            Face::NegY => {
                hide(&mut open[1..], plain);
                at_border([0, 31], 32, &mut open);
            }
            Face::PosY => {
                hide(&mut open, &plain[1..]);
                at_border([31, 0], 32, &mut open);
            }
            Face::NegZ => {
                hide(&mut open[32..], plain);
                at_border([0, ROWS - 32], 1, &mut open);
            }
            Face::PosZ => {
                hide(&mut open, &plain[32..]);
                at_border([ROWS - 32, 0], 1, &mut open);
            }
        }
        open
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

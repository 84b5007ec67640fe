//! Which neighbours' meshes a change to one chunk can alter.

use glam::IVec3;

use super::around::{Kind, offsets};
use super::detail::MeshVoxels;
use crate::grid::{Blocks, ChunkVoxelData, NO_CELLS, Rows, Voxel, boxed};

/// The cells of a chunk that changed in a way that other cells can show.
pub(super) struct Influence {
    /// Those that hide something else than before, which the six cells beside them show.
    beside: Box<Rows>,
    /// Those that all 26 cells round them can show: by their shade, or by the height of the fluid below.
    around: Option<Box<Rows>>,
}

impl Influence {
    /// `changed` has at least the cells whose material differs. `redefined` has those whose block does.
    pub fn of(
        versions: [&MeshVoxels; 2],
        changed: &Rows,
        redefined: Option<&Rows>,
        blocks: &Blocks,
        occlusion: bool,
    ) -> Self {
        let [old, new] = versions.map(|chunk| chunk.select(blocks, |kind| kind == Kind::Plain).rows());
        let mut beside = boxed(&NO_CELLS);
        combine(&mut beside, &old, &new, |old, new| old ^ new);
        let mut around = occlusion.then(|| boxed(&beside));
        let is_fluid = |material: Voxel| blocks.get(material).as_fluid().is_some();
        for chunk in versions.into_iter().filter(|_| !blocks.is_empty()) {
            let hiding = chunk.select(blocks, |kind| matches!(kind, Kind::Shaped | Kind::Transparent));
            combine(&mut beside, changed, &hiding.rows(), |changed, hiding| changed & hiding);
            let fluid = chunk.voxels.select(is_fluid);
            if !fluid.is_empty() {
                combine(around.get_or_insert_with(|| boxed(&NO_CELLS)), changed, &fluid.rows(), |changed, fluid| {
                    changed & fluid
                });
            }
        }
        if let Some(redefined) = redefined {
            combine(around.get_or_insert_with(|| boxed(&NO_CELLS)), redefined, redefined, |cells, _| cells);
        }
        Self { beside, around }
    }

    /// The offsets of the neighbours that have anything where the change reaches. `chunk` gives a neighbour's voxels.
    pub fn reached<'a>(&self, chunk: impl Fn(IVec3) -> Option<&'a ChunkVoxelData>) -> impl Iterator<Item = IVec3> {
        offsets().filter(move |&offset| {
            let shares_a_face = offset.length_squared() == 1;
            let may = offset != IVec3::ZERO && (shares_a_face || self.around.is_some());
            may.then(|| chunk(offset)).flatten().filter(|next| !next.is_empty()).is_some_and(|next| {
                shares_a_face && reaches(&self.beside, offset, next.solid_rows(), 0)
                    || self.around.as_ref().is_some_and(|cells| reaches(cells, offset, next.solid_rows(), 1))
            })
        })
    }
}

fn combine(into: &mut Rows, a: &Rows, b: &Rows, both: impl Fn(u32, u32) -> u32) {
    into.iter_mut().zip(a.iter().zip(b)).for_each(|(into, (a, b))| *into |= both(*a, *b));
}

/// Whether one of `cells` lies on the border towards `offset`, across from one of `next` or up to `spread` aside.
fn reaches(cells: &Rows, offset: IVec3, next: &Rows, spread: usize) -> bool {
    let border = |side: i32| [0..1, 0..32, 31..32][(side + 1) as usize].clone();
    let across = |side: i32, at: usize| match side {
        0 => at.saturating_sub(spread)..(at + spread + 1).min(32),
        _ => border(-side),
    };
    border(offset.z).any(|z| {
        border(offset.y).any(|y| {
            let row = cells[y + 32 * z];
            let reached = match offset.x {
                0 => row | row << spread | row >> spread,
                1 => row >> 31,
                _ => row << 31,
            };
            reached != 0 && across(offset.z, z).any(|z| across(offset.y, y).any(|y| next[y + 32 * z] & reached != 0))
        })
    })
}

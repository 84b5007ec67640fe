//! Asks whether the solids round a cut still join close by, which settles most edits.

use std::collections::BTreeSet;

use glam::IVec3;

use super::{Solids, runs_holding};
use crate::grid::cell_set::CellSet;
use crate::grid::coords::ChunkCoord;
use crate::grid::voxel::Face;

/// How many cells round a cut are looked at.
const MARGIN: i32 = 2;
/// The most cells along the side of what is looked at.
const WIDEST: i32 = 64;

/// The removed cells that may have parted something.
pub(super) fn doubtful(grid: &Solids, removed: &CellSet) -> CellSet {
    let (mut doubtful, mut seen) = (CellSet::default(), BTreeSet::new());
    for (first, _) in removed.chunks() {
        if !seen.insert(first) {
            continue;
        }
        // The chunks that one cut may run through, each with its offset from the first.
        let (mut group, mut bounds, mut next) = (vec![(first, IVec3::ZERO)], [IVec3::MAX, IVec3::MIN], 0);
        while let Some(&(coord, offset)) = group.get(next) {
            let own = removed.bounds_in(coord).map(|cell| cell.as_ivec3());
            bounds = [bounds[0].min(offset * 32 + own[0]), bounds[1].max(offset * 32 + own[1])];
            for face in Face::ALL {
                let Some(beyond) = coord.checked_offset(face.normal()).filter(|it| removed.contains_chunk(*it)) else {
                    continue;
                };
                let (axis, side) = (face as usize / 2, face as usize % 2);
                let meet = own[side][axis] == 31 * side as i32
                    && removed.bounds_in(beyond)[1 - side][axis] == 31 * (1 - side as u32);
                group.extend((meet && seen.insert(beyond)).then_some((beyond, offset + face.normal())));
            }
            next += 1;
        }
        if !Window::read(grid, first, bounds).is_some_and(|window| window.joins_round(removed, &group)) {
            group.into_iter().for_each(|(coord, _)| doubtful.add(coord, removed.rows(coord)));
        }
    }
    doubtful
}

/// The solid cells of a small box, one word for each row along x, with an empty row beyond each side.
struct Window {
    first: IVec3,
    stride: usize,
    solid: Vec<u64>,
}

impl Window {
    /// `bounds` count from the corner of the chunk `base`.
    fn read(grid: &Solids, base: ChunkCoord, bounds: [IVec3; 2]) -> Option<Self> {
        let (first, last) = (bounds[0] - MARGIN, bounds[1] + MARGIN);
        let size = Some(last - first + 1).filter(|size| size.max_element() <= WIDEST)?;
        let stride = size.y as usize + 2;
        let mut window = Self { first, stride, solid: vec![0; stride * (size.z as usize + 2)] };
        let ([low, high], width) = ([first, last].map(|cell| cell >> 5_i32), u64::MAX >> (WIDEST - size.x));
        let layers = (low.z..=high.z).flat_map(|z| (low.y..=high.y).map(move |y| (y, z)));
        for offset in layers.flat_map(|(y, z)| (low.x..=high.x).map(move |x| IVec3::new(x, y, z))) {
            let Some(chunk) = base.checked_offset(offset).and_then(grid.chunk) else { continue };
            let (solid, corner) = (grid.joined(&chunk), offset * 32);
            let (from, to) = ((first - corner).max(IVec3::ZERO), (last - corner).min(IVec3::splat(31)));
            for row in (from.z..=to.z).flat_map(|z| (from.y..=to.y).map(move |y| (y + 32 * z) as usize)) {
                let (index, cells) = window.place(corner, row, solid.row(row));
                window.solid[index] |= cells & width;
            }
        }
        Some(window)
    }

    /// Where some cells of a row of the chunk at `corner` are in the window.
    fn place(&self, corner: IVec3, row: usize, cells: u32) -> (usize, u64) {
        let at = corner - self.first + IVec3::new(0, row as i32 % 32 + 1, row as i32 / 32 + 1);
        let cells = if at.x >= 0 { u64::from(cells) << at.x } else { u64::from(cells) >> -at.x };
        (at.y as usize + self.stride * at.z as usize, cells)
    }

    fn beside(&self, index: usize) -> [usize; 4] {
        [index - 1, index + 1, index - self.stride, index + self.stride]
    }

    /// Whether all the solid cells beside the removed ones are joined within the window.
    fn joins_round(mut self, removed: &CellSet, chunks: &[(ChunkCoord, IVec3)]) -> bool {
        let mut seeds = Vec::new();
        for &(coord, offset) in chunks {
            for (index, cells) in removed.rows(coord).map(|(row, cells)| self.place(offset * 32, row, cells)) {
                seeds.push((index, cells << 1 | cells >> 1));
                seeds.extend(self.beside(index).map(|next| (next, cells)));
            }
        }
        let first = seeds.iter().map(|&(index, cells)| (index, cells & self.solid[index])).find(|seed| seed.1 != 0);
        let mut open = Vec::from_iter(first.map(|(index, cells)| (index, cells & cells.wrapping_neg())));
        while let Some((index, cells)) = open.pop() {
            let run = runs_holding(self.solid[index], cells & self.solid[index]);
            self.solid[index] &= !run;
            open.extend(self.beside(index).into_iter().filter(|next| self.solid[*next] & run != 0).map(|it| (it, run)));
        }
        seeds.into_iter().all(|(index, cells)| self.solid[index] & cells == 0)
    }
}

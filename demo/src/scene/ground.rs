//! Picks random places on a scene's surface.

use std::collections::BTreeMap;

use esker_physics::prelude::*;
use fastrand::Rng;

/// The columns in which a scene drops bodies and makes edits. Each is as likely as any other.
#[derive(Clone, Debug, Default)]
pub struct Ground {
    patches: Vec<Patch>,
}

/// The columns of one square of 32 by 32 metres.
#[derive(Clone, Debug)]
struct Patch {
    corner: [i64; 2],
    /// Bit x of row z is set for each column that belongs to the ground.
    rows: [u32; 32],
    /// The lowest and highest level of chunks to look in.
    levels: [i64; 2],
    /// The columns of this patch and all before it.
    running_total: u64,
}

impl Ground {
    /// The columns that the active map has a voxel in, or with no map, those round the players.
    ///
    /// They are numbered as if the scene were not moved by `offset`, so that a seed picks the same.
    pub(super) fn of(sim: &Simulation, offset: i64) -> Self {
        let unmoved = sim
            .world()
            .resource::<ActiveMap>()
            .data()
            .and_then(|map| map.translated(VoxelPos::new(offset.checked_neg()?, 0, 0)));
        let mut patches = match unmoved {
            Some(map) => footprint(&map, offset),
            None => super::players(sim).into_iter().filter_map(|(_, at)| at.voxel()).map(round_a_player).collect(),
        };
        let mut total = 0;
        for patch in &mut patches {
            total += patch.rows.iter().map(|row| u64::from(row.count_ones())).sum::<u64>();
            patch.running_total = total;
        }
        Self { patches }
    }

    /// The highest solid voxel of a random column, or `None` if the columns tried are all dug out.
    pub fn random_top(&self, sim: &Simulation, rng: &mut Rng) -> Option<VoxelPos> {
        const TRIES: usize = 32;
        if super::level(sim.world()).is_some() {
            return super::level::random_top(sim, rng);
        }
        let total = self.patches.last()?.running_total;
        (0..TRIES).find_map(|_| {
            let pick = rng.u64(..total);
            let patch = &self.patches[self.patches.partition_point(|patch| patch.running_total <= pick)];
            let [x, z] = patch.column((patch.running_total - 1 - pick) as u32)?;
            top_of_column(sim.world(), x, z, patch.levels)
        })
    }

    /// Digs a random column's top voxel or builds one on it, with equal odds.
    pub fn random_edit(&self, sim: &Simulation, rng: &mut Rng) -> Option<VoxelEdit> {
        let top = self.random_top(sim, rng)?;
        Some(if rng.bool() {
            VoxelEdit::set(top, Voxel::AIR)
        } else {
            VoxelEdit::set(top.checked_offset(IVec3::Y)?, sim.voxel(top))
        })
    }
}

impl Patch {
    fn column(&self, mut index: u32) -> Option<[i64; 2]> {
        for (z, &row) in (0..).zip(&self.rows) {
            if index < row.count_ones() {
                let x = (0..index).fold(row, |row, _| row & (row - 1)).trailing_zeros();
                return Some([self.corner[0].checked_add(x.into())?, self.corner[1].checked_add(z)?]);
            }
            index -= row.count_ones();
        }
        None
    }
}

fn footprint(map: &MapData, offset: i64) -> Vec<Patch> {
    let mut patches = BTreeMap::new();
    for (coord, chunk) in map.chunks().iter().filter(|(_, chunk)| !chunk.is_empty()) {
        let corner = [(coord.x * 32).saturating_add(offset), coord.z * 32];
        let patch =
            patches.entry(corner).or_insert(Patch { corner, rows: [0; 32], levels: [coord.y; 2], running_total: 0 });
        patch.levels[1] = coord.y;
        for (index, row) in chunk.solid_rows().iter().enumerate() {
            patch.rows[index / 32] |= row;
        }
    }
    patches.into_values().collect()
}

fn round_a_player(at: VoxelPos) -> Patch {
    let corner = [at.x.saturating_sub(16), at.z.saturating_sub(16)];
    // Generated terrain has its surface in level 0.
    Patch { corner, rows: [u32::MAX; 32], levels: [-1, 0], running_total: 0 }
}

fn top_of_column(world: &World, x: i64, z: i64, [lowest, mut highest]: [i64; 2]) -> Option<VoxelPos> {
    let column = VoxelPos::new(x, 0, z);
    let at_level = |y| ChunkCoord { y, ..column.chunk() };
    // Edits may have built past the terrain's own top.
    while chunk_at(world, at_level(highest + 1)).is_some() {
        highest += 1;
    }
    let cell = column.local();
    (lowest..=highest).rev().find_map(|level| {
        let rows = &chunk_at(world, at_level(level))?.solid_rows()[32 * cell.z as usize..][..32];
        let y = rows.iter().rposition(|row| row >> cell.x & 1 == 1)?;
        Some(at_level(level).voxel(cell.with_y(y as u32)))
    })
}

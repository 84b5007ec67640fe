//! Which cells of a chunk, and of the layer around it, are solid.

use esker_voxel::{ChunkCoord, ChunkVoxelData, Face, Voxel};
use glam::IVec3;
use parry3d::bounding_volume::Aabb;

/// One bit for each cell of a chunk: the index is `y + 32 * z`, and the bit is x.
pub(crate) type Rows = [u32; 1024];

/// One bit for each cell of a chunk's face: `[z]` bit y across x, `[z]` bit x across y, and `[y]` bit x across z.
pub(crate) type Layer = [u32; 32];

/// The outermost layer of `rows` on a face.
pub(crate) fn border(rows: &Rows, face: Face) -> Layer {
    let column = |z: usize, x: u32| (0..32).fold(0, |bits, y| bits | (rows[y + 32 * z] >> x & 1) << y);
    std::array::from_fn(|i| match face {
        Face::NegX => column(i, 0),
        Face::PosX => column(i, 31),
        Face::NegY => rows[32 * i],
        Face::PosY => rows[31 + 32 * i],
        Face::NegZ => rows[i],
        Face::PosZ => rows[i + 32 * 31],
    })
}

/// The positions of the set bits, lowest first.
pub(crate) fn bits(mut word: u64) -> impl Iterator<Item = i32> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as i32);
        word &= word.wrapping_sub(1);
        bit
    })
}

/// The first and last cell of a chunk that a box in its frame touches, and the x bits between them.
pub(crate) fn cells_in(region: &Aabb) -> Option<(IVec3, IVec3, u32)> {
    let first = region.mins.floor().as_ivec3().max(IVec3::ZERO);
    let last = region.maxs.floor().as_ivec3().min(IVec3::splat(31));
    first.cmple(last).all().then(|| (first, last, (u32::MAX << first.x) & (u32::MAX >> (31 - last.x))))
}

/// Everything that a chunk's collider depends on.
#[derive(Clone)]
pub(crate) struct Solids {
    pub data: ChunkVoxelData,
    /// For each face, the solid border cells whose neighbour in the next chunk is solid too. Other neighbours cannot
    /// affect this chunk, so leaving them out spares it rebuilds.
    covered: [Layer; 6],
}

impl Solids {
    /// A neighbour that is `pending` counts as solid: no body gets near it, and the wall that would face it would only
    /// have to be taken down again.
    pub fn among<'a>(
        chunk: ChunkCoord,
        data: &ChunkVoxelData,
        loaded: impl Fn(ChunkCoord) -> Option<&'a ChunkVoxelData>,
        pending: impl Fn(ChunkCoord) -> bool,
    ) -> Self {
        let mut covered = [[0; 32]; 6];
        for face in Face::ALL {
            let Some(next) = chunk.checked_offset(face.normal()) else { continue };
            let beyond = match loaded(next) {
                Some(neighbour) if !neighbour.is_empty() => border(neighbour.solid_rows(), face.opposite()),
                None if pending(next) => [u32::MAX; 32],
                _ => continue,
            };
            let own = border(data.solid_rows(), face);
            covered[face as usize] = std::array::from_fn(|i| own[i] & beyond[i]);
        }
        Self { data: data.clone(), covered }
    }

    /// Solid rock that is open only from below.
    pub fn underside() -> Self {
        let mut covered = [[u32::MAX; 32]; 6];
        covered[Face::NegY as usize] = [0; 32];
        Self { data: ChunkVoxelData::uniform(Voxel(1)), covered }
    }

    /// Whether its lowest layer is all solid, and all open from below.
    pub fn has_underside(&self) -> bool {
        self.covered[Face::NegY as usize] == [0; 32] && border(self.data.solid_rows(), Face::NegY) == [u32::MAX; 32]
    }

    pub fn same_as(&self, other: &Self) -> bool {
        self.covered == other.covered && (self.data.shares_storage(&other.data) || self.data == other.data)
    }

    /// The chunk with the layer around it.
    pub fn padded(&self) -> Padded {
        let mut padded = Padded::EMPTY;
        let rows = self.data.solid_rows();
        let layer = |face: Face| &self.covered[face as usize];
        for z in 0..32 {
            let (low, high) = (layer(Face::NegX)[z], layer(Face::PosX)[z]);
            for y in 0..32 {
                padded.0[Padded::index(y + 1, z + 1)] =
                    u64::from(rows[y + 32 * z]) << 1 | u64::from(low >> y & 1) | u64::from(high >> y & 1) << 33;
            }
        }
        for i in 0..32 {
            padded.0[Padded::index(0, i + 1)] = u64::from(layer(Face::NegY)[i]) << 1;
            padded.0[Padded::index(33, i + 1)] = u64::from(layer(Face::PosY)[i]) << 1;
            padded.0[Padded::index(i + 1, 0)] = u64::from(layer(Face::NegZ)[i]) << 1;
            padded.0[Padded::index(i + 1, 33)] = u64::from(layer(Face::PosZ)[i]) << 1;
        }
        padded
    }
}

/// One bit for each cell from -1 to 32 on every axis, with a spare plane at both ends so that every row has four
/// neighbours.
pub(crate) struct Padded([u64; Self::LEN]);

impl Padded {
    const SIDE: usize = 34;
    const LEN: usize = Self::SIDE * (Self::SIDE + 2);
    const ROWS: std::ops::Range<usize> = Self::SIDE..Self::LEN - Self::SIDE;
    pub const EMPTY: Self = Self([0; Self::LEN]);

    const fn index(y: usize, z: usize) -> usize {
        y + Self::SIDE * (z + 1)
    }

    /// The solid cells of the chunk itself that have air beside them.
    pub fn exposed(&self) -> Self {
        const INSIDE: u64 = (u32::MAX as u64) << 1;
        let mut exposed = Self::EMPTY;
        for z in 1..33 {
            for at in Self::index(1, z)..Self::index(33, z) {
                let row = self.0[at];
                let beside = self.0[at - 1] & self.0[at + 1] & self.0[at - Self::SIDE] & self.0[at + Self::SIDE];
                exposed.0[at] = row & INSIDE & !(row << 1 & row >> 1 & beside);
            }
        }
        exposed
    }

    /// The cells that share a face with one of these, which must lie inside the chunk.
    pub fn neighbours(&self) -> Self {
        let mut near = Self::EMPTY;
        for at in Self::ROWS {
            let beside = self.0[at - 1] | self.0[at + 1] | self.0[at - Self::SIDE] | self.0[at + Self::SIDE];
            near.0[at] = self.0[at] << 1 | self.0[at] >> 1 | beside;
        }
        near
    }

    pub fn combine(&self, other: &Self, rule: impl Fn(u64, u64) -> u64) -> Self {
        Self(std::array::from_fn(|at| rule(self.0[at], other.0[at])))
    }

    pub fn without(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a & !b)
    }

    pub fn count(&self) -> u32 {
        self.0.iter().filter(|row| **row != 0).map(|row| row.count_ones()).sum()
    }

    pub fn contains(&self, cell: IVec3) -> bool {
        self.0[Self::index((cell.y + 1) as usize, (cell.z + 1) as usize)] >> (cell.x + 1) & 1 == 1
    }

    pub fn for_each(&self, mut visit: impl FnMut(IVec3)) {
        for at in Self::ROWS.filter(|at| self.0[*at] != 0) {
            let (y, z) = ((at % Self::SIDE) as i32 - 1, (at / Self::SIDE) as i32 - 2);
            bits(self.0[at]).for_each(|x| visit(IVec3::new(x - 1, y, z)));
        }
    }
}

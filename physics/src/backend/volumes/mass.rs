//! A volume's mass, centre and inertia, from running sums over the cells of each material.

use std::collections::BTreeMap;

use esker_voxel::blocks::{Block, Blocks};
use esker_voxel::{CHUNK_SIZE, Voxel};
use glam::{DMat3, DVec3, Quat, Vec3};
use parry3d::mass_properties::MassProperties;

use super::Difference;
use crate::api::error::{MAX_MASS, MIN_MASS};

/// The sums of 1, x, y, z, xx, yy, zz, xy, yz and zx. They are whole numbers, so no order of edits rounds them.
type Sums = [i128; 10];

#[derive(Clone, Default)]
pub(super) struct Tally(BTreeMap<Voxel, Sums>);

/// The sums of 1, x and xx over the bits of a row.
fn row_sums(mut cells: u32) -> [i64; 3] {
    let up_to = |end: i64| [end, end * (end - 1) / 2, end * (end - 1) * (2 * end - 1) / 6];
    let mut sums = [0; 3];
    while cells != 0 {
        let start = cells.trailing_zeros();
        let [before, after] = [start, start + (cells >> start).trailing_ones()].map(|end| up_to(end.into()));
        sums = [0, 1, 2].map(|power| sums[power] + after[power] - before[power]);
        cells &= cells.wrapping_add(1 << start);
    }
    sums
}

/// The integrals of 1, of the position, and of its outer product with itself.
#[derive(Clone, Copy)]
struct Moments(f64, DVec3, DMat3);

fn outer(a: DVec3, b: DVec3) -> DMat3 {
    DMat3::from_cols(a * b.x, a * b.y, a * b.z)
}

impl Moments {
    const NONE: Self = Self(0.0, DVec3::ZERO, DMat3::ZERO);

    fn plus(self, other: Self, weight: f64) -> Self {
        Self(self.0 + other.0 * weight, self.1 + other.1 * weight, self.2 + other.2 * weight)
    }

    /// Of a block in the unit cube.
    fn of(block: &Block) -> Self {
        block.shape().iter().fold(Self::NONE, |all, (low, high)| {
            let (center, size) = (low.midpoint(*high).as_dvec3(), (high - low).as_dvec3());
            let own = Self(1.0, center, outer(center, center) + DMat3::from_diagonal(size * size / 12.0));
            all.plus(own, size.element_product())
        })
    }

    /// Of a copy of this in each of some cells.
    fn repeated(self, sums: &Sums) -> Self {
        let [count, x, y, z, xx, yy, zz, xy, yz, zx] = sums.map(|sum| sum as f64);
        let (first, second) = (DVec3::new(x, y, z), DMat3::from_cols_array(&[xx, xy, zx, xy, yy, yz, zx, yz, zz]));
        let spread = second * self.0 + outer(first, self.1) + outer(self.1, first) + self.2 * count;
        Self(self.0 * count, first * self.0 + self.1 * count, spread)
    }
}

impl Tally {
    pub fn take_in(&mut self, Difference { at, before, after, cells }: &Difference) {
        let corner = at.as_i64vec3() * i64::from(CHUNK_SIZE);
        for (part, sign) in [(before, -1), (after, 1)] {
            part.for_each_solid_row(cells, |material, row, cells| {
                let ([count, x, xx], y, z) = (row_sums(cells), corner.y + row as i64 % 32, corner.z + row as i64 / 32);
                let (x, xx) = (x + corner.x * count, xx + corner.x * (2 * x + corner.x * count));
                let terms =
                    [count, x, y * count, z * count, xx, y * y * count, z * z * count, x * y, y * z * count, z * x];
                self.0
                    .entry(material)
                    .or_default()
                    .iter_mut()
                    .zip(terms)
                    .for_each(|(sum, term)| *sum += i128::from(sign * term));
            });
        }
        self.0.retain(|_, sums| sums[0] > 0);
    }

    /// The mass is held within the limits of any body's. An empty volume is the lightest that a voxel can be.
    pub fn mass(&self, blocks: &Blocks, voxel_size: f64) -> MassProperties {
        let all = self.0.iter().fold(Moments::NONE, |all, (material, sums)| {
            let block = blocks.get(*material);
            all.plus(Moments::of(block).repeated(sums), block.density().into())
        });
        let mass = (all.0 * voxel_size.powi(3)).clamp(MIN_MASS.into(), MAX_MASS.into());
        let Moments(weight, first, second) = if all.0 > 0.0 { all } else { Moments::of(&Block::default()) };
        let center = first / weight;
        let spread = second / weight - outer(center, center);
        let trace = spread.x_axis.x + spread.y_axis.y + spread.z_axis.z;
        let axes = principal_axes(spread / trace);
        let inertia = DVec3::splat(trace) - along(&spread, &DMat3::from_quat(axes.as_dquat().normalize()));
        let (center, inertia) = (center * voxel_size, inertia * mass * voxel_size * voxel_size);
        MassProperties::with_principal_inertia_frame(center.as_vec3(), mass as f32, inertia.as_vec3(), axes)
    }
}

/// The diagonal of a matrix, in other axes.
fn along(matrix: &DMat3, axes: &DMat3) -> DVec3 {
    DVec3::from([0, 1, 2].map(|axis| axes.col(axis).dot(*matrix * axes.col(axis))))
}

/// Parry finds the wrong axes if the two least eigenvalues are equal. It is also asked with their order reversed, and
/// the axes that leave the most on the diagonal are right. The matrix has a trace of 1.
fn principal_axes(matrix: DMat3) -> Quat {
    let ask = |matrix: DMat3| {
        MassProperties::with_inertia_matrix(Vec3::ZERO, 1.0, matrix.as_mat3()).principal_inertia_local_frame
    };
    let fit = |axes: Quat| along(&matrix, &DMat3::from_quat(axes.as_dquat().normalize())).length_squared();
    [ask(matrix), ask(DMat3::IDENTITY - matrix)]
        .into_iter()
        .fold(Quat::IDENTITY, |best, axes| if fit(axes) > fit(best) { axes } else { best })
}

//! Builds parry's `Voxels` for a chunk from its exposed cells alone, or patches the last one.
//!
//! Each stored cell is told of its hidden neighbours, in this chunk or the next. Its faces are then those that it
//! would have in one shape for the whole world, so there are no seams, and every chunk builds alone on any thread.

use std::sync::LazyLock;

use esker_voxel::Face;
use glam::{IVec3, Vec3};
use parry3d::shape::{AxisMask, Voxels};

use super::solids::{Padded, Solids};

/// The touchable skin of a chunk. Deep rock is hollow in `voxels`; `solids` has it all.
pub(crate) struct Hull {
    pub solids: Solids,
    pub voxels: Voxels,
    /// The bounds of `voxels` as one number.
    pub bounds: u32,
}

/// Every chunk along the bottom of a finite map has this face, which is cheaper to copy than to build.
static UNDERSIDE: LazyLock<Hull> =
    LazyLock::new(|| Hull::from_nearest(Solids::underside(), []).expect("it has a face"));

impl Hull {
    /// Returns `None` if no solid cell has air beside it.
    pub fn build(solids: Solids, previous: Option<&Hull>) -> Option<Self> {
        let underside = solids.has_underside().then(|| &*UNDERSIDE);
        Self::from_nearest(solids, previous.into_iter().chain(underside))
    }

    /// Patches a copy of the base that needs the fewest changes, unless starting from nothing needs fewer.
    fn from_nearest<'a>(solids: Solids, bases: impl IntoIterator<Item = &'a Hull>) -> Option<Self> {
        let solid = solids.padded();
        let exposed = solid.exposed();
        let size = exposed.count();
        if size == 0 {
            return None;
        }
        let (mut fewest, mut nearest) = (size, None);
        for base in bases {
            // After a small edit, the last shape is near enough.
            if fewest < size / 8 {
                break;
            }
            let was_solid = base.solids.padded();
            let was_exposed = was_solid.exposed();
            let changes = exposed.combine(&was_exposed, |a, b| a ^ b).count();
            if changes < fewest {
                (fewest, nearest) = (changes, Some((base, was_solid, was_exposed)));
            }
        }
        let mut voxels = nearest.as_ref().map_or_else(|| Voxels::new(Vec3::ONE, &[]), |(base, ..)| base.voxels.clone());
        let (was_solid, was_exposed) =
            nearest.as_ref().map_or((&Padded::EMPTY, &Padded::EMPTY), |(_, solid, exposed)| (solid, exposed));

        // `propagate_voxel_change` tells a shape about one cell of another, so this one stands in for every cell
        // that is not stored.
        const FULL: IVec3 = IVec3::ZERO;
        const EMPTY: IVec3 = IVec3::splat(64);
        let mut stand_in = Voxels::new(Vec3::ONE, &[]);
        stand_in.set_voxel(FULL, true);

        let (was_hidden, hidden) = (was_solid.without(was_exposed), solid.without(&exposed));
        let added = exposed.without(was_exposed);
        was_exposed.without(&exposed).for_each(|cell| {
            voxels.set_voxel(cell, false);
        });
        let emptied = was_hidden.without(&solid).combine(&exposed.without(&added).neighbours(), |a, b| a & b);
        emptied.for_each(|cell| stand_in.propagate_voxel_change(&mut voxels, EMPTY, EMPTY - cell));
        added.for_each(|cell| {
            voxels.set_voxel(cell, true);
        });
        let newly_hidden = exposed.neighbours().without(&was_hidden);
        let untold = newly_hidden.combine(&added.neighbours(), |a, b| a | b).combine(&hidden, |a, b| a & b);
        untold.for_each(|cell| stand_in.propagate_voxel_change(&mut voxels, FULL, FULL - cell));
        // The bounds are multiples of 8 from 0 to 32, so five bits hold a half of each.
        let bounds = voxels
            .domain()
            .into_iter()
            .flat_map(|corner| corner.to_array())
            .fold(0, |code, at| code << 5 | at as u32 >> 1);
        Some(Self { solids, voxels, bounds })
    }

    /// Whether this is what `solids` calls for, checked face by face rather than by building again.
    pub fn matches(&self, solids: &Solids) -> bool {
        let solid = solids.padded();
        let mut stored = 0;
        let faces_agree = self.voxels.voxels().all(|voxel| {
            stored += 1;
            let (cell, free) = (voxel.grid_coords, voxel.state.free_faces());
            let agrees = |face: Face| free.contains(axis_mask(face)) != solid.contains(cell + face.normal());
            solid.contains(cell) && !free.is_empty() && Face::ALL.into_iter().all(agrees)
        });
        faces_agree && stored == solid.exposed().count() && self.solids.same_as(solids)
    }
}

fn axis_mask(face: Face) -> AxisMask {
    match face {
        Face::NegX => AxisMask::X_NEG,
        Face::PosX => AxisMask::X_POS,
        Face::NegY => AxisMask::Y_NEG,
        Face::PosY => AxisMask::Y_POS,
        Face::NegZ => AxisMask::Z_NEG,
        Face::PosZ => AxisMask::Z_POS,
    }
}

impl Hull {
    /// The solid cell on whose surface a point lies, given the outward normal there.
    pub fn cell_under(&self, point: Vec3, normal: Vec3) -> Option<IVec3> {
        // A point on an edge or a corner borders several cells, and not all of them are solid.
        const NUDGE: f32 = 0.011;
        let inside = point - normal * NUDGE;
        let nudges =
            (0..8).map(|corner| Vec3::from_array([1, 2, 4].map(|bit| if corner & bit == 0 { -NUDGE } else { NUDGE })));
        std::iter::once(inside)
            .chain(nudges.map(|nudge| point + nudge))
            .map(|probe| probe.floor().as_ivec3().clamp(IVec3::ZERO, IVec3::splat(31)))
            .find(|cell| self.solids.data.get(cell.as_uvec3()).is_solid())
    }
}

//! Gives each contact with terrain the friction and restitution of the voxels under it.

use glam::{IVec3, Vec3};
use rapier3d::prelude::{ContactModificationContext, PhysicsHooks};

use super::{ChunkShape, Hull};
use crate::VoxelSurfaces;
use crate::store::combine;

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

pub(crate) struct SurfaceHooks<'a>(pub &'a VoxelSurfaces);

impl PhysicsHooks for SurfaceHooks<'_> {
    fn modify_solver_contacts(&self, context: &mut ContactModificationContext) {
        let (first, second) = (&context.colliders[context.collider1], &context.colliders[context.collider2]);
        let (chunk, terrain, body, terrain_is_first) =
            match (ChunkShape::of(first.shape()), ChunkShape::of(second.shape())) {
                (Some(chunk), _) => (chunk, first, second, true),
                (_, Some(chunk)) => (chunk, second, first, false),
                _ => return,
            };
        let Some(manifold) = context.rigid_mut() else { return };
        let hull = chunk.hull();
        let normal = if terrain_is_first { *manifold.normal } else { -*manifold.normal };
        let (mut friction, mut restitution, mut count) = (0.0, 0.0, 0.0);
        for contact in manifold.solver_contacts.iter() {
            let point = if terrain_is_first { contact.anchor1 } else { contact.anchor2 };
            if let Some(cell) = hull.cell_under(point - terrain.translation(), normal) {
                let surface = combine(self.0.get(hull.solids.data.get(cell.as_uvec3())), body);
                friction += surface.friction;
                restitution += surface.restitution;
                count += 1.0;
            }
        }
        if count > 0.0 {
            *manifold.friction = friction / count;
            *manifold.restitution = restitution / count;
        }
    }
}

//! Friction and restitution: how two surfaces combine, and which one a contact with terrain has.

use rapier3d::prelude::{
    ActiveEvents, CoefficientCombineRule, Collider, ColliderBuilder, ContactModificationContext, PhysicsHooks,
    SharedShape,
};

use crate::api::materials::{Surface, VoxelSurfaces};
use crate::terrain::ChunkShape;

const FRICTION_RULE: CoefficientCombineRule = CoefficientCombineRule::GeometricMean;
const RESTITUTION_RULE: CoefficientCombineRule = CoefficientCombineRule::Max;

/// The rules let either side make a contact slippery or bouncy. An average would give ice half a crate's grip.
pub(super) fn collider_builder(shape: SharedShape, surface: Surface) -> ColliderBuilder {
    ColliderBuilder::new(shape)
        .friction(surface.friction)
        .friction_combine_rule(FRICTION_RULE)
        .restitution(surface.restitution)
        .restitution_combine_rule(RESTITUTION_RULE)
        .active_events(ActiveEvents::COLLISION_EVENTS)
}

/// The surface of a contact between a collider and `surface`.
fn combine(surface: Surface, collider: &Collider) -> Surface {
    Surface::new(
        CoefficientCombineRule::combine(surface.friction, collider.friction(), FRICTION_RULE, FRICTION_RULE),
        CoefficientCombineRule::combine(
            surface.restitution,
            collider.restitution(),
            RESTITUTION_RULE,
            RESTITUTION_RULE,
        ),
    )
}

pub(super) struct SurfaceHooks<'a>(pub &'a VoxelSurfaces);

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

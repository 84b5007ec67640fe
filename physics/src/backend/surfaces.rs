//! Friction and restitution: how two surfaces combine, and which one a contact with a grid has.

use esker_voxel::blocks::Blocks;
use glam::Vec3;
use rapier3d::prelude::{
    ActiveEvents, ActiveHooks, CoefficientCombineRule, Collider, ColliderBuilder, ContactModificationContext,
    PairFilterContext, PhysicsHooks, SharedShape, SolverFlags,
};

use super::id_in;
use super::joints::Apart;
use super::obstacles::{GRAZING, SKIN};
use crate::api::materials::{Surface, VoxelSurfaces};
use crate::geometry::GridCollider;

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

/// What Rapier asks of us in a step.
pub(super) struct Hooks {
    pub surfaces: VoxelSurfaces,
    pub blocks: Blocks,
    pub apart: Apart,
}

impl PhysicsHooks for Hooks {
    fn filter_contact_pair(&self, context: &PairFilterContext) -> Option<SolverFlags> {
        let [a, b] = [context.collider1, context.collider2].map(|side| id_in(context.colliders[side].user_data));
        (!self.apart.contains(a, b)).then(SolverFlags::default)
    }

    fn modify_solver_contacts(&self, context: &mut ContactModificationContext) {
        let (first, second) = (&context.colliders[context.collider1], &context.colliders[context.collider2]);
        // Of all bodies, only characters have this hook.
        let is_character =
            |it: &Collider| it.parent().is_some() && it.active_hooks().contains(ActiveHooks::MODIFY_SOLVER_CONTACTS);
        if is_character(first) || is_character(second) {
            let up = if is_character(first) { first.rotation() * Vec3::NEG_Y } else { second.rotation() * Vec3::Y };
            return level_edges(context, up);
        }
        let (grid, collider, body, grid_is_first) =
            match (GridCollider::of(first.shape()), GridCollider::of(second.shape())) {
                (Some(grid), _) => (grid, first, second, true),
                (_, Some(grid)) => (grid, second, first, false),
                _ => return,
            };
        let Some(manifold) = context.rigid_mut() else { return };
        let grid = grid.grid();
        let pose = collider.position();
        let normal = pose.rotation.inverse() * if grid_is_first { *manifold.normal } else { -*manifold.normal };
        let (mut friction, mut restitution, mut count) = (0.0, 0.0, 0.0);
        for contact in manifold.solver_contacts.iter() {
            let point = if grid_is_first { contact.anchor1 } else { contact.anchor2 };
            if let Some(material) = grid.material_under(pose.inverse_transform_point(point), normal) {
                let surface = combine(self.surfaces.in_force(material, &self.blocks), body);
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

/// A character passes a skin above the edges of what it walks onto. Their slanted normals would make the solver sweep
/// those bodies ahead of it. `level` is the normal that the pair has when the character stands on the other.
fn level_edges(context: &mut ContactModificationContext, level: Vec3) {
    let Some(manifold) = context.rigid_mut() else { return };
    let normal = *manifold.normal;
    let is_clear = manifold.solver_contacts.iter().all(|it| (it.anchor2 - it.anchor1).dot(normal) > SKIN / 4.0);
    if is_clear && normal.dot(level) > GRAZING {
        *manifold.normal = level;
    }
}

//! Friction and restitution: how two surfaces combine, and which one a contact with a grid has.

use esker_voxel::blocks::Blocks;
use glam::Vec3;
use rapier3d::prelude::{
    ActiveEvents, ActiveHooks, CoefficientCombineRule, Collider, ColliderBuilder, ContactModificationContext,
    PairFilterContext, PhysicsHooks, ShapeType, SharedShape, SolverFlags,
};

use super::joints::Apart;
use super::obstacles::{GRAZING, SKIN};
use super::{Part, id_in};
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

/// The surface of a contact between two.
fn combine([a, b]: [Surface; 2]) -> Surface {
    Surface::new(
        CoefficientCombineRule::combine(a.friction, b.friction, FRICTION_RULE, FRICTION_RULE),
        CoefficientCombineRule::combine(a.restitution, b.restitution, RESTITUTION_RULE, RESTITUTION_RULE),
    )
}

/// What Rapier asks of us in a step.
pub(super) struct Hooks {
    pub surfaces: VoxelSurfaces,
    pub blocks: Blocks,
    pub apart: Apart,
}

impl Hooks {
    /// That of a collider at a point with this outward normal. There is none where a chunk has no voxel.
    fn surface_at(&self, collider: &Collider, point: Vec3, normal: Vec3) -> Option<Surface> {
        let (pose, shape) = (collider.position(), collider.shape());
        let material = match GridCollider::of(shape) {
            Some(grid) => Some(
                grid.grid().material_under(pose.inverse_transform_point(point), pose.rotation.inverse() * normal)?,
            ),
            None => Part { pose: *pose, ..Part::new(collider, None, Vec3::ZERO) }
                .cell_at(point, normal)
                .map(|hit| hit.material),
        };
        let own = material.and_then(|material| self.surfaces.in_force(material, &self.blocks));
        Some(own.unwrap_or(Surface::new(collider.friction(), collider.restitution())))
    }
}

impl PhysicsHooks for Hooks {
    fn filter_contact_pair(&self, context: &PairFilterContext) -> Option<SolverFlags> {
        let [a, b] = [context.collider1, context.collider2].map(|side| id_in(context.colliders[side].user_data));
        (!self.apart.contains(a, b)).then(SolverFlags::default)
    }

    fn modify_solver_contacts(&self, context: &mut ContactModificationContext) {
        let (first, second) = (&context.colliders[context.collider1], &context.colliders[context.collider2]);
        // Of all convex shapes, only characters have this hook.
        let is_character = |it: &Collider| {
            it.active_hooks().contains(ActiveHooks::MODIFY_SOLVER_CONTACTS)
                && it.shape().shape_type() != ShapeType::Custom
        };
        if is_character(first) || is_character(second) {
            let up = if is_character(first) { first.rotation() * Vec3::NEG_Y } else { second.rotation() * Vec3::Y };
            return level_edges(context, up);
        }
        let Some(manifold) = context.rigid_mut() else { return };
        let (mut friction, mut restitution, mut count) = (0.0, 0.0, 0.0);
        for contact in manifold.solver_contacts.iter() {
            if let Some(ours) = self.surface_at(first, contact.anchor1, *manifold.normal)
                && let Some(theirs) = self.surface_at(second, contact.anchor2, -*manifold.normal)
            {
                let surface = combine([ours, theirs]);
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

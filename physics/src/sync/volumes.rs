//! Keeps, beside each volume that is to be a body, what physics makes of it.

use std::sync::Arc;

use ahash::AHashMap;
use esker_ecs::prelude::*;
use esker_voxel::volumes::VoxelVolume;
use glam::Vec3;

use super::changes::{DirtyFlags, Pending};
use super::describe;
use crate::api::body::{PhysicsBody, PhysicsShape};
use crate::api::materials::VoxelSurfaces;
use crate::backend::{Materials, VolumeBody};

/// As a component it is rolled back with its volume, and outlasts freezing.
#[derive(Component, Clone)]
pub(crate) struct BuiltVolume(pub(super) Arc<VolumeBody>);

type Written = (Or<(Changed<VoxelVolume>, Changed<PhysicsBody>)>, With<VoxelVolume>);
type Changes = (Query<'static, 'static, Entity, Written>, RemovedComponents<'static, 'static, VoxelVolume>);

pub(super) struct Volumes {
    changes: SystemState<Changes>,
    /// Those that every volume was last checked against.
    materials: Arc<Materials>,
}

impl Volumes {
    pub fn new(world: &mut World) -> Self {
        Self { changes: SystemState::new(world), materials: Arc::default() }
    }

    pub fn skip(&mut self, world: &World) {
        self.changes.get(world).1.clear();
    }

    pub fn build(&mut self, world: &mut World, pending: &mut Pending) {
        let (written, mut removed) = self.changes.get(world);
        let mut entities = Vec::from_iter(written.iter().chain(removed.read()));
        if entities.is_empty() && world.iter_component::<BuiltVolume>().next().is_none() {
            return;
        }
        if !self.materials.are(world.resource(), world.resource::<VoxelSurfaces>()) {
            self.materials = Arc::new(Materials::new(world.resource(), world.resource()));
            entities.extend(world.iter_component::<BuiltVolume>().map(|(entity, _)| entity));
        }
        entities.sort_unstable();
        entities.dedup();
        // Copies of one volume share all that is made of it.
        let mut fresh = None::<AHashMap<_, Arc<VolumeBody>>>;
        for entity in entities {
            let is_body = world.get::<PhysicsBody>(entity).is_some_and(|body| body.shape == PhysicsShape::Voxels);
            let old = world.get::<BuiltVolume>(entity).map(|built| &*built.0);
            let new = match (world.get::<VoxelVolume>(entity).filter(|_| is_body), old) {
                (None, None) => continue,
                (Some(now), Some(old))
                    if old.voxels().identity() == now.identity() && old.is_true_to(&self.materials) =>
                {
                    continue;
                }
                (Some(now), Some(old)) => Some(Arc::new(VolumeBody::new(now, &self.materials, Some(old)))),
                (Some(now), None) => {
                    let copies = fresh.get_or_insert_default().entry(now.identity());
                    Some(copies.or_insert_with(|| Arc::new(VolumeBody::new(now, &self.materials, None))).clone())
                }
                (None, Some(_)) => None,
            };
            replace(world, entity, new);
            pending.bodies.push((entity, DirtyFlags::DESC));
        }
    }
}

/// A body's velocity is that of its centre of mass. When that moves, the voxels must go on as they were.
fn replace(world: &mut World, entity: Entity, new: Option<Arc<VolumeBody>>) {
    let Some(new) = new else {
        world.entity_mut(entity).remove::<BuiltVolume>();
        return;
    };
    let spinning = describe::velocity(world, entity).ok().filter(|velocity| velocity.angular != Vec3::ZERO);
    let center = |world: &World| spinning.and_then(|_| describe::center_of_mass(world, entity));
    let before = center(world);
    world.entity_mut(entity).insert(BuiltVolume(new));
    if let Some(((before, after), velocity)) = before.zip(center(world)).zip(spinning).filter(|((a, b), _)| a != b) {
        world.entity_mut(entity).insert(velocity.at(after - before));
    }
}

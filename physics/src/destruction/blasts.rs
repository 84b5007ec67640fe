//! What an explosion carves, and what it throws.

use std::collections::BTreeMap;
use std::f32::consts::PI;

use esker_ecs::prelude::*;
use esker_voxel::blocks::{Block, BlockEdit, Blocks};
use esker_voxel::volumes::VoxelVolume;
use esker_voxel::{Voxel, VoxelEdit, VoxelEdits, VoxelPos, WorldPos};
use glam::{Quat, Vec3};
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::query::PointQuery;

use crate::api::character::CharacterController;
use crate::api::explosions::Explosion;
use crate::api::motion::ExternalImpulse;
use crate::backend::{BodyDesc, Motion, offset};
use crate::query::physics_world::PhysicsWorld;
use crate::sync::{Memory, describe};

/// The density of water, in kg/m³.
const WATER: f32 = 1000.0;
/// The most spin that a blast gives, in rad/s. Small pieces would otherwise turn faster than the eye can follow.
const FASTEST_SPIN: f32 = 12.0;

/// One edit for each distance to which the explosion carves some material, in a grid of this voxel size.
fn craters(blocks: &Blocks, explosion: &Explosion, center: VoxelPos, voxel_size: f32) -> Vec<BlockEdit> {
    let radius = |block: &Block| match block.as_fluid() {
        Some(_) => 0.0,
        None => explosion.radius * (explosion.power / block.hardness()).min(1.0) / voxel_size,
    };
    let (usual, mut others) = (radius(&Block::default()), BTreeMap::<u32, Vec<Voxel>>::new());
    for (material, block) in blocks.iter().filter(|(_, block)| radius(block) != usual) {
        others.entry(radius(block).to_bits()).or_default().push(material);
    }
    let sphere = |radius: f32| (radius >= 0.5).then(|| VoxelEdit::sphere(center, radius, Voxel::AIR));
    let main = sphere(usual).map(|edit| edit.sparing(others.values().flatten().copied()));
    let others =
        others.into_iter().filter_map(|(radius, materials)| Some(sphere(f32::from_bits(radius))?.replacing(materials)));
    main.into_iter().chain(others).collect()
}

pub(super) fn carve_terrain(world: &mut World, explosions: &[Explosion]) {
    for explosion in explosions {
        for edit in explosion.center.voxel().map_or(Vec::new(), |cell| craters(world.resource(), explosion, cell, 1.0))
        {
            world.resource_mut::<VoxelEdits>().push_block_edit(edit);
        }
    }
}

/// The bodies that may come within `range` of a point, live, frozen or yet to be made, in order.
fn bodies_near(world: &World, memory: &Memory, center: WorldPos, range: f32) -> Vec<(Entity, Motion)> {
    let (backend, region) =
        (&world.resource::<PhysicsWorld>().0, Aabb::from_half_extents(Vec3::ZERO, Vec3::splat(range)));
    let mut found = Vec::from_iter(memory.pending().bodies.iter().map(|(entity, _)| *entity));
    backend.find_in(center, &region, |part| found.extend((!part.is_terrain()).then(|| part.owner())));
    backend.frozen().find(center, |bounds| bounds.intersects(&region), |entity, _| found.push(entity));
    found.sort_unstable();
    found.dedup();
    found.into_iter().filter_map(|entity| Some((entity, describe::motion(world, entity).ok()?))).collect()
}

pub(super) fn carve_volumes(world: &mut World, memory: &Memory, explosions: &[Explosion]) {
    for explosion in explosions {
        for (entity, motion) in bodies_near(world, memory, explosion.center, explosion.radius) {
            let Some(volume) = world.get::<VoxelVolume>(entity).filter(|volume| volume.check().is_ok()) else {
                continue;
            };
            let (center, (low, high)) =
                (motion.rotation.inverse() * offset(explosion.center, motion.position), volume.corners());
            if center.distance(center.max(low).min(high)) <= explosion.radius {
                let cell = VoxelPos::default() + (center / volume.voxel_size()).floor().as_ivec3();
                for edit in craters(world.resource(), explosion, cell, volume.voxel_size()) {
                    world.resource_mut::<VoxelEdits>().push_to(entity, edit);
                }
            }
        }
    }
}

pub(super) fn throw(world: &mut World, memory: &Memory, explosions: &[Explosion]) {
    for explosion in explosions.iter().filter(|explosion| explosion.speed > 0.0) {
        for (entity, motion) in bodies_near(world, memory, explosion.center, 2.0 * explosion.radius) {
            throw_one(world, explosion, entity, &motion);
        }
    }
}

fn throw_one(world: &mut World, explosion: &Explosion, entity: Entity, motion: &Motion) -> Option<()> {
    let desc = BodyDesc::new(describe::components(world, entity)?).ok()?;
    let character = world.get::<CharacterController>(entity).and_then(|controller| controller.mass);
    let center = if character.is_some() { Vec3::ZERO } else { describe::center_of_mass(world, entity)? };
    let (mass, from) = (character.unwrap_or(desc.components().total_mass()), offset(explosion.center, motion.position));
    let distance = desc.solid_bounds(motion.rotation)?.distance_to_local_point(from, true);
    let nearness = Some(1.0 - distance / (2.0 * explosion.radius)).filter(|nearness| *nearness > 0.0)?;
    let lightness = (WATER * 4.0 / 3.0 * PI * explosion.radius.powi(3) / mass).min(1.0);
    let kick = (center - from).normalize_or(Vec3::Y) * explosion.speed * nearness * lightness;
    let blow = world.get::<ExternalImpulse>(entity).copied().unwrap_or_default();
    let (volume, mut velocity) = (desc.components().volume.map(|it| it.voxels()), motion.velocity.plus(kick));
    if let Some(volume) = volume.filter(|it| it.solid_count() > 0 && velocity.angular.length() < FASTEST_SPIN) {
        velocity.angular += spin(volume, motion.rotation, from, center, kick);
    }
    match character {
        Some(mass) => world.entity_mut(entity).insert(ExternalImpulse { impulse: blow.impulse + kick * mass, ..blow }),
        None => world.entity_mut(entity).insert(velocity),
    };
    Some(())
}

/// The spin that a kick gives a volume, when it lands on the point of its bounds that is nearest to the blast at `from`.
fn spin(volume: &VoxelVolume, rotation: Quat, from: Vec3, center_of_mass: Vec3, kick: Vec3) -> Vec3 {
    let (low, high) = volume.corners();
    let lever = rotation * (rotation.inverse() * from).max(low).min(high) - center_of_mass;
    (lever.cross(kick) / ((high - low) / 2.0).length_squared()).clamp_length_max(FASTEST_SPIN)
}

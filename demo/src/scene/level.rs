//! A map as one static volume, whose voxels have any size.

use esker_physics::prelude::*;
use esker_physics::volumes::{InvalidVolume, VoxelVolume};
use fastrand::Rng;

/// Takes the active map out of the terrain, keeping its colours. It has been moved by `offset`, and the volume is not.
pub(super) fn lift(sim: &mut Simulation, voxel_size: f32, offset: i64) -> Result<VoxelVolume, InvalidVolume> {
    let map = sim.world().resource::<ActiveMap>().data().and_then(|map| map.translated(VoxelPos::new(-offset, 0, 0)));
    let map = map.unwrap_or_default();
    let volume = VoxelVolume::from_map(voxel_size, &map)?;
    sim.world_mut().trigger(UnloadPrimaryMap);
    sim.sync();
    sim.world_mut().insert_resource(map.palette().clone());
    Ok(volume)
}

/// The static volume that stands in for a map, if the scene has one.
pub fn level(world: &World) -> Option<(Entity, &VoxelVolume)> {
    if world.resource::<ActiveMap>().data().is_some() {
        return None;
    }
    let is_static = |entity| world.get::<PhysicsBody>(entity).is_some_and(|it| it.body_type == PhysicsBodyType::Static);
    world.iter_component::<VoxelVolume>().find(|(entity, _)| is_static(*entity))
}

/// The lowest and the highest corner of the map, whether it is terrain or a volume.
pub fn extent(world: &World) -> Option<(WorldPos, WorldPos)> {
    let Some((entity, volume)) = level(world) else {
        let (min, max) = world.resource::<ActiveMap>().data()?.bounds()?;
        return Some((min.corner(), max.corner().offset_by(DVec3::ONE)));
    };
    let (at, (min, max)) = (world.get::<WorldPos>(entity)?, volume.corners());
    Some((at.offset_by(min.into()), at.offset_by(max.into())))
}

/// Where a shape that is lowered at a random place meets the level. With no shape, it is a ray.
pub(super) fn random_hit(sim: &Simulation, shape: Option<&PhysicsShape>, rng: &mut Rng) -> Option<(WorldPos, Hit)> {
    const TRIES: usize = 256;
    let ((entity, _), (min, max)) = level(sim.world()).zip(extent(sim.world()))?;
    let (size, is_level) = (max.offset_from(min)?, |other| other == entity);
    let search = sim.physics().search(HitFilter::default()).matching(&is_level);
    (0..TRIES).find_map(|_| {
        let from = min.offset_by(size * DVec3::new(rng.f64(), 1.0, rng.f64()) + DVec3::Y * 2.0);
        match shape {
            None => Some((from, search.cast_ray(from, Vec3::NEG_Y, f32::MAX)?)),
            Some(shape) => {
                let from = from.voxel()?.center();
                Some((from, search.cast_shape(shape, from, Quat::IDENTITY, Vec3::NEG_Y, size.y as f32 + 4.0)?))
            }
        }
    })
}

/// The cell of one metre that holds the top of the level, in a random column.
pub(super) fn random_top(sim: &Simulation, rng: &mut Rng) -> Option<VoxelPos> {
    let (from, hit) = random_hit(sim, Some(&PhysicsShape::cuboid(0.5, 0.01, 0.5)), rng)?;
    from.offset_by(DVec3::NEG_Y * f64::from(hit.distance)).voxel()
}

/// Digs a random column's top voxel or builds one on it, with equal odds.
pub(super) fn edit_at_random(sim: &mut Simulation, rng: &mut Rng) -> Option<()> {
    let (_, Hit { entity, cell, .. }) = random_hit(sim, None, rng)?;
    let edit = cell.map(|top| match rng.bool() {
        true => VoxelEdit::set(top.position, Voxel::AIR),
        false => VoxelEdit::set(top.adjacent(), top.material),
    })?;
    sim.world_mut().resource_mut::<VoxelEdits>().push_to(entity, edit);
    Some(())
}

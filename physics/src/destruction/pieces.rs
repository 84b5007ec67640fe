//! Makes a body of each piece that came loose, moving as it did, and hands it the joints that hang on it.

use esker_ecs::prelude::*;
use esker_voxel::blocks::Blocks;
use esker_voxel::internal::CellSet;
use esker_voxel::volumes::VoxelVolume;
use esker_voxel::{ChunkCoord, ChunkVoxelData, LocalPos, VoxelPos, WorldPos};
use glam::{DVec3, Quat, Vec3};

use crate::api::body::{PhysicsBody, PhysicsBodyType, PhysicsShape};
use crate::api::debris::{CrumbEvent, Debris, DebrisLimits, Piece, VolumeSplitEvent};
use crate::api::explosions::ImpactDamage;
use crate::api::joint::Joint;
use crate::api::materials::Surface;
use crate::api::motion::{PreviousPose, Rotation, Velocity};
use crate::api::options::{CollisionGroups, Damping, GravityScale, LockedAxes, Sensor};
use crate::api::settings::TickCount;
use crate::backend::{MAX_MOVING_REACH, Motion};
use crate::sync::{Lockstep, describe};

/// A copy of some cells of a grid, as a volume.
pub(super) struct Lump {
    cells: CellSet,
    /// The cell of the grid that is the volume's (0, 0, 0).
    origin: VoxelPos,
    volume: VoxelVolume,
}

/// What came loose from one grid.
pub(super) struct Loose {
    /// `None` for the terrain.
    source: Option<Entity>,
    lumps: Vec<Lump>,
}

impl Lump {
    /// There is none if the cells are too far apart to be a body that moves.
    pub fn lift(
        cells: CellSet,
        voxel_size: f32,
        source: impl Fn(ChunkCoord) -> Option<ChunkVoxelData>,
    ) -> Option<Self> {
        let [low, high] = cells.bounds()?;
        let middle = VoxelPos::new(low.x.midpoint(high.x), low.y.midpoint(high.y), low.z.midpoint(high.z));
        // From its lowest cell, a small piece has one part. From its middle, a wide one reaches half as far.
        let (origin, volume) = [low, middle].into_iter().find_map(|origin| {
            let volume = VoxelVolume::gather(voxel_size, &cells, origin, &source).ok()?;
            (volume.reach() <= MAX_MOVING_REACH).then_some((origin, volume))
        })?;
        Some(Self { cells, origin, volume })
    }

    pub fn cells(&self) -> &CellSet {
        &self.cells
    }

    /// Where it starts in the frame of the volume that it came from.
    fn offset(&self) -> DVec3 {
        DVec3::from([self.origin.x, self.origin.y, self.origin.z].map(|axis| axis as f64))
            * f64::from(self.volume.voxel_size())
    }

    fn is_crumb(&self, world: &World) -> bool {
        let is_solid = |material| !world.resource::<Blocks>().get(material).is_passable();
        world.get_resource::<DebrisLimits>().is_some_and(|limits| self.volume.solid_count() < limits.min_voxels)
            || !self.volume.parts().any(|(_, part)| part.materials().any(is_solid))
    }
}

impl Loose {
    /// The lumps must have been taken out of the terrain.
    pub fn from_terrain(lumps: Vec<Lump>) -> Self {
        Self { source: None, lumps }
    }

    /// The pieces are still in the volume.
    pub fn from_volume(entity: Entity, volume: &VoxelVolume, pieces: Vec<CellSet>) -> Option<Self> {
        let lift = |cells| Lump::lift(cells, volume.voxel_size(), |coord| volume.part(coord).cloned());
        let lumps = Vec::from_iter(pieces.into_iter().filter_map(lift));
        (!lumps.is_empty()).then_some(Self { source: Some(entity), lumps })
    }

    pub fn source(&self) -> Option<Entity> {
        self.source
    }
}

pub(super) fn release(world: &mut World, lockstep: &mut Lockstep, loose: Vec<Loose>) {
    if loose.is_empty() {
        return;
    }
    // With its masses up to date, a source's motion gives that of every point of it.
    lockstep.collect(world);
    let mut spinning = Vec::new();
    for Loose { source, lumps } in loose {
        let Some(frame) = source.map_or(Some(Frame::TERRAIN), |source| Frame::of(world, source)) else { continue };
        let entities = Vec::from_iter(lumps.iter().map(|lump| spawn(world, source, &frame, lump)));
        if let Some(source) = source {
            if let Some(mut volume) = world.get_mut::<VoxelVolume>(source) {
                lumps.iter().for_each(|lump| volume.erase(&lump.cells));
            }
            let mut joints = Vec::from_iter(lockstep.memory().joints_near(source));
            joints.sort_unstable();
            joints.dedup();
            joints.into_iter().for_each(|joint| hand_on(world, joint, source, &lumps, &entities));
        }
        let pieces = entities
            .iter()
            .zip(&lumps)
            .filter_map(|(entity, lump)| Some(Piece { entity: (*entity)?, offset: lump.origin }));
        let pieces = Vec::from_iter(pieces);
        spinning
            .extend(pieces.iter().map(|piece| piece.entity).filter(|_| frame.motion.velocity.angular != Vec3::ZERO));
        if !pieces.is_empty() {
            world.write_message(VolumeSplitEvent { source, pieces });
        }
    }
    // Each piece has the velocity of its corner until its own centre of mass is known.
    lockstep.collect(world);
    for piece in spinning {
        if let Some((center, &velocity)) = describe::center_of_mass(world, piece).zip(world.get::<Velocity>(piece)) {
            world.entity_mut(piece).insert(velocity.at(center));
        }
    }
}

/// How a grid lies and moves.
struct Frame {
    motion: Motion,
    /// From its position to the point that has its velocity.
    center: Vec3,
}

impl Frame {
    const TERRAIN: Self = Self {
        motion: Motion { position: WorldPos::ZERO, rotation: Quat::IDENTITY, velocity: Velocity::ZERO },
        center: Vec3::ZERO,
    };

    fn of(world: &World, entity: Entity) -> Option<Self> {
        let motion = describe::motion(world, entity).ok().filter(|_| world.get::<PhysicsBody>(entity).is_some())?;
        Some(match describe::center_of_mass(world, entity) {
            Some(center) => Self { motion, center },
            None => Self { motion: Motion { velocity: Velocity::ZERO, ..motion }, center: Vec3::ZERO },
        })
    }
}

/// Returns the lump's entity, unless it is a crumb.
fn spawn(world: &mut World, source: Option<Entity>, frame: &Frame, lump: &Lump) -> Option<Entity> {
    let Motion { position, rotation, velocity } = frame.motion;
    let corner = source.map_or(DVec3::ZERO, |_| rotation.as_dquat().normalize() * lump.offset());
    let position = source.map_or(lump.origin.corner(), |_| position.offset_by(corner));
    let (volume, lever) = (lump.volume.clone(), corner.as_vec3() - frame.center);
    if lump.is_crumb(world) {
        let (low, high) = volume.corners();
        let velocity = velocity.at(lever + rotation * low.midpoint(high));
        world.write_message(CrumbEvent { source, volume, position, rotation, velocity });
        return None;
    }
    let rock = PhysicsBody { friction: Surface::TERRAIN.friction, ..PhysicsBody::dynamic(PhysicsShape::Voxels) };
    let like = source.and_then(|source| world.get::<PhysicsBody>(source)).unwrap_or(&rock);
    let body = PhysicsBody {
        body_type: PhysicsBodyType::Dynamic,
        friction: like.friction,
        restitution: like.restitution,
        ..rock
    };
    let debris = Debris { since: world.resource::<TickCount>().0 };
    let entity = world.spawn((position, Rotation(rotation), velocity.at(lever), body, volume, debris)).id();
    let inherited = [
        inherit::<CollisionGroups>,
        inherit::<Damping>,
        inherit::<GravityScale>,
        inherit::<ImpactDamage>,
        inherit::<LocalPos>,
        inherit::<LockedAxes>,
        inherit::<PreviousPose>,
        inherit::<Sensor>,
    ];
    source.into_iter().for_each(|source| inherited.iter().for_each(|inherit| inherit(world, source, entity)));
    Some(entity)
}

fn inherit<T: Component + Copy>(world: &mut World, source: Entity, piece: Entity) {
    if let Some(&value) = world.get::<T>(source) {
        world.entity_mut(piece).insert(value);
    }
}

/// Moves the end of a joint to the piece that has the voxel nearest to its anchor. If that is a crumb, the joint goes.
fn hand_on(world: &mut World, entity: Entity, source: Entity, lumps: &[Lump], pieces: &[Option<Entity>]) {
    let Some((mut joint, rest)) = world.get::<Joint>(entity).copied().zip(world.get::<VoxelVolume>(source)) else {
        return;
    };
    let Some(end) = joint.bodies.iter().position(|body| *body == source) else { return };
    let (mut least, mut nearest) = (f32::MAX, None);
    for (lump, piece) in lumps.iter().zip(pieces) {
        let anchor = joint.anchors[end] - lump.offset().as_vec3();
        let distance = lump.volume.distance_to(anchor, least);
        if distance < least {
            (least, nearest) = (distance, Some((*piece, anchor)));
        }
    }
    match nearest.filter(|_| rest.distance_to(joint.anchors[end], least + 1e-4) > least) {
        Some((Some(piece), anchor)) => {
            (joint.bodies[end], joint.anchors[end]) = (piece, anchor);
            // One that is on the source itself goes along, or it would end with the source.
            let holder = if entity == source && world.get::<Joint>(piece).is_none() { piece } else { entity };
            if holder != entity {
                world.entity_mut(entity).remove::<Joint>();
            }
            world.entity_mut(holder).insert(joint);
        }
        Some((None, _)) => _ = world.entity_mut(entity).remove::<Joint>(),
        None => {}
    }
}

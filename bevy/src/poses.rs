//! Writes the `Transform` of each linked entity that moved, between its last two poses.

use ahash::AHashMap;
use bevy_ecs::prelude::*;
use bevy_time::{Fixed, Time};
use bevy_transform::components::Transform;

use crate::esker::{self, ChunkCoord, PhysicsBody, PhysicsBodyType, PreviousPose, Quat, Rotation, WorldPos};
use crate::links::{EskerEntity, Links};
use crate::origin::Origin;
use crate::simulation::{Esker, PerWorld};

#[derive(Resource, Default)]
pub(crate) struct Poses {
    /// The bodies that moved in the last tick.
    moving: AHashMap<esker::Entity, Span>,
    /// Entities whose `Transform` is out of date.
    stale: Vec<esker::Entity>,
    /// The number of ticks that had run when `moving` was filled.
    tick: u64,
    /// The origin that the `Transform`s are measured from.
    origin: WorldPos,
    moved: PerWorld<esker::SystemState<Moved>>,
}

/// These are separate queries, since one `Or` would look each entity up in the other columns too.
type Moved = (
    Matching<esker::Changed<PreviousPose>>,
    Matching<esker::Changed<WorldPos>>,
    Matching<esker::Changed<Rotation>>,
    Matching<esker::Or<(esker::Changed<ChunkCoord>, esker::Added<PhysicsBody>)>>,
);
type Matching<F> = esker::Query<'static, 'static, esker::Entity, F>;

/// A body's motion in one tick.
struct Span {
    from: PreviousPose,
    to: (WorldPos, Rotation),
    /// Its Bevy entity, until its pose or its link changes. While this is known, a frame looks nothing else up.
    drawn_by: Option<Entity>,
}

impl Poses {
    pub fn refresh(&mut self, entity: esker::Entity) {
        if let Some(span) = self.moving.get_mut(&entity) {
            span.drawn_by = None;
        }
        self.stale.push(entity);
    }

    fn end_spans(&mut self) {
        self.stale.extend(self.moving.drain().map(|(entity, _)| entity));
    }

    /// Where an entity is drawn. What was written since the tick is shown at once.
    fn shown(&self, world: &esker::World, entity: esker::Entity, fraction: f32) -> Option<(WorldPos, Option<Quat>)> {
        let (position, rotation) = (place(world, entity)?, world.get::<Rotation>(entity).copied());
        let Some(&Span { from, to, .. }) = self.moving.get(&entity) else {
            return Some((position, rotation.map(|it| it.0)));
        };
        let between = from.interpolate(to.0, to.1, fraction);
        let rotation = rotation.map(|rotation| if rotation == to.1 { between.1 } else { rotation.0 });
        Some((if position == to.0 { between.0 } else { position }, rotation))
    }
}

impl Span {
    fn of(world: &esker::World, links: &Links, entity: esker::Entity) -> Option<Self> {
        let from = *world.get::<PreviousPose>(entity).filter(|_| can_move(world, entity))?;
        let to: (WorldPos, Rotation) = (*world.get(entity)?, *world.get(entity)?);
        ((from.position, Rotation(from.rotation)) != to).then(|| Self { from, to, drawn_by: links.get(entity) })
    }
}

/// An entity's position, or a chunk's lowest corner.
pub(crate) fn place(world: &esker::World, entity: esker::Entity) -> Option<WorldPos> {
    world.get(entity).copied().or_else(|| world.get::<ChunkCoord>(entity).map(|coord| coord.corner()))
}

fn can_move(world: &esker::World, entity: esker::Entity) -> bool {
    world.get::<PhysicsBody>(entity).is_some_and(|body| body.body_type != PhysicsBodyType::Static)
}

/// Has physics keep the previous pose of a body that can move.
pub(crate) fn keep_previous_pose(world: &mut esker::World, entity: esker::Entity) {
    if world.get::<PreviousPose>(entity).is_none()
        && can_move(world, entity)
        && let Some(&position) = world.get(entity)
    {
        let Rotation(rotation) = world.get(entity).copied().unwrap_or_default();
        world.entity_mut(entity).insert(PreviousPose { position, rotation });
    }
}

/// A fixed step ends the motion of the last one, even if the game skips its tick.
pub(crate) fn start_step(esker: Res<Esker>, mut poses: ResMut<Poses>) {
    if !esker.is_client() {
        poses.end_spans();
    }
}

/// Finds what moved. It runs after each tick, so that it can tell motion from what the game writes between ticks.
pub(crate) fn collect(mut esker: ResMut<Esker>, links: Res<Links>, mut poses: ResMut<Poses>) {
    let (tick, poses) = (esker.tick_count(), &mut *poses);
    let world = esker.world_mut();
    let ticked = std::mem::replace(&mut poses.tick, tick) != tick;
    if ticked || !poses.moved.is_for(world) {
        poses.end_spans();
    }
    let (previous, positions, rotations, placed) = poses.moved.get(world, esker::SystemState::new).get(world);
    for entity in Vec::from_iter(previous.iter().chain(&positions).chain(&rotations).chain(&placed)) {
        if ticked && poses.moving.contains_key(&entity) {
            continue;
        }
        keep_previous_pose(world, entity);
        match ticked.then(|| Span::of(world, &links, entity)).flatten() {
            Some(span) => _ = poses.moving.insert(entity, span),
            None => poses.refresh(entity),
        }
    }
}

/// Writes the `Transform`s that are stale. The first run of a `NEW_FRAME` also writes those of moving bodies.
pub(crate) fn write<const NEW_FRAME: bool>(
    (esker, links, origin, time): (Res<Esker>, Res<Links>, Res<Origin>, Res<Time<Fixed>>),
    mut poses: ResMut<Poses>,
    mut transforms: Query<&mut Transform, With<EskerEntity>>,
) {
    let (world, fraction, mut stale) = (esker.world(), esker.fraction(&time), std::mem::take(&mut poses.stale));
    let mut show = |ours: Entity, position: WorldPos, rotation: Option<Quat>| {
        if let Ok(mut transform) = transforms.get_mut(ours) {
            let (translation, rotation) = (origin.to_bevy(position), rotation.unwrap_or(transform.rotation));
            transform.set_if_neq(Transform { translation, rotation, scale: transform.scale });
        }
    };
    if std::mem::replace(&mut poses.origin, origin.position()) != origin.position() {
        stale.extend(links.iter().map(|(entity, _)| entity));
    } else if NEW_FRAME {
        stale.retain(|entity| !poses.moving.contains_key(entity));
        for (&entity, span) in &poses.moving {
            let (position, rotation) = span.from.interpolate(span.to.0, span.to.1, fraction);
            match span.drawn_by {
                Some(ours) => show(ours, position, Some(rotation)),
                None => stale.push(entity),
            }
        }
    }
    for entity in stale {
        if let Some((ours, (position, rotation))) = links.get(entity).zip(poses.shown(world, entity, fraction)) {
            show(ours, position, rotation);
        }
    }
}

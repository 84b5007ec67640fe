//! What the server knows of each replicated entity, kept up to date from the stamps and journals.

use std::collections::BTreeSet;

use ahash::AHashMap;
use esker_physics::gravity::GravitySource;
use esker_physics::prelude::*;
use esker_physics::registry::{ComponentType, ComponentWatch, StableId};
use esker_physics::volumes::VoxelVolume;
use smallvec::SmallVec;

use super::SeatIndex;
use super::past::Move;
use crate::range::SLACK;
use crate::schema::Schema;
use crate::stance::{Placement, distance};
use crate::visibility::{Owner, Visibility};
use crate::wire;
use crate::wire::motion::Pose;
use crate::wire::packed::Packed;
use crate::wire::voxels::{Encodings, Voxels};

/// After this many rounds without a move, an entity is at rest.
const REST: u8 = 4;
/// An entity is filed again when it has gone this many metres, so one that rocks on a border stays in its cell.
const STRAY: f64 = 2.0;

/// A part of an entity that is sent on its own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    /// It began to move, came to rest, or gained or lost its position.
    Pose,
    Component(u16),
    /// It gained or lost a volume, or has one with voxels of another size.
    Volume,
}

pub(super) enum Change {
    /// It is not replicated any more. These clients had it.
    Gone(Entity, SmallVec<[SeatIndex; 4]>),
    /// Who should have it may have changed.
    Presence(Entity),
    Part(Entity, Part),
    Owner(Entity),
    /// These parts of its volume changed.
    Voxels(Entity, Vec<ChunkCoord>),
}

/// What one round found.
#[derive(Default)]
pub(super) struct Findings {
    pub changes: Vec<Change>,
    pub moves: Vec<Move>,
    /// The volumes that changed, as they were before.
    pub volumes: Vec<(Entity, VoxelVolume)>,
}

/// A volume, with its parts encoded once for all clients.
struct SharedVolume {
    voxels: VoxelVolume,
    encodings: AHashMap<ChunkCoord, Encodings>,
}

pub(super) struct Record {
    entity: Entity,
    /// It is given one when it is first sent.
    id: Option<StableId>,
    placement: Option<Placement>,
    /// How far it matters from its position, in metres.
    reach: f32,
    /// Where it was when it was last filed.
    filed_at: Option<WorldPos>,
    /// One with no cell is large, is nowhere or shows everywhere, and is put to every client.
    cell: Option<ChunkCoord>,
    /// The rounds for which it will count as moving if it stays where it is.
    restless: u8,
    holders: SmallVec<[SeatIndex; 4]>,
    /// The components that have been encoded since they last changed.
    values: Vec<(u16, Option<Packed>)>,
    volume: Option<Box<SharedVolume>>,
}

impl Record {
    pub fn placement(&self) -> Option<Placement> {
        self.placement
    }

    pub fn cell(&self) -> Option<ChunkCoord> {
        self.cell
    }

    pub fn reach(&self) -> f32 {
        self.reach
    }

    pub fn is_moving(&self) -> bool {
        self.restless > 0
    }
}

pub(super) struct Records {
    /// By the entity's index.
    records: Vec<Option<Record>>,
    /// The same, for those that move. Every client reads these in every round, so they lie close together.
    poses: Vec<Pose>,
    filed: AHashMap<Option<ChunkCoord>, BTreeSet<Entity>>,
    moving: Vec<Entity>,
    values: Vec<ComponentWatch>,
    /// Of the position and the rotation.
    placements: [ComponentWatch; 2],
    /// Of the visibility, the owner, the stable id and the volume.
    others: [ComponentWatch; 4],
}

fn watch<T: Component>(sim: &mut Simulation) -> ComponentWatch {
    sim.registry().component_of::<T>().expect("the type has been registered").watch(sim.world_mut())
}

/// The entities whose component was written or removed.
fn touched(watch: &mut ComponentWatch, world: &World) -> Vec<Entity> {
    let mut list = Vec::new();
    watch.written(world, &mut list);
    watch.removed(world, &mut list);
    list
}

impl Records {
    pub fn new(sim: &mut Simulation, schema: &Schema) -> Self {
        Self {
            records: Vec::new(),
            poses: Vec::new(),
            filed: AHashMap::new(),
            moving: Vec::new(),
            values: schema.components.iter().map(|kind| kind.of.watch(sim.world_mut())).collect(),
            placements: [watch::<WorldPos>(sim), watch::<Rotation>(sim)],
            others: [watch::<Visibility>(sim), watch::<Owner>(sim), watch::<StableId>(sim), watch::<VoxelVolume>(sim)],
        }
    }

    pub fn get(&self, entity: Entity) -> Option<&Record> {
        self.records.get(entity.index() as usize)?.as_ref().filter(|record| record.entity == entity)
    }

    fn get_mut(&mut self, entity: Entity) -> Option<&mut Record> {
        self.records.get_mut(entity.index() as usize)?.as_mut().filter(|record| record.entity == entity)
    }

    /// The poses of the entities that move, by their index.
    pub fn poses(&self) -> &[Pose] {
        &self.poses
    }

    /// The entities in a cell, or those that have none, in order.
    pub fn filed_in(&self, cell: Option<ChunkCoord>) -> impl Iterator<Item = Entity> {
        self.filed.get(&cell).into_iter().flatten().copied()
    }

    pub fn holders(&self, entity: Entity) -> &[SeatIndex] {
        self.get(entity).map_or(&[], |record| &record.holders)
    }

    /// Notes that a client is sent the entity, and gives the id that it goes by.
    pub fn hold(&mut self, world: &mut World, entity: Entity, seat: SeatIndex) -> Option<StableId> {
        let record = self.get_mut(entity)?;
        record.id = Some(world.stable_id(entity)?);
        record.holders.push(seat);
        record.id
    }

    pub fn release(&mut self, entity: Entity, seat: SeatIndex) {
        if let Some(record) = self.get_mut(entity) {
            record.holders.retain(|other| *other != seat);
            if record.holders.is_empty() {
                record.values = Vec::new();
                record.volume.iter_mut().for_each(|volume| volume.encodings = AHashMap::new());
            }
        }
    }

    /// One component of an entity that some client holds.
    pub fn value(&mut self, world: &mut World, entity: Entity, kind: u16, of: &ComponentType) -> Option<Packed> {
        let record = self.get_mut(entity)?;
        if let Some((_, value)) = record.values.iter().find(|(other, _)| *other == kind) {
            return value.clone();
        }
        let encoded = match kind {
            // Nearly every entity has one, and the names of its fields would be most of its bytes.
            Schema::BODY => Ok(world.get::<PhysicsBody>(entity).map(wire::encode)),
            _ => of.encode(world, entity),
        };
        let value = Packed::of_value(of.name(), encoded);
        record.values.push((kind, value.clone()));
        value
    }

    /// An entity's volume, as it was in the last round.
    pub fn volume(&self, entity: Entity) -> Option<&VoxelVolume> {
        self.get(entity)?.volume.as_ref().map(|volume| &volume.voxels)
    }

    /// One part of that, and what brings a client's copy of the part up to date, unless it is.
    pub fn update_part(
        &mut self,
        entity: Entity,
        coord: ChunkCoord,
        copy: Option<&ChunkVoxelData>,
    ) -> (ChunkVoxelData, Option<Voxels>) {
        let volume = self.get_mut(entity).and_then(|record| record.volume.as_deref_mut());
        match volume.and_then(|volume| Some((volume.voxels.part(coord)?, &mut volume.encodings))) {
            Some((now, encodings)) => (now.clone(), encodings.entry(coord).or_default().update(copy, now)),
            None => (ChunkVoxelData::default(), Some(Voxels::Uniform(Voxel::AIR.0))),
        }
    }

    /// What changed since the last call.
    pub fn collect(&mut self, world: &mut World, schema: &Schema) -> Findings {
        let Findings { mut changes, mut moves, mut volumes } = Findings::default();
        let values = Vec::from_iter(self.values.iter_mut().map(|watch| touched(watch, world)));
        let [shown, owned, named, edited] = self.others.each_mut().map(|watch| touched(watch, world));
        let mut all = Vec::from_iter(values.iter().chain([&shown, &named, &edited]).flatten().copied());
        all.sort_unstable();
        all.dedup();
        all.iter().for_each(|entity| self.retire_if_gone(world, schema, *entity, &mut changes));
        for &entity in &all {
            self.describe(world, schema, entity, &mut changes, &mut moves);
        }
        volumes.extend(edited.into_iter().filter_map(|it| Some((it, self.take_volume(world, it, &mut changes)?))));
        changes.extend(shown.into_iter().filter(|entity| self.get(*entity).is_some()).map(Change::Presence));
        changes.extend(owned.into_iter().map(Change::Owner));
        for ((kind, entities), of) in (0..).zip(values).zip(&schema.components) {
            let changed = entities.into_iter().filter(|entity| self.encode_again(world, *entity, kind, &of.of));
            changes.extend(changed.map(|entity| Change::Part(entity, Part::Component(kind))));
        }
        for entity in self.placements.each_mut().map(|watch| touched(watch, world)).into_iter().flatten() {
            self.follow(world, entity, &mut changes, &mut moves);
        }
        self.settle(&mut changes);
        Findings { changes, moves, volumes }
    }

    /// Takes in the entity's volume. Gives the one before, if a client may have seen that and it differs.
    fn take_volume(&mut self, world: &World, entity: Entity, changes: &mut Vec<Change>) -> Option<VoxelVolume> {
        let record = self.get_mut(entity)?;
        let is_held = !record.holders.is_empty();
        match (record.volume.as_deref_mut(), volume_of(world, entity)) {
            (None, None) => None,
            (Some(old), Some(now)) if is_held && old.voxels.voxel_size() == now.voxel_size() => {
                let (changed, before) =
                    (now.changed_parts(&old.voxels), std::mem::replace(&mut old.voxels, now.clone()));
                changed.iter().for_each(|coord| _ = old.encodings.remove(coord));
                (!changed.is_empty()).then(|| changes.push(Change::Voxels(entity, changed))).map(|()| before)
            }
            (_, now) => {
                changes.extend(is_held.then_some(Change::Part(entity, Part::Volume)));
                std::mem::replace(&mut record.volume, now.map(SharedVolume::new))
                    .filter(|_| is_held)
                    .map(|it| it.voxels)
            }
        }
    }

    /// A restore can give the same `Entity` to another thing, which then has another id.
    fn retire_if_gone(&mut self, world: &World, schema: &Schema, entity: Entity, changes: &mut Vec<Change>) {
        let Some(record) = self.get(entity) else { return };
        if is_replicated(world, schema, entity) && record.id.is_none_or(|id| world.get(entity) == Some(&id)) {
            return;
        }
        let record = self.records[entity.index() as usize].take().expect("it was just found");
        self.unfile(entity, record.cell);
        changes.push(Change::Gone(entity, record.holders));
    }

    /// Makes the entity's record if it should have one, and takes in its size and visibility.
    fn describe(
        &mut self,
        world: &World,
        schema: &Schema,
        entity: Entity,
        changes: &mut Vec<Change>,
        moves: &mut Vec<Move>,
    ) {
        if let Some(record) = self.get_mut(entity) {
            let reach = reach_of(world, entity);
            let resized = std::mem::replace(&mut record.reach, reach) != reach;
            if self.file(world, entity) || resized {
                changes.push(Change::Presence(entity));
            }
        } else if is_replicated(world, schema, entity) {
            let index = entity.index() as usize;
            self.records.resize_with(self.records.len().max(index + 1), || None);
            let (placement, reach) = (Placement::of(world, entity), reach_of(world, entity));
            let cell = cell_of(world, entity, placement, reach);
            let (filed_at, holders, values) = (placement.map(|it| it.position), SmallVec::new(), Vec::new());
            let (id, restless, volume) = (None, 0, volume_of(world, entity).map(SharedVolume::new));
            self.records[index] =
                Some(Record { entity, id, placement, reach, filed_at, cell, restless, holders, values, volume });
            self.filed.entry(cell).or_default().insert(entity);
            changes.push(Change::Presence(entity));
            moves.extend(placement.map(|to| Move { entity, from: None, to, reach }));
        }
    }

    /// Tells whether the entity's cell changed.
    fn file(&mut self, world: &World, entity: Entity) -> bool {
        let record = self.get_mut(entity).expect("only an entity with a record is filed");
        let cell = cell_of(world, entity, record.placement, record.reach);
        record.filed_at = record.placement.map(|placement| placement.position);
        let old = std::mem::replace(&mut record.cell, cell);
        if old != cell {
            self.unfile(entity, old);
            self.filed.entry(cell).or_default().insert(entity);
        }
        old != cell
    }

    fn unfile(&mut self, entity: Entity, cell: Option<ChunkCoord>) {
        if self.filed.get_mut(&cell).is_some_and(|filed| filed.remove(&entity) && filed.is_empty()) {
            self.filed.remove(&cell);
        }
    }

    /// Tells whether clients need the component again. A write that changes no byte costs them nothing.
    fn encode_again(&mut self, world: &mut World, entity: Entity, kind: u16, of: &ComponentType) -> bool {
        let Some(record) = self.get_mut(entity).filter(|record| !record.holders.is_empty()) else { return false };
        let place = record.values.iter().position(|(other, _)| *other == kind);
        let before = place.map(|place| record.values.swap_remove(place).1);
        before.is_none_or(|before| before != self.value(world, entity, kind, of))
    }

    fn follow(&mut self, world: &World, entity: Entity, changes: &mut Vec<Change>, moves: &mut Vec<Move>) {
        let Some(record) = self.get_mut(entity) else { return };
        let now = Placement::of(world, entity);
        let before = std::mem::replace(&mut record.placement, now);
        if before == now {
            return;
        }
        let (was_moving, has_cell) = (record.is_moving(), record.cell.is_some());
        let strayed = record.filed_at.zip(now).is_none_or(|(filed, now)| distance(filed, now.position) > STRAY);
        // This round's settling takes one off.
        record.restless = REST + 1;
        moves.extend(now.map(|to| Move { entity, from: before, to, reach: record.reach }));
        if let Some(now) = now {
            let index = entity.index() as usize;
            self.poses.resize(self.poses.len().max(index + 1), Pose::of(now));
            self.poses[index] = Pose::of(now);
        }
        if strayed && (self.file(world, entity) || !has_cell) {
            changes.push(Change::Presence(entity));
        }
        self.moving.extend((!was_moving).then_some(entity));
        // A client follows one with no cell by exact poses if it is too far for datagrams.
        if !was_moving || before.is_none() || now.is_none() || strayed && !has_cell {
            changes.push(Change::Part(entity, Part::Pose));
        }
    }

    fn settle(&mut self, changes: &mut Vec<Change>) {
        let mut moving = std::mem::take(&mut self.moving);
        moving.retain(|&entity| {
            let Some(record) = self.get_mut(entity).filter(|record| record.is_moving()) else { return false };
            record.restless -= 1;
            changes.extend((!record.is_moving()).then_some(Change::Part(entity, Part::Pose)));
            record.is_moving()
        });
        self.moving = moving;
    }
}

impl SharedVolume {
    fn new(voxels: &VoxelVolume) -> Box<Self> {
        Box::new(Self { voxels: voxels.clone(), encodings: AHashMap::new() })
    }
}

/// One that is past a limit counts as absent.
fn volume_of(world: &World, entity: Entity) -> Option<&VoxelVolume> {
    world.get::<VoxelVolume>(entity).filter(|volume| volume.check().is_ok())
}

fn is_replicated(world: &World, schema: &Schema, entity: Entity) -> bool {
    schema.components.iter().any(|kind| kind.defines && kind.of.is_on(world, entity))
        || world.get::<Visibility>(entity).is_some()
        || world.get::<VoxelVolume>(entity).is_some()
}

fn cell_of(world: &World, entity: Entity, placement: Option<Placement>, reach: f32) -> Option<ChunkCoord> {
    let local = f64::from(reach) <= SLACK && !world.get(entity).is_some_and(Visibility::is_everywhere);
    placement.filter(|_| local)?.position.chunk()
}

fn reach_of(world: &World, entity: Entity) -> f32 {
    let body = world.get::<PhysicsBody>(entity).map(|body| body.shape.reach());
    let extras = world.get::<ExtraColliders>(entity).into_iter().flat_map(|extras| &extras.0);
    let pull = world.get::<GravitySource>(entity).map(|source| match *source {
        GravitySource::Radial { range, .. } | GravitySource::InverseSquare { range, .. } => range,
        GravitySource::Uniform { half_extents, .. } => half_extents.length(),
        _ => f32::INFINITY,
    });
    let extras = extras.map(|extra| extra.offset.length() + extra.shape.reach());
    extras.chain(body).chain(volume_of(world, entity).map(VoxelVolume::reach)).chain(pull).fold(0.0, f32::max)
}

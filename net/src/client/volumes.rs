//! The client's volumes: what the server has sent, with the player's own edits on top until the server has had its say.

use std::collections::{BTreeSet, VecDeque};

use ahash::AHashMap;
use esker_physics::blocks::BlockEdit;
use esker_physics::prelude::*;
use esker_physics::volumes::VoxelVolume;

use super::entities::Entities;
use super::memory::{Memory, OVERHEAD, voxel_cost};
use super::terrain::Ground;
use crate::error::{Heard, malformed, over_limit};
use crate::stance::Placement;
use crate::wire;
use crate::wire::frames::{MOST_PENDING, VolumeNews};

/// What it costs to know that a part is pending.
const PENDING_COST: usize = 64;

/// On a client, the parts of the entity's `VoxelVolume` that have yet to arrive. It is removed when the last has.
///
/// Such a part reads as air, but is not known to be. The player's character is not predicted beside one.
#[derive(Component, Clone, Debug, Default, PartialEq, Eq)]
pub struct PendingParts(BTreeSet<ChunkCoord>);

impl PendingParts {
    /// Whether this part is one of them.
    pub fn contains(&self, part: ChunkCoord) -> bool {
        self.0.contains(&part)
    }

    /// Each of them.
    pub fn iter(&self) -> impl Iterator<Item = ChunkCoord> {
        self.0.iter().copied()
    }
}

/// Each volume that is still arriving, with a point as its own cells count it.
fn arriving(world: &World, point: WorldPos) -> impl Iterator<Item = (&VoxelVolume, &PendingParts, DVec3)> {
    world.iter_component::<PendingParts>().filter_map(move |(entity, pending)| {
        let volume = world.get::<VoxelVolume>(entity)?;
        Some((volume, pending, Placement::of(world, entity)?.local(point) / f64::from(volume.voxel_size())))
    })
}

fn is_within(part: ChunkCoord, point: DVec3, cells: f64) -> bool {
    let corner = part.corner().to_meters();
    point.distance(point.clamp(corner, corner + 32.0)) <= cells
}

/// Whether a part that has not arrived is within so many metres of a point.
pub(super) fn lacks_parts(world: &World, point: WorldPos, metres: f32) -> bool {
    arriving(world, point).any(|(volume, pending, point)| {
        let cells = f64::from(metres / volume.voxel_size());
        let [low, high] = [-cells, cells].map(|side| ((point.x + side) / 32.0).floor() as i64);
        let slab = ChunkCoord::new(low, i64::MIN, i64::MIN)..=ChunkCoord::new(high, i64::MAX, i64::MAX);
        pending.0.range(slab).any(|part| is_within(*part, point, cells))
    })
}

/// Of the volumes that are arriving, how many parts within so many metres have come, and how many have not.
pub(super) fn count_parts(world: &World, point: WorldPos, metres: f64) -> (usize, usize) {
    arriving(world, point).fold((0, 0), |(come, to_come), (volume, pending, point)| {
        let is_near = |part: &ChunkCoord| is_within(*part, point, metres / f64::from(volume.voxel_size()));
        (
            come + volume.parts().filter(|(part, _)| is_near(part)).count(),
            to_come + pending.iter().filter(is_near).count(),
        )
    })
}

struct Replica {
    /// As the server has them.
    voxels: VoxelVolume,
    pending: usize,
    cost: usize,
}

#[derive(Default)]
pub(super) struct Volumes {
    replicas: AHashMap<Entity, Replica>,
    guesses: VecDeque<(u64, Entity, BlockEdit)>,
    /// Those whose component is out of date.
    unshown: BTreeSet<Entity>,
}

impl Volumes {
    pub fn put(
        &mut self,
        world: &mut World,
        memory: &mut Memory,
        (entities, ground): (&Entities, &Ground),
        slot: u32,
        news: VolumeNews,
    ) -> Heard {
        let entity = entities.get(slot)?;
        let unknown = || malformed("voxels came before their volume");
        self.unshown.insert(entity);
        match news {
            VolumeNews::Removed => self.begin(world, memory, entity, None),
            VolumeNews::Begun(size) => self.begin(world, memory, entity, Some(VoxelVolume::new(size))),
            VolumeNews::Cut(size, None, cut) => {
                self.begin(world, memory, entity, Some(cut.apply(size, |coord| ground.sent(coord).cloned())?))
            }
            VolumeNews::Cut(size, Some(source), cut) => {
                let source = &self.replicas.get(&entities.get(source)?).ok_or_else(unknown)?.voxels;
                let piece = cut.apply(size, |coord| source.part(coord).cloned())?;
                self.begin(world, memory, entity, Some(piece))
            }
            VolumeNews::Part(coord, update) => {
                let replica = self.replicas.get_mut(&entity).ok_or_else(unknown)?;
                let before = replica.voxels.part(coord);
                let (old, part) = (before.map_or(0, voxel_cost), update.apply(before)?);
                let new = if part.is_empty() { 0 } else { voxel_cost(&part) };
                replica.voxels.set_part(coord, part).map_err(malformed)?;
                let was_pending = replica.pending > 0 && note_arrival(world, entity, coord);
                replica.pending -= usize::from(was_pending);
                let old = old + usize::from(was_pending) * PENDING_COST;
                replica.cost = replica.cost - old + new;
                memory.replace(old, new)
            }
            VolumeNews::Pending(list) => {
                let replica = self.replicas.get_mut(&entity).ok_or_else(unknown)?;
                let list: Vec<[i16; 3]> = wire::decode("pending parts", &list.unpack(10 * MOST_PENDING)?)?;
                if list.len() > MOST_PENDING {
                    return Err(over_limit(format!("a frame names more than {MOST_PENDING} pending parts")));
                }
                if let Some(mut entity) = world.get_entity_mut(entity).ok().filter(|_| !list.is_empty()) {
                    let mut pending = entity.take::<PendingParts>().unwrap_or_default();
                    pending.0.extend(list.iter().map(|&[x, y, z]| ChunkCoord::new(x.into(), y.into(), z.into())));
                    entity.insert(pending);
                }
                (replica.pending, replica.cost) =
                    (replica.pending + list.len(), replica.cost + list.len() * PENDING_COST);
                memory.replace(0, list.len() * PENDING_COST)
            }
        }
    }

    fn begin(&mut self, world: &mut World, memory: &mut Memory, entity: Entity, voxels: Option<VoxelVolume>) -> Heard {
        self.forget(memory, entity);
        _ = world.get_entity_mut(entity).map(|mut entity| _ = entity.remove::<PendingParts>());
        let Some(voxels) = voxels else { return Ok(()) };
        voxels.check().map_err(malformed)?;
        let cost = OVERHEAD + voxels.parts().map(|(_, part)| voxel_cost(part)).sum::<usize>();
        self.replicas.insert(entity, Replica { voxels, pending: 0, cost });
        memory.replace(0, cost)
    }

    pub fn forget(&mut self, memory: &mut Memory, entity: Entity) {
        self.replicas.remove(&entity).inspect(|replica| memory.free(replica.cost));
    }

    /// Shows one of the player's own edits. Tells whether it changed anything.
    pub fn guess(&mut self, world: &mut World, tick: u64, entity: Entity, edit: BlockEdit) -> bool {
        let shown = world.get::<VoxelVolume>(entity).filter(|_| self.replicas.contains_key(&entity));
        let Some(edited) = shown.and_then(|shown| changed_by(shown, &edit)) else { return false };
        world.entity_mut(entity).insert(edited);
        self.guesses.push_back((tick, entity, edit));
        true
    }

    /// Drops the oldest guess if it is from `tick` or before, and tells whether the server's voxels bear it out.
    pub fn settle(&mut self, tick: u64) -> Option<bool> {
        let (_, entity, edit) = self.guesses.pop_front_if(|(made, ..)| *made <= tick)?;
        self.unshown.insert(entity);
        Some(self.replicas.get(&entity).is_none_or(|replica| changed_by(&replica.voxels, &edit).is_none()))
    }

    /// Brings the components up to date.
    pub fn show(&mut self, world: &mut World) {
        for entity in std::mem::take(&mut self.unshown) {
            let Ok(mut shown) = world.get_entity_mut(entity) else { continue };
            let Some(mut voxels) = self.replicas.get(&entity).map(|replica| replica.voxels.clone()) else {
                shown.remove::<VoxelVolume>();
                continue;
            };
            let guesses = self.guesses.iter().filter(|(_, other, _)| *other == entity);
            guesses.for_each(|(.., edit)| _ = voxels.apply(edit.clone()));
            if shown.get() != Some(&voxels) {
                shown.insert(voxels);
            }
        }
    }
}

/// What an edit makes of a volume, unless that is the same.
fn changed_by(volume: &VoxelVolume, edit: &BlockEdit) -> Option<VoxelVolume> {
    let mut edited = volume.clone();
    (edited.apply(edit.clone()).is_ok() && edited != *volume).then_some(edited)
}

/// Tells whether the part was pending.
fn note_arrival(world: &mut World, entity: Entity, part: ChunkCoord) -> bool {
    let Some(mut pending) = world.get_mut::<PendingParts>(entity) else { return false };
    let was_pending = pending.0.remove(&part);
    if pending.0.is_empty() {
        world.entity_mut(entity).remove::<PendingParts>();
    }
    was_pending
}

//! Keeps each chunk's collider true to its voxels, and wakes the bodies that a change concerns.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_ecs::prelude::*;
use esker_voxel::{ChunkCoord, ChunkIndex, ChunkVoxelData, Face, Streaming};
use glam::{IVec3, Vec3};
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use rayon::prelude::*;

use super::Tick;
use crate::ChunkCollider;
use crate::store::{Id, IslandId, Store};
use crate::terrain::{CHUNK_BOX, Hull, Rows, Solids, border, cells_in};

/// A changed voxel concerns the bodies within this many metres: those in the cells beside it, and no others.
const CONCERN: f32 = 0.5;

/// What a chunk's collider should be.
enum Verdict {
    Absent,
    Unchanged,
    Rebuilt(Arc<Hull>),
}

struct Job {
    chunk: ChunkCoord,
    entity: Entity,
    island: Option<IslandId>,
    /// The collider that it has, if that is its own.
    current: Option<Id>,
    verdict: Verdict,
}

/// Cells whose voxels are not what physics last saw.
struct Change {
    chunk: ChunkCoord,
    cells: Box<Rows>,
    /// Whether the chunk came or went as a whole.
    loaded_or_unloaded: bool,
}

/// This tick's work on the terrain, in coordinate order.
#[derive(Default)]
pub(super) struct Work {
    jobs: Vec<Job>,
    changes: Vec<Change>,
    /// Entities that have a `ChunkCollider` to lose, being no chunk any more, or another one.
    former: Vec<Entity>,
}

impl Work {
    pub fn len(&self) -> usize {
        self.jobs.len()
    }
}

/// Takes in the chunks' changes, and builds the shapes that they call for. Rapier is not touched yet.
pub(super) fn prepare(tick: &mut Tick) -> Work {
    review_vacant(tick);
    let pending = &mut tick.memory.pending;
    let mut work = Work::default();
    if pending.chunks.is_empty() && pending.coords.is_empty() {
        return work;
    }
    let (world, store) = (&*tick.world, &mut *tick.store);
    let mut entities = std::mem::take(&mut pending.chunks);
    entities.sort_unstable();
    entities.dedup();
    let filed: Vec<Option<ChunkCoord>> = entities.iter().map(|entity| store.ground.coord_of(*entity)).collect();
    let named = entities.iter().filter_map(|entity| world.get::<ChunkCoord>(*entity).copied());
    let mut written: Vec<ChunkCoord> = named.chain(filed.iter().flatten().copied()).collect();
    written.sort_unstable();
    written.dedup();

    let mut stale = std::mem::take(&mut pending.coords);
    for chunk in written {
        stale.push(chunk);
        if let Some(change) = take_in(world, store, chunk) {
            let reaches = |face: &Face| change.loaded_or_unloaded || border(&change.cells, *face) != [0; 32];
            stale.extend(Face::ALL.into_iter().filter(reaches).filter_map(|face| chunk.checked_offset(face.normal())));
            tick.holds_changed |= change.loaded_or_unloaded;
            work.changes.push(change);
        }
    }
    let moved =
        entities.into_iter().zip(filed).filter(|(entity, was)| was.is_none() || store.ground.coord_of(*entity) != *was);
    work.former =
        moved.map(|(entity, _)| entity).filter(|entity| world.get::<ChunkCollider>(*entity).is_some()).collect();

    stale.sort_unstable();
    stale.dedup();
    for chunk in stale {
        let Some(entity) = store.ground.chunks().get(&chunk).map(|loaded| loaded.entity) else { continue };
        let handle = world.get::<ChunkCollider>(entity).filter(|_| work.former.binary_search(&entity).is_err());
        let current = handle.filter(|handle| store.owned(entity, handle.0).is_some()).map(|handle| handle.0.id);
        work.jobs.push(Job {
            chunk,
            entity,
            island: store.coverage.chunk_island(chunk),
            current,
            verdict: Verdict::Absent,
        });
    }
    let (store, streaming) = (&*store, world.resource::<Streaming>());
    let judge = |job: &mut Job| job.verdict = judge(store, streaming, job);
    // A few patches are done sooner than a sleeping worker wakes.
    let small =
        |change: &Change| !change.loaded_or_unloaded && change.cells.iter().filter(|row| **row != 0).count() <= 16;
    if work.jobs.len() <= 3 && work.changes.iter().all(small) {
        work.jobs.iter_mut().for_each(judge);
    } else {
        work.jobs.par_iter_mut().with_max_len(1).for_each(judge);
    }
    work
}

/// A place can turn from pending to air, or back, though physics never sees a chunk there. Its neighbours' walls and the
/// bodies that wait for it depend on which it is.
fn review_vacant(tick: &mut Tick) {
    let mut any_air = false;
    for place in std::mem::take(&mut tick.memory.pending.vacant) {
        if !tick.store.ground.chunks().contains_key(&place) {
            tick.memory
                .pending
                .coords
                .extend(Face::ALL.into_iter().filter_map(|face| place.checked_offset(face.normal())));
            any_air |= !tick.world.resource::<Streaming>().is_pending(place);
        }
    }
    if any_air {
        tick.store.settle_awaiting();
        tick.holds_changed = true;
    }
}

/// Brings the ground up to date at one coordinate.
fn take_in(world: &World, store: &mut Store, chunk: ChunkCoord) -> Option<Change> {
    let entity = world.resource::<ChunkIndex>().get(chunk);
    let now = entity.and_then(|entity| Some((entity, world.get::<ChunkVoxelData>(entity)?)));
    let old = store.ground.replace(chunk, now.map(|(entity, data)| (entity, data.clone())));
    match (old.as_ref(), now.map(|(_, data)| data)) {
        (None, None) => None,
        (Some(old), Some(new)) if old.shares_storage(new) => None,
        (Some(old), Some(new)) => {
            Some(Change { chunk, cells: Box::new(old.diff_rows(new)), loaded_or_unloaded: false })
        }
        (Some(data), None) | (None, Some(data)) => {
            Some(Change { chunk, cells: Box::new(*data.solid_rows()), loaded_or_unloaded: true })
        }
    }
}

fn judge(store: &Store, streaming: &Streaming, job: &Job) -> Verdict {
    let loaded = |chunk: ChunkCoord| store.ground.chunks().get(&chunk).map(|loaded| &loaded.data);
    let Some(data) = loaded(job.chunk).filter(|data| job.island.is_some() && !data.is_empty()) else {
        return Verdict::Absent;
    };
    let solids = Solids::among(job.chunk, data, loaded, |chunk| streaming.is_pending(chunk));
    match job.current.and_then(|id| store.hull(id)) {
        Some(hull) if hull.solids.same_as(&solids) => Verdict::Unchanged,
        previous => Hull::build(solids, previous.map(Arc::as_ref))
            .map_or(Verdict::Absent, |hull| Verdict::Rebuilt(Arc::new(hull))),
    }
}

pub(super) fn strip(tick: &mut Tick, work: &Work) {
    let unwanted = work.jobs.iter().filter(|job| job.current.is_none() || matches!(job.verdict, Verdict::Absent));
    for entity in unwanted.map(|job| job.entity).chain(work.former.iter().copied()) {
        tick.remove::<ChunkCollider>(entity);
    }
}

/// Wakes the bodies beside changed voxels. Ground that is only streamed in or out under a sleeper leaves it asleep.
pub(super) fn disturb_bodies(tick: &mut Tick, work: &Work) {
    if work.changes.is_empty() || !tick.store.has_bodies() {
        return;
    }
    for change in &work.changes {
        let Some(region) = (if change.loaded_or_unloaded { Some(CHUNK_BOX) } else { bounds_of(&change.cells) }) else {
            continue;
        };
        let mut near = BTreeMap::new();
        tick.store.find_in(change.chunk.corner(), &region.loosened(2.0 * CONCERN), |part| {
            if part.body.is_some_and(|body| !body.is_fixed() || tick.store.pins.contains_key(&part.id)) {
                *near.entry(part.id).or_default() |= any_within(&change.cells, &part.bounds().loosened(CONCERN));
            }
        });
        let streamed_out = change.loaded_or_unloaded && tick.world.resource::<Streaming>().is_pending(change.chunk);
        for (id, concerned) in near {
            let streamed_in = change.loaded_or_unloaded && tick.store.objects[id].awaiting_ground;
            if (streamed_in || streamed_out) && tick.store.is_asleep(id) {
                tick.store.park(id);
                tick.store.settle_later(id, true);
            } else if concerned {
                tick.store.disturb(id);
                tick.store.forget_contacts(id);
                tick.store.maybe_buried.push(tick.store.objects.key(id));
            }
        }
    }
}

fn bounds_of(cells: &Rows) -> Option<Aabb> {
    let (mut first, mut last) = (IVec3::MAX, IVec3::MIN);
    for (row, index) in cells.iter().zip(0..).filter(|(row, _)| **row != 0) {
        first = first.min(IVec3::new(row.trailing_zeros() as i32, index % 32, index / 32));
        last = last.max(IVec3::new(row.ilog2() as i32, index % 32, index / 32));
    }
    (first.x <= last.x).then(|| Aabb::new(first.as_vec3(), last.as_vec3() + Vec3::ONE))
}

fn any_within(cells: &Rows, region: &Aabb) -> bool {
    cells_in(region).is_some_and(|(first, last, span)| {
        (first.z..=last.z).any(|z| (first.y..=last.y).any(|y| cells[(y + 32 * z) as usize] & span != 0))
    })
}

/// Returns how many colliders were built or rebuilt.
pub(super) fn commit(tick: &mut Tick, work: &mut Work) -> usize {
    let mut rebuilt = 0;
    for Job { chunk, entity, island, current, verdict } in work.jobs.drain(..) {
        let Some(island) = island.filter(|_| !matches!(verdict, Verdict::Absent)) else { continue };
        if let Some(id) = current {
            tick.store.move_chunk(id, chunk, island);
        }
        if let Verdict::Rebuilt(hull) = verdict {
            let key = match current {
                Some(id) => tick.store.swap_hull(id, hull),
                None => tick.store.add_chunk(entity, chunk, island, hull, tick.memory.surfaces),
            };
            tick.put(entity, ChunkCollider(key));
            rebuilt += 1;
        }
    }
    rebuilt
}

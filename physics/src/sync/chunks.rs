//! Keeps each chunk's collider true to its voxels, and wakes the bodies that a change concerns.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_ecs::prelude::*;
use esker_voxel::{ChunkCoord, ChunkIndex, ChunkVoxelData, Face, Streaming};
use glam::{IVec3, Vec3};
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use rayon::prelude::*;

use super::Tick;
use crate::api::handles::ChunkCollider;
use crate::arena::Id;
use crate::backend::{Backend, BodyState, ZoneId};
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
    zone: Option<ZoneId>,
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
    let (world, backend) = (&*tick.world, &mut *tick.backend);
    let mut entities = std::mem::take(&mut pending.chunks);
    entities.sort_unstable();
    entities.dedup();
    let filed: Vec<Option<ChunkCoord>> = entities.iter().map(|entity| backend.ground().coord_of(*entity)).collect();
    let named = entities.iter().filter_map(|entity| world.get::<ChunkCoord>(*entity).copied());
    let mut written: Vec<ChunkCoord> = named.chain(filed.iter().flatten().copied()).collect();
    written.sort_unstable();
    written.dedup();

    let mut stale = std::mem::take(&mut pending.coords);
    for chunk in written {
        stale.push(chunk);
        if let Some(change) = take_in(world, backend, chunk) {
            let reaches = |face: &Face| change.loaded_or_unloaded || border(&change.cells, *face) != [0; 32];
            stale.extend(Face::ALL.into_iter().filter(reaches).filter_map(|face| chunk.checked_offset(face.normal())));
            tick.holds_changed |= change.loaded_or_unloaded;
            work.changes.push(change);
        }
    }
    let moved = entities
        .into_iter()
        .zip(filed)
        .filter(|(entity, was)| was.is_none() || backend.ground().coord_of(*entity) != *was);
    work.former =
        moved.map(|(entity, _)| entity).filter(|entity| world.get::<ChunkCollider>(*entity).is_some()).collect();

    stale.sort_unstable();
    stale.dedup();
    for chunk in stale {
        let Some(entity) = backend.ground().chunks().get(&chunk).map(|loaded| loaded.entity) else { continue };
        let handle = world.get::<ChunkCollider>(entity).filter(|_| work.former.binary_search(&entity).is_err());
        let current = handle.filter(|handle| backend.owns(entity, handle.0)).map(|handle| handle.0.id);
        work.jobs.push(Job {
            chunk,
            entity,
            zone: backend.coverage().chunk_zone(chunk),
            current,
            verdict: Verdict::Absent,
        });
    }
    let (backend, streaming) = (&*backend, world.resource::<Streaming>());
    let judge = |job: &mut Job| job.verdict = judge(backend, streaming, job);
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
        if !tick.backend.ground().chunks().contains_key(&place) {
            tick.memory
                .pending
                .coords
                .extend(Face::ALL.into_iter().filter_map(|face| place.checked_offset(face.normal())));
            any_air |= !tick.world.resource::<Streaming>().is_pending(place);
        }
    }
    if any_air {
        tick.backend.settle_awaiting();
        tick.holds_changed = true;
    }
}

/// Brings the ground up to date at one coordinate.
fn take_in(world: &World, backend: &mut Backend, chunk: ChunkCoord) -> Option<Change> {
    let entity = world.resource::<ChunkIndex>().get(chunk);
    let now = entity.and_then(|entity| Some((entity, world.get::<ChunkVoxelData>(entity)?)));
    let old = backend.ground_mut().replace(chunk, now.map(|(entity, data)| (entity, data.clone())));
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

fn judge(backend: &Backend, streaming: &Streaming, job: &Job) -> Verdict {
    let loaded = |chunk: ChunkCoord| backend.ground().chunks().get(&chunk).map(|loaded| &loaded.data);
    let Some(data) = loaded(job.chunk).filter(|data| job.zone.is_some() && !data.is_empty()) else {
        return Verdict::Absent;
    };
    let solids = Solids::among(job.chunk, data, loaded, |chunk| streaming.is_pending(chunk));
    match job.current.and_then(|id| backend.hull(id)) {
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
    if work.changes.is_empty() || !tick.backend.has_bodies() {
        return;
    }
    for change in &work.changes {
        let Some(region) = (if change.loaded_or_unloaded { Some(CHUNK_BOX) } else { bounds_of(&change.cells) }) else {
            continue;
        };
        let mut near = BTreeMap::new();
        tick.backend.find_in(change.chunk.corner(), &region.loosened(2.0 * CONCERN), |part| {
            if tick.backend.state(part.id).is_some_and(|state| state != BodyState::Static) {
                *near.entry(part.id).or_default() |= any_within(&change.cells, &part.bounds().loosened(CONCERN));
            }
        });
        let streamed_out = change.loaded_or_unloaded && tick.world.resource::<Streaming>().is_pending(change.chunk);
        for (id, concerned) in near {
            let streamed_in = change.loaded_or_unloaded && tick.backend.awaits_ground(id);
            if (streamed_in || streamed_out) && tick.backend.is_asleep(id) {
                tick.backend.park(id);
                tick.backend.settle_later(id, true);
            } else if concerned {
                tick.backend.ground_changed(id);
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
    for Job { chunk, entity, zone, current, verdict } in work.jobs.drain(..) {
        let Some(zone) = zone.filter(|_| !matches!(verdict, Verdict::Absent)) else { continue };
        if let Some(id) = current {
            tick.backend.move_chunk(id, chunk, zone);
        }
        if let Verdict::Rebuilt(hull) = verdict {
            let key = match current {
                Some(id) => tick.backend.swap_hull(id, hull),
                None => tick.backend.add_chunk(entity, chunk, zone, hull, tick.memory.surfaces),
            };
            tick.put(entity, ChunkCollider(key));
            rebuilt += 1;
        }
    }
    rebuilt
}

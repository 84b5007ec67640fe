//! Keeps each chunk's collider true to its voxels, and wakes the bodies that a change concerns.

use std::collections::BTreeMap;

use esker_ecs::prelude::*;
use esker_voxel::internal::{ChunkChange, take_changes};
use esker_voxel::{CHUNK_SIZE, ChunkCoord, Face, Streaming};
use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use rayon::prelude::*;

use super::Tick;
use crate::api::handles::ChunkCollider;
use crate::arena::Id;
use crate::backend::{Backend, BodyState, ChunkShape, Loaded, ZoneId};
use crate::geometry::{any_within, bounds_of, reaches};

/// A changed voxel concerns the bodies within this many metres: those in the cells beside it, and no others.
const CONCERN: f32 = 0.5;
/// Fewer shapes than this are built sooner than a sleeping worker wakes.
const WORTH_SPLITTING: usize = 128;

const WHOLE_CHUNK: Aabb = Aabb { mins: Vec3::ZERO, maxs: Vec3::splat(CHUNK_SIZE as f32) };

/// What a chunk's collider should be.
enum Verdict {
    Absent,
    Unchanged,
    Rebuilt(ChunkShape),
}

struct Job {
    chunk: ChunkCoord,
    entity: Entity,
    zone: Option<ZoneId>,
    /// The collider that it has, if that is its own.
    current: Option<Id>,
    verdict: Verdict,
}

/// This tick's work on the terrain, in coordinate order.
#[derive(Default)]
pub(super) struct Work {
    jobs: Vec<Job>,
    /// Each with the box round the cells that changed.
    changes: Vec<(ChunkChange, Aabb)>,
    /// Entities that have a `ChunkCollider` to lose, being no chunk any more, or another one.
    former: Vec<Entity>,
}

impl Work {
    pub fn len(&self) -> usize {
        self.jobs.len()
    }
}

/// Takes in the terrain's changes, and builds the shapes that they call for. Rapier is not touched yet.
pub(super) fn prepare(tick: &mut Tick) -> Work {
    let news = take_changes(tick.world);
    review_vacant(tick, &news.vacant);
    let pending = &mut tick.memory.pending;
    let mut work = Work::default();
    if news.chunks.is_empty() && pending.chunks.is_empty() && pending.coords.is_empty() {
        return work;
    }
    let (world, backend) = (&*tick.world, &mut *tick.backend);
    let mut entities = std::mem::take(&mut pending.chunks);
    entities.extend(news.chunks.iter().filter_map(|change| Some(change.before.as_ref()?.entity)));
    entities.sort_unstable();
    entities.dedup();
    let filed: Vec<Option<ChunkCoord>> = entities.iter().map(|entity| backend.ground().coord_of(*entity)).collect();

    let mut stale = std::mem::take(&mut pending.coords);
    stale.extend(filed.iter().flatten());
    for change in news.chunks {
        let now = change.after.as_ref().map(|now| Loaded::new(now.entity, &now.voxels, backend.ground().table()));
        backend.ground_mut().replace(change.coord, now);
        stale.push(change.coord);
        if let Some(region) = if change.loaded_or_unloaded() { Some(WHOLE_CHUNK) } else { bounds_of(change.cells()) } {
            let reached = Face::ALL.into_iter().filter(|face| reaches(&region, *face));
            stale.extend(reached.filter_map(|face| change.coord.checked_offset(face.normal())));
            work.changes.push((change, region));
        }
    }
    let moved = entities.into_iter().zip(filed).filter(|(entity, was)| {
        world.get::<ChunkCollider>(*entity).is_some() && (was.is_none() || backend.ground().coord_of(*entity) != *was)
    });
    work.former = moved.map(|(entity, _)| entity).collect();

    stale.sort_unstable();
    stale.dedup();
    tick.news.chunks.extend(&stale);
    for chunk in stale {
        let Some(entity) = backend.ground().chunks().get(&chunk).map(|loaded| loaded.entity) else { continue };
        let handle = world.get::<ChunkCollider>(entity).filter(|_| work.former.binary_search(&entity).is_err());
        let current = handle.filter(|handle| backend.owns(entity, handle.0)).map(|handle| handle.0.id);
        let zone = backend.coverage().chunk_zone(chunk);
        work.jobs.push(Job { chunk, entity, zone, current, verdict: Verdict::Absent });
    }
    let (backend, streaming) = (&*backend, world.resource::<Streaming>());
    let judge = |job: &mut Job| job.verdict = judge(backend, streaming, job);
    if work.jobs.len() < WORTH_SPLITTING || rayon::current_num_threads() == 1 {
        work.jobs.iter_mut().for_each(judge);
    } else {
        work.jobs.par_iter_mut().with_min_len(WORTH_SPLITTING / 8).for_each(judge);
    }
    work
}

/// A place can turn from pending to air, or back, though physics never sees a chunk there. Its neighbours' walls and the
/// bodies that wait for it depend on which it is.
fn review_vacant(tick: &mut Tick, vacant: &[ChunkCoord]) {
    tick.news.chunks.extend(vacant);
    for &place in vacant.iter().filter(|place| !tick.backend.ground().chunks().contains_key(place)) {
        tick.memory.pending.coords.extend(Face::ALL.into_iter().filter_map(|face| place.checked_offset(face.normal())));
    }
}

fn judge(backend: &Backend, streaming: &Streaming, job: &Job) -> Verdict {
    let (loaded, table) = (|chunk: ChunkCoord| backend.ground().chunks().get(&chunk), backend.ground().table());
    let own = job.zone.and_then(|_| loaded(job.chunk));
    match own.and_then(|own| own.shape(job.chunk, table, loaded, |chunk| streaming.is_pending(chunk))) {
        None => Verdict::Absent,
        Some(shape) if job.current.and_then(|id| backend.shape(id)) == Some(&shape) => Verdict::Unchanged,
        Some(shape) => Verdict::Rebuilt(shape),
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
    for (change, region) in &work.changes {
        let mut near = BTreeMap::new();
        tick.backend.find_in(change.coord.corner(), &region.loosened(2.0 * CONCERN), |part| {
            if !part.is_terrain() && tick.backend.state(part.id) != Some(BodyState::Static) {
                let mut concern = part.bounds().loosened(CONCERN);
                // A fluid fills its cell or not, depending on the cell above.
                concern.maxs.y += if tick.backend.ground().has_had_fluids() { CONCERN } else { 0.0 };
                *near.entry(part.id).or_default() |= any_within(change.cells(), &concern);
            }
        });
        let streamed_out = change.loaded_or_unloaded() && tick.world.resource::<Streaming>().is_pending(change.coord);
        for (id, concerned) in near {
            let streamed_in = change.loaded_or_unloaded() && tick.backend.awaits_ground(id);
            if (streamed_in || streamed_out) && tick.backend.is_asleep(id) {
                tick.backend.park(id);
                tick.backend.settle_later(id, true);
            } else if concerned {
                tick.backend.ground_changed(id);
            }
        }
    }
}

/// Returns how many colliders were built or rebuilt.
pub(super) fn commit(tick: &mut Tick, work: &mut Work) -> usize {
    let mut rebuilt = 0;
    for Job { chunk, entity, zone, current, verdict } in work.jobs.drain(..) {
        let Some(zone) = zone.filter(|_| !matches!(verdict, Verdict::Absent)) else { continue };
        if let Some(id) = current {
            tick.backend.move_chunk(id, chunk, zone);
        }
        if let Verdict::Rebuilt(shape) = verdict {
            let key = match current {
                Some(id) => tick.backend.reshape_chunk(id, chunk, zone, shape, tick.memory.surfaces),
                None => tick.backend.add_chunk(entity, chunk, zone, shape, tick.memory.surfaces),
            };
            tick.put(entity, ChunkCollider(key));
            rebuilt += 1;
        }
    }
    rebuilt
}

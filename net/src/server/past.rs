//! The last moments of the world, as clients were told of them, and which of those each client is shown.

use std::collections::VecDeque;
use std::time::Duration;

use ahash::{AHashMap, AHashSet};
use esker_physics::blocks::BlockEdit;
use esker_physics::prelude::*;
use esker_physics::volumes::VoxelVolume;

use crate::control::Edit;
use crate::limits::ServerSettings;
use crate::stance::Placement;

/// How one entity moved from one round to the next.
#[derive(Clone, Copy)]
pub(super) struct Move {
    pub entity: Entity,
    /// `None` if it was not there.
    pub from: Option<Placement>,
    pub to: Placement,
    pub reach: f32,
}

struct Moment {
    tick: u64,
    /// In order of entity.
    moves: Vec<Move>,
    /// The chunks that changed, as they were before.
    chunks: Vec<(ChunkCoord, Option<ChunkVoxelData>)>,
    /// The same for volumes.
    volumes: Vec<(Entity, VoxelVolume)>,
}

#[derive(Default)]
struct Viewer {
    seen: f64,
    /// Its own recent edits, with their ticks. It sees those at once.
    edits: VecDeque<(u64, Edit)>,
}

impl Viewer {
    fn edits_of(&self, grid: Option<Entity>) -> impl Iterator<Item = &BlockEdit> {
        self.edits.iter().filter(move |(_, (target, _))| *target == grid).map(|(_, (_, edit))| edit)
    }
}

#[derive(Resource)]
pub(super) struct Past {
    moments: VecDeque<Moment>,
    viewers: AHashMap<Entity, Viewer>,
    max_rewind: Duration,
    /// The same in ticks.
    depth: f64,
    /// The ticks of a round, and its seconds.
    round: (f64, f32),
}

impl Past {
    pub fn new(settings: &ServerSettings) -> Self {
        let (moments, viewers, round) = (VecDeque::new(), AHashMap::new(), (settings.send_every.into(), 1.0));
        Self { moments, viewers, max_rewind: settings.max_rewind, depth: 0.0, round }
    }

    pub fn record(
        world: &mut World,
        tick: u64,
        mut moves: Vec<Move>,
        chunks: Vec<(ChunkCoord, Option<ChunkVoxelData>)>,
        volumes: Vec<(Entity, VoxelVolume)>,
    ) {
        let timestep = world.resource::<PhysicsSettings>().timestep();
        let past = &mut *world.resource_mut::<Self>();
        past.depth = past.max_rewind.div_duration_f64(timestep);
        past.round.1 = past.round.0 as f32 * timestep.as_secs_f32();
        while past.moments.pop_front_if(|moment| ((tick - moment.tick) as f64) > past.depth).is_some() {}
        moves.sort_unstable_by_key(|step| step.entity);
        past.moments.push_back(Moment { tick, moves, chunks, volumes });
    }

    /// The player's client showed the world `lag` ticks before `tick`, or so it says.
    pub fn set_seen(&mut self, player: Entity, tick: u64, lag: f64) {
        let viewer = self.viewers.entry(player).or_default();
        viewer.seen = tick as f64 - lag.min(self.depth);
        while viewer.edits.pop_front_if(|(made, _)| (tick - *made) as f64 > self.depth + self.round.0).is_some() {}
    }

    pub fn note_edit(&mut self, player: Entity, tick: u64, edit: Edit) {
        self.viewers.entry(player).or_default().edits.push_back((tick, edit));
    }

    pub fn forget(&mut self, player: Entity) {
        self.viewers.remove(&player);
    }

    pub fn seen_by(&self, player: Entity) -> Option<f64> {
        self.viewers.get(&player).map(|viewer| viewer.seen)
    }

    fn after(&self, time: f64) -> impl Iterator<Item = &Moment> {
        self.moments.iter().skip_while(move |moment| moment.tick as f64 <= time)
    }

    fn interpolate(&self, moment: &Moment, step: &Move, time: f64) -> Option<Placement> {
        let fraction = 1.0 - (moment.tick as f64 - time) / self.round.0;
        Some(step.from?.towards(step.to, fraction.max(0.0)))
    }

    /// Where an entity was, if it has moved since.
    pub fn placement_at(&self, entity: Entity, time: f64) -> Option<Placement> {
        let (moment, step) = self.after(time).find_map(|moment| Some((moment, moment.move_of(entity)?)))?;
        self.interpolate(moment, step, time)
    }

    /// Each entity that has moved or appeared since, with its reach, and where it was.
    pub fn moved_since(&self, time: f64) -> AHashMap<Entity, (f32, Option<Placement>)> {
        let mut moved = AHashMap::new();
        for moment in self.after(time) {
            for step in &moment.moves {
                moved.entry(step.entity).or_insert_with(|| (step.reach, self.interpolate(moment, step, time)));
            }
        }
        moved
    }

    /// Each wanted chunk that has changed since, as the player saw it.
    pub fn chunks_seen(
        &self,
        player: Entity,
        wanted: impl Fn(ChunkCoord) -> bool,
    ) -> Vec<(ChunkCoord, ChunkVoxelData)> {
        let (Some(viewer), mut listed) = (self.viewers.get(&player), AHashSet::new()) else { return Vec::new() };
        let changed = self.after(viewer.seen).flat_map(|moment| &moment.chunks);
        let first = changed.filter(|(coord, _)| wanted(*coord) && listed.insert(*coord));
        let mut chunks = Vec::from_iter(first.map(|(coord, before)| (*coord, before.clone().unwrap_or_default())));
        for (coord, voxels) in &mut chunks {
            viewer.edits_of(None).for_each(|edit| _ = edit.apply_to(*coord, voxels));
        }
        chunks
    }

    /// Each volume that has changed since, as the player saw it.
    pub fn volumes_seen(&self, player: Entity) -> AHashMap<Entity, VoxelVolume> {
        let (Some(viewer), mut seen) = (self.viewers.get(&player), AHashMap::new()) else { return AHashMap::new() };
        for (entity, before) in self.after(viewer.seen).flat_map(|moment| &moment.volumes) {
            seen.entry(*entity).or_insert_with(|| {
                let mut volume = before.clone();
                viewer.edits_of(Some(*entity)).for_each(|edit| _ = volume.apply(edit.clone()));
                volume
            });
        }
        seen
    }

    /// The velocity over the last round of the point of a body that is at `point` now.
    pub fn velocity_at(&self, body: Entity, point: WorldPos) -> Vec3 {
        let step = self.moments.back().and_then(|moment| moment.move_of(body));
        let moved = step.and_then(|step| point.offset_from(step.to.carry(point, step.from?)));
        moved.unwrap_or_default().as_vec3() / self.round.1
    }
}

impl Moment {
    fn move_of(&self, entity: Entity) -> Option<&Move> {
        self.moves.binary_search_by_key(&entity, |step| step.entity).ok().map(|place| &self.moves[place])
    }
}

//! Reads what a step did: which bodies moved, fell asleep or woke, and which stopped making sense.

use esker_ecs::prelude::Entity;
use esker_voxel::WorldPos;
use glam::Vec3;
use parry3d::bounding_volume::BoundingVolume;
use smallvec::SmallVec;

use super::bodies::velocity_of;
use super::body_params::clamp_to_limits;
use super::{Backend, BodyState, Motion, NEIGHBOUR_GAP, Zone, id_in, offset, owner_in, place};
use crate::api::motion::PreviousPose;
use crate::arena::Id;
use crate::scratch::recycle;

/// What the step left for the caller to deal with.
#[derive(Default)]
pub(crate) struct Outcome {
    /// How many bodies were awake.
    pub moved: usize,
    /// Bodies that may have left their zone.
    pub at_edge: Vec<Entity>,
    /// Each awake body that is about to touch a frozen one, with that one.
    pub met_frozen: Vec<[Entity; 2]>,
    /// Bodies whose motion stopped making sense, and the field at fault.
    pub broken: Vec<(Entity, &'static str)>,
}

impl Backend {
    pub fn any_stepped(&self) -> bool {
        self.zones.stepped().next().is_some()
    }

    /// Where the awake bodies were before the step, if it was asked to keep that.
    pub fn previous_poses(&self) -> impl Iterator<Item = (Entity, PreviousPose)> {
        self.zones.stepped().flat_map(|(_, zone)| {
            zone.awake_before.iter().zip(&zone.poses_before).map(|(body, pose)| {
                let pose = PreviousPose { position: place(zone.origin, pose.translation), rotation: pose.rotation };
                (owner_in(zone.bodies[*body].user_data), pose)
            })
        })
    }

    /// Gives `write` the motion of each awake body. It returns the body's old position, if that was another. Bodies
    /// that fell asleep are parked at tick `park_at`.
    pub fn finish_step(
        &mut self,
        park_at: Option<u64>,
        mut write: impl FnMut(Entity, Motion) -> Option<WorldPos>,
    ) -> Outcome {
        let (mut outcome, mut sunk, mut dozed) = (Outcome::default(), Vec::new(), Vec::new());
        let range = (self.coverage.ranges().leave() as f32 - 0.01).powi(2);
        for (zone_id, zone) in self.zones.stepped() {
            let anchors = self.coverage.members(zone_id).take(4).map(|(_, focus)| offset(focus.at, zone.origin));
            let anchors: SmallVec<[Vec3; 4]> = anchors.collect();
            self.meet_frozen(zone, &mut outcome.met_frozen);
            if !zone.awake().eq(zone.awake_before.iter().copied()) {
                let before = zone.awake_before.iter().map(|body| &zone.bodies[*body]);
                dozed.extend(before.filter(|body| body.is_sleeping()).map(|body| id_in(body.user_data)));
            }
            for body in zone.awake().map(|body| &zone.bodies[body]) {
                let (id, entity) = (id_in(body.user_data), owner_in(body.user_data));
                // After a step in which no time passed, a position-based body still has its target before it.
                let pose = if body.is_kinematic() { body.next_position() } else { body.position() };
                let position = place(zone.origin, pose.translation);
                if !position.is_valid() {
                    outcome.broken.push((entity, "WorldPos"));
                }
                let velocity = clamp_to_limits(velocity_of(body));
                if let Some(before) = write(entity, Motion { position, rotation: pose.rotation, velocity })
                    && position.voxel().is_some_and(|now| before.voxel() != Some(now) && self.is_deep_rock(now))
                {
                    sunk.push(self.objects.key(id));
                }
                if self.objects[id].marked_asleep {
                    self.state_changes.push(self.objects.key(id));
                }
                if anchors.iter().all(|anchor| anchor.distance_squared(body.translation()) > range)
                    && self.coverage.body_zone(position, 0.0, true) != Some(zone_id)
                {
                    outcome.at_edge.push(entity);
                }
                outcome.moved += 1;
            }
            let quarantined = zone.quarantined().iter().map(|body| owner_in(zone.bodies[*body].user_data));
            outcome.broken.extend(quarantined.map(|entity| (entity, "Velocity")));
        }
        self.zones.for_each_stepped(|zone| {
            recycle(&mut zone.awake_before);
            recycle(&mut zone.poses_before);
        });
        self.maybe_buried.append(&mut sunk);
        for id in dozed {
            self.state_changes.push(self.objects.key(id));
            if let Some(tick) = park_at.filter(|_| self.is_asleep(id)) {
                self.park_at(id, tick);
            }
        }
        outcome
    }

    fn meet_frozen(&self, zone: &Zone, met: &mut Vec<[Entity; 2]>) {
        let Some(all) = zone.bounds().filter(|_| !self.frozen.is_empty()) else { return };
        let all = all.loosened(2.0 * self.top_travel());
        let tiles = self.frozen.tiles(zone.origin, |bounds| bounds.intersects(&all));
        if tiles.is_empty() {
            return;
        }
        for body in zone.awake().map(|body| &zone.bodies[body]) {
            let colliders = body.colliders().iter().map(|collider| &zone.colliders[*collider]);
            for bounds in colliders.filter(|collider| !collider.is_sensor()).map(|collider| collider.compute_aabb()) {
                let path =
                    bounds.merged(&bounds.translated(body.linvel() * 2.0 * self.params.dt)).loosened(NEIGHBOUR_GAP);
                tiles.find(
                    |bounds| bounds.intersects(&path),
                    |frozen| {
                        let solid = self.frozen.get(frozen).and_then(|frozen| frozen.solid_bounds(zone.origin));
                        met.extend(
                            solid.filter(|solid| solid.intersects(&path)).map(|_| [owner_in(body.user_data), frozen]),
                        );
                    },
                );
            }
        }
    }

    /// The bodies whose markers may be out of date, in order, each with its state. The caller sets the markers.
    pub fn take_state_changes(&mut self) -> Vec<(Id, BodyState)> {
        self.state_changes.sort_unstable();
        self.state_changes.dedup();
        let alive = self.state_changes.iter().filter(|key| self.objects.get(**key).is_some());
        let changes: Vec<_> = alive.filter_map(|key| Some((key.id, self.state(key.id)?))).collect();
        recycle(&mut self.state_changes);
        for &(id, state) in &changes {
            let object = &mut self.objects[id];
            object.marked_asleep = state.is_asleep();
            object.forced_asleep &= state.is_asleep();
        }
        changes
    }
}

//! Parks sleepers and wakes them again, at the moments when Rapier itself would.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use esker_voxel::WorldPos;
use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::query::ShapeCastOptions;
use rapier3d::prelude::RigidBody;

use super::lot::{LotView, Parked};
use super::space::distance;
use super::{Id, Key, Place, Store, Stowed, Touch, id_in, offset};
use crate::Contact;

/// A backlog of sleepers is parked over this many seconds, so that no tick stalls.
const PARKING_SPREAD: f32 = 1.0;

#[derive(Clone, Default)]
pub(super) struct SleepQueues {
    /// Bodies that fell asleep in Rapier, with the tick at which to park each.
    due: VecDeque<(u64, Key)>,
    /// The longest that `due` has been since it was last empty.
    backlog: usize,
    /// Parked bodies whose touches must be found from their shapes, and whether to check that they are supported.
    unsettled: Vec<(Key, bool)>,
    /// Static bodies that are new or changed, and whether they wake the parked bodies that they touch.
    arrivals: Vec<(Key, bool)>,
}

fn is_sleeper(body: &RigidBody) -> bool {
    !body.is_fixed() && body.is_sleeping()
}

impl Store {
    pub fn is_asleep(&self, id: Id) -> bool {
        self.body(id).is_some_and(|(_, body)| is_sleeper(body))
    }

    pub fn is_parked(&self, id: Id) -> bool {
        matches!(self.objects[id].place, Place::Parked { .. })
    }

    /// Whether it was added asleep in this tick.
    pub fn is_newly_asleep(&self, id: Id) -> bool {
        self.objects[id].newly_asleep
    }

    /// Stops a body, which sleeps from the next step on unless its pile is moving.
    pub fn lull(&mut self, id: Id) {
        if let Place::Live { island, body } = self.objects[id].place {
            self.disturb_island(island).lull(body);
        }
    }

    pub fn park_at(&mut self, id: Id, tick: u64) {
        self.sleep.due.push_back((tick, self.objects.key(id)));
    }

    pub fn settle_later(&mut self, id: Id, check_support: bool) {
        self.sleep.unsettled.push((self.objects.key(id), check_support));
    }

    /// Checks the support of every sleeper that waits for ground, which may now never come.
    pub fn settle_awaiting(&mut self) {
        let awaiting = self.objects.iter().filter(|(_, object)| object.awaiting_ground);
        self.sleep.unsettled.extend(awaiting.map(|(key, _)| (key, true)));
    }

    /// Notes a static body that parked ones have not met where it is now.
    pub fn announce(&mut self, id: Id, wakes: bool) {
        self.sleep.arrivals.push((self.objects.key(id), wakes));
    }

    pub fn park_due(&mut self, tick: u64) {
        let queues = &mut self.sleep;
        if queues.due.is_empty() && std::mem::take(&mut queues.backlog) > 0 {
            queues.due.shrink_to_fit();
        }
        queues.backlog = queues.backlog.max(queues.due.len());
        for _ in 0..1024.max((queues.backlog as f32 * self.params.dt / PARKING_SPREAD) as usize) {
            let Some((_, key)) = self.sleep.due.pop_front_if(|(due, _)| *due <= tick) else { break };
            if self.objects.get(key).is_some() {
                self.park(key.id);
            }
        }
    }

    /// The sleepers in Rapier that it would wake if this object were taken out: those in a pair with it, touching or not.
    fn sleeping_neighbours(&self, id: Id) -> Vec<Id> {
        let (island, colliders) = match &self.objects[id].place {
            Place::Live { island, body } => (self.island(*island), self.island(*island).bodies[*body].colliders()),
            Place::Chunk { island, collider, .. } => (self.island(*island), std::slice::from_ref(collider)),
            Place::Parked { .. } | Place::Nowhere => return Vec::new(),
        };
        let pairs = colliders.iter().flat_map(|collider| island.narrow_phase.contact_pairs_with(*collider));
        let sides =
            pairs.flat_map(|pair| [pair.collider1, pair.collider2]).filter_map(|side| island.colliders.get(side));
        let near = sides.map(|collider| id_in(collider.user_data)).chain(self.joints.partners(id));
        near.filter(|other| *other != id && !self.is_parked(*other) && self.is_asleep(*other)).collect()
    }

    pub(super) fn park_neighbours(&mut self, id: Id) {
        self.sleeping_neighbours(id).into_iter().for_each(|neighbour| self.park(neighbour));
    }

    /// Parks a body if it is asleep in Rapier, with every sleeper that its going would wake.
    pub fn park(&mut self, id: Id) {
        if self.is_parked(id) || !self.is_asleep(id) {
            return;
        }
        let (mut seen, mut open, mut pile) = (BTreeSet::from([id]), vec![id], Vec::new());
        while let Some(member) = open.pop() {
            open.extend(self.sleeping_neighbours(member).into_iter().filter(|neighbour| seen.insert(*neighbour)));
            pile.push((member, self.contacts(member)));
        }
        for (member, contacts) in pile {
            let stowed = self.take(member);
            self.put_in_lot(member, stowed, contacts);
        }
    }

    pub(super) fn put_in_lot(&mut self, id: Id, stowed: Stowed, mut contacts: Vec<Contact>) {
        contacts.shrink_to_fit();
        let parked = Arc::new(Parked { stowed, contacts });
        let leaf = self.lot.insert(id, &parked);
        self.objects[id].place = Place::Parked { parked, leaf };
    }

    /// Wakes a sleeper, with the pile that it is in.
    pub fn wake(&mut self, id: Id) {
        let mut open = Vec::new();
        let mut next = Some(id);
        while let Some(id) = next {
            if self.is_asleep(id) {
                if let Place::Live { island, body } = self.objects[id].place {
                    let island = self.disturb_island(island);
                    island.activity.wake_up(&mut island.bodies, body, true);
                } else {
                    let (island, _) = self.coverage.nearest(self.position(id));
                    let mut stowed = self.take(id);
                    stowed.body.wake_up(true);
                    self.put(id, island, stowed);
                }
                open.extend(self.ledger.partners(Touch::Solid, id).chain(self.joints.partners(id)));
            }
            next = open.pop();
        }
    }

    pub fn wake_all(&mut self) {
        let all: Vec<Id> = self.objects.iter().map(|(key, _)| key.id).collect();
        all.into_iter().for_each(|id| self.wake(id));
    }

    /// Readies a body that is about to be frozen. Its going is no change to the world, so it wakes nothing.
    pub fn let_go(&mut self, id: Id) {
        self.park(id);
        self.park_neighbours(id);
        self.end_touches(id);
    }

    /// Finds what newly parked bodies touch, and wakes those whose support went while nobody was looking.
    /// `awaited` says whether ground is still to be loaded in a region.
    pub fn settle(&mut self, gravity: Vec3, awaited: impl Fn(WorldPos, &Aabb) -> bool) {
        if self.sleep.unsettled.is_empty() {
            return;
        }
        self.list_colliders();
        let mut unsettled = std::mem::take(&mut self.sleep.unsettled);
        unsettled.retain(|(key, _)| self.objects.get(*key).is_some());
        unsettled.iter().for_each(|(key, _)| self.objects[key.id].newly_asleep = false);
        unsettled.retain(|(key, _)| self.is_parked(key.id));
        unsettled.sort_unstable_by_key(|&(key, check_support)| (key, !check_support));
        unsettled.dedup_by_key(|(key, _)| *key);
        let mut unsupported = Vec::new();
        for (Key { id, .. }, check_support) in unsettled {
            let (origin, mut bounds) = (self.view(id).origin, Aabb::new_invalid());
            self.parts(id, origin).for_each(|part| bounds.merge(&part.bounds()));
            let mut near: Vec<Id> = Touch::ALL.into_iter().flat_map(|touch| self.ledger.partners(touch, id)).collect();
            self.find_in(origin, &bounds.loosened(self.margin()), |part| {
                near.extend((part.id != id).then_some(part.id))
            });
            near.sort_unstable();
            near.dedup();
            for other in near {
                let touches = self.touches_by_shape(id, other);
                Touch::ALL.into_iter().for_each(|touch| self.record(touch, id, other, touches[touch as usize]));
            }
            self.objects[id].awaiting_ground = awaited(origin, &bounds.loosened(1.0));
            if check_support && !self.objects[id].awaiting_ground && !self.stands(id, gravity) {
                unsupported.push(id);
            }
        }
        unsupported.into_iter().for_each(|id| self.wake(id));
    }

    /// Whether a parked body could be at rest: held up under its middle, and not sunk into anything.
    fn stands(&self, id: Id, gravity: Vec3) -> bool {
        let Some((origin, body)) = self.body(id) else { return true };
        let Some(up) = (-gravity * body.gravity_scale()).try_normalize() else { return true };
        let (center, reach) = (self.position(id), f64::from(self.objects[id].reach));
        let mut frozen_beside = false;
        self.frozen.near(center, 2.0 * reach, |_, at, slack| {
            frozen_beside |= distance(at, center) < 2.0 * reach + 2.0 + f64::from(slack)
        });
        let falls = body.is_dynamic() || self.objects[id].character;
        if !falls || frozen_beside || self.joints.of(id).next().is_some() || body.is_translation_locked() {
            return true;
        }
        let mut contacts = Vec::new();
        self.ledger.partners(Touch::Solid, id).for_each(|other| self.contacts_by_shape(id, other, &mut contacts));
        if !contacts.iter().any(|contact| contact.normal.dot(up) > 0.1) {
            return false;
        }
        let level = |point: Vec3| point.reject_from_normalized(up);
        let footprint = Aabb::from_points(contacts.iter().map(|contact| level(offset(contact.point, origin))));
        contacts.iter().all(|contact| contact.depth < 0.1)
            && (self.objects[id].character || footprint.loosened(0.05).contains_local_point(level(body.translation())))
    }

    /// Checks the support of the parked bodies round a place where a frozen body was.
    pub fn resettle_around(&mut self, at: WorldPos) {
        let mut near = Vec::new();
        self.lot.view(at).find(
            |bounds| bounds.intersects(&Aabb::from_half_extents(Vec3::ZERO, Vec3::splat(3.0))),
            |id| near.push(id),
        );
        near.into_iter().for_each(|id| self.settle_later(id, true));
    }

    /// Before the step: wakes the parked bodies that something awake touches, and links the joints of all that woke.
    pub fn meet_parked(&mut self) {
        let mut arrivals = std::mem::take(&mut self.sleep.arrivals);
        arrivals.retain(|(key, _)| self.objects.get(*key).is_some() && !self.is_parked(key.id));
        let mut met = Meetings::default();
        for (key, wakes) in arrivals {
            let origin = self.view(key.id).origin;
            let from = met.touched.len();
            self.meet(key.id, origin, &self.lot.view(origin), wakes, &mut met);
            // A sleeper that was made in this same tick, on top of it, has met it already.
            let known = |parked: &mut Id| self.ledger.partners(Touch::Solid, *parked).any(|partner| partner == key.id);
            met.touched.extract_if(from.., known).for_each(drop);
        }
        loop {
            self.link_joints();
            for island in self.islands.values().filter(|island| island.awake_count() > 0) {
                let lot = self.lot.view(island.origin);
                if !lot.is_empty() {
                    island.awake().for_each(|body| {
                        self.meet(id_in(island.bodies[body].user_data), island.origin, &lot, true, &mut met)
                    });
                }
            }
            met.doubted.drain(..).for_each(|(a, b)| self.ledger.doubt(a, b));
            if met.touched.is_empty() {
                break;
            }
            met.touched.drain(..).for_each(|id| self.wake(id));
        }
    }

    fn meet(&self, id: Id, origin: WorldPos, lot: &LotView, wakes: bool, met: &mut Meetings) {
        met.doubted.extend(
            self.ledger.partners(Touch::Sensor, id).filter(|other| self.is_parked(*other)).map(|other| (id, other)),
        );
        for part in self.parts(id, origin) {
            let sweep = part
                .body
                .filter(|body| body.is_ccd_enabled())
                .map_or(Vec3::ZERO, |body| body.linvel() * self.params.dt);
            let bounds = part.bounds().loosened(self.margin());
            let region = bounds.merged(&bounds.translated(sweep));
            let options =
                ShapeCastOptions { target_distance: self.margin(), ..ShapeCastOptions::with_max_time_of_impact(1.0) };
            lot.find(
                |bounds| bounds.intersects(&region),
                |parked| {
                    for other in self.parts(parked, origin) {
                        let hits = || {
                            sweep != Vec3::ZERO
                                && other.cast(part.collider.shape(), &part.pose, sweep, options).is_some()
                        };
                        match part.pairing(&other) {
                            Some(Touch::Solid)
                                if wakes && (part.touches(&other, Touch::Solid, self.margin()) || hits()) =>
                            {
                                met.touched.push(parked)
                            }
                            Some(Touch::Solid) if wakes => {}
                            Some(_) => met.doubted.push((id, parked)),
                            None => {}
                        }
                    }
                },
            );
        }
    }
}

#[derive(Default)]
struct Meetings {
    /// Parked bodies to wake.
    touched: Vec<Id>,
    /// Pairs that may have begun or ceased to touch, without waking anything.
    doubted: Vec<(Id, Id)>,
}

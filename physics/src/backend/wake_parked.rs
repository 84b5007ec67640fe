//! Finds the parked bodies that something in Rapier touches, as Rapier cannot see them.

use esker_voxel::WorldPos;
use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::query::ShapeCastOptions;

use super::place_index::Tiles;
use super::space::within;
use super::{Backend, Touch, id_in};
use crate::arena::Id;

#[derive(Default)]
struct Meetings {
    /// Parked bodies to wake.
    touched: Vec<Id>,
    /// Pairs that may have begun or ceased to touch, without waking anything.
    doubted: Vec<(Id, Id)>,
}

impl Backend {
    /// Notes a static body that parked ones have not met where it is now.
    pub fn announce(&mut self, id: Id, wakes: bool) {
        self.sleep.arrivals.push((self.objects.key(id), wakes));
    }

    /// Before the step: wakes the parked bodies that something awake touches or is jointed to. Returns whether the
    /// parked are fewer for it.
    pub fn wake_parked(&mut self) -> bool {
        let (mut met, parked_before) = (Meetings::default(), self.parked_count());
        for (key, wakes) in std::mem::take(&mut self.sleep.arrivals) {
            if self.objects.get(key).is_none() || self.is_parked(key.id) || self.parked.sleepers().is_empty() {
                continue;
            }
            let (origin, from) = (self.position(key.id), met.touched.len());
            let tiles = self.parked.sleepers().tiles(origin, |bounds| within(bounds, self.reach(key.id) + 1.0));
            self.meet(key.id, origin, &tiles, wakes, &mut met);
            // A sleeper that was made in this same tick, on top of it, has met it already.
            let known = |parked: &mut Id| self.contact_graph.partners(Touch::Solid, *parked).any(|id| id == key.id);
            met.touched.extract_if(from.., known).for_each(drop);
        }
        loop {
            self.link_joints();
            if !self.parked.sleepers().is_empty() {
                self.meet_all(&mut met);
            }
            met.doubted.drain(..).for_each(|(a, b)| self.contact_graph.doubt(a, b));
            if met.touched.is_empty() {
                return self.parked_count() < parked_before;
            }
            met.touched.drain(..).for_each(|id| self.wake(id));
        }
    }

    fn meet_all(&self, met: &mut Meetings) {
        for (_, zone) in self.zones.busy().filter(|(_, zone)| zone.awake_count() > 0) {
            let mut centers = Aabb::new_invalid();
            zone.awake().for_each(|body| centers.take_point(zone.bodies[body].translation()));
            let region = centers.loosened(self.coverage.widest() + self.top_travel() + 1.0);
            let tiles = self.parked.sleepers().tiles(zone.origin, |bounds| bounds.intersects(&region));
            for id in zone.awake().map(|body| id_in(zone.bodies[body].user_data)) {
                if !tiles.is_empty() {
                    self.meet(id, zone.origin, &tiles, true, met);
                }
                let sensed = self.contact_graph.partners(Touch::Sensor, id).filter(|other| self.is_parked(*other));
                met.doubted.extend(sensed.map(|other| (id, other)));
            }
        }
    }

    fn meet(&self, id: Id, origin: WorldPos, parked: &Tiles<Id>, wakes: bool, met: &mut Meetings) {
        for part in self.parts(id, origin) {
            let sweep = part
                .body
                .filter(|body| body.is_ccd_enabled())
                .map_or(Vec3::ZERO, |body| body.linvel() * self.params.dt);
            let bounds = part.bounds().loosened(self.margin());
            let region = bounds.merged(&bounds.translated(sweep));
            let options =
                ShapeCastOptions { target_distance: self.margin(), ..ShapeCastOptions::with_max_time_of_impact(1.0) };
            parked.find(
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

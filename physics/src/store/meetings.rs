//! Finds the parked bodies that something in Rapier touches, as Rapier cannot see them.

use esker_voxel::WorldPos;
use glam::Vec3;
use parry3d::bounding_volume::BoundingVolume;
use parry3d::query::ShapeCastOptions;

use super::lot::LotView;
use super::{Id, Store, Touch, id_in};

#[derive(Default)]
struct Meetings {
    /// Parked bodies to wake.
    touched: Vec<Id>,
    /// Pairs that may have begun or ceased to touch, without waking anything.
    doubted: Vec<(Id, Id)>,
}

impl Store {
    /// Notes a static body that parked ones have not met where it is now.
    pub fn announce(&mut self, id: Id, wakes: bool) {
        self.sleep.arrivals.push((self.objects.key(id), wakes));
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

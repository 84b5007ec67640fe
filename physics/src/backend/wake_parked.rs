//! Finds the parked bodies that something in Rapier touches, as Rapier cannot see them.

use esker_voxel::WorldPos;
use glam::Vec3;
use parry3d::bounding_volume::BoundingVolume;
use parry3d::query::ShapeCastOptions;

use super::parked::ParkedView;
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

    /// Before the step: wakes the parked bodies that something awake touches, and links the joints of all that woke.
    pub fn wake_parked(&mut self) {
        let mut arrivals = std::mem::take(&mut self.sleep.arrivals);
        arrivals.retain(|(key, _)| self.objects.get(*key).is_some() && !self.is_parked(key.id));
        let mut met = Meetings::default();
        for (key, wakes) in arrivals {
            let origin = self.view(key.id).origin;
            let from = met.touched.len();
            self.meet(key.id, origin, &self.parked.view(origin), wakes, &mut met);
            // A sleeper that was made in this same tick, on top of it, has met it already.
            let known =
                |parked: &mut Id| self.contact_graph.partners(Touch::Solid, *parked).any(|partner| partner == key.id);
            met.touched.extract_if(from.., known).for_each(drop);
        }
        loop {
            self.link_joints();
            for zone in self.zones.values().filter(|zone| zone.awake_count() > 0) {
                let parked = self.parked.view(zone.origin);
                if !parked.is_empty() {
                    zone.awake().for_each(|body| {
                        self.meet(id_in(zone.bodies[body].user_data), zone.origin, &parked, true, &mut met)
                    });
                }
            }
            met.doubted.drain(..).for_each(|(a, b)| self.contact_graph.doubt(a, b));
            if met.touched.is_empty() {
                break;
            }
            met.touched.drain(..).for_each(|id| self.wake(id));
        }
    }

    fn meet(&self, id: Id, origin: WorldPos, parked: &ParkedView, wakes: bool, met: &mut Meetings) {
        met.doubted.extend(
            self.contact_graph
                .partners(Touch::Sensor, id)
                .filter(|other| self.is_parked(*other))
                .map(|other| (id, other)),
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

//! Brings what the steps of several zones will read into the processor's cache.
//!
//! With hundreds of zones, a step finds its bodies and contacts by a chain of pointers, and waits for memory at each link.
//! Following the chains of several zones together, one link at a time, makes those waits overlap.

use std::hint::black_box;

use rapier3d::prelude::{ContactPair, RigidBody};
use smallvec::SmallVec;

use super::Zone;

/// How many zones to fetch together.
pub(super) const BATCH: usize = 16;
/// How many bodies of a zone, and pairs of a body, are fetched. Rapier's own loops overlap the waits for more.
const FIRST: usize = 2;

type List<T> = SmallVec<[T; BATCH * FIRST]>;

pub(super) fn prefetch<'a>(zones: impl Iterator<Item = &'a Zone>) {
    let awake = |zone: &'a Zone| zone.awake().take(FIRST).map(move |body| (zone, &zone.bodies[body]));
    let bodies: List<(&Zone, &RigidBody)> = zones.flat_map(awake).collect();
    for (zone, body) in &bodies {
        black_box((body.user_data, *body.next_position(), body.linvel(), body.mass(), body.user_force()));
        black_box(zone.bounds());
    }
    let pairs_of = |&(zone, body): &(&'a Zone, &'a RigidBody)| {
        zone.narrow_phase.contact_pairs_with(body.colliders()[0]).take(FIRST).map(move |pair| (zone, pair))
    };
    let pairs: List<(&Zone, &ContactPair)> = bodies.iter().flat_map(pairs_of).collect();
    let colliders =
        pairs.iter().flat_map(|(zone, pair)| [pair.collider1, pair.collider2].map(|it| zone.colliders.get(it)));
    for collider in colliders.flatten() {
        black_box((collider.user_data, collider.translation(), collider.friction(), collider.is_enabled()));
    }
    let manifolds = || pairs.iter().filter_map(|(_, pair)| pair.manifolds().first());
    manifolds().for_each(|manifold| _ = black_box((manifold.local_n1, manifold.data.normal)));
    manifolds().for_each(|manifold| _ = black_box(manifold.points.first().map(|point| point.dist)));
}

//! Turns the hard impacts of a step into explosions for the next tick.

use glam::Vec3;

use super::Tick;
use super::bodies::accept;
use crate::api::explosions::{Explosions, ImpactDamage};
use crate::arena::Id;

/// How far inside what was hit the damage is centred, in metres, so that the cell there is a solid one.
const SINKING: f32 = 0.02;

/// Before the step: the awake bodies whose impacts count, with their velocities.
pub(super) fn watch(tick: &Tick) -> Vec<(Id, Vec3)> {
    if tick.world.iter_component::<ImpactDamage>().next().is_none() {
        return Vec::new();
    }
    let counts =
        |id: &Id| tick.world.get::<ImpactDamage>(tick.backend.owner(*id)).is_some() && !tick.backend.is_character(*id);
    let awake = tick.backend.awake_bodies().filter(counts).filter(|id| tick.backend.can_fall(*id));
    let mut watched = Vec::from_iter(awake.filter_map(|id| Some((id, tick.backend.motion(id)?.velocity.linear))));
    watched.sort_unstable_by_key(|(id, _)| tick.backend.owner(*id));
    watched
}

/// After the step, once the touches are known.
pub(super) fn review(tick: &mut Tick, watched: Vec<(Id, Vec3)>) {
    for (id, before) in watched {
        let entity = tick.backend.owner(id);
        let (Some(&damage), Some(now)) = (tick.world.get::<ImpactDamage>(entity), tick.backend.motion(id)) else {
            continue;
        };
        let change = now.velocity.linear - before;
        if change.length() < damage.speed || damage.check().is_err() {
            continue;
        }
        // The blow is where the solver pushed. One that a projectile's sweep gave has no such push.
        let mut contacts = tick.backend.contacts(id);
        contacts.retain(|contact| contact.normal.dot(change) >= damage.speed);
        let Some(hardest) =
            contacts.iter().max_by(|a, b| a.impulse.total_cmp(&b.impulse).then(a.depth.total_cmp(&b.depth)))
        else {
            continue;
        };
        let center = hardest.point.offset_by((hardest.normal * -SINKING).into());
        if let Some(explosion) = damage.explosion(center, hardest.normal.dot(change)) {
            accept(tick, entity, |tick| tick.world.resource_mut::<Explosions>().push(explosion));
        }
    }
}

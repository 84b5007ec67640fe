//! Tells the backend of the gravity sources that came, went, moved or changed.

use super::bodies::accept;
use super::{Tick, describe};
use crate::api::body::PhysicsBody;
use crate::api::gravity::GravitySource;
use crate::backend::PlacedSource;

pub(super) fn follow_sources(tick: &mut Tick) {
    let mut list = std::mem::take(&mut tick.memory.pending.sources);
    list.sort_unstable();
    list.dedup();
    tick.examined += list.len();
    for entity in list {
        let (written, placed) =
            (tick.world.get::<GravitySource>(entity), tick.world.get::<esker_voxel::WorldPos>(entity));
        let Some(&written) = placed.and(written) else {
            tick.backend.set_source(entity, None);
            continue;
        };
        let last_good = tick.backend.source(entity).map(|placed| placed.source);
        let Some(source) = accept(tick, entity, |_| written.checked()).or(last_good) else { continue };
        tick.put(entity, source);
        let pose =
            |tick: &mut Tick| Ok((describe::position(tick.world, entity)?, describe::rotation(tick.world, entity)?));
        // A body's pose is refused, and put back, with the rest of that body.
        let is_body = tick.world.get::<PhysicsBody>(entity).is_some();
        if let Some((position, rotation)) = if is_body { pose(tick).ok() } else { accept(tick, entity, pose) } {
            tick.backend.set_source(entity, Some(PlacedSource { source, position, rotation }));
        }
    }
}

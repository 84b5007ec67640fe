//! Positions relative to the camera, recomputed only where they went stale.

use esker_ecs::prelude::*;
use glam::Vec3;
use serde::{Deserialize, Serialize};

use crate::grid::WorldPos;

/// An entity's [`WorldPos`] minus [`CameraRes::world_origin`], in metres, for rendering.
///
/// Give an entity `LocalPos::default()` beside its `WorldPos`, and each tick keeps it right.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LocalPos(pub Vec3);

/// The point that every [`LocalPos`] is measured from.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CameraRes {
    /// Keep it near the camera, so that what is seen is precise in `f32`.
    pub world_origin: WorldPos,
}

type Positions = Query<'static, 'static, (&'static WorldPos, &'static mut LocalPos)>;
type MovedEntities = Query<'static, 'static, Entity, (Moved, With<LocalPos>)>;
type Moved = Or<(Changed<WorldPos>, Added<LocalPos>)>;

pub(crate) struct LocalPosStage {
    moved: SystemState<(Res<'static, CameraRes>, MovedEntities)>,
    overwritten: SystemState<Removed<'static, 'static, LocalPos>>,
    positions: SystemState<Positions>,
    stale: StalePositions,
}

/// What the next run must work out. A restore stamps nothing that was written before its snapshot, so that holds this.
#[derive(Clone, Default)]
pub(crate) struct StalePositions {
    entities: Vec<Entity>,
    all: bool,
}

impl LocalPosStage {
    pub(crate) fn new(world: &mut World) -> Self {
        world.init_resource::<CameraRes>();
        Self {
            moved: SystemState::new(world),
            overwritten: SystemState::new(world),
            positions: SystemState::new(world),
            stale: StalePositions::default(),
        }
    }

    pub(crate) fn snapshot(&mut self, world: &World) -> StalePositions {
        self.collect(world);
        self.stale.clone()
    }

    pub(crate) fn restore(&mut self, world: &World, stale: &StalePositions) {
        self.collect(world);
        self.stale.clone_from(stale);
    }

    fn collect(&mut self, world: &World) {
        let (camera, moved) = self.moved.get(world);
        self.stale.all |= camera.is_changed();
        if !self.stale.all {
            moved.iter().for_each(|entity| self.stale.entities.push(entity));
        }
        self.stale.entities.extend(self.overwritten.get(world).iter().map(|(entity, _)| entity));
    }

    pub(crate) fn run(&mut self, world: &mut World) {
        self.collect(world);
        let origin = world.resource::<CameraRes>().world_origin;
        let mut positions = self.positions.get_mut(world);
        if std::mem::take(&mut self.stale.all) {
            self.stale.entities.clear();
            for (pos, mut local) in &mut positions {
                *local = relative(*pos, origin);
            }
        }
        for entity in self.stale.entities.drain(..) {
            if let Ok((pos, mut local)) = positions.get_mut(entity) {
                *local = relative(*pos, origin);
            }
        }
    }
}

#[inline]
fn relative(pos: WorldPos, origin: WorldPos) -> LocalPos {
    let offset = pos.offset_from(origin).unwrap_or_else(|| pos.to_meters() - origin.to_meters());
    LocalPos(offset.as_vec3())
}

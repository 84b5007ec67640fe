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

type Positions<F> = Query<'static, 'static, (&'static WorldPos, &'static mut LocalPos), F>;
type Moved = Or<(Changed<WorldPos>, Added<LocalPos>)>;

pub(crate) struct LocalPosStage {
    moved: SystemState<(Res<'static, CameraRes>, Positions<Moved>)>,
    others: SystemState<(Removed<'static, 'static, LocalPos>, Positions<()>)>,
    distrusted: bool,
}

impl LocalPosStage {
    pub(crate) fn new(world: &mut World) -> Self {
        world.init_resource::<CameraRes>();
        Self { moved: SystemState::new(world), others: SystemState::new(world), distrusted: false }
    }

    /// Makes the next run check every entity, as stamps do not tell what a restore left stale.
    pub(crate) fn distrust(&mut self) {
        self.distrusted = true;
    }

    pub(crate) fn run(&mut self, world: &mut World) {
        let (camera, mut moved) = self.moved.get_mut(world);
        let (origin, camera_moved) = (camera.world_origin, camera.is_changed());
        if !camera_moved {
            for (pos, mut local) in &mut moved {
                *local = relative(*pos, origin);
            }
        }

        let (mut overwritten, mut all) = self.others.get_mut(world);
        for (entity, _) in overwritten.iter() {
            if let Ok((pos, mut local)) = all.get_mut(entity) {
                *local = relative(*pos, origin);
            }
        }
        if std::mem::take(&mut self.distrusted) {
            for (pos, mut local) in &mut all {
                local.set_if_neq(relative(*pos, origin));
            }
        } else if camera_moved {
            for (pos, mut local) in &mut all {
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

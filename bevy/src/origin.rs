//! Keeps Bevy's zero near the camera, so that `f32` is precise anywhere in Esker's world.

use bevy_ecs::prelude::*;
use bevy_transform::components::Transform;

use crate::esker::{CameraRes, Vec3, WorldPos};
use crate::links::EskerEntity;
use crate::poses::place;
use crate::simulation::Esker;

/// How far the camera strays along an axis before the origin follows, in metres. An `f32` resolves 0.06 mm there.
const SHIFT_AT: f32 = 512.0;
/// How far it strays before Esker's levels of detail are told.
const REFOCUS_AT: f64 = 4.0;

/// Put this on the camera. The [`Origin`] follows it, and levels of detail are measured from it.
#[derive(Component, Clone, Copy, Debug, Default)]
#[require(Transform)]
pub struct FloatingOrigin;

/// Keeps a `Transform` as it is when the [`Origin`] shifts, as suits a sky or a sprite of the interface.
#[derive(Component, Clone, Copy, Debug, Default)]
pub struct NeverShift;

/// The point of Esker's world that is zero in Bevy's.
///
/// When the [`FloatingOrigin`] is 512 m from it, it jumps there, and every `Transform` without a parent is shifted to
/// match. Insert another to take the entities that are not linked, such as a free camera, to another place.
#[derive(Resource, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin(WorldPos);

impl Origin {
    /// An origin at this point.
    pub const fn at(position: WorldPos) -> Self {
        Self(position)
    }

    /// Where it is.
    pub const fn position(&self) -> WorldPos {
        self.0
    }

    /// The translation at which a point of Esker's world is drawn.
    pub fn to_bevy(&self, position: WorldPos) -> Vec3 {
        position - self.0
    }

    /// The point of Esker's world that is drawn at a translation.
    pub fn to_esker(&self, translation: Vec3) -> WorldPos {
        self.0.offset_by(translation.into())
    }
}

/// The [`Origin`] jumped. Shift any translations that you keep outside `Transform`s.
#[derive(Message, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct OriginShifted {
    /// What was added to each translation.
    pub by: Vec3,
}

type Node = (&'static mut Transform, Option<&'static ChildOf>, Option<&'static EskerEntity>, Has<NeverShift>);

pub(crate) fn follow(
    (mut esker, mut origin): (ResMut<Esker>, ResMut<Origin>),
    cameras: Query<Entity, With<FloatingOrigin>>,
    mut nodes: Query<Node>,
    mut shifts: MessageWriter<OriginShifted>,
) {
    let Some(eye) = cameras.iter().next().and_then(|camera| locate(camera, &nodes, &esker, &origin)) else { return };
    let Some(chunk) = eye.chunk() else { return };
    let mut focus = esker.world_mut().resource_mut::<CameraRes>();
    if eye.offset_from(focus.world_origin).is_none_or(|offset| offset.length() > REFOCUS_AT) {
        focus.world_origin = eye;
    }
    if origin.to_bevy(eye).abs().max_element() <= SHIFT_AT {
        return;
    }
    // From a chunk's corner, all chunks are at whole multiples of their size, so their meshes meet exactly.
    let old = std::mem::replace(&mut *origin, Origin(chunk.corner()));
    let by = origin.to_bevy(old.position());
    for (mut transform, parent, link, stays) in &mut nodes {
        if parent.is_none() && !stays && link.is_none_or(|link| place(esker.world(), link.0).is_none()) {
            transform.translation += by;
        }
    }
    shifts.write(OriginShifted { by });
}

/// Where a Bevy entity is. A linked ancestor's own position is used, as its `Transform` is coarse after a long jump.
fn locate(mut entity: Entity, nodes: &Query<Node>, esker: &Esker, origin: &Origin) -> Option<WorldPos> {
    let mut offset = Vec3::ZERO;
    while let Ok((transform, parent, link, _)) = nodes.get(entity) {
        if let Some(position) = link.and_then(|link| place(esker.world(), link.0)) {
            let offset = transform.rotation * (transform.scale * offset);
            return offset.is_finite().then(|| position.offset_by(offset.into()));
        }
        offset = transform.transform_point(offset);
        let Some(parent) = parent else { break };
        entity = parent.parent();
    }
    offset.is_finite().then(|| origin.to_esker(offset))
}

//! Draws the colliders near the camera as lines.

use bevy_app::{App, PostUpdate};
use bevy_color::Color;
use bevy_ecs::prelude::*;
use bevy_gizmos::gizmos::Gizmos;
use bevy_transform::TransformSystems;
use bevy_transform::components::GlobalTransform;

use crate::esker::{ChunkCoord, Sleeping, Vec3};
use crate::{Esker, FloatingOrigin, Origin};

/// While this resource exists, the colliders round the [`FloatingOrigin`] are outlined as the last tick left them.
///
/// Terrain is green, sensors are magenta, sleeping bodies are blue, and other bodies are orange.
#[derive(Resource, Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct DebugOutlines {
    /// How far from the camera, in metres. The default is 32.
    pub range: f32,
}

impl DebugOutlines {
    /// Outlines within this many metres.
    pub const fn within(range: f32) -> Self {
        Self { range }
    }
}

impl Default for DebugOutlines {
    fn default() -> Self {
        Self::within(32.0)
    }
}

pub(super) fn build(app: &mut App) {
    app.add_systems(PostUpdate, draw.after(TransformSystems::Propagate).run_if(resource_exists::<DebugOutlines>));
}

fn draw(
    (esker, origin, settings): (Res<Esker>, Res<Origin>, Res<DebugOutlines>),
    cameras: Query<&GlobalTransform, With<FloatingOrigin>>,
    mut gizmos: Gizmos,
) {
    // A line that is a little nearer the eye stays in place on screen, and shows in front of the face that it lies in.
    const NEARER: f32 = 0.995;
    let (eye, world) = (cameras.iter().next().map_or(Vec3::ZERO, GlobalTransform::translation), esker.world());
    for outline in esker.physics().outlines(origin.to_esker(eye), settings.range) {
        let color = match outline.entity {
            _ if outline.sensor => Color::srgb(1.0, 0.2, 1.0),
            entity if world.get::<ChunkCoord>(entity).is_some() => Color::srgb(0.1, 1.0, 0.7),
            entity if world.get::<Sleeping>(entity).is_some() => Color::srgb(0.2, 0.4, 1.0),
            _ => Color::srgb(1.0, 0.6, 0.1),
        };
        for [start, end] in outline.lines {
            if start.length().min(end.length()) < settings.range {
                gizmos.line(eye + start * NEARER, eye + end * NEARER, color);
            }
        }
    }
}

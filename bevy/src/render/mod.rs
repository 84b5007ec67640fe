//! The parts that need Bevy's renderer.

mod material;
mod outlines;

use bevy_app::App;
pub use material::{TextureArray, VoxelMaterial, VoxelMaterials};
pub use outlines::DebugOutlines;

/// Adds those parts whose Bevy plugins the app has.
pub(crate) fn build(app: &mut App) {
    if app.is_plugin_added::<bevy_pbr::PbrPlugin>() {
        material::build(app);
    }
    if app.is_plugin_added::<bevy_gizmos::GizmoPlugin>() {
        outlines::build(app);
    }
}

//! How voxels look, and the Bevy mesh that gives one layer of an Esker mesh that look.

use std::sync::Arc;

use bevy_asset::RenderAssetUsages;
use bevy_color::{ColorToComponents, LinearRgba, Srgba};
use bevy_ecs::prelude::*;
use bevy_mesh::{Indices, Mesh, PrimitiveTopology};
use esker_physics::blocks::Layer;

use crate::esker::{ChunkMesh, Face, Palette, Voxel};

type TextureLayers = dyn Fn(Voxel, Face) -> Option<u32> + Send + Sync;

/// How all voxels look. By default each has its material's colour in Esker's [`Palette`]. A change rebuilds every mesh.
#[derive(Resource, Clone)]
pub struct VoxelStyle {
    occlusion: f32,
    texture_layers: Option<Arc<TextureLayers>>,
    #[cfg(feature = "render")]
    texture_array: Option<bevy_asset::Handle<bevy_image::Image>>,
}

impl Default for VoxelStyle {
    fn default() -> Self {
        Self {
            occlusion: 0.65,
            texture_layers: None,
            #[cfg(feature = "render")]
            texture_array: None,
        }
    }
}

impl VoxelStyle {
    /// Sets the share of its light that the darkest corner loses, from 0 to 1. The default is 0.65. It has no effect
    /// unless Esker's `VoxelSettings::ambient_occlusion` is on.
    pub fn with_occlusion(self, share: f32) -> Self {
        Self { occlusion: share.clamp(0.0, 1.0), ..self }
    }

    /// Says which layer of the texture array each face of each material shows. With `None` it keeps its plain colour.
    pub fn with_texture_layers(self, layer: impl Fn(Voxel, Face) -> Option<u32> + Send + Sync + 'static) -> Self {
        Self { texture_layers: Some(Arc::new(layer)), ..self }
    }

    /// Sets the texture array: an image of two or more layers, each of which covers one face of one voxel.
    #[cfg(feature = "render")]
    pub fn with_texture_array(self, image: bevy_asset::Handle<bevy_image::Image>) -> Self {
        Self { texture_array: Some(image), ..self }
    }

    #[cfg(feature = "render")]
    pub(crate) fn texture_array(&self) -> Option<&bevy_asset::Handle<bevy_image::Image>> {
        self.texture_array.as_ref()
    }

    /// One layer of `source`, if it has any faces there. A palette of an entity's `own` rules out textures.
    pub(crate) fn mesh(&self, source: &ChunkMesh, layer: Layer, palette: &Palette, own: bool) -> Option<Mesh> {
        let quads = Some(source.layer_quads(layer)).filter(|quads| !quads.is_empty())?;
        let first =
            4 * Layer::ALL.iter().take_while(|&&it| it != layer).map(|&it| source.layer_quads(it).len()).sum::<usize>();
        let vertices = first..first + 4 * quads.len();
        let (mut colors, mut textures) = (Vec::with_capacity(vertices.len()), Vec::with_capacity(vertices.len()));
        for (quad, corners) in quads.iter().zip(source.occlusion()[vertices.clone()].as_chunks::<4>().0) {
            let layers = self.texture_layers.as_ref().filter(|_| !own);
            let texture = layers.and_then(|layer| layer(quad.material(), quad.face()));
            let [r, g, b, a] = if texture.is_some() { [255; 4] } else { palette.color(quad.material()) };
            let [r, g, b, a] = LinearRgba::from(Srgba::rgba_u8(r, g, b, a)).to_f32_array();
            colors
                .extend(corners.map(|corner| 1.0 - self.occlusion * corner).map(|lit| [r * lit, g * lit, b * lit, a]));
            textures.extend([[texture.map_or(-1.0, |layer| layer as f32), 0.0]; 4]);
        }
        let indices = source.layer_indices(layer).iter().map(|index| index - first as u32);
        let indices = if vertices.len() < 1 << 16 {
            Indices::U16(indices.map(|index| index as u16).collect())
        } else {
            Indices::U32(indices.collect())
        };
        let mesh = Mesh::new(PrimitiveTopology::TriangleList, RenderAssetUsages::RENDER_WORLD)
            .with_inserted_attribute(Mesh::ATTRIBUTE_POSITION, source.positions()[vertices.clone()].to_vec())
            .with_inserted_attribute(Mesh::ATTRIBUTE_NORMAL, source.normals()[vertices.clone()].to_vec())
            .with_inserted_attribute(Mesh::ATTRIBUTE_UV_0, source.uvs()[vertices].to_vec())
            .with_inserted_attribute(Mesh::ATTRIBUTE_UV_1, textures)
            .with_inserted_attribute(Mesh::ATTRIBUTE_COLOR, colors);
        Some(mesh.with_inserted_indices(indices))
    }
}

/// Colours for the voxels of one linked entity, in place of the world's palette and textures. Pieces that come loose
/// from it inherit them.
#[derive(Component, Clone, Debug)]
#[component(immutable, on_insert = crate::meshes::recolor, on_remove = crate::meshes::recolor)]
pub struct VoxelPalette(pub Arc<Palette>);

//! Keeps the meshes of chunks and volumes, and the texture that colours them, on the GPU.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use esker_physics::blocks::Layer;
use esker_physics::prelude::*;
use esker_physics::volumes::VolumeMesh;
use glam::UVec2;
use kiss3d::color::Color;
use kiss3d::context::Context;
use kiss3d::resource::{GpuMesh3d, Texture};
use kiss3d::scene::{AlphaMode, SceneNode3d};

use crate::viewer::atlas::{Atlas, SIDE, TILE};
use crate::viewer::figures::pose;
use crate::viewer::mesh_feed::{MeshChange, MeshFeed};

pub struct TerrainNodes {
    feed: MeshFeed,
    group: SceneNode3d,
    nodes: HashMap<Entity, (ChunkCoord, SceneNode3d)>,
    volumes: HashMap<Entity, VolumeNodes>,
    atlas: Atlas,
    texture: Arc<Texture>,
    pub uploads: usize,
}

struct VolumeNodes {
    /// What its parts show.
    shown: VolumeMesh,
    group: SceneNode3d,
    parts: HashMap<ChunkCoord, SceneNode3d>,
}

impl TerrainNodes {
    pub fn new(scene: &mut SceneNode3d, world: &mut World) -> Self {
        let blank = vec![0; (SIDE * SIDE * 4) as usize];
        let format = wgpu::TextureFormat::Rgba8UnormSrgb;
        let texture = Texture::new(
            SIDE,
            SIDE,
            &blank,
            format,
            wgpu::AddressMode::ClampToEdge,
            wgpu::FilterMode::Nearest,
            false,
            1,
        );
        Self {
            feed: MeshFeed::new(world),
            group: scene.add_group(),
            nodes: HashMap::new(),
            volumes: HashMap::new(),
            atlas: Atlas::default(),
            texture,
            uploads: 0,
        }
    }

    pub fn update(&mut self, world: &mut World, eye: WorldPos, fraction: f32) {
        self.update_volumes(world, eye, fraction);
        for change in self.feed.changes(world) {
            let old = match change {
                MeshChange::Drop(entity) => self.nodes.remove(&entity),
                MeshChange::Upload(entity, coord, mesh) => {
                    let node = self.upload(&mut self.group.clone(), &mesh, 1.0);
                    self.nodes.insert(entity, (coord, node))
                }
            };
            if let Some((_, mut node)) = old {
                node.remove();
            }
        }
        for (corner, texels) in self.atlas.tiles_to_paint(world.resource()) {
            self.paint(corner, &texels);
        }
        for (coord, node) in self.nodes.values_mut() {
            node.set_position(coord.corner() - eye);
        }
    }

    fn update_volumes(&mut self, world: &World, eye: WorldPos, fraction: f32) {
        let mut old = std::mem::take(&mut self.volumes);
        for (entity, mesh) in world.iter_component::<VolumeMesh>() {
            let (mut nodes, changes) = match old.remove(&entity) {
                Some(nodes) => {
                    let changes = Vec::from_iter(mesh.changes_since(&nodes.shown));
                    (VolumeNodes { shown: mesh.clone(), ..nodes }, changes)
                }
                None => (
                    VolumeNodes { shown: mesh.clone(), group: self.group.add_group(), parts: HashMap::new() },
                    mesh.parts().map(|(coord, part)| (coord, Some(part))).collect(),
                ),
            };
            for (coord, part) in changes {
                nodes.parts.remove(&coord).into_iter().for_each(|mut node| node.remove());
                if let Some(part) = part {
                    let mut node = self.upload(&mut nodes.group, part, mesh.voxel_size());
                    node.set_position(coord.corner().to_meters().as_vec3() * mesh.voxel_size());
                    nodes.parts.insert(coord, node);
                }
            }
            if let Some((position, rotation)) = pose(world, entity, fraction) {
                nodes.group.set_position(position - eye).set_rotation(rotation);
            }
            self.volumes.insert(entity, nodes);
        }
        old.into_values().for_each(|mut gone| gone.group.remove());
    }

    fn upload(&mut self, parent: &mut SceneNode3d, mesh: &ChunkMesh, voxel_size: f32) -> SceneNode3d {
        self.uploads += 1;
        let (coordinates, mut chunk) = (self.atlas.coordinates(mesh), parent.add_group());
        // A texel is a whole voxel, so there are no holes to cut out, and those faces are drawn with the opaque ones.
        let first_clear = mesh.quad_count() - mesh.layer_quads(Layer::Transparent).len();
        for (quads, is_clear) in [(0..first_clear, false), (first_clear..mesh.quad_count(), true)] {
            if quads.is_empty() {
                continue;
            }
            let vertices = 4 * quads.start..4 * quads.end;
            let triangles = mesh.indices()[6 * quads.start..6 * quads.end].as_chunks::<3>().0.iter();
            let buffers = GpuMesh3d::new(
                mesh.positions()[vertices.clone()].to_vec(),
                triangles.map(|triangle| triangle.map(|index| index - vertices.start as u32)).collect(),
                Some(mesh.normals()[vertices.clone()].to_vec()),
                Some(coordinates[vertices].to_vec()),
                false,
            );
            let mut node = chunk.add_mesh(Rc::new(RefCell::new(buffers)), Vec3::splat(voxel_size));
            node.set_texture(self.texture.clone()).set_roughness(1.0).set_reflectance(0.0);
            if is_clear {
                // kiss3d blends only a node whose own alpha is below 1. A diver sees the surface from behind.
                node.set_color(Color::new(1.0, 1.0, 1.0, 0.99)).enable_backface_culling(false);
            } else {
                node.set_alpha_mode(AlphaMode::Opaque);
            }
        }
        chunk
    }

    fn paint(&self, corner: UVec2, texels: &[u8]) {
        let origin = wgpu::Origin3d { x: corner.x, y: corner.y, z: 0 };
        Context::get().write_texture(
            wgpu::TexelCopyTextureInfo { origin, ..self.texture.texture.as_image_copy() },
            texels,
            wgpu::TexelCopyBufferLayout { offset: 0, bytes_per_row: Some(TILE * 4), rows_per_image: None },
            wgpu::Extent3d { width: TILE, height: TILE, depth_or_array_layers: 1 },
        );
    }
}

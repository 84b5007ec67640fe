//! The materials that draw the three layers of voxel meshes.

use bevy_app::{App, PostUpdate};
use bevy_asset::{Asset, Assets, Handle, embedded_asset};
use bevy_ecs::prelude::*;
use bevy_image::Image;
use bevy_light::NotShadowCaster;
use bevy_material::AlphaMode;
use bevy_pbr::{ExtendedMaterial, MaterialExtension, MaterialPlugin, MeshMaterial3d, StandardMaterial};
use bevy_reflect::TypePath;
use bevy_render::render_resource::AsBindGroup;
use bevy_shader::{ShaderRef, load_shader_library};
use esker_physics::blocks::Layer;

use crate::{EskerSystems, VoxelMesh, VoxelStyle};

/// Bevy's standard material, whose colour is multiplied by a layer of a texture array.
pub type VoxelMaterial = ExtendedMaterial<StandardMaterial, TextureArray>;

/// The part of a [`VoxelMaterial`] that holds the [`VoxelStyle`]'s texture array.
#[derive(Asset, AsBindGroup, TypePath, Clone, Debug, Default)]
pub struct TextureArray {
    #[texture(100, dimension = "2d_array")]
    #[sampler(101)]
    image: Option<Handle<Image>>,
}

impl MaterialExtension for TextureArray {
    fn fragment_shader() -> ShaderRef {
        "embedded://bevy_esker/render/shade.wesl".into()
    }

    fn deferred_fragment_shader() -> ShaderRef {
        Self::fragment_shader()
    }

    fn prepass_fragment_shader() -> ShaderRef {
        "embedded://bevy_esker/render/prepass.wesl".into()
    }
}

/// The material of each layer. Change one through its handle, or remove this to give each [`VoxelMesh`] your own.
#[derive(Resource, Clone, Debug)]
pub struct VoxelMaterials([Handle<VoxelMaterial>; 3]);

impl VoxelMaterials {
    /// The material that draws this layer.
    pub fn get(&self, layer: Layer) -> &Handle<VoxelMaterial> {
        &self.0[layer as usize]
    }
}

pub(super) fn build(app: &mut App) {
    load_shader_library!(app, "texture.wesl");
    embedded_asset!(app, "shade.wesl");
    embedded_asset!(app, "prepass.wesl");
    app.add_plugins(MaterialPlugin::<VoxelMaterial>::default());
    let mut assets = app.world_mut().resource_mut::<Assets<VoxelMaterial>>();
    let handles =
        Layer::ALL.map(|layer| assets.add(VoxelMaterial { base: base(layer), extension: TextureArray::default() }));
    let follow_style = set_texture.run_if(resource_exists::<VoxelMaterials>).run_if(resource_changed::<VoxelStyle>);
    app.insert_resource(VoxelMaterials(handles))
        .add_observer(give_material)
        .add_systems(PostUpdate, follow_style.in_set(EskerSystems::Mirror));
}

fn base(layer: Layer) -> StandardMaterial {
    let matt = StandardMaterial { perceptual_roughness: 0.95, reflectance: 0.1, ..Default::default() };
    match layer {
        Layer::Opaque => matt,
        Layer::Cutout => StandardMaterial { alpha_mode: AlphaMode::Mask(0.5), ..matt },
        // A diver sees the surface from behind.
        Layer::Transparent => StandardMaterial {
            alpha_mode: AlphaMode::Blend,
            double_sided: true,
            cull_mode: None,
            perceptual_roughness: 0.3,
            ..Default::default()
        },
    }
}

fn give_material(
    add: On<Add<VoxelMesh>>,
    mut commands: Commands,
    meshes: Query<&VoxelMesh>,
    materials: Option<Res<VoxelMaterials>>,
) {
    let (Ok(mesh), Some(materials)) = (meshes.get(add.entity), materials) else { return };
    let mut entity = commands.entity(add.entity);
    entity.try_insert(MeshMaterial3d(materials.get(mesh.layer).clone()));
    if mesh.layer == Layer::Transparent {
        entity.try_insert(NotShadowCaster);
    }
}

fn set_texture(style: Res<VoxelStyle>, materials: Res<VoxelMaterials>, mut assets: ResMut<Assets<VoxelMaterial>>) {
    for handle in &materials.0 {
        if let Some(mut material) = assets.get_mut(handle) {
            material.extension.image = style.texture_array().cloned();
        }
    }
}

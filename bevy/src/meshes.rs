//! Gives the Bevy entity of each chunk and volume a child for each mesh that it has.

use std::sync::Arc;

use ahash::AHashMap;
use bevy_asset::{Assets, Handle};
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::system::SystemParam;
use bevy_ecs::world::DeferredWorld;
use bevy_mesh::{Mesh, Mesh3d};
use bevy_transform::components::Transform;
use esker_physics::blocks::Layer;
use esker_physics::volumes::VolumeMesh;

use crate::esker::{self, ChunkCoord, ChunkMesh, Palette, Vec3};
use crate::links::{EskerEntity, Links};
use crate::simulation::{Esker, PerWorld};
use crate::style::{VoxelPalette, VoxelStyle};

/// Marks the children of a chunk's or a volume's Bevy entity that hold its `Mesh3d`s: one for each layer of each 32³ cells.
///
/// A mesh has positions, normals, `UV_0` that grows by 1 a voxel, and colours that include occlusion. The x of `UV_1`
/// is the layer of the texture array, or -1.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct VoxelMesh {
    /// Whether it is opaque, cut out or blended.
    pub layer: Layer,
    /// Its level of detail, where 0 is full detail.
    pub level: u8,
}

#[derive(Resource, Default)]
pub(crate) struct Meshes {
    drawn: AHashMap<esker::Entity, Drawn>,
    stale: Vec<esker::Entity>,
    /// The world's palette, as the meshes have it.
    palette: Palette,
    news: PerWorld<esker::SystemState<News>>,
}

type Remeshed = esker::Or<(esker::Changed<ChunkMesh>, esker::Changed<VolumeMesh>)>;
type News = (
    esker::Query<'static, 'static, esker::Entity, Remeshed>,
    esker::RemovedComponents<'static, 'static, ChunkMesh>,
    esker::RemovedComponents<'static, 'static, VolumeMesh>,
    esker::Res<'static, Palette>,
);

/// What Bevy has of one Esker entity.
struct Drawn {
    parent: Entity,
    source: Source,
    palette: Option<Arc<Palette>>,
    parts: AHashMap<ChunkCoord, [Option<Entity>; 3]>,
}

#[derive(Clone)]
enum Source {
    Chunk(ChunkMesh),
    Volume(VolumeMesh),
}

impl Source {
    fn of(world: &esker::World, entity: esker::Entity) -> Option<Self> {
        let chunk = world.get::<ChunkMesh>(entity).filter(|mesh| !mesh.is_empty());
        chunk.cloned().map(Self::Chunk).or_else(|| world.get(entity).cloned().map(Self::Volume))
    }

    fn voxel_size(&self) -> f32 {
        match self {
            Self::Chunk(_) => 1.0,
            Self::Volume(mesh) => mesh.voxel_size(),
        }
    }

    /// The parts that differ from those of `old`, or all of them. A chunk is one part.
    fn changes(&self, old: Option<&Self>) -> Vec<(ChunkCoord, Option<&ChunkMesh>)> {
        match (self, old) {
            (Self::Chunk(new), Some(Self::Chunk(old))) if new == old && new.level() == old.level() => Vec::new(),
            (Self::Chunk(new), _) => vec![(ChunkCoord::new(0, 0, 0), Some(new))],
            (Self::Volume(new), Some(Self::Volume(old))) => new.changes_since(old).collect(),
            (Self::Volume(new), _) => new.parts().map(|(coord, part)| (coord, Some(part))).collect(),
        }
    }
}

impl Drawn {
    /// Whether the parts that `new` shares with this can stay as they are.
    fn suits(&self, new: &Self) -> bool {
        let look = |it: &Self| {
            (
                it.parent,
                it.palette.as_ref().map(Arc::as_ptr),
                it.source.voxel_size(),
                std::mem::discriminant(&it.source),
            )
        };
        look(self) == look(new)
    }
}

impl Meshes {
    pub fn refresh(&mut self, world: &esker::World, entity: esker::Entity) {
        if self.drawn.contains_key(&entity) || Source::of(world, entity).is_some() {
            self.stale.push(entity);
        }
    }
}

pub(crate) fn recolor(mut world: DeferredWorld, context: HookContext) {
    if let Some(&EskerEntity(entity)) = world.get(context.entity)
        && let Some(mut meshes) = world.get_resource_mut::<Meshes>()
    {
        meshes.stale.push(entity);
    }
}

pub(crate) fn update(
    (mut esker, mut meshes, links): (ResMut<Esker>, ResMut<Meshes>, Res<Links>),
    palettes: Query<Option<&VoxelPalette>>,
    mut children: MeshChildren,
) {
    let (world, meshes) = (esker.world_mut(), &mut *meshes);
    let is_new_world = !meshes.news.is_for(world);
    let (remeshed, mut chunks, mut volumes, palette) = meshes.news.get(world, esker::SystemState::new).get(world);
    let mut stale = std::mem::take(&mut meshes.stale);
    stale.extend(remeshed.iter().chain(chunks.read()).chain(volumes.read()));
    let recolored = esker::DetectChanges::is_changed(&palette) && *palette != meshes.palette;
    if recolored || is_new_world || children.style.is_changed() {
        meshes.palette = Palette::clone(&palette);
        for (entity, old) in meshes.drawn.drain() {
            children.despawn(old);
            stale.push(entity);
        }
    }

    stale.sort_unstable();
    stale.dedup();
    let mut built = Built::default();
    for entity in stale {
        let new = links.get(entity).and_then(|parent| {
            let palette = palettes.get(parent).ok()?.map(|own| own.0.clone());
            Some(Drawn { parent, source: Source::of(world, entity)?, palette, parts: AHashMap::new() })
        });
        let mut old = meshes.drawn.remove(&entity);
        if let Some(old) = old.take_if(|old| new.as_ref().is_none_or(|new| !old.suits(new))) {
            children.despawn(old);
        }
        if let Some(mut new) = new {
            children.draw(&mut new, old, &meshes.palette, &mut built);
            meshes.drawn.insert(entity, new);
        }
    }
}

/// The meshes of one frame, by the addresses of their quads and their palette. Copies of a volume share them.
type Built = AHashMap<(usize, usize), [Option<Handle<Mesh>>; 3]>;

#[derive(SystemParam)]
pub(crate) struct MeshChildren<'w, 's> {
    commands: Commands<'w, 's>,
    assets: ResMut<'w, Assets<Mesh>>,
    style: Res<'w, VoxelStyle>,
    alive: Query<'w, 's, (), With<VoxelMesh>>,
}

impl MeshChildren<'_, '_> {
    /// Takes the children of `old` over, and replaces the meshes that differ.
    fn draw(&mut self, new: &mut Drawn, old: Option<Drawn>, palette: &Palette, built: &mut Built) {
        let (before, parts) = old.map(|old| (old.source, old.parts)).unzip();
        let (own, size) = (new.palette.is_some(), new.source.voxel_size());
        let palette = new.palette.as_deref().unwrap_or(palette);
        new.parts = parts.unwrap_or_default();
        for (coord, part) in new.source.changes(before.as_ref()) {
            let mut children = new.parts.remove(&coord).unwrap_or_default();
            let handles = part.map(|part| {
                let build = |layer| Some(self.assets.add(self.style.mesh(part, layer, palette, own)?));
                let key = (part.quads().as_ptr().addr(), std::ptr::from_ref(palette).addr());
                built.entry(key).or_insert_with(|| Layer::ALL.map(build)).clone()
            });
            let transform =
                Transform::from_translation(coord.corner().to_meters().as_vec3() * size).with_scale(Vec3::splat(size));
            for ((child, handle), layer) in children.iter_mut().zip(handles.unwrap_or_default()).zip(Layer::ALL) {
                let mesh =
                    handle.zip(part).map(|(handle, part)| (Mesh3d(handle), VoxelMesh { layer, level: part.level() }));
                match (child.filter(|&child| self.alive.contains(child)), mesh) {
                    (Some(child), Some(mesh)) => _ = self.commands.entity(child).try_insert(mesh),
                    (None, Some(mesh)) => {
                        *child = Some(self.commands.spawn((mesh, transform, ChildOf(new.parent))).id())
                    }
                    (_, None) => self.despawn_child(child.take()),
                }
            }
            if part.is_some() {
                new.parts.insert(coord, children);
            }
        }
    }

    fn despawn(&mut self, drawn: Drawn) {
        drawn.parts.into_values().flatten().for_each(|child| self.despawn_child(child));
    }

    fn despawn_child(&mut self, child: Option<Entity>) {
        if let Some(child) = child.filter(|&child| self.alive.contains(child)) {
            self.commands.entity(child).try_despawn();
        }
    }
}

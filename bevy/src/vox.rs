//! MagicaVoxel files as assets, and the bodies that are made from them.

use std::path::PathBuf;
use std::sync::Arc;

use bevy_asset::io::Reader;
use bevy_asset::{Asset, AssetEvent, AssetLoader, Assets, AsyncReadExt, Handle, LoadContext};
use bevy_ecs::prelude::*;
use bevy_reflect::TypePath;
use bevy_transform::components::Transform;
use esker_physics::volumes::{InvalidVolume, VoxScene, VoxelVolume};

use crate::esker::{MapData, MapFileError, MapLimits, Palette, PhysicsBody, PhysicsBodyType, PhysicsShape, Rotation};
use crate::links::EskerEntity;
use crate::origin::Origin;
use crate::simulation::Esker;
use crate::style::VoxelPalette;

/// A `.vox` file. [`VoxBody`] makes a body of it.
#[derive(Asset, TypePath)]
pub struct VoxAsset {
    map: MapData,
    palette: Arc<Palette>,
    path: PathBuf,
    bytes: Vec<u8>,
    limits: MapLimits,
}

impl VoxAsset {
    /// The whole scene, which `LoadPrimaryMap::data` loads as the terrain.
    pub fn map(&self) -> &MapData {
        &self.map
    }

    /// The whole scene as one volume, with voxels that are `voxel_size` metres wide.
    ///
    /// # Errors
    /// If the size is out of range, or the scene is too large for a volume.
    pub fn volume(&self, voxel_size: f32) -> Result<VoxelVolume, InvalidVolume> {
        VoxelVolume::from_map(voxel_size, &self.map)
    }

    /// Each model as a volume of its own, with its name and position. It parses the file again.
    ///
    /// # Errors
    /// If the size is out of range, or the models are past a limit.
    pub fn models(&self, voxel_size: f32) -> Result<VoxScene, MapFileError> {
        VoxScene::from_bytes(&self.path, &self.bytes, voxel_size, &self.limits)
    }

    /// The file's colours, for an entity that has its voxels.
    pub fn palette(&self) -> VoxelPalette {
        VoxelPalette(self.palette.clone())
    }
}

/// Loads a [`VoxAsset`]. Its settings are the limits beyond which a file is refused.
#[derive(Default, TypePath)]
#[non_exhaustive]
pub struct VoxLoader;

impl AssetLoader for VoxLoader {
    type Asset = VoxAsset;
    type Settings = MapLimits;
    type Error = BevyError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        limits: &MapLimits,
        context: &mut LoadContext<'_>,
    ) -> Result<VoxAsset> {
        let (path, mut bytes) = (context.path().path().to_owned(), Vec::new());
        AsyncReadExt::take(reader, limits.file_bytes.saturating_add(1)).read_to_end(&mut bytes).await?;
        let map = MapData::from_bytes(&path, &bytes, limits)?;
        Ok(VoxAsset { palette: Arc::new(map.palette().clone()), map, path, bytes, limits: *limits })
    }

    fn extensions(&self) -> &[&str] {
        &["vox"]
    }
}

/// Makes its entity a body of voxels as soon as the asset has loaded, and gives it new voxels when that is reloaded.
///
/// If the entity is not linked, an Esker entity is spawned at its `Transform`.
#[derive(Component, Clone, Debug)]
#[component(immutable)]
#[require(Transform)]
#[non_exhaustive]
pub struct VoxBody {
    /// The file.
    pub asset: Handle<VoxAsset>,
    /// The side of a voxel, from 0.01 to 10 m.
    pub voxel_size: f32,
    /// What moves it. It is ignored if the entity is linked to a body already.
    pub body_type: PhysicsBodyType,
}

impl VoxBody {
    /// A body of this file.
    pub fn new(asset: Handle<VoxAsset>, voxel_size: f32, body_type: PhysicsBodyType) -> Self {
        Self { asset, voxel_size, body_type }
    }
}

/// Marks a [`VoxBody`] that has not been given its asset's present voxels.
#[derive(Component)]
pub(crate) struct Unbuilt;

pub(crate) fn note_new(insert: On<Insert<VoxBody>>, mut commands: Commands) {
    commands.entity(insert.entity).try_insert(Unbuilt);
}

pub(crate) fn note_reloaded(
    mut commands: Commands,
    mut events: MessageReader<AssetEvent<VoxAsset>>,
    bodies: Query<(Entity, &VoxBody)>,
) {
    for event in events.read() {
        let AssetEvent::Modified { id } = event else { continue };
        for (entity, _) in bodies.iter().filter(|(_, body)| body.asset.id() == *id) {
            commands.entity(entity).try_insert(Unbuilt);
        }
    }
}

pub(crate) fn build(
    mut commands: Commands,
    (mut esker, origin, assets): (ResMut<Esker>, Res<Origin>, Res<Assets<VoxAsset>>),
    bodies: Query<(Entity, &VoxBody, &Transform, Option<&EskerEntity>), With<Unbuilt>>,
) {
    for (entity, body, transform, link) in &bodies {
        let Some(asset) = assets.get(&body.asset) else { continue };
        let mut ours = commands.entity(entity);
        ours.remove::<Unbuilt>();
        let volume = match asset.volume(body.voxel_size) {
            Ok(volume) => volume,
            Err(error) => {
                tracing::error!("{entity} gets no body from {:?}: {error}", asset.path);
                continue;
            }
        };
        let world = esker.world_mut();
        let pose = (origin.to_esker(transform.translation), Rotation(transform.rotation));
        let id = link.map_or_else(|| world.spawn(pose).id(), |link| link.0);
        let has_body = world.get::<PhysicsBody>(id).is_some();
        let Ok(mut theirs) = world.get_entity_mut(id) else { continue };
        theirs.insert(volume);
        if !has_body {
            theirs.insert(PhysicsBody::new(body.body_type, PhysicsShape::Voxels));
        }
        ours.insert((EskerEntity(id), asset.palette()));
    }
}

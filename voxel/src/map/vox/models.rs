//! Reads each model of a `.vox` scene as a volume of its own.

use std::path::Path;
use std::sync::Arc;

use glam::{DVec3, I64Vec3};

use super::records::Records;
use super::scene::Scene;
use super::transform::Transform;
use super::{paint, palette};
use crate::grid::WorldPos;
use crate::map::canvas::Canvas;
use crate::map::error::MapFileError;
use crate::map::limits::{Limit, MapLimits};
use crate::map::palette::Palette;
use crate::map::read::Reading;
use crate::volume::VoxelVolume;

/// The models of a MagicaVoxel file, each as a volume. [`VoxelVolume::from_map`] makes one of the whole scene.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VoxScene {
    /// The visible ones, in the file's order. One that the scene shows twice is here twice.
    pub models: Vec<VoxModel>,
    /// The colour of each material.
    pub palette: Palette,
}

/// One model of a [`VoxScene`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VoxModel {
    /// Its name in the editor, or else that of the nearest group round it that has one.
    pub name: Option<Arc<str>>,
    /// Its voxels, already turned and mirrored as the scene says.
    pub volume: VoxelVolume,
    /// Where its entity goes, for a scene whose origin is the world's.
    pub position: WorldPos,
}

impl VoxScene {
    /// Reads a `.vox` file, with voxels that are `voxel_size` metres wide.
    ///
    /// # Errors
    /// If the size is out of range, or the file is missing, damaged, in another format or past a limit.
    pub fn from_file(path: impl AsRef<Path>, voxel_size: f32, limits: &MapLimits) -> Result<Self, MapFileError> {
        let path = path.as_ref();
        let bytes = Reading::new(limits, None).load(path).map_err(|error| error.in_file(path))?;
        Self::from_bytes(path, &bytes, voxel_size, limits)
    }

    /// Reads a `.vox` file from memory. `name` appears in errors.
    ///
    /// # Errors
    /// As [`Self::from_file`].
    pub fn from_bytes(
        name: impl AsRef<Path>,
        bytes: &[u8],
        voxel_size: f32,
        limits: &MapLimits,
    ) -> Result<Self, MapFileError> {
        Self::read(bytes, voxel_size, limits).map_err(|error| error.in_file(name.as_ref()))
    }

    fn read(bytes: &[u8], voxel_size: f32, limits: &MapLimits) -> Result<Self, MapFileError> {
        VoxelVolume::new(voxel_size).check().map_err(MapFileError::unsupported)?;
        limits.check(Limit::FileBytes, bytes.len() as u64)?;
        if !bytes.starts_with(b"VOX ") {
            return Err(MapFileError::unsupported("only a MagicaVoxel .vox file has models"));
        }
        let records = Records::parse(bytes, &mut Reading::new(limits, None))?;
        let (mut models, mut parts) = (Vec::new(), 0);
        Scene::resolve(&records, limits)?.for_each_instance(|model, transform, name| {
            let [a, b] = [[0; 3], model.highest].map(transform.cell_map()).map(I64Vec3::from);
            let (corner, mut canvas) = (a.min(b), Canvas::new());
            paint(&mut canvas, model, &Transform::translation((-corner).into()).after(transform));
            let mut volume = VoxelVolume::new(voxel_size);
            for (coord, part) in canvas.finish(false) {
                parts += 1;
                limits.check(Limit::Chunks, parts).map_err(|error| error.at_byte(model.offset))?;
                volume.set_part(coord, part).map_err(MapFileError::unsupported)?;
            }
            let position = WorldPos::ZERO + DVec3::splat(voxel_size.into()) * corner.as_dvec3();
            models.push(VoxModel { name: name.cloned(), volume, position });
            Ok(())
        })?;
        Ok(Self { models, palette: palette(&records) })
    }
}

//! Writes a map as a `.vox` scene of models no wider than 256 voxels.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use crate::grid::{ChunkCoord, ChunkVoxelData, Voxel};
use crate::map::data::{MapData, solid_bounds};
use crate::map::error::{MapFileError, MapFileErrorKind};
use crate::map::read::io_error;

type Block<'a> = Vec<(&'a ChunkCoord, &'a ChunkVoxelData)>;

impl MapData {
    /// The map as a MagicaVoxel file, which reads back with the same voxels and colours.
    ///
    /// The format has 255 materials. One numbered higher takes an unused number and keeps its
    /// colour. Spawns are not written.
    ///
    /// # Errors
    /// If the map has more than 255 materials, lies beyond 32-bit coordinates (move it with
    /// [`translated`](Self::translated)), or needs more than 2 GiB.
    pub fn to_vox(&self) -> Result<Vec<u8>, MapFileError> {
        encode(self).map_err(|error| error.in_file(Path::new("<memory>")))
    }

    /// Saves [`to_vox`](Self::to_vox) under another name and renames it to `path`, so that no
    /// reader sees half a file.
    ///
    /// # Errors
    /// As `to_vox`, or if the file cannot be written. An existing file is then left as it was.
    pub fn write_vox(&self, path: impl AsRef<Path>) -> Result<(), MapFileError> {
        let path = path.as_ref();
        encode(self).and_then(|bytes| replace_file(path, &bytes).map_err(io_error)).map_err(|error| error.in_file(path))
    }
}

fn replace_file(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    // Renaming onto a link would replace the link and not the file behind it.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let mut builder = tempfile::Builder::new();
    // A temporary file is private unless told otherwise. The umask narrows these, as it does for any new file.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut draft = builder.suffix(".tmp").tempfile_in(path.parent().unwrap_or(&path))?;
    draft.write_all(bytes)?;
    if let Ok(old) = std::fs::metadata(&path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(&path).map(drop).map_err(|failed| failed.error)
}

fn too_large(cause: impl std::fmt::Display) -> MapFileError {
    MapFileError::new(MapFileErrorKind::TooLarge, cause)
}

fn encode(map: &MapData) -> Result<Vec<u8>, MapFileError> {
    let too_long = || too_large("the map needs more than the 2 GiB that a .vox file can hold");
    i32::try_from(map.solid_count() * 4).map_err(|_| too_long())?;
    let blocks = split_into_blocks(map)?;
    let indices = color_indices(map)?;

    let mut out = Output(Vec::with_capacity(map.solid_count() as usize * 4 + 4096));
    out.0.extend(b"VOX ");
    out.ints([150]);
    out.0.extend(b"MAIN");
    out.ints([0, 0]);
    let centres: Vec<_> = blocks.iter().map(|block| out.model(block, &indices)).collect();
    out.scene(&centres);

    let mut colors: [[u8; 4]; 256] = std::array::from_fn(|slot| map.palette().color(Voxel(slot as u16 + 1)));
    for (material, &index) in indices.iter().enumerate().filter(|(_, index)| **index != 0) {
        colors[usize::from(index) - 1] = map.palette().color(Voxel(material as u16));
    }
    out.record(b"RGBA", |out| out.0.extend(colors.as_flattened()));
    if let Some(order) = map.editor_order() {
        out.record(b"IMAP", |out| out.0.extend(order));
    }

    let length = i32::try_from(out.0.len() - 20).map_err(|_| too_long())?;
    out.0[16..20].copy_from_slice(&length.to_le_bytes());
    Ok(out.0)
}

/// Groups the chunks into cubes of 8³, counted from the map's corner so that a small map is one model.
fn split_into_blocks(map: &MapData) -> Result<Vec<Block<'_>>, MapFileError> {
    const REACH: i64 = i32::MAX as i64 / 32;
    let solid = || map.chunks().iter().filter(|(_, chunk)| !chunk.is_empty());
    let mut corner = [REACH; 3];
    for (coord, _) in solid() {
        for (lowest, axis) in corner.iter_mut().zip([coord.x, coord.y, coord.z]) {
            if !(-REACH..REACH).contains(&axis) {
                return Err(too_large(format!("{coord:?} lies beyond the 32-bit coordinates of a .vox file")));
            }
            *lowest = axis.min(*lowest);
        }
    }
    let mut blocks: BTreeMap<[i64; 3], Block> = BTreeMap::new();
    for (coord, chunk) in solid() {
        let key = [(coord.x - corner[0]) / 8, (coord.y - corner[1]) / 8, (coord.z - corner[2]) / 8];
        blocks.entry(key).or_default().push((coord, chunk));
    }
    // A file needs a model, even an empty one.
    Ok(if blocks.is_empty() { vec![Block::new()] } else { blocks.into_values().collect() })
}

/// The colour index of each material, or zero where the map does not use it.
fn color_indices(map: &MapData) -> Result<Vec<u8>, MapFileError> {
    let mut used = vec![false; 1 << 16];
    for chunk in map.chunks().values() {
        chunk.solids().for_each(|(_, voxel)| used[usize::from(voxel.0)] = true);
    }
    let mut free = (1..=255u8).filter(|&index| !used[usize::from(index)]);
    let index_of = |material: usize| match u8::try_from(material) {
        _ if !used[material] => Some(0),
        Ok(index) => Some(index),
        Err(_) => free.next(),
    };
    (0..used.len()).map(index_of).collect::<Option<_>>().ok_or_else(|| {
        let count = used.iter().filter(|&&used| used).count();
        too_large(format!("the map has {count} materials, and a .vox file holds 255"))
    })
}

struct Output(Vec<u8>);

impl Output {
    fn ints(&mut self, values: impl IntoIterator<Item = i32>) {
        self.0.extend(values.into_iter().flat_map(i32::to_le_bytes));
    }

    fn record(&mut self, id: &[u8; 4], body: impl FnOnce(&mut Self)) {
        self.0.extend(id);
        self.ints([0, 0]);
        let start = self.0.len();
        body(self);
        let length = (self.0.len() - start) as u32;
        self.0[start - 8..start - 4].copy_from_slice(&length.to_le_bytes());
    }

    /// Writes one block, and gives the translation that puts it back in its place.
    fn model(&mut self, block: &Block, indices: &[u8]) -> [i64; 3] {
        let (min, max) = solid_bounds(block.iter().copied()).unwrap_or_default();
        let corner = [min[0], -max[2] - 1, min[1]];
        let size = [0, 2, 1].map(|axis| max[axis] - min[axis] + 1);
        self.record(b"SIZE", |out| out.ints(size.map(|size| size as i32)));
        self.record(b"XYZI", |out| {
            out.ints([block.iter().map(|(_, chunk)| chunk.solid_count() as i32).sum()]);
            for (coord, chunk) in block {
                chunk.solids().for_each(|(local, voxel)| {
                    let at = coord.voxel(local);
                    let index = indices[usize::from(voxel.0)];
                    out.0.extend([(at.x - min[0]) as u8, (max[2] - at.z) as u8, (at.y - min[1]) as u8, index]);
                });
            }
        });
        std::array::from_fn(|axis| corner[axis] + size[axis] / 2)
    }

    /// A root transform and group, then a transform and a shape for each model, all on layer 0.
    fn scene(&mut self, centres: &[[i64; 3]]) {
        const NO_ATTRIBUTES: i32 = 0;
        const NONE: i32 = -1;
        let count = centres.len() as i32;
        self.record(b"nTRN", |out| out.ints([0, NO_ATTRIBUTES, 1, NONE, NONE, 1, NO_ATTRIBUTES]));
        self.record(b"nGRP", |out| {
            out.ints([1, NO_ATTRIBUTES, count].into_iter().chain((0..count).map(|model| 2 + 2 * model)))
        });
        for (model, [x, y, z]) in (0..).zip(centres) {
            let id = 2 + 2 * model;
            self.record(b"nTRN", |out| {
                // One frame follows, with one attribute.
                out.ints([id, NO_ATTRIBUTES, id + 1, NONE, 0, 1, 1]);
                for text in ["_t", &format!("{x} {y} {z}")] {
                    out.ints([text.len() as i32]);
                    out.0.extend(text.bytes());
                }
            });
            self.record(b"nSHP", |out| out.ints([id + 1, NO_ATTRIBUTES, 1, model, NO_ATTRIBUTES]));
        }
        self.record(b"LAYR", |out| out.ints([0, NO_ATTRIBUTES, NONE]));
    }
}

//! MagicaVoxel files: from records, through the scene graph, to chunks.

mod cursor;
mod models;
mod records;
mod scene;
mod transform;
mod write;

pub use self::models::{VoxModel, VoxScene};

use self::records::{Model, Records};
use self::scene::Scene;
use self::transform::Transform;
use super::Palette;
use super::canvas::Canvas;
use super::data::Contents;
use super::error::MapFileError;
use super::limits::{ChunkCensus, chunks_crossed};
use super::read::Reading;
use crate::grid::{Voxel, VoxelPos};

pub(super) fn read(bytes: &[u8], reading: &mut Reading) -> Result<Contents, MapFileError> {
    let records = Records::parse(bytes, reading)?;
    let scene = Scene::resolve(&records, reading.limits)?;
    check_chunk_count(&scene, reading)?;

    let mut canvas = Canvas::new();
    scene.for_each_instance(|model, transform, _| {
        reading.stop_if_cancelled()?;
        paint(&mut canvas, model, transform);
        Ok(())
    })?;
    Ok(Contents {
        chunks: canvas.finish(reading.may_use_rayon()),
        palette: palette(&records),
        editor_order: records.index_map.and_then(|slots| editor_order(slots, reading)),
        ..Contents::default()
    })
}

fn palette(records: &Records) -> Palette {
    records.colors.map_or_else(default_palette, |colors| Palette::from_colors(colors.iter().copied()))
}

/// The order affects no voxel, so a damaged one is left out rather than refused.
fn editor_order(slots: &[u8], reading: &mut Reading) -> Option<[u8; 256]> {
    let order = <[u8; 256]>::try_from(slots).ok().filter(|order| (1..=255).all(|index| order.contains(&index)));
    if order.is_none() {
        reading.warn("the IMAP chunk does not list each colour once in 256 bytes, so the editor's order is not known");
    }
    order
}

/// Voxels that follow each other in a file mostly share a chunk, which is looked up once for the run.
fn paint(canvas: &mut Canvas, model: &Model, transform: &Transform) {
    let (to_world, to_packed) = (transform.cell_map(), transform.packed_map());
    let mut solids = model.voxels.iter().filter(|voxel| voxel[3] != 0);
    let mut next = solids.next();
    while let Some(&[x, y, z, color]) = next {
        let (first, [x, y, z]) = (to_packed([x, y, z]), to_world([x, y, z]));
        let draft = canvas.draft(VoxelPos::new(x, y, z).chunk());
        draft.set(first.cell(), Voxel(color.into()));
        next = solids.find(|&&[x, y, z, color]| {
            let at = to_packed([x, y, z]);
            let same = at.shares_chunk(first);
            if same {
                draft.set(at.cell(), Voxel(color.into()));
            }
            !same
        });
    }
}

/// The models' boxes settle it for nearly every file. Only the rest are counted voxel by voxel.
fn check_chunk_count(scene: &Scene, reading: &Reading) -> Result<(), MapFileError> {
    let mut at_most = 0u64;
    scene.for_each_instance(|model, transform, _| {
        at_most = at_most.saturating_add(chunks_in_box(model, transform).min(model.solids));
        Ok(())
    })?;
    if at_most <= reading.limits.chunks {
        return Ok(());
    }
    let mut census = ChunkCensus::new(reading.limits);
    scene.for_each_instance(|model, transform, _| {
        reading.stop_if_cancelled()?;
        let to_world = transform.cell_map();
        model.voxels.iter().filter(|voxel| voxel[3] != 0).try_for_each(|&[x, y, z, _]| {
            let [x, y, z] = to_world([x, y, z]);
            census.touch(VoxelPos::new(x, y, z).chunk()).map_err(|error| error.at_byte(model.offset))
        })
    })
}

fn chunks_in_box(model: &Model, transform: &Transform) -> u64 {
    let to_world = transform.cell_map();
    let (a, b) = (to_world([0; 3]), to_world(model.highest));
    (0..3).map(|axis| chunks_crossed(a[axis].min(b[axis]), a[axis].abs_diff(b[axis]) + 1)).product()
}

/// The colours of a file that has none: a 6×6×6 cube less black, then red, green, blue and grey ramps.
fn default_palette() -> Palette {
    let level = |step: u8| 255 - 51 * (step % 6);
    let cube = (0..215).map(|index| [level(index / 36), level(index / 6), level(index), 255]);
    let ramps = [[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 1]].into_iter().flat_map(|[r, g, b]| {
        let shades = (1..15u8).rev().filter(|shade| shade % 3 != 0).map(|shade| shade * 17);
        shades.map(move |shade| [r * shade, g * shade, b * shade, 255])
    });
    Palette::from_colors(cube.chain(ramps))
}

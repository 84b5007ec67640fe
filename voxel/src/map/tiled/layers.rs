//! Turns tile layers into columns of voxels.

use std::collections::BTreeMap;

use ahash::AHashSet;

use super::classes::Classes;
use super::document::{Cells, Document, Grid, Layer, TILE_BITS};
use super::library::Tilesets;
use super::text::Text;
use crate::grid::{ChunkCoord, ChunkVoxelData, Voxel};
use crate::map::canvas::Canvas;
use crate::map::error::MapFileError;
use crate::map::limits::{ChunkCensus, Limit, chunks_crossed};
use crate::map::read::Reading;

/// The voxels that each cell of a layer stands for. A layer that is left out has no height.
#[derive(Clone, Copy)]
struct Column {
    elevation: i64,
    height: u64,
    left_out: bool,
}

impl Column {
    const DEFAULT: Self = Self { elevation: 0, height: 1, left_out: false };

    /// The column of a layer in this group: its own properties, and those of its class, replace the group's.
    fn inherit(self, layer: &Layer, classes: &Classes) -> Result<Self, MapFileError> {
        let holder = |name| classes.holder(&layer.properties, name, layer.class.as_deref(), "layer");
        if self.left_out || layer.hidden || holder("collidable").flag("collidable")? == Some(false) {
            return Ok(Self { elevation: 0, height: 0, left_out: true });
        }
        let height = match holder("height").integer("height")? {
            Some(height) => {
                u64::try_from(height).map_err(|_| MapFileError::damaged(format!("`height` is negative ({height})")))?
            }
            None => self.height,
        };
        let elevation = holder("elevation").integer("elevation")?.map_or(self.elevation, i64::from);
        Ok(Self { elevation, height, left_out: false })
    }

    fn levels(self) -> std::ops::Range<i64> {
        self.elevation..self.elevation + self.height as i64
    }
}

/// A grid with all that is needed to turn it into voxels, or to say where it is wrong.
struct Slab<'a> {
    layer: &'a Layer<'a>,
    grid: &'a Grid<'a>,
    column: Column,
}

pub(super) fn build(
    document: &Document,
    text: Text,
    (tilesets, classes): (&Tilesets, &Classes),
    reading: &mut Reading,
) -> Result<BTreeMap<ChunkCoord, ChunkVoxelData>, MapFileError> {
    let slabs = collect_slabs(document, text, classes)?;
    let mut materials = Materials { tilesets, classes, recent: [(0, Voxel::AIR); 256], wrapped: false };
    check_limits(&slabs, text, &mut materials, reading)?;

    let mut canvas = Canvas::new();
    // Layers that are left out are decoded too, so that damage anywhere refuses the file.
    for Slab { layer, grid, column } in &slabs {
        grid.for_each_run(|first, z, ids| {
            reading.stop_if_cancelled()?;
            for (x, &id) in (first..).zip(ids).take_while(|_| column.height > 0) {
                let voxel = materials.of(id)?;
                if voxel.is_solid() {
                    column.levels().for_each(|y| canvas.set([x, y, z], voxel));
                }
            }
            Ok(())
        })
        .map_err(|error| layer.blame(error, text, grid.offset))?;
    }
    if materials.wrapped {
        reading.warn("tile ids above 65535 share materials with lower ones");
    }
    Ok(canvas.finish(reading.may_use_rayon()))
}

fn collect_slabs<'a>(document: &'a Document, text: Text, classes: &Classes) -> Result<Vec<Slab<'a>>, MapFileError> {
    // A bad property is an error only where tiles depend on it: an object layer may use the name too.
    let mut columns: Vec<Result<Column, (MapFileError, &Layer)>> = Vec::new();
    let mut slabs = Vec::new();
    for layer in &document.layers {
        let outer = layer.group.map_or(Ok(Column::DEFAULT), |group| columns[group].clone());
        let column = outer.and_then(|outer| outer.inherit(layer, classes).map_err(|error| (error, layer)));
        for grid in &layer.grids {
            let column = column.clone().map_err(|(error, at)| at.blame(error, text, at.offset))?;
            slabs.push(Slab { layer, grid, column });
        }
        columns.push(column);
    }
    Ok(slabs)
}

/// The layers' sizes settle it for nearly every map. Only the rest are decoded an extra time.
fn check_limits(slabs: &[Slab], text: Text, materials: &mut Materials, reading: &Reading) -> Result<(), MapFileError> {
    let limits = reading.limits;
    let (mut bytes, mut voxels, mut chunks) = (0u64, 0u64, 0u64);
    for Slab { layer, grid, column } in slabs {
        if let Cells::Base64(_, Some(_)) = grid.cells {
            bytes = bytes.saturating_add(grid.cell_count().saturating_mul(4));
            limits.check(Limit::DecompressedBytes, bytes).map_err(|error| layer.blame(error, text, grid.offset))?;
        }
        let [across, down] = [0, 1].map(|axis| chunks_crossed(grid.corner[axis].into(), grid.size[axis].into()));
        voxels = voxels.saturating_add(grid.cell_count().saturating_mul(column.height));
        chunks = chunks.saturating_add((across * down).saturating_mul(chunks_crossed(column.elevation, column.height)));
    }
    if voxels <= limits.voxels && chunks <= limits.chunks {
        return Ok(());
    }

    let mut voxels = 0u64;
    let mut census = ChunkCensus::new(limits);
    for Slab { layer, grid, column } in slabs.iter().filter(|slab| slab.column.height > 0) {
        let mut counted = AHashSet::new();
        grid.for_each_run(|x, z, ids| {
            reading.stop_if_cancelled()?;
            let solid = materials.count_solid(ids)?;
            voxels = voxels.saturating_add(solid * column.height);
            limits.check(Limit::Voxels, voxels)?;
            if solid > 0 && counted.insert((x >> 5, z >> 5)) {
                for y in column.elevation >> 5..=(column.levels().end - 1) >> 5 {
                    census.touch(ChunkCoord::new(x >> 5, y, z >> 5))?;
                }
            }
            Ok(())
        })
        .map_err(|error| layer.blame(error, text, grid.offset))?;
    }
    Ok(())
}

/// Gives each tile its material: its global id, or air if it is not collidable.
struct Materials<'a> {
    tilesets: &'a Tilesets,
    classes: &'a Classes,
    /// Indexed by the id's low byte.
    recent: [(u32, Voxel); 256],
    wrapped: bool,
}

impl Materials<'_> {
    #[inline]
    fn of(&mut self, id: u32) -> Result<Voxel, MapFileError> {
        let id = id & TILE_BITS;
        match self.recent[id as usize % 256] {
            (cached, voxel) if cached == id => Ok(voxel),
            _ => self.look_up(id),
        }
    }

    #[cold]
    fn look_up(&mut self, id: u32) -> Result<Voxel, MapFileError> {
        let tile = self.tilesets.find(id).and_then(|(_, tile)| tile);
        let holder =
            tile.map(|tile| self.classes.holder(&tile.properties, "collidable", tile.class.as_deref(), "tile"));
        let collidable = holder.map_or(Ok(None), |holder| holder.flag("collidable"));
        let collidable = collidable.map_err(|error| MapFileError::damaged(format!("tile {id}: {}", error.cause())))?;
        let mut voxel = Voxel::AIR;
        if id != 0 && collidable != Some(false) {
            self.wrapped |= id > u16::MAX.into();
            voxel = Voxel(((id - 1) % u32::from(u16::MAX)) as u16 + 1);
        }
        self.recent[id as usize % 256] = (id, voxel);
        Ok(voxel)
    }

    fn count_solid(&mut self, ids: &[u32]) -> Result<u64, MapFileError> {
        // Layers that are large enough to be counted are mostly runs of one tile.
        if ids.iter().fold(0, |differs, id| differs | (id ^ ids[0])) == 0 {
            return Ok(u64::from(self.of(ids[0])?.is_solid()) * ids.len() as u64);
        }
        ids.iter().map(|&id| Ok(u64::from(self.of(id)?.is_solid()))).sum()
    }
}

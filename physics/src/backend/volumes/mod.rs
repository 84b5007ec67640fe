//! Bodies made of voxels: what physics derives from a volume, and keeps up as it is edited.

mod edits;
mod mass;
mod paths;
mod rest;
mod search;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use esker_voxel::blocks::{Block, Blocks};
use esker_voxel::internal::{Rows, part_coord};
use esker_voxel::volumes::{InvalidVolume, VoxelVolume};
use esker_voxel::{ChunkVoxelData, Voxel};
use glam::IVec3;
use mass::Tally;
use parry3d::bounding_volume::Aabb;
use parry3d::mass_properties::MassProperties;
pub(super) use rest::TREMBLING;

use super::layers::other_layers;
use super::{BlockTable, Firmness, Layer};
use crate::api::error::{Checked, Problem, in_range, invalid};
use crate::api::materials::VoxelSurfaces;
use crate::geometry::{PartChange, VolumeShape, bounds_of};

/// Rapier reuses a pair's contacts for this many metres of motion, which could take a body through a thinner voxel.
const REUSE: f32 = 0.05;

/// What the materials of volumes are.
#[derive(Default)]
pub(crate) struct Materials {
    table: BlockTable,
    surfaces: VoxelSurfaces,
}

impl Materials {
    pub fn new(blocks: &Blocks, surfaces: &VoxelSurfaces) -> Self {
        Self { table: BlockTable::new(blocks), surfaces: surfaces.clone() }
    }

    pub fn are(&self, blocks: &Blocks, surfaces: &VoxelSurfaces) -> bool {
        self.table.blocks.shares_storage(blocks) && self.surfaces == *surfaces
    }

    fn has_surface(&self, material: Voxel) -> bool {
        self.surfaces.in_force(material, &self.table.blocks).is_some()
    }
}

/// A volume with its shapes and its mass. It is a value: an edit makes another, which shares all that it left alone.
pub(crate) struct VolumeBody {
    voxels: VoxelVolume,
    materials: Arc<Materials>,
    /// How many parts hold each material.
    census: BTreeMap<Voxel, u32>,
    /// The plain layer, and then the others that it has, in order.
    layers: Vec<(Layer, Arc<VolumeShape>)>,
    /// These two are worked out when first asked for, which for a level is never.
    tally: OnceLock<Tally>,
    mass: OnceLock<MassProperties>,
}

/// One part as it was and as it is.
struct Difference {
    at: IVec3,
    before: ChunkVoxelData,
    after: ChunkVoxelData,
    cells: Rows,
}

fn differences<'a>(before: &'a VoxelVolume, after: &'a VoxelVolume) -> impl Iterator<Item = Difference> + 'a {
    after.differences(before).into_iter().map(move |at| {
        let [before, after] = [before, after].map(|volume| volume.part(part_coord(at)).cloned().unwrap_or_default());
        Difference { at, cells: before.diff_rows(&after), before, after }
    })
}

impl VolumeBody {
    /// It costs the parts in which the volume differs from that of an `earlier` body.
    pub fn new(voxels: &VoxelVolume, materials: &Arc<Materials>, earlier: Option<&Self>) -> Self {
        let usable =
            |earlier: &&Self| earlier.voxels.voxel_size() == voxels.voxel_size() && earlier.is_true_to(materials);
        let blank = || Self {
            voxels: VoxelVolume::new(voxels.voxel_size()),
            materials: materials.clone(),
            census: BTreeMap::new(),
            layers: Vec::new(),
            tally: OnceLock::new(),
            mass: OnceLock::new(),
        };
        match earlier.filter(usable) {
            Some(earlier) => earlier.edited(voxels, materials),
            None => blank().edited(voxels, materials),
        }
    }

    fn edited(&self, voxels: &VoxelVolume, materials: &Arc<Materials>) -> Self {
        let (mut census, mut tally, mut changed) = (self.census.clone(), self.tally.clone(), Vec::new());
        for difference in differences(&self.voxels, voxels) {
            difference.before.materials().for_each(|material| *census.entry(material).or_default() -= 1);
            difference.after.materials().for_each(|material| *census.entry(material).or_default() += 1);
            tally.get_mut().into_iter().for_each(|tally| tally.take_in(&difference));
            changed.extend(bounds_of(&difference.cells).map(|region| (difference.at, difference.after, region)));
        }
        census.retain(|_, parts| *parts > 0);
        let table = &materials.table;
        let shape = |layer: Layer| {
            let change = |(at, part, region): &(IVec3, ChunkVoxelData, Aabb)| {
                (at.to_array(), PartChange { cells: table.cells(part, layer, None), region: *region })
            };
            let empty = VolumeShape::empty(voxels.voxel_size());
            let earlier = self.layers.iter().find(|(own, _)| *own == layer).map_or(&empty, |(_, shape)| shape);
            (layer, Arc::new(earlier.with(&changed.iter().map(change).collect())))
        };
        let others = other_layers(census.keys().map(|material| table.blocks.get(*material)));
        let layers = std::iter::once(Layer::PLAIN).chain(others).map(shape).collect();
        Self { voxels: voxels.clone(), materials: materials.clone(), census, layers, tally, mass: OnceLock::new() }
    }

    /// Whether these materials would make it the same.
    pub fn is_true_to(&self, materials: &Arc<Materials>) -> bool {
        let alike = |material: &Voxel| {
            let [ours, theirs] = [&self.materials, materials];
            ours.table.blocks.get(*material).acts_like(theirs.table.blocks.get(*material))
                && ours.has_surface(*material) == theirs.has_surface(*material)
        };
        Arc::ptr_eq(&self.materials, materials) || self.census.keys().all(alike)
    }

    pub fn voxels(&self) -> &VoxelVolume {
        &self.voxels
    }

    pub(super) fn check(&self) -> Checked {
        let sizes = VoxelVolume::VOXEL_SIZES;
        match self.voxels.check() {
            Ok(()) => Ok(()),
            Err(InvalidVolume::VoxelSize(size)) => {
                in_range("VoxelVolume.voxel_size", size, *sizes.start(), *sizes.end()).map(drop)
            }
            Err(_) => invalid("VoxelVolume", Problem::Mismatch("is larger than 32,768 cells across or 262,144 parts")),
        }
    }

    /// Round all its voxels.
    pub(super) fn bounds(&self) -> Aabb {
        let (low, high) = self.voxels.corners();
        Aabb::new(low, high)
    }

    pub(super) fn plain_layer(&self) -> &Arc<VolumeShape> {
        &self.layers[0].1
    }

    /// The layers that have a collider: the plain one, and then those that only some groups meet.
    pub fn solid_layers(&self) -> impl Iterator<Item = &(Layer, Arc<VolumeShape>)> {
        self.layers.iter().filter(|(layer, _)| layer.firmness == Firmness::Solid)
    }

    /// The fluids and the passable blocks, which only queries meet.
    pub fn soft_layers(&self) -> impl Iterator<Item = &(Layer, Arc<VolumeShape>)> {
        self.layers.iter().filter(|(layer, _)| layer.firmness != Firmness::Solid)
    }

    /// Whether its contacts must be looked at in every step.
    pub(super) fn needs_hook(&self) -> bool {
        self.voxels.voxel_size() < REUSE || self.census.keys().any(|material| self.materials.has_surface(*material))
    }

    fn block(&self, material: Voxel) -> &Block {
        self.materials.table.blocks.get(material)
    }

    pub(super) fn mass(&self) -> &MassProperties {
        self.mass.get_or_init(|| {
            let tally = self.tally.get_or_init(|| {
                let (mut tally, nothing) = (Tally::default(), VoxelVolume::new(0.0));
                differences(&nothing, &self.voxels).for_each(|part| tally.take_in(&part));
                tally
            });
            tally.mass(&self.materials.table.blocks, self.voxels.voxel_size().into())
        })
    }
}

/// Only a body equals itself, which takes no time to tell.
impl PartialEq for VolumeBody {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

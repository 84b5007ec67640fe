//! The block of each material.

use std::fmt;
use std::sync::{Arc, LazyLock};

use esker_ecs::prelude::Resource;

use super::{Block, InvalidBlock};
use crate::grid::hash::StableHash;
use crate::grid::voxel::Voxel;

static AIR: LazyLock<Block> = LazyLock::new(|| Block::passable().invisible().with_density(0.0));
static CUBE: LazyLock<Block> = LazyLock::new(Block::cube);

/// Gives each material a [`Block`]. A material that has none is a [cube](Block::cube).
///
/// It may change at any time: the next tick updates what the change concerns. Cloning it takes constant time. For
/// serde it is a map from the numbers of materials to their blocks.
///
/// ```
/// # use esker_voxel::{blocks::*, prelude::*};
/// let mut blocks = Blocks::default();
/// blocks.set(Voxel(7), Block::slab())?;
/// assert!(!blocks.get(Voxel(7)).is_cube() && blocks.get(Voxel(8)).is_cube());
///
/// let refused = blocks.set(Voxel(9), Block::fluid(1000.0).with_fill(2.0)).unwrap_err();
/// assert_eq!(refused.to_string(), "material 9: fluid.fill is 2, outside 0.001 to 1");
/// # Ok::<(), InvalidBlock>(())
/// ```
#[derive(Resource, Clone, Default, PartialEq)]
pub struct Blocks(
    /// Indexed by material. The last entry is never `None`.
    Arc<Vec<Option<Arc<Block>>>>,
);

impl Blocks {
    /// Defines a material, in place of any definition that it had.
    ///
    /// # Errors
    /// If a value is out of range, or the material is air. Nothing is changed.
    pub fn set(&mut self, material: Voxel, block: Block) -> Result<(), InvalidBlock> {
        block.check(material)?;
        let (table, index) = (Arc::make_mut(&mut self.0), usize::from(material.0));
        table.resize(table.len().max(index + 1), None);
        table[index] = Some(Arc::new(block));
        Ok(())
    }

    /// Takes over every definition of `other`, and keeps those of the other materials.
    pub fn merge(&mut self, other: &Blocks) {
        let table = Arc::make_mut(&mut self.0);
        table.resize(table.len().max(other.0.len()), None);
        for (own, theirs) in table.iter_mut().zip(other.0.iter()).filter(|(_, theirs)| theirs.is_some()) {
            own.clone_from(theirs);
        }
    }

    /// The block of a material. Air's is passable and invisible.
    #[inline]
    pub fn get(&self, material: Voxel) -> &Block {
        self.defined(material).unwrap_or_else(|| if material.is_solid() { &CUBE } else { &AIR })
    }

    /// The materials that have been defined, in order.
    pub fn iter(&self) -> impl Iterator<Item = (Voxel, &Block)> {
        self.0.iter().enumerate().filter_map(|(material, block)| Some((Voxel(material as u16), block.as_deref()?)))
    }

    /// Whether no material has been defined.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The share of its cell's height that `material` fills with fluid, when it lies under `above`.
    pub fn fill_under(&self, material: Voxel, above: Voxel) -> f32 {
        let Some(fluid) = self.get(material).as_fluid() else { return 0.0 };
        if self.get(above).as_fluid().is_some_and(|above| above.is_same_as(fluid)) { 1.0 } else { fluid.fill }
    }

    /// Whether the two are clones that nobody has written to.
    #[doc(hidden)]
    #[inline]
    pub fn shares_storage(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    #[inline]
    pub(crate) fn defined(&self, material: Voxel) -> Option<&Block> {
        self.0.get(usize::from(material.0))?.as_deref()
    }

    /// The materials whose blocks are not `alike` in the two, in order.
    #[doc(hidden)]
    pub fn differing(&self, other: &Self, alike: fn(&Block, &Block) -> bool) -> Vec<Voxel> {
        let materials = (1..self.0.len().max(other.0.len())).map(|material| Voxel(material as u16));
        let differs = |ours: &Block, theirs: &Block| !std::ptr::eq(ours, theirs) && !alike(ours, theirs);
        materials.filter(|&material| differs(self.get(material), other.get(material))).collect()
    }

    /// `hash`, continued over every definition.
    pub(crate) fn hash(&self, hash: StableHash) -> StableHash {
        self.iter().fold(hash, |hash, (material, block)| {
            let Block { boxes, passable, appearance, density, surface, groups, climbable, fluid, hardness, anchoring } =
                block;
            let kinds = [material.0.into(), boxes.len() as u32, *appearance as u32, groups.0, groups.1];
            let flags = [*passable, *climbable, *anchoring, surface.is_some(), fluid.is_some()].map(u32::from);
            let numbers = (boxes.iter().flat_map(|(min, max)| [min.to_array(), max.to_array()]).flatten())
                .chain([*density, *hardness])
                .chain(surface.iter().flat_map(|&(friction, restitution)| [friction, restitution]))
                .chain(fluid.iter().flat_map(|fluid| [fluid.density, fluid.drag, fluid.fill]));
            let words = kinds.into_iter().chain(flags).chain(numbers.map(f32::to_bits));
            words.map(u64::from).fold(hash, StableHash::with)
        })
    }
}

impl fmt::Debug for Blocks {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter().map(|(material, block)| (material.0, block))).finish()
    }
}

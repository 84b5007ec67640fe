//! Friction and restitution by voxel material.

use std::collections::BTreeMap;

use esker_ecs::prelude::*;
use esker_voxel::Voxel;
use esker_voxel::blocks::Blocks;
use esker_voxel::internal::setters;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::api::error::{Checked, InvalidValue, in_range};

/// How a surface grips and bounces.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Surface {
    /// From 0 (ice) to 100.
    pub friction: f32,
    /// From 0 (no bounce) to 1.
    pub restitution: f32,
}

impl Surface {
    /// The surface of every material that has none of its own.
    pub const TERRAIN: Self = Self::new(0.7, 0.0);

    /// A surface with this friction and restitution.
    pub const fn new(friction: f32, restitution: f32) -> Self {
        Self { friction, restitution }
    }

    setters!(friction: f32, restitution: f32);

    pub(crate) fn checked(self, friction: &'static str, restitution: &'static str) -> Checked<Self> {
        in_range(friction, self.friction, 0.0, 100.0)?;
        in_range(restitution, self.restitution, 0.0, 1.0)?;
        Ok(self)
    }
}

/// The [`Surface`] of each voxel material. One that is set here overrides that of the material's block.
#[derive(Resource, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct VoxelSurfaces(#[serde(deserialize_with = "checked_surfaces")] BTreeMap<u16, Surface>);

fn checked_surfaces<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<u16, Surface>, D::Error> {
    let mut surfaces = VoxelSurfaces::default();
    for (material, surface) in BTreeMap::<u16, Surface>::deserialize(deserializer)? {
        let refuse = |invalid| D::Error::custom(format_args!("material {material}: {invalid}"));
        surfaces.set(Voxel(material), surface).map_err(refuse)?;
    }
    Ok(surfaces.0)
}

impl VoxelSurfaces {
    /// Gives a material a surface, from the next tick on.
    ///
    /// # Errors
    /// If the friction or the restitution is out of range.
    pub fn set(&mut self, material: Voxel, surface: Surface) -> Result<(), InvalidValue> {
        self.0.insert(material.0, surface.checked("Surface.friction", "Surface.restitution")?);
        Ok(())
    }

    /// The surface of a material.
    pub fn get(&self, material: Voxel) -> Surface {
        self.0.get(&material.0).copied().unwrap_or(Surface::TERRAIN)
    }

    /// The surface that contacts with a material have: the one set here, else that of its block. With neither, they have
    /// that of the collider.
    pub(crate) fn in_force(&self, material: Voxel, blocks: &Blocks) -> Option<Surface> {
        let of_block =
            || blocks.get(material).surface().map(|(friction, restitution)| Surface::new(friction, restitution));
        self.0.get(&material.0).copied().or_else(of_block)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

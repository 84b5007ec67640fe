//! The colour of each material.

use esker_ecs::prelude::*;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::grid::Voxel;

/// The colour of each material, as sRGB red, green, blue and alpha.
///
/// As a resource it follows the active map. Materials that it does not list get built-in colours,
/// which suit generated terrain and tell neighbouring numbers apart.
#[derive(Resource, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Palette {
    /// The first entry is that of `Voxel(1)`.
    #[serde(deserialize_with = "one_for_each_material")]
    colors: Vec<[u8; 4]>,
}

impl Palette {
    /// A palette that gives these colours to `Voxel(1)`, `Voxel(2)` and so on.
    pub fn from_colors(colors: impl IntoIterator<Item = [u8; 4]>) -> Self {
        Self { colors: colors.into_iter().take(usize::from(u16::MAX)).collect() }
    }

    /// The colour of a material. Air is transparent black.
    pub fn color(&self, voxel: Voxel) -> [u8; 4] {
        match usize::from(voxel.0).checked_sub(1) {
            None => [0; 4],
            Some(index) => self.colors.get(index).copied().unwrap_or_else(|| built_in(index)),
        }
    }
}

fn one_for_each_material<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<[u8; 4]>, D::Error> {
    let colors = Vec::deserialize(deserializer)?;
    if colors.len() > usize::from(u16::MAX) {
        return Err(D::Error::invalid_length(colors.len(), &"at most 65,535 colours, one for each material"));
    }
    Ok(colors)
}

fn built_in(index: usize) -> [u8; 4] {
    // The grass, dirt and stone of generated terrain.
    const TERRAIN: [[u8; 4]; 3] = [[104, 158, 74, 255], [134, 100, 68, 255], [136, 138, 142, 255]];
    TERRAIN.get(index).copied().unwrap_or_else(|| {
        // Steps of about the golden angle keep consecutive materials far apart in hue.
        let hue = index * 137 % 360;
        let channel = |peak: usize| {
            let apart = hue.abs_diff(peak).min(360 - hue.abs_diff(peak));
            (210 - (apart.clamp(60, 120) - 60) * 2) as u8
        };
        [channel(0), channel(120), channel(240), 255]
    })
}

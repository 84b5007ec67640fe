//! Blocks as people write them in a file: every field may be left out, and the usual shapes have names.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Appearance, Block, Blocks, CellBox, Fluid};
use crate::grid::voxel::{Face, Voxel};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename = "Block")]
pub(super) struct Definition {
    #[serde(deserialize_with = "field::shape")]
    shape: Shape,
    #[serde(deserialize_with = "field::facing")]
    facing: Option<Face>,
    #[serde(deserialize_with = "field::upside_down")]
    upside_down: bool,
    #[serde(deserialize_with = "field::passable")]
    passable: Option<bool>,
    #[serde(deserialize_with = "field::appearance")]
    appearance: Option<Appearance>,
    #[serde(deserialize_with = "field::density")]
    density: Option<f32>,
    #[serde(deserialize_with = "field::surface")]
    surface: Option<Surface>,
    #[serde(deserialize_with = "field::groups")]
    groups: Groups,
    #[serde(deserialize_with = "field::climbable")]
    climbable: Option<bool>,
    #[serde(deserialize_with = "field::fluid")]
    fluid: Option<Fluid>,
    #[serde(deserialize_with = "field::hardness")]
    hardness: Option<f32>,
    #[serde(deserialize_with = "field::anchoring")]
    anchoring: bool,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Shape {
    #[default]
    Cube,
    Slab,
    Stairs,
    Ladder,
    Fence(Vec<Face>),
    Boxes(Vec<CellBox>),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Surface {
    #[serde(deserialize_with = "field::friction")]
    friction: f32,
    #[serde(default, deserialize_with = "field::restitution")]
    restitution: f32,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Groups {
    #[serde(deserialize_with = "field::memberships")]
    memberships: u32,
    #[serde(deserialize_with = "field::filter")]
    filter: u32,
}

impl Default for Groups {
    fn default() -> Self {
        Self { memberships: u32::MAX, filter: u32::MAX }
    }
}

impl From<Definition> for Block {
    fn from(written: Definition) -> Self {
        let mut block = match written.shape {
            Shape::Cube if written.fluid.is_some() => Block::fluid(Fluid::default().density),
            Shape::Cube if written.passable == Some(true) => Block::passable(),
            Shape::Cube => Block::cube(),
            Shape::Slab => Block::slab(),
            Shape::Stairs => Block::stairs(),
            Shape::Ladder => Block::ladder(),
            Shape::Fence(sides) => Block::fence(sides),
            Shape::Boxes(boxes) => Block::boxes(boxes),
        };
        if written.upside_down {
            block = block.upside_down();
        }
        block = Block {
            passable: written.passable.unwrap_or(block.passable),
            appearance: written.appearance.unwrap_or(block.appearance),
            surface: written.surface.map(|surface| (surface.friction, surface.restitution)),
            groups: (written.groups.memberships, written.groups.filter),
            climbable: written.climbable.unwrap_or(block.climbable),
            fluid: written.fluid,
            hardness: written.hardness.unwrap_or(block.hardness),
            anchoring: written.anchoring,
            ..block.facing(written.facing.unwrap_or(Face::NegZ))
        };
        written.density.into_iter().fold(block, Block::with_density)
    }
}

impl From<Block> for Definition {
    fn from(block: Block) -> Self {
        Self {
            passable: Some(block.passable),
            appearance: Some(block.appearance),
            density: block.fluid.is_none().then_some(block.density),
            surface: block.surface.map(|(friction, restitution)| Surface { friction, restitution }),
            groups: Groups { memberships: block.groups.0, filter: block.groups.1 },
            climbable: Some(block.climbable),
            fluid: block.fluid,
            hardness: Some(block.hardness),
            anchoring: block.anchoring,
            shape: if block.is_cube() { Shape::Cube } else { Shape::Boxes(block.boxes) },
            ..Self::default()
        }
    }
}

impl Serialize for Blocks {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Some formats need the length first.
        serializer.collect_map(Vec::from_iter(self.iter().map(|(material, block)| (material.0, block))))
    }
}

impl<'de> Deserialize<'de> for Blocks {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Table)
    }
}

struct Table;

impl<'de> Visitor<'de> for Table {
    type Value = Blocks;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map from the numbers of materials to blocks")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Blocks, A::Error> {
        let (mut blocks, mut seen) = (Blocks::default(), BTreeSet::new());
        while let Some(material) = map.next_key_seed(Material)? {
            if !seen.insert(material) {
                return Err(de::Error::custom(format_args!("material {} is defined twice", material.0)));
            }
            let block = map
                .next_value()
                .map_err(|error| de::Error::custom(format_args!("material {}: {error}", material.0)))?;
            blocks.set(material, block).map_err(de::Error::custom)?;
        }
        Ok(blocks)
    }
}

/// Reads a material's number, which is a string in the text formats that have no other keys.
struct Material;

impl<'de> DeserializeSeed<'de> for Material {
    type Value = Voxel;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Voxel, D::Error> {
        if deserializer.is_human_readable() {
            deserializer.deserialize_any(self)
        } else {
            deserializer.deserialize_u16(self)
        }
    }
}

impl Visitor<'_> for Material {
    type Value = Voxel;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a material's number, from 1 to 65535")
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Voxel, E> {
        number.try_into().map(Voxel).map_err(|_| E::invalid_value(Unexpected::Unsigned(number), &self))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Voxel, E> {
        number.try_into().map(Voxel).map_err(|_| E::invalid_value(Unexpected::Signed(number), &self))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Voxel, E> {
        text.parse().map(Voxel).map_err(|_| E::invalid_value(Unexpected::Str(text), &self))
    }
}

/// For each field, a function that reads it and puts its name into any error, which serde alone does not.
pub(super) mod field {
    macro_rules! named {
        ($($name:ident)*) => {$(
            pub fn $name<'de, D: serde::Deserializer<'de>, T: serde::Deserialize<'de>>(from: D) -> Result<T, D::Error> {
                T::deserialize(from).map_err(|error| serde::de::Error::custom(format_args!("{}: {error}", stringify!($name))))
            }
        )*};
    }

    named!(shape facing upside_down passable appearance density surface groups climbable fluid);
    named!(friction restitution memberships filter drag fill hardness anchoring);
}

//! What a material is, beyond its number: its shape, its look, and how physics treats it.

mod check;
mod definition;
mod shapes;
mod table;

pub use check::InvalidBlock;
use glam::Vec3;
use serde::{Deserialize, Serialize};
pub use table::Blocks;

/// The lowest and the highest corner of a box, where a cell reaches from 0 to 1 on each axis.
pub(crate) type CellBox = (Vec3, Vec3);

pub(crate) const WHOLE_CELL: CellBox = (Vec3::ZERO, Vec3::ONE);

/// How a block is drawn, and which layer of a [`ChunkMesh`](crate::ChunkMesh) has its faces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Appearance {
    /// Nothing shows through it, so it hides the faces that it covers.
    Opaque,
    /// Its texture has holes, as leaves do. It hides nothing, not even its own kind.
    Cutout,
    /// It is blended with what lies behind it, as glass is. It hides the faces of its own kind.
    Transparent,
    /// It has no faces.
    Invisible,
}

/// What makes a block a fluid.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Fluid {
    /// In kg/m³. The default is water's 1,000.
    #[serde(deserialize_with = "definition::field::density")]
    pub density: f32,
    /// How fast it slows what is in it, per second, for a body that displaces its own mass. The default is 2.
    #[serde(deserialize_with = "definition::field::drag")]
    pub drag: f32,
    /// The share of the cell's height that it fills. Under the same fluid, a cell is full. The default is 1.
    #[serde(deserialize_with = "definition::field::fill")]
    pub fill: f32,
}

impl Default for Fluid {
    fn default() -> Self {
        Self { density: 1000.0, drag: 2.0, fill: 1.0 }
    }
}

impl Fluid {
    crate::setters::setters!(density: f32, drag: f32, fill: f32);

    /// Whether the two differ in nothing but their fill, as still and flowing water do.
    pub fn is_same_as(&self, other: &Self) -> bool {
        (self.density, self.drag) == (other.density, other.drag)
    }
}

/// The shape, look and physics of one material. Give it to [`Blocks::set`], which checks it.
///
/// ```
/// # use esker_voxel::{blocks::*, prelude::*};
/// let ice = Block::cube().transparent().with_surface(0.02, 0.0);
/// let east_stairs = Block::stairs().facing(Face::PosX);
/// let shallow_water = Block::fluid(1000.0).with_fill(0.25);
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "definition::Definition", into = "definition::Definition")]
#[must_use]
pub struct Block {
    boxes: Vec<CellBox>,
    passable: bool,
    appearance: Appearance,
    density: f32,
    /// Friction and restitution.
    surface: Option<(f32, f32)>,
    /// Memberships and filter.
    groups: (u32, u32),
    climbable: bool,
    fluid: Option<Fluid>,
    hardness: f32,
    anchoring: bool,
}

impl Default for Block {
    fn default() -> Self {
        Self::cube()
    }
}

impl Block {
    /// The most boxes that a block may have.
    pub const MAX_BOXES: usize = 16;

    /// A solid, opaque cube, which is what a material is until it is defined.
    pub fn cube() -> Self {
        Self::boxes([WHOLE_CELL])
    }

    /// Solid, opaque boxes, each given by its lowest and highest corner. The cell reaches from 0 to 1 on each axis.
    /// They may touch or overlap.
    pub fn boxes(boxes: impl IntoIterator<Item = (Vec3, Vec3)>) -> Self {
        Self {
            boxes: boxes.into_iter().collect(),
            passable: false,
            appearance: Appearance::Opaque,
            density: 1000.0,
            surface: None,
            groups: (u32::MAX, u32::MAX),
            climbable: false,
            fluid: None,
            hardness: 1.0,
            anchoring: false,
        }
    }

    /// A cut-out cube that nothing collides with, such as a fern.
    pub fn passable() -> Self {
        Self::cube().without_collision().cutout()
    }

    /// A transparent fluid of this density in kg/m³, which fills its cell.
    pub fn fluid(density: f32) -> Self {
        Self { fluid: Some(Fluid { density, ..Fluid::default() }), ..Self::passable().transparent() }
    }

    /// Keeps its shape for drawing, and lets everything pass through it.
    pub fn without_collision(self) -> Self {
        Self { passable: true, ..self }
    }

    /// Makes it [`Appearance::Opaque`].
    pub fn opaque(self) -> Self {
        Self { appearance: Appearance::Opaque, ..self }
    }

    /// Makes it [`Appearance::Cutout`].
    pub fn cutout(self) -> Self {
        Self { appearance: Appearance::Cutout, ..self }
    }

    /// Makes it [`Appearance::Transparent`].
    pub fn transparent(self) -> Self {
        Self { appearance: Appearance::Transparent, ..self }
    }

    /// Makes it [`Appearance::Invisible`].
    pub fn invisible(self) -> Self {
        Self { appearance: Appearance::Invisible, ..self }
    }

    /// Marks it as something that characters climb while they are in its cell.
    pub fn climbable(self) -> Self {
        Self { climbable: true, ..self }
    }

    /// Marks it as something that never collapses, and holds up all that is joined to it.
    pub fn anchoring(self) -> Self {
        Self { anchoring: true, ..self }
    }

    /// Sets how well it stands up to explosions and impacts, from 0.001 to 10⁹. The default is 1.
    pub fn with_hardness(self, hardness: f32) -> Self {
        Self { hardness, ..self }
    }

    /// Sets its density in kg/m³, from 0.001 to 100,000. The default is 1,000.
    pub fn with_density(mut self, density: f32) -> Self {
        *self.fluid.as_mut().map_or(&mut self.density, |fluid| &mut fluid.density) = density;
        self
    }

    /// Gives it a friction from 0 to 100, and a restitution from 0 to 1.
    pub fn with_surface(self, friction: f32, restitution: f32) -> Self {
        Self { surface: Some((friction, restitution)), ..self }
    }

    /// Puts it in the collision groups `memberships`, and lets it meet the groups `filter`. Both default to all.
    pub fn with_groups(self, memberships: u32, filter: u32) -> Self {
        Self { groups: (memberships, filter), ..self }
    }

    /// Sets a fluid's [`drag`](Fluid::drag), from 0 to 1,000. [`Blocks::set`] refuses it on a solid block.
    pub fn with_drag(self, drag: f32) -> Self {
        Self { fluid: Some(Fluid { drag, ..self.fluid.unwrap_or_default() }), ..self }
    }

    /// Sets a fluid's [`fill`](Fluid::fill), from 0.001 to 1. [`Blocks::set`] refuses it on a solid block.
    pub fn with_fill(self, fill: f32) -> Self {
        Self { fluid: Some(Fluid { fill, ..self.fluid.unwrap_or_default() }), ..self }
    }

    /// The boxes that it is drawn as, and that it collides as unless it is passable. A fluid has the whole cell.
    pub fn shape(&self) -> &[(Vec3, Vec3)] {
        &self.boxes
    }

    /// Whether its shape is the whole cell.
    pub fn is_cube(&self) -> bool {
        self.boxes == [WHOLE_CELL]
    }

    /// Whether nothing collides with it. Air and fluids are passable.
    pub fn is_passable(&self) -> bool {
        self.passable
    }

    /// Whether it is [`climbable`](Self::climbable).
    pub fn is_climbable(&self) -> bool {
        self.climbable
    }

    /// Whether it is [`anchoring`](Self::anchoring).
    pub fn is_anchoring(&self) -> bool {
        self.anchoring
    }

    /// Its [hardness](Self::with_hardness).
    pub fn hardness(&self) -> f32 {
        self.hardness
    }

    /// How it is drawn.
    pub fn appearance(&self) -> Appearance {
        self.appearance
    }

    /// Its density in kg/m³.
    pub fn density(&self) -> f32 {
        self.fluid.map_or(self.density, |fluid| fluid.density)
    }

    /// Its friction and restitution, if it has its own.
    pub fn surface(&self) -> Option<(f32, f32)> {
        self.surface
    }

    /// The collision groups that it is in, and those that it meets.
    pub fn groups(&self) -> (u32, u32) {
        self.groups
    }

    /// What makes it a fluid, if it is one.
    pub fn as_fluid(&self) -> Option<&Fluid> {
        self.fluid.as_ref()
    }

    /// Whether the two give the same meshes.
    pub(crate) fn looks_like(&self, other: &Self) -> bool {
        (&self.boxes, self.appearance, self.fluid, self.passable)
            == (&other.boxes, other.appearance, other.fluid, other.passable)
    }

    /// Whether bodies meet the two alike.
    #[doc(hidden)]
    pub fn acts_like(&self, other: &Self) -> bool {
        *self
            == Self { appearance: self.appearance, hardness: self.hardness, anchoring: self.anchoring, ..other.clone() }
    }
}

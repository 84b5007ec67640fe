//! One tick's move of a character, as a pure function.

use esker_ecs::prelude::Entity;
use esker_voxel::WorldPos;
use esker_voxel::internal::setters;
use glam::Quat;

use super::physics_world::PhysicsWorld;
use crate::api::body::{PhysicsBody, PhysicsShape};
use crate::api::character::{CharacterController, CharacterState};
use crate::api::error::{InvalidValue, Problem, in_range, invalid, unit_rotation};
use crate::api::options::CollisionGroups;
use crate::backend::{BodyComponents, BodyDesc, Character};

/// A character as a value, for [`PhysicsWorld::move_character`]. The fields stand for the components of an entity.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mover {
    /// Its shape.
    pub shape: PhysicsShape,
    /// Where it is. [`Self::state`] holds the part below a millimetre.
    pub position: WorldPos,
    /// How it is turned.
    pub rotation: Quat,
    /// What its last move found.
    pub state: CharacterState,
    /// The entity that it stands for, whose body is therefore not in its way.
    pub entity: Option<Entity>,
    /// What it meets.
    pub groups: CollisionGroups,
    /// As [`GravityScale`](crate::GravityScale).
    pub gravity_scale: f32,
    /// As [`AlignWithGravity`](crate::gravity::AlignWithGravity).
    pub align_with_gravity: bool,
}

impl Mover {
    /// A character at rest, as an entity with no further components is.
    pub fn new(shape: PhysicsShape, position: WorldPos) -> Self {
        Self {
            shape,
            position,
            rotation: Quat::IDENTITY,
            state: CharacterState::default(),
            entity: None,
            groups: CollisionGroups::ALL,
            gravity_scale: 1.0,
            align_with_gravity: false,
        }
    }

    setters!(shape: PhysicsShape, position: WorldPos, rotation: Quat, state: CharacterState, entity: Some(Entity));
    setters!(groups: CollisionGroups, gravity_scale: f32, align_with_gravity: bool);
}

impl PhysicsWorld {
    /// The character after one tick of this input, in the world as it is now. Nothing is changed, and nothing is pushed.
    ///
    /// A tick moves characters with the same code. So replaying a character's inputs from its pose and state gives the
    /// positions that the ticks gave, as long as nothing round it moves.
    ///
    /// ```
    /// use esker_physics::{movement::Mover, prelude::*};
    ///
    /// let mut sim = Simulation::default();
    /// sim.edit(VoxelEdit::fill(VoxelPos::new(-8, -1, -8), VoxelPos::new(7, -1, 7), Voxel(1)));
    /// sim.sync();
    /// let mut mover = Mover::new(PhysicsShape::capsule(0.5, 0.4), WorldPos::from_meters(0.0, 0.91, 0.0));
    /// for _ in 0..60 {
    ///     mover = sim.physics().move_character(&mover, CharacterController::walking(Vec3::X * 0.01))?;
    /// }
    /// assert_eq!(mover.position, WorldPos::from_meters(0.01, 0.91, 0.0));
    /// # Ok::<(), InvalidValue>(())
    /// ```
    ///
    /// # Errors
    /// If a value would be refused on an entity.
    pub fn move_character(&self, mover: &Mover, input: CharacterController) -> Result<Mover, InvalidValue> {
        if !mover.position.is_valid() {
            return invalid("WorldPos", Problem::NotFinite);
        }
        let body = &PhysicsBody::kinematic(mover.shape.clone());
        let groups = mover.groups;
        let desc = BodyDesc::new(BodyComponents {
            body,
            extras: &[],
            groups,
            sensor: false,
            character: true,
            vehicle: None,
            volume: None,
        })?;
        let character = Character {
            position: mover.position,
            rotation: unit_rotation("Rotation", mover.rotation)?,
            controller: input.checked()?,
            state: mover.state.checked()?,
            gravity_scale: in_range("GravityScale", mover.gravity_scale, -1000.0, 1000.0)?,
            aligned: mover.align_with_gravity,
        };
        let Character { position, rotation, state, .. } =
            self.0.try_move(&desc, mover.entity.unwrap_or(Entity::PLACEHOLDER), character);
        Ok(Mover { position, rotation, state, ..mover.clone() })
    }
}

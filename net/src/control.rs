//! What an input may do to its player.

use esker_physics::blocks::BlockEdit;
use esker_physics::prelude::*;

use crate::stance::Stance;

/// A player, as the function that applies its inputs sees it.
///
/// The function runs on the server, which decides, and on the client, which predicts. The client runs it again for the
/// inputs that follow a correction, and then ignores its edits. An input comes from a stranger: clamp its numbers.
///
/// ```
/// use esker_net::{Control, Protocol};
/// use esker_physics::prelude::*;
///
/// fn walk_and_dig(&(wish, dig): &(Vec3, bool), control: &mut Control) {
///     control.controller.walk = wish.normalize_or_zero() * 5.0;
///     let others = HitFilter::default().excluding(control.player());
///     let below = control.physics().cast_ray(control.position(), Vec3::NEG_Y, 2.0, others);
///     if dig && let Some(voxel) = below.and_then(|hit| hit.voxel) {
///         control.edit(VoxelEdit::set(voxel.position, Voxel::AIR));
///     }
/// }
///
/// let protocol = Protocol::new("moles 1.0", walk_and_dig);
/// ```
pub struct Control<'a> {
    /// The character's controller, as the last input left it. It is ignored if the player has none, as is the rotation.
    pub controller: CharacterController,
    /// The character's rotation.
    pub rotation: Quat,
    world: &'a World,
    player: Entity,
    stance: Stance,
    edits: Vec<Edit>,
}

/// An edit, with the entity whose volume it is for, unless it is for the terrain.
pub(crate) type Edit = (Option<Entity>, BlockEdit);

impl<'a> Control<'a> {
    pub(crate) fn new(world: &'a World, player: Entity, stance: Stance, controller: CharacterController) -> Self {
        Self { controller, rotation: stance.rotation, world, player, stance, edits: Vec::new() }
    }

    pub(crate) fn finish(self) -> (CharacterController, Quat, Vec<Edit>) {
        (self.controller, self.rotation, self.edits)
    }

    /// The player's entity in [`Self::world`].
    pub fn player(&self) -> Entity {
        self.player
    }

    /// Where the player is. On a client, its `WorldPos` differs from this while a correction is smoothed.
    pub fn position(&self) -> WorldPos {
        self.stance.position
    }

    /// What the character's last move found.
    pub fn state(&self) -> CharacterState {
        self.stance.state
    }

    /// This side's world. A client has only what is replicated.
    pub fn world(&self) -> &'a World {
        self.world
    }

    /// This side's physics, for queries.
    pub fn physics(&self) -> &'a PhysicsWorld {
        self.world.resource()
    }

    /// Edits the terrain in this tick. A client shows the edit at once, and takes it back if the server does not make it.
    pub fn edit(&mut self, edit: impl Into<BlockEdit>) {
        self.edits.push((None, edit.into()));
    }

    /// The same for an entity's volume, in that volume's own cells. Only the server splits it.
    pub fn edit_volume(&mut self, entity: Entity, edit: impl Into<BlockEdit>) {
        self.edits.push((Some(entity), edit.into()));
    }
}

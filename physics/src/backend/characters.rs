//! Gives Rapier each awake character's move for the coming step.

use glam::Vec3;

use super::medium::Effort;
use super::walk::Walker;
use super::{Backend, id_in};
use crate::api::character::{CharacterController, CharacterState};
use crate::arena::Id;

impl Backend {
    /// In order.
    pub fn awake_characters(&self) -> Vec<Id> {
        let zones = self.zones.busy().map(|(_, zone)| zone).filter(|zone| zone.has_characters);
        let awake = zones.flat_map(|zone| zone.awake().map(|body| &zone.bodies[body]));
        let kinematic = awake.filter(|body| body.is_kinematic()).map(|body| id_in(body.user_data));
        let mut characters: Vec<Id> = kinematic.filter(|id| self.is_character(*id)).collect();
        characters.sort_unstable();
        characters
    }

    /// Moves a character for one tick, and pushes what is in its way. [`Self::list_colliders`] comes first.
    pub fn walk(&mut self, id: Id, controller: CharacterController, state: CharacterState) -> Option<CharacterState> {
        let Effort { controller, state, gravity } =
            self.through_medium(id, Effort { controller, state, gravity: self.pull(id).y });
        let stride = Walker::new(self, id, controller)?.stride(state, gravity);
        let body = self.body_mut(id)?;
        // Rounding in the casts must not keep a character that stands still awake.
        if stride.to.translation.distance_squared(body.translation()) > 1e-7 {
            body.set_position(stride.from, true);
            body.set_next_kinematic_position(stride.to);
        } else if controller.walk != Vec3::ZERO || !stride.state.grounded && gravity != 0.0 {
            body.wake_up(true);
        } else if body.is_moving() {
            // Rapier reuses the contacts of a pair that has moved little, so it may not know that the character landed.
            self.forget_contacts(id);
        }
        for (other, impulse) in stride.pushes {
            self.wake(other);
            self.note_strike(super::Touch::Solid, id, other);
            self.body_mut(other).into_iter().for_each(|body| body.apply_impulse(impulse, true));
        }
        Some(stride.state)
    }
}

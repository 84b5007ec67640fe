//! Forces that are worked out anew for each step: from gravity sources, fluids, wheels and the weight of characters.
//!
//! They stay on a body that falls asleep, so that one which is woken within a step does not drop.

use glam::Vec3;

use super::{Backend, BodyState};
use crate::arena::Id;

/// A body bears the forces of something up to this many times its own mass. More would fling it.
const MOST_BORNE: f32 = 100.0;

impl Backend {
    /// The loads given from now on replace those given so far.
    pub fn begin_loads(&mut self) {
        self.load_round = self.load_round.wrapping_add(1).max(1);
    }

    /// Adds to the forces on an awake body in the coming step.
    pub(super) fn load(&mut self, id: Id, force: Vec3, torque: Vec3) {
        if self.state(id) != Some(BodyState::Awake) {
            return;
        }
        self.in_use.loads = true;
        if self.objects[id].loaded_in != self.load_round {
            self.unload(id);
            self.objects[id].loaded_in = self.load_round;
        }
        if let Some(body) = self.body_mut(id) {
            body.add_force(force, false);
            body.add_torque(torque, false);
        }
    }

    /// Loads a body with a force from something of this mass that stands on it, at `lever` from its centre of mass.
    pub(super) fn bear(&mut self, id: Id, lever: Vec3, force: Vec3, mass: f32) {
        let force = force * (MOST_BORNE * self.recipe(id).desc.components().total_mass() / mass).min(1.0);
        self.load(id, force, lever.cross(force));
    }

    /// Takes their old loads off the awake bodies that got no new one.
    pub fn end_loads(&mut self) {
        if self.in_use.loads {
            let stale = self.awake_bodies().filter(|id| ![0, self.load_round].contains(&self.objects[*id].loaded_in));
            Vec::from_iter(stale).into_iter().for_each(|id| self.unload(id));
        }
    }

    fn unload(&mut self, id: Id) {
        self.objects[id].loaded_in = 0;
        let params = self.recipe(id).params;
        self.body_mut(id).into_iter().for_each(|body| params.apply_force(body));
    }
}

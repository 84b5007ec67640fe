//! Gives each awake body the lift and the drag of the fluid that it is in.
//!
//! Both are loads. On a body that is far lighter than the fluid they would overshoot, so it carries some of the fluid
//! along as added mass. The solver sees that too, which keeps the depth right under any cargo.

use esker_ecs::prelude::Entity;
use glam::Vec3;
use parry3d::mass_properties::MassProperties;

use super::immersion::Immersion;
use super::{Backend, BodyState, Touch};
use crate::api::fluids::Submerged;
use crate::arena::Id;

/// A body that floats freely may sleep once the forces on it balance to within this, in m/s².
const BALANCED: f32 = 0.02;
/// What a rounded position may be off by, in metres.
const ROUNDING: f32 = 0.001;

/// The forces on a body at rest where it is.
struct Lift {
    force: Vec3,
    torque: Vec3,
    /// How fast the force grows as the body sinks, in N/m.
    stiffness: f32,
}

impl Backend {
    /// Call it just before the step. `report` is given each awake body, and what it is in.
    pub fn float_bodies(&mut self, mut report: impl FnMut(Entity, Option<Submerged>)) {
        for id in Vec::from_iter(self.awake_bodies()) {
            let immersion = self.immersion(id);
            if immersion.is_some() || self.objects[id].wet {
                // A body that draws less than a step's fall would otherwise hop on the surface for ever.
                let felt = immersion.or_else(|| self.skim(id));
                self.float(id, felt.as_ref());
                self.objects[id].wet = felt.is_some();
            }
            report(self.owner(id), immersion.map(|immersion| self.describe(self.position(id), &immersion)));
        }
    }

    /// What a body is in, whatever its state. A static one is in nothing.
    pub fn submerged(&self, id: Id) -> Option<Submerged> {
        let immersion = self.immersion(id).filter(|_| self.state(id) != Some(BodyState::Static))?;
        Some(self.describe(self.position(id), &immersion))
    }

    /// Whether fluid holds the body up where it is, or would lift it if nothing held it down.
    pub(super) fn is_afloat(&self, id: Id) -> bool {
        if self.is_character(id) {
            return self.medium_holds(id);
        }
        // Rounding to millimetres can lift a very light body clear of the surface.
        let Some(immersion) = self.immersion(id).or_else(|| self.skim(id)) else { return false };
        let lift = self.lift(id, &immersion);
        if self.is_free(id) {
            // One that fell asleep by itself passes with room to spare, also after a save has rounded its position.
            self.is_balanced(id, &lift, 10.0)
        } else {
            (lift.force / self.recipe(id).desc.components().total_mass()).dot(-self.pull(id))
                >= 0.9 * self.pull(id).length_squared()
        }
    }

    /// Whether it touches nothing, and has no joint.
    pub(super) fn is_free(&self, id: Id) -> bool {
        self.contact_graph.partners(Touch::Solid, id).next().is_none() && self.joints.of(id).next().is_none()
    }

    fn lift(&self, id: Id, immersion: &Immersion) -> Lift {
        let (recipe, fluid) = (self.recipe(id), immersion.fluid);
        let up = -self.gravity_on(id);
        let center = self.body(id).map_or(Vec3::ZERO, |(_, body)| body.rotation() * recipe.desc.center_of_mass());
        Lift {
            force: up * fluid.volume,
            torque: (fluid.moment - center * fluid.volume).cross(up),
            stiffness: up.length() * fluid.waterline,
        }
    }

    fn is_balanced(&self, id: Id, lift: &Lift, leeway: f32) -> bool {
        let (recipe, free) =
            (self.recipe(id), |locks: [bool; 3], vector| Vec3::select(locks.into(), Vec3::ZERO, vector));
        let (mass, locks) = (recipe.desc.components().total_mass(), recipe.params.locks);
        let allowed = leeway * (BALANCED * mass + ROUNDING * lift.stiffness / 2.0);
        (self.pull(id) * mass + free(locks.translation, lift.force)).length() <= allowed
            && free(locks.rotation, lift.torque + recipe.params.force.torque).length() <= allowed * self.reach(id) / 4.0
    }

    fn float(&mut self, id: Id, immersion: Option<&Immersion>) {
        let Some((_, body)) = self.body(id).filter(|(_, body)| body.is_dynamic()) else { return };
        let (recipe, dt) = (self.recipe(id), self.params.dt);
        let (mut force, mut torque) = (Vec3::ZERO, Vec3::ZERO);
        let (own, mass) = (body.mass_properties().local_mprops, recipe.desc.components().total_mass());
        // The added mass has the body's own shape, so this does not depend on it.
        let gyration = own.principal_inertia() / own.mass();
        let (mut added, mut kept, mut restless) = (0.0, 1.0, false);
        if let Some(immersion) = immersion {
            let lift = self.lift(id, immersion);
            // Tipping is stiffer than sinking, where the waterline is further out than the mass.
            let leverage = (self.reach(id) * self.reach(id) / gyration.max_element()).max(3.0);
            let tipping = lift.stiffness * leverage + lift.force.length() / gyration.max_element().sqrt();
            added = (1.5 * dt * (immersion.drag + dt * tipping) - mass).max(0.0);

            // Fluid that it picks up was at rest, so the two share the body's momentum.
            kept = if added > 0.0 { (own.mass() / (mass + added)).min(1.0) } else { 1.0 };

            // The terms with `dt` stand for the change in lift during the step, and so keep it from gaining energy.
            let (frame, velocity) = (body.rotation() * own.principal_inertia_local_frame, body.linvel() * kept);
            let spin = frame * (gyration * (frame.inverse() * body.angvel() * kept));
            let bobbing = dt * lift.stiffness * (mass + added * leverage) / (mass + added);
            force += lift.force
                - self.gravity * recipe.params.gravity_scale * added
                - velocity * immersion.drag
                - Vec3::Y * velocity.y * bobbing;
            torque += lift.torque - spin * (immersion.drag + dt * tipping);
            // At the top of a slow bob it is still for long enough to be taken for asleep.
            restless = self.is_free(id) && !self.is_balanced(id, &lift, 1.0) && !body.is_sleeping();
        }
        let Some(body) = self.body_mut(id) else { return };
        if (own.mass() - (mass + added)).abs() > 1e-4 * own.mass() {
            let frame = own.principal_inertia_local_frame;
            let carried = MassProperties::with_principal_inertia_frame(own.local_com, added, gyration * added, frame);
            body.set_additional_mass_properties(carried, false);
        }
        body.set_linvel(body.linvel() * kept, false);
        body.set_angvel(body.angvel() * kept, false);
        if restless {
            body.wake_up(true);
        }
        self.load(id, force, torque);
    }
}

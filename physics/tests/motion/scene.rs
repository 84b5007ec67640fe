//! The people and the scenes that these tests share.

pub use esker_physics::gravity::*;
pub use esker_physics::joints::*;
pub use esker_physics::movement::*;
pub use esker_physics::vehicles::*;

pub use crate::rig::*;

/// Both are 1.8 m tall.
pub fn people() -> [PhysicsShape; 2] {
    [slab(0.3, 0.9, 0.3), capsule(0.5, 0.4)]
}

pub fn weighing(mass: f32, shape: PhysicsShape) -> PhysicsBody {
    PhysicsBody { mass, ..PhysicsBody::dynamic(shape) }
}

impl Rig {
    /// With its feet at this place.
    pub fn person(&mut self, shape: &PhysicsShape, [x, y, z]: [f64; 3], walk: Vec3) -> Entity {
        self.spawn([x, y + 0.91, z], (PhysicsBody::kinematic(shape.clone()), CharacterController::walking(walk)))
    }

    pub fn feet(&self, person: Entity) -> f64 {
        self.at(person).y - 0.91
    }

    pub fn state(&self, person: Entity) -> CharacterState {
        self.of(person)
    }

    pub fn steer(&mut self, person: Entity) -> Mut<'_, CharacterController> {
        self.edit_of(person)
    }

    pub fn refused(&mut self) -> Vec<&'static str> {
        self.errors.drain(..).map(|error| error.field).collect()
    }
}

/// Builds a scene, goes on from a save of it, and gives the simulation that resumed.
#[cfg(feature = "save")]
pub fn resumed(build: impl FnOnce(&mut Rig)) -> Rig {
    let folder = tempfile::tempdir().unwrap();
    let [mut first, mut second] = [Rig::empty(), Rig::empty()];
    first.open_save(SaveConfig::new(&folder)).unwrap();
    build(&mut first);
    first.close_save().unwrap();
    second.open_save(SaveConfig::new(&folder)).unwrap();
    second.abandon_save();
    second
}

#[cfg(feature = "save")]
pub fn only<C: Component>(rig: &Rig) -> Entity {
    let all: Vec<Entity> = rig.world().iter_component::<C>().map(|(entity, _)| entity).collect();
    assert_eq!(all.len(), 1);
    all[0]
}

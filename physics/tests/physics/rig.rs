//! A simulation that checks its promises in every tick, and the scenes that tests share.

use std::collections::BTreeSet;
use std::ops::{Deref, DerefMut};

pub use esker_physics::prelude::*;

pub struct Rig {
    sim: Simulation,
    collision_cursor: MessageCursor<CollisionEvent>,
    error_cursor: MessageCursor<PhysicsErrorEvent>,
    /// Every collision event and every error since they were last taken.
    pub collisions: Vec<CollisionEvent>,
    pub errors: Vec<PhysicsErrorEvent>,
    /// The collisions that have started and not ended.
    pub open: BTreeSet<([Entity; 2], bool)>,
    /// Positions are given and returned relative to this.
    pub base: VoxelPos,
}

impl Deref for Rig {
    type Target = Simulation;

    fn deref(&self) -> &Simulation {
        &self.sim
    }
}

impl DerefMut for Rig {
    fn deref_mut(&mut self) -> &mut Simulation {
        &mut self.sim
    }
}

pub fn cube(half: f32) -> PhysicsShape {
    PhysicsShape::Cuboid { half_extents: Vec3::splat(half) }
}

pub fn slab(x: f32, y: f32, z: f32) -> PhysicsShape {
    PhysicsShape::Cuboid { half_extents: Vec3::new(x, y, z) }
}

pub fn ball(radius: f32) -> PhysicsShape {
    PhysicsShape::Sphere { radius }
}

pub fn capsule(half_height: f32, radius: f32) -> PhysicsShape {
    PhysicsShape::Capsule { half_height, radius }
}

pub fn chest() -> PhysicsBody {
    PhysicsBody::dynamic(cube(0.4))
}

pub fn slippery(shape: PhysicsShape) -> PhysicsBody {
    PhysicsBody { friction: 0.0, ..PhysicsBody::dynamic(shape) }
}

pub fn moving(x: f32, y: f32, z: f32) -> Velocity {
    Velocity::linear(Vec3::new(x, y, z))
}

#[track_caller]
pub fn assert_near(value: impl Into<f64>, expected: f64, tolerance: f64) {
    let value = value.into();
    assert!((value - expected).abs() <= tolerance, "{value} is not within {tolerance} of {expected}");
}

impl Rig {
    pub fn empty() -> Self {
        let mut sim = Simulation::default();
        sim.world_mut().resource_mut::<VoxelSettings>().meshing = false;
        Self {
            collision_cursor: sim.world_mut().message_cursor(),
            error_cursor: sim.world_mut().message_cursor(),
            sim,
            collisions: Vec::new(),
            errors: Vec::new(),
            open: BTreeSet::new(),
            base: VoxelPos::new(0, 0, 0),
        }
    }

    /// A floor 80 m square and two voxels thick, whose top is at y = 0.
    pub fn floor() -> Self {
        let mut rig = Self::empty();
        rig.fill([-40, -2, -40], [39, -1, 39], 1);
        rig
    }

    pub fn weightless() -> Self {
        let mut rig = Self::empty();
        rig.settings().set_gravity(Vec3::ZERO).unwrap();
        rig
    }

    pub fn settings(&mut self) -> Mut<'_, PhysicsSettings> {
        self.sim.world_mut().resource_mut()
    }

    pub fn cell(&self, [x, y, z]: [i64; 3]) -> VoxelPos {
        VoxelPos::new(self.base.x + x, self.base.y + y, self.base.z + z)
    }

    pub fn point(&self, at: [f64; 3]) -> WorldPos {
        self.base.corner().offset_by(DVec3::from_array(at))
    }

    pub fn fill(&mut self, from: [i64; 3], to: [i64; 3], material: u16) {
        let edit = VoxelEdit::fill(self.cell(from), self.cell(to), Voxel(material));
        self.edit(edit);
    }

    pub fn set(&mut self, at: [i64; 3], material: u16) {
        self.fill(at, at, material);
    }

    pub fn spawn(&mut self, at: [f64; 3], bundle: impl Bundle) -> Entity {
        let at = self.point(at);
        self.sim.world_mut().spawn((at, bundle)).id()
    }

    /// Chests on top of each other, the lowest first.
    pub fn stack(&mut self, [x, y, z]: [f64; 3], height: u32) -> Vec<Entity> {
        (0..height).map(|level| self.spawn([x, y + 0.4 + 0.8 * f64::from(level), z], chest())).collect()
    }

    pub fn insert(&mut self, entity: Entity, bundle: impl Bundle) {
        self.sim.world_mut().entity_mut(entity).insert(bundle);
    }

    pub fn remove<C: Component>(&mut self, entity: Entity) {
        self.sim.world_mut().entity_mut(entity).remove::<C>();
    }

    pub fn despawn(&mut self, entity: Entity) {
        self.sim.world_mut().despawn(entity);
    }

    pub fn teleport(&mut self, entity: Entity, to: [f64; 3]) {
        let to = self.point(to);
        *self.edit_of::<WorldPos>(entity) = to;
    }

    #[track_caller]
    pub fn of<C: Component + Clone>(&self, entity: Entity) -> C {
        self.world().get::<C>(entity).unwrap_or_else(|| panic!("no {}", std::any::type_name::<C>())).clone()
    }

    #[track_caller]
    pub fn edit_of<C: Component>(&mut self, entity: Entity) -> Mut<'_, C> {
        self.sim.world_mut().get_mut(entity).unwrap()
    }

    pub fn has<C: Component>(&self, entity: Entity) -> bool {
        self.world().get::<C>(entity).is_some()
    }

    #[track_caller]
    pub fn at(&self, entity: Entity) -> DVec3 {
        self.of::<WorldPos>(entity).offset_from(self.base.corner()).unwrap()
    }

    pub fn chunk(&self, cell: [i64; 3]) -> Entity {
        self.world().resource::<ChunkIndex>().get(self.cell(cell).chunk()).unwrap()
    }

    pub fn counts(&self) -> (usize, usize) {
        (self.physics().body_count(), self.physics().collider_count())
    }

    pub fn touching(&self, a: Entity, b: Entity) -> bool {
        self.open.iter().any(|(pair, _)| *pair == [a, b] || *pair == [b, a])
    }

    /// One tick, with every start and end matched up but no audit.
    #[track_caller]
    pub fn step(&mut self) {
        self.sim.tick();
        self.errors.extend(self.error_cursor.read(self.sim.world()));
        for event in self.collision_cursor.read(self.sim.world()) {
            let key = (event.entities, event.sensor);
            assert!(if event.started { self.open.insert(key) } else { self.open.remove(&key) }, "unmatched {event:?}");
            self.collisions.push(*event);
        }
    }

    /// Ticks, auditing after the first and the last.
    #[track_caller]
    pub fn run(&mut self, ticks: u32) {
        for tick in 1..=ticks {
            self.step();
            if tick == 1 || tick == ticks {
                let report = self.audit();
                assert!(report.is_clean(), "tick {}: {report}", self.tick_count());
            }
        }
    }

    /// Ticks until everything sleeps, and forgets the collisions so far.
    #[track_caller]
    pub fn settle(&mut self) {
        self.run(1);
        for _ in 0..1200 {
            if self.stats().bodies_awake == 0 {
                return self.collisions.clear();
            }
            self.step();
        }
        panic!("{} bodies never fell asleep", self.stats().bodies_awake);
    }

    /// The same, and on until the sleepers are parked if parking is on.
    #[track_caller]
    pub fn settle_long(&mut self) {
        self.settle();
        self.run(300);
    }
}

/// Runs a test on sleepers that are still in Rapier, and on parked ones.
pub fn parked_or_not(test: impl Fn(Rig)) {
    for parking in [false, true] {
        let mut rig = Rig::floor();
        rig.settings().set_parking(parking);
        test(rig);
    }
}

/// SplitMix64.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % bound as u64) as usize
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.below(1 << 20) as f32 / (1 << 20) as f32
    }

    pub fn vector(&mut self, size: f32) -> Vec3 {
        Vec3::from_array([(); 3].map(|()| self.between(-size, size)))
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

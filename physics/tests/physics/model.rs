//! Plays random operations, and checks the lockstep after every tick.
//!
//! The game here is hostile: it forges handles and writes nonsense, and the audit judges it. That in `world` is a
//! plausible one with every feature at once, and `oracles` judges it. `ESKER_OPERATIONS` sets how many operations each
//! plays, a thousand for each seed, and `ESKER_SEED` plays one seed alone.

#[cfg(feature = "save")]
mod oracles;
#[cfg(feature = "save")]
mod world;

use esker_physics::gravity::{AlignWithGravity, GravitySource};
use esker_physics::vehicles::{Vehicle, VehicleControls, Wheel};
use esker_physics::volumes::{Collapse, Debris, DebrisLimits, Explosion, Explosions, ImpactDamage, VoxelVolume};
use rayon::prelude::*;

use crate::rig::*;

const PER_SEED: usize = 1000;

/// Where things happen: at zero, at the edge of its island, and far away.
const SITES: [i64; 4] = [0, 0, 520, 1_000_000_000];

struct Game {
    rig: Rig,
    dice: Dice,
    entities: Vec<Entity>,
    anchors: Vec<Entity>,
}

impl Game {
    /// Mostly `good`, and now and then something that must be refused.
    fn number(&mut self, good: f32) -> f32 {
        if self.dice.below(25) == 0 { self.dice.pick(&[f32::NAN, f32::INFINITY, -1.0, 0.0, 1e30]) } else { good }
    }

    fn vector(&mut self, size: f32) -> Vec3 {
        let vector = self.dice.vector(size);
        vector.with_x(self.number(vector.x))
    }

    fn cell(&mut self) -> VoxelPos {
        let near = self.dice.vector(4.0).as_i64vec3();
        VoxelPos::new(self.dice.pick(&SITES) + near.x, near.y, near.z)
    }

    fn position(&mut self) -> WorldPos {
        let (cell, rise) = (self.cell(), self.number(3.0));
        cell.center().offset_by(DVec3::Y * f64::from(rise))
    }

    fn shape(&mut self) -> PhysicsShape {
        let size = self.dice.between(0.1, 0.9);
        match self.dice.below(8) {
            6 | 7 => PhysicsShape::Voxels,
            4 => PhysicsShape::cylinder(self.number(size), 0.4),
            5 => PhysicsShape::cone(0.4, self.number(size)),
            0 => cube(self.number(size)),
            1 => ball(self.number(size)),
            2 => capsule(self.number(size), 0.3),
            _ => PhysicsShape::ConvexHull { points: (0..self.dice.below(9)).map(|_| self.vector(1.0)).collect() },
        }
    }

    fn body(&mut self) -> PhysicsBody {
        use PhysicsBodyType::*;
        let body_type =
            self.dice.pick(&[Dynamic, Dynamic, Dynamic, Static, KinematicPositionBased, KinematicVelocityBased]);
        PhysicsBody {
            body_type,
            shape: self.shape(),
            mass: self.number(2.0),
            friction: self.number(0.6),
            restitution: self.number(0.1),
        }
    }

    fn volume(&mut self) -> VoxelVolume {
        let (size, side) = (self.number(0.3), self.dice.below(5) as u32);
        VoxelVolume::from_fn(size, UVec3::splat(side), |_| Voxel(self.dice.below(3) as u16))
    }

    /// Edits a volume, sets off an explosion, or turns collapse on or off.
    fn destroy(&mut self, entity: Entity) {
        let (cell, radius) = (VoxelPos::default() + self.dice.vector(3.0).as_ivec3(), self.number(1.5));
        let (explosion, material) = (Explosion::new(self.position(), radius), Voxel(self.dice.below(2) as u16));
        let world = self.rig.world_mut();
        world.insert_resource(DebrisLimits::default().with_max_pieces(8));
        match self.dice.below(8) {
            0 => world.insert_resource(Collapse::default().with_steps_per_tick(2)),
            1 => _ = world.remove_resource::<Collapse>(),
            2 | 3 => _ = world.resource_mut::<Explosions>().push(explosion),
            _ => world.resource_mut::<VoxelEdits>().push_to(entity, VoxelEdit::sphere(cell, radius, material)),
        }
    }

    fn someone(&mut self) -> Entity {
        self.entities.retain(|entity| self.rig.world().contains(*entity));
        if self.entities.is_empty() {
            self.spawn();
        }
        self.dice.pick(&self.entities)
    }

    fn spawn(&mut self) {
        let bundle = (self.position(), self.body(), self.volume());
        self.entities.push(self.rig.world_mut().spawn(bundle).id());
    }

    /// Inserts the component, overwrites it in place, or removes it.
    fn toggle<C: Component>(&mut self, entity: Entity, value: C) {
        match self.dice.below(3) {
            0 => self.rig.remove::<C>(entity),
            1 if self.rig.has::<C>(entity) => *self.rig.edit_of(entity) = value,
            _ => self.rig.insert(entity, value),
        }
    }

    fn forge<C: Component + Copy>(&mut self, entity: Entity, victim: Entity) {
        match self.rig.world().get::<C>(victim).copied() {
            Some(handle) => self.toggle(entity, handle),
            None => self.rig.remove::<C>(entity),
        }
    }

    fn edit_component(&mut self) {
        let (entity, other) = (self.someone(), self.someone());
        macro_rules! one_of {
            ($($value:expr),*) => {{
                let choices: &[fn(&mut Game, Entity)] = &[$(|game, entity| {
                    let make: fn(&mut Game) -> _ = $value;
                    let value = make(game);
                    game.toggle(entity, value);
                }),*];
                self.dice.pick(choices)(self, entity)
            }};
        }
        match self.dice.below(18) {
            0 => self.forge::<RigidBodyHandle>(entity, other),
            1 => self.forge::<ColliderHandle>(entity, other),
            2 => self.forge::<JointHandle>(entity, other),
            3 => self.rig.remove::<Frozen>(entity),
            4 | 5 => self.destroy(entity),
            _ => one_of!(
                |game| game.position(),
                |game| game.body(),
                |game| game.volume(),
                |game| ImpactDamage::new(game.number(3.0), game.number(0.6)),
                |game| Rotation(Quat::from_scaled_axis(game.vector(2.0))),
                |game| Velocity { linear: game.vector(8.0), angular: game.vector(3.0) },
                |game| ExternalImpulse::linear(game.vector(9.0)),
                |game| ExternalForce::linear(game.vector(5.0)),
                |game| Damping { linear: game.number(3.0), angular: 3.0 },
                |game| GravityScale(game.number(0.5)),
                |game| CollisionGroups::new(game.dice.below(4) as u32, game.dice.below(4) as u32),
                |game| ExtraColliders(vec![
                    ExtraCollider::new(game.shape(), game.vector(1.0)),
                    ExtraCollider::sensor(ball(1.5), Vec3::ZERO)
                ]),
                |game| CharacterController::walking(game.vector(4.0)),
                |game| CharacterController::walking(game.vector(4.0))
                    .with_mass(game.number(70.0))
                    .with_stops_at_ledges(true),
                |game| GravitySource::radial(game.number(5.0), game.number(9.0)),
                |game| Vehicle::new(
                    (0..3).map(|_| Wheel::new(game.vector(1.0), game.number(0.3)).with_drive_force(3.0))
                ),
                |game| VehicleControls::default().with_throttle(game.number(0.5)),
                |_| AlignWithGravity,
                |_| LockedAxes::ROTATION,
                |_| PreviousPose::default(),
                |_| Sensor,
                |_| Projectile,
                |_| NeverSleep,
                |_| Sleeping,
                |_| Sleeping
            ),
        }
    }

    fn join(&mut self) {
        let (axis, length) = (self.vector(1.0), self.number(3.0));
        let spring = JointKind::Spring { rest_length: length, stiffness: 20.0, damping: 2.0 };
        let kind = self.dice.pick(&[
            JointKind::Fixed,
            JointKind::Revolute { axis },
            JointKind::Prismatic { axis },
            JointKind::Spherical,
            JointKind::Rope { length },
            spring,
        ]);
        let mut joint = Joint::new(self.someone(), self.someone(), kind).with_anchors(self.vector(1.0), Vec3::ZERO);
        joint.motor = (self.dice.below(4) == 0).then(|| Motor::velocity(self.number(1.0)));
        joint.limits = (self.dice.below(6) == 0).then(|| [-4.0, self.number(5.0)]);
        joint.break_force = (self.dice.below(4) == 0).then(|| self.number(200.0));
        let owner = self.someone();
        self.toggle(owner, joint);
    }

    fn change_terrain(&mut self) {
        let (at, material) = (self.cell(), Voxel(self.dice.below(3) as u16));
        let chunk = self
            .rig
            .world()
            .resource::<ChunkIndex>()
            .get(at.chunk())
            .filter(|chunk| self.rig.has::<ChunkVoxelData>(*chunk));
        let radius = self.number(2.0);
        let world = self.rig.world_mut();
        match (self.dice.below(12), chunk) {
            (0, _) => world.resource_mut::<VoxelEdits>().unload_chunk(at.chunk()),
            (1, _) => {
                let corner = |cell: UVec3| !(4..28).contains(&cell.x) && !(4..28).contains(&cell.z);
                world.resource_mut::<VoxelEdits>().insert_chunk(
                    at.chunk(),
                    ChunkVoxelData::from_fn(|cell| Voxel(u16::from(cell.y == 30 && corner(cell)))),
                );
            }
            (2, Some(chunk)) => self.rig.despawn(chunk),
            (3, Some(chunk)) => self.rig.remove::<ChunkCollider>(chunk),
            (4, Some(chunk)) => _ = self.rig.edit_of::<ChunkVoxelData>(chunk).set(at.local(), material),
            (5 | 6, _) => self.rig.edit(VoxelEdit::sphere(at, radius, material)),
            (7 | 8, _) => self.rig.edit(VoxelEdit::fill(
                VoxelPos::new(at.x - 9, -3, -9),
                VoxelPos::new(at.x + 9, -3, 9),
                Voxel(1),
            )),
            _ => self.rig.edit(VoxelEdit::set(at, material)),
        }
    }

    fn change_map(&mut self) {
        let pad = |_| ChunkVoxelData::from_fn(|cell| Voxel(u16::from(cell.y == 29 && cell.x < 8 && cell.z < 8)));
        match self.dice.below(3) {
            0 => self.rig.world_mut().trigger(UnloadPrimaryMap),
            1 => self.rig.world_mut().trigger(ReloadPrimaryMap),
            _ => self.rig.world_mut().trigger(LoadPrimaryMap::generated(
                "pad",
                ChunkCoord::new(0, -1, 0),
                ChunkCoord::new(1, -1, 0),
                pad,
            )),
        }
    }

    fn change_source(&mut self) {
        let ledge = |cell: UVec3| Voxel(u16::from(cell.y == 28 && cell.x < 12 && cell.z < 12));
        let ledges = [-1, 0, 1, 16].map(|x| (ChunkCoord::new(x, -1, 0), ChunkVoxelData::from_fn(ledge)));
        let mut streaming = self.rig.world_mut().resource_mut::<Streaming>();
        streaming.set_in_step(true);
        match self.dice.below(2) {
            0 => streaming.clear_source(),
            _ => streaming.set_source(MapData::from_chunks(ledges)),
        }
    }

    fn move_islands(&mut self) {
        let x = self.dice.pick(&[0.0, 0.0, 5.0, -12.0, 100.0, 600.0, 1400.0, 1e9, f64::NAN]);
        let anchor = self.dice.pick(&self.anchors);
        self.rig.insert(anchor, WorldPos::from_meters(x, 0.0, 0.0));
        self.toggle(anchor, Anchor);
    }

    fn operate(&mut self) {
        match self.dice.below(40) {
            0..=6 if self.entities.len() < 40 => self.spawn(),
            0..=7 => {
                let victim = self.someone();
                self.rig.despawn(victim);
            }
            8 => {
                let (child, parent) = (self.someone(), self.someone());
                // Parents are older than their children, so there are no cycles.
                if self.entities.iter().position(|e| *e == parent) < self.entities.iter().position(|e| *e == child) {
                    self.rig.insert(child, ChildOf(parent));
                }
            }
            9..=12 => self.join(),
            13..=18 => self.change_terrain(),
            19 if self.dice.below(4) == 0 => self.change_source(),
            19 => self.change_map(),
            20 | 21 => self.move_islands(),
            22 => self.rig.sync(),
            _ => self.edit_component(),
        }
    }

    /// Beyond the audit: the counts, the markers and the open collisions agree with the entities.
    fn check(&mut self) {
        self.rig.run(1);
        let pieces = self.rig.world().iter_component::<Debris>().map(|(piece, _)| piece);
        self.entities.extend(Vec::from_iter(pieces.filter(|piece| !self.entities.contains(piece))));
        self.rig.collisions.clear();
        self.rig.errors.clear();
        let rig = &self.rig;
        let count = |has: fn(&Rig, Entity) -> bool| self.entities.iter().filter(|entity| has(rig, **entity)).count();
        assert_eq!(rig.physics().joint_count(), count(Rig::has::<JointHandle>));
        assert_eq!(rig.physics().body_count(), count(Rig::has::<RigidBodyHandle>));
        assert_eq!(rig.stats().bodies_frozen, count(Rig::has::<Frozen>));
        assert!(
            rig.open
                .iter()
                .flat_map(|(pair, _)| pair)
                .all(|side| rig.has::<RigidBodyHandle>(*side) || rig.has::<ChunkCollider>(*side))
        );
        for &entity in &self.entities {
            if rig.has::<RigidBodyHandle>(entity) {
                assert!(rig.of::<Velocity>(entity).linear.is_finite() && rig.of::<Rotation>(entity).0.is_finite());
                assert!(!rig.has::<Sleeping>(entity) || rig.of::<Velocity>(entity) == Velocity::ZERO);
            }
            assert!(
                rig.world()
                    .get::<Joint>(entity)
                    .is_none_or(|joint| joint.bodies.iter().all(|body| rig.world().contains(*body)))
            );
        }
    }
}

fn play(seed: u64) {
    let mut rig = Rig::empty();
    let anchors = (0..3).map(|_| rig.spawn([0.0; 3], StreamingRange(20.0))).collect();
    let mut game = Game { rig, dice: Dice(seed), entities: Vec::new(), anchors };
    for _ in 0..PER_SEED {
        game.operate();
        match game.dice.below(200) {
            0 => {
                // Long enough for bodies to fall asleep and be parked.
                (0..200).for_each(|_| game.rig.step());
                game.check();
            }
            1..=70 => game.check(),
            _ => {}
        }
    }
    game.rig.world_mut().insert_resource(DebrisLimits::default().with_max_pieces(0));
    game.entities.iter().for_each(|entity| game.rig.despawn(*entity));
    game.rig.world_mut().trigger(UnloadPrimaryMap);
    game.rig.world_mut().resource_mut::<Streaming>().clear_source();
    game.rig.run(1);
    game.rig
        .world()
        .resource::<ChunkIndex>()
        .iter()
        .collect::<Vec<_>>()
        .into_iter()
        .for_each(|(_, chunk)| game.rig.despawn(chunk));
    game.check();
    assert_eq!((game.rig.counts(), game.rig.open.len()), ((0, 0), 0));
}

/// `rare` are seeds that reach a case which the first few do not.
fn play_seeds(by_default: u64, rare: &[u64], play: fn(u64)) {
    let setting = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("the setting is a number"));
    let count = setting("ESKER_OPERATIONS").unwrap_or(by_default) / PER_SEED as u64;
    let all = (0..count).chain(rare.iter().copied().filter(|seed| *seed >= count));
    let seeds = setting("ESKER_SEED").map_or_else(|| all.collect(), |seed| vec![seed]);
    let on_one_thread = |seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(1).thread_name(move |_| format!("seed {seed}"));
        pool.build().unwrap().install(|| play(seed))
    };
    let fails = |seed: &u64| std::panic::catch_unwind(|| on_one_thread(*seed)).is_err();
    let failed: Vec<u64> = seeds.into_par_iter().filter(fails).collect();
    assert!(failed.is_empty(), "these seeds fail: {failed:?}");
}

#[test]
fn random_operations_leave_the_stores_in_step_after_every_tick() {
    play_seeds(20_000, &[167, 195], play);
}

#[test]
#[cfg(feature = "save")]
fn a_game_with_every_feature_at_once_agrees_with_plain_oracles() {
    play_seeds(6000, &[19, 69], |seed| world::play(seed, PER_SEED));
}

//! Plays a game with every feature at once, and judges it by the oracles.

use std::collections::BTreeMap;

use esker_physics::gravity::GravitySource;
use esker_physics::paging::NeverPage;
use esker_physics::vehicles::{Vehicle, VehicleControls, Wheel};
use serde::{Deserialize, Serialize};

use super::oracles::{self, PlainMap, Seen, cells};
use crate::rig::*;

/// The chunk that the map covers. The source gives the others.
const PAD: ChunkCoord = ChunkCoord::new(0, -1, 0);

fn generated([x, y, z]: [i64; 3]) -> bool {
    (-64..128).contains(&x) && (-32..32).contains(&z) && (-12..0).contains(&y) && (y < -1 || x.rem_euclid(16) < 13)
}

fn generate(chunk: ChunkCoord) -> ChunkVoxelData {
    ChunkVoxelData::from_fn(|cell| {
        let at = chunk.voxel(cell);
        Voxel(u16::from(generated([at.x, at.y, at.z])))
    })
}

/// Names an entity across saves.
#[derive(Component, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Tag(usize);

/// What the test believes. It is wound back with a snapshot, and outlasts a resume.
#[derive(Clone)]
struct Model {
    map: PlainMap,
    /// The last good body of each entity.
    bodies: BTreeMap<Tag, PhysicsBody>,
    anchors: [DVec3; 2],
}

struct Game {
    rig: Rig,
    dice: Dice,
    model: Model,
    tags: usize,
    source: MapData,
    snapshot: Option<(Snapshot, Model)>,
    folder: tempfile::TempDir,
}

impl Game {
    fn open(source: &MapData, folder: &tempfile::TempDir) -> Rig {
        let mut rig = Rig::empty();
        rig.snapshot_component::<Tag>();
        let world = rig.world_mut();
        world.resource_mut::<PhysicsIsland>().set_radius(24.0).unwrap();
        world.resource_mut::<Streaming>().set_source(source.clone());
        world.resource_mut::<Streaming>().set_in_step(true);
        world.trigger(LoadPrimaryMap::generated("pad", PAD, PAD, generate));
        rig.open_save(SaveConfig::new(folder).every(50).page_entities().component::<Tag>("Tag")).unwrap();
        rig
    }

    fn new(seed: u64) -> Self {
        let chunks = cells([-2, -1, -1], [3, -1, 0]).map(|[x, y, z]| ChunkCoord::new(x, y, z));
        let source = MapData::from_chunks(chunks.map(|chunk| (chunk, generate(chunk))));
        let folder = tempfile::tempdir().unwrap();
        let mut rig = Self::open(&source, &folder);
        for (tag, range) in [(0, 64.0), (1, 8.0)] {
            rig.spawn([0.0; 3], (Anchor, StreamingRange(range), Tag(tag)));
        }
        let map = PlainMap { generated, edits: BTreeMap::new() };
        let model = Model { map, bodies: BTreeMap::new(), anchors: [DVec3::ZERO; 2] };
        Self { rig, dice: Dice(seed), model, tags: 2, source, snapshot: None, folder }
    }

    fn entity(&self, tag: Tag) -> Entity {
        let mut tagged = self.rig.world().iter_component::<Tag>().filter(|(_, other)| **other == tag);
        let entity = tagged.next().unwrap_or_else(|| panic!("entity {} was lost", tag.0)).0;
        assert!(tagged.next().is_none(), "entity {} was doubled", tag.0);
        entity
    }

    fn someone(&mut self) -> (Tag, Entity) {
        if self.model.bodies.is_empty() {
            self.spawn();
        }
        let tag = self.dice.pick(&Vec::from_iter(self.model.bodies.keys().copied()));
        (tag, self.entity(tag))
    }

    /// Above the ground, and often above another body.
    fn place(&mut self) -> [f64; 3] {
        let x = self.dice.pick(&[2.0, 20.0, 24.0, 38.0, 41.0]) + self.dice.between(-1.5, 1.5);
        [x, self.dice.between(1.0, 5.0), self.dice.between(-1.0, 1.0)].map(f64::from)
    }

    fn add(&mut self, at: [f64; 3], body: PhysicsBody) -> Entity {
        self.tags += 1;
        self.model.bodies.insert(Tag(self.tags), body.clone());
        let entity = self.rig.spawn(at, (body, Tag(self.tags), NeverPage, Damping { linear: 0.1, angular: 2.0 }));
        // Until it has been taken in, it has no last good values to fall back on.
        self.rig.sync();
        entity
    }

    fn spawn(&mut self) {
        let at = self.place();
        let deck = slab(3.0, 0.3, 1.5);
        match self.dice.below(9) {
            4 => {
                let cart = self.add(at, PhysicsBody { mass: 10.0, ..PhysicsBody::dynamic(slab(0.6, 0.2, 0.8)) });
                let wheel =
                    |(x, z)| Wheel::new(Vec3::new(x, -0.1, z), 0.2).with_drive_force(5.0).with_max_steer(-z / 2.0);
                self.rig.insert(cart, Vehicle::new([(-0.5, -0.6), (0.5, -0.6), (-0.5, 0.6), (0.5, 0.6)].map(wheel)));
            }
            0 => _ = self.add(at, PhysicsBody { mass: 20.0, ..PhysicsBody::dynamic(deck) }),
            1 => _ = self.add(at, PhysicsBody::fixed(slab(1.0, 0.2, 1.0))),
            2 => _ = self.add(at, PhysicsBody::kinematic(slab(1.5, 0.2, 1.0))),
            3 => {
                let shape = self.dice.pick(&[capsule(0.5, 0.4), slab(0.3, 0.9, 0.3)]);
                let person = self.add(at, PhysicsBody::kinematic(shape));
                let mut controller = CharacterController::default().with_stops_at_ledges(self.dice.below(2) == 0);
                controller.mass = self.dice.pick(&[None, Some(5.0)]);
                self.rig.insert(person, controller);
                // A refused write in the same tick would keep it from becoming a character.
                self.rig.sync();
            }
            _ => {
                let shape = self.dice.pick(&[cube(0.4), cube(0.4), ball(0.4)]);
                self.add(at, PhysicsBody::dynamic(shape));
            }
        }
    }

    fn write(&mut self) {
        let (tag, entity) = self.someone();
        if !self.rig.has::<RigidBodyHandle>(entity) && !self.rig.has::<Frozen>(entity) {
            // It has just been resumed, and has no last good values yet.
            self.rig.sync();
        }
        match self.dice.below(9) {
            0 => {
                let to = self.place();
                self.rig.teleport(entity, to);
            }
            1 => self.rig.insert(entity, ExternalImpulse::linear(self.dice.vector(4.0))),
            2 => self.rig.insert(entity, ExternalForce::linear(self.dice.vector(2.0))),
            3 => self.rig.remove::<ExternalForce>(entity),
            4 => self.rig.insert(entity, self.model.bodies[&tag].clone()),
            5 => self.rig.edit_of::<PhysicsBody>(entity).friction = -1.0,
            6 => self.rig.insert(entity, GravityScale(self.dice.pick(&[f32::NAN, 1.0]))),
            7 => {
                self.rig.sync();
                let before: WorldPos = self.rig.of(entity);
                self.rig.insert(entity, (WorldPos::from_meters(f64::NAN, 0.0, 0.0), moving(1e9, 0.0, 0.0)));
                if self.dice.below(4) == 0 {
                    self.resume();
                }
                self.rig.sync();
                let now = self.rig.at(self.entity(tag));
                assert!(now.distance(before.to_meters()) < 0.005, "a refused position was not put back");
            }
            _ if self.rig.has::<CharacterController>(entity) => {
                let walk = self.dice.vector(2.0) * self.dice.below(2) as f32;
                self.rig.edit_of::<CharacterController>(entity).walk = walk;
            }
            _ if self.rig.has::<Vehicle>(entity) => {
                let [throttle, steering, brake] = [(); 3].map(|()| self.dice.pick(&[0.0, 0.0, 1.0]));
                let controls = VehicleControls::default().with_throttle(throttle).with_steering(steering);
                self.rig.insert(entity, controls.with_brake(brake));
            }
            // It pushes sideways, so whatever sleeps still needs something to rest on.
            _ if self.dice.below(2) == 0 => self.rig.insert(entity, GravitySource::uniform(Vec3::X, Vec3::splat(3.0))),
            _ => self.rig.remove::<GravitySource>(entity),
        }
    }

    fn join(&mut self) {
        let ((_, first), (_, second)) = (self.someone(), self.someone());
        let length = self.rig.at(first).distance(self.rig.at(second)) as f32;
        if first == second || length > 8.0 || self.rig.has::<Joint>(first) {
            self.rig.remove::<Joint>(first);
        } else {
            let spring = JointKind::Spring { rest_length: length, stiffness: 30.0, damping: 10.0 };
            let kind = self.dice.pick(&[JointKind::Rope { length: length + 0.1 }, spring]);
            let strength = self.dice.pick(&[15.0, 1e6]);
            self.rig.insert(first, Joint::new(first, second, kind).with_break_force(strength));
        }
    }

    fn dig_or_build(&mut self) {
        let from = [self.place()[0] as i64 - 1, self.dice.below(4) as i64 - 3, self.dice.below(3) as i64 - 2];
        let to = from.map(|along| along + self.dice.below(3) as i64);
        let solid = self.dice.below(3) == 0;
        self.rig.fill(from, to, u16::from(solid));
        self.model.map.edits.extend(cells(from, to).map(|cell| (cell, solid)));
    }

    fn reload_map(&mut self) {
        self.rig.sync();
        self.rig.world_mut().trigger(ReloadPrimaryMap);
        self.rig.sync();
        // A chunk that an edit made in the sky belongs to the map too.
        self.model.map.edits.retain(|&[x, y, z], _| y < 0 && VoxelPos::new(x, y, z).chunk() != PAD);
    }

    fn move_anchor(&mut self) {
        let index = self.dice.below(2);
        let step = self.model.anchors[index].x + f64::from(self.dice.between(-9.0, 9.0));
        let x = self.dice.pick(&[step, step, step, -18.0, 0.0, 20.0, 62.0, 80.0, 130.0, 400.0, 1e9]);
        self.model.anchors[index].x = x;
        self.rig.teleport(self.entity(Tag(index)), [x, 0.0, 0.0]);
    }

    fn resume(&mut self) {
        self.rig.close_save().unwrap();
        (self.rig, self.snapshot) = (Self::open(&self.source, &self.folder), None);
    }

    /// Everyone leaves for long enough that the bodies and the ground are paged out, and comes back.
    fn go_away(&mut self) {
        let [bodies, anchors] = [Vec::from_iter(self.model.bodies.keys().copied()), vec![Tag(0), Tag(1)]];
        bodies.iter().for_each(|tag| self.rig.remove::<NeverPage>(self.entity(*tag)));
        anchors.iter().for_each(|tag| self.rig.teleport(self.entity(*tag), [1e6, 0.0, 0.0]));
        (0..40).for_each(|_| self.rig.step());
        self.rig.request_save().unwrap().wait().unwrap();
        self.rig.step();
        self.rig.teleport(self.entity(Tag(0)), [20.0, 0.0, 0.0]);
        self.model.anchors = [DVec3::X * 20.0, DVec3::X * 1e6];
        self.rig.sync();
        bodies.iter().for_each(|tag| self.rig.insert(self.entity(*tag), NeverPage));
    }

    /// A replay from a snapshot gives the same bits.
    fn replay(&mut self) {
        let snapshot = self.rig.snapshot();
        let [first, second] = [(); 2].map(|()| {
            (0..5).for_each(|_| self.rig.step());
            let hash = self.rig.state_hash();
            self.rig.restore(&snapshot).unwrap();
            hash
        });
        assert_eq!(first, second, "a replay differs");
        self.snapshot = Some((snapshot, self.model.clone()));
    }

    fn operate(&mut self) {
        match self.dice.below(60) {
            0..=9 if self.model.bodies.len() < 24 => self.spawn(),
            0..=11 => {
                let (tag, victim) = self.someone();
                self.model.bodies.remove(&tag);
                self.rig.despawn(victim);
            }
            12..=21 => self.write(),
            22..=27 => self.join(),
            28..=36 => self.dig_or_build(),
            37..=50 => self.move_anchor(),
            51 => self.reload_map(),
            52 => self.resume(),
            53 => self.replay(),
            59 => self.go_away(),
            54 => {
                if let Some((snapshot, model)) = &self.snapshot {
                    self.rig.restore(snapshot).unwrap();
                    self.model = model.clone();
                }
            }
            _ => {
                self.rig.sync();
                self.check_rays();
            }
        }
    }

    fn check_rays(&mut self) {
        for anchor in self.model.anchors {
            let from = anchor + (self.dice.vector(8.0) * Vec3::new(1.0, 0.3, 0.3)).as_dvec3();
            let direction = (self.dice.vector(1.0) - Vec3::Y * 0.5).normalize();
            oracles::check_ray(&self.rig, &self.model.map, from, direction);
        }
    }

    fn check(&mut self) {
        // The second tick deals with what the first one's step found.
        self.rig.run(2);
        self.rig.collisions.clear();
        self.rig.errors.clear();
        self.check_rays();
        let see = |(tag, body)| Seen::new(&self.rig, self.entity(Tag::clone(tag)), body);
        let bodies: Vec<Seen> = self.model.bodies.iter().map(see).collect();
        assert_eq!(self.rig.world().iter_component::<PhysicsBody>().count(), bodies.len());
        oracles::check_who_is_frozen(&self.rig, &bodies, &self.model.anchors);
        oracles::check_nothing_hovers(&self.rig, &self.model.map, &bodies);
        oracles::check_nothing_is_in_rock(&self.rig, &self.model.map, &bodies);
    }
}

pub fn play(seed: u64, operations: usize) {
    let mut game = Game::new(seed);
    for _ in 0..operations {
        game.operate();
        match game.dice.below(40) {
            0 => {
                // Long enough for bodies to fall asleep, and for some to be parked.
                (0..game.dice.pick(&[100, 250])).for_each(|_| game.rig.step());
                game.check();
            }
            1..=14 => game.check(),
            _ => {}
        }
    }
    game.rig.abandon_save();
}

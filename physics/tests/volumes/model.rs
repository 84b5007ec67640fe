//! Plays a game of building and breaking, with streaming, freezing, joints, rollback and saves.
//!
//! Every voxel that it makes has a material of its own, so each can be followed: it is in exactly one place, until an
//! edit, an explosion in reach or an event accounts for it. `ESKER_OPERATIONS` sets how long it plays.

use std::collections::{BTreeMap, BTreeSet};

use crate::scene::*;

const PER_SEED: usize = 300;
const FIRST_NUMBERED: u16 = 100;

/// What the test believes. It is wound back with a snapshot, and outlasts a resume.
#[derive(Clone, Default)]
struct Ledger {
    alive: BTreeSet<Voxel>,
    issued: u16,
    /// The cells of the terrain that were ever built on.
    sites: BTreeSet<Cell>,
}

struct Game {
    rig: Rig,
    dice: Dice,
    ledger: Ledger,
    snapshot: Option<(Snapshot, Ledger)>,
    folder: tempfile::TempDir,
}

impl Game {
    fn open(folder: &tempfile::TempDir) -> Rig {
        let mut rig = Rig::empty().with_blocks();
        let chunks = (-3..3)
            .flat_map(|x| (-3..3).map(move |z| (ChunkCoord::new(x, -1, z), ChunkVoxelData::from_fn(|_| BEDROCK))));
        let world = rig.world_mut();
        world.insert_resource(Collapse::default().with_steps_per_tick(2));
        world.insert_resource(DebrisLimits::default().with_min_voxels(2).with_max_pieces(12));
        world.resource_mut::<PhysicsIsland>().set_radius(24.0).unwrap();
        world.resource_mut::<Streaming>().set_source(MapData::from_chunks(chunks));
        world.resource_mut::<Streaming>().set_in_step(true);
        rig.open_save(SaveConfig::new(folder)).unwrap();
        rig
    }

    fn issue(&mut self) -> Voxel {
        self.ledger.issued += 1;
        let material = Voxel(FIRST_NUMBERED + self.ledger.issued);
        self.ledger.alive.insert(material);
        material
    }

    /// A crooked line of cells upwards from one.
    fn vine(&mut self, mut cell: Cell) -> BTreeSet<Cell> {
        let mut cells = BTreeSet::from([cell]);
        for _ in 0..self.dice.below(14) {
            let axis = self.dice.below(3);
            cell[axis] += if axis == 1 { 1 } else { self.dice.pick(&[-1, 1]) };
            cells.insert(cell);
        }
        cells
    }

    fn volumes(&self) -> Vec<Entity> {
        Vec::from_iter(BTreeSet::from_iter(self.rig.world().iter_component::<VoxelVolume>().map(|(entity, _)| entity)))
    }

    /// Where each numbered voxel is.
    fn census(&self) -> BTreeMap<Voxel, DVec3> {
        let in_terrain =
            self.ledger.sites.iter().map(|cell| (self.rig.voxel(at(*cell)), at(*cell).center().to_meters()));
        let mut all = Vec::from_iter(in_terrain.filter(|(material, _)| material.is_solid()));
        for entity in self.volumes() {
            let volume: VoxelVolume = self.rig.of(entity);
            all.extend(cells_of(&volume).into_iter().map(|cell| volume.get(at(cell))).zip(self.rig.centers(entity)));
        }
        let found = BTreeMap::from_iter(all.iter().copied());
        assert_eq!(found.len(), all.len(), "a voxel was doubled");
        found
    }

    /// One tick. Only the voxels that are `doomed` may go without an event.
    fn tick(&mut self, doomed: impl Fn(Voxel) -> bool) {
        let world = self.rig.world_mut();
        let (mut crumbs, mut gone) = (world.message_cursor::<CrumbEvent>(), world.message_cursor::<VolumeGoneEvent>());
        crumbs.read(world).for_each(drop);
        gone.read(world).for_each(drop);
        self.rig.step();
        let world = self.rig.world();
        for volume in crumbs.read(world).map(|it| &it.volume).chain(gone.read(world).map(|it| &it.volume)) {
            assert!(volume.solids().all(|(_, material)| self.ledger.alive.remove(&material)), "a voxel went twice");
        }
        let found = self.census();
        self.ledger.alive.retain(|material| found.contains_key(material) || !doomed(*material));
        assert!(found.keys().eq(&self.ledger.alive), "a voxel was lost, or came back");
    }

    fn build(&mut self) {
        let place = [self.dice.below(12) as i64 - 6, 0, self.dice.below(6) as i64 - 3];
        if self.dice.below(3) == 0 {
            for cell in self.vine(place).into_iter() {
                if !self.rig.voxel(at(cell)).is_solid() {
                    let material = self.issue();
                    self.rig.set(cell, material.0);
                    self.ledger.sites.insert(cell);
                }
            }
        } else {
            let mut volume = VoxelVolume::new(self.dice.pick(&[0.1, 0.3, 0.6]));
            self.vine([0; 3])
                .into_iter()
                .for_each(|cell| volume.apply(VoxelEdit::set(at(cell), self.issue())).unwrap());
            let body_type =
                self.dice.pick(&[PhysicsBodyType::Dynamic, PhysicsBodyType::Dynamic, PhysicsBodyType::Static]);
            let (body, turn) =
                (PhysicsBody::new(body_type, PhysicsShape::Voxels), Quat::from_scaled_axis(self.dice.vector(0.4)));
            self.rig.spawn(
                [place[0] as f64, 2.0, place[2] as f64],
                (body, volume, Rotation(turn), Damping { linear: 0.3, angular: 1.0 }),
            );
        }
    }

    fn meddle(&mut self, entity: Entity) -> Option<Voxel> {
        let volume: VoxelVolume = self.rig.of(entity);
        let (cell, other) = (self.dice.pick(&Vec::from_iter(cells_of(&volume))), self.dice.pick(&self.volumes()));
        let beside = [cell[0] + 1, cell[1], cell[2]];
        match self.dice.below(8) {
            0 if !volume.get(at(beside)).is_solid() => {
                let material = self.issue();
                self.rig.carve(entity, beside, beside, material);
            }
            1 => self.rig.insert(entity, Velocity { linear: self.dice.vector(3.0), angular: self.dice.vector(5.0) }),
            2 if other != entity && self.rig.at(entity).distance(self.rig.at(other)) < 5.0 => {
                self.rig.insert(entity, Joint::new(entity, other, JointKind::Rope { length: 5.0 }));
            }
            3 => {
                volume.solids().for_each(|(_, material)| _ = self.ledger.alive.remove(&material));
                self.rig.despawn(entity);
            }
            _ => {
                self.rig.carve(entity, cell, cell, Voxel::AIR);
                return Some(volume.get(at(cell)));
            }
        }
        None
    }

    fn operate(&mut self) {
        let (volumes, census, mut doomed) = (self.volumes(), self.census(), BTreeSet::new());
        match self.dice.below(24) {
            0..=5 if volumes.len() < 20 && census.len() < 300 => self.build(),
            0..=14 if !volumes.is_empty() => {
                let entity = self.dice.pick(&volumes);
                doomed.extend(self.meddle(entity));
            }
            15 | 16 if !self.ledger.sites.is_empty() => {
                let cell = self.dice.pick(&Vec::from_iter(self.ledger.sites.iter().copied()));
                doomed.insert(self.rig.voxel(at(cell)));
                self.rig.set(cell, 0);
            }
            17 | 18 => {
                let (center, radius) = (self.dice.vector(4.0).abs().as_dvec3(), self.dice.between(0.3, 2.0));
                doomed.extend(
                    census.iter().filter(|(_, at)| at.distance(center) < f64::from(radius) + 0.9).map(|it| *it.0),
                );
                self.rig.blast(Explosion::new(self.rig.point(center.to_array()), radius).with_speed(3.0));
            }
            19 | 20 => {
                let player = self.rig.world().iter_component::<Anchor>().next().unwrap().0;
                self.rig.teleport(player, [self.dice.pick(&[0.0, 0.0, 24.0, 50.0]), 0.0, 0.0]);
            }
            21 => self.snapshot = Some((self.rig.snapshot(), self.ledger.clone())),
            22 => {
                if let Some((snapshot, ledger)) = &self.snapshot {
                    self.rig.restore(snapshot).unwrap();
                    self.ledger = ledger.clone();
                }
            }
            _ => (0..self.dice.pick(&[20, 200])).for_each(|_| self.tick(|_| false)),
        }
        if self.dice.below(30) == 0 {
            self.rig.close_save().unwrap();
            (self.rig, self.snapshot) = (Self::open(&self.folder), None);
            self.rig.world_mut().resource_mut::<Streaming>().set_budget(usize::MAX);
        }
        self.tick(|material| doomed.contains(&material));
    }

    fn check(&mut self) {
        let report = self.rig.audit();
        assert!(report.is_clean(), "{report}");
        for entity in self.volumes().into_iter().filter(|entity| self.rig.has::<RigidBodyHandle>(*entity)) {
            let (volume, centers) = (self.rig.of::<VoxelVolume>(entity), self.rig.centers(entity));
            if self.rig.of::<PhysicsBody>(entity).body_type == PhysicsBodyType::Dynamic {
                assert_eq!(components(cells_of(&volume)).len(), 1, "{entity} is in pieces");
                assert!(
                    self.rig.has::<Buried>(entity) || centers.iter().any(|center| center.y > 0.0),
                    "{entity} is under the ground"
                );
            }
            let point = self.rig.point(self.dice.pick(&centers).to_array());
            assert!(
                self.rig.physics().overlaps(&ball(0.01), point, Quat::IDENTITY, HitFilter::default()).contains(&entity)
            );
        }
    }
}

#[test]
fn no_voxel_is_lost_or_doubled_whatever_happens() {
    let operations = std::env::var("ESKER_OPERATIONS").map_or(4 * PER_SEED, |count| count.parse().unwrap());
    for seed in 0..operations.div_ceil(PER_SEED) {
        println!("seed {seed}");
        let folder = tempfile::tempdir().unwrap();
        let mut game = Game {
            rig: Game::open(&folder),
            dice: Dice(seed as u64),
            ledger: Ledger::default(),
            snapshot: None,
            folder,
        };
        game.rig.spawn([0.0; 3], (Anchor, StreamingRange(128.0)));
        game.rig.run(10);
        for _ in 0..PER_SEED {
            game.operate();
            game.check();
        }
        game.rig.abandon_save();
    }
}

//! Plays a game that travels, saves, rolls back and resumes at random, on a disk that stalls and fills up.
//!
//! It is judged by plain tables of voxels and of entities, and by a twin that makes the same edits with no save.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use esker_physics::paging::Paged;
use esker_physics::registry::{StableId, Uses};

use crate::disk::*;
use crate::saved_entities::Grudges;
use crate::scene::*;

const SITES: u64 = 4;

/// Each is far enough from the next for its entities to be paged.
fn site_x(site: u64) -> i64 {
    16 + 1024 * site as i64
}

#[derive(Clone, Default)]
struct Model {
    voxels: BTreeMap<VoxelPos, Voxel>,
    /// By tag: the id, the site, and the tag of the entity that it refers to.
    entities: BTreeMap<u64, (StableId, u64, Option<u64>)>,
    site: u64,
}

struct Game {
    sim: Simulation,
    twin: Simulation,
    disk: Arc<Disk>,
    model: Model,
    dice: Dice,
    tags: u64,
    /// Otherwise loads race with everything else, and hashes cannot be compared.
    in_step: bool,
    snapshots: Vec<(Snapshot, Snapshot, Model)>,
}

fn open(disk: &Arc<Disk>, mut sim: Simulation) -> Simulation {
    sim.register_component::<Tag>("tag", Uses::ALL).unwrap();
    sim.register_component::<Grudges>("grudges", Uses::ALL).unwrap();
    sim.open_save(disk.config().page_entities()).unwrap();
    sim
}

impl Game {
    fn both(&mut self, act: impl Fn(&mut Simulation)) {
        [&mut self.sim, &mut self.twin].into_iter().for_each(act);
    }

    fn travel(&mut self, site: u64, ticks: u64) {
        self.model.site = site;
        self.both(|sim| jump(sim, site_x(site) as f64));
        self.both(|sim| run(sim, ticks));
    }

    fn someone(&mut self) -> Option<(u64, Entity)> {
        let nth = self.dice.below(self.model.entities.len() as u64 + 1) as usize;
        let (&tag, &(id, ..)) = self.model.entities.iter().nth(nth)?;
        let entity = self.sim.world().entity_with_id(id).or_else(|| self.sim.find_entity(id).unwrap());
        Some((tag, entity.unwrap_or_else(|| panic!("entity {tag} was lost"))))
    }

    fn edit(&mut self) {
        let x = site_x(self.dice.below(SITES)) + self.dice.below(3) as i64;
        let (at, material) = (voxel(x, self.dice.below(2) as i64 - 1, 3), Voxel(self.dice.below(3) as u16));
        self.model.voxels.insert(at, material);
        self.both(|sim| sim.edit(VoxelEdit::set(at, material)));
        self.both(Simulation::tick);
    }

    fn spawn(&mut self) {
        let (site, tag) = (self.dice.below(SITES), self.tags);
        self.tags += 1;
        let place = at((site_x(site) - 10 + (tag % 20) as i64) as f64, 0.4, 10.0 + (tag / 20) as f64);
        let entity = self.sim.world_mut().spawn((Tag(tag), place, chest(), Sleeping)).id();
        let enemy = self.someone();
        self.sim
            .world_mut()
            .entity_mut(entity)
            .insert(Grudges { worst: enemy.map(|enemy| enemy.1), by_enemy: [].into() });
        let id = self.sim.world_mut().stable_id(entity).unwrap();
        self.model.entities.insert(tag, (id, site, enemy.map(|enemy| enemy.0)));
    }

    /// Saves while the disk stalls, and goes on playing meanwhile.
    fn save_slowly(&mut self) {
        let disk = self.disk.clone();
        let stall = disk.gate.lock().unwrap();
        disk.full.store(self.dice.below(4) == 0, SeqCst);
        let mut tickets = Vec::new();
        for _ in 0..2 {
            tickets.push(self.sim.request_save().unwrap());
            (0..3).for_each(|_| self.play(20));
        }
        drop(stall);
        tickets.iter().for_each(|ticket| _ = ticket.wait());
        disk.full.store(false, SeqCst);
    }

    fn resume(&mut self) {
        self.sim.close_save().unwrap();
        // Mostly the same simulation goes on, whose snapshots are of the save as it was before.
        let mut sim = std::mem::replace(&mut self.sim, flat());
        match self.dice.below(3) {
            0 => self.disk = Arc::default(),
            1 => {}
            _ => (sim, self.snapshots) = (flat(), Vec::new()),
        }
        self.sim = open(&self.disk, sim);
        streaming(&mut self.sim).set_in_step(self.in_step);
        self.travel(self.model.site, 30);
    }

    fn replay(&mut self) {
        let (start, site) = (self.sim.snapshot(), self.dice.below(SITES));
        let [first, second] = [true, false].map(|saves| {
            jump(&mut self.sim, site_x(site) as f64);
            run(&mut self.sim, 20);
            if saves {
                self.sim.request_save().unwrap().wait().unwrap();
            }
            let hashes = hashes(&mut self.sim, 20);
            self.sim.restore(&start).unwrap();
            hashes
        });
        assert_same_run(&first, &second);
    }

    /// The first 20 kinds of move do not wait for the disk.
    fn play(&mut self, kinds: u64) {
        match self.dice.below(kinds) {
            0..=5 => self.edit(),
            6..=8 => self.spawn(),
            9 => {
                if let Some((tag, entity)) = self.someone() {
                    self.sim.world_mut().despawn(entity);
                    self.model.entities.remove(&tag);
                }
            }
            10..=13 => {
                let (site, ticks) = (self.dice.below(SITES), [1, 3, 40][self.dice.below(3) as usize]);
                self.travel(site, ticks);
            }
            14 | 15 => self.snapshots.push((self.sim.snapshot(), self.twin.snapshot(), self.model.clone())),
            16..=18 if !self.snapshots.is_empty() => {
                let (own, twins, model) = &self.snapshots[self.dice.below(self.snapshots.len() as u64) as usize];
                self.sim.restore(own).unwrap();
                self.twin.restore(twins).unwrap();
                self.model = model.clone();
            }
            19 if self.dice.below(4) == 0 => {
                self.model.voxels.clear();
                self.both(|sim| streaming(sim).discard_edits());
                self.travel(self.model.site, 3);
            }
            19 if self.dice.below(3) == 0 => self.both(|sim| streaming(sim).set_source(Layer(-1))),
            20..=22 => self.sim.request_save().unwrap().wait().unwrap(),
            23 | 24 => self.save_slowly(),
            25 => self.resume(),
            26 if self.in_step => self.replay(),
            27 => {
                self.sim.check_save().unwrap().wait().unwrap();
                check_everywhere(&mut open(&self.disk.copy(), flat()), &self.model);
            }
            _ => {}
        }
    }
}

/// Visits each site, and leaves the simulation as it was.
fn check_everywhere(sim: &mut Simulation, model: &Model) {
    let start = sim.snapshot();
    for site in 0..SITES {
        jump(sim, site_x(site) as f64);
        run(sim, 4);
        while !sim.world().resource::<Streaming>().is_settled() {
            sim.tick();
        }
        for at in (0..3).flat_map(|x| [-1, 0].map(|y| voxel(site_x(site) + x, y, 3))) {
            let unedited = if at.y < 0 { ROCK } else { Voxel::AIR };
            assert_eq!(sim.voxel(at), model.voxels.get(&at).copied().unwrap_or(unedited), "at {at}");
        }
        let world = sim.world();
        assert!(world.iter_component::<Tag>().all(|(_, tag)| model.entities.contains_key(&tag.0)), "one came back");
        for (&tag, &(id, _, enemy)) in model.entities.iter().filter(|(_, entity)| entity.1 == site) {
            let entity = tagged(sim, tag);
            assert!(world.get(entity) == Some(&id) && world.get::<Paged>(entity).is_none());
            let found = world.get::<Grudges>(entity).unwrap().worst.and_then(|enemy| world.get::<StableId>(enemy));
            assert_eq!(found, enemy.and_then(|enemy| model.entities.get(&enemy)).map(|enemy| &enemy.0), "from {tag}");
        }
    }
    sim.restore(&start).unwrap();
}

#[test]
fn paging_changes_nothing_that_a_game_can_see() {
    let seeds = std::env::var("ESKER_OPERATIONS").map_or(8, |count| count.parse::<u64>().unwrap() / 150);
    let mut paged = 0;
    for seed in 0..seeds {
        println!("seed {seed}");
        let disk = Arc::new(Disk::default());
        let (mut sim, in_step) = (open(&disk, flat()), seed % 3 != 2);
        streaming(&mut sim).set_in_step(in_step);
        let mut game = Game {
            sim,
            twin: flat(),
            disk,
            model: Model::default(),
            dice: Dice(seed),
            tags: 0,
            in_step,
            snapshots: Vec::new(),
        };
        game.travel(0, 3);
        for _ in 0..150 {
            game.play(28);
            assert!(!in_step || game.sim.voxel_hash() == game.twin.voxel_hash());
            if game.dice.below(10) == 0 {
                check_everywhere(&mut game.sim, &game.model);
            }
            paged += usize::from(game.disk.rows("regions") > 0 && game.disk.rows("chunks") > 0);
        }
    }
    assert!(paged as u64 > 30 * seeds, "the save held paged entities and chunks after only {paged} moves");
}

//! Members of one cluster in virtual time, and the invariants that hold after each step.

use std::collections::{BTreeMap, BTreeSet};

pub use esker_cluster::memory::{Faults, Line, Memory};

pub use crate::game::*;

pub const STEP: Duration = Duration::from_millis(50);

pub struct Machine {
    pub sim: Simulation,
    pub member: Member,
    pub line: Line,
    pub diary: Diary,
    pub paused_until: Instant,
}

impl Machine {
    pub fn find(&self, number: u64) -> Option<Entity> {
        self.sim
            .world()
            .entity_with_id(id(number))
            .filter(|entity| self.sim.world().get::<Elsewhere>(*entity).is_none())
    }

    pub fn anchors(&self) -> Vec<Entity> {
        let mut anchors = Vec::from_iter(self.sim.world().iter_component::<Anchor>().map(|(anchor, _)| anchor));
        anchors.sort_by_key(|anchor| self.sim.world().get::<StableId>(*anchor).copied());
        anchors
    }

    pub fn is_running(&self, now: Instant) -> bool {
        now >= self.paused_until && *self.member.activity() == Activity::Running
    }
}

pub struct Rig {
    pub memory: Memory,
    /// By the order of their joining.
    pub machines: BTreeMap<usize, Machine>,
    pub now: Instant,
    pub joined: usize,
    pub settings: NodeSettings,
    /// By serial, each with whether it is confirmed.
    pub deeds: BTreeMap<u64, (Deed, bool)>,
}

impl Rig {
    pub fn empty(seed: u64) -> Self {
        let (machines, joined, deeds) = Default::default();
        Self {
            memory: Memory::new(seed),
            machines,
            now: Instant::now(),
            joined,
            settings: NodeSettings::new("-"),
            deeds,
        }
    }

    /// So many running members. The first has founded the world with what `found` put in it.
    pub fn new(count: usize, found: impl FnOnce(&mut Simulation)) -> Self {
        let (mut rig, mut first) = (Self::empty(0), simulation());
        found(&mut first);
        rig.join(first);
        (1..count).for_each(|_| _ = rig.join(simulation()));
        rig.run(1.0);
        rig
    }

    pub fn join(&mut self, mut sim: Simulation) -> usize {
        let (line, mut settings) = (self.memory.line(), self.settings.clone());
        settings.name = format!("n{}", self.joined);
        let member = Member::join(&mut sim, &line.stores(), GAME, settings).unwrap();
        let diary = Diary::new(&mut sim);
        self.machines.insert(self.joined, Machine { sim, member, line, diary, paused_until: self.now });
        self.joined += 1;
        self.joined - 1
    }

    pub fn machine(&mut self, number: usize) -> &mut Machine {
        self.machines.get_mut(&number).unwrap()
    }

    /// Updates each member that is not paused, and gives those that are running to `play`. Drained ones leave.
    pub fn step_with(&mut self, mut play: impl FnMut(&mut Machine, &mut BTreeMap<u64, (Deed, bool)>)) {
        self.now += STEP;
        self.memory.advance(STEP);
        for machine in self.machines.values_mut().filter(|machine| self.now >= machine.paused_until) {
            let is_running = *machine.member.update(&mut machine.sim, self.now) == Activity::Running;
            machine
                .diary
                .confirmed(&machine.sim)
                .into_iter()
                .for_each(|deed| _ = self.deeds.insert(deed.serial, (deed, true)));
            if is_running {
                play(machine, &mut self.deeds);
            }
        }
        self.machines.retain(|_, machine| *machine.member.activity() != Activity::Drained);
    }

    /// No region and no entity is on two running nodes.
    pub fn check(&self) {
        let (mut regions, mut ids) = (BTreeSet::new(), BTreeSet::new());
        for machine in self.machines.values().filter(|machine| machine.is_running(self.now)) {
            machine.member.regions().for_each(|region| assert!(regions.insert(region), "{region} has two writers"));
            let world = machine.sim.world();
            let own =
                world.iter_component::<Coin>().map(|it| it.0).chain(world.iter_component::<Anchor>().map(|it| it.0));
            own.filter_map(|entity| world.get::<StableId>(entity))
                .for_each(|id| assert!(ids.insert(*id), "{id} is doubled"));
        }
    }

    pub fn step(&mut self) {
        self.step_with(|machine, _| machine.sim.tick());
        self.check();
    }

    pub fn run(&mut self, seconds: f64) {
        (0..(seconds / STEP.as_secs_f64()) as usize).for_each(|_| self.step());
    }

    /// Gives the time that it took.
    #[track_caller]
    pub fn until(&mut self, seconds: f64, mut is_done: impl FnMut(&mut Self) -> bool) -> Duration {
        let start = self.now;
        while !is_done(self) {
            assert!(
                (self.now - start).as_secs_f64() < seconds,
                "it has not happened in {seconds} s: {:?}",
                Vec::from_iter(self.machines.values().map(|it| &it.member))
            );
            self.step();
        }
        self.now - start
    }

    /// The running machine that has an entity.
    pub fn host_of(&self, number: u64) -> Option<usize> {
        self.machines.iter().find(|(_, it)| it.is_running(self.now) && it.find(number).is_some()).map(|(host, _)| *host)
    }

    /// An entity, with the simulation that has it.
    #[track_caller]
    pub fn locate(&mut self, number: u64) -> (&mut Simulation, Entity) {
        let machine = self.machine(self.host_of(number).expect("it is on no node"));
        let entity = machine.find(number).unwrap();
        (&mut machine.sim, entity)
    }

    pub fn put(&mut self, number: u64, position: WorldPos) {
        let (sim, entity) = self.locate(number);
        sim.world_mut().entity_mut(entity).insert(position);
    }

    /// Has a machine do a deed at a place.
    pub fn perform(&mut self, machine: usize, position: WorldPos) -> Deed {
        let deed = Deed::new(1000 + self.deeds.len() as u64, position);
        self.deeds.insert(deed.serial, (deed, false));
        let Machine { sim, diary, .. } = self.machine(machine);
        diary.note(sim, deed);
        deed.perform(sim, None);
        sim.tick();
        deed
    }

    pub fn drain_all(&mut self) {
        self.machines.values_mut().for_each(|machine| machine.member.drain());
        self.until(30.0, |rig| rig.machines.is_empty());
    }

    /// Drains every node, and checks each deed. Gives the world, and how many were lost.
    pub fn audit(&mut self) -> (Simulation, usize) {
        self.drain_all();
        self.memory.advance(Duration::from_secs(11));
        audit(&self.memory.stores(), &Vec::from_iter(self.deeds.values().copied()))
    }
}

//! Random churn, sorts and every way to walk a join, with observers and required components, against a plain model.

use std::collections::{BTreeMap, BTreeSet};

use esker_ecs::lifecycle::{Add, Remove};
use esker_ecs::prelude::*;
use esker_ecs::{AnyOf, ParallelCommands, QueryData};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::fixtures::*;

/// On the heap, so that valgrind sees a value that is moved or dropped twice.
#[derive(Component)]
#[require(B(1))]
struct Boxed(Box<u32>);

/// Who has a `B`, by what observers were told.
#[derive(Resource, Default)]
struct Holders(BTreeSet<Entity>);

#[derive(QueryData)]
#[query_data(mutable, contiguous(all))]
struct Pair {
    entity: Entity,
    boxed: &'static mut Boxed,
    b: &'static B,
}

#[derive(Clone, Copy, Debug)]
enum Walk {
    For,
    ForEach,
    /// A few with `next`, and the rest with `for_each`.
    Mixed,
    Get,
    Parallel,
    Slices,
}

#[derive(Clone, Copy, Debug)]
enum Edit {
    InsertBoxed,
    InsertB,
    RemoveBoxed,
    RemoveB,
    Despawn,
}

#[derive(Clone, Debug)]
enum Op {
    Spawn(usize),
    /// Applies to the entities whose index is a multiple of the number, through `ParallelCommands`.
    Edit(Edit, u32),
    /// Adds `B` to `Boxed` where the index is a multiple of the number.
    Write(Walk, u32),
    /// Runs a schedule with the join so many times, which may sort the columns.
    Run(usize),
    Read(usize),
}

fn op() -> impl Strategy<Value = Op> {
    use {Edit::*, Walk::*};
    let step = || prop_oneof![1..4_u32, 4..300_u32];
    prop_oneof![
        2 => prop_oneof![6 => 1..200_usize, 3 => 1000..1500_usize, 1 => 4000..5000_usize].prop_map(Op::Spawn),
        5 => (prop::sample::select(&[InsertBoxed, InsertB, RemoveBoxed, RemoveB, Despawn][..]), 2..40_u32).prop_map(|(edit, step)| Op::Edit(edit, step)),
        6 => (prop::sample::select(&[For, ForEach, Mixed, Get, Parallel, Slices][..]), step()).prop_map(|(walk, step)| Op::Write(walk, step)),
        2 => (1..40_usize).prop_map(Op::Run),
        4 => prop_oneof![3 => Just(0), 1 => Just(1)].prop_map(Op::Read),
    ]
}

struct Game {
    world: World,
    schedule: Schedule,
    writer: SystemState<Query<'static, 'static, Pair>>,
    /// Each live entity's `Boxed` and `B`.
    contents: BTreeMap<Entity, (Option<u32>, Option<u32>)>,
    /// Each with the entities whose change it is owed.
    readers: [(Watch<Changed<Boxed>>, BTreeSet<Entity>); 2],
}

impl Game {
    fn new() -> Self {
        let mut world = World::new();
        world.init_resource::<Holders>();
        world.add_observer(|on: On<Add<B>>, mut holders: ResMut<Holders>| assert!(holders.0.insert(on.entity)));
        world.add_observer(|on: On<Remove<B>>, mut holders: ResMut<Holders>| assert!(holders.0.remove(&on.entity)));
        Self {
            schedule: schedule(|_: Query<Pair>| {}),
            writer: SystemState::new(&mut world),
            contents: BTreeMap::new(),
            readers: [(); 2].map(|()| (Watch::new(&mut world), BTreeSet::new())),
            world,
        }
    }

    fn note_change(&mut self, entity: Entity) {
        self.readers.iter_mut().for_each(|(_, owed)| _ = owed.insert(entity));
    }

    fn edit(&mut self, edit: Edit, step: u32) {
        let system = move |all: Query<Entity>, commands: ParallelCommands| {
            all.par_iter().for_each(|id| {
                if id.index() % step == 0 {
                    commands.command_scope(|mut commands| match edit {
                        Edit::InsertBoxed => _ = commands.entity(id).insert(Boxed(Box::new(step))),
                        Edit::InsertB => _ = commands.entity(id).insert(B(id.index())),
                        Edit::RemoveBoxed => _ = commands.entity(id).remove::<Boxed>(),
                        Edit::RemoveB => _ = commands.entity(id).remove::<B>(),
                        Edit::Despawn => commands.entity(id).despawn(),
                    });
                }
            });
        };
        self.world.run_system_once(system).unwrap();
        for (id, (boxed, b)) in self.contents.clone().into_iter().filter(|(id, _)| id.index() % step == 0) {
            match edit {
                Edit::InsertBoxed => {
                    self.note_change(id);
                    self.contents.insert(id, (Some(step), b.or(Some(1))))
                }
                Edit::InsertB => self.contents.insert(id, (boxed, Some(id.index()))),
                Edit::RemoveBoxed => self.contents.insert(id, (None, b)),
                Edit::RemoveB => self.contents.insert(id, (boxed, None)),
                Edit::Despawn => self.contents.remove(&id),
            };
        }
    }

    fn write(&mut self, walk: Walk, step: u32) {
        let chosen = |id: Entity| id.index().is_multiple_of(step);
        let visit = |mut pair: PairItem| {
            if chosen(pair.entity) {
                *pair.boxed.0 += pair.b.0;
            }
        };
        let mut query = self.writer.get_mut(&mut self.world);
        let mut stamped = Vec::new();
        match walk {
            Walk::For => {
                for pair in &mut query {
                    visit(pair);
                }
            }
            Walk::ForEach => query.iter_mut().for_each(visit),
            Walk::Mixed => {
                let mut pairs = query.iter_mut();
                pairs.by_ref().take(70).for_each(visit);
                pairs.for_each(visit);
            }
            Walk::Get => self.contents.keys().for_each(|&id| _ = query.get_mut(id).map(visit)),
            Walk::Parallel => query.par_iter_mut().for_each(visit),
            Walk::Slices => {
                for mut run in query.contiguous_iter_mut().unwrap() {
                    let ids = run.entity;
                    (0..ids.len()).filter(|&at| chosen(ids[at])).for_each(|at| *run.boxed[at].0 += run.b[at].0);
                    stamped.extend(if ids.iter().any(|&id| chosen(id)) { ids } else { &[] });
                }
            }
        }
        for (&id, parts) in self.contents.iter_mut().filter(|(id, _)| chosen(**id)) {
            if let (Some(boxed), Some(b)) = parts {
                *boxed += *b;
                stamped.push(id);
            }
        }
        stamped.into_iter().for_each(|id| self.note_change(id));
    }

    fn play(&mut self, op: Op) {
        match op {
            Op::Spawn(count) => {
                for (id, value) in
                    self.world.spawn_batch((0..count as u32).map(|value| Boxed(Box::new(value)))).zip(0..)
                {
                    self.contents.insert(id, (Some(value), Some(1)));
                    self.note_change(id);
                }
            }
            Op::Edit(edit, step) => self.edit(edit, step),
            Op::Write(walk, step) => self.write(walk, step),
            Op::Run(times) => (0..times).for_each(|_| self.schedule.run(&mut self.world)),
            Op::Read(index) => {
                let (watch, owed) = &mut self.readers[index];
                let present = |id: &Entity| self.contents.get(id).is_some_and(|parts| parts.0.is_some());
                assert_eq!(watch.run(&self.world), Vec::from_iter(std::mem::take(owed).into_iter().filter(present)));
            }
        }
        let mut query = self.world.query::<(Entity, AnyOf<(&Boxed, &B)>)>();
        let plain = |(id, (boxed, b)): (Entity, (Option<&Boxed>, Option<&B>))| {
            (id, (boxed.map(|boxed| *boxed.0), b.map(|b| b.0)))
        };
        let mut actual: Vec<_> = query.iter(&self.world).map(plain).collect();
        let runs = query.contiguous_iter(&self.world).unwrap();
        let sliced = runs.flat_map(|(ids, (boxed, b))| {
            (0..ids.len()).map(move |at| (ids[at], (boxed.map(|boxed| &boxed[at]), b.map(|b| &b[at]))))
        });
        assert!(sliced.map(plain).eq(actual.iter().copied()));
        actual.sort_unstable();
        assert!(
            actual
                .iter()
                .map(|(id, parts)| (id, parts))
                .eq(self.contents.iter().filter(|(_, parts)| **parts != (None, None)))
        );
        let holders = self.contents.iter().filter(|(_, parts)| parts.1.is_some()).map(|(id, _)| id);
        assert!(holders.eq(&self.world.resource::<Holders>().0));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 300, ..ProptestConfig::default() })]

    #[test]
    fn every_walk_pairs_and_stamps_exactly_the_right_values(ops in prop::collection::vec(op(), 1..50)) {
        on_threads(2, || {
            let mut game = Game::new();
            ops.into_iter().chain((0..2).map(Op::Read)).for_each(|op| game.play(op));
        });
    }
}

//! Plays random operations and system runs on Esker and on bevy_ecs, and compares what systems see.
//!
//! One source text serves both. Entities are compared by order of spawning and results are sorted,
//! as ids and iteration order differ. Bevy's trackers are never cleared, so it keeps every removal.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[derive(Clone, Copy, Debug)]
enum Edit {
    InsertA,
    InsertB,
    InsertKit,
    InsertKitIfNew,
    RemoveParts,
    RemoveA,
    RemoveBoth,
    TakeB,
    WriteA,
    WriteB,
    ReadThroughMut,
    Bypass,
    SetIfNeq,
    Despawn,
    Adopt,
    Orphan,
}

#[derive(Clone, Debug)]
enum Op {
    /// So many entities, with `A`, `B`, both or neither by the low bits of their number.
    Spawn(usize),
    /// Applies to every `step`th entity from `start` on.
    Edit { edit: Edit, start: usize, step: usize },
    /// Runs one of three equal schedules of readers.
    Read(usize),
    /// Runs systems that write and queue commands, then readers, in one chain.
    Chain,
}

/// For each query: its name, and the sorted entity numbers with a value each.
type Seen = Vec<(&'static str, Vec<(usize, u32)>)>;

macro_rules! player {
    ($module:ident, $ecs:ident, $($more:item)*) => {
        mod $module {
            use $ecs::lifecycle::{Add, Insert, Remove};
            use $ecs::prelude::*;
            $($more)*

            use super::{Edit, Op, Seen};

            #[derive(Component, PartialEq)]
            struct A(u32);

            #[derive(Component)]
            struct B(u32);

            #[derive(Component)]
            #[require(Part, B(5))]
            struct Kit;

            #[derive(Component, Default)]
            #[require(A(3), B(4))]
            struct Part;

            #[derive(QueryData)]
            #[query_data(mutable)]
            struct Pair {
                a: &'static mut A,
                b: &'static B,
            }

            #[derive(Resource, Default)]
            struct Log(Vec<(&'static str, Vec<(Entity, u32)>)>);

            macro_rules! watch {
                ($filter:ty) => {
                    |query: Query<(Entity, Option<&A>), ($filter, With<Player>)>, mut log: ResMut<Log>| {
                        let found = query.iter().map(|(id, a)| (id, a.map_or(u32::MAX, |a| a.0)));
                        log.0.push((stringify!($filter), found.collect()));
                    }
                };
            }

            /// Tells the test's entities from those that Bevy makes for resources.
            #[derive(Component)]
            struct Player;

            fn flags(query: Query<(Entity, Ref<A>, &B, Has<Children>)>, mut log: ResMut<Log>) {
                let found = query.iter().map(|(id, a, b, parent)| {
                    (id, b.0 << 3 | u32::from(a.is_added()) << 2 | u32::from(a.is_changed()) << 1 | u32::from(parent))
                });
                log.0.push(("flags", found.collect()));
            }

            fn removals(mut a: RemovedComponents<A>, mut b: RemovedComponents<B>, mut log: ResMut<Log>) {
                log.0.push(("removed", a.read().map(|id| (id, 0)).chain(b.read().map(|id| (id, 1))).collect()));
            }

            fn families(query: Query<(Entity, &Children)>, mut log: ResMut<Log>) {
                log.0.push(("families", query.iter().map(|(id, children)| (id, children.len() as u32)).collect()));
            }

            fn write(mut query: Query<Pair, Or<(Changed<A>, Changed<B>)>>) {
                for PairItem { mut a, b } in query.iter_mut().filter(|pair| (pair.a.0 + pair.b.0) % 3 != 0) {
                    a.0 = (a.0 + b.0) % 1000;
                }
            }

            fn command(query: Query<(Entity, &A), Changed<A>>, mut commands: Commands) {
                for (id, a) in &query {
                    match a.0 % 7 {
                        0 => _ = commands.entity(id).insert(B(a.0)),
                        1 => _ = commands.entity(id).remove::<B>(),
                        2 => _ = commands.entity(id).insert(A(a.0 + 1)),
                        _ => {}
                    }
                }
            }

            fn any_of(query: Query<(Entity, AnyOf<(&A, (&B, &Part))>)>, mut log: ResMut<Log>) {
                let found = query.iter().map(|(id, (a, b))| (id, a.map_or(0, |a| a.0 + 1) << 16 | b.map_or(0, |b| b.0.0 + 1)));
                log.0.push(("any of", found.collect()));
            }

            /// A write stamps its whole slice, and slices end in other places, so all are written.
            fn write_slices(mut query: Query<(&mut B, &A), With<Kit>>) {
                for (mut b, a) in query.contiguous_iter_mut().unwrap() {
                    b.iter_mut().zip(a).for_each(|(b, a)| b.0 = (b.0 + a.0) % 1000);
                }
            }

            fn command_in_parallel(query: Query<(Entity, &B), Changed<B>>, commands: ParallelCommands) {
                query.par_iter().for_each(|(id, b)| match b.0 % 5 {
                    0 => commands.command_scope(|mut commands| _ = commands.entity(id).remove::<A>().insert(Part)),
                    2 => commands.command_scope(|mut commands| _ = commands.entity(id).remove::<Kit>()),
                    _ => {}
                });
            }

            /// Each condition has a last run of its own, so what it answers shows when it was asked before.
            fn conditions() -> impl Iterator<Item = Schedule> {
                let a = |query: Query<(), Changed<A>>| !query.is_empty();
                let b = |query: Query<(), Added<B>>| !query.is_empty();
                let note = |name| move |mut log: ResMut<Log>| log.0.push((name, Vec::new()));
                let all = [
                    note("and then").run_if(a.and_then(b)),
                    note("and eager").run_if(a.and_eager(b)),
                    note("or else").run_if(a.or_else(b)),
                    note("or eager").run_if(a.or_eager(b)),
                    note("not").run_if(not(b.or_else(not(a)))),
                ];
                all.into_iter().map(|system| {
                    let mut schedule = Schedule::default();
                    schedule.add_systems(system);
                    schedule
                })
            }

            /// Notes the entity with its `A`. The order of observers differs, so each has a list of its own.
            macro_rules! observe {
                ($pattern:ty) => {
                    |on: On<$pattern>, a: Query<&A>, mut log: ResMut<Observed>| {
                        let seen = (on.entity, a.get(on.entity).map_or(u32::MAX, |a| a.0));
                        log.0.entry(stringify!($pattern)).or_default().push(seen);
                    }
                };
            }

            #[derive(Resource, Default)]
            struct Observed(std::collections::BTreeMap<&'static str, Vec<(Entity, u32)>>);

            fn add_observers(world: &mut World) {
                world.init_resource::<Observed>();
                world.add_observer(observe!(Add<A>));
                world.add_observer(observe!(Insert<A>));
                world.add_observer(observe!(Remove<A>));
                world.add_observer(observe!(Add<(B, Part)>));
                world.add_observer(observe!(Insert<(B, Part)>));
                world.add_observer(observe!(Remove<(A, B)>));
                world.add_observer(observe!(Add<ChildOf>));
                world.add_observer(observe!(Remove<ChildOf>));
                world.add_observer(|on: On<Remove<Part>>, mut commands: Commands| {
                    commands.entity(on.entity).try_remove::<Kit>();
                });
            }

            fn schedule(with_writers: bool) -> Schedule {
                let readers = (
                    watch!(Added<A>),
                    watch!(Changed<A>),
                    watch!((Changed<A>, Changed<B>)),
                    watch!((Changed<B>, Without<A>)),
                    watch!(Or<(Added<B>, Changed<A>)>),
                    watch!(Or<((Changed<A>, With<B>), Without<A>)>),
                    watch!(Or<(With<B>, Added<ChildOf>)>),
                    flags,
                    removals,
                    families,
                    any_of,
                    watch!(With<Kit>),
                );
                let mut schedule = Schedule::default();
                schedule.add_systems(((write, command, write_slices, command_in_parallel).chain().run_if(move || with_writers), readers.chain()).chain());
                schedule
            }

            fn apply(world: &mut World, edit: Edit, id: Entity, earlier: Entity, value: u32) {
                let adoptive = world.get_entity(earlier).is_ok() && earlier != id;
                let Ok(mut entity) = world.get_entity_mut(id) else {
                    return;
                };
                match edit {
                    Edit::InsertA => _ = entity.insert(A(value)),
                    Edit::InsertB => _ = entity.insert_if_new(B(value)),
                    Edit::InsertKit => _ = entity.insert(Kit),
                    Edit::InsertKitIfNew => _ = entity.insert_if_new((Kit, A(value))),
                    Edit::RemoveParts => _ = entity.remove::<(Part, B)>(),
                    Edit::RemoveA => _ = entity.remove::<A>(),
                    Edit::RemoveBoth => _ = entity.remove::<(A, B)>(),
                    Edit::TakeB => _ = entity.take::<B>(),
                    Edit::WriteA => _ = entity.get_mut::<A>().map(|mut a| a.0 = value),
                    Edit::WriteB => _ = entity.get_mut::<B>().map(|mut b| b.0 = value),
                    Edit::ReadThroughMut => _ = entity.get_mut::<A>().map(|a| a.0),
                    Edit::Bypass => _ = entity.get_mut::<A>().map(|mut a| a.bypass_change_detection().0 = value),
                    Edit::SetIfNeq => _ = entity.get_mut::<A>().map(|mut a| a.set_if_neq(A(value % 2))),
                    Edit::Despawn => entity.despawn(),
                    Edit::Adopt if adoptive => _ = entity.insert(ChildOf(earlier)),
                    Edit::Adopt => {}
                    Edit::Orphan => _ = entity.remove::<ChildOf>(),
                }
            }

            /// What systems saw after each operation.
            pub fn play(ops: &[Op]) -> Vec<Seen> {
                let mut world = World::new();
                world.init_resource::<Log>();
                add_observers(&mut world);
                let mut conditions: Vec<_> = conditions().collect();
                let mut schedules = [false, false, false, true].map(schedule);
                // Esker's removal readers count from here; Bevy's count from the start.
                schedules.iter_mut().for_each(|schedule| schedule.run(&mut world));
                let mut ids = Vec::new();
                let mut numbers = std::collections::HashMap::new();
                let mut history = Vec::new();
                for (turn, op) in ops.iter().enumerate() {
                    match *op {
                        Op::Spawn(count) => (ids.len()..ids.len() + count).for_each(|number| {
                            let mut entity = world.spawn(Player);
                            _ = (number & 1 == 0).then(|| _ = entity.insert(A(number as u32)));
                            _ = (number & 6 != 0).then(|| _ = entity.insert(B(1)));
                            numbers.insert(entity.id(), number);
                            ids.push(entity.id());
                        }),
                        Op::Edit { edit, start, step } => (start..ids.len()).step_by(step).for_each(|number| {
                            apply(&mut world, edit, ids[number], ids[number * 3 / 4], (turn + number) as u32);
                        }),
                        Op::Read(index) => schedules[index].run(&mut world),
                        Op::Chain => schedules[3].run(&mut world),
                    }
                    conditions.iter_mut().for_each(|schedule| schedule.run(&mut world));
                    let observed = std::mem::take(&mut world.resource_mut::<Observed>().0);
                    world.resource_mut::<Log>().0.extend(observed);
                    let number = |(name, found): (_, Vec<(Entity, u32)>)| {
                        let mut found: Vec<_> = found.iter().map(|(id, value)| (numbers[id], *value)).collect();
                        found.sort_unstable();
                        (name, found)
                    };
                    history.push(world.resource_mut::<Log>().0.drain(..).map(number).collect());
                }
                history
            }
        }
    };
}

player!(esker, esker_ecs, use esker_ecs::{AnyOf, ParallelCommands, QueryData};);
player!(bevy, bevy_ecs, use bevy_ecs::query::QueryData;);

fn op() -> impl Strategy<Value = Op> {
    use Edit::*;
    let edits = &[
        InsertA,
        InsertB,
        InsertKit,
        InsertKitIfNew,
        RemoveParts,
        RemoveA,
        RemoveBoth,
        TakeB,
        WriteA,
        WriteB,
        ReadThroughMut,
        Bypass,
        SetIfNeq,
        Despawn,
        Adopt,
        Orphan,
    ][..];
    let step = prop_oneof![1..5_usize, 5..300_usize];
    prop_oneof![
        // A few worlds grow past 4,096 entities, where stamps and sorting have another level.
        2 => prop_oneof![30 => 1..150_usize, 1 => 3000..9000_usize].prop_map(Op::Spawn),
        12 => (prop::sample::select(edits), 0..40_usize, step).prop_map(|(edit, start, step)| Op::Edit { edit, start, step }),
        5 => prop_oneof![6 => Just(0), 3 => Just(1), 1 => Just(2)].prop_map(Op::Read),
        2 => Just(Op::Chain),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 200, ..ProptestConfig::default() })]

    #[test]
    fn systems_see_what_they_see_in_bevy(ops in prop::collection::vec(op(), 1..80)) {
        for (turn, (ours, theirs)) in esker::play(&ops).into_iter().zip(bevy::play(&ops)).enumerate() {
            prop_assert_eq!(ours.len(), theirs.len());
            for (ours, theirs) in ours.into_iter().zip(theirs) {
                prop_assert_eq!(ours, theirs, "after operation {}", turn);
            }
        }
    }
}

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
    ($module:ident, $ecs:ident) => {
        mod $module {
            use $ecs::prelude::*;

            use super::{Edit, Op, Seen};

            #[derive(Component, PartialEq)]
            struct A(u32);

            #[derive(Component)]
            struct B(u32);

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

            fn write(mut query: Query<(&mut A, &B), Or<(Changed<A>, Changed<B>)>>) {
                for (mut a, b) in query.iter_mut().filter(|(a, b)| (a.0 + b.0) % 3 != 0) {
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
                );
                let mut schedule = Schedule::default();
                schedule.add_systems(((write, command).chain().run_if(move || with_writers), readers.chain()).chain());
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

player!(esker, esker_ecs);
player!(bevy, bevy_ecs);

fn op() -> impl Strategy<Value = Op> {
    use Edit::*;
    let edits = &[
        InsertA,
        InsertB,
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

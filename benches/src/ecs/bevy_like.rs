//! Esker and bevy_ecs, from one source text.

macro_rules! game {
    ($(#[$storage:meta])*) => {
        use crate::ecs::contestant::{Contestant, STEP, Vector, advance, tally};

        #[derive(Component)]
        $(#[$storage])*
        struct A(Vector);

        #[derive(Component)]
        $(#[$storage])*
        struct B(Vector);

        #[derive(Component)]
        $(#[$storage])*
        struct C(#[expect(dead_code, reason = "it only comes and goes")] Vector);

        #[derive(Component)]
        $(#[$storage])*
        struct Own<const N: usize>(Vector);

        #[derive(Resource)]
        struct Sum(u64);

        pub struct Game {
            world: World,
            with_for: Schedule,
            with_for_each: Schedule,
            reader: Schedule,
            twenty: Schedule,
        }

        fn own_system<const N: usize>(game: &mut Game, each: usize, for_each: bool) {
            (0..each).for_each(|_| _ = game.world.spawn(Own::<N>(STEP)));
            if for_each {
                game.twenty.add_systems(|mut query: Query<&mut Own<N>>| {
                    query.iter_mut().for_each(|mut own| advance(&mut own.0, &STEP));
                });
            } else {
                game.twenty.add_systems(|mut query: Query<&mut Own<N>>| {
                    for mut own in &mut query {
                        advance(&mut own.0, &STEP);
                    }
                });
            }
        }

        impl Contestant for Game {
            type Id = Entity;

            fn new() -> Self {
                let [with_for, with_for_each, reader, twenty] = [false; 4].map(schedule);
                let mut game = Self { world: World::new(), with_for, with_for_each, reader, twenty };
                game.world.insert_resource(Sum(0));
                game.with_for.add_systems(|mut query: Query<(&mut A, &B)>| {
                    for (mut a, b) in &mut query {
                        advance(&mut a.0, &b.0);
                    }
                });
                game.with_for_each.add_systems(|mut query: Query<(&mut A, &B)>| {
                    query.iter_mut().for_each(|(mut a, b)| advance(&mut a.0, &b.0));
                });
                game.reader.add_systems(|query: Query<&A, Changed<A>>, mut sum: ResMut<Sum>| {
                    sum.0 = query.iter().fold(0, |sum, a| tally(sum, &a.0));
                });
                game
            }

            #[inline]
            fn spawn(&mut self, a: Vector) -> Entity {
                self.world.spawn((A(a), B(STEP))).id()
            }

            fn despawn(&mut self, ids: &[Entity]) {
                ids.iter().for_each(|&id| _ = self.world.despawn(id));
                end_frame(&mut self.world);
            }

            fn add_b(&mut self, ids: &[Entity]) {
                ids.iter().for_each(|&id| _ = self.world.entity_mut(id).insert(B(STEP)));
            }

            fn remove_b(&mut self, ids: &[Entity]) {
                ids.iter().for_each(|&id| _ = self.world.entity_mut(id).remove::<B>());
                end_frame(&mut self.world);
            }

            fn add_c(&mut self, ids: &[Entity]) {
                ids.iter().for_each(|&id| _ = self.world.entity_mut(id).insert(C(STEP)));
            }

            fn remove_c(&mut self, ids: &[Entity]) {
                ids.iter().for_each(|&id| _ = self.world.entity_mut(id).remove::<C>());
                end_frame(&mut self.world);
            }

            fn get(&mut self, ids: &[Entity]) -> u64 {
                ids.iter().filter_map(|&id| self.world.get::<A>(id)).fold(0, |sum, a| tally(sum, &a.0))
            }

            fn write(&mut self, ids: &[Entity]) {
                for &id in ids {
                    advance(&mut self.world.get_mut::<A>(id).expect("it is alive").0, &STEP);
                }
            }

            fn iterate(&mut self, for_each: bool) {
                let schedule = if for_each { &mut self.with_for_each } else { &mut self.with_for };
                schedule.run(&mut self.world);
            }

            fn read_changed(&mut self) -> Option<u64> {
                self.reader.run(&mut self.world);
                Some(self.world.resource::<Sum>().0)
            }

            fn build_schedule(&mut self, each: usize, for_each: bool) -> bool {
                self.twenty = schedule(each >= 10_000);
                let systems = [
                    own_system::<0>, own_system::<1>, own_system::<2>, own_system::<3>,
                    own_system::<4>, own_system::<5>, own_system::<6>, own_system::<7>,
                    own_system::<8>, own_system::<9>, own_system::<10>, own_system::<11>,
                    own_system::<12>, own_system::<13>, own_system::<14>, own_system::<15>,
                    own_system::<16>, own_system::<17>, own_system::<18>, own_system::<19>,
                ];
                systems.iter().for_each(|add| add(self, each, for_each));
                true
            }

            fn run_schedule(&mut self) {
                self.twenty.run(&mut self.world);
            }

            fn tally_schedule(&mut self) -> u64 {
                let world = &mut self.world;
                let first = world.query::<&Own<0>>().iter(world).fold(0, |sum, own| tally(sum, &own.0));
                world.query::<&Own<19>>().iter(world).fold(first, |sum, own| tally(sum, &own.0))
            }
        }
    };
}

pub mod esker {
    use esker_ecs::prelude::*;

    fn schedule(_heavy: bool) -> Schedule {
        Schedule::default()
    }

    fn end_frame(_: &mut World) {}

    game!();
}

mod bevy {
    use bevy_ecs::prelude::*;
    use bevy_ecs::schedule::SingleThreadedExecutor;

    /// Bevy's threads slow light systems down, so it gets them only for heavy ones.
    pub fn schedule(heavy: bool) -> Schedule {
        let mut schedule = Schedule::default();
        if !heavy {
            schedule.set_executor(SingleThreadedExecutor::default());
        }
        schedule
    }

    /// Without this, Bevy's record of removals grows for ever.
    pub fn end_frame(world: &mut World) {
        world.clear_trackers();
    }
}

pub mod tables {
    use bevy_ecs::prelude::*;

    use super::bevy::{end_frame, schedule};

    game!();
}

pub mod sparse {
    use bevy_ecs::prelude::*;

    use super::bevy::{end_frame, schedule};

    game!(#[component(storage = "SparseSet")]);
}

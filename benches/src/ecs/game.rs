//! The one source text that Esker and bevy_ecs are both run from.

/// Needs an ECS's prelude in scope, with the functions `schedule` and `end_frame`.
macro_rules! game {
    ($(#[$storage:meta])* slices: $slices:expr) => {
        fn tally_changed(query: Query<&A, Changed<A>>, mut sum: ResMut<Sum>) {
            sum.0 = query.iter().fold(0, |sum, a| tally(sum, &a.0));
        }

        game!($(#[$storage])* slices: $slices, reader: tally_changed);
    };
    ($(#[$storage:meta])* slices: $slices:expr, reader: $reader:ident) => {
        use crate::ecs::contestant::{Contestant, Loop, STEP, Vector, advance, tally};

        #[derive(Component)]
        $(#[$storage])*
        struct A(Vector);

        #[derive(Component)]
        $(#[$storage])*
        struct B(Vector);

        #[derive(Component)]
        $(#[$storage])*
        struct C(Vector);

        #[derive(Component)]
        $(#[$storage])*
        struct Own<const N: usize>(Vector);

        #[derive(Resource)]
        struct Sum(u64);

        pub struct Game {
            world: World,
            /// One for each kind of loop.
            loops: [Schedule; 3],
            reader: Schedule,
            twenty: Schedule,
        }

        fn own_system<const N: usize>(game: &mut Game, each: usize, style: Loop) {
            (0..each).for_each(|_| _ = game.world.spawn(Own::<N>(STEP)));
            match style {
                Loop::For => game.twenty.add_systems(|mut query: Query<&mut Own<N>>| {
                    for mut own in &mut query {
                        advance(&mut own.0, &STEP);
                    }
                }),
                Loop::ForEach => game.twenty.add_systems(|mut query: Query<&mut Own<N>>| {
                    query.iter_mut().for_each(|mut own| advance(&mut own.0, &STEP));
                }),
                Loop::Slices => game.twenty.add_systems(|mut query: Query<&mut Own<N>>| {
                    for mut own in query.contiguous_iter_mut().expect("it is dense") {
                        own.iter_mut().for_each(|own| advance(&mut own.0, &STEP));
                    }
                }),
            };
        }

        impl Contestant for Game {
            type Id = Entity;
            const HAS_SLICES: bool = $slices;

            fn new() -> Self {
                let [reader, twenty] = [false; 2].map(schedule);
                let mut game = Self { world: World::new(), loops: [false; 3].map(schedule), reader, twenty };
                game.world.insert_resource(Sum(0));
                game.loops[Loop::For as usize].add_systems(|mut query: Query<(&mut A, &B)>| {
                    for (mut a, b) in &mut query {
                        advance(&mut a.0, &b.0);
                    }
                });
                game.loops[Loop::ForEach as usize].add_systems(|mut query: Query<(&mut A, &B)>| {
                    query.iter_mut().for_each(|(mut a, b)| advance(&mut a.0, &b.0));
                });
                game.loops[Loop::Slices as usize].add_systems(|mut query: Query<(&mut A, &B)>| {
                    for (mut a, b) in query.contiguous_iter_mut().expect("it is dense") {
                        a.iter_mut().zip(b).for_each(|(a, b)| advance(&mut a.0, &b.0));
                    }
                });
                game.reader.add_systems($reader);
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

            fn get_c(&mut self, ids: &[Entity]) -> u64 {
                ids.iter().filter_map(|&id| self.world.get::<C>(id)).fold(0, |sum, c| tally(sum, &c.0))
            }

            fn write(&mut self, ids: &[Entity]) {
                for &id in ids {
                    advance(&mut self.world.get_mut::<A>(id).expect("it is alive").0, &STEP);
                }
            }

            fn iterate(&mut self, style: Loop) {
                self.loops[style as usize].run(&mut self.world);
            }

            fn read_changed(&mut self) -> Option<u64> {
                self.reader.run(&mut self.world);
                Some(self.world.resource::<Sum>().0)
            }

            fn build_schedule(&mut self, each: usize, style: Loop, threads: bool) -> bool {
                self.twenty = schedule(threads);
                let systems = [
                    own_system::<0>, own_system::<1>, own_system::<2>, own_system::<3>,
                    own_system::<4>, own_system::<5>, own_system::<6>, own_system::<7>,
                    own_system::<8>, own_system::<9>, own_system::<10>, own_system::<11>,
                    own_system::<12>, own_system::<13>, own_system::<14>, own_system::<15>,
                    own_system::<16>, own_system::<17>, own_system::<18>, own_system::<19>,
                ];
                systems.iter().for_each(|add| add(self, each, style));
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

pub(super) use game;

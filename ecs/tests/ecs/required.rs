//! Components that bring others with them.

use esker_ecs::lifecycle::Add;
use esker_ecs::prelude::*;

use crate::fixtures::*;

mod kinds {
    use super::*;

    #[derive(Component, Debug, Default, PartialEq)]
    pub struct Plain(pub u32);

    #[derive(Component, Debug, PartialEq)]
    pub struct Named {
        pub x: u32,
    }

    #[derive(Component, Debug, PartialEq)]
    pub enum Team {
        Red,
    }

    #[derive(Component, Debug, PartialEq)]
    pub struct Of<T>(pub T);

    impl Of<u8> {
        pub fn twice(value: u8) -> Self {
            Self(value * 2)
        }
    }
}
use kinds::*;

#[derive(Component, Default)]
#[require(A(1), B(1))]
struct Inner;

#[derive(Component, Default)]
#[require(Inner, A(2))]
struct Outer;

fn values(entity: &EntityWorldMut) -> (u32, u32) {
    (entity.get::<A>().unwrap().0, entity.get::<B>().unwrap().0)
}

#[test]
fn each_form_of_requirement_makes_its_value() {
    #[derive(Component)]
    #[require(kinds::Plain, Named { x: 1 }, Team::Red, Tag = Tag)]
    #[require(Of<u8>::twice(2), Of<u16>(5), A = A(3 + 4),)]
    struct All;

    let mut world = World::new();
    let parts = world.spawn(All).take::<(Plain, Named, Team, Tag, Of<u8>, Of<u16>, A)>();
    assert_eq!(parts, Some((Plain(0), Named { x: 1 }, Team::Red, Tag, Of(4), Of(5), A(7))));
}

#[test]
fn what_is_given_or_there_already_wins_and_then_the_nearest_requirement() {
    #[derive(Bundle)]
    struct Kit(Outer, B);

    let mut world = World::new();
    let mut journal = Journal::new(&mut world);
    assert_eq!(values(&world.spawn(Outer)), (2, 1));
    assert_eq!(values(&world.spawn((Inner, Outer))), (1, 1));
    assert_eq!(values(&world.spawn((Outer, A(9)))), (9, 1));
    assert_eq!(values(&world.spawn(Kit(Outer, B(9)))), (2, 9));
    assert_eq!(values(world.spawn(A(8)).insert(Outer)), (8, 1));
    assert_eq!(values(world.spawn(Outer).remove::<B>().insert_if_new(Outer)), (2, 1));
    assert_eq!(drain(&mut journal, &world), []);
}

#[test]
fn components_may_require_each_other() {
    #[derive(Component, Default)]
    #[require(Hen)]
    struct Egg;

    #[derive(Component, Default)]
    #[require(Egg, A(1))]
    struct Hen;

    assert!(World::new().spawn(Egg).take::<(Egg, Hen, A)>().is_some());
}

#[test]
fn a_required_component_is_added_like_any_other() {
    let mut world = traced_world();
    world.add_observer(|on: On<Add<B>>, a: Query<&A>, mut trace: ResMut<Trace>| {
        trace.0.push(a.get(on.entity).unwrap().0)
    });
    let mut added = Watch::<Added<B>>::new(&mut world);
    let entity = world.commands().spawn(Outer).id();
    world.flush();
    assert_eq!((added.run(&world), take_trace(&mut world)), (vec![entity], vec![2]));
}

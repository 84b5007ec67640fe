//! `AnyOf`, and structs that derive `QueryData`.

use esker_ecs::prelude::*;
use esker_ecs::{AnyOf, QueryData};

use crate::fixtures::*;

#[derive(Component, Debug)]
struct Private(u32);

#[derive(QueryData)]
#[query_data(mutable, derive(Debug), contiguous(all))]
pub struct Mover {
    entity: Entity,
    a: &'static mut A,
    private: Option<&'static Private>,
    nested: Tagged<B>,
}

#[derive(QueryData)]
#[query_data(derive(Debug), contiguous(all))]
struct Tagged<T>(&'static T, Has<Tag>)
where
    T: Component + std::fmt::Debug;

impl MoverItem<'_> {
    fn advance(&mut self) {
        self.a.0 += self.nested.0.0 + self.private.map_or(0, |private| private.0);
    }
}

#[test]
fn a_derived_query_reads_writes_and_slices_as_its_fields_do() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 3);
    world.entity_mut(ids[2]).insert((Tag, Private(10)));
    world.spawn(A(9));
    let mut changed = Watch::<Changed<A>>::caught_up(&mut world);
    let system = |mut movers: Query<Mover>| {
        movers.iter_mut().filter(|mover| mover.nested.1).for_each(|mut mover| mover.advance());
        let lengths: Vec<_> = movers.contiguous_iter().unwrap().map(|run| run.a.len()).collect();
        (lengths, movers.iter().map(|mover: MoverReadOnlyItem| (mover.entity, mover.a.0)).collect())
    };
    assert_eq!(world.run_system_once(system), Ok((vec![2, 1], vec![(ids[0], 0), (ids[1], 1), (ids[2], 14)])));
    assert_eq!(changed.run(&world), [ids[2]]);
    assert_panics(&["conflicting access", "::A`"], || world.run_system_once(|_: Query<Mover>, _: Query<&A>| {}));
}

#[test]
fn any_of_matches_each_entity_with_a_part_once() {
    let mut world = World::new();
    let ids = [world.spawn(A(1)).id(), world.spawn((A(2), B(3))).id(), world.spawn(B(4)).id(), world.spawn(Tag).id()];
    let mut query = world.query::<AnyOf<(&mut A, &B)>>();
    query.iter_mut(&mut world).filter_map(|(a, b)| a.zip(b)).for_each(|(mut a, b)| a.0 += b.0);
    assert_eq!(
        Vec::from_iter(query.iter(&world)),
        [(Some(&A(1)), None), (Some(&A(5)), Some(&B(3))), (None, Some(&B(4)))]
    );
    assert!(query.get(&world, ids[3]).is_err());
    assert_eq!(world.query::<Option<AnyOf<(&A, &B)>>>().get(&world, ids[3]), Ok(None));
    assert_eq!(world.query::<AnyOf<((&A, &B), &Tag)>>().iter(&world).count(), 2);
}

#[test]
fn any_of_is_disjoint_only_from_what_excludes_every_part() {
    let mut world = World::new();
    world
        .run_system_once(|_: Query<(&mut Tag, AnyOf<(&A, &B)>)>, _: Query<&Tag, (Without<A>, Without<B>)>| {})
        .unwrap();
    assert_panics(&["conflicting"], || {
        world.run_system_once(|_: Query<AnyOf<(&mut A, &B)>>, _: Query<&A, Without<B>>| {})
    });
    assert_panics(&["conflicting"], || world.query::<AnyOf<(&mut A, &A)>>());
}

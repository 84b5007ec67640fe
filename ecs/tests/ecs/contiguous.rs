//! Iteration in slices.

use esker_ecs::contiguous::ContiguousRef;
use esker_ecs::prelude::*;

use crate::fixtures::*;

#[test]
fn runs_end_only_where_the_columns_part() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 10_000);
    let mut query = world.query::<(&A, &B)>();
    let mut assert_runs = |world: &World, expected: &[usize]| {
        // The second time, the query remembers what is aligned.
        for _ in 0..2 {
            let runs = query
                .contiguous_iter(world)
                .unwrap()
                .inspect(|(a, b)| assert!(a.iter().zip(*b).all(|(a, b)| a.0 == b.0)));
            assert_eq!(Vec::from_iter(runs.map(|(a, _)| a.len())), expected);
        }
    };
    assert_runs(&world, &[10_000]);
    world.entity_mut(ids[5000]).remove::<B>().insert(B(5000));
    assert_runs(&world, &[5000, 1, 4998, 1]);
}

#[test]
fn only_a_slice_that_is_mutably_dereferenced_counts_as_changed() {
    let mut world = World::new();
    let ids = spawn_pairs(&mut world, 200);
    _ = [70, 130].map(|n| _ = world.entity_mut(ids[n]).insert(Tag));
    let mut reader = SystemState::<Query<Ref<A>>>::new(&mut world);
    reader.get(&world);
    let mut changed = Watch::<Changed<A>>::caught_up(&mut world);
    for mut slice in world.query_filtered::<&mut A, Without<Tag>>().contiguous_iter_mut(&mut world).unwrap() {
        match slice[0].0 {
            0 => slice.bypass_change_detection()[0].0 = 1000,
            71 => slice[0].0 = 1000,
            _ => {}
        }
    }
    assert_eq!(changed.run(&world), ids[71..130]);
    let query = reader.get(&world);
    let flags = query.contiguous_iter().unwrap().flat_map(|slice| ContiguousRef::split(slice).1.is_changed_iter());
    assert!(flags.eq((0..200).map(|n| (71..130).contains(&n))));
}

#[test]
fn slices_stamp_exactly_their_slots_across_blocks_and_groups_whether_or_not_a_filter_watches() {
    for watched in [false, true] {
        for written in [0..1, 63..65, 64..128, 1..4096, 4095..8193, 0..9000] {
            let mut world = World::new();
            let ids = spawn_pairs(&mut world, 9000);
            ids[written.clone()].iter().for_each(|&id| _ = world.entity_mut(id).insert(Tag));
            let mut reader = SystemState::<Query<Ref<A>>>::new(&mut world);
            reader.get(&world);
            let mut filter = watched.then(|| Watch::<Changed<A>>::caught_up(&mut world));
            let mut writer = world.query_filtered::<&mut A, With<Tag>>();
            writer.contiguous_iter_mut(&mut world).unwrap().for_each(|mut slice| slice.mark_all_as_changed());
            if let Some(filter) = &mut filter {
                assert_eq!(filter.run(&world), ids[written.clone()]);
            }
            // An insertion folds the writes into the stamps.
            world.spawn(A(9000));
            let changed = Vec::from_iter(reader.get(&world).iter().filter(Ref::is_changed).map(|a| a.0 as usize));
            assert_eq!(changed, Vec::from_iter(written.chain([9000])));
        }
    }
}

#[test]
fn a_query_with_no_column_to_slice_says_so() {
    let mut world = World::new();
    let error = world.query::<Option<&A>>().contiguous_iter(&world).err().unwrap();
    assert!(error.to_string().contains("requires no component"), "{error}");
}

//! Parents and children.

use esker_ecs::HierarchyError;
use esker_ecs::prelude::*;

fn children(world: &World, parent: Entity) -> Vec<Entity> {
    world.get::<Children>(parent).map_or(Vec::new(), |children| children.to_vec())
}

#[test]
fn a_child_goes_with_its_current_parent_only() {
    let mut world = World::new();
    let [old, new] = [(); 2].map(|()| world.spawn_empty().id());
    let [a, b, c, d] = [(); 4].map(|()| world.spawn(ChildOf(old)).id());
    world.entity_mut(a).insert(ChildOf(new));
    assert_eq!((children(&world, old), children(&world, new)), (vec![b, c, d], vec![a]));
    world.entity_mut(c).remove::<ChildOf>();
    world.despawn(old);
    assert_eq!([a, b, c, d].map(|child| world.contains(child)), [true, false, true, false]);
    world.despawn(a);
    assert!(!world.entity(new).contains::<Children>());
}

#[test]
fn removing_children_orphans_them() {
    let mut world = World::new();
    world.run_system_once(|mut commands: Commands| _ = commands.spawn_empty().with_child(()).with_child(())).unwrap();
    let parent = world.query_filtered::<Entity, With<Children>>().single(&world).unwrap();
    world.entity_mut(parent).remove::<Children>();
    world.despawn(parent);
    assert_eq!(world.query_filtered::<(), Without<ChildOf>>().iter(&world).count(), 2);
}

#[test]
fn cycles_and_dead_parents_are_refused_and_the_old_parent_stays() {
    let mut world = World::new();
    let root = world.spawn_empty().id();
    let child = world.spawn(ChildOf(root)).id();
    let leaf = world.spawn(ChildOf(child)).id();
    let dead = world.spawn_empty().id();
    world.despawn(dead);
    for parent in [child, leaf, dead] {
        let expected = if parent == dead {
            HierarchyError::MissingParent { child, parent }
        } else {
            HierarchyError::Cycle { child, parent }
        };
        assert_eq!(world.entity_mut(child).try_set_parent(parent).err(), Some(expected));
        world.entity_mut(child).insert(ChildOf(parent));
        assert_eq!(world.get(child), Some(&ChildOf(root)));
        assert_eq!((children(&world, root), children(&world, child)), (vec![child], vec![leaf]));
    }
}

#[test]
fn a_chain_of_100_000_despawns_without_overflowing_the_stack() {
    let mut world = World::new();
    let root = world.spawn_empty().id();
    (0..100_000).fold(root, |parent, _| world.spawn(ChildOf(parent)).id());
    world.despawn(root);
    assert_eq!(world.entity_count(), 0);
}

#[test]
fn a_large_family_lists_exactly_its_members_as_it_shrinks_and_grows() {
    let mut world = World::new();
    let parent = world.spawn_empty().id();
    let mut members = Vec::new();
    for _ in 0..3 {
        members.extend(world.spawn_batch((0..500).map(|_| ChildOf(parent))));
        for step in 0..400 {
            world.despawn(members.swap_remove(step * 7 % members.len()));
        }
        let mut listed = children(&world, parent);
        listed.sort();
        members.sort();
        assert_eq!(listed, members);
    }
}

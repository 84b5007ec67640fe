//! A group of entities moves to another simulation as bytes, with its references and joints.

use esker_physics::registry::{GroupError, StableId, Uses};

use crate::registry::Friends;
use crate::scene::*;

fn registered(mut sim: Simulation) -> Simulation {
    sim.register_component::<Friends>("friends", Uses::ALL).unwrap();
    sim.register_component::<Tag>("tag", Uses::ALL).unwrap();
    sim
}

/// Two chests on a rope, of which the first has a child, knows the second and a stranger, and is tied to that too.
fn caravan(sim: &mut Simulation) -> [Entity; 3] {
    let world = sim.world_mut();
    let [first, second, stranger] =
        [1, 2, 3].map(|tag| world.spawn((Tag(tag), at(tag as f64, 0.4, 0.0), chest())).id());
    world.entity_mut(first).insert(Friends([(second, 2), (stranger, 3)].into())).with_child(Tag(4));
    world.spawn((Tag(5), Joint::new(first, second, JointKind::Rope { length: 1.5 })));
    world.spawn((Tag(6), Joint::new(first, stranger, JointKind::Rope { length: 9.0 })));
    [first, second, stranger]
}

#[test]
fn a_group_keeps_its_ids_children_references_and_joints() {
    for ticks_before in [0, 200] {
        let (mut here, mut there) = (registered(with_floor()), registered(with_floor()));
        let [first, second, stranger] = caravan(&mut here);
        (0..ticks_before).for_each(|_| here.tick());
        let bytes = here.export([second, first, second]).unwrap();
        let id = |entity| *here.world().get::<StableId>(entity).unwrap();
        let local_stranger = there.world_mut().spawn(id(stranger)).id();

        let arrived = there.import(&bytes).unwrap();
        assert_eq!(arrived, [2, 1, 4, 5].map(|tag| tagged(&there, tag)));
        let world = there.world();
        assert_eq!([second, first].map(|entity| world.entity_with_id(id(entity)).unwrap()), arrived[..2]);
        assert_eq!(world.get(arrived[1]), Some(&Friends([(arrived[0], 2), (local_stranger, 3)].into())));
        assert_eq!(world.get(arrived[2]), Some(&ChildOf(arrived[1])));
        assert_eq!(world.get::<WorldPos>(arrived[1]), here.world().get(first));
        there.world_mut().entity_mut(arrived[0]).insert(Velocity { linear: Vec3::X * 9.0, angular: Vec3::ZERO });
        run(&mut there, 60);
        let [a, b] = [0, 1].map(|index| there.world().get::<WorldPos>(arrived[index]).unwrap().to_meters());
        assert!(a.x > 3.0 && a.distance(b) < 1.6, "the rope holds: {a} and {b}");
    }
}

#[test]
fn a_copy_can_be_made_again_and_again_where_the_same_ids_cannot() {
    let mut sim = registered(empty());
    let [first, second, stranger] = caravan(&mut sim);
    let bytes = sim.export([first, second]).unwrap();
    assert_eq!(sim.import(&bytes), Err(GroupError::IdTaken(*sim.world().get(first).unwrap())));
    for _ in 0..2 {
        let copy = sim.import_copy(&bytes).unwrap();
        assert_eq!(sim.world().get(copy[0]), Some(&Friends([(copy[1], 2), (stranger, 3)].into())));
    }
    run(&mut sim, 2);
    assert_eq!((count::<RigidBodyHandle>(&sim), count::<JointHandle>(&sim)), (7, 4));
}

#[test]
fn an_imported_sleeper_sleeps_on_only_if_it_has_its_support() {
    let mut here = with_floor();
    let sleeper = here.world_mut().spawn((at(0.0, 0.4, 0.0), chest())).id();
    run(&mut here, 200);
    let bytes = here.export([sleeper]).unwrap();
    for (mut there, supported) in [(with_floor(), true), (empty(), false)] {
        run(&mut there, 1);
        let sleeper = there.import(&bytes).unwrap()[0];
        run(&mut there, 10);
        assert_eq!(there.world().get::<Sleeping>(sleeper).is_some(), supported);
    }
}

#[test]
fn what_cannot_be_moved_is_refused_by_name_and_changes_nothing() {
    let mut here = registered(with_floor());
    let [first, second, _] = caravan(&mut here);
    run(&mut here, 1);
    let chunk = here.world().iter_component::<ChunkCoord>().next().unwrap().0;
    assert_eq!(here.export([chunk]), Err(GroupError::Terrain(chunk)));
    assert_eq!(here.export([Entity::PLACEHOLDER]), Err(GroupError::NoSuchEntity(Entity::PLACEHOLDER)));
    let bytes = here.export([first, second]).unwrap();

    let mut there = empty();
    there.register_component::<Tag>("tag", Uses::SAVED).unwrap();
    assert_eq!(there.import(&bytes), Err(GroupError::UnknownType("friends".into())));
    there.register_component::<Health>("friends", Uses::SAVED).unwrap();
    assert!(matches!(there.import(&bytes), Err(GroupError::Value(error)) if error.name == "friends"));
    for place in 0..bytes.len() {
        let mut changed = bytes.clone();
        changed[place] ^= 2;
        assert!(matches!(there.import(&changed), Err(GroupError::Damaged(_) | GroupError::NewerVersion(3))));
        assert!(matches!(there.import(&bytes[..place]), Err(GroupError::Damaged(_))));
    }
    assert_eq!(there.state_hash(), empty().state_hash());
}

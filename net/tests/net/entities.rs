//! Entities, components, resources and messages, and who gets them.

use crate::rig::*;

#[test]
fn entities_enter_and_leave_with_the_range_and_large_ones_count_from_their_edge() {
    let mut rig = Rig::flat();
    let near = rig.world().spawn((at(5.0, 0.5, 5.0), PhysicsBody::dynamic(cube(0.5)))).id();
    let far = rig.world().spawn((at(200.0, 0.5, 5.0), PhysicsBody::dynamic(cube(0.5)))).id();
    let long =
        rig.world().spawn((at(300.0, 20.0, 0.0), PhysicsBody::fixed(PhysicsShape::cuboid(290.0, 1.0, 1.0)))).id();
    let nowhere = rig.world().spawn(Health(7)).id();
    let beacon = rig.world().spawn((at(1e12, 0.0, 0.0), Visibility::everywhere())).id();
    let plain = rig.world().spawn(at(1.0, 1.0, 1.0)).id();
    let player = rig.join(bad_link(1));
    let has = |rig: &Rig| [near, far, long, nowhere, beacon, plain].map(|entity| rig.replica(0, entity).is_some());
    assert_eq!(has(&rig), [true, false, true, true, true, false]);
    let hit = rig.peers[0].sim.physics().cast_ray(at(5.0, 5.0, 5.0), Vec3::NEG_Y, 9.0, HitFilter::default()).unwrap();
    assert_eq!(Some(hit.entity), rig.replica(0, near));

    rig.world().entity_mut(player).insert(at(200.5, 0.9, 0.5));
    rig.world().entity_mut(beacon).insert(at(-1e12, 0.0, 0.001));
    rig.run(180);
    assert_eq!(has(&rig), [false, true, true, true, true, false]);
    assert_eq!(rig.seen(0, beacon), Some(at(-1e12, 0.0, 0.001)));
    rig.world().entity_mut(far).remove::<PhysicsBody>();
    rig.run(60);
    assert_eq!(rig.replica(0, far), None);
}

#[test]
fn components_and_resources_follow_writes_and_removals() {
    let mut rig = Rig::flat();
    let orc = rig.world().spawn((at(5.0, 1.0, 5.0), Health(3), Visibility::nearby())).id();
    rig.world().insert_resource(Score(1));
    rig.join(bad_link(2));
    let state = |rig: &Rig| (rig.seen(0, orc), rig.peers[0].sim.world().get_resource().cloned());
    assert_eq!(state(&rig), (Some(Health(3)), Some(Score(1))));
    rig.world().get_mut::<Health>(orc).unwrap().0 = 2;
    rig.world().resource_mut::<Score>().0 = 5;
    rig.until("the writes arrive", |rig| state(rig) == (Some(Health(2)), Some(Score(5))));
    rig.world().entity_mut(orc).remove::<Health>();
    rig.world().remove_resource::<Score>();
    rig.until("the removals arrive", |rig| state(rig) == (None, None));
    assert!(rig.replica(0, orc).is_some());
}

#[test]
fn an_entity_field_names_the_replica_whenever_there_is_one() {
    let mut rig = Rig::flat();
    let prey = rig.world().spawn((at(200.0, 1.0, 0.0), Health(1))).id();
    let hunter = rig.world().spawn((at(5.0, 1.0, 5.0), Target(prey))).id();
    rig.join(bad_link(3));
    for (x, in_range) in [(200.0, false), (6.0, true), (200.0, false), (7.0, true)] {
        rig.world().entity_mut(prey).insert(at(x, 1.0, 0.0));
        rig.run(90);
        let Target(named) = rig.seen(0, hunter).unwrap();
        assert_eq!(rig.peers[0].sim.world().contains(named).then_some(named), rig.replica(0, prey));
        assert_eq!(rig.replica(0, prey).is_some(), in_range);
    }
}

#[test]
fn rules_and_owners_decide_who_sees_what() {
    let mut rig = Rig::flat();
    let [first, second] = [1, 2].map(|seed| rig.join(bad_link(seed)));
    let spy = rig.world().spawn((at(5.0, 1.0, 5.0), Health(1), Visibility::nearby().only([first]))).id();
    let chest = rig.world().spawn((at(6.0, 1.0, 5.0), Pocket("gold".into()), Owner(second))).id();
    rig.world().entity_mut(first).insert((Pocket("key".into()), Visibility::hidden()));
    let view = |rig: &Rig, peer| {
        let pocket = |entity| rig.seen::<Pocket>(peer, entity).is_some();
        [rig.replica(peer, spy).is_some(), rig.replica(peer, first).is_some(), pocket(chest), pocket(first)]
    };
    rig.run(90);
    assert_eq!([view(&rig, 0), view(&rig, 1)], [[true, true, false, true], [false, false, true, false]]);
    rig.world().entity_mut(spy).insert(Visibility::nearby().only([second]));
    rig.world().entity_mut(chest).insert(Owner(first));
    rig.world().entity_mut(first).remove::<Visibility>();
    rig.run(90);
    assert_eq!([view(&rig, 0), view(&rig, 1)], [[false, true, true, true], [true, true, false, false]]);
}

#[test]
fn messages_arrive_once_in_order_and_name_only_what_the_client_has() {
    let mut rig = Rig::flat();
    let [first, second] = [4, 5].map(|seed| rig.join(bad_link(seed)));
    let hidden = rig.world().spawn((at(5.0, 1.0, 5.0), Health(1))).id();
    rig.run(60);
    let remembered = rig.seen::<StableId>(0, hidden).unwrap();
    rig.world().entity_mut(hidden).insert(Visibility::hidden());
    rig.run(60);
    let mut heard = rig.world().message_cursor::<FromClient<Note>>();
    let mut told = [0, 1].map(|peer| rig.peers[peer].sim.world_mut().message_cursor::<FromServer<Note>>());
    let (other, forged) = (rig.replica(0, second), rig.peers[0].sim.world_mut().spawn(remembered).id());
    for number in 0..50 {
        let named = if number == 0 { Some(forged) } else { other };
        rig.peers[0].sim.world_mut().write_message(ToServer(Note(number.to_string(), named)));
        rig.run(1);
    }
    let newborn = rig.world().spawn((at(5.0, 1.0, 5.0), Health(1))).id();
    rig.world().write_message(ToClients::all(Note("born".into(), Some(newborn))));
    rig.world().write_message(ToClients::one(second, Note("psst".into(), Some(hidden))));
    rig.run(90);

    let heard = Vec::from_iter(heard.read(rig.sim.world()).map(|it| (it.player, it.message.clone())));
    let sent =
        |number: u32| (first, Note(number.to_string(), Some(if number == 0 { Entity::PLACEHOLDER } else { second })));
    assert_eq!(heard, Vec::from_iter((0..50).map(sent)));
    let born = |peer| Note("born".into(), Some(rig.replica(peer, newborn).unwrap()));
    let mut notes = |peer: usize| Vec::from_iter(told[peer].read(rig.peers[peer].sim.world()).map(|it| it.0.clone()));
    assert_eq!([notes(0), notes(1)], [vec![born(0)], vec![born(1), Note("psst".into(), Some(Entity::PLACEHOLDER))]]);
}

#[test]
fn a_restore_that_gives_an_entity_to_another_thing_replaces_the_replica() {
    let mut rig = Rig::flat();
    rig.join(Conditions::default());
    let snapshot = rig.sim.snapshot();
    let old = rig.world().spawn((at(5.0, 1.0, 5.0), Health(1))).id();
    rig.sim.edit(VoxelEdit::set(cell(3, 0, 3), ROCK));
    rig.run(30);
    let replica = rig.replica(0, old).unwrap();
    rig.sim.restore(&snapshot).unwrap();
    let new = rig.world().spawn((at(6.0, 1.0, 5.0), Health(2))).id();
    rig.run(30);
    assert_eq!((new, rig.seen(0, new)), (old, Some(Health(2))));
    assert!(!rig.peers[0].sim.world().contains(replica) && rig.peers[0].sim.voxel(cell(3, 0, 3)) == Voxel::AIR);
}

#[test]
fn an_actor_with_no_body_gets_none_on_the_client() {
    let mut rig = Rig::flat();
    let ghost = rig.world().spawn((at(5.0, 9.0, 5.0), Player, Health(1))).id();
    rig.sim.sync();
    rig.world().entity_mut(ghost).remove::<(PhysicsBody, CharacterController)>();
    rig.join(Conditions::default());
    assert_eq!((rig.seen(0, ghost), rig.seen::<PhysicsBody>(0, ghost)), (Some(at(5.0, 9.0, 5.0)), None));
}

#[test]
fn a_client_that_despawns_its_replicas_goes_on() {
    let mut rig = Rig::flat();
    let ball = rig.world().spawn((at(5.0, 30.0, 5.0), PhysicsBody::dynamic(cube(0.5)), Health(1))).id();
    rig.join(Conditions::default());
    let all = Vec::from_iter(rig.peers[0].sim.world().iter_entities().map(|entity| entity.id()));
    all.into_iter().for_each(|entity| _ = rig.peers[0].sim.world_mut().despawn(entity));
    rig.world().entity_mut(ball).insert(Health(2));
    rig.sim.edit(VoxelEdit::set(cell(3, 0, 3), ROCK));
    rig.run(120);
    assert_eq!((rig.peers[0].client.status(), rig.peers[0].sim.voxel(cell(3, 0, 3))), (Status::Playing, ROCK));
}

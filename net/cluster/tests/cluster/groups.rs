//! Regions follow anchors, and groups meet, part and move whole.

use esker_physics::blocks::BlockEntity;
use esker_physics::volumes::VoxelVolume;

use crate::rig::*;

fn walkers(places: &[f64]) -> impl FnOnce(&mut Simulation) {
    |sim| places.iter().zip(0..).for_each(|(x, number)| _ = sim.world_mut().spawn(walker(number, at(*x, 100.0))))
}

/// Two nodes, with one walker each.
fn apart() -> Rig {
    let mut rig = Rig::new(2, walkers(&[100.0, 3000.0]));
    rig.until(15.0, |rig| rig.host_of(0).zip(rig.host_of(1)).is_some_and(|(a, b)| a != b));
    rig.run(1.0);
    rig
}

/// Moves a walker along x at 200 m/s, as far as it has ground.
fn walk(rig: &mut Rig, number: u64, to: f64) {
    rig.until(60.0, |rig| {
        let Some(host) = rig.host_of(number) else { return false };
        let (sim, walker) = rig.locate(number);
        let x = sim.world().get::<WorldPos>(walker).unwrap().to_meters().x;
        let next = at(x + (to - x).clamp(-10.0, 10.0), 100.0);
        if rig.machines[&host].member.regions().any(|region| Some(region) == Region::at(next)) {
            rig.put(number, next);
        }
        x == to
    });
}

#[test]
fn a_node_claims_what_its_anchors_need_and_lets_go_of_the_rest() {
    let mut rig = Rig::new(1, walkers(&[128.0]));
    let regions = |rig: &mut Rig| Vec::from_iter(rig.machine(0).member.regions().map(|it| (it.x, it.z)).skip(1));
    rig.until(15.0, |rig| rig.host_of(0).is_some());
    let deed = rig.perform(0, at(128.0, 100.0));
    walk(&mut rig, 0, 2000.0);
    rig.run(12.0);
    assert!(
        regions(&mut rig).contains(&(7, 0)) && regions(&mut rig).iter().all(|(x, _)| *x >= 7),
        "{:?}",
        regions(&mut rig)
    );
    assert_eq!(rig.host_of(deed.serial), None);
    let sky = ChunkCoord::new(4, 9, 3);
    assert!(rig.machine(0).sim.world().resource::<Streaming>().is_pending(sky), "another node may build there");
    walk(&mut rig, 0, 128.0);
    assert_eq!(rig.host_of(deed.serial), Some(0));
    assert!(!rig.machine(0).sim.world().resource::<Streaming>().is_pending(sky));
    assert_eq!(rig.audit().1, 0);
}

#[test]
fn groups_that_meet_are_on_one_node_before_they_can_touch_and_are_spread_again_when_they_part() {
    let mut rig = apart();
    walk(&mut rig, 1, 170.0);
    assert_eq!(rig.host_of(0), rig.host_of(1));
    rig.run(15.0);
    assert_eq!(rig.host_of(0), rig.host_of(1), "they stay together");
    walk(&mut rig, 1, 2000.0);
    rig.until(10.0, |rig| rig.host_of(0).zip(rig.host_of(1)).is_some_and(|(a, b)| a != b));
}

#[test]
fn the_lighter_group_is_the_one_that_moves() {
    for crowd_walks in [false, true] {
        let mut rig = Rig::new(2, walkers(&[100.0, 110.0, 120.0, 1500.0]));
        rig.until(15.0, |rig| rig.host_of(0).zip(rig.host_of(3)).is_some_and(|(a, b)| a != b));
        let crowds = rig.host_of(0);
        match crowd_walks {
            false => walk(&mut rig, 3, 130.0),
            true => [400.0, 700.0, 1000.0, 1200.0, 1400.0]
                .map(|x| (0..3).for_each(|it| walk(&mut rig, it, x)))
                .into_iter()
                .collect(),
        }
        rig.run(2.0);
        assert_eq!([0, 1, 2, 3].map(|number| rig.host_of(number)), [crowds; 4]);
    }
}

#[test]
fn a_group_moves_with_its_ship_joints_children_and_purse() {
    let mut rig = apart();
    let (sim, captain) = rig.locate(1);
    let world = sim.world_mut();
    world.entity_mut(captain).insert(StreamingRange(64.0));
    // The ship lies over the border of two regions, and the crate that it tows is in the second.
    let hull = VoxelVolume::from_fn(0.5, UVec3::new(40, 2, 6), |_| Voxel(5));
    let ship = world
        .spawn((
            id(10),
            WorldPos::from_meters(3060.0, 0.0, 100.0),
            PhysicsBody::dynamic(PhysicsShape::Voxels),
            hull.clone(),
        ))
        .id();
    let cube = PhysicsBody::dynamic(PhysicsShape::cuboid(0.5, 0.5, 0.5));
    let cargo = world.spawn((id(11), WorldPos::from_meters(3078.0, 1.5, 101.0), cube)).id();
    world.spawn((id(12), Joint::new(ship, cargo, JointKind::Fixed)));
    world.spawn((id(13), Coin(13), ChildOf(ship)));
    world.spawn((id(14), BlockEntity::new(VoxelPos::new(3001, -1, 100), ROCK), Friend(ship)));
    let coin = world.spawn((id(15), Coin(15))).id();
    world.get_mut::<Purse>(captain).unwrap().0.push(coin);
    rig.run(2.0);
    let (before, (sim, ship)) = (rig.host_of(1).unwrap(), rig.locate(10));
    let pose = *sim.world().get::<WorldPos>(ship).unwrap();

    rig.machine(before).member.drain();
    rig.until(2.0, |rig| rig.host_of(1).is_some_and(|host| host != before));
    let heir = rig.host_of(1).unwrap();
    let [captain, ship, cargo, joint, flag, chest, coin] =
        [1, 10, 11, 12, 13, 14, 15].map(|it| rig.machine(heir).find(it).unwrap());
    rig.run(3.0);
    let (sim, _) = rig.locate(1);
    let world = sim.world();
    assert_eq!(world.get::<VoxelVolume>(ship).unwrap().solid_count(), hull.solid_count());
    assert!(world.get::<WorldPos>(ship).unwrap().offset_from(pose).unwrap().length() < 0.05);
    assert!(world.get::<Joint>(joint).unwrap().bodies == [ship, cargo] && world.get::<JointHandle>(joint).is_some());
    assert_eq!((world.get::<ChildOf>(flag).unwrap().parent(), world.get(chest)), (ship, Some(&Friend(ship))));
    assert!(world.get::<BlockEntity>(chest).is_some() && world.get(captain) == Some(&Purse(vec![coin])));
    assert!(sim.audit().is_clean());
}

#[test]
fn a_reference_outlasts_a_parting_as_a_stand_in() {
    let mut rig = Rig::new(2, |sim| {
        let friend = sim.world_mut().spawn(walker(1, at(150.0, 100.0))).id();
        sim.world_mut().spawn((walker(0, at(100.0, 100.0)), Friend(friend)));
    });
    rig.until(15.0, |rig| rig.host_of(1).is_some());
    let friend_of_0 = |rig: &mut Rig| {
        let (sim, own) = rig.locate(0);
        let friend = sim.world().get::<Friend>(own).unwrap().0;
        (
            sim.world().get::<StableId>(friend).copied(),
            sim.world().get::<Elsewhere>(friend).is_some(),
            sim.world().get::<Purse>(friend).is_some(),
        )
    };
    walk(&mut rig, 1, 2000.0);
    rig.until(10.0, |rig| rig.host_of(0).zip(rig.host_of(1)).is_some_and(|(a, b)| a != b));
    rig.run(6.0);
    assert_eq!(friend_of_0(&mut rig), (Some(id(1)), true, false));
    walk(&mut rig, 1, 150.0);
    rig.until(1.0, |rig| rig.host_of(0).is_some());
    assert_eq!(friend_of_0(&mut rig), (Some(id(1)), false, true));
}

#[test]
fn an_edit_and_an_entity_for_another_nodes_region_get_there_once() {
    let mut rig = apart();
    let (sender, owner) = (rig.host_of(0).unwrap(), rig.host_of(1).unwrap());
    let deed = rig.perform(sender, at(3000.0, 100.0));
    rig.until(1.5, |rig| rig.machine(owner).sim.voxel(deed.cell) == Voxel(2));
    assert_eq!(rig.host_of(deed.serial), Some(owner));
    // Nobody owns these, and there are more of them than one transaction holds.
    (0..200).for_each(|step| _ = rig.perform(sender, at(-1000.0 - 256.0 * f64::from(step), 0.0)));
    rig.run(15.0);
    assert_eq!(status(&rig.memory.stores()).unwrap().parcels, 0);
    assert_eq!(rig.audit().1, 0);
}

#[test]
fn edits_to_one_cell_keep_their_order_while_its_region_is_claimed() {
    for delay in [0, 30, 200] {
        let mut rig = Rig::new(1, walkers(&[100.0]));
        rig.until(15.0, |rig| rig.host_of(0).is_some());
        rig.machine(0).line.set_faults(Faults::default().with_delay(Duration::from_millis(delay)));
        let cell = VoxelPos::new(5000, -1, 0);
        for step in 1..200 {
            rig.machine(0).sim.block_edit(VoxelEdit::set(cell, Voxel(step + 1)).replacing([Voxel(step)]));
            rig.step();
        }
        rig.drain_all();
        assert_eq!(exported(&rig.memory.stores(), [cell]).voxel(cell), Voxel(200));
    }
}

#[test]
fn new_anchors_go_to_the_owner_of_their_region_or_else_to_the_least_loaded() {
    let mut rig = Rig::new(3, |_| {});
    (0..6)
        .for_each(|number| _ = rig.machine(0).sim.world_mut().spawn(walker(number, at(number as f64 * 5000.0, 100.0))));
    rig.run(0.9);
    let mut hosts = [0, 1, 2, 3, 4, 5].map(|number| rig.host_of(number).unwrap());
    let far = (0..6).find(|number| hosts[*number] == 2).unwrap();
    hosts.sort_unstable();
    assert_eq!(hosts, [0, 0, 1, 1, 2, 2]);
    rig.machine(0).sim.world_mut().spawn(walker(6, at(far as f64 * 5000.0, 101.0)));
    rig.run(0.9);
    assert_eq!(rig.host_of(6), Some(2));
}

#[test]
fn a_node_that_joins_is_given_its_share_and_npc_ids_stay_apart() {
    let mut rig = Rig::new(1, walkers(&Vec::from_iter((0..12).map(|step| f64::from(step) * 2000.0))));
    rig.run(5.0);
    (0..2).for_each(|_| _ = rig.join(simulation()));
    rig.run(40.0);
    assert_eq!(Vec::from_iter(rig.machines.values().map(|machine| machine.anchors().len())), [4; 3]);
    let ids = rig
        .machines
        .values_mut()
        .map(|machine| machine.sim.world_mut().resource_mut::<NpcIdCounter>().allocate() >> 20);
    assert_eq!(std::collections::BTreeSet::from_iter(ids).len(), 3);
}

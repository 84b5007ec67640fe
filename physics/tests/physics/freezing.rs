//! Whatever keeps its support stays, and whatever loses it falls, in any order of freezing and thawing.

use crate::rig::*;

/// Walks an anchor along x at a metre a tick.
fn walk(rig: &mut Rig, anchor: Entity, to: f64, mut each_tick: impl FnMut(&Rig)) {
    while rig.at(anchor).x != to {
        let x = rig.at(anchor).x;
        rig.teleport(anchor, [x + (to - x).clamp(-1.0, 1.0), 0.0, 0.0]);
        rig.run(1);
        each_tick(rig);
    }
}

#[test]
fn cargo_freezes_and_thaws_with_its_deck_whichever_the_edge_reaches_first() {
    use PhysicsBodyType::*;
    for (body_type, half_length) in [(Dynamic, 5.0), (Dynamic, 30.0), (KinematicVelocityBased, 5.0)] {
        for side in [-1.0, 1.0] {
            let mut rig = Rig::floor();
            let anchor = rig.spawn([470.0, 0.0, 0.0], Anchor);
            let deck = PhysicsBody { mass: 500.0, ..PhysicsBody::new(body_type, slab(half_length, 1.0, 1.5)) };
            let deck = rig.spawn([0.0, 1.0, 0.0], deck);
            let cargo = rig.stack([side * (f64::from(half_length) - 0.5), 2.0, 0.0], 2);
            rig.settle();
            let top = rig.at(cargo[1]);
            for to in [570.0, 470.0] {
                walk(&mut rig, anchor, to, |rig| {
                    assert!(cargo.iter().all(|body| rig.has::<Frozen>(*body) == rig.has::<Frozen>(deck)));
                    assert!(cargo.iter().all(|body| rig.has::<Sleeping>(*body)));
                });
                assert_eq!(rig.has::<Frozen>(deck), to == 570.0);
            }
            assert_eq!(rig.at(cargo[1]), top);
        }
    }
}

#[test]
fn a_chain_that_reaches_past_the_ground_colliders_waits_whole_and_goes_on() {
    let mut rig = Rig::empty();
    rig.fill([480, -1, -2], [700, -1, 2], 1);
    let anchor = rig.spawn([0.0; 3], Anchor);
    let links: Vec<Entity> = (0..16).map(|i| rig.spawn([500.0 + 12.0 * f64::from(i), 3.0, 0.0], chest())).collect();
    for pair in links.windows(2) {
        rig.world_mut().spawn(Joint::new(pair[0], pair[1], JointKind::Rope { length: 13.0 }));
    }
    rig.run(60);
    assert!(links.iter().all(|link| rig.has::<Held>(*link) && rig.at(*link).y > 1.0));
    rig.teleport(anchor, [400.0, 0.0, 0.0]);
    rig.run(90);
    links.iter().for_each(|link| assert_near(rig.at(*link).y, 0.4, 0.01));
    rig.teleport(anchor, [-100.0, 0.0, 0.0]);
    rig.run(1);
    assert_eq!(rig.stats().bodies_frozen, links.len());
}

#[test]
fn a_body_that_slides_past_the_radius_finds_the_static_floor_that_was_frozen_there() {
    let mut rig = Rig::empty();
    let tiles: Vec<Entity> =
        (0..20).map(|i| rig.spawn([500.0 + 2.0 * f64::from(i), -1.0, 0.0], PhysicsBody::fixed(cube(1.0)))).collect();
    let slider = rig.spawn([500.0, 0.4, 0.0], (PhysicsBody::dynamic(ball(0.4)), moving(12.0, 0.0, 0.0)));
    rig.run(1);
    assert!(rig.has::<Frozen>(tiles[10]));
    rig.run(300);
    assert!(rig.has::<Frozen>(slider) && rig.at(slider).x > 527.0 && rig.at(slider).y > 0.3, "{}", rig.at(slider));
}

#[test]
fn jointed_sleepers_stay_asleep_on_return_unless_their_support_went() {
    for dug in [false, true] {
        let mut rig = Rig::floor();
        let anchor = rig.spawn([0.0; 3], Anchor);
        let pair = [0.5, 1.5].map(|x| rig.spawn([x, 0.4, 0.5], chest()));
        rig.world_mut().spawn(Joint::new(pair[0], pair[1], JointKind::Rope { length: 3.0 }));
        let (hook, lamp) =
            (rig.spawn([9.0, 9.0, 0.0], PhysicsBody::fixed(ball(0.1))), rig.spawn([9.0, 7.0, 0.0], chest()));
        rig.world_mut().spawn(Joint::new(hook, lamp, JointKind::Rope { length: 2.0 }));
        rig.settle();
        rig.teleport(anchor, [5000.0, 0.0, 0.0]);
        rig.run(1);
        if dug {
            rig.fill([-2, -2, -2], [3, -1, 3], 0);
            rig.teleport(hook, [9.0, 7.0, 1.0]);
        }
        rig.run(1);
        rig.teleport(anchor, [0.0; 3]);
        rig.run(1);
        assert!([pair[0], pair[1], lamp].iter().all(|body| rig.has::<Sleeping>(*body) != dug));
        rig.run(60);
        assert_eq!([rig.at(pair[0]).y < -3.0, rig.at(lamp).y < 6.0], [dug; 2]);
    }
}

#[test]
fn a_lamp_falls_when_its_frozen_hook_is_despawned() {
    let mut rig = Rig::empty();
    let anchor = rig.spawn([0.0, 30.0, 0.0], Anchor);
    let (hook, lamp) =
        (rig.spawn([0.0, 535.0, 0.0], PhysicsBody::fixed(ball(0.1))), rig.spawn([0.0, 515.0, 0.0], chest()));
    rig.world_mut().spawn(Joint::new(hook, lamp, JointKind::Rope { length: 20.0 }));
    rig.settle();
    rig.teleport(anchor, [0.0; 3]);
    rig.run(10);
    assert!(rig.has::<Frozen>(hook) && rig.has::<Sleeping>(lamp));
    rig.despawn(hook);
    rig.run(60);
    assert!(rig.at(lamp).y < 512.0);
}

#[test]
fn a_character_falls_when_the_body_that_it_landed_on_goes_from_whatever_height_it_came() {
    for centimetres in (0..200).step_by(7) {
        let mut rig = Rig::empty();
        let stand = rig.spawn([0.0, -0.5, 0.0], PhysicsBody::fixed(slab(2.0, 0.5, 2.0)));
        let body = (PhysicsBody::kinematic(capsule(0.5, 0.4)), CharacterController::default());
        let person = rig.spawn([0.0, 0.9 + f64::from(centimetres) / 100.0, 0.0], body);
        rig.settle();
        assert!(rig.touching(person, stand));
        rig.despawn(stand);
        rig.run(30);
        assert!(rig.at(person).y < 0.0);
    }
}

#[test]
fn a_static_floor_serves_two_islands_at_once() {
    let mut rig = Rig::empty();
    rig.spawn([0.0, -1.0, 0.0], PhysicsBody::fixed(slab(3000.0, 1.0, 10.0)));
    let landers = [-2500.0, 2500.0].map(|x| rig.spawn([x, 2.0, 0.0], (chest(), Anchor)));
    rig.run(90);
    assert_eq!((rig.stats().islands, rig.counts()), (2, (3, 3)));
    landers.into_iter().for_each(|lander| assert_near(rig.at(lander).y, 0.4, 0.01));
}

#[test]
fn a_body_at_top_speed_is_stopped_by_a_thin_static_wall_from_any_distance() {
    for distance in [3.0, 8.5, 9.5, 40.0] {
        let mut rig = Rig::weightless();
        let bullet = rig.spawn([0.0; 3], PhysicsBody::dynamic(ball(0.2)));
        rig.run(1);
        rig.spawn([distance, 0.0, 0.0], PhysicsBody::fixed(slab(0.05, 3.0, 3.0)));
        rig.insert(bullet, moving(399.0, 0.0, 0.0));
        rig.run(20);
        assert!(rig.at(bullet).x < distance);
    }
}

#[test]
fn a_line_of_anchors_too_long_for_one_origin_is_reported_once() {
    let mut rig = Rig::empty();
    let mut line: Vec<Entity> = (0..15).map(|i| rig.spawn([1000.0 * f64::from(i), 0.0, 0.0], Anchor)).collect();
    rig.run(2);
    assert_eq!((rig.stats().islands, rig.errors.len()), (1, 0));
    line.extend((15..20).map(|i| rig.spawn([1000.0 * f64::from(i), 0.0, 0.0], Anchor)));
    rig.run(1);
    rig.teleport(line[5], [5003.0, 0.0, 0.0]);
    rig.run(5);
    assert!(
        matches!(rig.errors[..], [PhysicsErrorEvent { problem: Problem::Imprecise { distance }, .. }] if distance > 9000.0)
    );
    rig.despawn(line[10]);
    rig.run(1);
    assert_eq!((rig.stats().islands, rig.errors.len()), (2, 1));
}

#[test]
fn wandering_anchors_share_an_island_exactly_when_a_chain_of_near_ones_joins_them() {
    let (mut rig, mut dice) = (Rig::empty(), Dice(4));
    let anchors: Vec<Entity> = (0..12).map(|_| rig.spawn(dice.vector(1500.0).as_dvec3().to_array(), Anchor)).collect();
    for _ in 0..1500 {
        let anchor = dice.pick(&anchors);
        let step = dice.pick(&[30.0, 30.0, 30.0, 900.0]);
        let to = (rig.at(anchor) + dice.vector(step).as_dvec3()).clamp_length_max(2200.0);
        rig.teleport(anchor, to.to_array());
        rig.step();
        let islands: Vec<Vec<DVec3>> =
            rig.physics().islands().map(|island| island.centers.iter().map(|at| at.to_meters()).collect()).collect();
        assert_eq!(islands.iter().flatten().count(), anchors.len());
        for (index, island) in islands.iter().enumerate() {
            let strangers = || islands[..index].iter().flatten();
            assert!(island.iter().all(|a| strangers().all(|b| a.distance(*b) > 1180.0)));
            let (mut reached, mut left) = (vec![island[0]], island[1..].to_vec());
            while let Some(a) = reached.pop() {
                reached.extend(left.extract_if(.., |b| a.distance(*b) < 1290.0));
            }
            assert!(left.is_empty());
        }
    }
}

#[test]
fn a_sleeper_that_was_built_into_while_it_was_frozen_is_buried() {
    for top in [0, 2] {
        let mut rig = Rig::floor();
        let anchor = rig.spawn([0.0; 3], Anchor);
        let deck = rig.spawn([0.6, 0.3, 0.8], PhysicsBody::dynamic(slab(3.0, 0.3, 1.5)));
        rig.settle();
        rig.teleport(anchor, [900.0, 0.0, 0.0]);
        rig.run(1);
        rig.fill([0, 0, 0], [0, top, 0], 1);
        rig.run(1);
        rig.teleport(anchor, [0.0; 3]);
        rig.run(2);
        assert!(rig.has::<Buried>(deck));
    }
}

#[test]
fn a_refused_size_keeps_no_body_live_out_of_range() {
    let mut rig = Rig::weightless();
    let anchor = rig.spawn([0.0; 3], Anchor);
    let post = rig.spawn([0.0; 3], PhysicsBody::fixed(cube(0.5)));
    rig.run(1);
    rig.edit_of::<PhysicsBody>(post).shape = cube(1e30);
    for (x, frozen) in [(0.0, false), (1000.0, true), (900.0, true), (0.0, false)] {
        rig.teleport(anchor, [x, 0.0, 0.0]);
        rig.run(1);
        assert_eq!(rig.has::<Frozen>(post), frozen, "with the anchor at {x}");
    }
}

//! Characters in water, on ladders and on stairs.

use crate::scene::*;

/// It is 1.8 m tall, and this is where its feet are.
fn person(rig: &mut Rig, [x, y, z]: [f64; 3], walk: Vec3) -> Entity {
    rig.spawn([x, y + 0.91, z], (PhysicsBody::kinematic(capsule(0.55, 0.35)), CharacterController::walking(walk)))
}

fn steer(rig: &mut Rig, person: Entity, walk: Vec3) {
    rig.edit_of::<CharacterController>(person).walk = walk;
}

fn feet(rig: &Rig, person: Entity) -> f64 {
    rig.at(person).y - 0.91
}

#[test]
fn a_character_floats_with_its_head_out_dives_surfaces_and_falls_when_the_pool_drains() {
    let mut rig = pool();
    let swimmer = person(&mut rig, [-8.0, 6.0, 0.0], Vec3::ZERO);
    rig.settle_long();
    let afloat = feet(&rig, swimmer);
    assert_near(afloat, -1.3, 0.06);
    assert_near(rig.of::<Submerged>(swimmer).fraction, 0.75, 0.02);

    steer(&mut rig, swimmer, Vec3::X * 4.0);
    rig.run(120);
    assert_near(rig.at(swimmer).x, -8.0 + 8.0 * 0.7, 0.1);
    steer(&mut rig, swimmer, Vec3::NEG_Y * 3.0);
    rig.run(180);
    assert_near(feet(&rig, swimmer), -8.0, 0.02);
    steer(&mut rig, swimmer, Vec3::Y * 3.0);
    rig.run(240);
    assert_near(feet(&rig, swimmer), afloat, 0.2);

    steer(&mut rig, swimmer, Vec3::ZERO);
    rig.settle_long();
    rig.fill([-12, -8, -12], [11, -1, 11], AIR);
    rig.settle();
    assert_near(feet(&rig, swimmer), -8.0, 0.02);
}

#[test]
fn a_swimmer_climbs_out_at_a_bank_that_it_could_step_onto_and_not_at_a_cliff() {
    for (bank, speed) in [0, 1, 3].into_iter().flat_map(|bank| [(bank, 1.5), (bank, 6.0)]) {
        let mut rig = pool();
        rig.fill([12, -1, -5], [39, bank - 1, 5], STONE);
        let swimmer = person(&mut rig, [10.0, -1.3, 0.0], Vec3::X * speed);
        rig.run(240);
        assert_near(feet(&rig, swimmer), if bank < 3 { bank as f64 } else { -1.3 }, 0.06);
        assert_eq!(rig.at(swimmer).x > 12.5, bank < 3, "a bank of {bank} m at {speed} m/s");
    }
}

#[test]
fn a_bank_is_as_high_as_the_boxes_that_the_swimmer_meets() {
    let highest = |block: Block, top: i64| {
        let mut rig = pool();
        define(&mut rig, FERN, block);
        rig.fill([12, 0, -5], [12, top, 5], FERN);
        let swimmer = person(&mut rig, [10.0, -1.3, 0.5], Vec3::X * 3.0);
        rig.insert(swimmer, FREE);
        let heights = (0..150).map(|_| {
            rig.step();
            feet(&rig, swimmer)
        });
        heights.fold(f64::MIN, f64::max)
    };
    let pane = || Block::boxes([(Vec3::ZERO, Vec3::new(0.1, 1.0, 1.0))]);
    assert_near(highest(pane(), 3), -1.3, 0.06);
    assert_near(highest(Block::stairs().facing(Face::NegX), 3), -1.3, 0.06);
    assert!(highest(Block::slab(), 0) >= 0.49);
    assert!(highest(Block::cube().with_groups(u32::MAX, CAGED.memberships), 3) >= -0.01);
}

#[test]
fn a_character_wades_through_the_shallows_and_can_jump_there() {
    let mut rig = land();
    rig.fill([-5, 0, -5], [20, 0, 5], SHALLOWS);
    let wader = person(&mut rig, [0.0; 3], Vec3::X * 4.0);
    rig.run(60);
    assert!(rig.of::<CharacterState>(wader).grounded && (3.4..3.8).contains(&rig.at(wader).x));
    rig.edit_of::<CharacterController>(wader).jump = 6.0;
    rig.run(20);
    assert!(feet(&rig, wader) > 0.8);
}

#[test]
fn a_character_climbs_a_ladder_or_a_vine_hangs_on_and_steps_off_at_the_top() {
    for material in [LADDER, VINE] {
        let mut rig = land();
        rig.fill([2, 0, -2], [30, 39, 2], STONE);
        rig.fill([1, 0, 0], [1, 39, 0], material);
        let climber = person(&mut rig, [0.0, 0.0, 0.5], Vec3::X * 3.0);
        let beside = person(&mut rig, [0.0, 0.0, -1.0], Vec3::X * 3.0);
        rig.run(150);
        assert_near(feet(&rig, climber), 5.9, 0.3);
        assert_near(feet(&rig, beside), 0.0, 0.02);

        rig.despawn(beside);
        steer(&mut rig, climber, Vec3::NEG_Y * 2.0);
        rig.run(60);
        steer(&mut rig, climber, Vec3::ZERO);
        rig.settle_long();
        assert_near(feet(&rig, climber), 3.9, 0.3);

        let hanging = rig.snapshot();
        steer(&mut rig, climber, Vec3::X * 3.0);
        rig.run(840);
        assert!(rig.at(climber).x > 3.0 && (feet(&rig, climber) - 40.0).abs() < 0.02, "it is at {}", rig.at(climber));

        rig.restore(&hanging).unwrap();
        rig.fill([1, 0, 0], [1, 39, 0], AIR);
        rig.settle();
        assert_near(feet(&rig, climber), 0.0, 0.02);
    }
}

#[test]
fn a_character_walks_up_stairs_without_slowing_also_into_the_next_chunk() {
    for speed in [2.0, 4.0, 8.0] {
        let mut rig = land();
        for step in 0..36 {
            rig.fill([step, -1, -2], [step, step - 1, 2], STONE);
            rig.fill([step, step, -2], [step, step, 2], STAIRS);
        }
        let walker = person(&mut rig, [-1.0, 0.0, 0.0], Vec3::X * speed);
        rig.edit_of::<CharacterController>(walker).step_height = 0.6;
        rig.run((35.0 * 60.0 / speed) as u32);
        assert_near(rig.at(walker).x, 34.0, 0.7);
        assert_near(feet(&rig, walker), rig.at(walker).x + 0.5, 0.6);
    }
}

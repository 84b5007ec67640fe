//! The character controller, as a box and as a capsule. Both are 1.8 m tall, so their centres ride at 0.91 m.

use crate::rig::*;

fn as_box_and_capsule(test: impl Fn(Rig, &dyn Fn(&mut Rig, [f64; 3], Vec3) -> Entity)) {
    for shape in [slab(0.35, 0.9, 0.35), capsule(0.5, 0.4)] {
        println!("{shape:?}");
        test(Rig::floor(), &|rig, at, walk| {
            rig.spawn(at, (PhysicsBody::kinematic(shape.clone()), CharacterController::walking(walk)))
        });
    }
}

fn grounded(rig: &Rig, walker: Entity) -> bool {
    rig.of::<CharacterState>(walker).grounded
}

#[test]
fn it_walks_across_chunk_borders_at_full_speed_without_leaving_the_ground() {
    as_box_and_capsule(|mut rig, spawn| {
        let walker = spawn(&mut rig, [-6.0, 0.9, -4.5], Vec3::new(4.0, 0.0, 3.0));
        for _ in 0..180 {
            rig.step();
            assert!(grounded(&rig, walker));
            assert_near(rig.at(walker).y, 0.91, 0.003);
        }
        assert!(rig.at(walker).distance(DVec3::new(6.0, 0.91, 4.5)) < 0.01, "{}", rig.at(walker));
    });
}

#[test]
fn it_jumps_only_from_the_ground_and_lands_again() {
    as_box_and_capsule(|mut rig, spawn| {
        let jumper = spawn(&mut rig, [0.0, 2.0, 0.0], Vec3::ZERO);
        rig.settle_long();
        let mut peak: f64 = 0.0;
        for tick in 0..100 {
            if tick == 0 || tick == 20 {
                rig.edit_of::<CharacterController>(jumper).jump = 6.0;
            }
            rig.step();
            peak = peak.max(rig.at(jumper).y - 0.91);
        }
        assert_near(peak, 36.0 / 19.62, 0.08);
        assert!(grounded(&rig, jumper));
    });
}

#[test]
fn a_ceiling_ends_a_jump() {
    as_box_and_capsule(|mut rig, spawn| {
        rig.fill([-2, 2, -2], [2, 2, 2], 1);
        let jumper = spawn(&mut rig, [0.0, 0.91, 0.0], Vec3::ZERO);
        rig.edit_of::<CharacterController>(jumper).jump = 9.0;
        rig.run(20);
        assert!(grounded(&rig, jumper));
    });
}

#[test]
fn it_climbs_stairs_of_one_voxel_at_any_speed_and_angle() {
    for walk in [Vec3::X * 0.7, Vec3::X * 4.0, Vec3::X * 12.0, Vec3::new(3.0, 0.0, 2.0)] {
        as_box_and_capsule(|mut rig, spawn| {
            (0..4).for_each(|step| rig.fill([-2 + step, step, -20], [30, step, 30], 1));
            let climber = spawn(&mut rig, [-4.0, 0.91, -1.5], walk);
            rig.run((9.0 / walk.x * 60.0) as u32);
            assert_near(rig.at(climber).y, 4.91, 0.005);
            assert!(rig.at(climber).x > 4.0, "{walk}: {}", rig.at(climber));
        });
    }
}

#[test]
fn a_lower_step_height_makes_one_voxel_a_wall() {
    as_box_and_capsule(|mut rig, spawn| {
        rig.fill([2, 0, -5], [5, 0, 5], 1);
        let walker = spawn(&mut rig, [0.0, 0.91, 0.0], Vec3::ZERO);
        rig.insert(walker, CharacterController::walking(Vec3::X * 4.0).with_step_height(0.8));
        rig.run(90);
        assert!(rig.at(walker).x < 1.7 && rig.at(walker).y < 0.92, "{}", rig.at(walker));
    });
}

#[test]
fn it_slides_along_a_wall_two_voxels_high_and_stops_in_the_corner() {
    as_box_and_capsule(|mut rig, spawn| {
        rig.fill([2, 0, -20], [2, 1, 20], 1);
        rig.fill([-20, 0, 8], [2, 1, 8], 1);
        let walker = spawn(&mut rig, [0.0, 0.91, -4.0], Vec3::new(3.0, 0.0, 3.0));
        rig.run(180);
        assert_near(rig.at(walker).z, 5.0, 0.05);
        rig.run(120);
        assert!(
            rig.at(walker).distance(DVec3::new(1.615, 0.91, 7.615)) < 0.05 && rig.of::<CharacterState>(walker).blocked,
            "{}",
            rig.at(walker)
        );
    });
}

#[test]
fn it_walks_up_a_gentle_ramp_and_down_again_on_its_feet() {
    as_box_and_capsule(|mut rig, spawn| {
        rig.spawn([5.0, 0.0, 0.0], (PhysicsBody::fixed(slab(10.0, 0.2, 3.0)), Rotation(Quat::from_rotation_z(0.4))));
        let walker = spawn(&mut rig, [0.0, 0.91, 0.0], Vec3::X * 4.0);
        rig.run(180);
        assert!(rig.at(walker).y > 3.0);
        rig.edit_of::<CharacterController>(walker).walk = Vec3::X * -4.0;
        for _ in 0..150 {
            rig.step();
            assert!(grounded(&rig, walker));
        }
        assert_near(rig.at(walker).y, 0.91, 0.005);
    });
}

#[test]
fn it_rides_kinematic_platforms() {
    for body_type in [PhysicsBodyType::KinematicPositionBased, PhysicsBodyType::KinematicVelocityBased] {
        for rise in [1.0, -1.0] {
            as_box_and_capsule(|mut rig, spawn| {
                let platform = rig.spawn([0.0, 5.0, 0.0], PhysicsBody::new(body_type, slab(1.5, 0.2, 1.5)));
                let rider = spawn(&mut rig, [0.5, 6.2, 0.0], Vec3::ZERO);
                rig.settle_long();
                for tick in 1..=120 {
                    match body_type {
                        PhysicsBodyType::KinematicPositionBased => {
                            rig.teleport(platform, [f64::from(tick) / 20.0, 5.0 + rise * f64::from(tick) / 60.0, 0.0])
                        }
                        _ => rig.insert(platform, moving(3.0, rise as f32, 0.0)),
                    }
                    rig.step();
                    assert!(grounded(&rig, rider));
                }
                assert!(
                    (rig.at(rider) - rig.at(platform)).distance(DVec3::new(0.5, 1.11, 0.0)) < 0.01,
                    "{}",
                    rig.at(rider)
                );
            });
        }
    }
}

#[test]
fn it_pushes_a_light_crate_and_is_stopped_by_a_heavy_one_that_it_cannot_climb() {
    for (mass, reached) in [(20.0, 5.0..6.1), (5000.0, 1.0..1.3)] {
        as_box_and_capsule(|mut rig, spawn| {
            let load = rig.spawn([2.0, 0.4, 0.0], PhysicsBody { mass, ..chest() });
            rig.settle_long();
            let pusher = spawn(&mut rig, [0.0, 0.91, 0.0], Vec3::X * 2.0);
            rig.edit_of::<CharacterController>(pusher).step_height = if mass > 100.0 { 0.5 } else { 1.05 };
            rig.run(180);
            assert!(reached.contains(&rig.at(pusher).x), "{}", rig.at(pusher));
            assert_near(rig.at(load).x - rig.at(pusher).x, 0.8, 0.1);
            assert_near(rig.at(pusher).y, 0.91, 0.005);
        });
    }
}

#[test]
fn an_idle_character_sleeps_and_falls_when_its_ground_is_mined() {
    as_box_and_capsule(|mut rig, spawn| {
        let idler = spawn(&mut rig, [0.5, 0.91, 0.5], Vec3::ZERO);
        rig.settle_long();
        assert_eq!(rig.stats().bodies_parked, 1);
        rig.set([0, -1, 0], 0);
        rig.run(60);
        assert_near(rig.at(idler).y, -0.09, 0.005);
    });
}

#[test]
fn it_sets_off_a_static_sensor() {
    as_box_and_capsule(|mut rig, spawn| {
        let coin = rig.spawn([2.0, 1.0, 0.0], (PhysicsBody::fixed(ball(0.3)), Sensor));
        let walker = spawn(&mut rig, [0.0, 0.91, 0.0], Vec3::X * 4.0);
        rig.run(60);
        assert_eq!(rig.collisions.iter().filter(|event| event.sensor && event.other(coin) == Some(walker)).count(), 2);
    });
}

//! Fast bodies stop at terrain.

use crate::rig::*;

#[test]
fn a_fast_small_body_does_not_pass_through_a_wall_one_voxel_thick() {
    let wedge = PhysicsShape::ConvexHull { points: vec![Vec3::ZERO, Vec3::X * 0.2, Vec3::Y * 0.2, Vec3::Z * 0.2] };
    let (mut rig, mut dice) = (Rig::weightless(), Dice(3));
    rig.fill([31, -60, -60], [31, 60, 60], 1);
    let mut shots = Vec::new();
    for shape in [ball(0.1), cube(0.1), capsule(0.2, 0.05), wedge] {
        for speed in [200.0, 390.0] {
            for _ in 0..25 {
                let velocity =
                    Velocity { linear: (Vec3::X + dice.vector(0.3)).normalize() * speed, angular: dice.vector(20.0) };
                let start = (Vec3::X * 20.0 + dice.vector(5.0)).as_dvec3().to_array();
                shots.push(
                    rig.spawn(start, (PhysicsBody::dynamic(shape.clone()), velocity, CollisionGroups::new(1, 2))),
                );
            }
        }
    }
    for _ in 0..15 {
        rig.step();
        shots.iter().for_each(|shot| assert!(rig.at(*shot).x < 31.2, "{:?}", rig.of::<PhysicsBody>(*shot)));
    }
}

#[test]
fn a_projectile_hits_a_sleeping_crate_at_any_speed() {
    parked_or_not(|mut rig| {
        let target = rig.spawn([10.5, 0.4, 0.5], chest());
        rig.settle_long();
        let shot = rig.spawn([0.0, 0.5, 0.5], (PhysicsBody::dynamic(ball(0.05)), moving(250.0, 0.0, 0.0), Projectile));
        rig.run(6);
        assert!(rig.collisions.iter().any(|event| event.other(shot) == Some(target)));
        assert!(rig.at(target).x > 11.0);
    });
}

/// Throws bodies at hills, in batches, and counts those that end inside or under the ground.
fn lost_in_hills(batches: u64) -> usize {
    let height = |x: i64, z: i64| (6.0 * (x as f64 / 7.0).sin() * (z as f64 / 9.0).cos()) as i64;
    let lost_in = |seed| {
        let (mut rig, mut dice) = (Rig::empty(), Dice(seed));
        for (x, z) in (-40..40).flat_map(|x| (-40..40).map(move |z| (x, z))) {
            let rim = [x, z].iter().any(|side| [-40, 39].contains(side));
            rig.fill([x, -10, z], [x, if rim { 90 } else { height(x, z) }, z], 1);
        }
        let mut throw = |_| {
            let size = dice.between(0.1, 0.6);
            let shape = dice.pick(&[cube(size), ball(size), capsule(size, size * 0.6)]);
            let velocity = Velocity {
                linear: (dice.vector(1.0).with_y(-0.6)).normalize() * dice.between(5.0, 50.0),
                angular: dice.vector(10.0),
            };
            let start = dice.vector(34.0).with_y(dice.between(9.0, 20.0));
            rig.spawn(start.as_dvec3().to_array(), (PhysicsBody::dynamic(shape), velocity))
        };
        let thrown: Vec<Entity> = (0..500).map(&mut throw).collect();
        rig.run(240);
        let is_lost = |body: &&Entity| {
            rig.at(**body).y < -6.0 || rig.voxel(rig.of::<WorldPos>(**body).voxel().unwrap()).is_solid()
        };
        thrown.iter().filter(is_lost).count()
    };
    (0..batches).map(lost_in).sum()
}

#[test]
fn no_body_thrown_at_hills_ends_inside_or_under_them() {
    assert_eq!(lost_in_hills(2), 0);
}

#[test]
#[ignore = "takes a minute"]
fn none_of_ten_thousand_bodies_thrown_at_hills_ends_inside_or_under_them() {
    assert_eq!(lost_in_hills(20), 0);
}

//! Sources of gravity, and characters that stand against them.

use std::f32::consts::TAU;

use crate::scene::*;

fn planet(radius: f32) -> (Rig, Entity) {
    let mut rig = Rig::weightless();
    rig.edit(VoxelEdit::sphere(VoxelPos::new(0, 0, 0), radius, Voxel(1)));
    let core = rig.spawn([0.5; 3], GravitySource::radial(9.81, 200.0));
    (rig, core)
}

#[test]
fn sources_add_to_each_other_and_to_the_worlds_gravity() {
    let mut rig = Rig::empty();
    rig.base = VoxelPos::new(1 << 50, 0, 0);
    rig.spawn([0.0; 3], GravitySource::inverse_square(8.0, 10.0, 100.0));
    rig.spawn([20.0, 0.0, 5.0], GravitySource::radial(3.0, 6.0));
    let upright = Rotation(Quat::from_rotation_z(TAU / 4.0));
    rig.spawn([-500.0, 0.0, 0.0], (GravitySource::uniform(Vec3::X * 2.0, Vec3::new(50.0, 1.0, 1.0)), upright));
    rig.sync();
    for (point, pull) in [
        ([20.0, 0.0, 0.0], Vec3::new(-2.0, 0.0, 3.0)),
        ([0.0, 0.0, -5.0], Vec3::Z * 4.0),
        ([0.0; 3], Vec3::ZERO),
        ([80.0, 80.0, 0.0], Vec3::ZERO),
        ([-500.0, 40.0, 0.0], Vec3::Y * 2.0),
        ([-490.0, 0.0, 0.0], Vec3::ZERO),
    ] {
        let found = rig.physics().gravity_at(rig.point(point));
        assert!(found.distance(pull + Vec3::Y * -9.81) < 1e-4, "{found} at {point:?}");
    }
}

#[test]
fn a_moon_keeps_its_orbit_round_a_body_that_moves_and_does_not_pull_itself() {
    let mut rig = Rig::weightless();
    let source = GravitySource::inverse_square(20.0, 10.0, 100.0);
    let planet = rig.spawn([0.0; 3], (chest(), moving(0.0, 2.0, 0.0), source));
    let moon = rig.spawn([20.0, 0.0, 0.0], (weighing(7.0, ball(1.0)), moving(0.0, 2.0, 10.0)));
    for _ in 0..760 {
        rig.step();
        assert_near(rig.at(moon).distance(rig.at(planet)), 20.0, 0.2);
    }
    assert!(rig.at(moon).x > 18.0 && rig.of::<Velocity>(planet).linear == Vec3::Y * 2.0);
    rig.remove::<GravitySource>(planet);
    rig.run(1);
    let coasting = rig.of::<Velocity>(moon);
    rig.run(30);
    assert_eq!(rig.of::<Velocity>(moon), coasting);
}

#[test]
fn a_rock_parks_under_a_planet_and_wakes_only_when_its_pull_changes() {
    let (mut rig, core) = planet(8.0);
    let rock = rig.spawn([0.5, -12.0, 0.5], chest());
    let field = rig.spawn([0.0; 3], GravitySource::uniform(Vec3::Y, Vec3::splat(50.0)));
    rig.settle_long();
    assert!(rig.stats().bodies_parked == 1 && rig.at(rock).y > -8.5);
    rig.teleport(field, [5.0, 0.0, 0.0]);
    rig.spawn([0.0, 300.0, 0.0], GravitySource::radial(9.0, 100.0));
    rig.run(1);
    assert_eq!(rig.stats().bodies_parked, 1);
    rig.teleport(core, [0.5, -100.0, 0.5]);
    rig.run(60);
    assert!(rig.at(rock).y < -12.0);
}

#[test]
fn far_sources_cost_a_tick_nothing() {
    let [few, many] = [0, 1000].map(|count| {
        let mut rig = Rig::empty();
        rig.spawn([0.0; 3], chest());
        (0..count)
            .for_each(|n| _ = rig.spawn([1000.0 + 50.0 * f64::from(n), 0.0, 0.0], GravitySource::radial(9.0, 40.0)));
        rig.run(3);
        rig.stats().examined
    });
    assert_eq!(few, many);
}

#[test]
fn a_character_walks_right_round_a_planet_upright_and_sleeps_on_its_underside() {
    for (shape, axis) in
        people().into_iter().flat_map(|shape| [Vec3::Z, Vec3::new(0.6, 0.0, 0.8)].map(|it| (shape.clone(), it)))
    {
        let (mut rig, _) = planet(24.0);
        let walker = rig.person(&shape, [0.5, 26.0, 0.5], Vec3::ZERO);
        rig.insert(walker, AlignWithGravity);
        let outward = |rig: &Rig| (rig.at(walker) - 0.5).as_vec3();
        let (mut turned, mut ticks) = (0.0, 0);
        while turned < 1.5 * TAU {
            let before = outward(&rig).normalize();
            rig.steer(walker).walk = before.cross(axis).normalize() * 4.0;
            rig.step();
            turned += outward(&rig).normalize().cross(before).dot(axis);
            ticks += 1;
            let lean = (rig.of::<Rotation>(walker).0 * Vec3::Y).distance(before);
            assert!(
                ticks < 5000 && lean < 0.1 && outward(&rig).length() < 28.0,
                "{shape:?} about {axis}: {}",
                outward(&rig)
            );
        }
        rig.steer(walker).walk = Vec3::ZERO;
        rig.settle_long();
        assert!(rig.state(walker).grounded && rig.at(walker).y < -15.0);
    }
}

#[test]
fn a_bad_source_is_reported_and_the_last_good_one_is_put_back() {
    let (mut rig, core) = planet(2.0);
    rig.spawn([0.0; 3], GravitySource::uniform(Vec3::NAN, Vec3::ONE));
    rig.run(2);
    assert_eq!(rig.refused(), ["GravitySource.acceleration"]);
    rig.insert(core, GravitySource::radial(1.0, -1.0));
    rig.run(2);
    assert_eq!((rig.refused(), rig.of(core)), (vec!["GravitySource.range"], GravitySource::radial(9.81, 200.0)));
}

#[test]
#[cfg(feature = "save")]
fn a_save_keeps_a_source_and_what_sleeps_against_it() {
    let mut rig = resumed(|rig| {
        rig.fill([-3, 0, -3], [3, 0, 3], 1);
        let source = rig.spawn([0.0; 3], GravitySource::uniform(Vec3::Y * 20.0, Vec3::splat(9.0)));
        rig.spawn([0.0, -2.0, 0.0], chest());
        rig.settle_long();
        rig.insert(source, GravitySource::radial(f32::NAN, 1.0));
    });
    rig.run(2);
    assert_eq!((rig.stats().bodies_parked, rig.refused()), (1, vec![]));
    let (source, rock) = (only::<GravitySource>(&rig), only::<PhysicsBody>(&rig));
    rig.despawn(source);
    rig.run(60);
    assert!(rig.at(rock).y < -5.0);
}

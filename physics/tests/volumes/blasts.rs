//! Explosions and impacts.

use crate::scene::*;

#[test]
fn an_explosion_carves_terrain_and_turned_volumes_by_hardness_and_spares_water() {
    let mut rig = Rig::weightless().with_blocks();
    for (to, material) in [([20, 0, 0], STONE), ([0, 20, 0], IRON), ([0, -20, 0], WATER), ([-20, 0, 0], BEDROCK)] {
        rig.fill(to.map(i64::signum), to, material.0);
    }
    let turn = Rotation(Quat::from_rotation_y(-std::f32::consts::FRAC_PI_2));
    let rod = rig.spawn([0.55, 0.45, 1.55], (fixed(block(0.1, [200, 1, 1], STONE)), turn));
    rig.blast(Explosion::new(rig.point([0.5; 3]), 8.05).with_power(1.5));
    rig.run(1);
    let first = |direction: Cell| (1..20).find(|step| rig.voxel(at(direction.map(|axis| axis * step))).is_solid());
    assert_eq!([[1, 0, 0], [0, 1, 0], [0, -1, 0], [-1, 0, 0]].map(first), [9, 4, 1, 1].map(Some));
    assert_eq!(rig.of::<VoxelVolume>(rod).bounds().unwrap().0, at([70, 0, 0]));
}

#[test]
fn an_explosion_throws_sleepers_characters_and_the_pieces_that_it_makes() {
    parked_or_not(|mut rig| {
        let [near, far, beyond] = [2.4, 4.4, 7.0].map(|x| rig.spawn([x, 0.4, 0.0], chest()));
        let heavy = rig.spawn([-2.4, 0.4, 0.0], PhysicsBody { mass: 1e8, ..chest() });
        let controller = CharacterController::default().with_mass(70.0);
        let person = rig.spawn([0.0, 0.92, 2.0], (PhysicsBody::kinematic(capsule(0.5, 0.4)), controller));
        rig.settle_long();
        rig.blast(Explosion::new(rig.point([0.0, 0.4, 0.0]), 3.0).with_power(0.0).with_speed(12.0));
        rig.sync();
        [near, far, beyond, heavy]
            .into_iter()
            .zip([8.0, 4.0, 0.0, 0.0])
            .for_each(|(it, speed)| assert_near(rig.of::<Velocity>(it).linear.x, speed, 0.05));
        assert!(rig.has::<Sleeping>(beyond) && rig.of::<CharacterState>(person).momentum.z > 5.0);

        let rod = rig.spawn([-4.0, 20.0, 0.0], loose(block(0.1, [90, 1, 1], STONE)));
        rig.blast(Explosion::new(rig.point([0.05, 20.05, 0.05]), 1.05));
        rig.run(1);
        assert_eq!(rig.sizes(), [30, 39]);
        assert!(rig.of::<Velocity>(rod).linear.x > 4.0 && rig.of::<Velocity>(rig.sized(30)).linear.x < -4.0);
    });
}

#[test]
fn an_explosion_spins_a_volume_that_it_catches_off_centre() {
    let spin_from = |x| {
        let mut rig = Rig::weightless().with_blocks();
        let plank = rig.spawn([0.0; 3], loose(block(0.1, [20, 2, 2], STONE)));
        rig.blast(Explosion::new(rig.point([x, -1.0, 0.1]), 2.0).with_power(0.0));
        rig.sync();
        rig.of::<Velocity>(plank).angular
    };
    assert!(spin_from(1.0).length() < 0.01);
    assert!(spin_from(2.0).z > 3.0 && spin_from(0.0).z < -3.0, "the end that is over the blast rises");
}

#[test]
fn a_hard_impact_carves_both_sides_if_the_body_opts_in() {
    for (speed, opts_in, carves) in [(30.0, true, true), (30.0, false, false), (3.0, true, false)] {
        let mut rig = Rig::floor();
        let rock = rig.spawn([0.0, 1.0, 0.0], (loose(block(0.25, [8, 8, 8], STONE)), moving(0.0, -speed, 0.0)));
        if opts_in {
            rig.insert(rock, ImpactDamage::new(15.0, 0.6));
        }
        rig.run(60);
        let dented = (-1..3).any(|x| (-1..3).any(|z| !rig.voxel(at([x, -1, z])).is_solid()));
        assert_eq!([rig.of::<VoxelVolume>(rock).solid_count() < 512, dented], [carves; 2], "at {speed} m/s");
    }
}

#[test]
fn a_bullet_makes_a_hole_in_a_floating_wall() {
    let mut rig = Rig::weightless();
    let wall = rig.spawn([10.0, -1.0, -1.0], loose(block(0.1, [1, 20, 20], STONE)));
    rig.spawn(
        [0.0; 3],
        (PhysicsBody::dynamic(ball(0.05)), Projectile, moving(300.0, 0.0, 0.0), ImpactDamage::new(200.0, 0.2)),
    );
    rig.run(6);
    assert!((370..395).contains(&rig.of::<VoxelVolume>(wall).solid_count()), "{:?}", rig.sizes());
}

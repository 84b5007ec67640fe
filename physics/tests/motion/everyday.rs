//! Shapes, offsets, setters and sets.

use crate::scene::*;

#[test]
fn cylinders_and_cones_stand_on_voxels_and_a_cylinder_rolls_on_its_side() {
    let mut rig = Rig::floor();
    let shapes = [PhysicsShape::cylinder(0.3, 0.5), PhysicsShape::cone(0.4, 0.5)];
    let standing = [0, 1].map(|n| rig.spawn([0.0, 1.0, 4.0 * n as f64], PhysicsBody::dynamic(shapes[n].clone())));
    let rolling = Velocity { linear: Vec3::X * 3.0, angular: Vec3::Z * -6.0 };
    let on_its_side = Rotation(Quat::from_rotation_x(std::f32::consts::FRAC_PI_2));
    let wheel = rig.spawn([-6.0, 0.5, -5.0], (PhysicsBody::dynamic(shapes[0].clone()), on_its_side, rolling));
    rig.run(240);
    assert_near(rig.at(standing[0]).y, 0.3, 0.005);
    assert_near(rig.at(standing[1]).y, 0.4, 0.005);
    assert!(rig.at(wheel).distance(DVec3::new(6.0, 0.5, -5.0)) < 0.3, "{}", rig.at(wheel));
    let outlines = rig.physics().outlines(WorldPos::ZERO, 9.0);
    assert!(standing.iter().all(|body| outlines.iter().any(|it| it.entity == *body && it.lines.len() > 8)));
}

#[test]
fn offsets_add_to_positions() {
    let mut cell = VoxelPos::new(1, 2, i64::MAX) + IVec3::new(-3, 1, 5);
    cell -= IVec3::Y;
    assert_eq!(cell, VoxelPos::new(-2, 2, i64::MAX));
    assert_eq!(WorldPos::ZERO + Vec3::X * 1.5 - DVec3::Y * 0.002, WorldPos::new(1500, -2, 0));
}

#[test]
fn sets_order_the_systems_of_a_stage() {
    #[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
    enum Turn {
        First,
        Second,
    }
    #[derive(Resource, Default)]
    struct Log(Vec<u8>);

    let mut sim = Simulation::default();
    sim.world_mut().init_resource::<Log>();
    sim.add_systems(Stage::AfterPhysics, (|mut log: ResMut<Log>| log.0.push(2)).in_set(Turn::Second));
    sim.add_systems(Stage::AfterPhysics, (|mut log: ResMut<Log>| log.0.push(1)).in_set(Turn::First));
    sim.configure_sets(Stage::AfterPhysics, (Turn::First, Turn::Second).chain());
    sim.tick();
    let read_elsewhere = std::thread::scope(|scope| scope.spawn(|| sim.world().resource::<Log>().0.clone()).join());
    assert_eq!(read_elsewhere.unwrap(), [1, 2]);
}

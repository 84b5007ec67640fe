//! Bad volumes, bad edits and bad explosions.

use crate::scene::*;

#[test]
fn a_bad_volume_gets_an_error_and_no_body_and_never_replaces_a_good_one() {
    let bad = [
        (block(0.009, [1; 3], STONE), "VoxelVolume.voxel_size"),
        (block(f32::NAN, [1; 3], STONE), "VoxelVolume.voxel_size"),
        (block(10.5, [1; 3], STONE), "VoxelVolume.voxel_size"),
        (block(0.1, [u32::MAX; 3], STONE), "VoxelVolume"),
        (block(1.0, [257, 1, 1], STONE), "VoxelVolume.reach"),
    ];
    for (volume, field) in bad {
        let mut rig = Rig::floor();
        let [new, old] = [(9.0, volume.clone()), (0.0, block(1.0, [1; 3], STONE))]
            .map(|(z, it)| rig.spawn([0.0, 0.0, z], loose(it)));
        rig.run(1);
        rig.insert(old, volume);
        rig.run(30);
        assert_eq!(
            Vec::from_iter(rig.errors.iter().map(|error| (error.entity, error.field))),
            [(new, field), (old, field)]
        );
        assert!(!rig.has::<RigidBodyHandle>(new) && rig.at(old).length() < 0.01);
    }
}

#[test]
fn a_body_whose_volume_is_removed_leaves_no_collider_until_it_has_one_again() {
    let mut rig = Rig::empty();
    let body = rig.spawn([0.0; 3], fixed(block(1.0, [1; 3], STONE)));
    rig.run(1);
    rig.remove::<VoxelVolume>(body);
    rig.run(1);
    assert_eq!(rig.counts(), (0, 0));
    assert!(rig.errors[0].to_string().ends_with("is Voxels, but the entity has no VoxelVolume"));
    rig.insert(body, block(2.0, [1; 3], STONE));
    rig.run(1);
    assert_eq!(rig.counts(), (1, 1));

    rig.teleport(body, [9000.0, 0.0, 0.0]);
    rig.run(1);
    rig.remove::<VoxelVolume>(body);
    rig.run(1);
    assert_eq!((rig.counts(), rig.has::<Frozen>(body)), ((0, 0), false));
}

#[test]
fn only_a_body_that_is_no_character_may_be_voxels() {
    let mut rig = Rig::floor();
    let extra = ExtraColliders(vec![ExtraCollider::new(PhysicsShape::Voxels, Vec3::ZERO)]);
    rig.spawn([0.0; 3], (chest(), block(1.0, [1; 3], STONE), extra));
    rig.spawn(
        [0.0; 3],
        (PhysicsBody::kinematic(PhysicsShape::Voxels), block(1.0, [1; 3], STONE), CharacterController::default()),
    );
    rig.run(1);
    assert_eq!(
        Vec::from_iter(rig.errors.iter().map(|error| error.field)),
        ["ExtraColliders.shape", "PhysicsBody.shape"]
    );
    assert!(
        rig.physics().overlaps(&PhysicsShape::Voxels, WorldPos::ZERO, Quat::IDENTITY, HitFilter::default()).is_empty()
    );
}

#[test]
fn a_refused_edit_names_its_cause_and_the_others_still_apply() {
    let mut rig = Rig::weightless();
    let (ship, other) = (rig.spawn([0.0; 3], loose(block(1.0, [1; 3], STONE))), rig.spawn([9.0; 3], chest()));
    rig.carve(ship, [0; 3], [300, 0, 0], STONE);
    rig.carve(ship, [40_000, 0, 0], [40_000, 0, 0], STONE);
    rig.carve(ship, [-9000; 3], [9000; 3], STONE);
    rig.world_mut().resource_mut::<VoxelEdits>().push_to(ship, VoxelEdit::sphere(at([0; 3]), f32::NAN, Voxel::AIR));
    rig.carve(ship, [1, 0, 0], [1, 0, 0], STONE);
    rig.carve(other, [0; 3], [0; 3], STONE);
    let cause = |event| match event {
        VoxelErrorEvent::VolumeEditRefused { cause, .. } => cause,
        other => panic!("{other}"),
    };
    use InvalidVolume::*;
    assert_eq!(
        Vec::from_iter(rig.heard().into_iter().map(cause)),
        [OutOfReach(256.0), OutOfRange, TooManyParts, InvalidRadius, Missing]
    );
    assert_eq!(rig.sizes(), [2]);
}

#[test]
fn a_bad_explosion_or_impact_is_refused() {
    let mut rig = Rig::floor();
    let good = Explosion::new(WorldPos::ZERO, 1.0);
    let bad = [
        good.with_center(WorldPos::from_meters(f64::NAN, 0.0, 0.0)),
        good.with_radius(257.0),
        good.with_power(-1.0),
        good.with_speed(f32::NAN),
    ];
    let fields = bad.map(|it| rig.world_mut().resource_mut::<Explosions>().push(it).unwrap_err().field);
    assert_eq!(fields, ["Explosion.center", "Explosion.radius", "Explosion.power", "Explosion.speed"]);
    rig.spawn([0.5, 1.0, 0.5], (chest(), moving(0.0, -50.0, 0.0), ImpactDamage::new(0.0, 2.0)));
    rig.run(10);
    assert_eq!((rig.errors.len(), rig.errors[0].field, rig.voxel(at([0, -1, 0]))), (1, "ImpactDamage.speed", STONE));
}

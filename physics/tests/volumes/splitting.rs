//! Cutting a dynamic volume apart.

use std::collections::BTreeSet;

use crate::scene::*;

#[test]
fn any_cuts_give_the_pieces_that_a_flood_fill_finds_each_in_its_place() {
    let mut dice = Dice(4);
    for _ in 0..40 {
        let mut rig = Rig::weightless();
        let mut volume = VoxelVolume::new(0.2);
        let mut cell = [0, 30, -2];
        for _ in 0..40 {
            let mut next = cell;
            next[dice.below(3)] += dice.below(17) as i64 - 8;
            volume.apply(VoxelEdit::fill(at(cell), at(next), STONE)).unwrap();
            cell = next;
        }
        let body = rig.spawn([0.0; 3], (loose(volume.clone()), Rotation(Quat::from_scaled_axis(dice.vector(2.0)))));
        for _ in 0..=dice.below(5) {
            let cut = VoxelEdit::sphere(
                at(dice.pick(&Vec::from_iter(cells_of(&volume)))),
                dice.between(0.0, 2.5),
                Voxel::AIR,
            );
            volume.apply(cut).unwrap();
            rig.world_mut().resource_mut::<VoxelEdits>().push_to(body, cut);
        }
        let pieces = Vec::from_iter(rig.heard::<VolumeSplitEvent>().into_iter().flat_map(|event| event.pieces));
        let expected = components(cells_of(&volume));
        let mut found = BTreeSet::from([cells_of(&rig.of(body))]);
        assert_eq!(found.first().map(BTreeSet::len), expected.iter().map(BTreeSet::len).max());
        for Piece { entity, offset, .. } in pieces {
            found.insert(
                cells_of(&rig.of(entity)).iter().map(|[x, y, z]| [x + offset.x, y + offset.y, z + offset.z]).collect(),
            );
            let corner = rig.placed(body, Vec3::from([offset.x, offset.y, offset.z].map(|axis| axis as f32 * 0.2)));
            assert!(
                rig.at(entity).distance(corner) < 0.003
                    && rig.has::<RigidBodyHandle>(entity)
                    && rig.has::<Debris>(entity)
            );
        }
        assert_eq!((rig.sizes().len(), found), (expected.len(), BTreeSet::from_iter(expected)));
    }
}

#[test]
fn each_piece_goes_on_as_its_voxels_moved() {
    let mut rig = Rig::weightless().with_blocks();
    let velocity = Velocity { linear: Vec3::new(1.0, 2.0, 3.0), angular: Vec3::Y * 2.0 };
    let bar =
        rig.spawn([0.0; 3], (loose(block(1.0, [10, 1, 1], WOOD)), velocity, Damping { linear: 0.0, angular: 0.0 }));
    rig.sync();
    rig.carve(bar, [3, 0, 0], [3, 0, 0], Voxel::AIR);
    rig.sync();
    for (piece, center) in [(rig.sized(3), 1.5), (bar, 7.0)] {
        let found: Velocity = rig.of(piece);
        assert!(
            found.linear.distance(velocity.linear + velocity.angular.cross(Vec3::X * (center - 5.0))) < 1e-3,
            "{found:?}"
        );
        assert!(found.angular == velocity.angular && rig.has::<Damping>(piece));
    }
}

#[test]
fn a_joint_goes_with_its_piece_or_with_its_crumb() {
    for min_voxels in [0, 5] {
        let mut rig = Rig::floor();
        rig.world_mut().insert_resource(DebrisLimits::default().with_min_voxels(min_voxels));
        let beam = rig.spawn([0.0, 6.0, 0.0], loose(block(0.5, [12, 1, 1], STONE)));
        let ropes = [0.25, 5.25].map(|x| {
            let hook = rig.spawn([f64::from(x), 7.5, 0.25], PhysicsBody::fixed(ball(0.1)));
            let rope = Joint::new(hook, beam, JointKind::Rope { length: 1.0 })
                .with_anchors(Vec3::ZERO, Vec3::new(x, 0.5, 0.25));
            rig.world_mut().spawn(rope).id()
        });
        rig.run(30);
        rig.carve(beam, [8, 0, 0], [8, 0, 0], Voxel::AIR);
        let crumbs = rig.heard::<CrumbEvent>();
        rig.run(60);
        assert_eq!(rig.of::<Joint>(ropes[0]).bodies[1], beam);
        if min_voxels == 0 {
            assert_eq!((rig.of::<Joint>(ropes[1]).bodies[1], crumbs.len()), (rig.sized(3), 0));
            assert!(rig.at(rig.sized(3)).distance(DVec3::new(4.5, 6.0, 0.0)) < 0.05);
        } else {
            assert_eq!((rig.has::<Joint>(ropes[1]), rig.sizes(), crumbs[0].volume.solid_count()), (false, vec![8], 3));
            assert!(crumbs[0].position.to_meters().distance(DVec3::new(4.5, 6.0, 0.0)) < 0.02);
        }
    }
}

#[test]
fn a_marker_a_direct_write_or_a_kinematic_body_keeps_a_volume_whole() {
    let mut rig = Rig::weightless().collapsing();
    let [marked, written, steered] =
        [0.0, 3.0, 6.0].map(|z| rig.spawn([0.0, 0.0, z], loose(block(1.0, [5, 1, 1], STONE))));
    rig.insert(marked, KeepWhole);
    rig.insert(steered, PhysicsBody::kinematic(PhysicsShape::Voxels));
    rig.run(1);
    [marked, steered].into_iter().for_each(|body| rig.carve(body, [2, 0, 0], [2, 0, 0], Voxel::AIR));
    rig.edit_of::<VoxelVolume>(written).apply(VoxelEdit::set(at([2, 0, 0]), Voxel::AIR)).unwrap();
    rig.run(2);
    assert_eq!(rig.sizes(), [4; 3]);
    assert_eq!(rig.physics().cast_ray(rig.point([2.5, 0.5, -5.0]), Vec3::Z, 20.0, HitFilter::default()), None);
}

#[test]
fn an_emptied_volume_goes_and_drops_what_slept_on_it() {
    parked_or_not(|mut rig| {
        let table = rig.spawn([0.0; 3], loose(block(1.0, [2, 1, 2], STONE)));
        let load = rig.spawn([1.0, 1.4, 1.0], chest());
        rig.settle_long();
        rig.carve(table, [0; 3], [1; 3], Voxel::AIR);
        let gone = rig.heard::<VolumeGoneEvent>();
        assert_eq!((gone[0].entity, gone[0].volume.solid_count(), rig.world().contains(table)), (table, 0, false));
        rig.settle();
        assert_near(rig.at(load).y, 0.4, 0.01);
    });
}

#[test]
fn the_cap_on_debris_retires_the_oldest() {
    let mut rig = Rig::weightless();
    rig.world_mut().insert_resource(DebrisLimits::default().with_max_pieces(2));
    let rod = rig.spawn([0.0; 3], loose(block(0.1, [60, 1, 1], STONE)));
    let retired = [1, 4, 8, 13].map(|x| {
        rig.carve(rod, [x, 0, 0], [x, 0, 0], Voxel::AIR);
        Vec::from_iter(rig.heard::<VolumeGoneEvent>().iter().map(|gone| gone.volume.solid_count()))
    });
    assert_eq!((retired, rig.sizes()), ([vec![], vec![], vec![1], vec![2]], vec![3, 4, 46]));
}

#[test]
fn a_frozen_volume_is_edited_and_split_too() {
    let mut rig = Rig::floor();
    let player = rig.spawn([0.0; 3], Anchor);
    let arch = rig.spawn([0.0; 3], loose(built(1.0, &[([0, 0, 0], [2, 0, 2], STONE), ([1, 1, 1], [1, 3, 1], STONE)])));
    rig.settle();
    rig.teleport(player, [9000.0, 0.0, 0.0]);
    rig.run(3);
    rig.carve(arch, [1, 1, 1], [1, 2, 1], Voxel::AIR);
    rig.run(3);
    assert!(rig.has::<Frozen>(arch) && rig.has::<Frozen>(rig.sized(1)));
    rig.teleport(player, [0.0; 3]);
    rig.settle();
    assert_near(rig.at(rig.sized(1)).y, 1.0, 0.02);
}

//! Rays, casts and overlaps against volumes.

use crate::scene::*;

#[test]
fn a_ray_names_the_cell_face_and_material_that_trying_every_cell_finds() {
    let mut dice = Dice(3);
    for size in [0.01, 0.1, 3.0] {
        let mut rig = Rig::empty();
        let mut volume = VoxelVolume::new(size);
        for _ in 0..300 {
            volume
                .apply(VoxelEdit::set(at(dice.vector(6.0).as_i64vec3().to_array()), Voxel(1 + dice.below(5) as u16)))
                .unwrap();
        }
        let turn = Quat::from_scaled_axis(dice.vector(2.0));
        let body = rig.spawn([0.0; 3], (fixed(volume.clone()), Rotation(turn)));
        rig.run(1);
        let mut hits = 0;
        for _ in 0..300 {
            let from = rig.point((dice.vector(1.0).normalize() * 15.0 * size).as_dvec3().to_array());
            let direction = (dice.vector(4.0 * size) - from.to_meters().as_vec3()).normalize();
            let (start, along) = (turn.inverse() * from.to_meters().as_vec3() / size, turn.inverse() * direction);
            let entries = cells_of(&volume).into_iter().filter_map(|cell| {
                let low = Vec3::from(cell.map(|axis| axis as f32)) - start;
                let (near, far) = ((low / along).min((low + 1.0) / along), (low / along).max((low + 1.0) / along));
                (near.max_element() < far.min_element()).then_some((near.max_element(), cell, near.max_position()))
            });
            let expected = entries.min_by(|a, b| a.0.total_cmp(&b.0));
            let hit = rig.physics().cast_ray(from, direction, 1e3, HitFilter::default());
            assert_eq!(hit.is_some(), expected.is_some());
            let Some((hit, (distance, cell, axis))) = hit.zip(expected) else { continue };
            let (found, normal) = (hit.cell.unwrap(), Vec3::AXES[axis] * -along[axis].signum());
            assert_eq!(
                (hit.entity, hit.voxel, found.position, found.material),
                (body, None, at(cell), volume.get(at(cell)))
            );
            assert!(found.face.normal().as_vec3() == normal && hit.normal.distance(turn * normal) < 1e-4);
            assert_near(hit.distance / size, distance.into(), 0.01);
            let back = rig.physics().cast_ray(hit.point, hit.normal, 0.5 * size, HitFilter::default());
            assert!(size < 1.0 || back.is_none(), "a ray that leaves a face hit it");
            hits += 1;
        }
        assert!(hits > 150);
    }
}

#[test]
fn casts_and_overlaps_find_cells_and_soft_blocks_only_when_asked() {
    let mut rig = Rig::empty().with_blocks();
    let garden = built(
        0.5,
        &[([-40, 0, -4], [3, 0, 3], STONE), ([-40, 1, -4], [3, 1, 3], WATER), ([-40, 2, -4], [3, 2, 3], VINE)],
    );
    let garden = rig.spawn([0.0; 3], fixed(garden));
    rig.run(1);
    let (all, above) = (HitFilter::default(), rig.point([-16.2, 5.0, 0.2]));
    for (filter, y, material) in [(all, 0, STONE), (all.with_fluids(), 1, WATER), (all.with_passable_blocks(), 2, VINE)]
    {
        let ray = rig.physics().cast_ray(above, Vec3::NEG_Y, 9.0, filter).unwrap();
        let cast = rig.physics().cast_shape(&ball(0.1), above, Quat::IDENTITY, Vec3::NEG_Y, 9.0, filter).unwrap();
        for cell in [ray.cell.unwrap(), cast.cell.unwrap()] {
            assert_eq!((cell.position, cell.face, cell.material), (at([-33, y, 0]), Face::PosY, material));
        }
        assert_near(ray.distance - cast.distance, 0.1, 1e-3);
        let inside = rig.point([-16.2, 0.25 + 0.5 * y as f64, 0.2]);
        assert_eq!(rig.physics().overlaps(&cube(0.1), inside, Quat::IDENTITY, filter), [garden]);
        assert_eq!(rig.physics().overlaps(&cube(0.1), inside, Quat::IDENTITY, all).len(), usize::from(y == 0));
    }
    assert_eq!(rig.physics().cast_ray(above, Vec3::NEG_Y, 9.0, all.without_bodies()), None);
    assert!(
        rig.physics().outlines(above, 8.0).iter().any(|outline| outline.entity == garden && !outline.lines.is_empty())
    );
}

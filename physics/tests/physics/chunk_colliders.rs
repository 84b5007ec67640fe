//! A chunk has a collider exactly when a body could touch it.

use crate::rig::*;

fn handle(rig: &Rig, cell: [i64; 3]) -> ColliderHandle {
    rig.of::<ChunkCollider>(rig.chunk(cell)).handle()
}

fn queue(rig: &mut Rig) -> Mut<'_, VoxelEdits> {
    rig.world_mut().resource_mut()
}

const STONE: Voxel = Voxel(1);

#[test]
fn a_loaded_chunk_has_a_collider_at_its_place_relative_to_the_origin() {
    let mut rig = Rig::empty();
    rig.spawn([1024.0, 0.0, 0.0], Anchor);
    rig.set([1060, -1, 5], 1);
    rig.run(1);
    assert_eq!(rig.world().resource::<PhysicsOrigin>().position(), rig.point([1024.0, 0.0, 0.0]));
    assert_eq!(rig.physics().collider_translation(handle(&rig, [1060, -1, 5])), Some(Vec3::new(32.0, -32.0, 0.0)));
    assert_eq!(rig.physics().collider_parent(handle(&rig, [1060, -1, 5])), None);
}

#[test]
fn unloading_despawning_or_leaving_the_island_removes_the_collider() {
    let ways: [fn(&mut Rig, Entity); 4] = [
        |rig, _| queue(rig).unload_chunk(ChunkCoord::new(0, 0, 0)),
        |rig, chunk| rig.despawn(chunk),
        |rig, chunk| rig.remove::<ChunkVoxelData>(chunk),
        |rig, _| _ = rig.spawn([700.0, 0.0, 0.0], Anchor),
    ];
    for way in ways {
        let mut rig = Rig::empty();
        rig.set([1, 1, 1], 1);
        rig.run(1);
        let (chunk, old) = (rig.chunk([1, 1, 1]), handle(&rig, [1, 1, 1]));
        way(&mut rig, chunk);
        rig.run(1);
        assert!(!rig.has::<ChunkCollider>(chunk) && !rig.physics().contains_collider(old));
        assert_eq!(rig.counts(), (0, 0));
    }
}

#[test]
fn a_rebuilt_collider_has_a_new_handle_and_the_old_one_is_invalid() {
    let mut rig = Rig::floor();
    rig.run(1);
    let (old, count) = (handle(&rig, [5, -1, 5]), rig.counts());
    rig.set([5, -1, 5], 0);
    rig.run(1);
    assert!(!rig.physics().contains_collider(old) && rig.physics().contains_collider(handle(&rig, [5, -1, 5])));
    assert_eq!(rig.counts(), count);
}

#[test]
fn an_edit_holds_before_that_same_ticks_step() {
    let mut rig = Rig::weightless();
    let shot = rig.spawn([0.5, 0.5, 0.5], (PhysicsBody::dynamic(ball(0.2)), moving(200.0, 0.0, 0.0)));
    rig.set([2, 0, 0], 1);
    rig.run(1);
    assert!(rig.at(shot).x < 2.0);
}

#[test]
fn many_edits_to_one_chunk_cause_one_rebuild_and_rewriting_causes_none() {
    let mut rig = Rig::floor();
    rig.run(1);
    (5..15).for_each(|x| rig.set([x, -1, 5], 0));
    rig.run(1);
    assert_eq!(rig.stats().chunks_rebuilt, 1);
    let old = handle(&rig, [5, -1, 6]);
    rig.set([5, -1, 6], 1);
    rig.run(1);
    assert_eq!((rig.stats().chunks_rebuilt, handle(&rig, [5, -1, 6])), (0, old));
}

#[test]
fn an_air_chunk_gains_a_collider_when_built_in_and_loses_it_when_mined_empty() {
    let mut rig = Rig::empty();
    queue(&mut rig).insert_chunk(ChunkCoord::new(0, 0, 0), ChunkVoxelData::default());
    for (material, colliders) in [(0, 0), (1, 1), (0, 0)] {
        rig.set([3, 3, 3], material);
        rig.run(1);
        assert_eq!(rig.counts(), (0, colliders));
    }
}

#[test]
fn loading_twice_and_loading_with_unloading_leak_nothing() {
    let (mut rig, at) = (Rig::empty(), ChunkCoord::new(1, 0, 0));
    for (steps, colliders) in [("LL", 1), ("L", 1), ("UL", 1), ("LU", 0), ("LU", 0), ("UL", 1), ("ULU", 0)] {
        for step in steps.chars() {
            match step {
                'L' => queue(&mut rig).insert_chunk(at, ChunkVoxelData::uniform(STONE)),
                _ => queue(&mut rig).unload_chunk(at),
            }
        }
        rig.run(1);
        assert_eq!(rig.counts(), (0, colliders), "{steps}");
    }
}

#[test]
fn a_chunk_of_deep_rock_has_no_collider_until_a_neighbour_exposes_it() {
    let mut rig = Rig::empty();
    rig.fill([-32, -32, -32], [63, 63, 63], 1);
    rig.run(1);
    assert_eq!(rig.counts(), (0, 26));
    rig.set([32, 10, 10], 0);
    rig.run(1);
    assert_eq!((rig.counts(), rig.stats().chunks_rebuilt), ((0, 27), 2));
}

#[test]
fn a_wall_exposed_by_mining_a_border_voxel_is_solid() {
    let mut rig = Rig::weightless();
    rig.fill([20, 0, 0], [40, 4, 4], 1);
    rig.run(1);
    rig.fill([20, 2, 2], [31, 2, 2], 0);
    let pebble = rig.spawn([29.5, 2.5, 2.5], (PhysicsBody::dynamic(ball(0.3)), moving(3.0, 0.0, 0.0)));
    rig.run(120);
    assert_near(rig.at(pebble).x, 31.7, 0.02);
}

#[test]
fn colliders_are_committed_in_coordinate_order_whatever_the_order_of_edits() {
    let handles = |order: &[i64]| {
        let mut rig = Rig::empty();
        order.iter().for_each(|x| rig.set([x * 32, 0, 0], 1));
        rig.run(1);
        (-3..3).map(|x| handle(&rig, [x * 32, 0, 0])).collect::<Vec<_>>()
    };
    assert_eq!(handles(&[-3, -2, -1, 0, 1, 2]), handles(&[1, -3, 2, 0, -1, -2]));
}

#[test]
fn writing_a_chunks_component_or_removing_its_collider_ends_in_step() {
    let mut rig = Rig::floor();
    let body = rig.spawn([5.5, 0.4, 5.5], chest());
    rig.settle_long();
    let chunk = rig.chunk([5, -1, 5]);
    rig.remove::<ChunkCollider>(chunk);
    rig.run(2);
    assert!(rig.has::<ChunkCollider>(chunk) && rig.has::<Sleeping>(body) && rig.touching(body, chunk));
    *rig.edit_of::<ChunkVoxelData>(chunk) = ChunkVoxelData::default();
    rig.run(60);
    assert!(rig.at(body).y < -3.0);
}

#[test]
fn a_patched_collider_equals_its_voxels_after_any_edits() {
    let (mut rig, mut dice) = (Rig::empty(), Dice(7));
    rig.fill([-6, -6, -6], [5, 0, 5], 1);
    for _ in 0..300 {
        let at = dice.vector(7.0).as_i64vec3();
        let edit = VoxelEdit::sphere(
            VoxelPos::new(at.x, at.y, at.z),
            dice.pick(&[0.0, 0.0, 1.0, 2.5]),
            Voxel(dice.below(3) as u16),
        );
        rig.edit(edit);
        rig.run(1);
    }
    assert_eq!(rig.counts(), (0, 8));
}

#[test]
fn a_floor_that_is_open_from_below_has_the_right_faces_whatever_stands_on_it() {
    let heights: [fn(UVec3) -> u32; 4] = [|_| 1, |_| 2, |at| 1 + (at.x * 7 + at.z * 3) % 32, |_| 32];
    let mut rig = Rig::empty();
    for (x, height) in (0..).zip(heights) {
        let chunk = ChunkVoxelData::from_fn(|cell| Voxel(u16::from(cell.y < height(cell))));
        rig.world_mut().resource_mut::<VoxelEdits>().insert_chunk(ChunkCoord::new(x, 0, 0), chunk);
    }
    // The audit checks every face.
    rig.run(1);
    for (x, top) in [(5.5, 1.0), (37.5, 2.0), (65.5, 8.0), (100.5, 32.0)] {
        let cast = |y, way| rig.physics().cast_ray(rig.point([x, y, 0.5]), way, 99.0, HitFilter::default()).unwrap();
        assert_eq!((cast(-3.0, Vec3::Y).distance, cast(40.0, Vec3::NEG_Y).distance), (3.0, 40.0 - top));
    }
}

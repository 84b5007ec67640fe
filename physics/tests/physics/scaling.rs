//! What a tick looks at follows what changed, whatever else exists.

use crate::rig::*;

/// The work of each tick of a scene, which must be the same beside few things and beside many.
#[track_caller]
fn assert_same_work(scene: impl Fn(u32) -> Vec<usize>) {
    let few = scene(20);
    assert!(few.iter().sum::<usize>() > 0);
    assert_eq!(few, scene(500));
}

fn work(rig: &mut Rig) -> usize {
    rig.step();
    rig.stats().examined
}

#[test]
fn a_walk_with_an_origin_shift_and_a_spawn_looks_at_no_idle_body() {
    let idlers: [fn(&mut Rig, [f64; 3]) -> Entity; 5] = [
        |rig, at| rig.spawn(at, PhysicsBody::fixed(cube(0.4))),
        |rig, at| rig.spawn(at, (PhysicsBody::fixed(cube(0.4)), Sensor)),
        |rig, [x, _, z]| rig.spawn([x, -1.0, z], chest()),
        |rig, [x, y, z]| rig.spawn([x + 900.0, y, z], chest()),
        |rig, [x, _, z]| rig.spawn([x, 110.0, z], chest()),
    ];
    for (kind, idler) in idlers.into_iter().enumerate() {
        assert_same_work(|count| {
            let mut rig = Rig::floor();
            let lid = MapData::from_chunks([(ChunkCoord::new(0, 3, 0), ChunkVoxelData::uniform(Voxel(1)))]);
            rig.world_mut().resource_mut::<Streaming>().set_source(lid);
            let anchor = rig.spawn([0.0; 3], (Anchor, StreamingRange(8.0)));
            let all: Vec<Entity> =
                (0..count).map(|i| idler(&mut rig, [f64::from(i % 25 + 1), 0.5, f64::from(i / 25 + 1)])).collect();
            rig.run(3);
            let states = [rig.has::<Buried>(all[0]), rig.has::<Frozen>(all[0]), rig.has::<Held>(all[0])];
            assert_eq!(states, [2, 3, 4].map(|state| state == kind));
            let walk = (1..10).map(|step| {
                rig.teleport(anchor, [f64::from(step) * 9.0, 0.0, 0.0]);
                rig.spawn([f64::from(step) * -3.0, 50.0, -30.0], chest());
                work(&mut rig)
            });
            walk.collect()
        });
    }
}

#[test]
fn one_anchor_that_moves_looks_at_no_other() {
    for spacing in [20.0, 5000.0] {
        assert_same_work(|count| {
            let mut rig = Rig::empty();
            let place = |i: u32| [f64::from(i % 10) * spacing, 0.0, f64::from(i / 10) * spacing];
            let anchors: Vec<Entity> = (0..count).map(|i| rig.spawn(place(i), (Anchor, StreamingRange(8.0)))).collect();
            rig.run(1);
            let walk = (1..30).map(|step| {
                rig.teleport(anchors[0], [f64::from(step) * 3.0, 0.0, 0.0]);
                work(&mut rig)
            });
            walk.collect()
        });
    }
}

#[test]
fn a_shift_beside_thousands_of_new_sleepers_parks_them_over_a_few_ticks_first() {
    let mut rig = Rig::weightless();
    let anchor = rig.spawn([0.0; 3], Anchor);
    (0..6000).for_each(|i| _ = rig.spawn([f64::from(i % 80) * 2.0, 0.0, f64::from(i / 80) * 2.0], chest()));
    rig.settle();
    rig.teleport(anchor, [100.0, 0.0, 0.0]);
    let most = (0..4).map(|_| work(&mut rig)).max().unwrap();
    assert!(most < 2100, "{most}");
    assert_eq!(
        (rig.world().resource::<PhysicsOrigin>().position().to_meters().x, rig.stats().bodies_parked),
        (128.0, 6000)
    );
}

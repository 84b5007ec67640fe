//! What falls from the terrain and from static volumes.

use std::collections::BTreeSet;

use crate::scene::*;

/// A pillar with a beam that reaches `length` cells along x, through many chunks.
fn gallows(length: i64) -> Rig {
    let mut rig = Rig::floor().with_blocks().collapsing();
    rig.fill([0, 0, 0], [0, 3, 0], 1);
    rig.fill([0, 4, 0], [length - 1, 4, 0], 1);
    rig.run(1);
    rig
}

#[test]
fn whatever_is_dug_and_built_and_however_slow_the_search_just_the_unsupported_falls() {
    let mut dice = Dice(5);
    for round in 0..24 {
        let (mut rig, in_volume) = (Rig::weightless(), round % 2 == 0);
        rig.world_mut().insert_resource(Collapse::default().with_steps_per_tick(dice.pick(&[1, 3, 256])));
        rig.world_mut().insert_resource(DebrisLimits::default().with_min_voxels(u64::MAX));
        let mut crumbs = rig.world_mut().message_cursor::<CrumbEvent>();
        let level = rig.spawn([0.0; 3], fixed(VoxelVolume::new(1.0)));
        let mut cells = BTreeSet::new();
        let fill = |rig: &mut Rig, cells: &mut BTreeSet<Cell>, from: Cell, to: Cell, material: Voxel| {
            if in_volume {
                rig.carve(level, from, to, material)
            } else {
                rig.fill(from, to, material.0)
            }
            let span = |axis: usize| from[axis].min(to[axis])..=from[axis].max(to[axis]);
            for cell in span(0).flat_map(|x| span(1).flat_map(move |y| span(2).map(move |z| [x, y, z]))) {
                _ = if material == STONE { cells.insert(cell) } else { cells.remove(&cell) };
            }
        };
        fill(&mut rig, &mut cells, [-25, -1, -25], [24, -1, 24], STONE);
        for tick in 0..160 {
            let above = Vec::from_iter(cells.iter().copied().filter(|cell| cell[1] >= 0).chain([[0, -1, 0]]));
            let (from, axis) = (dice.pick(&above), dice.below(3));
            let mut to = from;
            to[axis] += dice.below(50) as i64 - 25;
            to[1] = to[1].max(from[1].min(0));
            match (tick < 20 || dice.below(3) == 0, from[1] >= 0) {
                _ if tick >= 60 => {}
                (false, true) => fill(&mut rig, &mut cells, from, from, Voxel::AIR),
                _ => fill(&mut rig, &mut cells, from, to, STONE),
            }
            rig.step();
            for crumb in crumbs.read(rig.world()) {
                let corner = crumb.position.voxel().unwrap();
                let piece = BTreeSet::from_iter(
                    cells_of(&crumb.volume).iter().map(|[x, y, z]| [x + corner.x, y + corner.y, z + corner.z]),
                );
                assert!(components(cells.clone()).contains(&piece), "round {round}: what fell was not loose");
                cells.retain(|cell| !piece.contains(cell));
            }
        }
        let voxel =
            |cell: &Cell| if in_volume { rig.of::<VoxelVolume>(level).get(at(*cell)) } else { rig.voxel(at(*cell)) };
        assert!(cells.iter().all(|cell| voxel(cell) == STONE));
        assert_eq!(components(cells).len(), 1, "round {round}: something hangs in the air");
    }
}

#[test]
fn a_piece_is_a_body_and_no_terrain_in_the_tick_of_the_cut() {
    let mut rig = gallows(5);
    let load = rig.spawn([2.5, 5.4, 0.5], chest());
    rig.settle_long();
    rig.fill([0, 0, 0], [0, 3, 0], 0);
    let split = rig.heard::<VolumeSplitEvent>();
    assert_eq!((split[0].source, split[0].pieces[0].offset), (None, at([0, 4, 0])));
    let hit = rig.physics().cast_ray(rig.point([4.5, 9.0, 0.5]), Vec3::NEG_Y, 9.0, HitFilter::default()).unwrap();
    assert_eq!((hit.entity, rig.voxel(at([4, 4, 0]))), (split[0].pieces[0].entity, Voxel::AIR));
    rig.settle();
    assert_near(rig.at(load).y, 1.4, 0.02);
}

#[test]
fn a_piece_stays_if_it_is_anchored_too_large_too_wide_or_collapse_is_off() {
    type Case = (i64, fn(&mut Rig), bool);
    let cases: [Case; 6] = [
        (100, |rig| rig.world_mut().insert_resource(Collapse::default().with_max_voxels(100)), true),
        (100, |rig| rig.world_mut().insert_resource(Collapse::default().with_max_voxels(99)), false),
        (100, |rig| rig.set([99, 4, 0], BEDROCK.0), false),
        (100, |rig| _ = rig.world_mut().remove_resource::<Collapse>(), false),
        (400, |_| {}, true),
        (600, |_| {}, false),
    ];
    for (index, (length, prepare, falls)) in cases.into_iter().enumerate() {
        let mut rig = gallows(length);
        prepare(&mut rig);
        rig.set([0, 3, 0], 0);
        rig.run(3);
        assert_eq!((rig.sizes().len(), rig.voxel(at([9, 4, 0])).is_solid()), (falls.into(), !falls), "case {index}");
    }
}

#[test]
fn a_piece_that_reaches_pending_ground_stays() {
    for (length, falls) in [(20, true), (250, false)] {
        let ground = move |chunk: ChunkCoord| {
            ChunkVoxelData::from_fn(|cell| {
                let VoxelPos { x, y, z } = chunk.voxel(cell);
                Voxel((y < 0 || z == 5 && (x == 5 && y < 4 || y == 4 && (5..length).contains(&x))).into())
            })
        };
        let chunks = (0..8).flat_map(|x| [-1, 0].map(|y| ChunkCoord::new(x, y, 0)));
        let mut rig = Rig::empty().collapsing();
        rig.world_mut().resource_mut::<Streaming>().set_source(MapData::from_chunks(chunks.map(|it| (it, ground(it)))));
        rig.world_mut().resource_mut::<Streaming>().set_in_step(true);
        rig.spawn([5.0; 3], (Anchor, StreamingRange(64.0)));
        rig.run(10);
        rig.set([5, 3, 5], 0);
        rig.run(5);
        assert_eq!(rig.sizes().len(), usize::from(falls));
    }
}

#[test]
fn water_holds_nothing_up_and_a_plant_with_no_ground_is_a_crumb() {
    let mut rig = gallows(3);
    rig.fill([2, 0, 0], [2, 3, 0], WATER.0);
    rig.fill([9, 0, 9], [9, 0, 9], STONE.0);
    rig.fill([9, 1, 9], [9, 2, 9], VINE.0);
    rig.run(1);
    rig.set([0, 3, 0], 0);
    rig.set([9, 0, 9], 0);
    let crumbs = rig.heard::<CrumbEvent>();
    assert_eq!((rig.sizes(), crumbs[0].volume.solid_count(), rig.voxel(at([2, 3, 0]))), (vec![3], 2, WATER));
}

#[test]
fn a_volume_is_cut_from_the_terrain_and_stamped_back() {
    let mut rig = gallows(4);
    let (volume, position) = VoxelVolume::cut_terrain(rig.world_mut(), at([0, 4, 0]), at([9, 9, 9])).unwrap();
    let beam = rig.world_mut().spawn((position, loose(volume))).id();
    rig.fill([0, 0, 0], [0, 3, 0], 0);
    rig.settle();
    let stamp = rig.of::<VoxelVolume>(beam).stamp(rig.of(beam), rig.of::<Rotation>(beam).0).unwrap();
    rig.despawn(beam);
    rig.block_edit(stamp);
    rig.run(1);
    assert_eq!([-1, 0, 3, 4].map(|x| rig.voxel(at([x, 0, 0]))), [Voxel::AIR, STONE, STONE, Voxel::AIR]);
    assert_eq!((rig.sizes().len(), rig.voxel(at([0, 4, 0]))), (0, Voxel::AIR));
}

//! Chunks and their edits.

use esker_physics::blocks::{Block, Blocks};

use crate::rig::*;

#[test]
fn chunks_come_nearest_first_and_what_has_not_come_is_pending() {
    let mut rig = Rig::hills(96.0);
    let start = rig.world().resource::<Start>().0;
    rig.world().spawn((start, Anchor, StreamingRange(110.0)));
    rig.until("the server has its ground", |rig| {
        rig.sim.tick_count() > 1 && rig.sim.world().resource::<Streaming>().is_settled()
    });
    rig.connect(slow_link(50));
    let mut loads = rig.peers[0].sim.world_mut().message_cursor::<ChunkLoadedEvent>();
    let (far, mut farthest, mut waves) = (ChunkCoord::new(2, 0, 2), 0.0f64, 0);
    let gap_to = |coord: ChunkCoord| {
        let corner = coord.corner().offset_from(start).unwrap();
        corner.max(-corner - 32.0).max(DVec3::ZERO).length()
    };
    rig.until("the far chunk is there", |rig| {
        let world = rig.peers[0].sim.world();
        let gaps = Vec::from_iter(loads.read(world).map(|load| gap_to(load.coord)));
        assert!(gaps.iter().all(|gap| *gap >= farthest - 1.0), "{gaps:?} came after {farthest}");
        (farthest, waves) = (gaps.iter().copied().fold(farthest, f64::max), waves + usize::from(!gaps.is_empty()));
        assert_eq!(world.resource::<Streaming>().is_pending(far), chunk_at(world, far).is_none());
        chunk_at(world, far).is_some()
    });
    assert!(waves > 5, "the ground came in {waves} ticks");
    let (world, sky) = (rig.peers[0].sim.world(), ChunkCoord::new(0, 2, 0));
    assert_eq!(chunk_at(world, far), chunk_at(rig.sim.world(), far));
    assert!(!world.resource::<Streaming>().is_pending(sky) && chunk_at(rig.sim.world(), sky).is_none());
}

#[test]
fn all_the_ground_in_range_arrives_wherever_a_player_stops() {
    let mut rig = Rig::hills(64.0);
    rig.join(bad_link(5));
    for leg in 0..12 {
        rig.peers[0].input.walk = Vec3::new(8.0, 0.0, (leg % 3 - 1) as f32 * 5.0);
        rig.run(25 + 7 * leg as usize);
        rig.peers[0].input.walk = Vec3::ZERO;
        rig.until("all is there", |rig| rig.peers[0].client.ground_loaded(&rig.peers[0].sim) == 1.0);
    }
    let player = rig.player(0);
    rig.world().entity_mut(player).insert(StreamingRange(200.0));
    rig.until("it lacks some", |rig| rig.peers[0].client.ground_loaded(&rig.peers[0].sim) < 0.5);
}

#[test]
fn a_late_client_sees_every_edit_and_can_mesh_and_query_it() {
    let mut rig = Rig::flat();
    for step in 0..300 {
        rig.sim.edit(VoxelEdit::set(cell(5 + step % 10, step / 10, 5), Voxel(2)));
        rig.run(1);
    }
    rig.world().resource_mut::<Blocks>().set(Voxel(3), Block::boxes([(Vec3::ZERO, Vec3::new(1.0, 0.5, 1.0))])).unwrap();
    rig.sim.edit(VoxelEdit::set(cell(5, 30, 5), Voxel(3)));
    rig.join(bad_link(2));
    rig.peers[0].sim.world_mut().resource_mut::<VoxelSettings>().meshing = true;
    rig.run(1);
    let client = &rig.peers[0].sim;
    let hit = client.physics().cast_ray(at(5.5, 40.0, 5.5), Vec3::NEG_Y, 50.0, HitFilter::default()).unwrap();
    assert_eq!(hit.point, at(5.5, 30.5, 5.5), "the slab has the server's shape");
    assert!(!client.world().get::<ChunkMesh>(hit.entity).unwrap().is_empty() && client.audit().is_clean());
}

#[test]
fn an_edit_costs_its_cells_and_does_not_wait_behind_chunks() {
    let mut rig = Rig::hills(256.0);
    rig.connect(slow_link(50));
    let home = rig.world().resource::<Start>().0.voxel().unwrap();
    rig.until("the first chunk is there", |rig| chunk_at(rig.peers[0].sim.world(), home.chunk()).is_some());
    let spot = home.chunk().voxel(UVec3::splat(16));
    rig.run(120);
    rig.sim.edit(VoxelEdit::set(spot, Voxel(9)));
    assert!(rig.until("the edit is there", |rig| rig.peers[0].sim.voxel(spot) == Voxel(9)) < 20);
    let (received, _) = rig.rates(0, 60);
    assert!((400_000.0..530_000.0).contains(&received), "chunks were still coming, at {received} bit/s");

    let mut rig = Rig::hills(20.0);
    rig.join(slow_link(50));
    let before = rig.peers[0].client.stats().traffic.received;
    for material in 10..30 {
        rig.sim.edit(VoxelEdit::set(spot, Voxel(material)));
        rig.run(3);
    }
    rig.run(20);
    assert_eq!(rig.peers[0].sim.voxel(spot), Voxel(29));
    assert!(rig.peers[0].client.stats().traffic.received - before < 20 * 150);
}

#[test]
fn chunks_that_are_left_behind_are_forgotten_with_their_edits() {
    let mut rig = Rig::flat();
    let player = rig.join(bad_link(3));
    let (spot, held) = (cell(3, -1, 3), rig.peers[0].sim.world().resource::<ChunkIndex>().len());
    rig.sim.edit(VoxelEdit::set(spot, Voxel(5)));
    rig.run(60);
    rig.world().entity_mut(player).insert(at(192.5, 0.9, 0.5));
    rig.run(240);
    let world = rig.peers[0].sim.world();
    assert!(world.resource::<Streaming>().is_pending(spot.chunk()) && world.resource::<ChunkIndex>().len() == held);
    rig.sim.edit(VoxelEdit::set(spot, Voxel(6)));
    rig.world().entity_mut(player).insert(at(0.5, 0.9, 0.5));
    rig.until("it has the chunk again", |rig| rig.peers[0].sim.voxel(spot) != Voxel::AIR);
    assert_eq!(rig.peers[0].sim.voxel(spot), Voxel(6));
}

#[test]
fn a_change_of_source_reaches_the_clients() {
    let mut rig = Rig::hills(20.0);
    let player = rig.join(Conditions::default());
    rig.world().entity_mut(player).remove::<CharacterController>();
    let home = ChunkCoord::new(0, 0, 0);
    rig.world().resource_mut::<Streaming>().set_source(NoiseTerrain::new(4));
    rig.until("it has the new hills", |rig| {
        chunk_at(rig.peers[0].sim.world(), home) == Some(&NoiseTerrain::new(4).generate(home))
    });
    rig.world().resource_mut::<Streaming>().clear_source();
    rig.until("it has air", |rig| chunk_at(rig.peers[0].sim.world(), home).is_some_and(ChunkVoxelData::is_empty));
}

//! The active map, as physics sees it.

use crate::rig::*;

fn plateau() -> LoadPrimaryMap {
    LoadPrimaryMap::generated("plateau", ChunkCoord::new(-1, -1, -1), ChunkCoord::new(0, -1, 0), |_| {
        ChunkVoxelData::from_fn(|cell| Voxel(u16::from(cell.y > 28)))
    })
}

#[test]
fn unloading_the_map_leaves_nothing_of_it_in_physics_and_spares_other_bodies() {
    let mut rig = Rig::empty();
    rig.world_mut().trigger(plateau());
    let (own, maps) = (rig.spawn([5.5, 0.4, 5.5], chest()), rig.spawn([9.5, 0.4, 5.5], (chest(), MapSpawned)));
    rig.settle_long();
    rig.set([0, 40, 0], 1);
    rig.run(1);
    assert_eq!(rig.counts(), (2, 7));
    rig.world_mut().trigger(UnloadPrimaryMap);
    rig.run(1);
    assert_eq!(
        (rig.counts(), rig.open.len(), rig.world().contains(maps), rig.has::<Sleeping>(own)),
        ((1, 1), 0, false, false)
    );
}

#[test]
fn a_thousand_loads_and_unloads_end_with_the_counts_of_the_tenth() {
    let mut rig = Rig::empty();
    let map = MapData::from_chunks([(
        ChunkCoord::new(0, -1, 0),
        ChunkVoxelData::from_fn(|cell| Voxel(u16::from(cell.y == 31 && cell.x < 4 && cell.z < 4))),
    )]);
    let mut cycle = |_| {
        rig.world_mut().trigger(LoadPrimaryMap::data("pad", map.clone()));
        rig.spawn([1.5, 0.4, 1.5], (chest(), MapSpawned));
        rig.step();
        let loaded = rig.counts();
        rig.world_mut().trigger(UnloadPrimaryMap);
        rig.run(1);
        (loaded, rig.counts(), rig.stats().journal_entries, rig.world().resource::<ChunkIndex>().len(), rig.open.len())
    };
    let counts: Vec<_> = (0..1000).map(&mut cycle).collect();
    assert_eq!((counts[9].0, counts[9].1), ((1, 2), (0, 0)));
    assert_eq!(counts[999], counts[9]);
}

#[cfg(feature = "tiled")]
#[test]
fn bodies_wait_for_a_map_file_and_its_actors_stand_on_its_ground() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("yard.tmx");
    let map = r#"<map orientation="orthogonal" width="3" height="1" tilewidth="8" tileheight="8">
        <layer width="3" height="1"><data encoding="csv">1,1,1</data></layer>
        <objectgroup><object id="1" type="PlayerSpawn" x="4" y="4"/><object id="2" type="SpawnPoint" x="12" y="4"/></objectgroup></map>"#;
    std::fs::write(&path, map).unwrap();
    let mut rig = Rig::empty();
    let early = rig.spawn([2.5, 1.4, 0.5], chest());
    rig.world_mut().trigger(LoadPrimaryMap::file(&path));
    rig.step();
    while matches!(rig.world().resource::<MapStatus>(), MapStatus::Loading { .. }) {
        assert_eq!(rig.at(early).y, 1.4);
        rig.step();
    }
    rig.settle();
    assert_near(rig.at(early).y, 1.4, 0.01);
    let actors: Vec<Entity> = rig.world_mut().query_filtered::<Entity, With<MapSpawned>>().iter(rig.world()).collect();
    assert_eq!(actors.len(), 2);
    for actor in actors {
        assert!(rig.of::<CharacterState>(actor).grounded);
        assert_near(rig.at(actor).y, 1.91, 0.005);
    }
}

//! A volume as a value, and its meshes.

use std::collections::BTreeMap;

use esker_voxel::internal::VoxelPipeline;
use esker_voxel::prelude::*;
use esker_voxel::volumes::*;
use proptest::prelude::*;

use crate::scene::{GOLD, ROCK, at, seeded};

type Fill = ([i64; 3], [i64; 3], u16);

/// Boxes that often cross the borders of parts, on both sides of zero.
fn fills() -> impl Strategy<Value = Vec<Fill>> {
    let corner = prop::array::uniform3(prop_oneof![-5..3i64, 28..34i64]);
    prop::collection::vec((corner, prop::array::uniform3(0..6i64), 0..3u16), 1..14)
}

fn edit(&([x, y, z], [wide, high, deep], material): &Fill) -> VoxelEdit {
    VoxelEdit::fill(at(x, y, z), at(x + wide, y + high, z + deep), Voxel(material))
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_volume_holds_what_a_plain_map_does_and_survives_serde(fills in fills()) {
        let (mut volume, mut plain) = (VoxelVolume::new(0.5), BTreeMap::new());
        for fill @ ([x, y, z], [wide, high, deep], material) in &fills {
            let (before, was) = (volume.clone(), plain.clone());
            volume.apply(edit(fill)).unwrap();
            for cell in (0..=*wide).flat_map(|i| (0..=*high).flat_map(move |j| (0..=*deep).map(move |k| at(x + i, y + j, z + k)))) {
                plain.insert(cell, Voxel(*material));
            }
            plain.retain(|_, material| material.is_solid());
            let mut changed = Vec::from_iter(plain.keys().chain(was.keys()).filter(|it| plain.get(it) != was.get(it)).map(|it| it.chunk()));
            let mut named = volume.changed_parts(&before);
            named.sort();
            changed.sort();
            changed.dedup();
            prop_assert_eq!((named, BTreeMap::from_iter(before.solids())), (changed, was));
        }
        prop_assert_eq!((volume.solid_count(), &BTreeMap::from_iter(volume.solids())), (plain.len() as u64, &plain));
        prop_assert_eq!(volume.bounds().map(|(low, _)| low.y), plain.keys().map(|cell| cell.y).min());
        prop_assert_eq!(serde_json::from_str::<VoxelVolume>(&serde_json::to_string(&volume).unwrap()).unwrap(), volume);
    }

    #[test]
    fn a_volume_has_the_meshes_of_the_same_terrain_and_names_those_that_change(fills in fills(), occlusion: bool) {
        let mut world = World::new();
        let mut pipeline = VoxelPipeline::new(&mut world);
        world.resource_mut::<VoxelSettings>().ambient_occlusion = occlusion;
        let entity = world.spawn(VoxelVolume::new(0.1)).id();
        pipeline.update_derived(&mut world);
        let mut drawn = BTreeMap::new();
        for fill in &fills {
            let before = world.get::<VolumeMesh>(entity).unwrap().clone();
            world.get_mut::<VoxelVolume>(entity).unwrap().apply(edit(fill)).unwrap();
            world.resource_mut::<VoxelEdits>().push(edit(fill));
            pipeline.update_terrain(&mut world);
            pipeline.update_derived(&mut world);
            for (coord, mesh) in world.get::<VolumeMesh>(entity).unwrap().changes_since(&before) {
                prop_assert!(drawn.remove(&coord).as_ref() != mesh);
                drawn.extend(mesh.map(|mesh| (coord, mesh.clone())));
            }
            let terrain = world.iter_component::<ChunkMesh>().filter(|(_, mesh)| !mesh.is_empty());
            let terrain = terrain.map(|(chunk, mesh)| (*world.get::<ChunkCoord>(chunk).unwrap(), mesh.clone()));
            prop_assert!(drawn == BTreeMap::from_iter(terrain));
        }
    }
}

#[test]
fn copies_share_the_parts_that_neither_has_written() {
    let original = VoxelVolume::from_fn(0.1, UVec3::new(64, 3, 3), |cell| if cell.y == 1 { GOLD } else { ROCK });
    let mut copy = original.clone();
    copy.apply(VoxelEdit::set(at(40, 0, 0), Voxel::AIR)).unwrap();
    let shares = |x| {
        copy.part(ChunkCoord::new(x, 0, 0)).unwrap().shares_storage(original.part(ChunkCoord::new(x, 0, 0)).unwrap())
    };
    assert_eq!([shares(0), shares(1)], [true, false]);
}

#[test]
fn a_stamp_lines_a_turned_volume_up_with_the_terrain_and_keeps_every_voxel() {
    let mut world = World::new();
    let mut pipeline = VoxelPipeline::new(&mut world);
    let rod = VoxelVolume::from_fn(1.0, UVec3::new(3, 1, 1), |cell| if cell.x == 2 { GOLD } else { ROCK });
    let stamp = rod.stamp(WorldPos::from_meters(11.1, 0.0, -0.2), glam::Quat::from_rotation_z(1.5)).unwrap();
    world.resource_mut::<VoxelEdits>().push_block_edit(stamp);
    pipeline.update_terrain(&mut world);
    assert_eq!([-1, 0, 1, 2, 3].map(|y| voxel_at(&world, at(10, y, 0))), [Voxel::AIR, ROCK, ROCK, GOLD, Voxel::AIR]);
    assert_eq!(rod.stamp(WorldPos::ZERO, glam::Quat::NAN).unwrap_err(), InvalidVolume::InvalidPose);
}

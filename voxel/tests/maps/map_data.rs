//! Maps in memory.

use esker_voxel::map::*;
use esker_voxel::{ChunkCoord, ChunkVoxelData, Voxel, VoxelPos};

use crate::fixtures::*;

fn yard() -> MapData {
    read(tmx(&(layer(&[], "1,0,0,0,0,2") + r#"<objectgroup><object class="PlayerSpawn" x="8" y="8"/></objectgroup>"#)))
}

#[test]
fn a_translated_map_takes_its_spawns_along_and_shares_its_voxels() {
    let map = yard();
    let moved = map.translated(VoxelPos::new(1 << 50, -32, 64)).unwrap();
    assert_eq!(moved.bounds(), Some((VoxelPos::new(1 << 50, -32, 64), VoxelPos::new((1 << 50) + 2, -32, 65))));
    assert_eq!(moved.spawns()[0].cell, VoxelPos::new(1 << 50, -31, 64));
    assert!(moved.chunks().values().zip(map.chunks().values()).all(|(a, b)| a.shares_storage(b)));
}

#[test]
fn a_map_moves_by_any_number_of_voxels_but_not_out_of_range() {
    let moved = yard().translated(VoxelPos::new(31, -1, 0)).unwrap();
    assert_eq!(cells(&moved), Cells::from([([31, -1, 0], 1), ([33, -1, 1], 2)]));
    assert!(moved.translated(VoxelPos::new(i64::MAX - 32, 0, 0)).is_none());
    assert!(moved.translated(VoxelPos::new(0, i64::MIN, 0)).is_none());
}

#[test]
fn the_content_hash_follows_voxels_and_spawns_and_nothing_else() {
    let map = yard();
    let hash = map.content_hash();
    let with_air = map.chunks().clone().into_iter().chain([(ChunkCoord::new(9, 9, 9), ChunkVoxelData::default())]);
    let same =
        MapData::from_chunks(with_air).with_spawns(map.spawns().to_vec()).with_palette(Palette::from_colors([[1; 4]]));
    assert_eq!(same.content_hash(), hash);

    let bare = map.clone().with_spawns([]);
    assert_ne!(bare.content_hash(), hash);
    assert_eq!(read(bare.to_vox().unwrap()).content_hash(), bare.content_hash());
    assert_ne!(read(tmx(&layer(&[], "1,0,0,0,0,3"))).content_hash(), bare.content_hash());
    assert_ne!(map.translated(VoxelPos::new(32, 0, 0)).unwrap().content_hash(), hash);
}

#[test]
fn the_content_hash_never_changes_since_saves_hold_it() {
    assert_eq!(yard().content_hash(), 7_078_313_037_102_586_913);
}

#[test]
fn the_default_palette_tells_neighbouring_materials_apart() {
    let palette = Palette::default();
    assert_eq!(palette.color(Voxel::AIR), [0; 4]);
    assert!((1..u16::MAX).all(|material| palette.color(Voxel(material)) != palette.color(Voxel(material + 1))));
}

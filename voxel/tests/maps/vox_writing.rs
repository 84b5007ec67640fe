//! Writing MagicaVoxel files.

use std::collections::BTreeMap;

use esker_voxel::map::*;
use esker_voxel::{ChunkCoord, ChunkVoxelData, Voxel, VoxelPos};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::fixtures::*;

fn map_of(cells: &Cells) -> MapData {
    let mut chunks: BTreeMap<ChunkCoord, ChunkVoxelData> = BTreeMap::new();
    for (&[x, y, z], &material) in cells {
        let at = VoxelPos::new(x, y, z);
        chunks.entry(at.chunk()).or_default().set(at.local(), Voxel(material));
    }
    MapData::from_chunks(chunks)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_written_map_reads_back_with_the_same_voxels_and_colours(
        solids in prop::collection::btree_map(prop::array::uniform3(-400i64..400), 1u16..=255, 0..60),
        colors in prop::collection::vec(any::<[u8; 4]>(), 0..255),
    ) {
        let map = map_of(&solids).with_palette(Palette::from_colors(colors));
        let again = read(map.to_vox().unwrap());
        prop_assert_eq!(cells(&again), solids);
        for index in 1..=255 {
            prop_assert_eq!(again.palette().color(Voxel(index)), map.palette().color(Voxel(index)));
        }
    }
}

#[test]
fn a_world_wider_than_256_becomes_several_models_that_the_editor_can_hold() {
    let line: Cells = (-300..300).map(|x| ([x, 0, 0], 1)).collect();
    let bytes = map_of(&line).to_vox().unwrap();
    let sizes = bytes.windows(16).filter(|window| window.starts_with(b"SIZE"));
    let widths: Vec<_> = sizes.map(|window| i32::from_le_bytes(window[12..].try_into().unwrap())).collect();
    assert_eq!(widths, [236, 256, 108]);
    assert_eq!(cells(&read(bytes)), line);
}

#[test]
fn a_material_above_255_takes_a_free_index_and_keeps_its_colour() {
    let map = map_of(&Cells::from([([0, 0, 0], 1), ([1, 0, 0], 900)]));
    let again = read(map.to_vox().unwrap());
    assert_eq!(cells(&again), Cells::from([([0, 0, 0], 1), ([1, 0, 0], 2)]));
    assert_eq!(again.palette().color(Voxel(2)), map.palette().color(Voxel(900)));
}

#[test]
fn a_map_that_does_not_fit_the_format_leaves_the_old_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world.vox");
    let small = Cells::from([([-5, 6, 7], 3)]);
    map_of(&small).write_vox(&path).unwrap();

    let colourful = map_of(&(1..=256).map(|material| ([i64::from(material), 0, 0], material)).collect());
    assert!(colourful.write_vox(&path).unwrap_err().cause().contains("256 materials"));
    let distant = map_of(&Cells::from([([1 << 40, 0, 0], 1)]));
    assert!(distant.write_vox(&path).unwrap_err().cause().contains("32-bit"));

    assert_eq!(cells(&MapData::from_file(&path, &MapLimits::default()).unwrap()), small);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_written_file_has_the_permissions_of_the_one_that_it_replaces_or_of_any_new_one() {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir().unwrap();
    let [ordinary, path] = ["ordinary", "map.vox"].map(|name| folder.path().join(name));
    let mode = |path| std::fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let map = read(Vox::dot(3).bytes());
    std::fs::write(&ordinary, "").unwrap();
    map.write_vox(&path).unwrap();
    assert_eq!(mode(&path), mode(&ordinary));
    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o640)).unwrap();
    map.write_vox(&path).unwrap();
    assert_eq!(mode(&path), 0o640);
}

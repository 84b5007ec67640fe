//! A chunk's voxels, checked against a plain array.

use esker_voxel::prelude::*;
use proptest::prelude::*;

use crate::scene::{GOLD, ROCK, cells, seeded};

fn layered() -> ChunkVoxelData {
    ChunkVoxelData::from_fn(|cell| Voxel(((cell.x / 5 + cell.y / 3 + cell.z / 7) % 4) as u16))
}

#[test]
fn a_uniform_chunk_takes_a_few_bytes_however_it_came_about() {
    assert!(size_of::<ChunkVoxelData>() <= 16);
    let mut refilled = ChunkVoxelData::uniform(ROCK);
    refilled.set(UVec3::ONE, GOLD);
    assert_eq!(refilled.as_uniform(), None);
    refilled.set(UVec3::ONE, ROCK);
    for chunk in [refilled, ChunkVoxelData::from_fn(|_| ROCK), ChunkVoxelData::from_dense(&[ROCK; 32768])] {
        assert_eq!((chunk.as_uniform(), chunk.heap_bytes(), chunk.solid_count()), (Some(ROCK), 0, 32768));
    }
}

#[test]
fn materials_that_are_gone_make_room_for_new_ones() {
    let mut chunk = ChunkVoxelData::uniform(ROCK);
    for material in 2..2000 {
        chunk.set(UVec3::ZERO, Voxel(material));
    }
    assert_eq!(chunk.get(UVec3::ZERO), Voxel(1999));
    assert!(chunk.heap_bytes() < 13 * 1024);
}

#[test]
fn a_clone_shares_storage_until_it_really_changes() {
    let original = layered();
    let mut copy = original.clone();
    assert!(!copy.set(UVec3::ZERO, Voxel::AIR));
    assert!(copy.shares_storage(&original));
    assert!(copy.set(UVec3::ZERO, GOLD));
    assert!(!copy.shares_storage(&original));
    assert_eq!(original, layered());
    assert_ne!(original, copy);
}

#[test]
fn every_cell_can_have_its_own_material() {
    let material = |cell: UVec3| Voxel(u16::MAX - (cell.x + 32 * cell.y + 1024 * cell.z) as u16);
    let mut chunk = ChunkVoxelData::from_fn(material);
    assert!(cells().all(|cell| chunk.get(cell) == material(cell)));
    chunk.set(UVec3::ONE, ROCK);
    assert_eq!(chunk.get(UVec3::ONE), ROCK);
    assert_eq!(ChunkVoxelData::from_bytes(&chunk.to_bytes()), Ok(chunk));
}

#[test]
#[should_panic(expected = "outside the chunk")]
fn a_cell_outside_the_chunk_panics() {
    ChunkVoxelData::default().get(UVec3::new(0, 32, 0));
}

#[test]
fn the_encoding_and_the_hash_never_change() {
    let mut chunk = ChunkVoxelData::default();
    chunk.set(UVec3::new(2, 0, 0), Voxel(300));
    assert_eq!(chunk.to_bytes(), [1, 1, 0, 0, 0xac, 2, 0xfc, 0xff, 1, 0]);
    assert_eq!(chunk.content_hash(), 0xb368d7d8eb8ce0cb);
}

#[test]
fn damaged_bytes_are_refused() {
    let bytes = layered().to_bytes();
    for length in [0, 1, 2, bytes.len() / 2, bytes.len() - 1] {
        assert_eq!(ChunkVoxelData::from_bytes(&bytes[..length]), Err(ChunkDecodeError::Truncated));
    }
    assert_eq!(ChunkVoxelData::from_bytes(&[2, 0]), Err(ChunkDecodeError::UnknownVersion(2)));
    let damaged: [&[u8]; 5] = [
        &[1, 0xff, 0xff, 1, 0, 0],
        &[1, 0xff, 0xff, 2, 0],
        &[1, 0xff, 0xff, 1, 0xff, 0xff, 4],
        &[1, 0xff, 0xff, 1, 0x81, 0],
        &[1, 0, 5, 0xfe, 0xff, 1, 5],
    ];
    for bytes in damaged {
        assert!(matches!(ChunkVoxelData::from_bytes(bytes), Err(ChunkDecodeError::Damaged(_))), "{bytes:?}");
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_chunk_behaves_like_an_array(
        start in 0..3usize,
        writes in prop::collection::vec((prop_oneof![0..70usize, 0..32768usize], prop_oneof![0..6u16, any::<u16>()]), 0..300),
    ) {
        let before = [ChunkVoxelData::default(), ChunkVoxelData::uniform(ROCK), layered()][start].clone();
        let all = Vec::from_iter(cells());
        let mut array: [Voxel; 32768] = std::array::from_fn(|n| before.get(all[n]));
        let mut chunk = before.clone();
        for (n, material) in writes {
            prop_assert_eq!(chunk.set(all[n], Voxel(material)), array[n] != Voxel(material));
            array[n] = Voxel(material);
            if n % 16 == 0 {
                chunk.content_hash();
            }
        }

        let solids = Vec::from_iter(cells().zip(array).filter(|(_, voxel)| voxel.is_solid()));
        prop_assert_eq!(chunk.solid_count() as usize, solids.len());
        prop_assert!(chunk.solids().eq(solids));
        let rebuilt = ChunkVoxelData::from_dense(&array);
        prop_assert_eq!(&chunk, &rebuilt);
        prop_assert_eq!(chunk.to_bytes(), rebuilt.to_bytes());
        prop_assert_eq!(chunk.content_hash(), rebuilt.content_hash());
        prop_assert_eq!(chunk.content_hash() == before.content_hash(), chunk == before);
        prop_assert_eq!(ChunkVoxelData::from_bytes(&chunk.to_bytes()), Ok(chunk.clone()));
        for diff in [chunk.diff_rows(&before), before.diff_rows(&rebuilt)] {
            for (n, &cell) in all.iter().enumerate() {
                prop_assert_eq!(diff[n / 32] >> cell.x & 1 == 1, before.get(cell) != array[n]);
            }
        }
    }
}

//! The generator of hills and caves.

use std::collections::BTreeSet;

use esker_voxel::prelude::*;

use crate::scene::{ORIGIN, at};

const PLACES: [i64; 6] = [0, -96, 2048, 1_000_000_000_000_000, i64::MIN, i64::MAX - 8191];

#[test]
fn the_surface_height_is_where_the_grass_is() {
    let terrain = NoiseTerrain::new(3);
    for place in PLACES {
        let coord = at(place, 0, place).chunk();
        let chunk = terrain.generate(coord);
        for (x, z) in (0..1024).map(|n| (n % 32, n / 32)) {
            let column = coord.voxel(UVec3::new(x, 0, z));
            let height = terrain.surface_height(column.x, column.z) as u32;
            let voxel = |y| chunk.get(UVec3::new(x, y, z));
            assert!((height..32).all(|y| voxel(y) == Voxel::AIR));
            assert_eq!(voxel(height - 1), NoiseTerrain::GRASS);
            assert!((height.saturating_sub(4)..height - 1).all(|y| voxel(y) == NoiseTerrain::DIRT));
        }
    }
}

#[test]
fn hills_are_varied_and_have_no_cliffs_at_any_distance() {
    let terrain = NoiseTerrain::new(11);
    for place in PLACES {
        let along_x = Vec::from_iter((0..8192).map(|n| terrain.surface_height(place + n, place)));
        let along_z = Vec::from_iter((0..8192).map(|n| terrain.surface_height(place, place + n)));
        for heights in [along_x, along_z] {
            assert!(BTreeSet::from_iter(&heights).len() >= 16, "flat at {place}");
            assert!(heights.iter().all(|height| (1..=31).contains(height)));
            assert!(heights.windows(2).all(|pair| pair[0].abs_diff(pair[1]) <= 1), "a cliff at {place}");
        }
    }
}

#[test]
fn caves_hollow_part_of_the_rock_at_any_distance_and_have_a_floor() {
    let terrain = NoiseTerrain::new(5);
    for place in PLACES {
        let chunks = Vec::from_iter((0..16).map(|n| terrain.generate(at(place + 32 * n, -1, place).chunk())));
        let hollow = chunks.iter().map(|chunk| 32768 - chunk.solid_count()).sum::<u32>() / 16;
        assert!((200..8000).contains(&hollow), "{hollow} hollow voxels a chunk at {place}");
        assert!(chunks.iter().all(|chunk| { chunk.solid_rows().iter().step_by(32).all(|&row| row == u32::MAX) }));
    }
    assert_eq!(terrain.generate(ChunkCoord::new(4, -2, 4)).as_uniform(), Some(NoiseTerrain::STONE));
}

#[test]
fn a_seed_names_one_terrain_for_good() {
    let hashes =
        |seed| [ORIGIN, ChunkCoord::new(1 << 45, -1, 64)].map(|at| NoiseTerrain::new(seed).generate(at).content_hash());
    assert_eq!(hashes(1), [0x9f3fc79b17f810e3, 0xc63e4ec2941a2161]);
    assert_ne!(hashes(1), hashes(1 + (1 << 40)));
    assert_ne!(NoiseTerrain::new(1).identity(), NoiseTerrain::new(2).identity());
}

//! Meshing on one thread, from voxels to quads, beside the crate `binary-greedy-meshing` on the same terrain.
//!
//! The peer runs at its best: on its own chunks of 62³, with its masks made beforehand and its buffers reused.

use std::collections::BTreeSet;
use std::hint::black_box;
use std::time::{Duration, Instant};

use binary_greedy_meshing as peer;
use esker_voxel::blocks::{Block, Blocks, MeshVoxels};
use esker_voxel::prelude::*;

const PEER_SIDE: usize = 62;
const WATER: Voxel = Voxel(4);
/// Chunks along x and z, for either mesher. Both are about 250 m wide and 64 m high.
const OURS_ACROSS: i64 = 8;
const PEERS_ACROSS: i64 = 4;

/// A chunk and its neighbours, with x changing fastest.
type Neighbourhood = [MeshVoxels; 27];
/// Voxels, with the masks of those that are opaque and of those that are transparent.
type PeerChunk = (Vec<u16>, Box<[u64]>, Box<[u64]>);

/// Hills with caves, flooded up to `water_level`.
fn terrain(water_level: i64) -> MapData {
    let hills = NoiseTerrain::new(1);
    MapData::generate(ChunkCoord::new(-1, -2, -1), ChunkCoord::new(OURS_ACROSS, 1, OURS_ACROSS), |coord| {
        let dry = hills.generate(coord);
        ChunkVoxelData::from_fn(|cell| match dry.get(cell) {
            Voxel::AIR if (0..water_level).contains(&coord.voxel(cell).y) => WATER,
            voxel => voxel,
        })
    })
}

fn our_chunks(map: &MapData) -> Vec<Neighbourhood> {
    let around = |n: i64| {
        std::array::from_fn(|index| {
            let [x, y, z] = [index % 3, index / 3 % 3, index / 9].map(|side| side as i64 - 1);
            (&map.chunks()[&ChunkCoord::new(x + n / 2 % OURS_ACROSS, y - n % 2, z + n / 2 / OURS_ACROSS)]).into()
        })
    };
    (0..2 * OURS_ACROSS * OURS_ACROSS).map(around).collect()
}

fn peer_chunks(map: &MapData) -> Vec<PeerChunk> {
    let (side, padded, transparent) = (PEER_SIDE as i64, PEER_SIDE as i64 + 2, BTreeSet::from([WATER.0]));
    let chunk = |n: i64| {
        let voxels = Vec::from_iter((0..padded.pow(3)).map(|index| {
            let [z, x, y] = [index % padded, index / padded % padded, index / padded / padded].map(|cell| cell - 1);
            map.voxel(VoxelPos::new(x + n % PEERS_ACROSS * side, y - side / 2, z + n / PEERS_ACROSS * side)).0
        }));
        let opaque = peer::compute_opaque_mask::<PEER_SIDE>(&voxels, &transparent);
        let clear = peer::compute_transparent_mask::<PEER_SIDE>(&voxels, &transparent);
        (voxels, opaque, clear)
    };
    (0..PEERS_ACROSS * PEERS_ACROSS).map(chunk).collect()
}

fn compare(name: &str, map: &MapData, blocks: &Blocks, rounds: u32) {
    let (ours, theirs, mut mesher) = (our_chunks(map), peer_chunks(map), peer::Mesher::<PEER_SIDE>::new());
    let mesh_ours = |occlusion| {
        let mesh = |around: &Neighbourhood| {
            let chunk = |offset: IVec3| Some(around[(13 + offset.dot(IVec3::new(1, 3, 9))) as usize].clone());
            black_box(ChunkMesh::of_blocks(blocks, occlusion, chunk)).quad_count()
        };
        ours.iter().map(mesh).sum()
    };
    let mut mesh_theirs = || {
        let mesh = |(voxels, opaque, clear): &PeerChunk| {
            mesher.clear();
            mesher.fast_mesh(voxels, opaque, clear);
            black_box(&mesher.quads).iter().map(Vec::len).sum::<usize>()
        };
        theirs.iter().map(mesh).sum()
    };
    let mut entrants: [(&str, usize, &mut dyn FnMut() -> usize); 3] = [
        ("binary-greedy-meshing", theirs.len() * PEER_SIDE.pow(3), &mut mesh_theirs),
        ("Esker", ours.len() << 15, &mut || mesh_ours(false)),
        ("Esker with occlusion", ours.len() << 15, &mut || mesh_ours(true)),
    ];
    // Taking turns, and the best round of each, keeps a busy machine from favouring one.
    let mut best = [(Duration::MAX, 0); 3];
    for _ in 0..rounds {
        for ((_, _, run), best) in entrants.iter_mut().zip(&mut best) {
            let (start, quads) = (Instant::now(), run());
            *best = (start.elapsed().min(best.0), quads);
        }
    }
    println!("{name}, for each 32³ voxels:");
    for ((entrant, voxels, _), (time, quads)) in entrants.iter().zip(best) {
        let chunks = *voxels as f64 / 32_768.0;
        println!("  {entrant:<22} {:6.1} µs {:6.0} quads", time.as_secs_f64() * 1e6 / chunks, quads as f64 / chunks);
    }
}

fn main() {
    let rounds = if std::env::args().any(|argument| argument == "--bench") { 40 } else { 1 };
    let mut blocks = Blocks::default();
    compare("Hills with caves", &terrain(0), &blocks, rounds);
    blocks.set(WATER, Block::fluid(1000.0)).expect("water is a valid block");
    compare("The same with lakes", &terrain(14), &blocks, rounds);
}

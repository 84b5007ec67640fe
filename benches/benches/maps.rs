//! From a map's bytes to all its colliders, beside `dot_vox` and `Voxels::new`; what that costs at
//! ten times the size; and what it costs to refuse a file that is past a limit.

use std::hint::black_box;
use std::io::Write;
use std::time::{Duration, Instant};

use base64::Engine;
use criterion::{BatchSize, Criterion, SamplingMode, Throughput};
use esker_benches::physics::headless;
use esker_physics::prelude::*;
use parry3d::shape::Voxels;
use peak_alloc::PeakAlloc;
use rayon::{ThreadPool, ThreadPoolBuilder};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Solid hills, at about 16,000 voxels a chunk.
fn hills(side: i64) -> MapData {
    let (terrain, low) = (NoiseTerrain::new(1), -side / 2);
    MapData::generate(ChunkCoord::new(low, 0, low), ChunkCoord::new(low + side - 1, 0, low + side - 1), |coord| {
        terrain.generate(coord)
    })
}

/// Floors and walls one voxel thick, so that every voxel is exposed: the worst case for colliders
/// that store only the surface.
fn rooms(side: i64) -> MapData {
    let storeys = ChunkVoxelData::from_fn(|cell| {
        Voxel(if cell.y % 8 == 0 { 1 } else { 2 * u16::from(cell.x % 16 == 0 || cell.z % 16 == 0) })
    });
    MapData::generate(ChunkCoord::new(0, 0, 0), ChunkCoord::new(side - 1, 1, side - 1), |_| storeys.clone())
}

fn pool(threads: usize) -> ThreadPool {
    ThreadPoolBuilder::new().num_threads(threads).build().unwrap()
}

/// Meshing is off, since the peer makes no meshes.
fn empty_simulation() -> Simulation {
    let mut sim = headless();
    sim.world_mut().resource_mut::<PhysicsIsland>().set_radius(1024.0).unwrap();
    sim
}

/// Includes all that a user waits for: entities, insertion into Rapier and a step.
fn load(mut sim: Simulation, bytes: &[u8]) -> Simulation {
    let map = MapData::from_bytes("bench", bytes, &MapLimits::default()).unwrap();
    let chunks = map.chunks().len();
    sim.world_mut().trigger(LoadPrimaryMap::data("bench", map));
    sim.tick();
    assert_eq!(sim.physics().collider_count(), chunks);
    sim
}

/// The peer at its best: one shape a model, with no scene graph, seams or world to look after.
fn peer_load(bytes: &[u8]) -> Vec<Voxels> {
    let shape = |model: &dot_vox::Model| {
        let cells = model.voxels.iter().map(|at| IVec3::new(at.x.into(), at.z.into(), -1 - i32::from(at.y)));
        Voxels::new(Vec3::ONE, &Vec::from_iter(cells))
    };
    dot_vox::load_bytes(bytes).unwrap().models.iter().map(shape).collect()
}

fn bytes_to_colliders(criterion: &mut Criterion, name: &str, map: &MapData, with_peer: bool) {
    let bytes = map.to_vox().unwrap();
    let mut group = criterion.benchmark_group(format!("bytes_to_colliders/{name}"));
    group.throughput(Throughput::Elements(map.solid_count())).sampling_mode(SamplingMode::Flat);
    for (label, threads) in [("esker", 0), ("esker_one_thread", 1)] {
        let pool = pool(threads);
        group.bench_function(label, |bencher| {
            bencher.iter_batched(empty_simulation, |sim| pool.install(|| load(sim, &bytes)), BatchSize::PerIteration);
        });
    }
    group.bench_function("esker_reading_alone", |bencher| {
        bencher.iter_with_large_drop(|| MapData::from_bytes("bench", &bytes, &MapLimits::default()));
    });
    if with_peer {
        group.bench_function("dot_vox_and_voxels_new", |bencher| {
            bencher.iter_batched(|| (), |()| peer_load(&bytes), BatchSize::PerIteration);
        });
    }
    group.finish();
}

/// Runs `work`, and gives the most heap that it added and what its result keeps, in megabytes.
fn heap_of<T>(work: impl FnOnce() -> T) -> (f64, f64) {
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    let _result = black_box(work());
    let added = |bytes: usize| bytes.saturating_sub(before) as f64 / 1e6;
    (added(HEAP.peak_usage()), added(HEAP.current_usage()))
}

fn print_memory(name: &str, map: &MapData) {
    let bytes = map.to_vox().unwrap();
    let (peak, kept) = heap_of(|| load(empty_simulation(), &bytes));
    let (peer_peak, peer_kept) = heap_of(|| peer_load(&bytes));
    println!(
        "memory/{name}: {} voxels; esker peaks at {peak:.1} MB and keeps {kept:.1} MB; the peer peaks at {peer_peak:.1} MB and keeps {peer_kept:.1} MB",
        map.solid_count()
    );
}

fn print_memory_over_cycles(cycles: usize) {
    let (map, mut sim) = (hills(1), empty_simulation());
    let before = HEAP.current_usage();
    let mut after_tenth = 0;
    for cycle in 1..=cycles {
        sim.world_mut().trigger(LoadPrimaryMap::data("bench", map.clone()));
        sim.tick();
        sim.world_mut().trigger(UnloadPrimaryMap);
        sim.tick();
        if cycle == 10 {
            after_tenth = HEAP.current_usage() - before;
        }
    }
    println!(
        "memory/cycles: {after_tenth} bytes after 10 loads and unloads, {} after {cycles}",
        HEAP.current_usage() - before
    );
}

/// A `.vox` file of one voxel under groups that each hold the next twice, the second moved along x.
fn doubling_scene(levels: i32) -> Vec<u8> {
    let mut body = Vec::new();
    let mut record = |id: &[u8], ints: &[i32], strings: &[&str]| {
        let mut content: Vec<u8> = ints.iter().flat_map(|int| int.to_le_bytes()).collect();
        strings.iter().for_each(|text| content.extend([&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat()));
        body.extend([id, &(content.len() as u32).to_le_bytes(), &[0; 4], &content].concat());
    };
    record(b"SIZE", &[1, 1, 1], &[]);
    record(b"XYZI", &[1, 1 << 24], &[]);
    for level in 0..levels {
        let id = 2 * level;
        record(b"nGRP", &[id, 0, 2, id + 1, id + 2], &[]);
        record(b"nTRN", &[id + 1, 0, id + 2, -1, -1, 1, 1], &["_t", &format!("{} 0 0", 32 << (level % 24))]);
    }
    record(b"nSHP", &[2 * levels, 0, 1, 0, 0], &[]);
    [b"VOX \x96\0\0\0MAIN\0\0\0\0".as_slice(), &(body.len() as u32).to_le_bytes(), &body].concat()
}

/// A Tiled map of one square, compressed layer that is full of tiles.
fn full_layer(side: usize, height: u32) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    let row = 1u32.to_le_bytes().repeat(side);
    (0..side).for_each(|_| encoder.write_all(&row).unwrap());
    let data = base64::prelude::BASE64_STANDARD.encode(encoder.finish().unwrap());
    let layer = format!(
        r#"{{"width":{side},"height":{side},"properties":{{"height":{height}}},"compression":"zlib","data":"{data}"}}"#
    );
    format!(r#"{{"tilewidth":1,"tileheight":1,"layers":[{layer}]}}"#).into()
}

fn print_refusals(full_size: bool) {
    // The largest layer that the limits admit, made just too tall, takes longest to find out.
    let (side, height) = if full_size { (16_384, 3) } else { (1024, 1000) };
    let vast = String::from_utf8(full_layer(8, 1)).unwrap().replace(":8,", ":100000,");
    let cases = [
        ("instances", doubling_scene(60)),
        ("chunks", doubling_scene(20)),
        ("nesting", doubling_scene(10_000)),
        ("decompressed_bytes", vast.into()),
        ("voxels", full_layer(side, height)),
    ];
    for (limit, bytes) in cases {
        let start = Instant::now();
        let (peak, _) = heap_of(|| {
            let error = MapData::from_bytes("bench", &bytes, &MapLimits::default()).unwrap_err();
            assert!(error.cause().contains(&format!("MapLimits::{limit}")), "{error}");
        });
        println!(
            "refusal/{limit}: a file of {} bytes is refused in {:.2?} and {peak:.1} MB",
            bytes.len(),
            start.elapsed()
        );
    }
}

fn main() {
    let flag = |name: &str| std::env::args().any(|argument| argument == name);
    let full_size = flag("--bench") && !flag("--test");
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();

    let [small, large] = if full_size { [8, 25] } else { [2, 3] };
    let maps = [("hills_1M", hills(small), true), ("hills_10M", hills(large), false), ("rooms_1M", rooms(small), true)];
    for (name, map, with_peer) in &maps {
        bytes_to_colliders(&mut criterion, name, map, *with_peer);
    }
    criterion.final_summary();

    // Criterion measures time alone, so these print figures of their own, under the same filter.
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let wanted = |name: &str| !flag("--list") && filter.as_ref().is_none_or(|filter| name.contains(filter));
    if wanted("memory") {
        maps.iter().for_each(|(name, map, _)| print_memory(name, map));
        print_memory_over_cycles(if full_size { 1000 } else { 20 });
    }
    if wanted("refusal") {
        print_refusals(full_size);
    }
}

//! Whole ticks of the contest's scenes, in Esker and in Rapier alone.

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use esker_benches::physics::rules::scene::Scene;
use esker_benches::physics::rules::serve::{Entrant, Entry};
use esker_benches::physics::rules::shapes::Terrain;
use esker_benches::physics::{bench_scene, is_measuring};

const ESKER: &[(&str, Entrant)] = &[("esker", Entrant::Esker)];
const BOTH: &[(&str, Entrant)] = &[("esker", Entrant::Esker), ("rapier", Entrant::Rapier)];

fn ticks(criterion: &mut Criterion) {
    let bodies = |count: usize| if is_measuring() { count } else { 1000 };
    let across = if is_measuring() { 100 } else { 4 };
    let mut group = criterion.benchmark_group("tick");
    group.sample_size(20).sampling_mode(SamplingMode::Flat);
    for (name, scene, threads, entrants) in [
        ("empty", Scene::Idle { across: 0, sleepers: 0 }, 1, ESKER),
        ("idle", Scene::Idle { across, sleepers: bodies(100_000) }, 1, ESKER),
        ("sleepers 10k", Scene::Sleepers(bodies(10_000)), 1, BOTH),
        ("sleepers 100k", Scene::Sleepers(bodies(100_000)), 1, BOTH),
        ("sleepers 1M", Scene::Sleepers(bodies(1_000_000)), 1, ESKER),
        ("awake, one thread", Scene::Awake(bodies(3000), Terrain::Voxels), 1, BOTH),
        ("awake, two threads", Scene::Awake(bodies(3000), Terrain::Voxels), 2, BOTH),
        ("tumble", Scene::Tumble(if is_measuring() { 2000 } else { 200 }, Terrain::Voxels), 1, BOTH),
        ("rays", Scene::Rays(1000, Terrain::Voxels), 1, BOTH),
        ("churn", Scene::Churn(bodies(100_000)), 1, BOTH),
        ("turnover", Scene::Turnover(bodies(100_000)), 1, BOTH),
    ] {
        for &(who, entrant) in entrants {
            bench_scene(&mut group, &format!("{name}/{who}"), Entry { entrant, scene, threads });
        }
    }
}

criterion_group!(benches, ticks);
criterion_main!(benches);

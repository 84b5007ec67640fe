//! Building and rebuilding chunk colliders, beside the plain routes.

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use esker_benches::physics::rules::edits::Span;
use esker_benches::physics::rules::scene::Scene;
use esker_benches::physics::rules::serve::{Entrant, Entry};
use esker_benches::physics::{bench_scene, is_measuring};

fn compare(criterion: &mut Criterion, name: &str, scene: Scene, (peer_name, peer): (&str, Entrant)) {
    let mut group = criterion.benchmark_group(name);
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    let all = rayon::current_num_threads();
    for (name, entrant, threads) in
        [("one thread", Entrant::Esker, 1), ("all threads", Entrant::Esker, all), (peer_name, peer, 1)]
    {
        bench_scene(&mut group, name, Entry { entrant, scene, threads });
    }
}

fn rebuilds(criterion: &mut Criterion) {
    for (count, size) in [(1, [1, 1]), (24, [6, 4]), (256, if is_measuring() { [16, 16] } else { [2, 2] })] {
        compare(criterion, &format!("rebuild {count}"), Scene::Rebuild(size), ("Voxels::new", Entrant::Rapier));
    }
}

fn edits(criterion: &mut Criterion) {
    compare(criterion, "dig", Scene::Dig(Span::ToColliders), ("usual design", Entrant::Usual));
    let size = if is_measuring() { [16, 8] } else { [2, 2] };
    compare(criterion, "load", Scene::Load(size, Span::Tick), ("Voxels::new", Entrant::Rapier));
    compare(criterion, "blast", Scene::Blast, ("usual design", Entrant::Usual));
}

criterion_group!(benches, rebuilds, edits);
criterion_main!(benches);

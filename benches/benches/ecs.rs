//! The ECS beside its peers, one criterion group for each kind of work.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, criterion_group, criterion_main};
use esker_benches::ecs::{ENTRANTS, Work};

fn compare(criterion: &mut Criterion) {
    // A smoke test runs each benchmark once, and has no use for a large world.
    let has = |flag| std::env::args().any(|argument| argument == flag);
    let sizes: &[usize] = if has("--bench") && !has("--test") { &[10_000, 1_000_000] } else { &[10_000] };
    for (name, work) in Work::ALL {
        let mut group = criterion.benchmark_group(format!("ecs/{name}"));
        group.sampling_mode(SamplingMode::Flat).sample_size(10);
        group.warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
        for entrant in ENTRANTS.iter().filter(|entrant| (entrant.prepare)(work, 20).is_some()) {
            for &size in sizes {
                // Built on first use, so that a benchmark that is filtered out costs nothing.
                let mut trial = None;
                group.bench_function(BenchmarkId::new(entrant.name, size), |bencher| {
                    let trial = trial.get_or_insert_with(|| (entrant.prepare)(work, size).expect("it takes part"));
                    bencher.iter_custom(|runs| (0..runs).map(|_| trial().time).sum());
                });
            }
        }
        group.finish();
    }
}

criterion_group!(benches, compare);
criterion_main!(benches);

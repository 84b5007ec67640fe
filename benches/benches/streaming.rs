//! The mean costs of an endless world. The `contest` binary has the percentiles, in real time, and the memory.

use std::time::Duration;

use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};
use esker_benches::physics::is_measuring;
use esker_benches::physics::rules::engine::TICK_RATE;
use esker_benches::physics::streaming::{Runners, Shifts};

fn streaming(criterion: &mut Criterion) {
    let (players, sleepers) = if is_measuring() { (16, 10_000) } else { (2, 400) };
    let mut group = criterion.benchmark_group("streaming");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);

    let mut runners = None;
    group.bench_function("a second of 16 players, loading in step", |bencher| {
        let runners = runners.get_or_insert_with(|| Runners::new(players, true));
        bencher.iter(|| (0..TICK_RATE).for_each(|_| _ = runners.tick()));
        runners.check().expect("the players run");
    });

    let mut shifts = None;
    group.bench_function("an origin shift with 10,000 sleepers", |bencher| {
        let shifts = shifts.get_or_insert_with(|| Shifts::new(sleepers, true).expect("the sleepers fall asleep"));
        bencher.iter_custom(|count| {
            (0..count).flat_map(|_| shifts.shift(2).expect("the shift disturbs nothing")).sum::<Duration>()
        });
    });
}

criterion_group!(benches, streaming);
criterion_main!(benches);

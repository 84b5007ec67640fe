//! The contest's memory measurements. Counting slows every allocation, so they have a program of their own.

use std::alloc::System;
use std::process::ExitCode;

use esker_benches::physics::heap::Heap;
use esker_benches::physics::rules::scene::Scene;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

fn main() -> ExitCode {
    let heap = Heap(ALLOCATOR);
    let rows = match std::env::args().nth(1).as_deref() {
        Some("heap-idle") => heap.idle(Scene::Idle { across: 100, sleepers: 100_000 }),
        Some("heap-chunks") => heap.chunks(),
        Some("heap-bodies") => heap.bodies(100_000),
        Some("heap-travel") => heap.travel(4),
        _ => {
            eprintln!(
                "this is a part of the contest: run `cargo run --release -p esker-benches --bin contest -- heap`"
            );
            return ExitCode::FAILURE;
        }
    };
    println!("{}", serde_json::to_string(&rows).expect("rows are plain data"));
    ExitCode::SUCCESS
}

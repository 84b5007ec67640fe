//! A derived query that writes, and would pass for read-only.

use esker_ecs::prelude::*;

#[derive(Component)]
struct A(u32);

#[derive(esker_ecs::QueryData)]
struct Writer {
    a: &'static mut A,
}

fn main() {}

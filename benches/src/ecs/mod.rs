//! The ECS beside bevy_ecs, hecs, shipyard and sparsey, each doing the same work.

mod bevy;
mod contestant;
mod esker;
mod game;
mod others;
mod work;

pub use contestant::Loop;
pub use work::{Sample, Trial, Work};

use contestant::Contestant;

/// One ECS, in one configuration.
#[derive(Clone, Copy)]
pub struct Entrant {
    /// Its column's heading.
    pub name: &'static str,
    /// Builds the world for some work on so many entities, if this ECS can do that work.
    pub prepare: fn(Work, usize) -> Option<Trial>,
    /// The bytes that so many entities take, fresh or aged, by the given count of live bytes.
    pub memory: fn(usize, bool, fn() -> usize) -> usize,
}

const fn entrant<C: Contestant>(name: &'static str) -> Entrant {
    Entrant { name, prepare: work::prepare::<C>, memory: work::memory::<C> }
}

const fn on_one_thread<C: Contestant>(name: &'static str) -> Entrant {
    Entrant { prepare: work::prepare_on_one_thread::<C>, ..entrant::<C>(name) }
}

/// Esker first, then the peer that most targets are set against, then the rest.
pub const ENTRANTS: [Entrant; 9] = [
    entrant::<esker::Game>("esker"),
    entrant::<bevy::tables::Game>("bevy tables"),
    entrant::<bevy::summary::Game>("bevy summary"),
    entrant::<bevy::sparse::Game>("bevy sparse"),
    entrant::<others::Hecs>("hecs"),
    entrant::<others::Shipyard>("shipyard"),
    entrant::<others::Sparsey>("sparsey"),
    on_one_thread::<esker::Game>("esker 1 thread"),
    on_one_thread::<bevy::tables::Game>("bevy 1 thread"),
];

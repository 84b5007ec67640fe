//! The ECS beside bevy_ecs, hecs, shipyard and sparsey, each doing the same work.

mod bevy_like;
mod contestant;
mod others;
mod work;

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

/// Esker first, then the peer that the targets are set against, then the rest.
pub const ENTRANTS: [Entrant; 7] = [
    entrant::<bevy_like::esker::Game>("esker"),
    entrant::<bevy_like::tables::Game>("bevy tables"),
    entrant::<bevy_like::sparse::Game>("bevy sparse"),
    entrant::<others::Hecs>("hecs"),
    entrant::<others::Shipyard>("shipyard"),
    entrant::<others::Sparsey>("sparsey"),
    Entrant {
        name: "esker 1 thread",
        prepare: work::prepare_on_one_thread::<bevy_like::esker::Game>,
        memory: work::memory::<bevy_like::esker::Game>,
    },
];

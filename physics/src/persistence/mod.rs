//! Saves, snapshots and the state hash.

use esker_ecs::prelude::*;

use crate::Simulation;

pub(crate) mod exports {}

pub(crate) struct Persistence;

impl Persistence {
    pub fn new(_world: &mut World) -> Self {
        Self
    }
}

pub(crate) fn after_tick(_sim: &mut Simulation) {}

//! The replicated resources, encoded once for all clients.

use esker_physics::prelude::*;
use esker_physics::registry::ResourceWatch;

use crate::schema::Schema;
use crate::wire::packed::Packed;

pub(super) struct Resources(Vec<(ResourceWatch, Option<Packed>)>);

impl Resources {
    pub fn new(world: &mut World, schema: &Schema) -> Self {
        Self(schema.resources.iter().map(|kind| (kind.of.watch(world), None)).collect())
    }

    /// The kinds whose bytes changed since the last call.
    pub fn collect(&mut self, world: &mut World, schema: &Schema) -> Vec<u16> {
        let mut changed = Vec::new();
        for ((index, (watch, value)), kind) in (0..).zip(&mut self.0).zip(&schema.resources) {
            if watch.changed(world) {
                let new = Packed::of_value(kind.of.name(), kind.of.encode(world));
                changed.extend((*value != new).then_some(index));
                *value = new;
            }
        }
        changed
    }

    pub fn get(&self, kind: u16) -> Option<Packed> {
        self.0[usize::from(kind)].1.clone()
    }
}

//! Rapier's scratch space for a step, which small zones share so that it stays in the processor's cache.
//!
//! From one step to the next, a pipeline keeps only its layout of the joints and its task that optimizes the broad
//! phase. A zone that has neither can use any pipeline that has never served one.

use std::cell::Cell;

use rapier3d::prelude::PhysicsPipeline;

thread_local! {
    /// It is taken out while in use, as rayon may run another step on a thread that waits.
    static SHARED: Cell<Option<Box<PhysicsPipeline>>> = const { Cell::new(None) };
}

/// A zone's own pipeline, once it has needed one.
#[derive(Default)]
pub(super) struct Pipeline(Option<Box<PhysicsPipeline>>);

/// Its caches are keyed on counters that a restored snapshot winds back, so a copy starts empty.
impl Clone for Pipeline {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Pipeline {
    /// Lends `step` a pipeline. With `keeps_state`, that is the zone's own from now on.
    pub fn lend(&mut self, keeps_state: bool, step: impl FnOnce(&mut PhysicsPipeline)) {
        if keeps_state || self.0.is_some() {
            return step(self.0.get_or_insert_default());
        }
        // A game may tick from the destructor of a thread-local value, when this one is gone.
        let mut shared = SHARED.try_with(Cell::take).ok().flatten().unwrap_or_default();
        step(&mut shared);
        _ = SHARED.try_with(|slot| slot.set(Some(shared)));
    }
}

//! Despawning: takes an entity and its descendants out of every column.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use crate::storage::{BLOCK, bits};
use crate::{Entity, RemovalCause, World, hierarchy};

type Panic = Box<dyn Any + Send>;

impl World {
    /// Despawns the entity and all its descendants. Returns false if it did not exist.
    ///
    /// If a component's `Drop` panics, the despawn is finished before the panic goes on.
    pub fn despawn(&mut self, entity: Entity) -> bool {
        if !self.contains(entity) {
            return false;
        }
        let mut panic = None;
        if self.entities.columns(entity) & hierarchy::COLUMNS != 0 {
            hierarchy::unlink_from_parent(self, entity);
            for descendant in hierarchy::descendants(self, entity).into_iter().rev() {
                self.despawn_alone(descendant, RemovalCause::AncestorDespawned, &mut panic);
            }
        }
        self.despawn_alone(entity, RemovalCause::Despawned, &mut panic);
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
        true
    }

    #[inline]
    fn despawn_alone(&mut self, entity: Entity, cause: RemovalCause, panic: &mut Option<Panic>) {
        // A component has left its column before it is dropped, so each attempt gets further.
        while let Err(caught) = catch_unwind(AssertUnwindSafe(|| self.strip(entity, cause))) {
            panic.get_or_insert(caught);
        }
        self.entities.despawn(entity);
    }

    /// Removes the live `entity` from every column, with no hooks.
    #[inline]
    pub(crate) fn strip(&mut self, entity: Entity, cause: RemovalCause) {
        for mut id in bits(self.entities.columns(entity)) {
            while let Some(column) = self.columns.erased_at_mut(id) {
                column.remove(entity, cause);
                id += BLOCK;
            }
        }
    }
}

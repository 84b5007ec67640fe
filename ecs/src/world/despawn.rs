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
    #[inline]
    pub fn despawn(&mut self, entity: Entity) -> bool {
        if !self.contains(entity) {
            return false;
        }
        let mut panic = None;
        if self.is_observed() || self.entities.columns(entity) & hierarchy::COLUMNS != 0 {
            self.despawn_tree(entity, &mut panic);
        } else {
            self.despawn_alone(entity, RemovalCause::Despawned, &mut panic);
        }
        if let Some(panic) = panic {
            resume_unwind(panic);
        }
        true
    }

    #[inline(never)]
    fn despawn_tree(&mut self, root: Entity, panic: &mut Option<Panic>) {
        if self.is_observed() {
            self.announce_despawn(root);
        }
        hierarchy::unlink_from_parent(self, root);
        for descendant in hierarchy::descendants(self, root).into_iter().rev() {
            self.despawn_alone(descendant, RemovalCause::AncestorDespawned, panic);
        }
        self.despawn_alone(root, RemovalCause::Despawned, panic);
        if panic.is_none() {
            self.end_operation();
        }
    }

    #[inline(always)]
    fn despawn_alone(&mut self, entity: Entity, cause: RemovalCause, panic: &mut Option<Panic>) {
        let columns = self.entities.columns(entity);
        self.entities.despawn(entity);
        // A component has left its column before it is dropped, so each attempt gets further.
        while let Err(caught) = catch_unwind(AssertUnwindSafe(|| self.strip(entity, columns, cause))) {
            panic.get_or_insert(caught);
        }
    }

    /// Removes `entity` from every column that its mask of `columns` allows, with no hooks.
    #[inline(always)]
    pub(crate) fn strip(&mut self, entity: Entity, columns: u64, cause: RemovalCause) {
        for mut id in bits(columns) {
            while let Some(column) = self.columns.erased_at_mut(id) {
                column.remove(entity, cause);
                id += BLOCK;
            }
        }
    }
}

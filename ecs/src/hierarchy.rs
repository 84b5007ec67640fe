//! Parents and children: an entity lives no longer than its parent.

use std::ops::Deref;

use crate::bundle::Target;
use crate::{Bundle, Commands, Component, Entity, EntityCommands, EntityWorldMut, HierarchyError, RemovalCause, World};

/// Up to this many children keep their order when one leaves. Beyond it, shifting the others
/// would make a removal cost what exists.
const ORDERED_CHILDREN: usize = 256;

/// The bits of `ChildOf` and `Children` in an entity's column mask.
pub(crate) const COLUMNS: u64 = 0b11;

/// Gives the hierarchy the first two columns of a new world.
pub(crate) fn register(world: &mut World) {
    world.columns.register::<ChildOf>();
    world.columns.register::<Children>();
}

/// Makes the entity a child: it is despawned with its parent. This says nothing of its pose.
///
/// A parent that does not exist, or that would make a cycle, is refused with a warning, and the
/// old parent stays. [`EntityWorldMut::try_set_parent`] returns the error instead.
///
/// To re-parent, insert another. Writing it in place does not compile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ChildOf(pub Entity);

impl ChildOf {
    /// The parent.
    #[inline]
    pub fn parent(&self) -> Entity {
        self.0
    }
}

/// The entities that are [`ChildOf`] this one. The world maintains it, and it is never empty.
///
/// Children are in the order in which they came, except that when one of more than 256 leaves,
/// the last takes its place. Removing this component orphans them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Children(Vec<Entity>);

impl Children {
    /// The children, by value.
    pub fn iter(&self) -> std::iter::Copied<std::slice::Iter<'_, Entity>> {
        self.0.iter().copied()
    }
}

impl Deref for Children {
    type Target = [Entity];

    fn deref(&self) -> &[Entity] {
        &self.0
    }
}

impl<'a> IntoIterator for &'a Children {
    type Item = &'a Entity;
    type IntoIter = std::slice::Iter<'a, Entity>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.iter()
    }
}

impl Component for ChildOf {
    const MUTABLE: bool = false;

    fn cloner() -> Option<fn(&Self) -> Self> {
        Some(Self::clone)
    }

    fn before_insert(&self, target: &mut Target<'_>) -> bool {
        let (world, child) = (&mut *target.world, target.entity);
        if let Err(error) = check_parent(world, child, self.0) {
            tracing::warn!("{error}");
            return false;
        }
        if world.get(child) != Some(self) {
            unlink_from_parent(world, child);
            link(world, child, self.0);
        }
        true
    }

    fn before_remove(target: &mut Target<'_>) {
        unlink_from_parent(target.world, target.entity);
    }
}

impl Component for Children {
    const INSERTABLE: bool = false;
    const MUTABLE: bool = false;

    fn cloner() -> Option<fn(&Self) -> Self> {
        Some(Self::clone)
    }

    fn before_remove(target: &mut Target<'_>) {
        let children = target.world.get::<Self>(target.entity).cloned();
        children.iter().flatten().for_each(|&child| target.world.announce_removal::<ChildOf>(child));
        if let Some((children, parents)) = children.zip(target.world.column_mut::<ChildOf>()) {
            children.iter().for_each(|child| parents.remove(child, RemovalCause::Removed));
        }
    }
}

/// All descendants of `root`, each after its parent.
pub(crate) fn descendants(world: &World, root: Entity) -> Vec<Entity> {
    let children = |entity| world.get::<Children>(entity).map_or(&[][..], |children| children);
    let mut found = children(root).to_vec();
    let mut next = 0;
    while let Some(&entity) = found.get(next) {
        found.extend_from_slice(children(entity));
        next += 1;
    }
    found
}

/// Takes `child` off its parent's list. Its own `ChildOf` is left to the caller.
pub(crate) fn unlink_from_parent(world: &mut World, child: Entity) {
    let Some(&ChildOf(parent)) = world.get(child) else {
        return;
    };
    if world.is_observed() && world.get::<Children>(parent).is_some_and(|children| children.len() == 1) {
        world.announce_removal::<Children>(parent);
    }
    let now = world.now();
    let Some(column) = world.columns.get_mut::<Children>() else {
        return;
    };
    let Some(slot) = column.set.slot(parent) else {
        return;
    };
    let Children(siblings) = column.store.values[slot].get_mut();
    if siblings.len() == 1 {
        return column.remove(parent, RemovalCause::Removed);
    }
    if siblings.len() <= ORDERED_CHILDREN {
        siblings.retain(|&sibling| sibling != child);
    } else {
        swap_remove(siblings, child, &mut world.child_positions);
    }
    column.stamps.get_mut().write(slot, now);
}

fn swap_remove(siblings: &mut Vec<Entity>, child: Entity, positions: &mut Vec<u32>) {
    let position = |positions: &[u32]| positions.get(child.index() as usize).map_or(0, |&at| at as usize);
    // Positions go stale while a list is short enough to be shifted, and in a restore.
    if siblings.get(position(positions)) != Some(&child) {
        siblings.iter().enumerate().for_each(|(at, &sibling)| note_position(positions, sibling, at));
    }
    let at = position(positions);
    siblings.swap_remove(at);
    if let Some(&moved) = siblings.get(at) {
        note_position(positions, moved, at);
    }
}

fn note_position(positions: &mut Vec<u32>, child: Entity, at: usize) {
    let index = child.index() as usize;
    positions.resize(positions.len().max(index + 1), 0);
    positions[index] = at as u32;
}

fn link(world: &mut World, child: Entity, parent: Entity) {
    let Some(children) = world.get_mut_unhooked::<Children>(parent) else {
        return world.insert_unhooked(parent, Children(vec![child]));
    };
    let Children(siblings) = children.into_inner();
    let at = siblings.len();
    siblings.push(child);
    if at >= ORDERED_CHILDREN {
        note_position(&mut world.child_positions, child, at);
    }
}

fn check_parent(world: &World, child: Entity, parent: Entity) -> Result<(), HierarchyError> {
    if !world.contains(parent) {
        return Err(HierarchyError::MissingParent { child, parent });
    }
    // A leaf is nobody's ancestor, which spares the walk when a deep tree is built from the top.
    let has_children = world.get::<Children>(child).is_some();
    let mut ancestors = std::iter::successors(Some(parent), |&entity| Some(world.get::<ChildOf>(entity)?.0));
    if parent == child || has_children && ancestors.any(|ancestor| ancestor == child) {
        return Err(HierarchyError::Cycle { child, parent });
    }
    Ok(())
}

/// Spawns the children of one entity, in [`EntityWorldMut::with_children`].
pub struct ChildSpawner<'w>(Target<'w>);

impl ChildSpawner<'_> {
    /// Spawns a child.
    pub fn spawn(&mut self, bundle: impl Bundle) -> EntityWorldMut<'_> {
        self.0.world.spawn((bundle, ChildOf(self.0.entity)))
    }

    /// The parent.
    pub fn target_entity(&self) -> Entity {
        self.0.entity
    }
}

impl EntityWorldMut<'_> {
    /// Inserts `ChildOf(parent)`, or says why it cannot.
    pub fn try_set_parent(&mut self, parent: Entity) -> Result<&mut Self, HierarchyError> {
        check_parent(self.0.world, self.0.entity, parent)?;
        Ok(self.insert(ChildOf(parent)))
    }

    /// Makes `child` a child of this entity.
    ///
    /// # Panics
    /// If `child` does not exist.
    #[track_caller]
    pub fn add_child(&mut self, child: Entity) -> &mut Self {
        self.0.world.entity_mut(child).insert(ChildOf(self.0.entity));
        self
    }

    /// Spawns a child.
    pub fn with_child(&mut self, bundle: impl Bundle) -> &mut Self {
        self.with_children(|children| _ = children.spawn(bundle))
    }

    /// Spawns children.
    pub fn with_children(&mut self, spawn: impl FnOnce(&mut ChildSpawner<'_>)) -> &mut Self {
        spawn(&mut ChildSpawner(Target { world: self.0.world, entity: self.0.entity }));
        self
    }
}

/// Spawns the children of one entity, in [`EntityCommands::with_children`].
pub struct ChildSpawnerCommands<'a> {
    commands: Commands<'a, 'a>,
    parent: Entity,
}

impl ChildSpawnerCommands<'_> {
    /// Spawns a child.
    pub fn spawn(&mut self, bundle: impl Bundle) -> EntityCommands<'_> {
        self.commands.spawn((bundle, ChildOf(self.parent)))
    }

    /// The parent.
    pub fn target_entity(&self) -> Entity {
        self.parent
    }
}

impl EntityCommands<'_> {
    /// Makes `child` a child of this entity.
    pub fn add_child(&mut self, child: Entity) -> &mut Self {
        let parent = self.id();
        self.commands().entity(child).insert(ChildOf(parent));
        self
    }

    /// Spawns a child.
    pub fn with_child(&mut self, bundle: impl Bundle) -> &mut Self {
        self.with_children(|children| _ = children.spawn(bundle))
    }

    /// Spawns children.
    pub fn with_children(&mut self, spawn: impl FnOnce(&mut ChildSpawnerCommands<'_>)) -> &mut Self {
        let parent = self.id();
        spawn(&mut ChildSpawnerCommands { commands: self.commands(), parent });
        self
    }
}

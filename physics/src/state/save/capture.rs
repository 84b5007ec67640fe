//! Copies what changed since the last save. This is all that a save costs the tick's thread.

use std::sync::Arc;

use ahash::AHashSet;
use esker_ecs::prelude::*;
use esker_voxel::internal::ChunkRows;

use super::format::component_table;
use super::members::{NeverSave, UnknownComponents, is_saved};
use super::pager::PagedRows;
use super::terrain::Ground;
use crate::state::registry::{ComponentWatch, ResourceWatch, Rows, Types, Value};
use crate::sync::Substitutes;

/// One tick's difference from the save before it.
pub(super) struct Delta {
    pub tick: u64,
    pub ground: Ground,
    pub unsettled: bool,
    pub queue: Vec<u8>,
    /// It fails if it counts from a save that cannot be read.
    pub chunks: Result<ChunkRows, String>,
    pub entities: PagedRows,
    pub ecs: EcsDelta,
}

#[derive(Default)]
pub(super) struct EcsDelta {
    /// Entities that leave the save, with all their components.
    pub gone: Vec<Entity>,
    pub components: Vec<(Arc<str>, Rows)>,
    pub kept: Vec<(Entity, UnknownComponents)>,
    pub resources: Vec<(Arc<str>, Option<Value>)>,
}

struct Column {
    watch: ComponentWatch,
    /// Entities in the save that lost the component. A set, so that it is no larger than the save.
    lost: AHashSet<Entity>,
}

impl Column {
    fn new(watch: ComponentWatch) -> Self {
        Self { watch, lost: AHashSet::new() }
    }

    fn read_journal(&mut self, world: &World, matters: impl Fn(Entity) -> bool) {
        let mut removed = Vec::new();
        self.watch.removed(world, &mut removed);
        self.lost.extend(removed.into_iter().filter(|entity| matters(*entity)));
    }

    fn written(&mut self, world: &World) -> Vec<Entity> {
        let mut list = Vec::new();
        self.watch.written(world, &mut list);
        list
    }
}

/// Knows which entities the save has, and follows what happens to them.
pub(super) struct Tracker {
    kinds: Types,
    columns: Vec<Column>,
    /// Components that are not stored as such, but decide whether an entity is.
    kept: Column,
    never: Column,
    resources: Vec<ResourceWatch>,
    stored: AHashSet<Entity>,
}

impl Tracker {
    /// For a save that is empty.
    pub fn new(world: &mut World, kinds: Types) -> Self {
        Self {
            columns: kinds.components.iter().map(|kind| Column::new(kind.watch(world))).collect(),
            kept: Column::new(ComponentWatch::of::<UnknownComponents>(world)),
            never: Column::new(ComponentWatch::of::<NeverSave>(world)),
            resources: kinds.resources.iter().map(|kind| kind.watch(world)).collect(),
            stored: AHashSet::new(),
            kinds,
        }
    }

    /// For a save that holds `stored` as they are now.
    pub fn resumed(world: &mut World, kinds: Types, stored: AHashSet<Entity>) -> Self {
        let mut tracker = Self { stored, ..Self::new(world, kinds) };
        tracker.columns.iter_mut().chain([&mut tracker.kept]).for_each(|column| _ = column.written(world));
        tracker
    }

    /// Lets the journals go, which would otherwise hold every removal until the next save.
    pub fn read_journals(&mut self, world: &World) {
        for column in self.columns.iter_mut().chain([&mut self.kept]) {
            column.read_journal(world, |entity| self.stored.contains(&entity));
        }
        self.never.lost.retain(|entity| world.contains(*entity));
        self.never.read_journal(world, |entity| world.contains(entity));
    }

    pub fn capture(&mut self, world: &World, substitutes: &Substitutes) -> EcsDelta {
        self.read_journals(world);
        let written = Vec::from_iter(self.columns.iter_mut().map(|column| column.written(world)));
        let (newcomers, gone) = self.update_members(world, &written);
        let mut delta = EcsDelta { gone, ..EcsDelta::default() };
        for ((kind, column), mut rows) in self.kinds.components.iter().zip(&mut self.columns).zip(written) {
            rows.extend(std::mem::take(&mut column.lost));
            rows.retain(|entity| self.stored.contains(entity));
            rows.extend(newcomers.iter().filter(|entity| kind.is_on(world, **entity)));
            // The next save writes these rows again, as the substitute may no longer hold by then.
            let is_member = |entity: &Entity| self.stored.contains(entity) || newcomers.binary_search(entity).is_ok();
            column.lost.extend(substitutes.entities(kind.type_id()).filter(is_member));
            rows.extend(&column.lost);
            if !rows.is_empty() {
                delta.components.push((component_table(kind.name()), kind.copy(world, substitutes, &rows)));
            }
        }
        delta.kept.extend(
            newcomers.iter().filter_map(|&entity| Some((entity, world.get::<UnknownComponents>(entity)?.clone()))),
        );
        self.stored.extend(newcomers);
        for (kind, watch) in self.kinds.resources.iter().zip(&mut self.resources) {
            delta.resources.extend(watch.changed(world).then(|| (kind.name().into(), kind.copy(world))));
        }
        delta
    }

    /// Gives the entities that join the save and those that leave it, and forgets the latter.
    fn update_members(&mut self, world: &World, written: &[Vec<Entity>]) -> (Vec<Entity>, Vec<Entity>) {
        let mut doubted = Vec::new();
        for column in [&mut self.kept, &mut self.never] {
            doubted.extend(column.written(world).into_iter().chain(std::mem::take(&mut column.lost)));
        }
        for ((kind, column), written) in self.kinds.components.iter().zip(&self.columns).zip(written) {
            if kind.defines() {
                doubted.extend(written.iter().filter(|entity| !self.stored.contains(*entity)).chain(&column.lost));
            }
        }
        doubted.sort_unstable();
        doubted.dedup();
        let (mut newcomers, mut gone): (Vec<_>, Vec<_>) =
            doubted.into_iter().partition(|entity| is_saved(&self.kinds, world, *entity));
        newcomers.retain(|entity| !self.stored.contains(entity));
        gone.retain(|entity| self.stored.remove(entity));
        (newcomers, gone)
    }
}

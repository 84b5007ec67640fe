//! Which region each entity is stored in.
//!
//! Entities that are *tied*, by a hierarchy or a joint, are stored together: where their first anchor is, or else the
//! first that has a place. Those with no place go with the nearest placed entity that refers to them, as the items of an
//! inventory do, or else with the nearest that they refer to, or else to the commons.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use ahash::{AHashMap, AHashSet};
use bytes::Bytes;
use esker_physics::blocks::BlockEntity;
use esker_physics::prelude::*;
use esker_physics::registry::StableId;
use esker_physics::shard::Packed;

use super::Changes;
use crate::protocol::content::Key;
use crate::region::Region;

/// A search for a place gives up after so many entities.
const LONGEST_SEARCH: usize = 1024;

struct File {
    id: StableId,
    /// `None` only within an update, for one that is new.
    home: Option<Region>,
    bytes: Bytes,
    /// Whether etcd says where it is.
    is_listed: bool,
    /// The entities that its components name.
    refers_to: Vec<Entity>,
    /// Those of them that it is tied to.
    ties: Vec<Entity>,
}

#[derive(Default)]
pub(super) struct Filing {
    files: AHashMap<Entity, File>,
    referrers: AHashMap<Entity, BTreeSet<Entity>>,
}

fn place_of(world: &World, entity: Entity) -> Option<Region> {
    let cell = world.get::<BlockEntity>(entity).map(|tie| tie.cell.corner());
    cell.or_else(|| world.get(entity).copied()).and_then(Region::at)
}

impl Filing {
    pub fn home(&self, entity: Entity) -> Option<Region> {
        self.files.get(&entity)?.home
    }

    pub fn is_referred_to(&self, entity: Entity) -> bool {
        self.referrers.contains_key(&entity)
    }

    /// For one that came from a region. The next update learns whom it refers to, as its components are new.
    pub fn add(&mut self, entity: Entity, id: StableId, home: Region, bytes: Bytes, is_listed: bool) {
        self.files
            .insert(entity, File { id, home: Some(home), bytes, is_listed, refers_to: Vec::new(), ties: Vec::new() });
    }

    fn remove(&mut self, entity: Entity) -> Option<File> {
        let file = self.files.remove(&entity)?;
        for target in &file.refers_to {
            if self.referrers.get_mut(target).is_some_and(|others| others.remove(&entity) && others.is_empty()) {
                self.referrers.remove(target);
            }
        }
        Some(file)
    }

    /// Gives those that it removes, in order.
    pub fn remove_unless(&mut self, stays: impl Fn(Region) -> bool) -> Vec<(Entity, StableId, Region)> {
        let leaves =
            |(entity, file): (&Entity, &File)| Some((*entity, file.id, file.home.filter(|home| !stays(*home))?));
        let mut leaving = Vec::from_iter(self.files.iter().filter_map(leaves));
        leaving.sort_unstable();
        leaving.iter().for_each(|(entity, ..)| _ = self.remove(*entity));
        leaving
    }

    /// Takes in the entities that are stored no more and those that were written, and lists what that changes.
    pub fn update(&mut self, world: &World, gone: Vec<Entity>, written: Vec<(Entity, Packed)>, changes: &mut Changes) {
        let (mut doubted, mut rewritten) = (VecDeque::new(), BTreeSet::new());
        let has_new_id =
            |(entity, _): &&(Entity, _)| self.files.get(entity).is_some_and(|it| world.get(*entity) != Some(&it.id));
        let renamed = Vec::from_iter(written.iter().filter(has_new_id).map(|(entity, _)| *entity));
        for entity in gone.into_iter().chain(renamed) {
            let Some(file) = self.remove(entity) else { continue };
            changes.items.extend(file.home.map(|home| (home, Key::Entity(file.id), None)));
            changes.anchors.extend(file.is_listed.then_some((file.id, None)));
            doubted.extend(file.refers_to.into_iter().chain(self.referrers_of(entity)));
        }
        for (entity, (bytes, mut refers_to)) in written {
            let Some(&id) = world.get::<StableId>(entity) else { continue };
            refers_to.retain(|target| *target != entity);
            let (home, is_listed, before) =
                self.remove(entity).map_or((None, false, Vec::new()), |it| (it.home, it.is_listed, it.refers_to));
            if before != refers_to {
                doubted.extend(before.iter().chain(&refers_to));
            }
            refers_to.iter().for_each(|target| _ = self.referrers.entry(*target).or_default().insert(entity));
            let ends = world.get::<Joint>(entity).into_iter().flat_map(|joint| joint.bodies);
            let ties = ends.chain(world.get::<ChildOf>(entity).map(ChildOf::parent)).collect();
            self.files.insert(entity, File { id, home, bytes: bytes.into(), is_listed, refers_to, ties });
            doubted.push_back(entity);
            rewritten.insert(entity);
        }

        let (mut settled, mut moves) = (AHashSet::new(), BTreeMap::new());
        while let Some(entity) = doubted.pop_front() {
            if !self.files.contains_key(&entity) || settled.contains(&entity) {
                continue;
            }
            let group = self.tied_to(entity);
            let home = self.place_of(world, &group).or_else(|| self.search(world, &group)).unwrap_or(Region::COMMONS);
            for member in group {
                settled.insert(member);
                if self.files[&member].home != Some(home) {
                    let linked = self.files[&member].refers_to.iter().copied().chain(self.referrers_of(member));
                    doubted.extend(linked.filter(|other| place_of(world, *other).is_none()));
                } else if !rewritten.contains(&member) {
                    continue;
                }
                moves.insert(member, home);
            }
        }
        moves.into_iter().for_each(|(entity, home)| self.file(world, entity, home, changes));
    }

    fn file(&mut self, world: &World, entity: Entity, home: Region, changes: &mut Changes) {
        let file = self.files.get_mut(&entity).expect("only filed entities are given a home");
        let (before, is_anchor) = (file.home.replace(home), world.get::<Anchor>(entity).is_some());
        changes
            .items
            .extend(before.filter(|before| *before != home).map(|before| (before, Key::Entity(file.id), None)));
        changes.items.push((home, Key::Entity(file.id), Some(file.bytes.clone())));
        if std::mem::replace(&mut file.is_listed, is_anchor) != is_anchor || is_anchor && before != Some(home) {
            changes.anchors.insert(file.id, is_anchor.then_some(home));
        }
        changes.newcomers.extend((is_anchor && before.is_none()).then_some(home));
    }

    fn referrers_of(&self, entity: Entity) -> impl Iterator<Item = Entity> {
        self.referrers.get(&entity).into_iter().flatten().copied()
    }

    /// With itself.
    fn tied_to(&self, first: Entity) -> Vec<Entity> {
        let (mut group, mut seen, mut next) = (vec![first], BTreeSet::from([first]), 0);
        while let Some(&member) = group.get(next) {
            next += 1;
            let holders = self.referrers_of(member).filter(|other| self.files[other].ties.contains(&member));
            let tied = self.files[&member].ties.iter().copied().chain(holders);
            group.extend(tied.filter(|other| self.files.contains_key(other) && seen.insert(*other)));
        }
        group
    }

    fn place_of(&self, world: &World, group: &[Entity]) -> Option<Region> {
        let rank = |member: &Entity| {
            Some((world.get::<Anchor>(*member).is_none(), self.files[member].id, place_of(world, *member)?))
        };
        group.iter().filter_map(rank).min().map(|(.., region)| region)
    }

    /// The place of the nearest group that has one: first among those that refer to this, then among those it refers to.
    fn search(&self, world: &World, group: &[Entity]) -> Option<Region> {
        [true, false].into_iter().find_map(|upwards| {
            let (mut queue, mut seen) =
                (VecDeque::from_iter(group.iter().copied()), BTreeSet::from_iter(group.iter().copied()));
            while let Some(member) = queue.pop_front().filter(|_| seen.len() < group.len() + LONGEST_SEARCH) {
                let targets = self.files[&member].refers_to.iter().copied().filter(|_| !upwards);
                for other in self.referrers_of(member).take_while(|_| upwards).chain(targets) {
                    if self.files.contains_key(&other) && !seen.contains(&other) {
                        let others = self.tied_to(other);
                        if let Some(place) = self.place_of(world, &others) {
                            return Some(place);
                        }
                        seen.extend(&others);
                        queue.extend(others);
                    }
                }
            }
            None
        })
    }
}

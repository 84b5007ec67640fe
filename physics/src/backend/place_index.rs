//! Files things by their bounds, anywhere in a world that is too large for one `f32` frame.
//!
//! Each thing is in the tree of a tile, whose frame keeps its bounds exact. Each tile is in the tree of a sector.
//! A crowded tile has further trees, its groves, so that a write after a snapshot copies no large tree.
//!
//! Searches erase their closures at once. There are dozens of them, and a copy of the descent for each is slow to compile.

use std::collections::BTreeMap;
use std::sync::Arc;

use esker_voxel::WorldPos;
use glam::Vec3;
use imbl::{OrdMap, OrdSet};
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::partitioning::Bvh;
use smallvec::SmallVec;

use super::space::snap;
use super::{WITHIN_SIGHT, offset, place};
use crate::arena::{Arena, Id};

const TILE_METRES: i128 = 1024;
/// More than twice [`WITHIN_SIGHT`], so that a search meets at most two sectors along each axis.
const SECTOR_METRES: i128 = 1 << 25;
/// The room that a tile's bounds leave for growth, and for rounding in its sector's frame.
const TILE_SLACK: f32 = 32.0;
/// Up to this many tiles are tried one by one.
const FEW: usize = 4;
/// The most things in the tree of a tile or a grove.
const CROWD: usize = 256;
/// A grove takes the things whose middles are in one cube of this side.
const GROVE_METRES: f32 = 32.0;
/// The room that a grove's bounds leave for growth.
const GROVE_SLACK: f32 = 2.0;

type Test<'a> = &'a dyn Fn(&Aabb) -> bool;

#[derive(Clone)]
struct Tree<T> {
    bvh: Bvh,
    /// The value at each leaf.
    values: Vec<T>,
    free: Vec<u32>,
}

impl<T> Default for Tree<T> {
    fn default() -> Self {
        Self { bvh: Bvh::new(), values: Vec::new(), free: Vec::new() }
    }
}

impl<T: Copy> Tree<T> {
    fn insert(&mut self, value: T, bounds: Aabb) -> u32 {
        let leaf = self.free.pop().unwrap_or_else(|| {
            self.values.push(value);
            self.values.len() as u32 - 1
        });
        self.values[leaf as usize] = value;
        self.bvh.insert(bounds, leaf);
        leaf
    }

    fn len(&self) -> usize {
        self.values.len() - self.free.len()
    }

    /// Returns whether the tree is empty now.
    fn remove(&mut self, leaf: u32) -> bool {
        self.bvh.remove(leaf);
        self.free.push(leaf);
        self.free.len() == self.values.len()
    }

    /// Whether `stop` is true for a value whose bounds, moved by `shift`, pass `test`.
    fn any(&self, shift: Vec3, test: Test, stop: &mut dyn FnMut(T) -> bool) -> bool {
        self.bvh.leaves(|node| test(&node.aabb().translated(shift))).any(|leaf| stop(self.values[leaf as usize]))
    }
}

#[derive(Clone)]
struct Tile<T> {
    center: WorldPos,
    tree: Arc<Tree<T>>,
    groves: Option<Arc<Tree<Id>>>,
    /// They hold all that the tile has held.
    bounds: Aabb,
    leaf_in_sector: Option<u32>,
}

/// A tile, and a cube in it.
type Plot = (Id, [i32; 3]);

#[derive(Clone)]
struct Grove<T> {
    plot: Plot,
    tree: Arc<Tree<T>>,
    /// They hold all that the grove has held.
    bounds: Aabb,
    leaf_in_tile: Option<u32>,
}

/// Where a thing is filed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Slot {
    /// A grove, or else a tile.
    home: Id,
    in_grove: bool,
    leaf: u16,
}

#[derive(Clone)]
pub(super) struct PlaceIndex<T> {
    tiles: Arena<Tile<T>>,
    by_center: Arc<BTreeMap<WorldPos, Id>>,
    sectors: OrdMap<WorldPos, Arc<Tree<Id>>>,
    groves: Arena<Grove<T>>,
    /// The groves that have room.
    open: OrdSet<(Plot, Id)>,
    len: usize,
}

impl<T> Default for PlaceIndex<T> {
    fn default() -> Self {
        Self {
            tiles: Arena::default(),
            by_center: Arc::default(),
            sectors: OrdMap::new(),
            groves: Arena::default(),
            open: OrdSet::new(),
            len: 0,
        }
    }
}

/// Some tiles, placed in one frame for many searches.
pub(super) struct Tiles<'a, T> {
    placed: SmallVec<[(Vec3, &'a Tile<T>); 4]>,
    groves: &'a Arena<Grove<T>>,
}

impl<T: Copy> Tiles<'_, T> {
    pub fn is_empty(&self) -> bool {
        self.placed.is_empty()
    }

    /// Visits the things whose bounds, in the frame of these tiles, pass `test`.
    pub fn find(&self, test: impl Fn(&Aabb) -> bool, mut visit: impl FnMut(T)) {
        self.any(&test, &mut |value| {
            visit(value);
            false
        });
    }

    fn any(&self, test: Test, stop: &mut dyn FnMut(T) -> bool) -> bool {
        self.placed.iter().any(|&(shift, tile)| {
            let mut search = |tree: &Tree<T>| tree.any(shift, test, stop);
            let groves = tile.groves.as_ref();
            search(&tile.tree)
                || groves.is_some_and(|groves| groves.any(shift, test, &mut |grove| search(&self.groves[grove].tree)))
        })
    }
}

impl<T: Copy> PlaceIndex<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Files a thing whose `bounds` are in the frame at `origin`.
    pub fn insert(&mut self, value: T, origin: WorldPos, bounds: Aabb) -> Slot {
        let center = snap(place(origin, bounds.center()), TILE_METRES);
        let bounds = bounds.translated(offset(origin, center)).loosened(1e-3);
        let id = self.by_center.get(&center).copied().unwrap_or_else(|| {
            let tile = Tile { center, tree: Arc::default(), groves: None, bounds, leaf_in_sector: None };
            *Arc::make_mut(&mut self.by_center).entry(center).or_insert(self.tiles.insert(tile).id)
        });
        let tile = &mut self.tiles[id];
        if tile.leaf_in_sector.is_none() || !tile.bounds.contains(&bounds) {
            let sector = snap(center, SECTOR_METRES);
            let tree = Arc::make_mut(self.sectors.entry(sector).or_default());
            tile.leaf_in_sector.inspect(|leaf| _ = tree.remove(*leaf));
            tile.bounds.merge(&bounds.loosened(TILE_SLACK));
            let in_sector = tile.bounds.translated(offset(center, sector)).loosened(TILE_SLACK);
            tile.leaf_in_sector = Some(tree.insert(id, in_sector));
        }
        self.len += 1;
        if tile.tree.len() == CROWD {
            return self.insert_in_grove(id, value, bounds);
        }
        Slot { home: id, in_grove: false, leaf: Arc::make_mut(&mut tile.tree).insert(value, bounds) as u16 }
    }

    fn insert_in_grove(&mut self, tile: Id, value: T, bounds: Aabb) -> Slot {
        let plot = (tile, (bounds.center() / GROVE_METRES).floor().as_ivec3().to_array());
        let open = self.open.range((plot, Id::MIN)..=(plot, Id::MAX)).next().map(|(_, id)| *id);
        let id = open.unwrap_or_else(|| {
            let id = self.groves.insert(Grove { plot, tree: Arc::default(), bounds, leaf_in_tile: None }).id;
            self.open.insert((plot, id));
            id
        });
        let grove = &mut self.groves[id];
        if grove.leaf_in_tile.is_none() || !grove.bounds.contains(&bounds) {
            let tree = Arc::make_mut(self.tiles[tile].groves.get_or_insert_default());
            grove.leaf_in_tile.inspect(|leaf| _ = tree.remove(*leaf));
            grove.bounds.merge(&bounds.loosened(GROVE_SLACK));
            grove.leaf_in_tile = Some(tree.insert(id, grove.bounds));
        }
        let leaf = Arc::make_mut(&mut grove.tree).insert(value, bounds) as u16;
        if grove.tree.len() == CROWD {
            self.open.remove(&(plot, id));
        }
        Slot { home: id, in_grove: true, leaf }
    }

    /// Returns the grove's tile.
    fn remove_from_grove(&mut self, id: Id, leaf: u32) -> Id {
        let grove = &mut self.groves[id];
        let plot = grove.plot;
        if grove.tree.len() == CROWD {
            self.open.insert((plot, id));
        }
        if Arc::make_mut(&mut grove.tree).remove(leaf) {
            self.open.remove(&(plot, id));
            let leaf = self.groves.remove(id).leaf_in_tile;
            self.tiles[plot.0].groves.take_if(|tree| leaf.is_some_and(|leaf| Arc::make_mut(tree).remove(leaf)));
        }
        plot.0
    }

    pub fn insert_point(&mut self, value: T, at: WorldPos) -> Slot {
        self.insert(value, at, Aabb::new(Vec3::ZERO, Vec3::ZERO))
    }

    pub fn remove(&mut self, slot: Slot) {
        self.len -= 1;
        let id = if slot.in_grove {
            self.remove_from_grove(slot.home, slot.leaf.into())
        } else {
            Arc::make_mut(&mut self.tiles[slot.home].tree).remove(slot.leaf.into());
            slot.home
        };
        if self.tiles[id].tree.len() == 0 && self.tiles[id].groves.is_none() {
            let tile = self.tiles.remove(id);
            Arc::make_mut(&mut self.by_center).remove(&tile.center);
            let sector = snap(tile.center, SECTOR_METRES);
            if self
                .sectors
                .get_mut(&sector)
                .map(Arc::make_mut)
                .zip(tile.leaf_in_sector)
                .is_some_and(|(tree, leaf)| tree.remove(leaf))
            {
                self.sectors.remove(&sector);
            }
        }
    }

    /// What is filed there, if anything.
    pub fn get(&self, slot: Slot) -> Option<T> {
        let tree = match slot.in_grove {
            true => self.groves.contains(slot.home).then(|| &self.groves[slot.home].tree)?,
            false => self.tiles.contains(slot.home).then(|| &self.tiles[slot.home].tree)?,
        };
        tree.bvh.leaf_node(slot.leaf.into()).map(|_| tree.values[slot.leaf as usize])
    }

    /// The tiles whose bounds, in the frame at `origin`, pass `test`.
    pub fn tiles(&self, origin: WorldPos, test: impl Fn(&Aabb) -> bool) -> Tiles<'_, T> {
        self.tiles_passing(origin, &test)
    }

    fn tiles_passing(&self, origin: WorldPos, test: Test) -> Tiles<'_, T> {
        let mut found = SmallVec::new();
        let mut consider = |id: Id| {
            let tile = &self.tiles[id];
            let shift = offset(tile.center, origin);
            if shift.abs().max_element() < WITHIN_SIGHT && test(&tile.bounds.translated(shift)) {
                found.push((shift, tile));
            }
        };
        if self.by_center.len() <= FEW {
            self.by_center.values().for_each(|id| consider(*id));
        } else {
            let [low, high] =
                [-1.0, 1.0].map(|side| snap(place(origin, Vec3::splat(side * WITHIN_SIGHT)), SECTOR_METRES));
            let both = |low: i128, high: i128| std::iter::once(low).chain((high != low).then_some(high));
            for (x, y) in both(low.x, high.x).flat_map(|x| both(low.y, high.y).map(move |y| (x, y))) {
                for sector in both(low.z, high.z).map(|z| WorldPos::new(x, y, z)) {
                    if let Some(tree) = self.sectors.get(&sector) {
                        tree.any(offset(sector, origin), test, &mut |id| {
                            consider(id);
                            false
                        });
                    }
                }
            }
        }
        Tiles { placed: found, groves: &self.groves }
    }

    /// Visits the things whose bounds, in the frame at `origin`, pass `test`. A box that holds one that passes must pass.
    pub fn find(&self, origin: WorldPos, test: impl Fn(&Aabb) -> bool, visit: impl FnMut(T)) {
        if !self.is_empty() {
            self.tiles(origin, &test).find(test, visit);
        }
    }

    /// As [`Self::find`], until `visit` gives an answer.
    pub fn find_map<R>(
        &self,
        origin: WorldPos,
        test: impl Fn(&Aabb) -> bool,
        mut visit: impl FnMut(T) -> Option<R>,
    ) -> Option<R> {
        let mut answer = None;
        self.tiles(origin, &test).any(&test, &mut |value| {
            answer = visit(value);
            answer.is_some()
        });
        answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::backend::space::{distance, within};

    #[test]
    fn it_finds_what_a_search_of_everything_finds_across_tiles_and_sectors() {
        let border = (SECTOR_METRES / 2) as f64;
        let sites = [0.0, border, -border, 1e15].into_iter();
        let points: Vec<WorldPos> = sites
            .flat_map(|site| (-20..20).map(move |step| site + f64::from(step) * 301.0))
            .map(|along| WorldPos::from_meters(along, 0.0, -along))
            .collect();
        let mut index = PlaceIndex::default();
        let slots: Vec<Slot> = points.iter().enumerate().map(|(n, at)| index.insert_point(n, *at)).collect();
        slots.iter().step_by(3).for_each(|slot| index.remove(*slot));
        for center in &points {
            let mut found = Vec::new();
            index.find(*center, |bounds| within(bounds, 1000.0), |n| found.push(n));
            found.sort_unstable();
            let expected = (0..points.len()).filter(|n| n % 3 != 0 && distance(points[*n], *center) < 1000.0);
            assert_eq!(found, expected.collect::<Vec<_>>());
        }
    }

    #[test]
    fn a_crowded_tile_and_its_copy_each_find_their_own_and_empty_without_a_trace() {
        let points =
            Vec::from_iter((0..3000).map(|n| WorldPos::from_meters(f64::from(n * 7 % 100), 0.0, f64::from(n % 31))));
        let mut index = PlaceIndex::default();
        let slots: Vec<Slot> = points.iter().enumerate().map(|(n, at)| index.insert_point(n, *at)).collect();
        let copy = index.clone();
        slots.iter().step_by(2).for_each(|slot| index.remove(*slot));
        for (center, (index, step)) in points.iter().step_by(97).flat_map(|at| [(at, (&index, 2)), (at, (&copy, 1))]) {
            let mut found = Vec::new();
            index.find(*center, |bounds| within(bounds, 9.5), |n| found.push(n));
            found.sort_unstable();
            let expected = (step - 1..points.len()).step_by(step).filter(|n| distance(points[*n], *center) < 9.5);
            assert_eq!(found, expected.collect::<Vec<_>>());
        }
        slots.iter().skip(1).step_by(2).for_each(|slot| index.remove(*slot));
        assert_eq!([index.tiles.len(), index.groves.len(), index.open.len(), index.sectors.len()], [0; 4]);
    }
}

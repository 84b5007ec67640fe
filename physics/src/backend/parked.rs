//! Parked bodies: sleeping bodies that are out of Rapier, filed by place.
//!
//! Rapier walks all its contact pairs, and all its tree, whenever something is added, removed or slides on voxels. A
//! sleeper costs nothing only if Rapier does not have it. Parked bodies are in no zone, so origin shifts pass them by.

use std::collections::BTreeMap;

use esker_voxel::WorldPos;
use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::partitioning::Bvh;
use smallvec::SmallVec;

use super::life::DetachedBody;
use super::migration::sticks_out;
use super::search::{WITHIN_SIGHT, pose_of};
use super::space::snap;
use super::{offset, place};
use crate::api::touch::Contact;
use crate::arena::Id;

/// Each tile has its own tree and frame, so that `f32` bounds stay exact anywhere in the world.
const TILE_METRES: i128 = 1024;

#[derive(Clone)]
pub(super) struct Parked {
    pub detached: DetachedBody,
    /// Its contacts, as they were when it was parked.
    pub contacts: Vec<Contact>,
}

impl Parked {
    fn tile(&self) -> WorldPos {
        snap(place(self.detached.origin, self.detached.body.translation()), TILE_METRES)
    }
}

#[derive(Clone, Default)]
struct Tile {
    tree: Bvh,
    /// The body at each leaf.
    ids: Vec<Id>,
    free: Vec<u32>,
}

#[derive(Clone, Default)]
pub(super) struct ParkedBodies {
    tiles: BTreeMap<WorldPos, Tile>,
    colliders: usize,
}

/// The tiles around one frame.
pub(super) struct ParkedView<'a>(SmallVec<[(Vec3, &'a Tile); 8]>);

impl ParkedView<'_> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Visits the bodies whose bounds, in the view's frame, pass `test`.
    pub fn find(&self, test: impl Fn(&Aabb) -> bool, mut visit: impl FnMut(Id)) {
        for (shift, tile) in &self.0 {
            tile.tree
                .leaves(|node| test(&node.aabb().translated(*shift)))
                .for_each(|leaf| visit(tile.ids[leaf as usize]));
        }
    }
}

impl ParkedBodies {
    pub fn len(&self) -> usize {
        self.tiles.values().map(|tile| tile.ids.len() - tile.free.len()).sum()
    }

    pub fn collider_count(&self) -> usize {
        self.colliders
    }

    /// Whether the body is filed at this leaf.
    pub fn holds(&self, parked: &Parked, leaf: u32, id: Id) -> bool {
        self.tiles
            .get(&parked.tile())
            .is_some_and(|tile| tile.tree.leaf_node(leaf).is_some() && tile.ids[leaf as usize] == id)
    }

    /// Returns its leaf.
    pub(super) fn insert(&mut self, id: Id, parked: &Parked) -> u32 {
        let DetachedBody { origin, body, colliders } = &parked.detached;
        let mut bounds = Aabb::new_invalid();
        colliders
            .iter()
            .for_each(|collider| bounds.merge(&collider.shape().compute_aabb(&pose_of(collider, Some(body)))));
        let center = parked.tile();
        let tile = self.tiles.entry(center).or_default();
        let leaf = tile.free.pop().unwrap_or_else(|| {
            tile.ids.push(id);
            tile.ids.len() as u32 - 1
        });
        tile.ids[leaf as usize] = id;
        tile.tree.insert(bounds.translated(offset(*origin, center)).loosened(1e-3), leaf);
        self.colliders += colliders.len();
        leaf
    }

    pub(super) fn remove(&mut self, parked: &Parked, leaf: u32) {
        let center = parked.tile();
        let tile = self.tiles.get_mut(&center).expect("a tile outlives its bodies");
        tile.tree.remove(leaf);
        tile.free.push(leaf);
        self.colliders -= parked.detached.colliders.len();
        if tile.free.len() == tile.ids.len() {
            self.tiles.remove(&center);
        }
    }

    pub(super) fn view(&self, origin: WorldPos) -> ParkedView<'_> {
        let tiles = self.tiles.iter().map(|(center, tile)| (offset(*center, origin), tile));
        ParkedView(tiles.filter(|(shift, _)| shift.abs().max_element() < WITHIN_SIGHT).collect())
    }

    /// Visits the bodies that are not wholly within `range` of one of the anchors.
    pub(super) fn beyond(
        &self,
        anchors: impl Iterator<Item = WorldPos> + Clone,
        range: f32,
        mut visit: impl FnMut(Id),
    ) {
        for (center, tile) in &self.tiles {
            let local = anchors.clone().map(|anchor| offset(anchor, *center));
            let near: Vec<Vec3> = local.filter(|anchor| anchor.length() < range + TILE_METRES as f32).collect();
            tile.tree
                .leaves(|node| sticks_out(&node.aabb(), &near, range))
                .for_each(|leaf| visit(tile.ids[leaf as usize]));
        }
    }
}

//! Decides which entities have bodies and which are frozen.
//!
//! A body in range of an anchor is live. So is whatever may rest on, or carry, a live body that can move, and any body
//! that can move and is jointed to one. Such an outlier names the body in range that keeps it, and is looked at again
//! whenever that one is.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use esker_ecs::prelude::*;
use esker_voxel::WorldPos;
use parry3d::bounding_volume::{Aabb, BoundingVolume};

use super::bodies::own_body;
use super::changes::{DirtyFlags, merge};
use super::{Tick, describe, frozen};
use crate::api::body::{PhysicsBody, PhysicsBodyType};
use crate::api::handles::{ColliderHandle, RigidBodyHandle};
use crate::api::status::{Buried, Frozen, Held, Sleeping, UncheckedSupport};
use crate::backend::{BodyDesc, GROUP_SPAN, NEIGHBOUR_GAP, distance};

#[derive(Default)]
struct Pass {
    list: Vec<(Entity, DirtyFlags)>,
    /// Those that this pass has added to the list.
    added: BTreeSet<Entity>,
    /// For bodies out of range whose group has been searched: the body in range that keeps them.
    keepers: BTreeMap<Entity, Option<Entity>>,
    /// Live bodies that are new where they are, and may have frozen neighbours.
    arrivals: Vec<Entity>,
}

/// Where a body is, and the bounds from there within which its neighbours are.
#[derive(Clone, Copy)]
struct Extent {
    at: WorldPos,
    surroundings: Option<Aabb>,
    movable: bool,
}

/// Takes the handles from each entity that should not have them, and freezes or thaws it.
pub(super) fn sort_out(tick: &mut Tick) {
    let mut pass = Pass { list: std::mem::take(&mut tick.memory.pending.bodies), ..Pass::default() };
    let mut next = 0;
    while let Some(&(entity, dirty)) = pass.list.get(next) {
        next += 1;
        tick.memory.joints.note_body(entity, &mut tick.memory.pending.joints);
        tick.memory.outliers.members(entity).for_each(|outlier| pass.add(outlier));
        pass.examine(tick, entity, dirty);
    }
    pass.thaw_neighbours(tick);
    if !pass.added.is_empty() {
        merge(&mut pass.list);
    }
    tick.examined += pass.list.len();
    pass.list.retain(|(entity, _)| {
        tick.world.get::<PhysicsBody>(*entity).is_some() && tick.world.get::<Frozen>(*entity).is_none()
    });
    tick.memory.pending.bodies = pass.list;
}

impl Pass {
    fn add(&mut self, entity: Entity) {
        self.list.extend(self.added.insert(entity).then_some((entity, DirtyFlags::empty())));
    }

    fn examine(&mut self, tick: &mut Tick, entity: Entity, dirty: DirtyFlags) {
        let own = own_body(tick.world, tick.backend, entity);
        if tick.world.get::<WorldPos>(entity).is_none() || !describe::asks_for_body(tick.world, entity) {
            return forget(tick, entity);
        }
        let was_frozen = own.is_none() && tick.backend.frozen().get(entity).is_some();
        if was_frozen && !dirty.is_empty() {
            frozen::file(tick, entity, None, dirty);
        }
        let had_body = own.is_some() || !was_frozen && tick.world.get::<ColliderHandle>(entity).is_some();
        let mut keeper = None;
        if !in_range(tick, entity, had_body) {
            keeper = self.keeper(tick, entity, dirty);
            if keeper.is_none() {
                return freeze(tick, entity, dirty, was_frozen);
            }
        }
        keep(tick, entity, keeper);
        if own.is_none() {
            drop_handles(tick, entity);
        }
        if own.is_none() || dirty.intersects(DirtyFlags::PLACE) {
            self.arrivals.push(entity);
        }
    }

    /// The body in range that keeps this one live, if there is one.
    fn keeper(&mut self, tick: &Tick, entity: Entity, dirty: DirtyFlags) -> Option<Entity> {
        if let Some(known) = self.keepers.get(&entity).filter(|_| !dirty.intersects(DirtyFlags::PLACE)) {
            return *known;
        }
        let extent = extent(tick, entity)?;
        if extent.movable {
            return self.search_group(tick, entity, extent);
        }
        // A static body does not join the groups that touch it into one.
        live_neighbours(tick, entity, extent).into_iter().find_map(|other| match in_range(tick, other, true) {
            true => Some(other),
            false => self.keeper(tick, other, DirtyFlags::empty()),
        })
    }

    fn search_group(&mut self, tick: &Tick, start: Entity, from: Extent) -> Option<Entity> {
        let (mut seen, mut open) = (BTreeSet::from([start]), VecDeque::from([(start, from)]));
        let mut keeper = None;
        while let Some((member, around)) = open.pop_front().filter(|_| keeper.is_none()) {
            for other in live_neighbours(tick, member, around) {
                let Some(extent) = extent(tick, other).filter(|extent| distance(extent.at, from.at) <= GROUP_SPAN)
                else {
                    continue;
                };
                if in_range(tick, other, true) {
                    keeper = keeper.or(Some(other));
                } else if seen.insert(other) {
                    keeper = keeper.or(self.keepers.get(&other).copied().flatten());
                    open.push_back((other, extent));
                }
            }
        }
        for member in seen {
            self.keepers.insert(member, keeper);
            if member != start {
                self.add(member);
            }
        }
        keeper
    }

    fn thaw_neighbours(&mut self, tick: &mut Tick) {
        let met = std::mem::take(&mut tick.memory.pending.met_frozen);
        if tick.backend.frozen().is_empty() {
            return;
        }
        met.into_iter().for_each(|[live, other]| self.thaw_beside(tick, live, other));
        let joints = tick.memory.pending.joints.iter().filter(|(_, written)| *written);
        self.arrivals.extend(joints.filter_map(|(joint, _)| tick.memory.joints.ends(*joint)).flatten());
        while let Some(live) = self.arrivals.pop() {
            frozen_neighbours(tick, live).into_iter().for_each(|other| self.thaw_beside(tick, live, other));
        }
    }

    fn thaw_beside(&mut self, tick: &mut Tick, live: Entity, other: Entity) {
        let keeper = tick.memory.outliers.get(live).unwrap_or(live);
        let ends = position(tick, keeper).zip(position(tick, other));
        let is_frozen = |entity| tick.world.get::<Frozen>(entity).is_some();
        // An entity that was refused a body is not frozen when the anchors leave it.
        let is_kept = || ends.is_some_and(|(a, b)| distance(a, b) <= GROUP_SPAN) && in_range(tick, keeper, true);
        if is_frozen(other) && !is_frozen(live) && is_kept() {
            keep(tick, other, Some(keeper));
            tick.memory.joints.note_body(other, &mut tick.memory.pending.joints);
            self.add(other);
            self.arrivals.push(other);
        }
    }
}

/// Where the entity is, or stays if its position is refused.
fn position(tick: &Tick, entity: Entity) -> Option<WorldPos> {
    let last = || own_body(tick.world, tick.backend, entity).map(|id| tick.backend.position(id));
    describe::position(tick.world, entity).ok().or_else(last)
}

/// An entity with no usable position counts as in range, where it is refused.
fn in_range(tick: &Tick, entity: Entity, had_body: bool) -> bool {
    let mut margin = describe::activation_margin(tick.world, entity);
    // A size that is refused does not bring the body any nearer.
    if margin > 0.0
        && let Some((_, last)) = frozen::last_good(tick.world, tick.backend, entity)
        && let smaller = last.desc.components().activation_margin()
        && smaller < margin
        && describe::desc(tick.world, entity).is_err()
    {
        margin = smaller;
    }
    position(tick, entity).is_none_or(|at| tick.backend.coverage().body_zone(at, margin, had_body).is_some())
}

fn extent(tick: &Tick, entity: Entity) -> Option<Extent> {
    let at = position(tick, entity)?;
    let written = describe::components(tick.world, entity)?;
    let last = frozen::last_good(tick.world, tick.backend, entity);
    let rotation = describe::rotation(tick.world, entity).ok().or(last.as_ref().map(|last| last.0.rotation))?;
    let of = |desc: &BodyDesc| Extent {
        at,
        surroundings: desc.solid_bounds(rotation).map(|bounds| bounds.loosened(NEIGHBOUR_GAP)),
        movable: !desc.is_static(),
    };
    match last.as_ref().map(|last| &last.1.desc) {
        Some(last) if last.components() == written => Some(of(last)),
        last => BodyDesc::new(written).ok().as_ref().or(last).map(of),
    }
}

/// The live bodies that can move, and that touch this one or, if it can move too, are jointed to it.
fn live_neighbours(tick: &Tick, entity: Entity, extent: Extent) -> Vec<Entity> {
    let (backend, mut found) = (&*tick.backend, Vec::new());
    if let Some(region) = extent.surroundings {
        backend.find_in(extent.at, &region, |part| {
            let touches = !part.is_terrain() && !part.is_sensor() && part.bounds().intersects(&region);
            // One that the user has just moved away is still where it was, as far as a search can tell.
            let stayed = |at| distance(at, backend.position(part.id)) <= f64::from(backend.top_travel());
            found.extend((touches && position(tick, part.owner()).is_some_and(stayed)).then_some(part.owner()));
        });
    }
    found.extend(tick.memory.joints.partners(entity).filter(|_| extent.movable));
    found.sort_unstable();
    found.dedup();
    found.retain(|other| {
        *other != entity && own_body(tick.world, backend, *other).is_some_and(|id| !backend.recipe(id).desc.is_static())
    });
    found
}

/// The frozen bodies that touch a live one which can move, and those jointed to it that can move too.
fn frozen_neighbours(tick: &Tick, live: Entity) -> Vec<Entity> {
    let (frozen, mut found) = (tick.backend.frozen(), Vec::new());
    let Some((at, body)) = position(tick, live).zip(describe::components(tick.world, live)) else { return found };
    if body.body.body_type == PhysicsBodyType::Static {
        return found;
    }
    // Its reach rules most bodies out, without the cost of their shapes.
    let around = Aabb::from_half_extents(glam::Vec3::ZERO, glam::Vec3::splat(body.moving_reach() + NEIGHBOUR_GAP));
    let mut near = Vec::new();
    frozen.find(
        at,
        |bounds| bounds.intersects(&around),
        |other, body| near.extend(body.solid_bounds(at).zip(Some(other))),
    );
    if let Some(region) = (!near.is_empty()).then(|| extent(tick, live)?.surroundings).flatten() {
        found.extend(near.iter().filter(|(bounds, _)| bounds.intersects(&region)).map(|(_, other)| *other));
    }
    let can_move = |other: &Entity| {
        frozen.get(*other).and_then(|body| body.recipe.as_ref()).is_some_and(|recipe| !recipe.desc.is_static())
    };
    found.extend(tick.memory.joints.partners(live).filter(can_move));
    found.sort_unstable();
    found
}

/// Lets the entity have a body: in range, or for the sake of `keeper`.
fn keep(tick: &mut Tick, entity: Entity, keeper: Option<Entity>) {
    tick.remove::<Frozen>(entity);
    tick.memory.outliers.set(entity, keeper);
    // A keeper that is awake can move away unnoticed.
    if keeper.is_some_and(|keeper| tick.world.get::<Sleeping>(keeper).is_none()) {
        tick.revisit.push(entity);
    }
}

fn freeze(tick: &mut Tick, entity: Entity, dirty: DirtyFlags, was_frozen: bool) {
    let own = own_body(tick.world, tick.backend, entity);
    if !was_frozen {
        frozen::file(tick, entity, own, dirty);
    }
    if let Some(id) = own.filter(|_| !dirty.contains(DirtyFlags::POSITION)) {
        tick.backend.prepare_freeze(id);
    }
    tick.memory.outliers.set(entity, None);
    drop_handles(tick, entity);
    tick.put(entity, Frozen);
}

/// The entity is gone, or no longer asks for a body.
fn forget(tick: &mut Tick, entity: Entity) {
    tick.memory.outliers.set(entity, None);
    tick.memory.refused.remove(&entity);
    tick.remove::<UncheckedSupport>(entity);
    if drop_handles(tick, entity) | tick.remove::<Frozen>(entity) {
        tick.remove::<Sleeping>(entity);
    }
}

/// Returns whether it had any.
fn drop_handles(tick: &mut Tick, entity: Entity) -> bool {
    tick.remove::<Held>(entity);
    tick.remove::<Buried>(entity);
    tick.remove::<RigidBodyHandle>(entity) | tick.remove::<ColliderHandle>(entity)
}

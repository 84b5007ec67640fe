//! One Rapier world, with the origin that it measures from.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Mutex, PoisonError};

use esker_ecs::prelude::Entity;
use esker_voxel::WorldPos;
use glam::Vec3;
use parry3d::bounding_volume::Aabb;
use parry3d::math::Pose;
use parry3d::partitioning::Bvh;
use rapier3d::prelude::*;

use super::life::DetachedBody;
use super::pipeline::Pipeline;
use crate::arena::Id;
use crate::geometry::{Dispatcher, GridCollider};
use crate::scratch::recycle;

/// With more moving bodies than this, the broad phase's tree needs Rapier's optimizer, which runs as a task of its own.
const NEEDS_OPTIMIZER: usize = 32;
/// Testing this many bodies takes less time than a search through the chunks at the rim of an anchor's range.
const FEW_BODIES: usize = 512;
/// With more colliders than this, a zone takes too long to copy for the sake of the cache.
const WORTH_PACKING: usize = 512;
/// A proxy is checked for being needed after this many steps.
const PROXY_LIFE: u64 = 128;
/// Proxies are dropped once in this many steps, as each removal makes Rapier refit its whole tree.
const PROXY_BATCH: u64 = 32;

/// Zones are numbered in order of creation, and no number is used twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ZoneId(pub u32);

/// The `user_data` of everything in Rapier: its object and its owner.
pub(super) fn tag(id: Id, owner: Entity) -> u128 {
    u128::from(id.0) << 64 | u128::from(owner.to_bits())
}

pub(super) fn id_in(tag: u128) -> Id {
    Id((tag >> 64) as u32)
}

pub(super) fn owner_in(tag: u128) -> Entity {
    Entity::from_bits(tag as u64)
}

/// Two objects that Rapier says began or ceased to touch, and whether one began to overlap a sensor.
pub(super) type Report = (Id, Id, bool);

#[derive(Clone)]
pub(super) struct Zone {
    pub origin: WorldPos,
    pub bodies: RigidBodySet,
    pub colliders: ColliderSet,
    pub joints: ImpulseJointSet,
    pub narrow_phase: NarrowPhase,
    pub(super) activity: IslandManager,
    broad_phase: BroadPhaseBvh,
    optimized: bool,
    ccd: CCDSolver,
    multibodies: MultibodyJointSet,
    soft_bodies: SoftBodySet,
    pipeline: Pipeline,
    quarantined: Vec<RigidBodyHandle>,
    /// Whether anything was put in, taken out or written since the last step.
    pub(super) disturbed: bool,
    /// Bodies put in since the last step, which Rapier does not yet count as awake.
    newcomers: Vec<RigidBodyHandle>,
    /// Colliders put in or moved since the last step, which the broad phase does not yet know of.
    unlisted: Vec<ColliderHandle>,
    /// Whether a body was told to sleep since the last step.
    forced_sleep: bool,
    /// Whether a character has ever been in it.
    pub has_characters: bool,
    proxies: BTreeMap<Id, RigidBodyHandle>,
    /// Each proxy, with the step at which to check that it is still needed.
    proxy_reviews: VecDeque<(u64, Id, RigidBodyHandle)>,
    steps: u64,
    /// Once it is abandoned, how many objects have yet to leave. They are copied out, and Rapier is not told.
    lingering: Option<usize>,
    /// The most bodies that it has held.
    peak: usize,
    /// The bodies that were awake when this tick's step began, until its results are written back.
    pub awake_before: Vec<RigidBodyHandle>,
    /// Their poses then, if that step was asked to keep them.
    pub poses_before: Vec<Pose>,
    pub(super) reports: Vec<Report>,
}

impl Zone {
    pub(super) fn new(origin: WorldPos) -> Self {
        Self {
            origin,
            bodies: RigidBodySet::new(),
            colliders: ColliderSet::new(),
            joints: ImpulseJointSet::new(),
            narrow_phase: NarrowPhase::with_query_dispatcher(Dispatcher),
            activity: IslandManager::new(),
            broad_phase: BroadPhaseBvh::with_optimization_strategy(BvhOptimizationStrategy::None),
            optimized: false,
            ccd: CCDSolver::new(),
            multibodies: MultibodyJointSet::new(),
            soft_bodies: SoftBodySet::default(),
            pipeline: Pipeline::default(),
            quarantined: Vec::new(),
            disturbed: false,
            newcomers: Vec::new(),
            unlisted: Vec::new(),
            forced_sleep: false,
            has_characters: false,
            proxies: BTreeMap::new(),
            proxy_reviews: VecDeque::new(),
            steps: 0,
            lingering: None,
            peak: 0,
            awake_before: Vec::new(),
            poses_before: Vec::new(),
            reports: Vec::new(),
        }
    }

    /// Rapier's arenas never shrink, and parts of each step walk them whole. A mostly empty world is replaced.
    pub(super) fn is_bloated(&self) -> bool {
        self.peak > 2048 && self.peak > 4 * self.colliders.len()
    }

    /// Whether it is small, and has just been through the first steps, in which Rapier makes its lists.
    pub(super) fn is_due_for_packing(&self) -> bool {
        self.steps == 2 && !self.optimized && self.colliders.len() <= WORTH_PACKING
    }

    pub(super) fn abandon(&mut self) {
        let chunks = self.colliders.iter().filter(|(_, collider)| collider.parent().is_none()).count();
        self.lingering = Some(self.movable_count() + chunks);
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.lingering.is_some()
    }

    /// Whether an abandoned zone still has objects.
    pub(super) fn has_residents(&self) -> bool {
        self.lingering != Some(0)
    }

    /// Notes that an object leaves. Returns whether the zone is abandoned, so that Rapier need not be told.
    fn leaves_unseen(&mut self) -> bool {
        self.lingering.as_mut().map(|left| *left -= 1).is_some()
    }

    /// Whether a step is sure not to wait for a task that it spawned.
    pub(super) fn never_spawns(&self) -> bool {
        !self.optimized
    }

    /// Whether a step has too little to do for Rapier to share any of it out.
    pub(super) fn is_trivial(&self) -> bool {
        self.awake_count() <= 1 && self.unlisted.is_empty() && self.proxies.len() <= 1
    }

    /// Round all that the broad phase lists.
    pub(super) fn bounds(&self) -> Option<Aabb> {
        Some(self.tree()).filter(|tree| !tree.is_empty()).map(Bvh::root_aabb)
    }

    /// The colliders whose bounds in the broad phase pass `test`, each with its body. Proxies are left out.
    pub(super) fn find(&self, test: impl Fn(&Aabb) -> bool) -> impl Iterator<Item = (&Collider, Option<&RigidBody>)> {
        let leaves = self.tree().leaves(move |node| test(&node.aabb()));
        let colliders = leaves.filter_map(|leaf| self.colliders.get_unknown_gen(leaf));
        let with_bodies = colliders.map(|(collider, _)| (collider, collider.parent().map(|body| &self.bodies[body])));
        with_bodies.filter(|(_, body)| !body.is_some_and(RigidBody::is_fixed))
    }

    /// The bodies that [`Self::find`] gives, once for each collider.
    pub(super) fn movable_bodies(&self, test: impl Fn(&Aabb) -> bool) -> impl Iterator<Item = &RigidBody> {
        self.find(test).filter_map(|(_, body)| body)
    }

    /// The same in another order, for a `test` that many chunks pass. A few bodies are sooner asked one by one.
    pub(super) fn movable_bodies_among_chunks(&self, test: impl Fn(&Aabb) -> bool) -> Vec<&RigidBody> {
        if self.peak > FEW_BODIES || 2 * self.peak > self.colliders.len() {
            return self.movable_bodies(test).collect();
        }
        let tree = self.tree();
        let passes = |it: &ColliderHandle| tree.leaf_node(it.into_raw_parts().0).is_some_and(|leaf| test(&leaf.aabb()));
        let bodies = self.bodies.iter().map(|(_, body)| body);
        bodies.filter(|body| !body.is_fixed() && body.colliders().iter().any(passes)).collect()
    }

    pub(super) fn movable_count(&self) -> usize {
        self.bodies.len() - self.proxies.len()
    }

    pub(super) fn sleeper_count(&self) -> usize {
        self.movable_count().saturating_sub(self.awake_count())
    }

    pub(super) fn sleepers(&self) -> impl Iterator<Item = Id> {
        let asleep = self.bodies.iter().filter(|(_, body)| !body.is_fixed() && body.is_sleeping());
        asleep.map(|(_, body)| id_in(body.user_data))
    }

    pub(super) fn proxy(&self, id: Id) -> Option<RigidBodyHandle> {
        self.proxies.get(&id).copied()
    }

    /// The bodies that it has proxies of.
    pub(super) fn proxied(&self) -> impl Iterator<Item = Id> {
        self.proxies.keys().copied()
    }

    pub(super) fn insert_proxy(&mut self, id: Id, copy: DetachedBody) -> RigidBodyHandle {
        let proxy = self.insert_body(copy);
        self.proxies.insert(id, proxy);
        self.review_proxy_later(id);
        proxy
    }

    pub(super) fn remove_proxy(&mut self, id: Id) {
        self.proxies.remove(&id).into_iter().for_each(|proxy| self.discard_body(proxy));
    }

    pub(super) fn review_proxy_later(&mut self, id: Id) {
        self.proxy_reviews.push_back((self.steps + PROXY_LIFE, id, self.proxies[&id]));
    }

    pub(super) fn take_proxies_due(&mut self, mut visit: impl FnMut(Id)) {
        let now = self.steps - self.steps % PROXY_BATCH;
        while let Some((_, id, proxy)) = self.proxy_reviews.pop_front_if(|(due, ..)| *due <= now) {
            if self.proxy(id) == Some(proxy) {
                visit(id);
            }
        }
    }

    /// Turns the tree's optimizer on or off to suit the number of bodies. That takes a new broad phase.
    pub(super) fn fit_broad_phase(&mut self, params: &IntegrationParameters) {
        let optimized = self.movable_count() > if self.optimized { NEEDS_OPTIMIZER / 4 } else { NEEDS_OPTIMIZER };
        if std::mem::replace(&mut self.optimized, optimized) == optimized {
            return;
        }
        let strategy =
            if optimized { BvhOptimizationStrategy::SubtreeOptimizer } else { BvhOptimizationStrategy::None };
        let mut fresh = BroadPhaseBvh::with_optimization_strategy(strategy);
        // With the old bounds it finds every old pair again, and so can end it later.
        for (handle, _) in self.colliders.iter() {
            if let Some(leaf) = self.tree().leaf_node(handle.into_raw_parts().0) {
                fresh.set_aabb(params, handle, leaf.aabb());
            }
        }
        self.broad_phase = fresh;
    }

    pub(super) fn tree(&self) -> &Bvh {
        self.broad_phase.as_query_pipeline(&Dispatcher, &self.bodies, &self.colliders, QueryFilter::default()).bvh
    }

    pub(super) fn chunk_shape(&self, collider: ColliderHandle) -> &GridCollider {
        GridCollider::of(self.colliders[collider].shape()).expect("a chunk's collider has a chunk's shape")
    }

    /// The bodies that the next step will simulate, as far as is known before it.
    pub fn awake(&self) -> impl Iterator<Item = RigidBodyHandle> {
        let newcomers = self.newcomers.iter().copied().filter(|body| self.bodies.contains(*body));
        self.activity.active_bodies().chain(newcomers)
    }

    pub fn awake_count(&self) -> usize {
        self.activity.num_active_bodies() + self.newcomers.len()
    }

    /// Bodies that Rapier disabled in the last step, because their motion stopped being finite.
    pub fn quarantined(&self) -> &[RigidBodyHandle] {
        &self.quarantined
    }

    pub(super) fn insert_body(&mut self, DetachedBody { body, colliders, .. }: DetachedBody) -> RigidBodyHandle {
        let moves = !body.is_fixed();
        let handle = self.bodies.insert(body);
        for collider in colliders {
            self.unlisted.push(self.colliders.insert_with_parent(collider, handle, &mut self.bodies));
        }
        // An impulse in this same tick needs the mass.
        self.bodies[handle].recompute_mass_properties_from_colliders(&self.colliders);
        self.newcomers.extend(moves.then_some(handle));
        self.peak = self.peak.max(self.bodies.len());
        handle
    }

    /// As [`Self::remove_body`], and drops it.
    pub(super) fn discard_body(&mut self, handle: RigidBodyHandle) {
        if !self.leaves_unseen() {
            let Self { activity, colliders, joints, multibodies, soft_bodies, .. } = self;
            self.bodies.remove(handle, activity, colliders, joints, multibodies, soft_bodies, true);
        }
    }

    pub(super) fn copy_body(&self, handle: RigidBodyHandle) -> DetachedBody {
        let body = self.bodies[handle].clone();
        let colliders = body.colliders().iter().map(|collider| self.colliders[*collider].clone()).collect();
        DetachedBody { origin: self.origin, body, colliders }
    }

    pub(super) fn remove_body(&mut self, handle: RigidBodyHandle) -> DetachedBody {
        if self.leaves_unseen() {
            return self.copy_body(handle);
        }
        let attached = self.bodies[handle].colliders().to_vec();
        let colliders = attached.into_iter().map(|collider| self.remove_collider(collider)).collect();
        let Self { activity, colliders: set, joints, multibodies, soft_bodies, .. } = self;
        let body = self.bodies.remove(handle, activity, set, joints, multibodies, soft_bodies, true);
        DetachedBody { origin: self.origin, body: body.expect("a body is taken out once"), colliders }
    }

    pub(super) fn insert_collider(&mut self, collider: Collider) -> ColliderHandle {
        let handle = self.colliders.insert(collider);
        self.unlisted.push(handle);
        handle
    }

    pub(super) fn remove_collider(&mut self, handle: ColliderHandle) -> Collider {
        if self.leaves_unseen() {
            return self.colliders[handle].clone();
        }
        let collider =
            self.colliders.remove(handle, &mut self.activity, &mut self.bodies, &mut self.soft_bodies, false);
        collider.expect("a collider is taken out once")
    }

    /// Gives a body's colliders the shapes and the masses of these. Its contacts keep their impulses.
    pub(super) fn reshape(&mut self, handle: RigidBodyHandle, like: &[Collider]) {
        for (own, new) in self.bodies[handle].colliders().iter().zip(like) {
            self.colliders[*own].set_shape(new.shared_shape().clone());
            self.colliders[*own].set_mass_properties(new.mass_properties());
            self.unlisted.push(*own);
        }
        self.bodies[handle].recompute_mass_properties_from_colliders(&self.colliders);
    }

    pub(super) fn teleport(&mut self, handle: RigidBodyHandle, pose: Pose) {
        self.bodies[handle].set_position(pose, true);
        self.unlisted.extend(self.bodies[handle].colliders());
    }

    pub(super) fn force_sleep(&mut self, handle: RigidBodyHandle) {
        if !self.bodies[handle].is_fixed() {
            self.bodies[handle].sleep();
            self.forced_sleep = true;
        }
    }

    /// Makes new and moved colliders findable before the step, which would otherwise be the first to list them.
    /// Returns whether there were any.
    pub(super) fn list_colliders(&mut self, params: &IntegrationParameters) -> bool {
        let any = !self.unlisted.is_empty();
        for handle in self.unlisted.drain(..) {
            if let Some(collider) = self.colliders.get(handle) {
                let pose = super::search::pose_of(collider, collider.parent().map(|parent| &self.bodies[parent]));
                self.broad_phase.set_aabb(params, handle, collider.shape().compute_aabb(&pose));
            }
        }
        any
    }

    /// Notes which bodies are awake, for the step's results to be compared with.
    pub(super) fn note_awake(&mut self, keep_poses: bool) {
        let mut awake = std::mem::take(&mut self.awake_before);
        awake.clear();
        awake.extend(self.awake());
        self.poses_before.clear();
        if keep_poses {
            self.poses_before.extend(awake.iter().map(|handle| *self.bodies[*handle].position()));
        }
        self.awake_before = awake;
    }

    pub(super) fn step(&mut self, gravity: Vec3, params: &IntegrationParameters, hooks: &dyn PhysicsHooks) {
        if self.steps == 0 {
            // Rapier numbers its piles afresh half-way through its first step in which time passes, and panics if a body
            // has left since it first numbered them. So that step is taken in an empty world.
            let mut empty = Self::new(self.origin);
            empty.run_pipeline(gravity, &IntegrationParameters::default(), &());
            self.activity = empty.activity;
        }
        self.run_pipeline(gravity, params, hooks);
        // A step in which no time passes can return while its optimizer still has the tree. The next takes it back.
        if params.dt == 0.0 && self.tree().is_empty() {
            self.run_pipeline(gravity, params, hooks);
        }
        if params.dt > 0.0 && std::mem::take(&mut self.forced_sleep) {
            // Rapier goes on simulating a body that was told to sleep while its pile moves, yet calls it asleep.
            let refused: Vec<_> =
                self.activity.active_bodies().filter(|body| self.bodies[*body].is_sleeping()).collect();
            refused.into_iter().for_each(|body| self.bodies[body].wake_up(true));
        }
        recycle(&mut self.newcomers);
        recycle(&mut self.unlisted);
        self.disturbed = false;
        self.steps += 1;
    }

    fn run_pipeline(&mut self, gravity: Vec3, params: &IntegrationParameters, hooks: &dyn PhysicsHooks) {
        // Grids group their own contacts, and Rapier's clustering panics on a pair that has no workspace.
        let params = &IntegrationParameters { contact_clustering: false, ..*params };
        let reports = Reports(Mutex::new(std::mem::take(&mut self.reports)));
        self.pipeline.lend(self.optimized || !self.joints.is_empty(), |pipeline| {
            pipeline.step(
                gravity,
                params,
                &mut self.activity,
                &mut self.broad_phase,
                &mut self.narrow_phase,
                &mut self.bodies,
                &mut self.colliders,
                &mut self.joints,
                &mut self.multibodies,
                &mut self.soft_bodies,
                &mut self.ccd,
                hooks,
                &reports,
            );
            pipeline.quarantine().bodies().clone_into(&mut self.quarantined);
        });
        self.reports = reports.0.into_inner().unwrap_or_else(PoisonError::into_inner);
    }
}

struct Reports(Mutex<Vec<Report>>);

impl EventHandler for Reports {
    fn handle_collision_event(
        &self,
        _: &RigidBodySet,
        colliders: &ColliderSet,
        event: CollisionEvent,
        _: Option<&ContactPair>,
    ) {
        // Whoever takes a collider out has already dealt with its contacts.
        if let (Some(first), Some(second)) = (colliders.get(event.collider1()), colliders.get(event.collider2())) {
            let report = (id_in(first.user_data), id_in(second.user_data), event.started() && event.sensor());
            self.0.lock().unwrap_or_else(PoisonError::into_inner).push(report);
        }
    }

    fn handle_contact_force_event(&self, _: f32, _: &RigidBodySet, _: &ColliderSet, _: &ContactPair, _: f32) {}

    fn handle_soft_body_tear_event(&self, _: &SoftBodySet, _: &SoftBodyTearEvent) {}
}

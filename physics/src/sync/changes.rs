//! Turns stamps and journals into lists of entities to look at.

use std::collections::BTreeSet;

use esker_ecs::prelude::*;
use esker_voxel::{Anchor, ChunkCoord, ChunkVoxelData, WorldPos};

use super::JointEndpoint;
use crate::api::body::{ExtraColliders, PhysicsBody};
use crate::api::character::{CharacterController, CharacterState};
use crate::api::explosions::ImpactDamage;
use crate::api::gravity::{AlignWithGravity, GravitySource};
use crate::api::handles::{ChunkCollider, ColliderHandle, JointHandle, RigidBodyHandle};
use crate::api::joint::Joint;
use crate::api::motion::{ExternalForce, ExternalImpulse, PreviousPose, Rotation, Velocity};
use crate::api::options::{CollisionGroups, Damping, GravityScale, LockedAxes, NeverSleep, Projectile, Sensor};
use crate::api::status::{Frozen, Sleeping};
use crate::api::vehicle::{Vehicle, VehicleControls};
use crate::arena::Key;

bitflags::bitflags! {
    /// What the user wrote. An entity with none of these is still checked for having what it should.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct DirtyFlags: u8 {
        const POSITION = 1;
        const ROTATION = 1 << 1;
        const VELOCITY = 1 << 2;
        /// Its type or its colliders.
        const DESC = 1 << 3;
        /// An option that Rapier can change in place.
        const PARAMS = 1 << 4;
        const IMPULSE = 1 << 5;
        const SLEEP = 1 << 6;
        const STEERING = 1 << 7;

        /// What changes the space that it takes up.
        const PLACE = Self::POSITION.bits() | Self::ROTATION.bits() | Self::DESC.bits();
        /// What wakes it.
        const WAKING = !Self::SLEEP.bits();
    }
}

/// What awaits the next run.
#[derive(Clone, Default)]
pub(crate) struct Pending {
    pub bodies: Vec<(Entity, DirtyFlags)>,
    pub chunks: Vec<Entity>,
    /// Chunks whose own entity did not change, but whose collider may have to.
    pub coords: Vec<ChunkCoord>,
    /// Each with whether the user wrote its `Joint`.
    pub joints: Vec<(Entity, bool)>,
    pub released_objects: Vec<(Entity, Key)>,
    pub released_joints: Vec<(Entity, Key)>,
    pub thawed: Vec<Entity>,
    /// Each awake body that is about to touch a frozen one, with that one.
    pub met_frozen: Vec<[Entity; 2]>,
    /// Entities that may have become anchors, moved as anchors, or ceased to be.
    pub anchors: Vec<Entity>,
    /// The same for sources of gravity.
    pub sources: Vec<Entity>,
}

impl Pending {
    /// Sorts by entity, so that the order of the ECS's storage never reaches Rapier.
    pub fn tidy(&mut self) {
        merge(&mut self.bodies);
        merge(&mut self.joints);
    }

    /// The lists only grow until the next run.
    #[cfg(feature = "save")]
    pub fn mark(&self, world: &World) -> Mark {
        self.mark_at(world, self.bodies.len())
    }

    fn mark_at(&self, world: &World, bodies: usize) -> Mark {
        let present = self.bodies[..bodies].iter().filter(|(entity, _)| world.get::<PhysicsBody>(*entity).is_some());
        Mark { bodies, present: present.count(), others: self.chunks.len() + self.joints.len() + self.sources.len() }
    }

    /// Whether a chunk, a joint, a source or one of the bodies that were listed at `mark` has been written or has gone.
    pub fn is_disturbed_since(&self, world: &World, mark: Mark) -> bool {
        let (before, since) = self.bodies.split_at(mark.bodies);
        let since: BTreeSet<Entity> = since.iter().map(|(entity, _)| *entity).collect();
        self.mark_at(world, mark.bodies) != mark || before.iter().any(|(entity, _)| since.contains(entity))
    }
}

/// How far the lists of [`Pending`] went at some moment.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Mark {
    pub bodies: usize,
    /// How many of those entries have a body. One without handles leaves no other trace when it goes.
    present: usize,
    others: usize,
}

pub(super) fn merge<F: Copy + std::ops::BitOrAssign>(list: &mut Vec<(Entity, F)>) {
    list.sort_by_key(|(entity, _)| *entity);
    list.dedup_by(|later, kept| {
        let same = later.0 == kept.0;
        if same {
            kept.1 |= later.1;
        }
        same
    });
}

type Bodies<F> = Query<'static, 'static, Entity, (F, With<PhysicsBody>)>;
type Gone<T> = RemovedComponents<'static, 'static, T>;
type Any<F> = Query<'static, 'static, Entity, F>;

type Remade = Or<(
    Changed<ExtraColliders>,
    Added<Sensor>,
    Changed<CollisionGroups>,
    Added<CharacterController>,
    Changed<Vehicle>,
)>;
type Retuned = Or<(
    Changed<Damping>,
    Changed<GravityScale>,
    Changed<LockedAxes>,
    Added<NeverSleep>,
    Added<Projectile>,
    Changed<ExternalForce>,
    Added<AlignWithGravity>,
)>;
type Touched = Or<(Changed<RigidBodyHandle>, Changed<ColliderHandle>, Added<PreviousPose>, Changed<Frozen>)>;

type Stamps = (
    (Bodies<Changed<WorldPos>>, Bodies<Changed<Rotation>>, Bodies<Changed<Velocity>>, Bodies<Added<Sleeping>>),
    (
        Any<Changed<PhysicsBody>>,
        Bodies<Remade>,
        Bodies<Retuned>,
        Bodies<
            Or<(
                Changed<CharacterController>,
                Changed<CharacterState>,
                Changed<VehicleControls>,
                Changed<ImpactDamage>,
            )>,
        >,
    ),
    Query<'static, 'static, (Entity, &'static ExternalImpulse), (Changed<ExternalImpulse>, With<PhysicsBody>)>,
    Any<Touched>,
    Any<Or<(Changed<ChunkVoxelData>, Changed<ChunkCoord>, Changed<ChunkCollider>)>>,
    (Any<Changed<Joint>>, Any<Changed<JointHandle>>),
);

type Removals = (
    (Gone<WorldPos>, Gone<Rotation>, Gone<Velocity>, Gone<Sleeping>, Gone<PhysicsBody>),
    (
        Gone<ExtraColliders>,
        Gone<Sensor>,
        Gone<CollisionGroups>,
        Gone<CharacterController>,
        Gone<Vehicle>,
        Gone<VehicleControls>,
    ),
    (
        Gone<Damping>,
        Gone<GravityScale>,
        Gone<LockedAxes>,
        Gone<NeverSleep>,
        Gone<Projectile>,
        Gone<ExternalForce>,
        Gone<AlignWithGravity>,
    ),
    (Gone<ChunkVoxelData>, Gone<ChunkCoord>, Gone<Joint>, Gone<JointEndpoint>),
);

type Journal<T> = Removed<'static, 'static, T>;
type Journals =
    (Journal<RigidBodyHandle>, Journal<ColliderHandle>, Journal<ChunkCollider>, Journal<JointHandle>, Gone<Frozen>);

type Anchors = (Any<(Or<(Changed<WorldPos>, Added<Anchor>)>, With<Anchor>)>, Gone<Anchor>, Gone<WorldPos>);

type SourceChanged = Or<(Changed<WorldPos>, Changed<Rotation>, Changed<GravitySource>)>;
type Sources = (Any<(SourceChanged, With<GravitySource>)>, Gone<GravitySource>);

/// The lockstep layer's cursors. They count from the making of the simulation, so no removal is missed.
pub(super) struct Readers {
    stamps: SystemState<Stamps>,
    removals: SystemState<Removals>,
    journals: SystemState<Journals>,
    /// These also see what the step wrote.
    anchors: SystemState<Anchors>,
    sources: SystemState<Sources>,
}

impl Readers {
    pub fn new(world: &mut World) -> Self {
        Self {
            stamps: SystemState::new(world),
            removals: SystemState::new(world),
            journals: SystemState::new(world),
            anchors: SystemState::new(world),
            sources: SystemState::new(world),
        }
    }

    pub fn collect(&mut self, world: &World, pending: &mut Pending) {
        self.read_stamps(world, pending);
        self.read_removals(world, pending);
        let (moved, mut dropped, mut placeless) = self.anchors.get(world);
        let placeless = placeless.read().filter(|entity| world.get::<Anchor>(*entity).is_some());
        pending.anchors.extend(moved.iter().chain(dropped.read()).chain(placeless));
        let (moved, mut dropped) = self.sources.get(world);
        pending.sources.extend(moved.iter().chain(dropped.read()));
        let from = (pending.released_objects.len(), pending.released_joints.len(), pending.thawed.len());
        self.read_journals(world, pending);
        for &(entity, _) in &pending.released_objects[from.0..] {
            pending.bodies.push((entity, DirtyFlags::empty()));
            pending.chunks.extend(world.get::<ChunkCoord>(entity).map(|_| entity));
        }
        pending.joints.extend(pending.released_joints[from.1..].iter().map(|(entity, _)| (*entity, false)));
        pending.bodies.extend(pending.thawed[from.2..].iter().map(|entity| (*entity, DirtyFlags::empty())));
    }

    /// Passes over what the run itself wrote, so that it is not mistaken for the user's.
    pub fn skip_own_writes(&mut self, world: &World) {
        self.stamps.get(world);
        let ((_, _, _, mut sleeping, _), _, _, (_, _, mut joints, mut named)) = self.removals.get(world);
        sleeping.clear();
        joints.clear();
        named.clear();
    }

    pub fn read_journals(&mut self, world: &World, pending: &mut Pending) {
        let (mut bodies, mut colliders, mut chunks, mut joints, mut frozen) = self.journals.get(world);
        pending.released_objects.extend(bodies.read().map(|gone| (gone.entity, gone.value.0)));
        pending.released_objects.extend(colliders.read().map(|gone| (gone.entity, gone.value.0)));
        pending.released_objects.extend(chunks.read().map(|gone| (gone.entity, gone.value.0)));
        pending.released_joints.extend(joints.read().map(|gone| (gone.entity, gone.value.0)));
        pending.thawed.extend(frozen.read());
    }

    fn read_stamps(&mut self, world: &World, pending: &mut Pending) {
        let ((position, rotation, velocity, sleep), (body, make, tuning, steering), impulses, touched, chunks, joints) =
            self.stamps.get(world);
        macro_rules! note {
            ($($query:ident: $dirty:expr),*) => { $($query.iter().for_each(|entity| pending.bodies.push((entity, $dirty)));)* };
        }
        note!(position: DirtyFlags::POSITION, rotation: DirtyFlags::ROTATION, velocity: DirtyFlags::VELOCITY, sleep: DirtyFlags::SLEEP);
        note!(body: DirtyFlags::DESC, make: DirtyFlags::DESC, tuning: DirtyFlags::PARAMS, steering: DirtyFlags::STEERING, touched: DirtyFlags::empty());
        let blows = impulses.iter().filter(|(_, impulse)| **impulse != ExternalImpulse::default());
        pending.bodies.extend(blows.map(|(entity, _)| (entity, DirtyFlags::IMPULSE)));
        pending.chunks.extend(chunks.iter());
        pending.joints.extend(joints.0.iter().map(|entity| (entity, true)));
        pending.joints.extend(joints.1.iter().map(|entity| (entity, false)));
    }

    fn read_removals(&mut self, world: &World, pending: &mut Pending) {
        let (mut state, mut make, mut tuning, (mut voxels, mut coords, mut joints, mut named)) =
            self.removals.get(world);
        macro_rules! note {
            ($dirty:expr, $($reader:expr),*) => {$(
                let bodies = $reader.read().filter(|entity| world.get::<PhysicsBody>(*entity).is_some());
                pending.bodies.extend(bodies.map(|entity| (entity, $dirty)));
            )*};
        }
        for entity in state.0.read().chain(state.1.read()) {
            pending.bodies.extend(world.get::<PhysicsBody>(entity).map(|_| (entity, DirtyFlags::empty())));
            pending.sources.extend(world.get::<GravitySource>(entity).map(|_| entity));
        }
        note!(DirtyFlags::empty(), state.2);
        note!(DirtyFlags::SLEEP, state.3);
        note!(DirtyFlags::DESC, make.0, make.1, make.2, make.3, make.4);
        note!(DirtyFlags::STEERING, make.5);
        note!(DirtyFlags::PARAMS, tuning.0, tuning.1, tuning.2, tuning.3, tuning.4, tuning.5, tuning.6);
        pending.bodies.extend(state.4.read().chain(named.read()).map(|entity| (entity, DirtyFlags::empty())));
        pending.chunks.extend(voxels.read().chain(coords.read()));
        pending.joints.extend(joints.read().map(|entity| (entity, false)));
    }
}

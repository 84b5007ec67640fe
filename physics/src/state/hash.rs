//! One number for the state of a whole simulation.

use std::any::TypeId;
use std::hash::Hasher;

use esker_ecs::prelude::*;
use esker_voxel::internal::{voxel_hash, voxel_state_hash};
use serde::Serialize;
use twox_hash::XxHash3_64;

use crate::backend::{Backend, Touch};
use crate::simulation::Simulation;

/// Hashes values by what serde says of them, which has every bit of a float and no padding or address.
#[derive(Default)]
struct Digest(Vec<u8>);

impl Digest {
    fn of(&mut self, value: &impl Serialize) -> u64 {
        self.0.clear();
        // A value that refuses to be serialized counts as far as it got.
        _ = rmp_serde::encode::write(&mut self.0, value);
        XxHash3_64::oneshot(&self.0)
    }

    /// The order of the items does not count.
    fn of_set<T: Serialize>(&mut self, items: impl Iterator<Item = T>) -> u64 {
        items.fold(0, |sum, item| sum.wrapping_add(self.of(&item)))
    }
}

type Part = fn(&World, &mut Digest) -> u64;

/// The parts of the ECS that the hash covers.
#[derive(Default)]
pub(super) struct Hashed(Vec<(TypeId, Part)>);

/// Tells a type's use as a resource from its use as a component.
struct AsResource<R>(R);

impl Hashed {
    pub fn add_hierarchy(&mut self) {
        self.add::<ChildOf>(|world, digest| {
            digest.of_set(world.iter_component::<ChildOf>().map(|(child, of)| (child, of.parent())))
        });
    }

    fn add<T: 'static>(&mut self, part: Part) {
        if self.0.iter().all(|(known, _)| *known != TypeId::of::<T>()) {
            self.0.push((TypeId::of::<T>(), part));
        }
    }

    pub fn add_component<T: Component + Serialize>(&mut self) {
        self.add::<T>(|world, digest| digest.of_set(world.iter_component::<T>()));
    }

    pub fn add_marker<T: Component>(&mut self) {
        self.add::<T>(|world, digest| digest.of_set(world.iter_component::<T>().map(|(entity, _)| entity)));
    }

    pub fn add_resource<R: Resource + Serialize>(&mut self) {
        self.add::<AsResource<R>>(|world, digest| world.get_resource::<R>().map_or(0, |resource| digest.of(resource)));
    }
}

/// Rapier's poses are finer than a `WorldPos`, so a difference shows here first.
fn physics_parts(backend: &Backend, digest: &mut Digest) -> [u64; 4] {
    let objects =
        backend.objects().map(|(owner, key)| (owner, backend.exact_motion(key.id), backend.is_asleep(key.id)));
    let joints = backend.joints().map(|(owner, key)| (owner, backend.joint_ends(key.id)));
    let [solid, sensor] = Touch::ALL
        .map(|touch| digest.of_set(backend.touching_pairs(touch).map(|(a, b)| (backend.owner(a), backend.owner(b)))));
    [digest.of_set(objects), digest.of_set(joints), solid, sensor]
}

impl Simulation {
    /// A hash of the entities, the voxels and the physics world, at a cost that follows their size.
    ///
    /// The same calls in the same order give the same hash at any thread count and in any process, provided that
    /// streaming and map files load in step. It covers entity ids, so a resumed save has a hash of its own.
    pub fn state_hash(&self) -> u64 {
        let (world, digest) = (&self.world, &mut Digest::default());
        let mut hasher = XxHash3_64::new();
        let mut add = |part: u64| hasher.write(&part.to_le_bytes());
        add(digest.of_set(world.iter_entities().map(|entity| entity.id())));
        add(voxel_state_hash(world));
        physics_parts(&self.physics().0, digest).into_iter().for_each(&mut add);
        self.persistence.registry.hashed().0.iter().for_each(|(_, part)| add(part(world, digest)));
        hasher.finish()
    }

    /// A hash of the terrain alone: its source and all that differs from it, whichever chunks are streamed in.
    ///
    /// A save resumes with the hash that it was made with.
    pub fn voxel_hash(&self) -> u64 {
        voxel_hash(&self.world)
    }

    /// Makes [`Self::state_hash`] cover a component. Its serialized form counts, so it should hold no hash map.
    pub fn hash_component<T: Component + Serialize>(&mut self) -> &mut Self {
        self.persistence.registry.hashed_mut().add_component::<T>();
        self
    }

    /// Makes [`Self::state_hash`] cover a resource. Its serialized form counts, so it should hold no hash map.
    pub fn hash_resource<R: Resource + Serialize>(&mut self) -> &mut Self {
        self.persistence.registry.hashed_mut().add_resource::<R>();
        self
    }
}

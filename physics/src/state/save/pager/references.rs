//! Which entities the game's registered values refer to.

use ahash::AHashMap;
use esker_ecs::prelude::*;

use crate::state::encoding::Translation;
use crate::state::registry::{ComponentType, ComponentWatch, Registry, ResourceType, ResourceWatch, Uses};
use crate::sync::Substitutes;

/// A type's place in its list, and the entity that has the value unless it is a resource.
type Holder = (usize, Option<Entity>);

/// It follows stamps and journals, to which a restore is a write like any other, so it is in no snapshot.
pub(super) struct References {
    components: Vec<(ComponentType, ComponentWatch)>,
    resources: Vec<(ResourceType, ResourceWatch)>,
    counts: Counts,
}

#[derive(Default)]
struct Counts {
    targets: AHashMap<Holder, Vec<Entity>>,
    holders: AHashMap<Entity, u32>,
}

impl Counts {
    fn set(&mut self, holder: Holder, targets: Vec<Entity>) {
        targets.iter().for_each(|target| *self.holders.entry(*target).or_default() += 1);
        let old = if targets.is_empty() { self.targets.remove(&holder) } else { self.targets.insert(holder, targets) };
        for target in old.into_iter().flatten() {
            let count = self.holders.remove(&target).expect("each target is counted") - 1;
            self.holders.extend((count > 0).then_some((target, count)));
        }
    }
}

impl References {
    pub fn new(world: &mut World, registry: &Registry) -> Self {
        let components = registry.components(Uses::ALL).into_iter().filter(|kind| !kind.is_own());
        let components = components.map(|kind| (kind.clone(), kind.watch(world))).collect();
        let resources =
            registry.resources(Uses::ALL).into_iter().map(|kind| (kind.clone(), kind.watch(world))).collect();
        Self { components, resources, counts: Counts::default() }
    }

    /// Call it in every tick, so that the journals need not wait.
    pub fn read_removals(&mut self, world: &World) {
        let mut lost = Vec::new();
        for (index, (kind, watch)) in self.components.iter_mut().enumerate() {
            watch.removed(world, &mut lost);
            // One that has the component again is among the written.
            for entity in lost.drain(..).filter(|entity| !kind.is_on(world, *entity)) {
                self.counts.set((index, Some(entity)), Vec::new());
            }
        }
    }

    /// Serializes the values that were written since the last call, to see whom they name.
    pub fn update(&mut self, world: &World) {
        self.read_removals(world);
        let (translation, mut written) = (Translation::new(), Vec::new());
        for (index, (kind, watch)) in self.components.iter_mut().enumerate() {
            watch.written(world, &mut written);
            for entity in written.drain(..) {
                let (_, targets) = translation.writing(|| kind.write(world, &Substitutes::default(), entity, false));
                self.counts.set((index, Some(entity)), targets);
            }
        }
        for (index, (kind, watch)) in self.resources.iter_mut().enumerate() {
            if watch.changed(world) {
                self.counts.set((index, None), translation.writing(|| kind.write(world)).1);
            }
        }
    }

    pub fn include(&self, entity: Entity) -> bool {
        self.counts.holders.contains_key(&entity)
    }
}

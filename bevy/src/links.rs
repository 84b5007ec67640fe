//! Pairs Esker's entities with Bevy's, and despawns each with the other.
//!
//! The pairs are kept here, and not in a component of Esker's: one that is not saved would stop its entity being paged.

use ahash::{AHashMap, AHashSet};
use bevy_ecs::lifecycle::HookContext;
use bevy_ecs::prelude::*;
use bevy_ecs::world::DeferredWorld;
use bevy_transform::components::Transform;
use esker_physics::registry::StableId;

use crate::esker::{self, ChunkCoord, RemovalCause, WorldPos};
use crate::meshes::Meshes;
use crate::poses::{Poses, keep_previous_pose};
use crate::simulation::{Esker, PerWorld, attach};

/// Links a Bevy entity to an Esker entity. The plugin writes its `Transform`, and despawning either despawns the other.
///
/// Each Esker entity that has a `WorldPos` or is a chunk gets a Bevy entity with this. To use one of your own instead,
/// insert it there. [`Links`] leads the other way.
///
/// ```
/// # use bevy_ecs::prelude::*;
/// # use bevy_esker::prelude::*;
/// fn drop_a_ball(mut commands: Commands, mut esker: ResMut<Esker>) {
///     let body = PhysicsBody::dynamic(PhysicsShape::sphere(0.5));
///     let ball = esker.world_mut().spawn((WorldPos::from_meters(0.0, 9.0, 0.0), body)).id();
///     commands.spawn((EskerEntity(ball), Name::new("ball")));
/// }
/// ```
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq)]
#[component(immutable, on_insert = note::<true>, on_discard = note::<false>)]
#[require(Transform)]
#[cfg_attr(feature = "render", require(bevy_camera::visibility::Visibility))]
pub struct EskerEntity(pub esker::Entity);

/// Finds the Bevy entity of an Esker entity, such as the one that a ray hit. [`EskerEntity`] leads the other way.
#[derive(Resource, Default)]
pub struct Links {
    pairs: AHashMap<esker::Entity, Link>,
    /// Those that ended since messages were last sent, which may still name them.
    ended: AHashMap<esker::Entity, Entity>,
    /// Linked entities with no place. No journal tells of their end, so they are looked at each time.
    placeless: Vec<esker::Entity>,
    news: PerWorld<esker::SystemState<News>>,
}

#[derive(Clone, Copy)]
struct Link {
    entity: Entity,
    /// Whether the plugin spawned the Bevy entity.
    automatic: bool,
}

type News = (
    esker::Removed<'static, 'static, WorldPos>,
    esker::Removed<'static, 'static, ChunkCoord>,
    esker::Query<'static, 'static, esker::Entity, esker::Or<(esker::Added<WorldPos>, esker::Added<ChunkCoord>)>>,
);

impl Links {
    /// The Bevy entity. A new Esker entity has one after the next tick, or by the end of the frame.
    pub fn get(&self, entity: esker::Entity) -> Option<Entity> {
        self.pairs.get(&entity).map(|link| link.entity)
    }

    /// Every pair, in no particular order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (esker::Entity, Entity)> {
        self.pairs.iter().map(|(&theirs, link)| (theirs, link.entity))
    }

    /// As [`Self::get`], but also for an entity that has just been despawned.
    pub(crate) fn named(&self, entity: esker::Entity) -> Option<Entity> {
        self.get(entity).or_else(|| self.ended.get(&entity).copied())
    }

    pub(crate) fn forget_ended(&mut self) {
        self.ended.clear();
    }

    fn end(&mut self, theirs: esker::Entity) -> Option<Entity> {
        let ours = self.pairs.remove(&theirs)?.entity;
        self.ended.insert(theirs, ours);
        Some(ours)
    }
}

/// Each [`EskerEntity`] that was inserted or discarded since the links were last reconciled, in order.
#[derive(Resource, Default)]
pub(crate) struct Requests(Vec<Request>);

struct Request {
    ours: Entity,
    theirs: esker::Entity,
    inserted: bool,
}

fn note<const INSERTED: bool>(mut world: DeferredWorld, context: HookContext) {
    if let Some(&EskerEntity(theirs)) = world.get(context.entity)
        && let Some(mut requests) = world.get_resource_mut::<Requests>()
    {
        requests.0.push(Request { ours: context.entity, theirs, inserted: INSERTED });
    }
}

/// Makes the links agree with both worlds. Every other system of the mirror runs after it.
pub(crate) fn reconcile(
    mut commands: Commands,
    mut esker: ResMut<Esker>,
    (mut links, mut requests): (ResMut<Links>, ResMut<Requests>),
    (mut poses, mut meshes): (ResMut<Poses>, ResMut<Meshes>),
    alive: Query<Option<&EskerEntity>>,
) {
    let (is_client, links) = (esker.is_client(), &mut *links);
    let world = esker.world_mut();
    let (mut doomed, mut changed) = (Vec::new(), Vec::new());
    if !links.news.is_for(world) {
        attach(world);
        doomed.extend(std::mem::take(links).iter().map(|(_, ours)| ours));
    }

    // Ends come first: after a restore, one `Entity` may have gone and come back as something else.
    let (mut positions, mut chunks, added) = links.news.get(world, esker::SystemState::new).get(world);
    let removals =
        positions.read().map(|it| (it.entity, it.cause)).chain(chunks.read().map(|it| (it.entity, it.cause)));
    let removals = Vec::from_iter(removals.filter(|(_, cause)| *cause != RemovalCause::Overwritten));
    let mut unlinked = Vec::from_iter(added.iter());
    for (theirs, cause) in removals {
        if cause == RemovalCause::Removed {
            links.placeless.push(theirs);
            poses.refresh(theirs);
        } else {
            doomed.extend(links.end(theirs));
        }
    }

    let stale = AHashSet::from_iter(doomed.iter().copied());
    for Request { ours, theirs, inserted } in requests.0.drain(..).filter(|request| !stale.contains(&request.ours)) {
        let is_paired = links.get(theirs) == Some(ours);
        if inserted && !is_paired {
            match links.pairs.insert(theirs, Link { entity: ours, automatic: false }) {
                Some(Link { entity, automatic: true }) => doomed.push(entity),
                Some(Link { entity, .. }) => commands.queue(move |world: &mut World| release(world, entity, theirs)),
                None => {}
            }
            links.placeless.push(theirs);
            changed.push(theirs);
        } else if !inserted && is_paired && alive.get(ours).ok().flatten() != Some(&EskerEntity(theirs)) {
            links.end(theirs);
            // The terrain and a server's entities are not Bevy's to despawn. They get a new Bevy entity.
            let is_replica = is_client && world.get::<StableId>(theirs).is_some();
            if !alive.contains(ours) && !is_replica && world.get::<ChunkCoord>(theirs).is_none() {
                world.despawn(theirs);
            }
            unlinked.push(theirs);
            changed.push(theirs);
        }
    }

    let mut placeless = std::mem::take(&mut links.placeless);
    placeless.retain(|&theirs| {
        if !world.contains(theirs) {
            doomed.extend(links.end(theirs));
        }
        links.pairs.contains_key(&theirs) && !has_place(world, theirs)
    });
    links.placeless = placeless;

    for theirs in unlinked {
        if has_place(world, theirs) && !links.pairs.contains_key(&theirs) {
            links.pairs.insert(theirs, Link { entity: commands.spawn(EskerEntity(theirs)).id(), automatic: true });
            changed.push(theirs);
        }
    }
    for ours in doomed.into_iter().filter(|&ours| alive.contains(ours)) {
        commands.entity(ours).try_despawn();
    }
    for theirs in changed {
        keep_previous_pose(world, theirs);
        poses.refresh(theirs);
        meshes.refresh(world, theirs);
    }
}

fn has_place(world: &esker::World, entity: esker::Entity) -> bool {
    world.get::<WorldPos>(entity).is_some() || world.get::<ChunkCoord>(entity).is_some()
}

/// Unlinks a Bevy entity whose Esker entity another has taken, unless it has been linked to something else meanwhile.
fn release(world: &mut World, ours: Entity, theirs: esker::Entity) {
    if world.get(ours) == Some(&EskerEntity(theirs)) && world.resource::<Links>().get(theirs) != Some(ours) {
        world.entity_mut(ours).remove::<EskerEntity>();
    }
}

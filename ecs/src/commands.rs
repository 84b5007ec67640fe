//! Changes to the world that a system queues, to be applied when nothing else is running.

use std::any::type_name;

use crate::allocator::Allocator;
use crate::{
    Bundle, Entity, EntityNotSpawnedError, EntityWorldMut, Event, EventPattern, FromWorld, IntoObserver, Message,
    Resource, World,
};

/// A deferred change. Any `FnOnce(&mut World)` is one.
pub trait Command: Send + 'static {
    /// Makes the change.
    fn apply(self, world: &mut World);
}

impl<F: FnOnce(&mut World) + Send + 'static> Command for F {
    fn apply(self, world: &mut World) {
        self(world);
    }
}

type BoxedCommand = Box<dyn FnOnce(&mut World) + Send>;

/// Commands, in the order in which they apply.
#[derive(Default)]
pub struct CommandQueue(Vec<BoxedCommand>);

impl CommandQueue {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub(crate) fn append(&mut self, later: &mut Self) {
        if !later.is_empty() {
            self.0.append(&mut later.0);
        }
    }

    #[inline]
    pub(crate) fn apply(&mut self, world: &mut World) {
        if self.is_empty() {
            return;
        }
        for command in self.0.drain(..) {
            command(world);
            world.apply_own_commands();
        }
    }
}

/// Queues changes to the world. They apply, in order, before any system that is ordered after
/// this one, and at the latest when the schedule's run ends.
///
/// ```
/// # use esker_ecs::prelude::*;
/// # #[derive(Component)]
/// # struct Health(u32);
/// fn bury_the_dead(hurt: Query<(Entity, &Health), Changed<Health>>, mut commands: Commands) {
///     for (entity, _) in hurt.iter().filter(|(_, health)| health.0 == 0) {
///         commands.entity(entity).despawn();
///     }
/// }
/// ```
pub struct Commands<'w, 's> {
    queue: &'s mut CommandQueue,
    entities: &'w Allocator,
    lane: usize,
}

impl<'w, 's> Commands<'w, 's> {
    #[inline]
    pub(crate) fn new(queue: &'s mut CommandQueue, entities: &'w Allocator, lane: usize) -> Self {
        Self { queue, entities, lane }
    }

    /// A shorter-lived copy, to pass by value.
    pub fn reborrow(&mut self) -> Commands<'w, '_> {
        Commands::new(self.queue, self.entities, self.lane)
    }

    /// Queues any command.
    pub fn queue(&mut self, command: impl Command) {
        self.queue.0.push(Box::new(|world| command.apply(world)));
    }

    /// Spawns an entity with these components. Its id is known at once.
    pub fn spawn(&mut self, bundle: impl Bundle) -> EntityCommands<'_> {
        let entity = self.entities.reserve(self.lane);
        self.queue(move |world: &mut World| {
            if world.entities.spawn_reserved(entity) {
                EntityWorldMut::new(world, entity).insert(bundle);
            }
        });
        self.entity(entity)
    }

    /// Spawns an entity with no components.
    pub fn spawn_empty(&mut self) -> EntityCommands<'_> {
        self.spawn(())
    }

    /// Spawns an entity for each bundle.
    pub fn spawn_batch(&mut self, bundles: impl IntoIterator<Item: Bundle> + Send + 'static) {
        self.queue(|world: &mut World| _ = world.spawn_batch(bundles));
    }

    /// Queues changes to one entity.
    pub fn entity(&mut self, entity: Entity) -> EntityCommands<'_> {
        EntityCommands { commands: self.reborrow(), entity }
    }

    /// Queues changes to one entity, if it is alive now or a command has just spawned it.
    pub fn get_entity(&mut self, entity: Entity) -> Result<EntityCommands<'_>, EntityNotSpawnedError> {
        if self.entities.is_alive_or_next(entity) {
            Ok(self.entity(entity))
        } else {
            Err(EntityNotSpawnedError { entity })
        }
    }

    /// Queues [`World::insert_resource`].
    pub fn insert_resource(&mut self, resource: impl Resource) {
        self.queue(|world: &mut World| world.insert_resource(resource));
    }

    /// Queues [`World::init_resource`].
    pub fn init_resource<R: Resource + FromWorld>(&mut self) {
        self.queue(World::init_resource::<R>);
    }

    /// Queues [`World::remove_resource`].
    pub fn remove_resource<R: Resource>(&mut self) {
        self.queue(|world: &mut World| _ = world.remove_resource::<R>());
    }

    /// Queues [`World::write_message`].
    pub fn write_message(&mut self, message: impl Message) -> &mut Self {
        self.queue(|world: &mut World| world.write_message(message));
        self
    }

    /// Queues [`World::trigger`].
    pub fn trigger(&mut self, event: impl Event) {
        self.queue(|world: &mut World| world.trigger(event));
    }

    /// Queues [`World::add_observer`].
    pub fn add_observer<E: EventPattern, M>(&mut self, observer: impl IntoObserver<E, M>) {
        self.queue(|world: &mut World| _ = world.add_observer(observer));
    }
}

/// Queues changes to one entity.
///
/// If the entity is gone by the time that a change applies, the change is dropped with a warning.
/// The `try_` methods drop it silently.
pub struct EntityCommands<'a> {
    commands: Commands<'a, 'a>,
    entity: Entity,
}

impl EntityCommands<'_> {
    /// The entity's id.
    pub fn id(&self) -> Entity {
        self.entity
    }

    /// The commands that this came from.
    pub fn commands(&mut self) -> Commands<'_, '_> {
        self.commands.reborrow()
    }

    /// Queues any change to the entity.
    pub fn queue(&mut self, change: impl FnOnce(EntityWorldMut<'_>) + Send + 'static) -> &mut Self {
        self.queue_or_warn("queue", "", change)
    }

    /// Queues [`EntityWorldMut::insert`].
    pub fn insert<B: Bundle>(&mut self, bundle: B) -> &mut Self {
        self.queue_or_warn("insert ", type_name::<B>(), |mut entity| _ = entity.insert(bundle))
    }

    /// Queues [`EntityWorldMut::insert_if_new`].
    pub fn insert_if_new<B: Bundle>(&mut self, bundle: B) -> &mut Self {
        self.queue_or_warn("insert ", type_name::<B>(), |mut entity| _ = entity.insert_if_new(bundle))
    }

    /// Queues [`EntityWorldMut::remove`].
    pub fn remove<B: Bundle>(&mut self) -> &mut Self {
        self.queue_or_warn("remove ", type_name::<B>(), |mut entity| _ = entity.remove::<B>())
    }

    /// Queues [`EntityWorldMut::despawn`].
    pub fn despawn(&mut self) {
        self.queue_or_warn("despawn", "", |entity| entity.despawn());
    }

    /// As [`insert`](Self::insert), with no warning.
    pub fn try_insert(&mut self, bundle: impl Bundle) -> &mut Self {
        self.queue_or(|mut entity| _ = entity.insert(bundle), drop)
    }

    /// As [`remove`](Self::remove), with no warning.
    pub fn try_remove<B: Bundle>(&mut self) -> &mut Self {
        self.queue_or(|mut entity| _ = entity.remove::<B>(), drop)
    }

    /// As [`despawn`](Self::despawn), with no warning.
    pub fn try_despawn(&mut self) {
        self.queue_or(|entity| entity.despawn(), drop);
    }

    fn queue_or_warn(
        &mut self,
        verb: &'static str,
        object: &'static str,
        change: impl FnOnce(EntityWorldMut<'_>) + Send + 'static,
    ) -> &mut Self {
        self.queue_or(change, move |error| warn_dropped(verb, object, error))
    }

    fn queue_or(
        &mut self,
        change: impl FnOnce(EntityWorldMut<'_>) + Send + 'static,
        otherwise: impl FnOnce(EntityNotSpawnedError) + Send + 'static,
    ) -> &mut Self {
        let entity = self.entity;
        self.commands.queue(move |world: &mut World| {
            world.get_entity_mut(entity).map_or_else(otherwise, change);
        });
        self
    }
}

fn warn_dropped(verb: &str, object: &str, error: EntityNotSpawnedError) {
    tracing::warn!("the command `{verb}{object}` was dropped: {error}");
}

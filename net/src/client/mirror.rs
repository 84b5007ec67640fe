//! Applies the server's news to the client's world.

use std::net::SocketAddr;

use esker_physics::prelude::*;
use esker_physics::volumes::VolumeSplitEvent;

use super::entities::Entities;
use super::inbox::Inbox;
use super::memory::Memory;
use super::terrain::Ground;
use super::values::Values;
use super::volumes::Volumes;
use crate::control::Edit;
use crate::error::{Heard, malformed};
use crate::limits::ClientSettings;
use crate::schema::Schema;
use crate::wire::frames::{Letter, News, Source};

/// A tick stops taking in news once it has unpacked this many bytes.
const WORK_PER_TICK: usize = 16 << 20;

pub(super) struct Mirror {
    ground: Ground,
    volumes: Volumes,
    pub entities: Entities,
    values: Values,
    memory: Memory,
    /// New settings for the player's character.
    controller: Option<CharacterController>,
    /// The entities that were given a component in this tick, and have no body on the server.
    bodiless: Vec<Entity>,
    /// What the last node sent, which is shown until this one's first news replaces it.
    earlier: Option<(Entities, Values)>,
    nodes: Option<Vec<SocketAddr>>,
}

/// What stays in the world of a client that has left one node of a cluster for another.
pub(super) struct Luggage {
    pub ground: Ground,
    replicas: (Entities, Values),
}

impl Luggage {
    pub fn player(&self) -> Option<Entity> {
        self.replicas.0.player()
    }

    pub fn clear(self, world: &mut World, schema: &Schema) {
        clear_replicas(world, schema, self.replicas);
        self.ground.clear(world);
    }
}

fn clear_replicas(world: &mut World, schema: &Schema, (entities, values): (Entities, Values)) {
    entities.clear(world);
    values.remove_resources(world, schema);
}

impl Mirror {
    pub fn new(world: &mut World, settings: &ClientSettings, luggage: Option<Luggage>) -> Self {
        let (ground, earlier) = luggage.map_or_else(|| (Ground::new(world), None), |it| (it.ground, Some(it.replicas)));
        let memory = Memory::new(settings.max_memory, ground.cost());
        Self {
            ground,
            volumes: Volumes::default(),
            entities: Entities::new(settings.max_entities),
            values: Values::default(),
            memory,
            controller: None,
            bodiless: Vec::new(),
            earlier,
            nodes: None,
        }
    }

    pub fn into_luggage(self) -> Luggage {
        Luggage { ground: self.ground, replicas: self.earlier.unwrap_or((self.entities, self.values)) }
    }

    /// The player as the last node sent it, until this one's first news.
    pub fn earlier_player(&self) -> Option<Entity> {
        self.earlier.as_ref()?.0.player()
    }

    pub fn take_nodes(&mut self) -> Option<Vec<SocketAddr>> {
        self.nodes.take()
    }

    pub fn take_controller(&mut self) -> Option<CharacterController> {
        self.controller.take()
    }

    /// Applies what is due at the time `shown`, and tells whether there was anything.
    pub fn catch_up(&mut self, world: &mut World, schema: &Schema, inbox: &mut Inbox, shown: f64) -> Heard<bool> {
        // A player that has moved to this node does not wait for the picture to reach its arrival.
        let shown = if self.earlier.is_some() { f64::INFINITY } else { shown };
        let (enough, mut any) = (self.memory.work() + WORK_PER_TICK, false);
        while self.memory.work() < enough
            && let Some((tick, news)) = inbox.next(shown)
        {
            self.earlier.take().into_iter().for_each(|replicas| clear_replicas(world, schema, replicas));
            self.apply(world, schema, tick, news)?;
            any = true;
        }
        self.values.mend(world, schema, &mut self.memory)?;
        self.volumes.show(world);
        Ok(any)
    }

    /// Shows one of the player's own edits. Tells whether it changed anything.
    pub fn guess(&mut self, world: &mut World, tick: u64, edit: Edit) -> bool {
        match edit {
            (Some(entity), edit) => self.volumes.guess(world, tick, entity, edit),
            (None, edit) => self.ground.guess(world, tick, edit),
        }
    }

    /// Drops a guess from `tick` or before, if there is one, and tells whether the server's voxels bear it out.
    pub fn settle(&mut self, world: &mut World, tick: u64) -> Option<bool> {
        self.ground.settle(world, tick).or_else(|| self.volumes.settle(tick).inspect(|_| self.volumes.show(world)))
    }

    /// Physics gives a body to a new `Player` or `Npc` that has none, and this takes it away again. Call it after a sync.
    pub fn strip_given_bodies(&mut self, world: &mut World) {
        for entity in self.bodiless.drain(..) {
            let is_actor = world.get::<Player>(entity).is_some() || world.get::<Npc>(entity).is_some();
            if is_actor && !self.values.has((Some(entity), Schema::BODY)) {
                world.entity_mut(entity).remove::<(PhysicsBody, CharacterController)>();
            }
        }
    }

    fn apply(&mut self, world: &mut World, schema: &Schema, tick: u64, news: News) -> Heard {
        let Self { ground, volumes, entities, values, memory, .. } = self;
        match news {
            News::Tick(_) => {}
            News::Chunk(coord, voxels) => ground.put(world, memory, coord, voxels)?,
            News::Forget(coord) => ground.forget(world, memory, coord),
            News::Enter(enter) => values.note_arrival(entities.enter(world, tick, enter)?),
            News::Pose(slot, pose) => entities.set_pose(slot, tick, pose)?,
            News::Component(slot, kind, value) => {
                let entity = entities.get(slot)?;
                values.put(world, schema, memory, (Some(entity), kind), value)?;
                self.bodiless.extend((!values.has((Some(entity), Schema::BODY))).then_some(entity));
            }
            News::Leave(slot) => {
                let entity = entities.leave(world, slot)?;
                values.forget_entity(memory, entity);
                volumes.forget(memory, entity);
            }
            News::Volume(slot, news) => volumes.put(world, memory, (entities, ground), slot, news)?,
            News::Split(source, pieces) => announce_split(world, entities, source, pieces)?,
            News::Resource(kind, value) => values.put(world, schema, memory, (None, kind), value)?,
            News::Nodes(nodes) => self.nodes = Some(nodes),
            News::Controller(controller) => self.controller = Some(controller),
            News::Message(Letter { kind, value }) => {
                let of = schema.to_clients.get(usize::from(kind)).ok_or_else(|| malformed("a message has no type"))?;
                let named = value.entities(|id| world.entity_with_id(id));
                let delivered = (of.deliver)(world, &value, named, Entity::PLACEHOLDER);
                delivered.map_err(|error| malformed(format!("a message {:?}: {error}", of.name)))?;
            }
        }
        Ok(())
    }
}

/// As on the server, each piece has what its source has to be drawn with.
fn announce_split(world: &mut World, entities: &Entities, source: Source, pieces: Vec<(u32, VoxelPos)>) -> Heard {
    fn inherit<T: Component + Copy>(world: &mut World, source: Option<Entity>, pieces: &[(Entity, VoxelPos)]) {
        if let Some(&value) = source.and_then(|source| world.get::<T>(source)) {
            pieces.iter().for_each(|(piece, _)| _ = world.get_entity_mut(*piece).map(|mut it| _ = it.insert(value)));
        }
    }
    let source = match source {
        Source::Terrain => None,
        Source::Slot(slot) => Some(entities.get(slot)?),
        Source::Unseen => Some(Entity::PLACEHOLDER),
    };
    let pieces =
        pieces.into_iter().map(|(slot, offset)| Ok((entities.get(slot)?, offset))).collect::<Heard<Vec<_>>>()?;
    inherit::<PreviousPose>(world, source, &pieces);
    inherit::<LocalPos>(world, source, &pieces);
    world.write_message(VolumeSplitEvent::new(source, pieces));
    Ok(())
}

//! Passes Esker's messages on as Bevy's.

use std::collections::BTreeMap;
use std::ops::Deref;

use bevy_app::App;
use bevy_ecs::prelude::*;
use esker_physics::volumes::VolumeSplitEvent;

use crate::esker::{self, CollisionEvent};
use crate::links::Links;
use crate::plugin::add_reader;
use crate::simulation::{Esker, PerWorld};
use crate::style::VoxelPalette;

/// Two linked entities began or ceased to touch. Terrain is named by its chunk's entity.
///
/// Every start gets exactly one end, which names the same two entities even if they no longer exist.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Collision {
    /// The two Bevy entities.
    pub entities: [Entity; 2],
    /// Whether they began to touch, rather than ceased to.
    pub started: bool,
    /// Whether this is about overlapping a sensor, rather than a solid contact.
    pub sensor: bool,
}

impl Collision {
    /// What `entity` touched, if it is one of the two.
    pub fn other(&self, entity: Entity) -> Option<Entity> {
        let [first, second] = self.entities;
        (first == entity).then_some(second).or((second == entity).then_some(first))
    }
}

/// Pieces came loose from a volume or from the terrain, and are bodies of their own.
#[derive(Message, Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Split {
    /// The Bevy entity that keeps the rest, or `None` for the terrain.
    pub source: Option<Entity>,
    /// The Bevy entities of the pieces.
    pub pieces: Vec<Entity>,
}

/// A message of Esker's world, as it was written there. [`ForwardMessages`] asks for a type.
#[derive(Message, Clone, Debug, PartialEq)]
pub struct FromEsker<M: esker::Message>(pub M);

impl<M: esker::Message> Deref for FromEsker<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.0
    }
}

/// Lets Bevy's systems read any type of Esker's messages.
///
/// ```
/// # use bevy_esker::{physics::volumes::CrumbEvent, prelude::*};
/// # let mut app = bevy_app::App::new();
/// app.forward_esker_messages::<CrumbEvent>();
/// ```
pub trait ForwardMessages {
    /// Writes each `M` again as a [`FromEsker<M>`]. Asking twice is the same as asking once.
    fn forward_esker_messages<M: esker::Message + Clone>(&mut self) -> &mut Self;
}

impl ForwardMessages for App {
    fn forward_esker_messages<M: esker::Message + Clone>(&mut self) -> &mut Self {
        if !self.world().contains_resource::<Forwarded<M>>() {
            self.add_message::<FromEsker<M>>().insert_resource(Forwarded::<M>(PerWorld::default()));
            add_reader(self, forward::<M>);
        }
        self
    }
}

#[derive(Resource)]
struct Forwarded<M: esker::Message>(PerWorld<esker::MessageCursor<M>>);

fn forward<M: esker::Message + Clone>(
    mut esker: ResMut<Esker>,
    mut cursor: ResMut<Forwarded<M>>,
    mut messages: MessageWriter<FromEsker<M>>,
) {
    let world = esker.world_mut();
    messages.write_batch(cursor.0.get(world, esker::World::message_cursor).read(world).cloned().map(FromEsker));
}

#[derive(Resource, Default)]
pub(crate) struct Translator {
    cursors: PerWorld<(esker::MessageCursor<CollisionEvent>, esker::MessageCursor<VolumeSplitEvent>)>,
    /// The end that each start is owed, by Esker's entities and whether it is a sensor's.
    touching: BTreeMap<([esker::Entity; 2], bool), Collision>,
}

pub(crate) fn translate(
    mut commands: Commands,
    (mut esker, mut links, mut translator): (ResMut<Esker>, ResMut<Links>, ResMut<Translator>),
    (mut collisions, mut splits): (MessageWriter<Collision>, MessageWriter<Split>),
    palettes: Query<&VoxelPalette>,
) {
    let (world, Translator { cursors, touching }) = (esker.world_mut(), &mut *translator);
    if !cursors.is_for(world) {
        collisions.write_batch(std::mem::take(touching).into_values());
    }
    let (touches, cuts) = cursors.get(world, |world| (world.message_cursor(), world.message_cursor()));
    for &CollisionEvent { entities, started, sensor, .. } in touches.read(world) {
        if !started {
            collisions.write_batch(touching.remove(&(entities, sensor)));
        } else if let [Some(first), Some(second)] = entities.map(|entity| links.named(entity)) {
            let start = Collision { entities: [first, second], started, sensor };
            touching.insert((entities, sensor), Collision { started: false, ..start });
            collisions.write(start);
        }
    }
    // A client's frame may hold several ticks, so a piece may split again before it has its palette.
    let mut inherited = BTreeMap::<Entity, &VoxelPalette>::new();
    for split in cuts.read(world) {
        let source = split.source.and_then(|source| links.named(source));
        let pieces = Vec::from_iter(split.pieces.iter().filter_map(|piece| links.get(piece.entity)));
        if let Some(palette) = source.and_then(|source| palettes.get(source).ok().or(inherited.get(&source).copied())) {
            inherited.extend(pieces.iter().map(|&piece| (piece, palette)));
        }
        splits.write(Split { source, pieces });
    }
    for (piece, palette) in inherited {
        commands.entity(piece).try_insert(palette.clone());
    }
    links.forget_ended();
}

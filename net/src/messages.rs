//! The game's messages, as systems write and read them on each side.

use esker_physics::prelude::*;
use serde::Serialize;

use crate::protocol::Payload;
use crate::wire::value::{Unnamed, Value};

/// Write it on a client to send a [`client_message`](crate::Protocol::client_message).
#[derive(Clone, Debug, PartialEq)]
pub struct ToServer<M>(pub M);

/// Read it on a client to get a [`server_message`](crate::Protocol::server_message).
#[derive(Clone, Debug, PartialEq)]
pub struct FromServer<M>(pub M);

/// Read it on the server to get a [`client_message`](crate::Protocol::client_message), or each input in the tick that
/// it is for. An entity in it that the client cannot see is `Entity::PLACEHOLDER`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FromClient<M> {
    /// The sender's player, which the server fills in.
    pub player: Entity,
    /// What it sent.
    pub message: M,
}

/// Write it on the server to send a [`server_message`](crate::Protocol::server_message).
#[derive(Clone, Debug, PartialEq)]
pub struct ToClients<M> {
    player: Option<Entity>,
    message: M,
}

impl<M> ToClients<M> {
    /// For every client that is logged in.
    pub fn all(message: M) -> Self {
        Self { player: None, message }
    }

    /// For the client of one player, if it has one.
    pub fn one(player: Entity, message: M) -> Self {
        Self { player: Some(player), message }
    }
}

impl<M: Payload> Message for ToServer<M> {}
impl<M: Payload> Message for FromServer<M> {}
impl<M: Payload> Message for FromClient<M> {}
impl<M: Payload> Message for ToClients<M> {}

/// Whom a message is for.
#[derive(Clone, Copy)]
pub(crate) enum Audience {
    All,
    Player(Entity),
}

pub(crate) struct Outgoing {
    pub audience: Audience,
    pub value: Unnamed,
}

impl Outgoing {
    fn new(audience: Audience, message: &impl Serialize) -> Result<Self, String> {
        Ok(Self { audience, value: Unnamed::new(message)? })
    }
}

/// Gives the messages of one type that were written since it was last called.
pub(crate) type Outbox = Box<dyn FnMut(&World) -> Vec<Result<Outgoing, String>> + Send>;

/// One type of message, going one way.
#[derive(Clone)]
pub(crate) struct MessageType {
    pub name: String,
    pub outbox: fn(&mut World) -> Outbox,
    /// It takes the entities that the value names, and the player who sent it.
    pub deliver: fn(&mut World, &Value, Vec<Entity>, Entity) -> Result<(), String>,
}

impl MessageType {
    pub fn to_server<M: Payload>(name: &str) -> Self {
        Self {
            name: name.into(),
            outbox: |world| {
                let mut cursor = world.message_cursor::<ToServer<M>>();
                Box::new(move |world| cursor.read(world).map(|sent| Outgoing::new(Audience::All, &sent.0)).collect())
            },
            deliver: |world, value, entities, player| {
                value.read::<M>(entities).map(|message| world.write_message(FromClient { player, message }))
            },
        }
    }

    pub fn to_clients<M: Payload>(name: &str) -> Self {
        Self {
            name: name.into(),
            outbox: |world| {
                let mut cursor = world.message_cursor::<ToClients<M>>();
                Box::new(move |world| {
                    cursor
                        .read(world)
                        .map(|it| Outgoing::new(it.player.map_or(Audience::All, Audience::Player), &it.message))
                        .collect()
                })
            },
            deliver: |world, value, entities, _| {
                value.read::<M>(entities).map(|it| world.write_message(FromServer(it)))
            },
        }
    }
}

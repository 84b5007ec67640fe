//! What a game's server and clients agree on.

use std::any::{TypeId, type_name};
use std::sync::Arc;

use esker_physics::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::control::Control;
use crate::error::SetupError;
use crate::messages::MessageType;
use crate::wire::value::{Unnamed, Value};

/// What an input or a message must be. Every such type has this trait.
pub trait Payload: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Clone + Serialize + DeserializeOwned + Send + Sync + 'static> Payload for T {}

pub(crate) type Apply<I> = Arc<dyn Fn(&I, &mut Control) + Send + Sync>;

/// A game's name, its input `I` with what that does, and its messages. The server and each client take the same.
///
/// The components and resources that are replicated are those that the simulation's registry marks so.
///
/// ```
/// use esker_net::{Control, Protocol};
/// use esker_physics::prelude::*;
///
/// fn walk(wish: &Vec3, control: &mut Control) {
///     control.controller.walk = wish.normalize_or_zero() * 5.0;
/// }
///
/// let protocol = Protocol::new("tag 1.0", walk).client_message::<String>("say").server_message::<String>("hear");
/// ```
#[derive(Clone)]
#[must_use]
pub struct Protocol<I> {
    pub(crate) game: String,
    pub(crate) apply: Apply<I>,
    pub(crate) to_server: Vec<(TypeId, MessageType)>,
    pub(crate) to_clients: Vec<(TypeId, MessageType)>,
    pub(crate) owner_only: Vec<(TypeId, &'static str)>,
}

impl<I: Payload + Default> Protocol<I> {
    /// A client with another `game` is refused, so put in it a version that changes whenever a type's fields do.
    ///
    /// `apply` is called once a tick for each player, with that tick's input. The default input must mean that nothing
    /// is pressed: it stands in while a client is silent. In a short gap, `apply` is not called, and a character walks
    /// on as it did.
    pub fn new(game: &str, apply: impl Fn(&I, &mut Control) + Send + Sync + 'static) -> Self {
        let (to_server, to_clients, owner_only) = Default::default();
        Self { game: game.into(), apply: Arc::new(apply), to_server, to_clients, owner_only }
    }

    /// Lets clients send `M`: they write [`ToServer`](crate::ToServer), and the server reads
    /// [`FromClient`](crate::FromClient). Messages of one type arrive once each, in order.
    pub fn client_message<M: Payload>(mut self, name: &str) -> Self {
        self.to_server.push((TypeId::of::<M>(), MessageType::to_server::<M>(name)));
        self
    }

    /// Lets the server send `M`: it writes [`ToClients`](crate::ToClients), and they read
    /// [`FromServer`](crate::FromServer). Messages of one type arrive once each, in order.
    pub fn server_message<M: Payload>(mut self, name: &str) -> Self {
        self.to_clients.push((TypeId::of::<M>(), MessageType::to_clients::<M>(name)));
        self
    }

    /// The game's name.
    pub fn game(&self) -> &str {
        &self.game
    }

    /// The default input, as it is sent.
    pub(crate) fn idle() -> Result<Value, SetupError> {
        let unfit = |error| SetupError::Protocol(format!("its default input cannot be written: {error}"));
        Ok(Unnamed::new(&I::default()).map_err(unfit)?.named(|_| None))
    }

    /// Sends the replicated component `T` only to its entity's [`Owner`](crate::Owner). A player owns itself.
    pub fn owner_only<T: Component>(mut self) -> Self {
        self.owner_only.push((TypeId::of::<T>(), type_name::<T>()));
        self
    }
}

//! The components that say who is sent what.

use esker_physics::prelude::*;
use serde::{Deserialize, Serialize};

/// Which clients are sent an entity. Without it, all are that have the entity in range. A client always has its player.
///
/// An entity is replicated if it has this, a body, a volume, a gravity source or a replicated component. A system may
/// write it in any tick, by any rule, and the entity then enters and leaves the clients' worlds. A piece that comes
/// loose from a volume is given that volume's, unless it has its own by the end of the tick.
///
/// ```
/// # use {esker_net::Visibility, esker_physics::prelude::*};
/// fn mark_treasure(world: &mut World, place: WorldPos, finder: Entity) {
///     world.spawn((place, Visibility::everywhere().only([finder])));
/// }
/// ```
#[derive(Component, Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Visibility {
    everywhere: bool,
    players: Option<Vec<Entity>>,
}

impl Visibility {
    /// The clients that have it in range. An entity with no position is in range of all.
    pub fn nearby() -> Self {
        Self::default()
    }

    /// Every client, however far away.
    pub fn everywhere() -> Self {
        Self { everywhere: true, players: None }
    }

    /// No client.
    pub fn hidden() -> Self {
        Self::nearby().only([])
    }

    /// Of those, only the clients of these players.
    pub fn only(self, players: impl IntoIterator<Item = Entity>) -> Self {
        Self { players: Some(players.into_iter().collect()), ..self }
    }

    pub(crate) fn is_everywhere(&self) -> bool {
        self.everywhere
    }

    pub(crate) fn admits(&self, player: Entity) -> bool {
        self.players.as_ref().is_none_or(|players| players.contains(&player))
    }
}

/// The player whose client is sent this entity's [`owner_only`](crate::Protocol::owner_only) components.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner(pub Entity);

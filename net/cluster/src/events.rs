//! What a game's systems can see of a cluster.

use esker_physics::prelude::*;
use esker_physics::registry::StableId;

/// Marks the stand-in for an entity that is not on this node, and that a saved value here refers to. It has that entity's
/// [`StableId`], and becomes that entity if it arrives. Nothing that is done to it reaches the other node.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Elsewhere;

/// A node writes it as a message, before the systems of a tick run.
#[derive(Message, Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClusterEvent {
    /// An entity came with a region or from another node. Observers and journals see that as a spawn.
    #[non_exhaustive]
    Arrived {
        /// Its id.
        id: StableId,
        /// What it is here.
        entity: Entity,
    },
    /// An entity left. Observers and journals see that as a despawn, or as removals if it leaves a stand-in.
    #[non_exhaustive]
    Departed {
        /// Its id.
        id: StableId,
        /// What it was here.
        entity: Entity,
    },
    /// All that this node did before this tick count, and since any `Reset`, will outlast a crash.
    #[non_exhaustive]
    Checkpointed {
        /// The tick count.
        tick: u64,
    },
    /// The node's lease expired. It has dropped its entities and regions, which resume from their last checkpoint.
    Reset,
}

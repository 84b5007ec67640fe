//! What goes on the stream: reliably, and in order.

use std::net::SocketAddr;

use esker_physics::prelude::*;
use serde::{Deserialize, Serialize};

use super::cut::Cut;
use super::packed::Packed;
use super::value::Value;
use super::voxels::Voxels;

/// The client's first frame is [`VERSION`](super::VERSION) and this.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Hello {
    pub game: String,
    /// Every type that goes over the wire.
    pub types: Vec<String>,
    pub credentials: String,
    /// From the [`Welcome`] to an earlier connection.
    pub ticket: Option<u128>,
    pub roaming: Roaming,
}

/// What a client brings from another node of a cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Roaming {
    /// From a [`Route`], or empty.
    pub ticket: Vec<u8>,
    /// Whether a node sent it to this one.
    pub was_sent: bool,
    /// The node that it tried last.
    pub last: Option<SocketAddr>,
    /// The chunks that it still has, each with the hash of its content.
    pub chunks: Vec<(ChunkCoord, [u8; 8])>,
}

/// The server's first frame. Only a node of a cluster gives a route.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Greeting {
    Welcome(Welcome, Option<Route>),
    /// Ask this node, or else any.
    Onward(Option<SocketAddr>, Route),
}

/// How a client finds its player again in a cluster.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Route {
    /// What it is to show. An empty one leaves it the one that it has.
    pub ticket: Vec<u8>,
    /// Where it can ask.
    pub nodes: Vec<SocketAddr>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Welcome {
    pub send_every: u8,
    pub ticket: u128,
}

/// A message, by the place of its type in the protocol. It is all that a client sends after its [`Hello`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Letter {
    pub kind: u16,
    pub value: Value,
}

/// What the server sends after its [`Welcome`]. An entity goes by its slot: a small number, for one client.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum News {
    /// The frames since the last of these apply together, when the client shows this tick.
    Tick(u64),
    Chunk(ChunkCoord, Voxels),
    /// The chunk is pending again.
    Forget(ChunkCoord),
    Enter(Enter),
    /// Where an entity is exactly, or that it has no position.
    Pose(u32, Option<ExactPose>),
    /// The value of one kind of an entity's component, or that it has none.
    Component(u32, u16, Option<Packed>),
    Leave(u32),
    Resource(u16, Option<Packed>),
    /// The settings of the client's own character.
    Controller(CharacterController),
    Message(Letter),
    /// The nodes of its [`Route`] have changed.
    Nodes(Vec<SocketAddr>),
    Volume(u32, VolumeNews),
    /// What a `VolumeSplitEvent` says: each piece's slot and offset.
    Split(Source, Vec<(u32, VoxelPos)>),
}

/// What becomes of one entity's volume.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum VolumeNews {
    Removed,
    /// It is empty, and has voxels of this size.
    Begun(f32),
    /// It has voxels of this size, and is a copy of some cells of the terrain, or of the volume in this slot.
    Cut(f32, Option<u32>, Cut),
    Part(ChunkCoord, Voxels),
    /// A list of at most [`MOST_PENDING`] parts, each as `[i16; 3]`, that have yet to come.
    Pending(Packed),
}

pub(crate) const MOST_PENDING: usize = 1 << 14;

/// What pieces came loose from.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) enum Source {
    Terrain,
    Slot(u32),
    /// An entity that the client lacks.
    Unseen,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Enter {
    pub slot: u32,
    /// The high half of its stable id, if that is not the same as in the last of these.
    pub run: Option<u64>,
    pub serial: u64,
    /// Whether it is the client's player.
    pub own: bool,
    pub pose: Option<ExactPose>,
}

/// A position, and a rotation if there is any.
pub(crate) type ExactPose = (WorldPos, Option<Quat>);

//! The demo over a network: a game of walking, digging and building, its server, and bots that play it.

mod bot;
#[cfg(feature = "cluster")]
mod cluster;
#[cfg(feature = "cluster")]
mod cluster_report;
mod game;
mod host;
mod invitation;
mod metronome;
mod swarm;

#[cfg(feature = "cluster")]
pub use self::cluster::{ClusterHost, Terrain};
#[cfg(feature = "cluster")]
pub use self::cluster_report::ClusterReport;
pub use self::game::{Input, REACH, connect};
pub use self::host::Host;
pub use self::invitation::{read_invitation, write_invitation};
pub use self::metronome::Metronome;
pub use self::swarm::{Swarm, SwarmReport};

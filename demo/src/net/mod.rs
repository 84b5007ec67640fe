//! The demo over a network: a game of walking, digging and building, its server, and bots that play it.

mod bot;
mod game;
mod host;
mod invitation;
mod metronome;
mod swarm;

pub use self::game::{Input, REACH, connect};
pub use self::host::Host;
pub use self::invitation::{read_invitation, write_invitation};
pub use self::metronome::Metronome;
pub use self::swarm::{Swarm, SwarmReport};

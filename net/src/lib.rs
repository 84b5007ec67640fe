//! One shared, destructible Esker world over QUIC, with no async runtime.
//!
//! A [`Server`] ticks the one `Simulation` that decides everything. Each [`Client`] keeps a `Simulation` of its own in
//! step with what is near its player, so meshes and queries work there too. Both are built from one [`Protocol`], and
//! take the time as an argument. `docs/multiplayer.md` is the manual.
//!
//! | To | Use |
//! |---|---|
//! | Say what an input does | [`Protocol::new`], [`Control`] |
//! | Let players in | [`Invitation`], [`Login`], [`PlayerEvent`] |
//! | Replicate a type | `Uses::REPLICATED` in the simulation's registry, [`Protocol::owner_only`] |
//! | Say who sees an entity | [`Visibility`], [`Owner`] |
//! | Send messages | [`ToServer`], [`FromClient`], [`ToClients`], [`FromServer`] |
//! | Judge a shot | [`cast_ray_as_seen`] |
//! | Test on a bad link, in virtual time | the [`socket`] module |

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod client;
mod control;
mod error;
#[cfg(test)]
mod fuzz;
mod limits;
mod messages;
mod protocol;
mod quic;
mod range;
mod schema;
mod server;
pub mod socket;
mod stance;
mod visibility;
mod wire;

pub use client::{Client, ClientStats, PendingParts, Status};
pub use control::Control;
pub use error::{Cause, Disconnect, SetupError};
pub use limits::{ClientSettings, ServerSettings};
pub use messages::{FromClient, FromServer, ToClients, ToServer};
pub use protocol::{Payload, Protocol};
pub use quic::{Identity, Invitation, Traffic};
pub use server::{Login, PlayerEvent, SeenHit, Server, cast_ray_as_seen};
pub use visibility::{Owner, Visibility};

/// What `esker-cluster` needs of a server. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::server::Applicant;
    pub use crate::wire::frames::Route;
}

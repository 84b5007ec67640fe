//! Why a server or a client could not be made, and why a connection ended.

use std::fmt::Display;

use esker_physics::registry::RegistryError;

/// Why a server, a client, an identity or an invitation could not be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// A certificate or a key cannot be used.
    #[error("the certificate or its key cannot be used: {0}")]
    Certificate(String),
    /// An invitation cannot be read or followed.
    #[error("the invitation cannot be used: {0}")]
    Invitation(String),
    /// The protocol contradicts itself or the simulation's registry.
    #[error("the protocol cannot be used: {0}")]
    Protocol(String),
    /// The registry refused one of the types that multiplayer needs, as it does once a save is open.
    #[error(transparent)]
    Registry(#[from] RegistryError),
    /// A setting is out of range.
    #[error("the setting {name} must be {range}")]
    #[non_exhaustive]
    Setting {
        /// The field.
        name: &'static str,
        /// What it may be.
        range: &'static str,
    },
}

/// The kind of a [`Disconnect`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    // The numbers are the codes with which a connection is closed, in every version of the protocol.
    /// The client left.
    #[error("the client left")]
    Left = 0,
    /// The server was closed.
    #[error("the server stopped")]
    Stopped = 1,
    /// The game's hook refused the login.
    #[error("the login was refused")]
    Refused = 2,
    /// The two sides differ in their version, their game or their registered types.
    #[error("the client does not match the server")]
    Mismatch = 3,
    /// The server has as many clients as it takes.
    #[error("the server is full")]
    Full = 4,
    /// Another login took the player.
    #[error("the player logged in again")]
    Replaced = 5,
    /// The game dropped the client, or despawned its player.
    #[error("the game dropped the player")]
    Kicked = 6,
    /// A size, a rate or a queue passed its limit.
    #[error("a limit was passed")]
    OverLimit = 7,
    /// One side sent what the protocol does not allow.
    #[error("the protocol was broken")]
    Malformed = 8,
    /// The other side was silent for too long.
    #[error("the connection timed out")]
    TimedOut = 9,
    /// The server is not the one that the invitation names.
    #[error("the server is not trusted")]
    Untrusted = 10,
    /// The connection failed in some other way.
    #[error("the connection was lost")]
    Lost = 11,
    /// The player is on another node of a cluster. A client follows it by itself.
    #[error("the player has moved to another node")]
    Moved = 12,
}

impl Cause {
    pub(crate) fn from_code(code: u64) -> Self {
        use Cause::*;
        let all = [Left, Stopped, Refused, Mismatch, Full, Replaced, Kicked, OverLimit, Malformed, TimedOut, Untrusted];
        all.into_iter().chain([Moved]).find(|cause| *cause as u64 == code).unwrap_or(Lost)
    }

    /// The detail may quote the other side, so it is cut short and cannot steer a terminal or forge a line of a log.
    pub(crate) fn because(self, detail: impl Display) -> Disconnect {
        const LONGEST: usize = 250;
        let printable = |letter: char| if letter.is_control() { char::REPLACEMENT_CHARACTER } else { letter };
        Disconnect { cause: self, detail: detail.to_string().chars().take(LONGEST).map(printable).collect() }
    }
}

/// Why a connection ended. The side that ends it tells the other.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}{}{detail}", if detail.is_empty() { "" } else { ": " })]
#[non_exhaustive]
pub struct Disconnect {
    /// Its kind.
    pub cause: Cause,
    /// The particulars, in at most 250 characters, none of which is a control character.
    pub detail: String,
}

/// The outcome of taking in what the other side sent.
pub(crate) type Heard<T = ()> = Result<T, Disconnect>;

pub(crate) fn malformed(detail: impl Display) -> Disconnect {
    Cause::Malformed.because(detail)
}

pub(crate) fn over_limit(detail: impl Display) -> Disconnect {
    Cause::OverLimit.because(detail)
}

//! The settings of each side, and the limits that are part of the protocol.

use std::time::Duration;

use esker_physics::voxel::internal::setters;

use crate::error::SetupError;

/// The most bytes of a component, a resource or a message, as it is before compression.
pub(crate) const MAX_VALUE: usize = 1 << 20;
/// The most bytes of a frame from the server.
pub(crate) const MAX_FRAME: usize = MAX_VALUE + (1 << 16);
/// The most bytes of a login, with the names of the registered types.
pub(crate) const MAX_LOGIN: usize = 1 << 16;
/// The most bytes of a cluster's ticket.
pub(crate) const MAX_TICKET: usize = 256;
/// The most bytes of one input.
pub(crate) const MAX_INPUT: usize = 256;
/// The most bytes of a frame from a client, beside its message.
pub(crate) const LETTER_HEAD: usize = 16;
/// How deeply a message or an input may nest.
pub(crate) const MAX_DEPTH: usize = 64;

/// A server's rates and limits. A client that passes a limit is dropped with [`Cause::OverLimit`](crate::Cause).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ServerSettings {
    /// The most clients at once: 256 by default.
    pub max_clients: usize,
    /// What each client is sent at most, in bits a second, with all headers: 512,000 by default.
    pub bandwidth: u32,
    /// A client is sent news once in this many ticks: 3 by default, and at most 60.
    pub send_every: u32,
    /// The most bytes of a message from a client: 16,384 by default, and at most 1 MiB.
    pub max_message: usize,
    /// The messages that a client may send in a second, where each whole KiB counts as one more: 60 by default. It may
    /// save up four seconds' worth.
    pub message_rate: u32,
    /// The most bytes that may wait for a client that is slow to read: 4 MiB by default.
    pub max_backlog: usize,
    /// How long a client may stay silent, leave its news unread, or take to log in: 10 s by default.
    pub timeout: Duration,
    /// The furthest that [`cast_ray_as_seen`](crate::cast_ray_as_seen) looks back: 500 ms by default, and at most 5 s.
    pub max_rewind: Duration,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            max_clients: 256,
            bandwidth: 512_000,
            send_every: 3,
            max_message: 16_384,
            message_rate: 60,
            max_backlog: 4 << 20,
            timeout: Duration::from_secs(10),
            max_rewind: Duration::from_millis(500),
        }
    }
}

fn require(holds: bool, name: &'static str, range: &'static str) -> Result<(), SetupError> {
    if holds { Ok(()) } else { Err(SetupError::Setting { name, range }) }
}

fn check_timeout(timeout: Duration) -> Result<(), SetupError> {
    require((1.0..=3600.0).contains(&timeout.as_secs_f64()), "timeout", "from 1 s to an hour")
}

impl ServerSettings {
    setters!(max_clients: usize, bandwidth: u32, send_every: u32, max_message: usize, message_rate: u32);
    setters!(max_backlog: usize, timeout: Duration, max_rewind: Duration);

    pub(crate) fn check(&self) -> Result<(), SetupError> {
        require(self.bandwidth >= 64_000, "bandwidth", "at least 64,000 bits a second")?;
        require((1..=60).contains(&self.send_every), "send_every", "from 1 to 60 ticks")?;
        require(self.max_message <= MAX_VALUE, "max_message", "at most 1 MiB")?;
        require(self.max_backlog >= 2 * MAX_VALUE, "max_backlog", "at least 2 MiB")?;
        require(self.max_rewind <= Duration::from_secs(5), "max_rewind", "at most 5 s")?;
        check_timeout(self.timeout)
    }
}

/// A client's limits, and whom it trusts. It leaves a server that passes a limit, with [`Cause::OverLimit`](crate::Cause).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClientSettings {
    /// The most entities that it holds at once: 262,144 by default.
    pub max_entities: usize,
    /// The most bytes of voxels, components and resources that it holds, uncompressed: 1 GiB by default.
    pub max_memory: usize,
    /// How long the server may stay silent: 10 s by default.
    pub timeout: Duration,
    /// The certificates, in PEM, of the authorities that may vouch for a server that an invitation
    /// [names](crate::Invitation::named). There are none by default.
    pub authorities: String,
    /// In a cluster, how long it goes on looking for its player when it has lost its node: 30 s by default.
    pub patience: Duration,
    /// In a cluster, the [ticket](crate::Client::ticket) of an earlier client, whose player it is to have.
    pub ticket: Vec<u8>,
}

impl Default for ClientSettings {
    fn default() -> Self {
        Self {
            max_entities: 1 << 18,
            max_memory: 1 << 30,
            timeout: Duration::from_secs(10),
            authorities: String::new(),
            patience: Duration::from_secs(30),
            ticket: Vec::new(),
        }
    }
}

impl ClientSettings {
    setters!(max_entities: usize, max_memory: usize, timeout: Duration, authorities: String);
    setters!(patience: Duration, ticket: Vec<u8>);

    pub(crate) fn check(&self) -> Result<(), SetupError> {
        require(self.ticket.len() <= MAX_TICKET, "ticket", "at most 256 bytes")?;
        check_timeout(self.timeout)
    }
}

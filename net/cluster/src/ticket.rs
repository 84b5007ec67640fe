//! What lets a client have its player back on any node.

use esker_physics::prelude::*;
use esker_physics::registry::StableId;
use ring::hmac;
use serde::{Deserialize, Serialize};

use crate::protocol::world::random;

/// Marks a player that was given to a client.
#[derive(Component, Clone, Serialize, Deserialize)]
pub(crate) struct Seat {
    /// It is in the client's ticket. A new one revokes that.
    pub secret: [u8; 16],
    /// Whether the game has yet to be told that the client has left.
    pub attended: bool,
}

impl Seat {
    pub fn new(attended: bool) -> Self {
        Self { secret: random(), attended }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    pub player: StableId,
    pub secret: [u8; 16],
}

/// Signs with a key that only the cluster has.
pub(crate) struct Signer(hmac::Key);

impl Signer {
    pub fn new(secret: &[u8]) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, secret))
    }

    /// No purpose gives the signature of a ticket.
    pub fn derive(&self, purpose: &str) -> [u8; 32] {
        hmac::sign(&self.0, &[b"game ", purpose.as_bytes()].concat())
            .as_ref()
            .try_into()
            .expect("SHA-256 gives 32 bytes")
    }

    pub fn issue(&self, ticket: Ticket) -> Vec<u8> {
        let body = [&b"T"[..], &ticket.player.to_bits().to_le_bytes(), &ticket.secret].concat();
        [&body, hmac::sign(&self.0, &body).as_ref()].concat()
    }

    pub fn check(&self, bytes: &[u8]) -> Option<Ticket> {
        let (body, signature) = bytes.split_at_checked(33)?;
        hmac::verify(&self.0, body, signature).ok()?;
        let (player, secret) = body.strip_prefix(b"T")?.split_first_chunk()?;
        Some(Ticket { player: StableId::from_bits(u128::from_le_bytes(*player)), secret: secret.try_into().ok()? })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unchanged_ticket_of_the_same_cluster_is_taken() {
        let (signer, player) = (Signer::new(b"one"), StableId::from_bits(77));
        let ticket = signer.issue(Ticket { player, secret: [5; 16] });
        assert!(signer.check(&ticket).is_some_and(|ticket| ticket.player == player && ticket.secret == [5; 16]));
        assert!(Signer::new(b"two").check(&ticket).is_none());
        for index in 0..ticket.len() {
            let mut forged = ticket.clone();
            forged[index] ^= 1;
            assert!(signer.check(&forged).is_none() && signer.check(&ticket[..index]).is_none(), "byte {index}");
        }
    }
}

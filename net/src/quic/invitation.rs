//! What a client needs to join, as one line of text.

use std::fmt;
use std::net::SocketAddr;
use std::str::FromStr;

use crate::error::SetupError;

const HEADING: &str = "esker-invitation";

/// Where a server is, how to know it, and what to tell its login hook.
///
/// `to_string` gives one line, and `parse` reads it back. That line holds the credentials, so share it as a password.
///
/// ```
/// let invitation: esker_net::Invitation = "esker-invitation 127.0.0.1:4000 name:localhost open sesame".parse()?;
/// assert_eq!((invitation.address().port(), invitation.credentials()), (4000, "open sesame"));
/// # Ok::<(), esker_net::SetupError>(())
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Invitation {
    address: SocketAddr,
    pub(super) proof: Proof,
    credentials: String,
}

/// How a client knows the server.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Proof {
    /// The SHA-256 of its certificate.
    Fingerprint([u8; 32]),
    /// The name for which an authority has signed its certificate.
    Name(String),
}

impl Invitation {
    pub(super) fn new(address: SocketAddr, proof: Proof) -> Self {
        Self { address, proof, credentials: String::new() }
    }

    /// An invitation to a server whose certificate is for `name`, and is signed by one of the client's
    /// [authorities](crate::ClientSettings::authorities). [`Server::invitation`](crate::Server::invitation) gives one
    /// that needs no authority.
    pub fn named(address: SocketAddr, name: &str) -> Self {
        Self::new(address, Proof::Name(name.into()))
    }

    /// The same with another address, such as the server's public one.
    #[must_use]
    pub fn with_address(self, address: SocketAddr) -> Self {
        Self { address, ..self }
    }

    /// The same with this text for the server's hook: a password, a name or a token. The space round it is dropped.
    #[must_use]
    pub fn with_credentials(self, credentials: &str) -> Self {
        Self { credentials: credentials.trim().into(), ..self }
    }

    /// Where the server is.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// What the server's hook is told.
    pub fn credentials(&self) -> &str {
        &self.credentials
    }
}

impl fmt::Debug for Invitation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Invitation").field("address", &self.address).finish_non_exhaustive()
    }
}

impl fmt::Display for Invitation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{HEADING} {} ", self.address)?;
        match &self.proof {
            Proof::Name(name) => write!(f, "name:{name}")?,
            Proof::Fingerprint(bytes) => {
                f.write_str("sha256:")?;
                bytes.iter().try_for_each(|byte| write!(f, "{byte:02x}"))?;
            }
        }
        if self.credentials.is_empty() { Ok(()) } else { write!(f, " {}", self.credentials) }
    }
}

impl FromStr for Invitation {
    type Err = SetupError;

    fn from_str(text: &str) -> Result<Self, SetupError> {
        let bad = |detail: &str| SetupError::Invitation(detail.into());
        let mut rest = text.trim_start_matches('\u{feff}');
        let [heading, address, proof] = [(); 3].map(|()| {
            let line = rest.trim_start();
            let (word, after) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            rest = after;
            word
        });
        if heading != HEADING {
            return Err(bad("it does not start with `esker-invitation`"));
        }
        let address = address.parse().map_err(|_| bad("its second word is not an IP address with a port"))?;
        let proof = match proof.split_once(':') {
            Some(("name", name)) => Proof::Name(name.into()),
            Some(("sha256", digits)) => {
                Proof::Fingerprint(from_hex(digits).ok_or_else(|| bad("its fingerprint is not 64 hexadecimal digits"))?)
            }
            _ => return Err(bad("its third word starts with neither `sha256:` nor `name:`")),
        };
        Ok(Self::new(address, proof).with_credentials(rest))
    }
}

fn from_hex(text: &str) -> Option<[u8; 32]> {
    let digits: Vec<u32> = text.chars().map(|digit| digit.to_digit(16)).collect::<Option<_>>()?;
    (digits.len() == 64).then(|| std::array::from_fn(|byte| (digits[2 * byte] * 16 + digits[2 * byte + 1]) as u8))
}

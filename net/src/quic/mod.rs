//! Encrypted connections, each with one ordered stream and with datagrams. It alone imports quinn and rustls.

mod congestion;
mod host;
mod invitation;
mod link;
mod trust;

pub(crate) use host::{Arrival, Dialer, Host, Knock};
pub use invitation::Invitation;
pub(crate) use link::Link;
pub use link::Traffic;
pub use trust::Identity;
pub(crate) use trust::secret;

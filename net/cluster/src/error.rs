//! What can go wrong with a cluster.

use esker_net::SetupError;
use esker_physics::SaveError;
use esker_physics::registry::RegistryError;

/// Why a node could not join or has stopped, or why a world could not be read, imported or exported.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ClusterError {
    /// etcd did not answer, or refused.
    #[error("etcd cannot be used: {0}")]
    Etcd(String),
    /// The object store did not answer, or refused.
    #[error("the object store cannot be used: {0}")]
    Store(String),
    /// The cluster has another version, game, terrain, registry or store. The text names the first difference.
    #[error("this program does not match the cluster: {0}")]
    Mismatch(String),
    /// A live node has this name.
    #[error("a node named {0:?} is in the cluster already")]
    NameInUse(String),
    /// The node's lease ran out, so its regions are others' now.
    #[error("the node's lease has expired")]
    Fenced,
    /// A record or a blob is missing, or cannot be read. It is left as it is.
    #[error("the cluster's data is damaged: {0}")]
    Damaged(String),
    /// No node has founded a world, and none was imported.
    #[error("the cluster has no world yet")]
    NoWorld,
    /// An import or an export would replace a world, or would miss part of one.
    #[error("the world cannot be copied: {0}")]
    Transfer(String),
    /// A setting, an address or a name cannot be used.
    #[error("{0}")]
    Setting(String),
    /// The save or the map cannot be used.
    #[error(transparent)]
    Save(#[from] SaveError),
    /// The server could not be made.
    #[error(transparent)]
    Server(#[from] SetupError),
    /// The registry refused one of the types that a cluster needs, as it does once a save is open.
    #[error(transparent)]
    Registry(#[from] RegistryError),
}

pub(crate) type Result<T, E = ClusterError> = std::result::Result<T, E>;

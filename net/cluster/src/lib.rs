//! One Esker world on several machines. etcd says which node owns each region, and an object store holds the regions.
//!
//! `docs/cluster.md` is the manual.
//!
//! | To | Use |
//! |---|---|
//! | Serve players on one node of many | [`Node`], in place of `esker_net::Server` |
//! | Run a node with no clients | [`Member`] |
//! | Reach etcd and the store | [`Stores`], with the cargo features `etcd` and `s3` |
//! | Test in virtual time, with faults | the [`memory`] module |
//! | Hear what comes and goes | [`ClusterEvent`], [`Elsewhere`] |
//! | Look at a cluster | [`status`] |
//! | Move a world in or out | [`import`], [`export`] |

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod error;
mod events;
mod member;
mod node;
mod protocol;
mod region;
mod settings;
mod site;
mod status;
mod stores;
mod ticket;
mod transfer;

pub use error::ClusterError;
pub use events::{ClusterEvent, Elsewhere};
pub use member::{Activity, Member};
pub use node::Node;
pub use region::Region;
pub use settings::NodeSettings;
pub use status::{ClusterStatus, NodeStatus, status};
#[cfg(feature = "etcd")]
pub use stores::Endpoints;
pub use stores::{Stores, memory};
pub use transfer::{export, import};

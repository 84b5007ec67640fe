//! A look at a cluster from outside.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use crate::error::{ClusterError, Result};
use crate::protocol::records::*;
use crate::protocol::world::WorldRecord;
use crate::region::Region;
use crate::stores::{Io, Range, Stores};

/// What etcd says of a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClusterStatus {
    /// The name of its game.
    pub game: String,
    /// Its map and streaming source, in words.
    pub terrain: String,
    /// The live nodes, by name.
    pub nodes: Vec<NodeStatus>,
    /// The regions that hold something, and that no live node owns.
    pub dormant_regions: usize,
    /// The entries in inboxes: what has been sent to a region, and is not in its checkpoint yet.
    pub parcels: usize,
}

/// One live node.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeStatus {
    /// Its name.
    pub name: String,
    /// Where its clients reach it, if it takes any.
    pub address: Option<SocketAddr>,
    /// Whether it is being drained.
    pub draining: bool,
    /// The regions that it owns, in order.
    pub regions: Vec<Region>,
    /// Its clients.
    pub players: u32,
    /// Its load, which is the number of its anchors.
    pub anchors: u32,
    /// Its tick count.
    pub tick: u64,
    /// The median time of a tick, over some 300 recent ones.
    pub median_tick: Duration,
    /// The longest of them.
    pub longest_tick: Duration,
}

/// Reads the state of a cluster, and blocks meanwhile. It asks only etcd, and reads the record of every region.
///
/// # Errors
/// If etcd cannot be reached, or has no world for this cluster.
pub fn status(stores: &Stores) -> Result<ClusterStatus> {
    let io = Io::new(stores);
    let world = io.block_on(WorldRecord::read(&io))?.ok_or(ClusterError::NoWorld)?;
    let io = io.within(world.id);
    let scan = |prefix| io.block_on(io.insist(|| io.scan(Range::under(prefix))));
    let mut nodes = BTreeMap::new();
    for entry in scan(CARDS)? {
        let Card { name, address, report, .. } = decode(&entry)?;
        let Report { draining, players, load: anchors, tick, median_tick, longest_tick } = report;
        let node = NodeStatus {
            name,
            address,
            draining,
            regions: Vec::new(),
            players,
            anchors,
            tick,
            median_tick,
            longest_tick,
        };
        nodes.extend(SessionId::in_key(&entry.key).map(|session| (session, node)));
    }
    let mut dormant_regions = 0;
    for entry in scan(REGIONS)? {
        let Record { owner, stock } = decode(&entry)?;
        match owner.and_then(|owner| nodes.get_mut(&owner)) {
            Some(node) => node.regions.push(region_in(&entry.key)?),
            None => dormant_regions += usize::from(!stock.blobs.is_empty()),
        }
    }
    let mut nodes = Vec::from_iter(nodes.into_values());
    nodes.iter_mut().for_each(|node| node.regions.sort_unstable());
    nodes.sort_by(|a, b| a.name.cmp(&b.name));
    let parcels = scan(INBOXES)?.len();
    Ok(ClusterStatus { game: world.kind.game, terrain: world.kind.ground, nodes, dormant_regions, parcels })
}

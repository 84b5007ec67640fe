//! What `cluster status` prints.

use std::fmt;

use esker_cluster::{ClusterStatus, NodeStatus, Region};
use serde::Serialize;

/// The regions that a line of the table names.
const LISTED: usize = 6;

/// A cluster's nodes.
#[derive(Clone, Debug, Serialize)]
pub struct ClusterReport {
    game: String,
    terrain: String,
    nodes: Vec<NodeReport>,
    /// On all nodes.
    players: u32,
    /// That nodes own.
    regions: usize,
    /// That hold something, and that no node owns.
    dormant_regions: usize,
    parcels: usize,
}

#[derive(Clone, Debug, Serialize)]
struct NodeReport {
    name: String,
    address: String,
    draining: bool,
    players: u32,
    anchors: u32,
    /// The x and z of each, in steps of 256 m.
    regions: Vec<[i64; 2]>,
    has_commons: bool,
    tick: u64,
    tick_ms: TickTimes,
}

#[derive(Clone, Copy, Debug, Serialize)]
struct TickTimes {
    median: f64,
    max: f64,
}

impl ClusterReport {
    /// The figures of a status.
    pub fn of(status: &ClusterStatus) -> Self {
        let nodes = Vec::from_iter(status.nodes.iter().map(NodeReport::of));
        Self {
            game: status.game.clone(),
            terrain: status.terrain.clone(),
            players: nodes.iter().map(|node| node.players).sum(),
            regions: nodes.iter().map(|node| node.regions.len()).sum(),
            dormant_regions: status.dormant_regions,
            parcels: status.parcels,
            nodes,
        }
    }
}

impl NodeReport {
    fn of(node: &NodeStatus) -> Self {
        let [median, max] = [node.median_tick, node.longest_tick].map(|time| time.as_micros() as f64 / 1000.0);
        Self {
            name: node.name.clone(),
            address: node.address.map_or("-".into(), |address| address.to_string()),
            draining: node.draining,
            players: node.players,
            anchors: node.anchors,
            regions: node.regions.iter().filter(|it| **it != Region::COMMONS).map(|it| [it.x, it.z]).collect(),
            has_commons: node.regions.contains(&Region::COMMONS),
            tick: node.tick,
            tick_ms: TickTimes { median, max },
        }
    }
}

impl fmt::Display for ClusterReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { game, terrain, nodes, players, regions, dormant_regions, .. } = self;
        writeln!(f, "World    {game:?}, with {}", terrain.replace(char::is_control, " "))?;
        writeln!(
            f,
            "In all   {} nodes, {players} players, {regions} regions running and {dormant_regions} dormant",
            nodes.len()
        )?;
        let width = nodes.iter().map(|node| node.name.chars().count()).fold(4, usize::max);
        writeln!(f, "\n{:width$}  {:21}  Players  Tick, ms  Longest  Regions", "Node", "Address")?;
        for NodeReport { name, address, draining, players, regions, tick_ms: TickTimes { median, max }, .. } in nodes {
            write!(
                f,
                "{:width$}  {address:21}  {players:7}  {median:8.2}  {max:7.2}  {:7}",
                name.escape_debug().to_string(),
                regions.len()
            )?;
            regions.iter().take(LISTED).try_for_each(|[x, z]| write!(f, " ({x}, {z})"))?;
            writeln!(
                f,
                "{}{}",
                if regions.len() > LISTED { " ..." } else { "" },
                if *draining { " draining" } else { "" }
            )?;
        }
        Ok(())
    }
}

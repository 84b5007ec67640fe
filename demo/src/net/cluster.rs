//! The demo's server as one node of a cluster, and its world on the way in and out of one.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use anyhow::ensure;
use esker_cluster::{Activity, Node, NodeSettings, Stores};
use esker_net::{Invitation, Login};
use esker_physics::prelude::*;
use esker_physics::registry::Uses;

use super::game::{Input, protocol};
use super::host::{Guest, Start, add_rules, admit, bind, set_the_scene, settings};
use crate::scene::{Scene, dropped_bodies};

/// Which world is meant.
#[derive(Clone, Copy, Debug)]
pub struct Terrain<'a> {
    /// The map, unless the terrain is endless.
    pub map: Option<&'a Path>,
    /// The seed.
    pub seed: u64,
}

impl Terrain<'_> {
    fn scene(self, bodies: Option<u32>) -> anyhow::Result<(Scene, Start)> {
        let (mut scene, start) = set_the_scene(self.map, self.seed, bodies)?;
        scene.sim.register_component::<Guest>("demo.Guest", Uses::SAVED)?;
        Ok((scene, start))
    }

    /// Makes the save in `folder` the world of a cluster that has none.
    ///
    /// # Errors
    /// If the cluster has one, or the save is not of this terrain.
    pub fn import(self, folder: &Path, stores: &Stores) -> anyhow::Result<Simulation> {
        let mut sim = self.scene(None)?.0.sim;
        esker_cluster::import(&mut sim, stores, protocol().game(), folder)?;
        Ok(sim)
    }

    /// Writes a cluster's world as a new save in `folder`. As in any of the demo's saves, players are left out.
    ///
    /// # Errors
    /// If the folder has a save, a node is running, or the world is not of this terrain.
    pub fn export(self, folder: &Path, stores: &Stores) -> anyhow::Result<Simulation> {
        ensure!(SaveInfo::read(folder)?.is_none(), "{} has a save already", folder.display());
        let mut sim = self.scene(None)?.0.sim;
        esker_cluster::export(&mut sim, stores, protocol().game())?;
        let guests = Vec::from_iter(sim.world().iter_component::<Guest>().map(|(guest, _)| guest));
        guests.into_iter().for_each(|guest| _ = sim.world_mut().despawn(guest));
        ensure!(sim.open_save(SaveConfig::new(folder))? == SaveStart::New, "{} has a save already", folder.display());
        sim.close_save()?;
        Ok(sim)
    }
}

/// A scene, and the node that serves its share of it.
pub struct ClusterHost {
    /// It has the regions that the node owns.
    pub sim: Simulation,
    node: Node<Input>,
    password: String,
}

impl ClusterHost {
    /// Listens, and joins the cluster. The first node of a world drops its bodies.
    ///
    /// # Errors
    /// If the map cannot be loaded, the address cannot be had, or the cluster refuses.
    pub fn join(
        listen: SocketAddr,
        terrain: Terrain,
        bodies: Option<u32>,
        stores: &Stores,
        node: NodeSettings,
    ) -> anyhow::Result<Self> {
        let (socket, (mut scene, start)) = (bind(listen)?, terrain.scene(bodies)?);
        scene.drop_bodies()?;
        let mut sim = scene.sim;
        // The scene's anchor is there to keep the ground under its bodies.
        if dropped_bodies(&sim).is_empty() {
            let anchors = Vec::from_iter(sim.world().iter_component::<Anchor>().map(|(anchor, _)| anchor));
            anchors.into_iter().for_each(|anchor| _ = sim.world_mut().despawn(anchor));
        }
        let expected = Arc::new(OnceLock::<String>::new());
        let known = expected.clone();
        let login = move |world: &mut World, login: &Login| admit(world, login, known.wait(), &start);
        let node = Node::join(&mut sim, &protocol(), socket, stores, node.with_server(settings()), login)?;
        let secret = node.member().shared_secret("password");
        let password = expected.get_or_init(|| secret[..16].iter().map(|byte| format!("{byte:02x}")).collect()).clone();
        add_rules(&mut sim);
        Ok(Self { sim, node, password })
    }

    /// What a client needs, to play anywhere in the world.
    pub fn invitation(&self) -> Invitation {
        self.node.invitation().with_credentials(&self.password)
    }

    /// Runs one tick, if the node can.
    pub fn tick(&mut self, now: Instant) -> Activity {
        self.node.tick(&mut self.sim, now).clone()
    }

    /// Starts to hand its regions and clients to the other nodes.
    pub fn drain(&mut self) {
        self.node.member_mut().drain();
    }
}

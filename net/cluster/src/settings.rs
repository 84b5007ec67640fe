//! A node's name and its timings.

use std::net::SocketAddr;
use std::time::Duration;

use esker_net::{Identity, ServerSettings};
use esker_physics::voxel::internal::setters;

use crate::error::{ClusterError, Result};

/// How one node behaves.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct NodeSettings {
    /// Its name in logs and in [`status`](crate::status). No two live nodes have the same.
    pub name: String,
    /// The time between checkpoints, which is what a crash can lose: 5 s by default.
    pub checkpoint: Duration,
    /// How long etcd waits for a silent node before its regions go to others: 5 s by default, in whole seconds.
    pub lease: Duration,
    /// How much of its history etcd keeps: one to two minutes by default. Compaction covers all of an etcd, so `None`
    /// leaves it to whoever else uses that.
    pub history: Option<Duration>,
    /// The time between searches for the blobs that crashes have left: 10 minutes by default.
    pub sweep: Duration,
    /// Where clients reach this node. The default is the address of its socket.
    pub address: Option<SocketAddr>,
    /// Its certificate, which a client must accept for every node. The default is one that the cluster keeps in etcd.
    pub identity: Option<Identity>,
    /// The rates and limits of its server.
    pub server: ServerSettings,
}

impl NodeSettings {
    /// The defaults, for a node of this name.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.into(),
            checkpoint: Duration::from_secs(5),
            lease: Duration::from_secs(5),
            history: Some(Duration::from_secs(60)),
            sweep: Duration::from_secs(600),
            address: None,
            identity: None,
            server: ServerSettings::default(),
        }
    }

    setters!(checkpoint: Duration, lease: Duration, history: Option<Duration>, sweep: Duration);
    setters!(address: Some(SocketAddr), identity: Some(Identity), server: ServerSettings);

    pub(crate) fn check(&self) -> Result<()> {
        check_name("a node's name", &self.name)?;
        let within = |name: &str, time: Duration, least: f64| match (least..=86_400.0).contains(&time.as_secs_f64()) {
            true => Ok(()),
            false => Err(ClusterError::Setting(format!("the setting {name} must be from {least} s to a day"))),
        };
        within("checkpoint", self.checkpoint, 0.1)?;
        within("lease", self.lease, 2.0)?;
        within("sweep", self.sweep, 1.0)?;
        self.history.map_or(Ok(()), |history| within("history", history, 1.0))
    }
}

/// Names go into keys and logs, so they hold nothing that means something there.
pub(crate) fn check_name(what: &str, name: &str) -> Result<()> {
    let is_plain = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
    if (1..=253).contains(&name.len()) && name.chars().all(is_plain) {
        return Ok(());
    }
    let shown = String::from_iter(name.chars().take(80));
    Err(ClusterError::Setting(format!("{what} must be 1 to 253 letters, digits, dots, `-` or `_`, and not {shown:?}")))
}

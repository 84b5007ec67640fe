//! The `serve` command.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::value_parser;

#[derive(clap::Args)]
pub struct Arguments {
    /// The address and UDP port to serve on; port 0 picks a free one
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// Where to write what a client needs to join. Whoever has that file gets in
    #[arg(long, value_name = "FILE", default_value = "esker.invite")]
    invite: PathBuf,
    /// A .vox, .tmx or .tmj map [default: endless terrain]
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// The seed of the terrain and of every random choice
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Boxes, balls and capsules to drop above solid ground [default: 100, or 0 on an empty map]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(..=10_000_000))]
    bodies: Option<u32>,
    /// Save the world in this folder, every ten seconds and at the end, resuming the save that is there
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
    /// Print one JSON object in place of the summary
    #[arg(long)]
    json: bool,
    /// Be one node of the cluster in this etcd; commas separate its members (needs the cargo feature `cluster`)
    #[arg(long, value_name = "URL", requires = "blobs", conflicts_with = "save")]
    etcd: Option<String>,
    /// Where the cluster keeps its regions: a folder that all nodes share, or s3://BUCKET/PREFIX
    #[arg(long, value_name = "FOLDER-OR-URL", requires = "etcd")]
    blobs: Option<String>,
    /// This node's name [default: node- and the id of the process]
    #[arg(long, value_name = "NAME", requires = "etcd")]
    node: Option<String>,
    /// Which of the clusters in that etcd [default: default]
    #[arg(long, value_name = "NAME", requires = "etcd")]
    cluster: Option<String>,
    /// Where clients reach this node [default: the address that it listens on]
    #[arg(long, value_name = "ADDR", requires = "etcd")]
    advertise: Option<SocketAddr>,
}

pub fn serve(arguments: &Arguments) -> anyhow::Result<()> {
    match arguments.etcd.as_deref().zip(arguments.blobs.as_deref()) {
        Some((etcd, blobs)) => serve_a_share(arguments, etcd, blobs),
        None => serve_alone(arguments),
    }
}

#[cfg(not(feature = "cluster"))]
fn serve_a_share(_: &Arguments, _: &str, _: &str) -> anyhow::Result<()> {
    anyhow::bail!(super::NO_CLUSTER)
}

#[cfg(feature = "cluster")]
fn serve_a_share(arguments: &Arguments, etcd: &str, blobs: &str) -> anyhow::Result<()> {
    use std::sync::atomic::Ordering;
    use std::time::{Duration, Instant};

    use esker_cluster::{Activity, NodeSettings};
    use esker_demo::net::{ClusterHost, Metronome, Terrain, write_invitation};
    use esker_demo::report::{RunReport, TickLog};

    use super::run::{INTERRUPTED, catch_interrupts};

    const LONGEST_DRAIN: Duration = Duration::from_secs(20);
    catch_interrupts();
    let stores = super::cluster::connect(etcd, blobs, arguments.cluster.as_deref())?;
    let mut settings = NodeSettings::new(&arguments.node.clone().unwrap_or(format!("node-{}", std::process::id())));
    settings.address = arguments.advertise;
    anyhow::ensure!(
        settings.address.is_some() || !arguments.listen.ip().is_unspecified(),
        "a node that listens on every address needs --advertise, to tell clients where it is"
    );
    let terrain = Terrain { map: arguments.map.as_deref(), seed: arguments.seed };
    let mut host = ClusterHost::join(arguments.listen, terrain, arguments.bodies, &stores, settings)?;

    let (mut metronome, mut log, mut outcome) = (Metronome::new(&host.sim), TickLog::default(), None);
    while !INTERRUPTED.load(Ordering::Relaxed) && !matches!(outcome, Some(Err(_))) {
        if host.tick(metronome.wait()) == Activity::Running {
            log.record(&host.sim);
            outcome.get_or_insert_with(|| {
                let (invitation, path) = (host.invitation(), &arguments.invite);
                write_invitation(path, &invitation)?;
                tracing::info!("serving on {}: the invitation is in {}", invitation.address(), path.display());
                anyhow::Ok(())
            });
        }
    }
    host.sim.sync();
    let (report, until) = (RunReport::of(&host.sim, &log), Instant::now() + LONGEST_DRAIN);
    host.drain();
    loop {
        match host.tick(metronome.wait()) {
            Activity::Drained => break,
            Activity::Stopped(why) if Instant::now() > until => {
                anyhow::bail!("the node cannot be drained, so its regions resume from their last checkpoint: {why}")
            }
            _ => {}
        }
    }
    outcome.transpose()?;
    super::output::Output { json: arguments.json, png: None }.print(&report)?;
    anyhow::ensure!(report.audit_faults == 0, "the audit found {} faults", report.audit_faults);
    Ok(())
}

#[cfg(not(feature = "net"))]
fn serve_alone(_: &Arguments) -> anyhow::Result<()> {
    anyhow::bail!(super::NO_NETWORK)
}

#[cfg(feature = "net")]
fn serve_alone(arguments: &Arguments) -> anyhow::Result<()> {
    use std::sync::atomic::Ordering;

    use esker_demo::net::{Host, Metronome, write_invitation};
    use esker_demo::report::{RunReport, TickLog};

    use super::output::Output;
    use super::run::{INTERRUPTED, catch_interrupts, resume_or_begin};

    const SAVE_EVERY: u64 = 600;
    catch_interrupts();
    let mut host = Host::new(arguments.listen, arguments.map.as_deref(), arguments.seed, arguments.bodies)?;
    resume_or_begin(&mut host.scene, arguments.save.as_deref(), SAVE_EVERY)?;
    let invitation = host.invitation();
    write_invitation(&arguments.invite, &invitation)?;
    tracing::info!("serving on {}: the invitation is in {}", invitation.address(), arguments.invite.display());

    let (mut metronome, mut log) = (Metronome::new(&host.scene.sim), TickLog::default());
    while !INTERRUPTED.load(Ordering::Relaxed) {
        host.tick(metronome.wait());
        log.record(&host.scene.sim);
    }
    let mut sim = host.close(metronome.wait());
    if let Some(folder) = &arguments.save {
        sim.close_save().inspect_err(|_| sim.abandon_save())?;
        tracing::info!("saved tick {} in {}", sim.tick_count(), folder.display());
    }
    let report = RunReport::of(&sim, &log);
    Output { json: arguments.json, png: None }.print(&report)?;
    anyhow::ensure!(report.audit_faults == 0, "the audit found {} faults", report.audit_faults);
    Ok(())
}

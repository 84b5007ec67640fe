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
}

#[cfg(not(feature = "net"))]
pub fn serve(_: &Arguments) -> anyhow::Result<()> {
    anyhow::bail!(super::NO_NETWORK)
}

#[cfg(feature = "net")]
pub fn serve(arguments: &Arguments) -> anyhow::Result<()> {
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

//! The `bots` command.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use clap::value_parser;

use super::scene::whole_metres;

#[derive(clap::Args)]
pub struct Arguments {
    /// The invitation that `serve` wrote
    #[arg(long, value_name = "FILE", default_value = "esker.invite")]
    invite: PathBuf,
    /// How many players join
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=1000))]
    count: u32,
    /// How long they walk and dig
    #[arg(long, value_name = "S", default_value = "10", value_parser = within(0.0..=1e7))]
    seconds: f64,
    /// Distance along x from each player's start to the next one's. On a map, all start at its spawn
    #[arg(long, value_name = "METRES", default_value = "4", allow_hyphen_values = true, value_parser = whole_metres)]
    spread: i64,
    /// Delay to add to every packet, each way
    #[arg(long, value_name = "MS", default_value = "0", value_parser = within(0.0..=2000.0))]
    latency_ms: f64,
    /// The share of packets to lose, each way
    #[arg(long, value_name = "FRACTION", default_value = "0", value_parser = within(0.0..=1.0))]
    loss: f64,
    /// Print one JSON object in place of the summary
    #[arg(long)]
    json: bool,
}

fn within(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, String> + Clone {
    move |text| {
        let number = text.parse().ok().filter(|number| range.contains(number));
        number.ok_or_else(|| format!("expected a number from {} to {}", range.start(), range.end()))
    }
}

#[cfg(not(feature = "net"))]
pub fn bots(_: &Arguments) -> anyhow::Result<()> {
    anyhow::bail!(super::NO_NETWORK)
}

#[cfg(feature = "net")]
pub fn bots(arguments: &Arguments) -> anyhow::Result<()> {
    use std::time::Duration;

    use anyhow::ensure;
    use esker_demo::net::{Swarm, read_invitation};
    use esker_net::socket::Conditions;

    let latency = Duration::from_secs_f64(arguments.latency_ms / 1000.0);
    let swarm = Swarm {
        count: arguments.count,
        spread: arguments.spread,
        duration: Duration::from_secs_f64(arguments.seconds),
        link: Conditions::default().with_latency(latency).with_loss(arguments.loss as f32),
    };
    let report = swarm.run(&read_invitation(&arguments.invite)?)?;
    super::output::Output { json: arguments.json, png: None }.print(&report)?;
    ensure!(report.joined == arguments.count, "{} of {} bots joined", report.joined, arguments.count);
    ensure!(report.dropped == 0, "{} bots were dropped", report.dropped);
    ensure!(report.chunks_wrong == 0, "{} chunks differ from the server's", report.chunks_wrong);
    ensure!(report.chunks_unanswered == 0, "the server gave no hash for {} chunks", report.chunks_unanswered);
    Ok(())
}

//! Many bots at once, and what they found.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::Context;
use esker_net::Invitation;
use esker_net::socket::Conditions;
use serde::Serialize;

use super::Metronome;
use super::bot::{Bot, Outcome};

/// What the `bots` command asks for.
#[derive(Clone, Copy, Debug)]
pub struct Swarm {
    /// How many there are.
    pub count: u32,
    /// Metres along x from each one's start to the next one's.
    pub spread: i64,
    /// How long each walks and digs.
    pub duration: Duration,
    /// What is done to their packets.
    pub link: Conditions,
}

/// The figures that `bots` prints.
#[derive(Clone, Debug, Serialize)]
pub struct SwarmReport {
    /// The bots that got a player.
    pub joined: u32,
    /// Those of them whose connection ended before they were done, and who did not get back.
    pub dropped: u32,
    /// The servers that any of them played on: one, or the nodes of a cluster.
    pub nodes_seen: usize,
    /// The longest that one took to get to another node, from when it left the last or gave that up.
    pub longest_move_ms: u64,
    /// The edits that they predicted, and that the server's voxels bore out.
    pub edits_confirmed: u64,
    /// Those that they took back.
    pub edits_undone: u64,
    /// The chunks that they compared with the server's hashes.
    pub chunks_checked: u64,
    /// Those that went on differing.
    pub chunks_wrong: u64,
    /// The chunks that they could not compare in time.
    pub chunks_unanswered: u64,
    /// The share of predicted ticks in which a character was corrected by more than 1 cm.
    pub corrected_share: f64,
    /// What a bot received, in kbit/s with all headers, from its first packet to its last.
    pub kbit_per_client: f64,
    /// What it sent.
    pub kbit_sent_per_client: f64,
}

impl Swarm {
    /// Plays in real time, on one thread for each core, and logs why any bot failed.
    ///
    /// # Errors
    /// If the bots cannot get sockets, or are spread past the range of coordinates.
    pub fn run(self, invitation: &Invitation) -> anyhow::Result<SwarmReport> {
        i64::from(self.count).checked_mul(self.spread).context("the bots are spread past the range of coordinates")?;
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(self.count as usize);
        let outcomes = std::thread::scope(|scope| {
            let share = |first| scope.spawn(move || self.play(invitation, (first as u32..self.count).step_by(threads)));
            let shares = Vec::from_iter((0..threads).map(share));
            let joined =
                shares.into_iter().map(|share| share.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.collect::<anyhow::Result<Vec<_>>>()
        })?;
        Ok(SwarmReport::of(&Vec::from_iter(outcomes.into_iter().flatten())))
    }

    fn play(self, invitation: &Invitation, numbers: impl Iterator<Item = u32>) -> anyhow::Result<Vec<Outcome>> {
        let join = |number: u32| {
            let credentials = format!("{} {}", invitation.credentials(), i64::from(number) * self.spread);
            let bot = Bot::new(
                &invitation.clone().with_credentials(&credentials),
                self.link.with_seed(number.into()),
                Instant::now(),
            );
            bot.map(|bot| (bot, None))
        };
        let mut bots: Vec<(Bot, Option<Outcome>)> = numbers.map(join).collect::<anyhow::Result<_>>()?;
        let (mut metronome, mut busy_at) = (Metronome::new(bots[0].0.simulation()), Instant::now());
        while metronome.wait() <= busy_at + self.link.latency + Duration::from_millis(100)
            || bots.iter().any(|(_, it)| it.is_none())
        {
            for (bot, outcome) in &mut bots {
                match outcome {
                    Some(_) => bot.linger(Instant::now()),
                    None => (*outcome, busy_at) = (bot.update(self.duration, Instant::now()), Instant::now()),
                }
            }
        }
        Ok(bots.into_iter().filter_map(|(_, outcome)| outcome).collect())
    }
}

impl SwarmReport {
    fn of(outcomes: &[Outcome]) -> Self {
        let mut reasons = BTreeMap::new();
        for why in outcomes.iter().filter_map(|outcome| outcome.ended.as_ref()) {
            *reasons.entry(why.to_string()).or_insert(0) += 1;
        }
        reasons.into_iter().for_each(|(why, count)| tracing::warn!("{count} of the bots: {why}"));

        let joined = Vec::from_iter(outcomes.iter().filter(|outcome| outcome.joined));
        let sum = |figure: fn(&Outcome) -> u64| joined.iter().map(|outcome| figure(outcome)).sum::<u64>();
        let milliseconds = sum(|it| it.connected.as_millis() as u64).max(1) as f64;
        Self {
            joined: joined.len() as u32,
            dropped: sum(|it| it.ended.is_some().into()) as u32,
            nodes_seen: BTreeSet::from_iter(joined.iter().flat_map(|it| &it.nodes)).len(),
            longest_move_ms: joined.iter().map(|it| it.longest_move.as_millis() as u64).max().unwrap_or(0),
            edits_confirmed: sum(|it| it.stats.edits_confirmed),
            edits_undone: sum(|it| it.stats.edits_undone),
            chunks_checked: sum(|it| it.chunks_right + it.chunks_wrong),
            chunks_wrong: sum(|it| it.chunks_wrong),
            chunks_unanswered: sum(|it| it.chunks_unanswered),
            corrected_share: sum(|it| it.stats.corrected_ticks) as f64
                / sum(|it| it.stats.predicted_ticks).max(1) as f64,
            kbit_per_client: sum(|it| it.stats.traffic.received * 8) as f64 / milliseconds,
            kbit_sent_per_client: sum(|it| it.stats.traffic.sent * 8) as f64 / milliseconds,
        }
    }
}

impl fmt::Display for SwarmReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Bots       {} joined, {} dropped", self.joined, self.dropped)?;
        if self.nodes_seen > 1 {
            writeln!(f, "Nodes      {} seen, {} ms for the longest move", self.nodes_seen, self.longest_move_ms)?;
        }
        writeln!(f, "Edits      {} confirmed, {} taken back", self.edits_confirmed, self.edits_undone)?;
        writeln!(f, "Chunks     {} checked, {} wrong", self.chunks_checked, self.chunks_wrong)?;
        writeln!(f, "Corrected  {:.2} % of ticks", self.corrected_share * 100.0)?;
        writeln!(f, "Traffic    {:.0} kbit/s to each, {:.0} from each", self.kbit_per_client, self.kbit_sent_per_client)
    }
}

//! What one node does for all, while it holds the commons. Each task is safe if two nodes do it at once.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::ledger::fold;
use super::look::{QUESTIONS_AT_ONCE, Sight, send, survey};
use super::records::*;
use super::sweep::sweep;
use crate::error::Result;
use crate::region::Region;
use crate::settings::NodeSettings;
use crate::stores::{Io, Range, Task, Txn};

const ROUND: Duration = Duration::from_secs(1);
/// Whoever posts a parcel tells its owner. The janitor does so too if the parcel is still there after this long.
const PATIENCE: Duration = Duration::from_secs(1);

/// Its tasks never end.
pub struct Janitor(Vec<Task<()>>);

impl Janitor {
    pub fn start(io: &Io, me: Peer, settings: &NodeSettings) -> Self {
        let mut tasks =
            vec![Task::start(tidy(io.clone(), me)), Task::start(collect(io.clone(), me.session, settings.sweep))];
        tasks.extend(settings.history.map(|history| Task::start(compact(io.clone(), history))));
        Self(tasks)
    }

    pub fn update(&mut self) {
        self.0.iter_mut().for_each(|task| _ = task.poll());
    }
}

fn complain(task: &str, outcome: Result<()>) {
    if let Err(error) = outcome {
        tracing::debug!("{task} will be tried again: {error}");
    }
}

async fn tidy(io: Io, me: Peer) {
    // Its letters have keys that the node's own do not reach.
    let (mut due, mut serial) = (BTreeMap::new(), 1 << 63);
    loop {
        io.sleep(ROUND).await;
        complain("folding the heads of dead nodes", fold_the_dead(&io).await);
        complain("delivering parcels", deliver(&io, me, &mut due, &mut serial).await);
    }
}

/// The sessions that have a head and no card.
pub async fn the_dead(io: &Io) -> Result<Vec<SessionId>> {
    let found = io.read([HEADS, CARDS].map(|prefix| Range::under(prefix).without_values()).into()).await?;
    let [heads, cards] =
        [0, 1].map(|n| BTreeSet::from_iter(found[n].iter().filter_map(|it| SessionId::in_key(&it.key))));
    Ok(heads.difference(&cards).copied().collect())
}

pub async fn fold_the_dead(io: &Io) -> Result<()> {
    for session in the_dead(io).await? {
        fold(io, session).await?;
    }
    Ok(())
}

/// Has each inbox that is not empty read: by its region's owner, or else by one of the least loaded nodes.
async fn deliver(io: &Io, me: Peer, due: &mut BTreeMap<Region, Duration>, serial: &mut u64) -> Result<()> {
    let entries = io.scan(Range::under(INBOXES).without_values()).await?;
    let regions = BTreeSet::from_iter(entries.iter().filter_map(|entry| region_in(&entry.key).ok()));
    due.retain(|region, _| regions.contains(region));
    let (now, mut late) = (io.now(), Vec::new());
    for region in regions {
        let due = due.entry(region).or_insert(now + PATIENCE);
        if *due <= now {
            *due = now + 2 * PATIENCE;
            late.push(region);
        }
    }
    let mut given = BTreeMap::<Region, SessionId>::new();
    for regions in late.chunks(QUESTIONS_AT_ONCE) {
        let ((sights, roster), mut visits) = (survey(io, regions).await?, BTreeMap::<_, Vec<_>>::new());
        for (region, sight) in sights {
            let load = |peer: &&Peer| peer.load as usize + given.values().filter(|to| **to == peer.session).count();
            let neighbour = region.ring().find_map(|other| given.get(&other).copied());
            let to = match sight {
                Sight::Taken(owner) => Some(owner.session),
                Sight::Orphaned(_) => None,
                Sight::Free(..) => neighbour.or_else(|| Some(roster.iter().min_by_key(load)?.session)),
            };
            if let Some(to) = to {
                given.insert(region, to);
                visits.entry(to).or_default().push(region);
            }
        }
        send(io, me, serial, visits.into_iter().map(|(to, regions)| (to, Letter::Visit(regions))).collect());
    }
    Ok(())
}

async fn collect(io: Io, me: SessionId, every: Duration) {
    // The commons may change hands more often than a sweep is due.
    io.sleep(every / 10).await;
    loop {
        complain("the sweep", sweep(&io, me).await);
        io.sleep(every).await;
    }
}

async fn compact(io: Io, history: Duration) {
    loop {
        let then = io.txn(Txn::default()).await;
        io.sleep(history).await;
        if let Ok(then) = then {
            complain("compacting etcd", io.compact(then.revision).await);
        }
    }
}

//! What a node reads of etcd: its mail, the least loaded nodes, and who has the regions and anchors that it asks about.
//!
//! Nothing here grows with the number of nodes.

use std::collections::BTreeMap;

use esker_physics::registry::StableId;

use super::records::*;
use crate::error::Result;
use crate::region::Region;
use crate::stores::{Guard, Io, Op, Range, Revision, Txn};

/// The most regions, and the most anchors, that one look asks about.
pub const QUESTIONS_AT_ONCE: usize = 60;
const LETTERS_AT_ONCE: usize = 100;
const ROSTER_LENGTH: usize = 8;

#[derive(Clone, Debug)]
pub enum Sight {
    /// With the revision of its record.
    Free(Stock, Revision),
    Taken(Peer),
    /// Its owner has ended, and that one's head has yet to be folded.
    Orphaned(SessionId),
}

pub struct Look {
    pub mail: Vec<(Peer, Letter)>,
    pub roster: Vec<Peer>,
    pub regions: Vec<(Region, Sight)>,
    pub anchors: Vec<(StableId, Option<Region>)>,
}

pub async fn look(io: Io, me: SessionId, regions: Vec<Region>, anchors: Vec<StableId>) -> Result<Look> {
    let mut ranges =
        vec![Range::under(&me.mailbox()).first(LETTERS_AT_ONCE), Range::under(ROSTER).first(ROSTER_LENGTH)];
    ranges.extend(anchors.iter().map(|id| Range::key(anchor_key(*id))));
    ranges.extend(regions.iter().map(|region| Range::key(region_key(*region))));
    let mut found = io.read(ranges).await?.into_iter();
    let [mail, roster] = [(); 2].map(|()| found.next().unwrap_or_default());
    if !mail.is_empty() {
        // A letter that is read twice does no harm, so this is not waited for.
        let read = mail.iter().map(|letter| Op::Delete(letter.key.clone()));
        drop(io.txn(Txn::when(vec![Guard::Exists(me.card())], read.collect())));
    }
    let homes = anchors.into_iter().zip(&mut found).map(|(id, found)| Ok((id, found.first().map(decode).transpose()?)));
    let anchors = homes.collect::<Result<_>>()?;
    Ok(Look {
        mail: mail.iter().filter_map(|letter| decode(letter).ok()).collect(),
        roster: roster.iter().filter_map(|peer| decode(peer).ok()).collect(),
        anchors,
        regions: judge(&io, regions.into_iter().zip(found).collect()).await?,
    })
}

/// Finds out what the owners in these records have come to. A claim is guarded by the record, so it is safe however
/// stale the answer is.
async fn judge(io: &Io, found: Vec<(Region, Vec<crate::stores::Entry>)>) -> Result<Vec<(Region, Sight)>> {
    let mut records = Vec::new();
    for (region, found) in found {
        let record: Record = found.first().map(decode).transpose()?.unwrap_or_default();
        records.push((region, record, found.first().map_or(0, |entry| entry.revision)));
    }
    let mut owners = BTreeMap::from_iter(records.iter().filter_map(|(_, record, _)| Some((record.owner?, None))));
    let ranges = owners.keys().flat_map(|owner| [Range::key(owner.card()), Range::key(owner.head()).without_values()]);
    let found = io.read(ranges.collect()).await?;
    for ((owner, sight), [card, head]) in owners.iter_mut().zip(found.as_chunks().0) {
        *sight = match card.first() {
            Some(card) => Some(Sight::Taken(decode::<Card>(card)?.peer(*owner))),
            None => head.first().map(|_| Sight::Orphaned(*owner)),
        };
    }
    let sight = |Record { owner, stock }, revision| {
        owner.and_then(|owner| owners[&owner].clone()).unwrap_or(Sight::Free(stock, revision))
    };
    Ok(records.into_iter().map(|(region, record, revision)| (region, sight(record, revision))).collect())
}

/// Who has some regions, and the least loaded nodes.
pub async fn survey(io: &Io, regions: &[Region]) -> Result<(Vec<(Region, Sight)>, Vec<Peer>)> {
    let ranges = regions.iter().map(|region| Range::key(region_key(*region)));
    let mut found = io.read(ranges.chain([Range::under(ROSTER).first(ROSTER_LENGTH)]).collect()).await?;
    let roster = found.pop().into_iter().flatten().filter_map(|peer| decode(&peer).ok()).collect();
    Ok((judge(io, regions.iter().copied().zip(found).collect()).await?, roster))
}

/// Sends letters and does not wait. They go with the sender's lease if nobody reads them. `serial` makes their keys.
pub fn send(io: &Io, from: Peer, serial: &mut u64, letters: Vec<(SessionId, Letter)>) {
    for letters in letters.chunks(LETTERS_AT_ONCE) {
        let put = |(to, letter): &(SessionId, Letter)| {
            *serial += 1;
            Op::Put(
                format!("{}{}-{serial:x}", to.mailbox(), from.session),
                encode(&(from, letter)),
                Some(from.session.0),
            )
        };
        drop(io.txn(Txn::when(vec![Guard::Exists(from.session.card())], letters.iter().map(put).collect())));
    }
}

//! What a session has lately seen of the other nodes: who has which region, and where some anchors are.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use esker_physics::registry::StableId;

use crate::error::Result;
use crate::protocol::ledger::fold;
use crate::protocol::look::{Look, QUESTIONS_AT_ONCE, Sight, look};
use crate::protocol::records::{Letter, Peer, SessionId};
use crate::region::Region;
use crate::stores::{Io, Task, finish};

/// The time between looks, unless there is something new to ask.
const INTERVAL: Duration = Duration::from_millis(250);
/// What nobody has asked about for so long is forgotten.
const MEMORY: Duration = Duration::from_secs(2);

/// An answer counts only if it was asked for after the last time that it was forgotten.
struct Question<T> {
    answer: Option<T>,
    /// The number of the look that gave the answer, or of the first that may.
    look: u64,
    asked_at: Duration,
}

#[derive(Default)]
pub(super) struct Atlas {
    regions: BTreeMap<Region, Question<Sight>>,
    anchors: BTreeMap<StableId, Question<Option<Region>>>,
    roster: Vec<Peer>,
    /// How many looks have been started.
    looks: u64,
    looking: Option<Task<Result<Look>>>,
    next_look: Duration,
    /// After a failure, not even a new question is asked before the next look is due.
    has_failed: bool,
    folding: Option<Task<Result<()>>>,
}

fn ask<K: Ord, T>(questions: &mut BTreeMap<K, Question<T>>, key: K, (look, now): (u64, Duration)) -> Option<&T> {
    let question = questions.entry(key).or_insert(Question { answer: None, look, asked_at: now });
    question.asked_at = now;
    question.answer.as_ref()
}

/// Those with no answer come first, and then the oldest.
fn most_urgent<K: Copy + Ord, T>(questions: &BTreeMap<K, Question<T>>) -> Vec<K> {
    let mut all = Vec::from_iter(questions.iter().map(|(key, it)| (it.answer.is_some(), it.look, *key)));
    all.sort_unstable();
    all.into_iter().take(QUESTIONS_AT_ONCE).map(|(.., key)| key).collect()
}

fn answer<K: Ord, T>(questions: &mut BTreeMap<K, Question<T>>, answers: Vec<(K, T)>, look: u64) {
    for (key, answer) in answers {
        if let Some(question) = questions.get_mut(&key).filter(|question| question.look <= look) {
            (question.answer, question.look) = (Some(answer), look);
        }
    }
}

impl Atlas {
    /// The least loaded nodes that are not draining.
    pub fn roster(&self) -> &[Peer] {
        &self.roster
    }

    /// What was last seen of a region. It is looked at again for as long as it is asked about.
    pub fn region(&mut self, region: Region, now: Duration) -> Option<&Sight> {
        ask(&mut self.regions, region, (self.looks + 1, now))
    }

    /// The same for an anchor's region. One that does not exist has none.
    pub fn anchor(&mut self, id: StableId, now: Duration) -> Option<Option<Region>> {
        ask(&mut self.anchors, id, (self.looks + 1, now)).copied()
    }

    pub fn owner(&self, region: Region) -> Option<Peer> {
        match self.regions.get(&region)?.answer {
            Some(Sight::Taken(owner)) => Some(owner),
            _ => None,
        }
    }

    pub fn forget_region(&mut self, region: Region) {
        self.regions.remove(&region);
    }

    pub fn forget_anchor(&mut self, id: StableId) {
        self.anchors.remove(&id);
    }

    /// Has the next look start as soon as it can.
    pub fn hurry(&mut self) {
        self.next_look = if self.has_failed { self.next_look } else { Duration::ZERO };
    }

    /// Gives the mail, if a look has finished.
    pub fn receive(&mut self) -> Option<Vec<(Peer, Letter)>> {
        if finish(&mut self.folding).is_some_and(|folded| folded.is_ok()) {
            self.regions.retain(|_, question| !matches!(question.answer, Some(Sight::Orphaned(_))));
        }
        let found = finish(&mut self.looking)?;
        self.has_failed = found.is_err();
        let Look { mail, roster, regions, anchors } = found.inspect_err(|error| tracing::debug!("{error}")).ok()?;
        answer(&mut self.regions, regions, self.looks);
        answer(&mut self.anchors, anchors, self.looks);
        self.roster = roster;
        Some(mail)
    }

    /// Starts a look if one is due, and the folding of a dead node that is in the way.
    pub fn send(&mut self, io: &Io, me: SessionId) {
        let now = io.now();
        let is_new = || {
            self.regions.values().any(|it| it.answer.is_none()) || self.anchors.values().any(|it| it.answer.is_none())
        };
        if self.looking.is_some() || now < self.next_look && (self.has_failed || !is_new()) {
            return;
        }
        self.regions.retain(|_, question| now < question.asked_at + MEMORY);
        self.anchors.retain(|_, question| now < question.asked_at + MEMORY);
        let dead = self.regions.values().filter_map(|question| match question.answer {
            Some(Sight::Orphaned(owner)) => Some(owner),
            _ => None,
        });
        if let Some(&dead) = BTreeSet::from_iter(dead).first().filter(|_| self.folding.is_none()) {
            let io = io.clone();
            self.folding = Some(Task::start(async move { fold(&io, dead).await }));
        }
        (self.looks, self.next_look) = (self.looks + 1, now + INTERVAL);
        self.looking = Some(Task::start(look(io.clone(), me, most_urgent(&self.regions), most_urgent(&self.anchors))));
    }
}

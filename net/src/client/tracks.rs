//! The poses that have come in datagrams, and where they put each entity at the time that is shown.

use std::collections::{BTreeMap, VecDeque};

use crate::error::{Heard, malformed, over_limit};
use crate::stance::Placement;
use crate::wire::datagrams::MotionHead;
use crate::wire::motion::{self, MAX_AGE, Pose};

/// A datagram that is more rounds than this behind the newest is ignored.
pub(super) const LATE: u64 = 8;
/// The most poses that are kept, for all entities together.
const MOST_POSES: usize = 1 << 21;

/// The newest pose of an entity that the picture has passed.
#[derive(Clone, Copy)]
pub(super) struct Knot {
    pub tick: u64,
    pub placement: Option<Placement>,
    /// Whether it stayed there until the round before its next pose, as far as anyone knows.
    pub resting: bool,
}

#[derive(Default)]
struct Track {
    /// Those that the server may yet build on, in order of tick.
    baselines: VecDeque<(u64, Pose)>,
    /// Those that the picture has yet to pass.
    ahead: VecDeque<(u64, Placement)>,
    /// When the entity was last shown at its knot.
    since: f64,
}

pub(super) struct Tracks {
    /// By slot. A track may be here before its entity is.
    tracks: BTreeMap<u32, Track>,
    poses: usize,
    send_every: u64,
}

/// Tells whether the tick was new.
fn insert<T>(list: &mut VecDeque<(u64, T)>, tick: u64, value: T) -> bool {
    if list.back().is_none_or(|(last, _)| *last < tick) {
        list.push_back((tick, value));
        return true;
    }
    list.binary_search_by_key(&tick, |(tick, _)| *tick).map_err(|place| list.insert(place, (tick, value))).is_err()
}

impl Tracks {
    pub fn new(send_every: u64) -> Self {
        Self { tracks: BTreeMap::new(), poses: 0, send_every }
    }

    pub fn hear(&mut self, tick: u64, head: MotionHead, bytes: &[u8]) -> Heard {
        motion::read(head, bytes, |slot, age, step| {
            let track = self.tracks.entry(slot).or_default();
            let then = tick.checked_sub(u64::from(age) * self.send_every);
            let baseline = || track.baselines.iter().rfind(|(tick, _)| Some(*tick) == then).map(|(_, pose)| *pose);
            let from = if age == 0 { Some(Pose::at(head.origin)) } else { baseline() };
            let pose = from.ok_or_else(|| malformed("a pose builds on one that never came"))?.after(step);
            if insert(&mut track.baselines, tick, pose) {
                insert(&mut track.ahead, tick, pose.near(head.origin));
                self.poses += 1;
            }
            if self.poses > MOST_POSES {
                Err(over_limit(format!("more than {MOST_POSES} poses are in use")))
            } else {
                Ok(())
            }
        })
    }

    /// Shows `visit` each slot that has a pose to come. It must call the function with the slot's knot, if there is one,
    /// and gets where that entity is now. `newest` is the tick of the newest datagram.
    pub fn advance(
        &mut self,
        shown: f64,
        newest: u64,
        mut visit: impl FnMut(u32, &mut dyn FnMut(&mut Knot) -> Option<Placement>),
    ) {
        let (every, horizon) = (self.send_every, newest.saturating_sub((u64::from(MAX_AGE) + LATE) * self.send_every));
        self.tracks.retain(|&slot, track| {
            if track.ahead.is_empty() {
                track.since = shown;
            } else {
                visit(slot, &mut |knot| track.follow(knot, shown, every));
            }
            while track.baselines.pop_front_if(|(tick, _)| *tick < horizon).is_some() {
                self.poses -= 1;
            }
            while track.ahead.pop_front_if(|(tick, _)| *tick < horizon).is_some() {}
            !track.baselines.is_empty()
        });
    }
}

impl Track {
    /// An entity that runs out of poses waits, and goes on from there when the next one comes.
    fn follow(&mut self, knot: &mut Knot, shown: f64, send_every: u64) -> Option<Placement> {
        while let Some((tick, placement)) =
            self.ahead.pop_front_if(|(tick, _)| *tick as f64 <= shown || *tick <= knot.tick)
        {
            if tick > knot.tick {
                *knot = Knot { tick, placement: Some(placement), resting: false };
                self.since = tick as f64;
            }
        }
        let Some(&(tick, next)) = self.ahead.front() else {
            self.since = shown;
            return knot.placement;
        };
        // A piece is moving when it enters, and its first datagram may have been lost.
        let start = match knot.resting {
            true if tick <= knot.tick + 2 * send_every => knot.tick as f64,
            true => tick.saturating_sub(send_every) as f64,
            false => self.since,
        };
        let fraction = ((shown - start) / (tick as f64 - start)).max(0.0);
        knot.placement.map(|from| from.towards(next, fraction))
    }
}

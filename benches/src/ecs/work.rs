//! The rows of the comparison: what is built, what is timed, and what is checked.

use std::time::{Duration, Instant};

use super::contestant::{Contestant, Loop};

/// How many runs a churned world gets to recover.
const RECOVERY_RUNS: usize = 60;
/// How many runs of a small schedule are timed together.
const SMALL_RUNS: u32 = 100;
/// How many entities a checksum reads, where the work itself reads none.
const CHECKED: usize = 1000;

/// One row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    /// Reads `Changed<A>` after this many in a thousand, scattered, were written.
    Changed(usize),
    /// Iterates `(&mut A, &B)`.
    Iterate(Loop),
    /// The same, in a world where a `Changed<A>` filter exists.
    Watched(Loop),
    /// The same in a `for` loop, once 60 runs have passed since half the `B`s were removed and re-added.
    Churned,
    /// The mean of those 60 runs themselves.
    Recovering,
    /// The slowest of them.
    SlowestRecovering,
    /// Adds a component to every entity, then removes it.
    AddRemove,
    /// Spawns every entity into a new world, one at a time.
    Spawn,
    /// Despawns every entity, in order of spawning.
    Despawn,
    /// The same, after a loop has written every `A`.
    DespawnWritten,
    /// Gets every entity's `A`, in random order.
    Get,
    /// Runs 20 systems of 100 entities each.
    SmallSchedule(Loop),
    /// Runs 20 systems that share the entities out.
    LargeSchedule(Loop),
}

impl Work {
    /// Every row, with its name.
    pub const ALL: [(&'static str, Self); 23] = [
        ("changed-none", Self::Changed(0)),
        ("changed-0.1%", Self::Changed(1)),
        ("changed-1%", Self::Changed(10)),
        ("changed-all", Self::Changed(1000)),
        ("iterate-for", Self::Iterate(Loop::For)),
        ("iterate-for_each", Self::Iterate(Loop::ForEach)),
        ("iterate-slices", Self::Iterate(Loop::Slices)),
        ("watched-for", Self::Watched(Loop::For)),
        ("watched-slices", Self::Watched(Loop::Slices)),
        ("churn-after-60", Self::Churned),
        ("churn-first-60", Self::Recovering),
        ("churn-slowest", Self::SlowestRecovering),
        ("add-remove", Self::AddRemove),
        ("spawn", Self::Spawn),
        ("despawn", Self::Despawn),
        ("despawn-written", Self::DespawnWritten),
        ("random-get", Self::Get),
        ("small-for", Self::SmallSchedule(Loop::For)),
        ("small-for_each", Self::SmallSchedule(Loop::ForEach)),
        ("small-slices", Self::SmallSchedule(Loop::Slices)),
        ("large-for", Self::LargeSchedule(Loop::For)),
        ("large-for_each", Self::LargeSchedule(Loop::ForEach)),
        ("large-slices", Self::LargeSchedule(Loop::Slices)),
    ];
}

/// One go at some work.
pub struct Sample {
    /// What the timed part took.
    pub time: Duration,
    /// The same for every ECS that did the same work.
    pub checksum: u64,
}

/// Does the work once more.
pub type Trial = Box<dyn FnMut() -> Sample + Send>;

/// Shuffles the same way for every ECS.
struct Shuffler(u64);

impl Shuffler {
    /// Moves a random choice of `count` items to the front, and returns it.
    fn pick<'a, T>(&mut self, items: &'a mut [T], count: usize) -> &'a [T] {
        for index in 0..count {
            self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            items.swap(index, index + (self.0 >> 33) as usize % (items.len() - index));
        }
        &items[..count]
    }
}

struct Scene<C: Contestant> {
    game: C,
    ids: Vec<C::Id>,
    shuffler: Shuffler,
}

impl<C: Contestant> Scene<C> {
    fn empty(capacity: usize) -> Self {
        Self { game: C::new(), ids: Vec::with_capacity(capacity), shuffler: Shuffler(1) }
    }

    fn populate(&mut self, count: usize) {
        self.ids.extend((0..count).map(|index| self.game.spawn([index as f32, 0.0, 0.0])));
    }

    fn churn(&mut self) {
        let half = self.ids.len() / 2;
        self.game.remove_b(self.shuffler.pick(&mut self.ids, half));
        self.game.add_b(self.shuffler.pick(&mut self.ids[..half], half));
    }

    fn recover(&mut self) {
        (0..RECOVERY_RUNS).for_each(|_| self.game.iterate(Loop::For));
    }

    fn sample(&mut self, work: Work, count: usize) -> Sample {
        let mut checksum = None;
        let time = match work {
            Work::Changed(per_mille) => {
                if per_mille == 1000 {
                    self.game.iterate(Loop::ForEach);
                } else {
                    self.game.write(self.shuffler.pick(&mut self.ids, count * per_mille / 1000));
                }
                timed(|| checksum = self.game.read_changed())
            }
            Work::Iterate(style) | Work::Watched(style) => timed(|| self.game.iterate(style)),
            Work::Churned => timed(|| self.game.iterate(Loop::For)),
            Work::Recovering => {
                self.churn();
                timed(|| self.recover()) / RECOVERY_RUNS as u32
            }
            Work::SlowestRecovering => {
                self.churn();
                (0..RECOVERY_RUNS).map(|_| timed(|| self.game.iterate(Loop::For))).max().unwrap_or_default()
            }
            Work::AddRemove => {
                let checked = &self.ids[count.saturating_sub(CHECKED)..];
                let adding = timed(|| self.game.add_c(&self.ids));
                let added = self.game.get_c(checked);
                let removing = timed(|| self.game.remove_c(&self.ids));
                checksum = Some(added.wrapping_sub(self.game.get_c(checked)));
                adding + removing
            }
            Work::Spawn => {
                self.game = C::new();
                self.ids.clear();
                timed(|| self.populate(count))
            }
            Work::Despawn | Work::DespawnWritten => {
                self.game = C::new();
                self.ids.clear();
                self.populate(count);
                if work == Work::DespawnWritten {
                    self.game.iterate(Loop::For);
                }
                timed(|| self.game.despawn(&self.ids))
            }
            Work::Get => timed(|| checksum = Some(self.game.get(&self.ids))),
            Work::SmallSchedule(_) | Work::LargeSchedule(_) => {
                let runs = if matches!(work, Work::LargeSchedule(_)) { 1 } else { SMALL_RUNS };
                let time = timed(|| (0..runs).for_each(|_| self.game.run_schedule()));
                checksum = Some(self.game.tally_schedule());
                time / runs
            }
        };
        Sample { time, checksum: checksum.unwrap_or_else(|| self.game.get(&self.ids[..count.min(CHECKED)])) }
    }
}

fn timed(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

pub(super) fn prepare<C: Contestant>(work: Work, count: usize) -> Option<Trial> {
    build::<C>(work, count, true)
}

fn build<C: Contestant>(work: Work, count: usize, threads: bool) -> Option<Trial> {
    let mut scene = Scene::<C>::empty(count);
    match work {
        Work::Iterate(Loop::Slices)
        | Work::Watched(Loop::Slices)
        | Work::SmallSchedule(Loop::Slices)
        | Work::LargeSchedule(Loop::Slices)
            if !C::HAS_SLICES =>
        {
            return None;
        }
        Work::Changed(_) => _ = scene.game.read_changed()?,
        // Bevy's threads slow light systems down.
        Work::SmallSchedule(style) => scene.game.build_schedule(100, style, false).then_some(())?,
        Work::LargeSchedule(style) => scene.game.build_schedule(count / 20, style, threads).then_some(())?,
        _ => {}
    }
    if !matches!(work, Work::Spawn | Work::Despawn | Work::DespawnWritten | Work::LargeSchedule(_)) {
        scene.populate(count);
    }
    match work {
        Work::Changed(_) | Work::Watched(_) => _ = scene.game.read_changed(),
        Work::Get => _ = scene.shuffler.pick(&mut scene.ids, count),
        Work::Churned => {
            scene.churn();
            scene.recover();
        }
        _ => {}
    }
    Some(Box::new(move || scene.sample(work, count)))
}

/// Only the large schedules, which are all that threads affect.
pub(super) fn prepare_on_one_thread<C: Contestant>(work: Work, count: usize) -> Option<Trial> {
    matches!(work, Work::LargeSchedule(_)).then_some(())?;
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread can start");
    let mut trial = build::<C>(work, count, false)?;
    Some(Box::new(move || pool.install(&mut trial)))
}

/// An aged world has had its entities replaced, and its values written, a few at a time.
pub(super) fn memory<C: Contestant>(count: usize, aged: bool, live_bytes: fn() -> usize) -> usize {
    const ROUNDS: usize = 8;
    let mut scene = Scene::<C>::empty(count);
    let before = live_bytes();
    scene.populate(count);
    scene.game.iterate(Loop::For);
    for _ in 0..if aged { ROUNDS } else { 0 } {
        let few = count / 16;
        scene.game.despawn(scene.shuffler.pick(&mut scene.ids, few));
        scene.ids.drain(..few);
        scene.populate(few);
        scene.game.write(scene.shuffler.pick(&mut scene.ids, few));
        scene.game.read_changed();
    }
    live_bytes() - before
}

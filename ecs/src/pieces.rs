//! Tells code inside a `par_iter` where its item comes in the query's order, whichever thread it is on.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use crate::world::WorldId;

/// A stretch of a system's run that one thread goes through. Pieces order as a run on one thread meets them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Piece {
    /// Even outside a `par_iter`, and odd within. Only the order of rounds means anything.
    round: u64,
    /// Which part of the `par_iter` it is, or zero.
    pub number: usize,
}

static ROUND: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// With the world, as a thread that waits inside a piece may run another world's systems meanwhile.
    static CURRENT: Cell<Option<(WorldId, Piece)>> = const { Cell::new(None) };
}

fn inside(world: WorldId) -> Option<Piece> {
    CURRENT.get().filter(|&(owner, _)| owner == world).map(|(_, piece)| piece)
}

/// The piece that this thread is in.
pub(crate) fn current(world: WorldId) -> Piece {
    inside(world).unwrap_or_else(|| Piece { round: ROUND.load(Relaxed), number: 0 })
}

/// Calls `visit` with each number below `count`, as one piece each, on the current rayon pool.
///
/// SOUNDNESS: a query lends its items by these numbers, so none is visited twice.
pub(crate) fn for_each(world: WorldId, count: usize, visit: &(dyn Fn(usize) + Sync)) {
    struct Restore(Option<(WorldId, Piece)>);

    impl Drop for Restore {
        fn drop(&mut self) {
            CURRENT.set(self.0);
        }
    }

    // A nested loop stays in the piece that it is called from.
    if inside(world).is_some() {
        return (0..count).for_each(visit);
    }
    let round = ROUND.fetch_add(2, Relaxed) + 1;
    (0..count).into_par_iter().for_each(|number| {
        let _outer = Restore(CURRENT.replace(Some((world, Piece { round, number }))));
        visit(number);
    });
}

//! Some of a chunk's solid cells, by counting those off in turns: so many stay, so many go.

pub(super) type Rows = [u32; 1024];

/// Each set bit, from the lowest up.
fn bits(mut cells: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = cells & cells.wrapping_neg();
        cells ^= lowest;
        (lowest != 0).then_some(lowest)
    })
}

/// The first count is of cells that stay. Those after the last count stay too.
pub(super) fn count_off(solid: &Rows, taken: &Rows) -> Vec<u16> {
    let mut counts = vec![0];
    let mut add = |goes: bool, cells: u32| match counts.len() {
        length if goes == length.is_multiple_of(2) => counts[length - 1] += cells as u16,
        _ => counts.push(cells as u16),
    };
    for (&solid, &taken) in solid.iter().zip(taken).filter(|(solid, _)| **solid != 0) {
        match solid & taken {
            0 => add(false, solid.count_ones()),
            taken if taken == solid => add(true, solid.count_ones()),
            taken => bits(solid).for_each(|cell| add(cell & taken != 0, 1)),
        }
    }
    counts.truncate(counts.len() / 2 * 2);
    counts
}

/// The rows that [`count_off`] was given, of those cells that are solid.
pub(super) fn counted(solid: &Rows, counts: &[u16]) -> Rows {
    let mut turns = counts.iter().zip([false, true].into_iter().cycle()).map(|(count, goes)| (u32::from(*count), goes));
    let (mut left, mut goes) = (0, false);
    solid.map(|solid| {
        if solid.count_ones() <= left {
            left -= solid.count_ones();
            return if goes { solid } else { 0 };
        }
        bits(solid).fold(0, |taken, cell| {
            while left == 0 {
                (left, goes) = turns.next().unwrap_or((u32::MAX, false));
            }
            left -= 1;
            if goes { taken | cell } else { taken }
        })
    })
}

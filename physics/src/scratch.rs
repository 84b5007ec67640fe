//! Lists that are filled and emptied in each tick.

/// Empties a list that has been dealt with. It keeps the room that a usual tick needs, and gives back what a burst took.
pub(crate) fn recycle<T>(list: &mut Vec<T>) {
    list.clear();
    list.shrink_to(4096);
}

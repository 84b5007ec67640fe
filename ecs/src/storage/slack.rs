//! Gives back the room that long lists do not use. They double as they grow, which is fast but can leave half unused.

/// Less than this many spare bytes are not worth a call to the allocator.
const NEGLIGIBLE: usize = 4096;

#[inline]
pub(crate) fn is_slack<T>(list: &Vec<T>) -> bool {
    let spare = list.capacity() - list.len();
    spare > list.len() / 8 && spare.saturating_mul(size_of::<T>()) > NEGLIGIBLE
}

/// Some room stays, so that a list that keeps growing is copied only once in many pushes.
#[inline]
pub(crate) fn trim<T>(list: &mut Vec<T>) {
    if is_slack(list) {
        list.shrink_to(list.len() + list.len() / 32);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_that_is_trimmed_after_every_push_stays_snug_and_is_seldom_moved() {
        let (mut list, mut moves) = (Vec::new(), 0);
        for value in 0..100_000u64 {
            moves += usize::from(list.len() == list.capacity());
            list.push(value);
            super::trim(&mut list);
            assert!(list.capacity() <= list.len() + (list.len() / 8).max(512));
        }
        assert!(moves < 200, "{moves}");
    }
}

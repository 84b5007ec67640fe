//! Grows long lists by an eighth, where doubling would leave up to half of their memory unused.

/// Shorter lists double.
const LONG: usize = 8192;

#[inline]
pub(super) fn push<T>(list: &mut Vec<T>, value: T) {
    if list.len() == list.capacity() {
        grow(list);
    }
    list.push(value);
}

#[cold]
fn grow<T>(list: &mut Vec<T>) {
    if list.len() >= LONG {
        list.reserve_exact(list.len() / 8);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_list_never_has_more_than_an_eighth_to_spare() {
        let mut list = Vec::new();
        for value in 0..100_000 {
            super::push(&mut list, value);
            assert!(list.len() <= super::LONG || list.capacity() <= list.len() + list.len() / 8);
        }
    }
}

//! A list whose copies share whatever neither has written since.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

/// Items a leaf, and leaves a branch.
const FAN: usize = 32;

type Leaf<T> = Arc<[T; FAN]>;

/// Cloning it copies one pointer for each 1,024 items. The first write to an item afterwards copies its leaf.
///
/// An index past the end may give a default or stale item rather than a panic.
#[derive(Clone)]
pub(crate) struct SharedList<T> {
    branches: Vec<Arc<[Leaf<T>; FAN]>>,
    len: usize,
}

impl<T> Default for SharedList<T> {
    fn default() -> Self {
        Self { branches: Vec::new(), len: 0 }
    }
}

impl<T: Clone + Default> SharedList<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        (index < self.len).then(|| &self[index])
    }

    pub fn push(&mut self, item: T) {
        let last = self.len;
        if last == self.branches.len() * FAN * FAN {
            let blank: Leaf<T> = Arc::default();
            self.branches.push(Arc::new(std::array::from_fn(|_| blank.clone())));
        }
        self[last] = item;
        self.len += 1;
    }

    pub fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        Some(self[self.len].clone())
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.branches.iter().flat_map(|branch| branch.iter()).flat_map(|leaf| leaf.iter()).take(self.len)
    }

    /// The indices of this list, in order, outside which `other` has the same items.
    pub fn unshared_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = usize> + 'a {
        let pairs = self.branches.iter().enumerate().map(|(number, own)| (number, own, other.branches.get(number)));
        let branches = pairs.filter(|(_, own, theirs)| theirs.is_none_or(|theirs| !Arc::ptr_eq(own, theirs)));
        let leaves = branches.flat_map(|(number, own, theirs)| {
            let differs = move |leaf: &usize| theirs.is_none_or(|theirs| !Arc::ptr_eq(&own[*leaf], &theirs[*leaf]));
            (0..FAN).filter(differs).map(move |leaf| number * FAN + leaf)
        });
        leaves.flat_map(|leaf| leaf * FAN..self.len.min((leaf + 1) * FAN))
    }
}

impl<T> Index<usize> for SharedList<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        &self.branches[index / (FAN * FAN)][index / FAN % FAN][index % FAN]
    }
}

impl<T: Clone> IndexMut<usize> for SharedList<T> {
    #[inline]
    fn index_mut(&mut self, index: usize) -> &mut T {
        let branch = Arc::make_mut(&mut self.branches[index / (FAN * FAN)]);
        &mut Arc::make_mut(&mut branch[index / FAN % FAN])[index % FAN]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_keeps_its_items_and_shares_all_but_the_written_leaves() {
        let mut list = SharedList::default();
        (0..5000_usize).for_each(|item| list.push(item));
        let copy = list.clone();
        list[2000] = 0;
        assert_eq!(list.pop(), Some(4999));
        assert!(copy.iter().copied().eq(0..5000));
        assert!(copy.unshared_with(&list).eq(1984..2016));
        assert_eq!((list.get(2000), list.get(4999)), (Some(&0), None));
    }
}

//! Copies of a list that cost what changed, and share the rest.
//!
//! The list stays a plain slice, so reading it costs nothing extra. Its owner tells a [`Mirror`] which items it writes,
//! and the mirror keeps a tree whose unchanged branches all copies share.

use std::ops::Range;
use std::sync::Arc;

/// Items a leaf. Few, because one changed item copies its whole leaf.
const LEAF: usize = 8;
/// A branch has two to the power of this many children.
const FAN_BITS: u32 = 4;
const FAN: usize = 1 << FAN_BITS;

#[derive(Default)]
enum Node<T> {
    #[default]
    Empty,
    Leaf(Arc<[T]>),
    Branch(Arc<[Node<T>; FAN]>),
}

impl<T> Clone for Node<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Empty => Self::Empty,
            Self::Leaf(items) => Self::Leaf(items.clone()),
            Self::Branch(children) => Self::Branch(children.clone()),
        }
    }
}

impl<T> Node<T> {
    fn child(&self, index: usize) -> &Self {
        if let Self::Branch(children) = self { &children[index] } else { self }
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Empty, Self::Empty) => true,
            (Self::Leaf(own), Self::Leaf(theirs)) => Arc::ptr_eq(own, theirs),
            (Self::Branch(own), Self::Branch(theirs)) => Arc::ptr_eq(own, theirs),
            _ => false,
        }
    }

    /// Replaces these leaves, which are in order and below this node.
    fn replace(&mut self, height: u32, leaves: &[u32], make: &mut impl FnMut(u32) -> Self) {
        if height == 0 {
            return *self = make(leaves[0]);
        }
        if matches!(self, Self::Empty) {
            *self = Self::Branch(Arc::default());
        }
        let Self::Branch(children) = self else { unreachable!("leaves are at height zero") };
        let children = Arc::make_mut(children);
        let child_of = |leaf: u32| (leaf >> (FAN_BITS * (height - 1))) as usize % FAN;
        for run in leaves.chunk_by(|a, b| child_of(*a) == child_of(*b)) {
            children[child_of(run[0])].replace(height - 1, run, make);
        }
    }

    /// Visits the leaves that the two do not share. `number` is their place among the nodes of this height.
    fn compare(&self, other: &Self, height: u32, number: usize, visit: &mut impl FnMut(usize)) {
        if self.is(other) {
        } else if height == 0 {
            visit(number);
        } else {
            (0..FAN).for_each(|at| self.child(at).compare(other.child(at), height - 1, number * FAN + at, visit));
        }
    }
}

/// A list at one moment. Cloning it takes constant time.
pub struct Image<T> {
    root: Node<T>,
    height: u32,
    len: usize,
}

impl<T> Default for Image<T> {
    fn default() -> Self {
        Self { root: Node::Empty, height: 0, len: 0 }
    }
}

impl<T> Clone for Image<T> {
    fn clone(&self) -> Self {
        Self { root: self.root.clone(), ..*self }
    }
}

impl<T> Image<T> {
    /// How many items the list had.
    pub fn count(&self) -> usize {
        self.len
    }

    /// The items of a run that [`Mirror::differences`] gave, each with its index, as far as the list had them.
    pub fn run(&self, run: &Range<usize>) -> impl Iterator<Item = (usize, &T)> + use<'_, T> {
        let down = |node, level: u32| Node::child(node, ((run.start / LEAF) >> (FAN_BITS * level)) % FAN);
        let items = match (0..self.height).rev().fold(&self.root, down) {
            Node::Leaf(items) if run.start < self.len => &items[..],
            _ => &[],
        };
        run.clone().zip(items)
    }

    fn raise_to(&mut self, height: u32) {
        for _ in self.height..height {
            let mut children: [Node<T>; FAN] = Default::default();
            children[0] = std::mem::take(&mut self.root);
            self.root = Node::Branch(Arc::new(children));
            self.height += 1;
        }
    }
}

/// The last image of a list, and where the list has left it since. It does nothing until the first capture.
///
/// Items beyond the image's end need not be touched. One that is popped must be, as another may take its place.
pub struct Mirror<T> {
    in_use: bool,
    /// One bit a leaf, and the same leaves as a list.
    marks: Vec<u64>,
    touched: Vec<u32>,
    image: Image<T>,
}

impl<T> Default for Mirror<T> {
    fn default() -> Self {
        Self { in_use: false, marks: Vec::new(), touched: Vec::new(), image: Image::default() }
    }
}

impl<T> Mirror<T> {
    /// Whether touches matter.
    #[inline(always)]
    pub fn is_in_use(&self) -> bool {
        self.in_use
    }

    /// Notes that the item at `index` was written or removed.
    #[inline(always)]
    pub fn touch(&mut self, index: usize) {
        if self.in_use {
            self.mark(index / LEAF);
        }
    }

    /// Touches each of these items.
    pub fn touch_all(&mut self, items: Range<usize>) {
        if self.in_use && !items.is_empty() {
            (items.start / LEAF..items.end.div_ceil(LEAF)).for_each(|leaf| self.mark(leaf));
        }
    }

    /// An image of the list, which has `len` items now.
    pub fn capture(&mut self, len: usize, mut read: impl FnMut(usize) -> T) -> Image<T> {
        self.touch_end(len);
        self.touched.sort_unstable();
        if let Some(last) = self.touched.last() {
            self.image.raise_to((u32::BITS - last.leading_zeros()).div_ceil(FAN_BITS));
            self.image.root.replace(self.image.height, &self.touched, &mut |leaf| match leaf as usize * LEAF {
                first if first < len => Node::Leaf((first..len.min(first + LEAF)).map(&mut read).collect()),
                _ => Node::Empty,
            });
        }
        self.image.len = len;
        self.forget_touches();
        self.image.clone()
    }

    /// The runs of indices, in order, outside which the list of `len` items is the same as `target`.
    pub fn differences(&mut self, len: usize, target: &Image<T>) -> Vec<Range<usize>> {
        self.touch_end(len);
        if !self.image.root.is(&target.root) {
            let (mut own, mut theirs) = (self.image.clone(), target.clone());
            own.raise_to(theirs.height);
            theirs.raise_to(own.height);
            own.root.compare(&theirs.root, own.height, 0, &mut |leaf| self.mark(leaf));
        }
        self.touched.sort_unstable();
        self.touched.iter().map(|&leaf| leaf as usize * LEAF..(leaf as usize + 1) * LEAF).collect()
    }

    /// Notes that the list has been made the same as `target`.
    pub fn settle_on(&mut self, target: &Image<T>) {
        self.image = target.clone();
        self.forget_touches();
    }

    fn touch_end(&mut self, len: usize) {
        self.in_use = true;
        self.touch_all(len.min(self.image.len)..len.max(self.image.len));
    }

    #[inline(never)]
    fn mark(&mut self, leaf: usize) {
        if self.marks.len() <= leaf / 64 {
            self.marks.resize(leaf / 64 + 1, 0);
        }
        let (word, bit) = (&mut self.marks[leaf / 64], 1 << (leaf % 64));
        if *word & bit == 0 {
            *word |= bit;
            self.touched.push(leaf as u32);
        }
    }

    fn forget_touches(&mut self) {
        self.touched.drain(..).for_each(|leaf| self.marks[leaf as usize / 64] = 0);
    }
}

impl<T: Clone> Mirror<T> {
    /// Makes `list` the same as `target`.
    pub fn restore(&mut self, list: &mut Vec<T>, target: &Image<T>) {
        for run in self.differences(list.len(), target) {
            for (index, item) in target.run(&run) {
                match list.get_mut(index) {
                    Some(own) => own.clone_from(item),
                    None => list.push(item.clone()),
                }
            }
        }
        list.truncate(target.len);
        self.settle_on(target);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_image_can_be_returned_to(ops in prop::collection::vec((0..6, 0..3000_usize), 1..40)) {
            let (mut list, mut mirror, mut images) = (Vec::new(), Mirror::default(), Vec::new());
            for (step, (op, number)) in ops.into_iter().enumerate() {
                match op {
                    0 => list.extend((0..number).map(|item| (step, item))),
                    1 => {
                        mirror.touch_all(number..list.len());
                        list.truncate(number);
                    }
                    2 if number < list.len() => {
                        mirror.touch(number);
                        list[number] = (step, 0);
                    }
                    3 if !images.is_empty() => {
                        let (image, then) = &images[number % images.len()];
                        mirror.restore(&mut list, image);
                        prop_assert_eq!(&list, then);
                    }
                    _ => images.push((mirror.capture(list.len(), |index| list[index]), list.clone())),
                }
            }
        }
    }
}

//! Copies of a list that cost what changed, and share the rest.
//!
//! The list stays a plain slice, so reading it costs nothing extra. Its owner tells a [`Mirror`] which items it writes,
//! and the mirror keeps a tree whose unchanged branches all copies share. Only the leaves know the type of the items,
//! so the tree's code is compiled once, and not for each component.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

/// Items a leaf. Few, because one changed item copies its whole leaf.
const LEAF: usize = 8;
/// A branch has two to the power of this many children.
const FAN_BITS: u32 = 4;
const FAN: usize = 1 << FAN_BITS;

/// A `Vec` of items.
type Leaf = Arc<dyn Any + Send + Sync>;

#[derive(Clone, Default)]
enum Node {
    #[default]
    Empty,
    Leaf(Leaf),
    Branch(Arc<[Node; FAN]>),
}

impl Node {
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
#[derive(Clone, Default)]
pub(crate) struct Image {
    root: Node,
    height: u32,
    len: usize,
}

impl Image {
    /// How many items the list had.
    pub fn count(&self) -> usize {
        self.len
    }

    /// The items of a run that [`Mirror::differences`] gave, each with its index, as far as the list had them.
    pub fn run<T: 'static>(&self, run: &Range<usize>) -> impl Iterator<Item = (usize, &T)> + use<'_, T> {
        let items: &[T] = match self.leaf_at(run.start) {
            Some(leaf) => leaf.downcast_ref::<Vec<T>>().expect("an image is read as the type that was captured"),
            None => &[],
        };
        run.clone().zip(items)
    }

    fn leaf_at(&self, index: usize) -> Option<&Leaf> {
        let down = |node, level: u32| Node::child(node, ((index / LEAF) >> (FAN_BITS * level)) % FAN);
        match (0..self.height).rev().fold(&self.root, down) {
            Node::Leaf(leaf) if index < self.len => Some(leaf),
            _ => None,
        }
    }

    fn raise_to(&mut self, height: u32) {
        for _ in self.height..height {
            let mut children: [Node; FAN] = Default::default();
            children[0] = std::mem::take(&mut self.root);
            self.root = Node::Branch(Arc::new(children));
            self.height += 1;
        }
    }
}

/// The last image of a list, and where the list has left it since. It does nothing until the first capture.
///
/// Items beyond the image's end need not be touched. One that is popped must be, as another may take its place.
#[derive(Default)]
pub(crate) struct Mirror {
    in_use: bool,
    /// One bit a leaf, and the same leaves as a list.
    marks: Vec<u64>,
    touched: Vec<u32>,
    image: Image,
}

impl Mirror {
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

    /// Touches each item that moved, where the item at `n` came from `sources[n]`.
    pub fn touch_moved(&mut self, sources: &[u32]) {
        if self.in_use {
            let moved = sources.iter().enumerate().filter(|&(index, &source)| index != source as usize);
            moved.for_each(|(index, _)| self.mark(index / LEAF));
        }
    }

    /// An image of the list, which has `len` items now.
    pub fn capture<T: Send + Sync + 'static>(&mut self, len: usize, mut read: impl FnMut(usize) -> T) -> Image {
        self.capture_leaves(len, &mut |items| Arc::new(Vec::from_iter(items.map(&mut read))))
    }

    fn capture_leaves(&mut self, len: usize, copy: &mut dyn FnMut(Range<usize>) -> Leaf) -> Image {
        self.touch_end(len);
        self.touched.sort_unstable();
        if let Some(last) = self.touched.last() {
            self.image.raise_to((u32::BITS - last.leading_zeros()).div_ceil(FAN_BITS));
            self.image.root.replace(self.image.height, &self.touched, &mut |leaf| match leaf as usize * LEAF {
                first if first < len => Node::Leaf(copy(first..len.min(first + LEAF))),
                _ => Node::Empty,
            });
        }
        self.image.len = len;
        self.forget_touches();
        self.image.clone()
    }

    /// The runs of indices, in order, outside which the list of `len` items is the same as `target`.
    pub fn differences(&mut self, len: usize, target: &Image) -> Vec<Range<usize>> {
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
    pub fn settle_on(&mut self, target: &Image) {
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

    /// Makes `list` the same as `target`.
    pub fn restore<T: Clone + 'static>(&mut self, list: &mut Vec<T>, target: &Image) {
        for run in self.differences(list.len(), target) {
            for (index, item) in target.run::<T>(&run) {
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

//! A map from the coordinates of parts to values, whose clones share all that neither has changed.
//!
//! It is a binary trie over interleaved coordinates, so each branch is a box of space, and keeps a summary of what is
//! under it. Its form depends on its contents alone, and so does each summary, to the last bit.

use std::sync::Arc;

use glam::IVec3;

/// Coordinates run from minus this, up to but not including it.
pub(super) const PART_RANGE: i32 = 1024;

/// What a branch knows of its parts.
pub trait Summary: Copy {
    /// That of two branches together.
    fn join(self, other: Self) -> Self;
}

impl Summary for () {
    fn join(self, (): Self) {}
}

/// Cloning takes constant time, and a change takes time that follows the logarithm of its size.
pub struct PartTree<T, S = ()>(Option<Arc<Node<T, S>>>);

struct Node<T, S> {
    /// The keys under it are this, but for their lowest `shift` bits.
    key: u64,
    shift: u32,
    summary: S,
    kind: Kind<T, S>,
}

enum Kind<T, S> {
    Leaf(IVec3, T),
    Branch([Arc<Node<T, S>>; 2]),
}

fn key_of(at: IVec3) -> Option<u64> {
    let spread = |axis: i32| {
        let steps = [(16, 0xff00_00ff), (8, 0x0f00_f00f), (4, 0xc30c_30c3), (2, 0x2_4924_9249)];
        steps.into_iter().fold((axis + PART_RANGE) as u64, |bits, (by, kept)| (bits | bits << by) & kept)
    };
    (at.min_element() >= -PART_RANGE && at.max_element() < PART_RANGE)
        .then(|| spread(at.x) | spread(at.y) << 1 | spread(at.z) << 2)
}

impl<T, S: Summary> Node<T, S> {
    fn covers(&self, key: u64) -> bool {
        (self.key ^ key) >> self.shift == 0
    }

    /// Which child of a branch a key belongs under.
    fn side(&self, key: u64) -> usize {
        (key >> (self.shift - 1)) as usize & 1
    }

    /// Neither may cover the other.
    fn branch(a: Arc<Self>, b: Arc<Self>) -> Arc<Self> {
        let [low, high] = if a.key < b.key { [a, b] } else { [b, a] };
        let shift = (low.key ^ high.key).ilog2() + 1;
        let (key, summary) = (low.key >> shift << shift, low.summary.join(high.summary));
        Arc::new(Self { key, shift, summary, kind: Kind::Branch([low, high]) })
    }

    /// The same with another leaf, or none, at `key`.
    fn with(this: &Arc<Self>, key: u64, leaf: Option<Arc<Self>>) -> Option<Arc<Self>> {
        let (changed, kept) = match &this.kind {
            _ if !this.covers(key) => (leaf, this),
            Kind::Leaf(..) => return leaf,
            Kind::Branch(children) => (Self::with(&children[this.side(key)], key, leaf), &children[1 - this.side(key)]),
        };
        Some(changed.map_or_else(|| kept.clone(), |changed| Self::branch(changed, kept.clone())))
    }

    fn find<'a>(&'a self, test: &mut impl FnMut(&S) -> bool, visit: &mut impl FnMut(IVec3, &'a T, &'a S)) {
        match &self.kind {
            _ if !test(&self.summary) => {}
            Kind::Leaf(at, value) => visit(*at, value, &self.summary),
            Kind::Branch(children) => children.iter().for_each(|child| child.find(test, visit)),
        }
    }

    fn differences(&self, other: &Self, same: &impl Fn(&T, &T) -> bool, found: &mut Vec<IVec3>) {
        let all = |node: &Self, found: &mut Vec<IVec3>| node.find(&mut |_| true, &mut |at, _, _| found.push(at));
        let (wide, narrow) = if self.shift >= other.shift { (self, other) } else { (other, self) };
        match (&wide.kind, &narrow.kind) {
            _ if std::ptr::eq(self, other) => {}
            _ if !wide.covers(narrow.key) => [wide, narrow].into_iter().for_each(|node| all(node, found)),
            (Kind::Leaf(at, ours), Kind::Leaf(_, theirs)) => found.extend((!same(ours, theirs)).then_some(*at)),
            (Kind::Branch(ours), Kind::Branch(theirs)) if wide.shift == narrow.shift => {
                ours.iter().zip(theirs).for_each(|(ours, theirs)| ours.differences(theirs, same, found));
            }
            (Kind::Branch(children), _) => {
                children[wide.side(narrow.key)].differences(narrow, same, found);
                all(&children[1 - wide.side(narrow.key)], found);
            }
            (Kind::Leaf(..), Kind::Branch(_)) => unreachable!("a branch is wider than a leaf"),
        }
    }
}

impl<T, S: Summary> PartTree<T, S> {
    /// The value at a coordinate.
    #[inline]
    pub fn get(&self, at: IVec3) -> Option<&T> {
        let (key, mut node) = (key_of(at)?, self.0.as_deref()?);
        loop {
            match &node.kind {
                Kind::Leaf(_, value) => return (node.key == key).then_some(value),
                Kind::Branch(children) => node = &children[node.side(key)],
            }
        }
    }

    /// Puts a value with its summary at a coordinate that a volume may have, or takes away what is there.
    pub fn set(&mut self, at: IVec3, value: Option<(T, S)>) {
        let key = key_of(at).expect("a part is within a volume's range");
        let leaf = value.map(|(value, summary)| Arc::new(Node { key, shift: 0, summary, kind: Kind::Leaf(at, value) }));
        self.0 = match &self.0 {
            Some(root) => Node::with(root, key, leaf),
            None => leaf,
        };
    }

    /// That of all its parts, if it has any.
    #[inline]
    pub fn summary(&self) -> Option<&S> {
        self.0.as_ref().map(|root| &root.summary)
    }

    /// Visits each part whose summary passes `test`, as do those of the branches above it.
    #[inline]
    pub fn find<'a>(&'a self, mut test: impl FnMut(&S) -> bool, mut visit: impl FnMut(IVec3, &'a T, &'a S)) {
        if let Some(root) = &self.0 {
            root.find(&mut test, &mut visit);
        }
    }

    /// Every part, in an order that depends on the coordinates alone.
    pub fn iter(&self) -> impl Iterator<Item = (IVec3, &T)> {
        let mut open = Vec::from_iter(self.0.as_deref());
        std::iter::from_fn(move || {
            loop {
                match &open.pop()?.kind {
                    Kind::Leaf(at, value) => return Some((*at, value)),
                    Kind::Branch([low, high]) => open.extend([&**high, &**low]),
                }
            }
        })
    }

    /// Where only one of the two has a value, or their values are not the `same`. What they share is not looked at.
    pub fn differences(&self, other: &Self, same: impl Fn(&T, &T) -> bool) -> Vec<IVec3> {
        let mut found = Vec::new();
        match (&self.0, &other.0) {
            (Some(ours), Some(theirs)) => ours.differences(theirs, &same, &mut found),
            _ => found.extend(self.iter().chain(other.iter()).map(|(at, _)| at)),
        }
        found
    }

    /// A number that is the same for clones that nobody has written to, and for no other live tree.
    pub fn identity(&self) -> usize {
        self.0.as_ref().map_or(0, |root| Arc::as_ptr(root).addr())
    }
}

impl<T, S> Clone for PartTree<T, S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T, S> Default for PartTree<T, S> {
    fn default() -> Self {
        Self(None)
    }
}

//! A tree of boxes round the patches of one part, and the walk down two such trees in different frames.

use glam::{Affine3A, Mat3A, Vec3A};
use parry3d::bounding_volume::Aabb;
use parry3d::math::Pose;
use smallvec::SmallVec;

use crate::geometry::patch::Patch;

/// A tree is a slice: its root, then its first subtree, then its second. A leaf is a slice of one.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub center: Vec3A,
    pub half: Vec3A,
    /// Where the second subtree starts, from here. It is zero in a leaf.
    second: u32,
    /// As [`Patch::open`], in a leaf.
    pub open: u8,
}

impl Node {
    #[inline]
    pub fn of(patch: &Patch) -> Self {
        Self { center: patch.center().into(), half: patch.half_extents().into(), second: 0, open: patch.open }
    }

    /// A box that stands alone.
    #[inline]
    pub fn around(bounds: &Aabb) -> Self {
        Self::of(&Patch::alone(*bounds))
    }

    #[inline]
    pub fn patch(&self) -> Patch {
        Patch { mins: (self.center - self.half).into(), maxs: (self.center + self.half).into(), open: self.open }
    }
}

#[inline]
fn subtrees(tree: &[Node]) -> [&[Node]; 2] {
    tree[1..].split_at(tree[0].second as usize - 1).into()
}

pub(super) fn build(leaves: &mut [Node]) -> Box<[Node]> {
    let mut nodes = Vec::with_capacity((2 * leaves.len()).saturating_sub(1));
    grow(leaves, &mut nodes);
    nodes.into()
}

fn grow(leaves: &mut [Node], nodes: &mut Vec<Node>) {
    if leaves.len() < 2 {
        return nodes.extend_from_slice(leaves);
    }
    let span = |ends: fn(&Node) -> [Vec3A; 2]| {
        leaves.iter().map(ends).fold([Vec3A::MAX, Vec3A::MIN], |all, one| [all[0].min(one[0]), all[1].max(one[1])])
    };
    let ([low, high], centers) = (span(|it| [it.center - it.half, it.center + it.half]), span(|it| [it.center; 2]));
    let (root, axis) = (nodes.len(), (centers[1] - centers[0]).max_position());
    nodes.push(Node::around(&Aabb::new(low.into(), high.into())));
    let (plane, mut middle) = (centers[0][axis].midpoint(centers[1][axis]), 0);
    for index in 0..leaves.len() {
        leaves.swap(middle, index);
        middle += usize::from(leaves[middle].center[axis] < plane);
    }
    let middle = if middle == 0 { leaves.len() / 2 } else { middle };
    grow(&mut leaves[..middle], nodes);
    nodes[root].second = (nodes.len() - root) as u32;
    grow(&mut leaves[middle..], nodes);
}

/// Adds the nodes at this depth, and the leaves above it.
pub(super) fn level(tree: &[Node], depth: u32, nodes: &mut Vec<Node>) {
    match tree {
        [_, _, ..] if depth > 0 => subtrees(tree).into_iter().for_each(|subtree| level(subtree, depth - 1, nodes)),
        _ => nodes.extend(tree.first()),
    }
}

/// Visits the leaves that touch a box in the same frame.
pub(super) fn find(tree: &[Node], region: &Node, visit: &mut impl FnMut(&Node)) {
    match tree {
        [root, ..] if (root.center - region.center).abs().cmpgt(root.half + region.half).any() => {}
        [] => {}
        [leaf] => visit(leaf),
        _ => subtrees(tree).into_iter().for_each(|subtree| find(subtree, region, visit)),
    }
}

/// From the frame of one side of a pair to that of the other.
pub(super) struct Crossing {
    pub transform: Affine3A,
    /// The rotation, with every entry made positive.
    pub spread: Mat3A,
}

/// A slice that starts with a tree's root, with the box round its root in the other side's frame.
#[derive(Clone, Copy)]
pub(super) struct Placed<'a> {
    tree: &'a [Node],
    pub center: Vec3A,
    pub half: Vec3A,
}

impl Crossing {
    /// For the first side and for the second, whose `pose` in the first one's frame this is.
    #[inline]
    pub fn both(pose: &Pose) -> [Self; 2] {
        let back = Affine3A::from_rotation_translation(pose.rotation, pose.translation);
        let matrix3 = back.matrix3.transpose();
        let forth = Affine3A { matrix3, translation: -(matrix3 * back.translation) };
        [forth, back].map(|transform| Self { transform, spread: transform.matrix3.abs() })
    }

    #[inline]
    pub fn place<'a>(&self, tree: &'a [Node]) -> Placed<'a> {
        Placed { tree, center: self.transform.transform_point3a(tree[0].center), half: self.spread * tree[0].half }
    }
}

impl<'a> Placed<'a> {
    #[inline]
    pub fn root(&self) -> &'a Node {
        &self.tree[0]
    }

    /// How far apart the two roots are along each of its own axes and, lane by lane, the other's.
    #[inline]
    pub fn face_gaps(&self, other: &Self) -> Vec3A {
        let along = |own: &Node, other: &Self| (other.center - own.center).abs() - own.half - other.half;
        along(self.root(), other).max(along(other.root(), self))
    }

    #[inline]
    pub fn is_within(&self, other: &Self, margin: f32) -> bool {
        self.face_gaps(other).cmple(Vec3A::splat(margin)).all()
    }
}

/// Whether `test` passes for two leaves that no face parts by more than `margin`. The roots must be that near.
pub(super) fn any_pair(
    crossings: &[Crossing; 2],
    first: &Placed,
    second: &Placed,
    margin: f32,
    test: &mut impl FnMut(&Placed, &Placed) -> bool,
) -> bool {
    if first.root().second | second.root().second == 0 {
        return test(first, second);
    }
    // Which pairs of nodes are near is too irregular for the CPU to guess. So they are queued, with no branch.
    let (mut queue, mut next, mut end) = (SmallVec::<[[u32; 2]; 128]>::from_buf([[0; 2]; 128]), 0, 1);
    let trees = [first.tree, second.tree];
    let place = |side: usize, at: u32| crossings[side].place(&trees[side][at as usize..]);
    while next < end {
        let pair = queue[next];
        let nodes = [0, 1].map(|side| &trees[side][pair[side] as usize]);
        next += 1;
        if nodes[0].second | nodes[1].second == 0 {
            if test(&place(0, pair[0]), &place(1, pair[1])) {
                return true;
            }
            continue;
        }
        if end + 4 > queue.len() {
            queue.resize(2 * queue.len(), [0; 2]);
        }
        // A node is opened unless it is a leaf, or is far smaller than the other and that is none.
        let sizes = nodes.map(|node| node.half.element_sum() * f32::from(node.second != 0));
        let opened = [sizes[0] > 0.5 * sizes[1], sizes[1] > 0.5 * sizes[0]];
        let halves = [0, 1].map(|side| [1, nodes[side].second].map(|step| pair[side] + step * u32::from(opened[side])));
        let (ours, theirs) =
            ([place(0, halves[0][0]), place(0, halves[0][1])], [place(1, halves[1][0]), place(1, halves[1][1])]);
        let slots = &mut queue[..];
        for (a, b, is_new) in [(0, 0, true), (0, 1, opened[1]), (1, 0, opened[0]), (1, 1, opened[0] & opened[1])] {
            slots[end] = [halves[0][a], halves[1][b]];
            end += usize::from(is_new & ours[a].is_within(&theirs[b], margin));
        }
    }
    false
}

//! A map that can also be read backwards.

use imbl::{OrdMap, OrdSet};

/// Each member is in at most one group, and a group's members are found without a search.
#[derive(Clone)]
pub(crate) struct Grouped<M, G> {
    group_of: OrdMap<M, G>,
    members: OrdMap<G, OrdSet<M>>,
}

impl<M, G> Default for Grouped<M, G> {
    fn default() -> Self {
        Self { group_of: OrdMap::new(), members: OrdMap::new() }
    }
}

impl<M: Ord + Copy, G: Ord + Copy> Grouped<M, G> {
    pub fn is_empty(&self) -> bool {
        self.group_of.is_empty()
    }

    pub fn get(&self, member: M) -> Option<G> {
        self.group_of.get(&member).copied()
    }

    /// Moves a member to a group, or to none. Returns the group that it was in.
    pub fn set(&mut self, member: M, group: Option<G>) -> Option<G> {
        let old = self.get(member);
        // Even a removal that finds nothing would copy what a snapshot shares.
        if old == group {
            return old;
        }
        self.group_of.remove(&member);
        if let Some((old, members)) = old.and_then(|old| Some((old, self.members.get_mut(&old)?))) {
            members.remove(&member);
            if members.is_empty() {
                self.members.remove(&old);
            }
        }
        if let Some(group) = group {
            self.group_of.insert(member, group);
            self.members.entry(group).or_default().insert(member);
        }
        old
    }

    /// In order.
    pub fn members(&self, group: G) -> impl Iterator<Item = M> {
        self.members.get(&group).into_iter().flatten().copied()
    }

    /// Every member, in order, with its group.
    pub fn iter(&self) -> impl Iterator<Item = (M, G)> {
        self.group_of.iter().map(|(member, group)| (*member, *group))
    }
}

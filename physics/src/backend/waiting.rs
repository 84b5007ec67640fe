//! What held bodies wait for, and sleepers whose support cannot be checked yet. They are found by that cause, so that
//! each costs nothing until it ends.

use std::collections::BTreeSet;

use esker_voxel::ChunkCoord;

use super::{Backend, BodyState, Touch};
use crate::arena::Id;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wait {
    /// For a map to load.
    Map,
    /// For this chunk's voxels, or its collider.
    Ground(ChunkCoord),
    /// For a joint's frozen end.
    Partner,
    /// For a joint's end that is in another zone.
    Merge,
    /// For this body, which it touched or was jointed to when that was held.
    Leader(Id),
}

impl Backend {
    pub fn waits_for(&self, id: Id) -> Option<Wait> {
        self.waiting.get(id)
    }

    /// Whether it is a sleeper that waits. The arrival of its ground is no change to it.
    pub fn awaits_ground(&self, id: Id) -> bool {
        self.waits_for(id).is_some() && self.is_asleep(id)
    }

    pub fn waiters(&self, cause: Wait) -> impl Iterator<Item = Id> {
        self.waiting.members(cause)
    }

    /// Those that wait for any chunk.
    pub fn ground_waiters(&self) -> impl Iterator<Item = Id> {
        self.waiting.iter().filter(|(_, cause)| matches!(cause, Wait::Ground(_))).map(|(id, _)| id)
    }

    /// Tells a held body what it waits for now.
    pub fn keep_waiting(&mut self, id: Id, cause: Wait) {
        self.waiting.set(id, Some(cause));
    }

    /// Holds an awake body, and the dynamic bodies that move with it, or they would fly on when it stops.
    pub fn hold_group(&mut self, leader: Id, cause: Wait) {
        if !self.can_fall(leader) {
            return;
        }
        let (mut group, mut open) = (BTreeSet::from([leader]), vec![leader]);
        while let Some(member) = open.pop() {
            let partners = self.contact_graph.partners(Touch::Solid, member).chain(self.joints.partners(member));
            open.extend(partners.filter(|id| self.can_fall(*id) && !self.is_character(*id) && group.insert(*id)));
        }
        self.unlink_joints(group.iter().copied());
        for member in group {
            self.hold(member, if member == leader { cause } else { Wait::Leader(leader) });
        }
    }

    pub(super) fn release_all(&mut self, cause: Wait) {
        let held = self.waiters(cause).filter(|id| self.state(*id) == Some(BodyState::Held));
        held.collect::<Vec<_>>().into_iter().for_each(|id| self.release(id));
    }
}

//! Finds out whether jointed sleepers would stay where they are, by simulating copies of them for a moment.

use std::collections::{BTreeMap, BTreeSet};

use rapier3d::prelude::{IntegrationParameters, RigidBodyType};

use super::{Backend, Touch, Zone};
use crate::arena::Id;

const STEPS: u16 = 6;
const TIMESTEP: f32 = 1.0 / 60.0;
/// The solver starts cold, so a body that holds still gives a little: up to this share of a free fall, or 5 mm.
const GIVE: f32 = 0.25;

impl Backend {
    /// The parked sleepers that touch this one or are jointed to it, directly or not.
    pub(super) fn parked_group(&self, id: Id) -> BTreeSet<Id> {
        let (mut group, mut open) = (BTreeSet::from([id]), vec![id]);
        while let Some(member) = open.pop() {
            open.extend(self.partners(member).filter(|other| self.is_parked(*other) && group.insert(*other)));
        }
        group
    }

    /// What an object touches as a solid, or is jointed to.
    pub(super) fn partners(&self, id: Id) -> impl Iterator<Item = Id> {
        self.contact_graph.partners(Touch::Solid, id).chain(self.joints.partners(id))
    }

    pub(super) fn holds_still(&self, group: &BTreeSet<Id>) -> bool {
        let Some(origin) = group.first().map(|first| self.view(*first).origin) else { return true };
        let mut zone = Zone::new(origin);
        let mut copies = BTreeMap::new();
        for id in
            group.iter().flat_map(|member| self.partners(*member)).chain(group.iter().copied()).collect::<BTreeSet<_>>()
        {
            if self.state(id).is_some() {
                let mut copy = self.copy_of(id).moved_to(origin);
                if self.objects[id].loaded_in == 0 {
                    copy.body.add_force(self.attraction(id), false);
                }
                match group.contains(&id) {
                    true => copy.body.wake_up(true),
                    false => copy.body.set_body_type(RigidBodyType::Fixed, false),
                }
                copies.insert(id, (*copy.body.position(), zone.insert_body(copy)));
            } else {
                for part in self.parts(id, origin) {
                    let mut copy = part.collider.clone();
                    copy.set_position(part.pose);
                    zone.insert_collider(copy);
                }
            }
        }
        for joint in group.iter().flat_map(|member| self.joints.of(*member)).collect::<BTreeSet<_>>() {
            let record = &self.joints.records[joint];
            let [first, second] = record.ends.map(|end| copies[&end].1);
            zone.joints.insert(first, second, record.data(self.hinge_center(joint)), false);
        }
        let params = IntegrationParameters { dt: TIMESTEP, ..self.params };
        (0..STEPS).for_each(|_| zone.step(self.gravity, &params, &()));
        group.iter().all(|id| {
            let (before, after) = (copies[id].0, zone.bodies[copies[id].1].position());
            let turn = (after.rotation * before.rotation.inverse()).xyz().length() * 2.0;
            let free_fall = self.pull(*id).length() * (f32::from(STEPS) * TIMESTEP).powi(2) / 2.0;
            after.translation.distance(before.translation) + turn * self.reach(*id) <= (GIVE * free_fall).max(0.005)
        })
    }
}

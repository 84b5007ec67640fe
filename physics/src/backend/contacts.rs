//! Where two objects touch: from Rapier if it has both, and from their shapes if not.

use esker_voxel::WorldPos;
use glam::Vec3;
use parry3d::query::{ContactManifold, PersistentQueryDispatcher};
use parry3d::shape::TypedShape;
use rapier3d::prelude::RigidBodyType;

use super::{Backend, Part, Place, Touch, place};
use crate::api::touch::Contact;
use crate::arena::Id;
use crate::geometry::Dispatcher;

impl Part<'_> {
    /// How Rapier would pair the two colliders, if at all.
    pub(super) fn pairing(&self, other: &Part) -> Option<Touch> {
        let [a, b] = [self, other].map(|part| part.body.map_or(RigidBodyType::Fixed, |body| body.body_type()));
        let types = self.collider.active_collision_types() | other.collider.active_collision_types();
        let paired = self.id != other.id
            && types.test(a, b)
            && self.collider.collision_groups().test(other.collider.collision_groups());
        paired.then_some(if self.collider.is_sensor() || other.collider.is_sensor() {
            Touch::Sensor
        } else {
            Touch::Solid
        })
    }

    /// Visits each point of `other` within `margin` of this part: the point, the normal towards this part, and the gap.
    pub(super) fn points(&self, other: &Part, margin: f32, mut visit: impl FnMut(Vec3, Vec3, f32)) {
        let mut manifolds: Vec<ContactManifold<(), ()>> = Vec::new();
        let pose = other.pose.inv_mul(&self.pose);
        // Only two chunks are unsupported, and they have no contacts.
        let _ = Dispatcher.contact_manifolds(
            &pose,
            other.collider.shape(),
            self.collider.shape(),
            margin,
            &mut manifolds,
            &mut None,
        );
        for manifold in &manifolds {
            for point in manifold.points.iter().filter(|point| point.dist < margin) {
                visit(other.pose * point.local_p1, other.pose.rotation * manifold.local_n1, point.dist);
            }
        }
    }

    /// Where a point of contact is now, given its place and normal on the part when it was found, and the present normal.
    /// On a round surface it is not carried along, but stays on the side that faces the other part.
    fn follow(&self, point: Vec3, old_normal: Vec3, normal: Vec3) -> Vec3 {
        let normal = self.pose.rotation.inverse() * normal;
        let radial = |vector: Vec3| vector.with_y(0.0).normalize_or_zero();
        let rolled = match self.shape().as_typed_shape() {
            TypedShape::Ball(ball) => normal * ball.radius,
            TypedShape::Capsule(capsule) => point + (normal - old_normal) * capsule.radius,
            TypedShape::Cylinder(_) | TypedShape::Cone(_) if old_normal.y.abs() < 0.99 => {
                (radial(normal) * point.with_y(0.0).length()).with_y(point.y)
            }
            _ => point,
        };
        self.pose * rolled
    }

    pub(super) fn touches(&self, other: &Part, touch: Touch, margin: f32) -> bool {
        match touch {
            Touch::Sensor => self.overlaps(other.shape(), &other.pose),
            Touch::Solid => {
                let mut any = false;
                self.points(other, margin, |_, _, _| any = true);
                any
            }
        }
    }
}

impl Backend {
    /// The distance within which Rapier counts two shapes as touching.
    pub(super) fn margin(&self) -> f32 {
        self.params.prediction_distance()
    }

    /// Visits each pair of the two objects' colliders that Rapier would pair, in the frame that it returns.
    fn paired_parts(&self, a: Id, b: Id, mut visit: impl FnMut(WorldPos, &Part, &Part, Touch)) {
        let origin = self.view(a).origin;
        if !self.joints.keep_apart(a, b) {
            for part in self.parts(a, origin) {
                for other in self.parts(b, origin) {
                    part.pairing(&other).into_iter().for_each(|touch| visit(origin, &part, &other, touch));
                }
            }
        }
    }

    /// Whether they touch as solids, and whether one overlaps a sensor of the other.
    pub(super) fn touches_by_shape(&self, a: Id, b: Id) -> [bool; 2] {
        let mut found = [false; 2];
        self.paired_parts(a, b, |_, part, other, touch| {
            found[touch as usize] |= part.touches(other, touch, self.margin())
        });
        found[Touch::Solid as usize] |= self.wheels_touch(a, b);
        found
    }

    pub(super) fn contacts_by_shape(&self, a: Id, b: Id, contacts: &mut Vec<Contact>) {
        self.paired_parts(a, b, |origin, part, other, touch| {
            if touch == Touch::Solid {
                part.points(other, self.margin(), |point, normal, gap| {
                    let other = self.objects[b].owner;
                    contacts.push(Contact { other, point: place(origin, point), normal, depth: -gap, impulse: 0.0 });
                });
            }
        });
        self.wheel_contacts(a, b, |contact| contacts.push(contact));
    }

    fn contacts_in_rapier(&self, a: Id, b: Id, contacts: &mut Vec<Contact>) -> Option<()> {
        let (zone, pairs) = self.collider_pairs(a, b)?;
        for pair in pairs.filter_map(|[a, b]| zone.narrow_phase.contact_pair(a, b)) {
            let [first, second] = [pair.collider1, pair.collider2].map(|side| {
                let collider = &zone.colliders[side];
                Part::new(collider, collider.parent().map(|parent| &zone.bodies[parent]), Vec3::ZERO)
            });
            for manifold in pair.solver_manifolds() {
                let normal = manifold.data.normal;
                for used in &manifold.data.solver_contacts {
                    // Rapier found the point before this step, or before several.
                    let point = &manifold.points[used.contact_indices()[0] as usize];
                    let at = first.follow(point.local_p1, manifold.local_n1, normal);
                    let depth = (at - second.follow(point.local_p2, manifold.local_n2, -normal)).dot(normal);
                    if depth > -self.margin() || point.data.impulse > 0.0 {
                        contacts.push(Contact {
                            other: self.objects[b].owner,
                            point: place(zone.origin, at),
                            normal: if first.id == a { -normal } else { normal },
                            depth,
                            impulse: point.data.impulse,
                        });
                    }
                }
            }
        }
        Some(())
    }

    /// The contacts with `b` that `a` was parked with.
    fn contacts_when_parked(&self, a: Id, b: Id) -> impl Iterator<Item = Contact> {
        let kept = match self.objects[a].place() {
            Place::Parked { parked, .. } => &parked.contacts[..],
            _ => &[],
        };
        let other = self.objects[b].owner;
        kept.iter().copied().filter(move |contact| contact.other == other)
    }

    pub fn contacts(&self, id: Id) -> Vec<Contact> {
        let mut contacts = Vec::new();
        for partner in self.contact_graph.partners(Touch::Solid, id) {
            let before = contacts.len();
            if self.contacts_in_rapier(id, partner, &mut contacts).is_none() {
                contacts.extend(self.contacts_when_parked(id, partner));
            }
            if contacts.len() == before {
                let other = self.objects[partner].owner;
                let mirrored = |contact: Contact| Contact { other, normal: -contact.normal, ..contact };
                contacts.extend(self.contacts_when_parked(partner, id).map(mirrored));
            }
            if contacts.len() == before {
                self.contacts_by_shape(id, partner, &mut contacts);
            }
        }
        contacts
    }
}

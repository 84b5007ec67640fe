//! Moves characters: as a pure function of the world, and for the coming step.

use esker_ecs::prelude::Entity;
use esker_voxel::WorldPos;
use glam::{Quat, Vec3};
use parry3d::bounding_volume::Aabb;
use parry3d::math::Pose;
use rayon::prelude::*;

use super::medium::Effort;
use super::walk::{Stride, Walker};
use super::zone::tag;
use super::{Backend, BodyDesc, Part, Touch, id_in, offset, place};
use crate::api::character::{CharacterController, CharacterState};
use crate::arena::Id;

/// Fewer characters than this have moved sooner than a sleeping worker wakes.
const WORTH_SPLITTING: usize = 64;
/// How fast a character turns to a new way up, in rad/s.
const RIGHTING: f32 = 10.0;
/// A slower body than this, in m/s, wakes a character in time by touching it.
const BRISK: f32 = 0.5;
/// How far from a tried move the character's own body is looked for, for the sake of its joints and contacts.
const OWN_BODY_RANGE: f32 = 32.0;

/// What a character's move depends on, beside its collider and the world. It has passed its checks.
#[derive(Clone, Copy)]
pub(crate) struct Character {
    pub position: WorldPos,
    pub rotation: Quat,
    pub controller: CharacterController,
    pub state: CharacterState,
    pub gravity_scale: f32,
    pub aligned: bool,
}

struct Moved {
    after: Character,
    /// It counts from the position before.
    stride: Stride,
    /// Whether it must go on being moved, though it may not have got anywhere.
    restless: bool,
}

impl Backend {
    /// In order.
    pub fn awake_characters(&self) -> Vec<Id> {
        let zones = self.zones.busy().map(|(_, zone)| zone).filter(|zone| zone.has_characters);
        let awake = zones.flat_map(|zone| zone.awake().map(|body| &zone.bodies[body]));
        let kinematic = awake.filter(|body| body.is_kinematic()).map(|body| id_in(body.user_data));
        let mut characters: Vec<Id> = kinematic.filter(|id| self.is_character(*id)).collect();
        characters.sort_unstable();
        characters
    }

    /// The sleeping characters that a dynamic body may hit in the coming step.
    pub fn characters_in_danger(&self) -> Vec<Id> {
        let mut found = Vec::new();
        for (_, zone) in self.zones.busy() {
            let awake = zone.awake().map(|body| &zone.bodies[body]);
            for body in awake.filter(|body| body.is_dynamic() && body.linvel().length() > BRISK) {
                let (at, reach) = (body.translation(), Vec3::splat(self.reach(id_in(body.user_data))));
                let path = Aabb::from_points([at, at + body.linvel() * 2.0 * self.params.dt]);
                self.find_in(zone.origin, &Aabb::new(path.mins - reach, path.maxs + reach), |part| {
                    found.extend((self.is_character(part.id) && self.is_asleep(part.id)).then_some(part.id));
                });
            }
        }
        found.sort_unstable();
        found
    }

    /// The character after one tick's move, which changes nothing. Its own body, if it has one, is not in its way.
    pub fn try_move(&self, desc: &BodyDesc, owner: Entity, character: Character) -> Character {
        let mut id = Id::MAX;
        if self.joint_count() > 0 || character.controller.mass.is_some() {
            let near = Aabb::from_half_extents(Vec3::ZERO, Vec3::splat(OWN_BODY_RANGE));
            self.find_in(character.position, &near, |part| id = if part.owner() == owner { part.id } else { id });
        }
        let colliders = desc.colliders(tag(id, owner));
        self.moved(Part::new(&colliders[0], None, Vec3::ZERO), character).after
    }

    /// Moves awake characters for one tick, and pushes what is in their way. [`Self::list_colliders`] comes first.
    pub fn walk_all(&mut self, walkers: &[(Id, CharacterController, CharacterState)]) -> Vec<CharacterState> {
        let one = |&(id, controller, state): &(Id, CharacterController, CharacterState)| {
            let (view, params) = (self.view(id), &self.recipe(id).params);
            let own = Part::new(view.colliders[0], view.body, Vec3::ZERO);
            let (position, rotation) = (place(view.origin, own.pose.translation), own.pose.rotation);
            let (gravity_scale, aligned) = (params.gravity_scale, params.aligned);
            (position, self.moved(own, Character { position, rotation, controller, state, gravity_scale, aligned }))
        };
        let moves: Vec<(WorldPos, Moved)> = if walkers.len() < WORTH_SPLITTING || rayon::current_num_threads() == 1 {
            walkers.iter().map(one).collect()
        } else {
            walkers.par_iter().with_min_len(WORTH_SPLITTING / 4).map(one).collect()
        };
        walkers.iter().zip(moves).map(|(walker, (from, moved))| self.make_move(walker.0, from, moved)).collect()
    }

    fn moved(&self, own: Part, character: Character) -> Moved {
        let Character { position, rotation, controller, state, .. } = character;
        let gravity = self.gravity_at(position, Some(own.owner())) * character.gravity_scale;
        let up = if character.aligned { (-gravity).normalize_or(rotation * Vec3::Y) } else { Vec3::Y };
        let stride_at = |rotation: Quat| {
            let own = Part { pose: Pose::from_parts(state.remainder, rotation), ..own };
            let mut effort = Effort { controller, state, gravity: gravity.dot(up) };
            // The surface of a fluid is level, and ladders lead along y.
            if up.y > 0.7 {
                effort = self.through_medium(position, &own, effort);
            }
            (Walker::new(self, position, own, up, effort).stride(), rotation, effort.gravity)
        };
        let upright = if character.aligned { righted(rotation, up, RIGHTING * self.params.dt) } else { rotation };
        let (mut stride, mut turned, mut pull) = stride_at(upright);
        if stride.state.crushed && upright != rotation {
            (stride, turned, pull) = stride_at(rotation);
        }
        let target = Some(place(position, stride.to)).filter(|target| target.is_valid()).unwrap_or(position);
        let remainder = (stride.to - offset(target, position)).clamp_length_max(1e-3);
        let falls = !stride.state.grounded && pull != 0.0;
        let restless = !stride.state.crushed && (controller.walk != Vec3::ZERO || falls) || turned != rotation;
        let state = CharacterState { remainder, ..stride.state };
        let controller = CharacterController { jump: 0.0, ..controller };
        Moved {
            after: Character { position: target, rotation: turned, controller, state, ..character },
            stride,
            restless,
        }
    }

    fn make_move(&mut self, id: Id, from: WorldPos, Moved { after, stride, restless }: Moved) -> CharacterState {
        let Some(origin) = self.body(id).map(|(origin, _)| origin) else { return after.state };
        let whole = offset(after.position, origin);
        // Rapier's pose must round to the position that the move gave, however coarse an `f32` is there.
        let most = (Vec3::splat(4.99e-4) - whole.abs() * 2.0 * f32::EPSILON).max(Vec3::ZERO);
        let to = whole + after.state.remainder.clamp(-most, most);
        let moves = after.position != from || stride.from != stride.to;
        let Some(body) = self.body_mut(id) else { return after.state };
        let was_moving = body.is_moving();
        if moves || *body.rotation() != after.rotation {
            // A teleport costs Rapier more than a move does.
            if stride.jumps || *body.rotation() != after.rotation {
                body.set_position(Pose::from_parts(to - (stride.to - stride.from), after.rotation), true);
            }
            body.set_next_kinematic_position(Pose::from_parts(to, after.rotation));
        }
        if moves || restless {
            body.wake_up(true);
        }
        if moves || restless {
            self.objects[id].idle = 0.0;
        }
        if stride.state.stepped_up > 0.0 || was_moving && !moves && !restless && self.objects[id].idle == 0.0 {
            // Rapier reuses the contacts of a pair that has moved little. It may not know that the character landed, or
            // that it is on top of what was in its way.
            self.forget_contacts(id);
        }
        for push in stride.impulses {
            self.wake(push.body);
            self.note_strike(Touch::Solid, id, push.body);
            if let Some(body) = self.body_mut(push.body) {
                body.apply_impulse(push.amount, true);
                body.apply_torque_impulse(push.lever.cross(push.amount), true);
            }
        }
        if let Some((weight, mass)) = stride.weight.zip(after.controller.mass) {
            if moves {
                self.wake(weight.body);
            }
            self.bear(weight.body, weight.lever, weight.amount, mass);
        }
        after.state
    }
}

/// Turns a rotation's y axis towards `up`, by about `most` radians at most. It is left as it is within a milliradian.
fn righted(rotation: Quat, up: Vec3, most: f32) -> Quat {
    let own = rotation * Vec3::Y;
    if own.distance(up) < 1e-3 {
        return rotation;
    }
    let aside = up.reject_from_normalized(own).try_normalize().unwrap_or_else(|| own.any_orthonormal_vector());
    let target = if own.distance(up) <= most { up } else { (own + aside * most).normalize() };
    let (axis, w) = (own.cross(target), 1.0 + own.dot(target));
    (Quat::from_xyzw(axis.x, axis.y, axis.z, w) * rotation).normalize()
}

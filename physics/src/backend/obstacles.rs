//! What is in a character's way in one tick, and how far it can move among that.
//!
//! Another character is in the way as a plane, half-way between the two. Each keeps to its own side, so all can move at
//! once and none enters another.

use esker_voxel::WorldPos;
use glam::Vec3;
use parry3d::bounding_volume::{Aabb, BoundingVolume};
use parry3d::query::ShapeCastOptions;
use smallvec::SmallVec;

use super::{Backend, Part};

/// The gap that a character keeps. It is within Rapier's contact margin, so the character counts as touching.
pub(super) const SKIN: f32 = 0.01;
/// The flattest angle, as a cosine, at which a cast still stops a whole skin short.
pub(super) const GRAZING: f32 = 0.1;
/// A shorter move than this, in metres, is none.
pub(super) const STILL: f32 = 1e-8;
/// A character that cannot get out of something by more than this many metres is crushed.
const CRUSHING: f32 = 0.02;

#[derive(Clone, Copy)]
pub(super) struct Bump<'a> {
    pub travel: f32,
    pub point: Vec3,
    pub normal: Vec3,
    pub part: Part<'a>,
}

impl Bump<'_> {
    pub fn is_voxel_face(&self) -> bool {
        self.part.body.is_none() && self.normal.abs().max_element() > 0.9999
    }
}

pub(super) struct Obstacles<'a> {
    backend: &'a Backend,
    origin: WorldPos,
    own: Part<'a>,
    up: Vec3,
    /// The character's bounds, from its centre.
    bounds: Aabb,
    /// `solids` has all that is within this.
    region: Aabb,
    solids: SmallVec<[(Part<'a>, Aabb); 4]>,
    /// Other characters. `travel` is the gap to each at the start.
    neighbours: SmallVec<[Bump<'a>; 2]>,
}

impl<'a> Obstacles<'a> {
    /// `stride` is the furthest that the character moves by itself, and `step` how high it climbs.
    pub fn new(backend: &'a Backend, origin: WorldPos, own: Part<'a>, up: Vec3, stride: f32, step: f32) -> Self {
        let bounds = own.bounds();
        let region = Aabb::from_half_extents(bounds.center(), bounds.half_extents() + up.abs() * step)
            .loosened(2.0 * stride + 0.25);
        let bounds = bounds.translated(-own.pose.translation);
        let mut all =
            Self { backend, origin, own, up, bounds, region, solids: SmallVec::new(), neighbours: SmallVec::new() };
        backend.find_round(own.id, origin, &region, |part| {
            if all.stops(&part) && backend.is_character(part.id) {
                all.neighbours.extend(all.neighbour(part, 2.0 * stride + step + 0.25));
            } else if all.stops(&part) {
                all.solids.push((part, part.bounds()));
            }
        });
        all.neighbours.sort_by_key(|neighbour| neighbour.part.owner());
        all
    }

    pub fn stops(&self, part: &Part) -> bool {
        part.owner() != self.own.owner()
            && !part.is_sensor()
            && part.collider.collision_groups().test(self.own.collider.collision_groups())
            && !self.backend.joints.keep_apart(self.own.id, part.id)
    }

    fn neighbour(&self, part: Part<'a>, range: f32) -> Option<Bump<'a>> {
        let (own, mut nearest) = (&self.own, None);
        if own.shape().as_capsule().and(part.shape().as_capsule()).is_some() {
            // The general search fails for two capsules on one axis.
            own.points(&part, range, |point, normal, gap| nearest = nearest.or(Some((point, normal, gap))));
        } else {
            let contact = parry3d::query::contact(&part.pose, part.shape(), &own.pose, own.shape(), range).ok()?;
            nearest = contact.map(|contact| (contact.point1, contact.normal1, contact.dist));
        }
        let ((point, normal, gap), apart) = (nearest?, own.pose.translation - part.pose.translation);
        // Two that are in one place would both take the same way out.
        let aside = self.up.any_orthonormal_vector() * if own.owner() < part.owner() { 1.0 } else { -1.0 };
        let one_place = gap < -CRUSHING && apart.reject_from_normalized(self.up).length() < 0.002;
        Some(Bump { travel: gap, point, normal: if one_place { aside } else { normal }, part })
    }

    pub fn own_at(&self, at: Vec3) -> Part<'a> {
        Part { pose: self.own.pose.append_translation(at - self.own.pose.translation), ..self.own }
    }

    fn solids_in(&self, region: &Aabb, mut visit: impl FnMut(&Part<'a>)) {
        if self.region.contains(region) {
            self.solids.iter().filter(|(_, bounds)| bounds.intersects(region)).for_each(|(part, _)| visit(part));
        } else {
            self.backend.find_in(self.origin, region, |part| {
                if self.stops(&part) && !self.backend.is_character(part.id) {
                    visit(&part);
                }
            });
        }
    }

    /// What stops a move of `distance` along `direction`, with the skin kept.
    pub fn cast(&self, from: Vec3, direction: Vec3, distance: f32) -> Option<Bump<'a>> {
        self.cast_past(from, direction, distance, |_| false)
    }

    pub fn cast_past(
        &self,
        from: Vec3,
        direction: Vec3,
        distance: f32,
        ignored: impl Fn(&Part) -> bool,
    ) -> Option<Bump<'a>> {
        // A thicker shape notices a wall at any angle. Straight down, it would find that wall before the floor.
        let thickness = if direction.dot(self.up).abs() > 0.9999 { 0.0 } else { 0.6 * SKIN };
        let (pose, mut limit) = (self.own_at(from).pose, distance + (SKIN - thickness) / GRAZING);
        let start = self.bounds.translated(from).loosened(SKIN);
        // Ground that is a little too near gives a negative distance.
        let least = if direction.dot(self.up) < -0.9999 { -SKIN / 2.0 } else { 0.0 };
        let mut first: Option<Bump> = None;
        self.solids_in(&start.merged(&start.translated(direction * limit)), |part| {
            let options = ShapeCastOptions {
                stop_at_penetration: false,
                target_distance: thickness,
                ..ShapeCastOptions::with_max_time_of_impact(limit)
            };
            if !ignored(part)
                && let Some(hit) = part.cast(self.own.shape(), &pose, direction, options)
                && first.is_none_or(|first| (hit.time_of_impact, part.id) < (limit, first.part.id))
            {
                limit = hit.time_of_impact;
                let travel = (limit - (SKIN - thickness) / (-hit.normal1.dot(direction)).max(GRAZING)).max(least);
                first = Some(Bump { travel, point: hit.witness1, normal: hit.normal1, part: *part });
            }
        });
        for other in self.neighbours.iter().filter(|other| other.normal.dot(direction) < -0.01 && !ignored(&other.part))
        {
            let room = (other.travel - SKIN).max(0.0) / 2.0 + (from - self.own.pose.translation).dot(other.normal);
            let travel = room.max(0.0) / -other.normal.dot(direction);
            first = first.filter(|first| first.travel <= travel).or(Some(Bump { travel, ..*other }));
        }
        first.filter(|bump| bump.travel < distance)
    }

    /// How far below a point the first surface is, and its normal. There is none from inside a solid.
    pub fn surface_below(&self, point: Vec3, depth: f32) -> Option<(f32, Vec3)> {
        let mut first: Option<(f32, Vec3)> = None;
        self.solids_in(&Aabb::from_points([point, point - self.up * depth]).loosened(1e-3), |part| {
            let hit = part.probe(point, -self.up, depth);
            first = hit.filter(|hit| first.is_none_or(|first| hit.0 < first.0)).or(first);
        });
        first.filter(|(distance, _)| *distance > 0.0)
    }

    /// Where the character is once it has moved out of what has come too close, or `None` if it cannot. With it comes
    /// the level terrain that it stands on, if that was the nearest thing.
    ///
    /// The solver moves dynamic bodies out of it instead, but for those that it stands on: a normal `flat_enough` up.
    pub fn make_room(&self, flat_enough: f32) -> Option<(Vec3, Option<Bump<'a>>)> {
        let mut at = self.own.pose.translation;
        for other in self.neighbours.iter().filter(|other| other.travel < 0.0) {
            at = self.shove(at, other.normal * (SKIN - other.travel) / 2.0, other);
        }
        for shoves_left in (0..=6).rev() {
            let nearest = self.nearest(at, flat_enough);
            let Some(deepest) = nearest.filter(|nearest| nearest.travel < SKIN / 2.0) else {
                let floor = nearest.filter(|it| it.part.body.is_none() && it.normal.dot(self.up) > 0.9999);
                return Some((at, floor.map(|floor| Bump { travel: floor.travel - SKIN, ..floor })));
            };
            let next = self.shove(at, deepest.normal * (SKIN - deepest.travel), &deepest);
            if shoves_left == 0 || next.distance(at) < 1e-4 {
                return (deepest.travel > -CRUSHING).then_some((at, None));
            }
            at = next;
        }
        None
    }

    /// The nearest thing within about a skin. Its `travel` is the gap.
    fn nearest(&self, at: Vec3, flat_enough: f32) -> Option<Bump<'a>> {
        let (own, mut deepest) = (self.own_at(at), None::<Bump>);
        self.solids_in(&self.bounds.translated(at).loosened(1.5 * SKIN), |part| {
            own.points(part, 1.5 * SKIN, |point, normal, gap| {
                let counts = part.dynamic_body().is_none() || normal.dot(self.up) >= flat_enough;
                if counts && deepest.is_none_or(|deepest| gap < deepest.travel) {
                    deepest = Some(Bump { travel: gap, point, normal, part: *part });
                }
            });
        });
        deepest
    }

    /// Moves out of one thing, sliding along the others.
    fn shove(&self, mut at: Vec3, mut left: Vec3, cause: &Bump) -> Vec3 {
        let is_cause =
            |part: &Part| std::ptr::eq(part.collider, cause.part.collider) && !part.is_terrain() && !part.is_volume();
        for _ in 0..3 {
            let (direction, distance) = left.normalize_and_length();
            if distance < 1e-5 {
                break;
            }
            let Some(bump) = self.cast_past(at, direction, distance, is_cause) else { return at + left };
            at += direction * bump.travel;
            left = (direction * (distance - bump.travel)).reject_from_normalized(bump.normal);
        }
        at
    }
}

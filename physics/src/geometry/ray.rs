//! Walks a ray through the cells of a grid of many parts.
//!
//! A ray hits where it enters the inside of the solid, or where solids that meet at an edge leave it no way through.
//! One that leaves a surface or runs along it does not. Wherever that is in doubt, at an edge, a corner or a shaped
//! cell, the eight octants round the point decide.

use esker_voxel::Face;
use glam::{BVec3, DVec3, IVec3};

use super::cells::Cells;
use super::mask::{BRICK, SIDE, has};

/// A part of a direction that is below this is rounding error. A point this near to a plane, in cells, lies in it.
const NOISE: f64 = 1e-6;

/// A whole grid: the function gives the part at each coordinate. Everything here is measured in cells.
pub(crate) struct Lattice<F>(pub F);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RayHit {
    pub distance: f64,
    pub cell: IVec3,
    /// The open face that the ray came to. There is none if it started inside.
    pub face: Option<Face>,
}

/// Without SSE4, `f64::floor` is a call to the maths library.
#[inline]
fn floor(point: DVec3) -> IVec3 {
    let whole = point.as_ivec3();
    whole - IVec3::from(point.cmplt(whole.as_dvec3()))
}

/// Planes that a ray crosses within this distance of each other, it crosses at once. It covers an `f32` direction.
#[inline]
fn tolerance(distance: f64) -> f64 {
    (5e-6 + 5e-7 * distance).min(5e-4)
}

impl<'a, F: Fn(IVec3) -> Option<&'a Cells>> Lattice<F> {
    /// The first hit between two distances along a unit direction.
    pub fn cast_ray(&self, origin: DVec3, direction: DVec3, from: f64, to: f64) -> Option<RayHit> {
        let moving = direction.abs().cmpgt(DVec3::splat(NOISE));
        let direction = DVec3::select(moving, direction, DVec3::ZERO);
        let forward = IVec3::from(direction.cmpgt(DVec3::ZERO));
        let step = IVec3::from(moving) * (2 * forward - 1);
        let inverse = DVec3::select(moving, direction.recip(), DVec3::ZERO);
        let never = DVec3::select(moving, DVec3::ZERO, DVec3::INFINITY);
        let crossings = |planes: IVec3| (planes.as_dvec3() - origin) * inverse + never;
        let is_in_plane = (!moving & (origin - floor(origin + 0.5).as_dvec3()).abs().cmplt(DVec3::splat(NOISE))).any();

        let (mut distance, mut cell) = (from, floor(origin + direction * (from + tolerance(from))));
        let mut crossed = 0u32;
        let (mut part, mut cells) = (cell >> 5, (self.0)(cell >> 5));
        loop {
            if cell >> 5 != part {
                (part, cells) = (cell >> 5, (self.0)(cell >> 5));
            }
            let (side, occupied) = match cells {
                Some(cells) if !cells.is_brick_empty(cell) => (1, has(cells.occupied_rows(), cell)),
                Some(cells) if !cells.is_empty() => (BRICK, false),
                _ => (SIDE, false),
            };
            if occupied
                && crossed.is_power_of_two()
                && !is_in_plane
                && cells.is_some_and(|cells| has(cells.cube_rows(), cell))
            {
                let axis = crossed.trailing_zeros() as usize;
                return Some(RayHit { distance, cell, face: Some(Face::ALL[2 * axis + 1 - forward[axis] as usize]) });
            }
            if (occupied || crossed & crossed.wrapping_sub(1) != 0)
                && let Some(hit) = self.stop_at(origin, direction, distance)
            {
                return Some(hit);
            }
            let low = cell & !(side - 1);
            let mut times = crossings(low + forward * side);
            let exit = times.min_element();
            if occupied && let Some(hit) = self.stop_within(cell, origin, direction, distance, exit.min(to)) {
                return Some(hit);
            }
            if exit > to {
                return None;
            }
            if side > 1 {
                let near_exit = floor(origin + direction * (exit - tolerance(exit))).clamp(low, low + (side - 1));
                let leaving = times.cmple(DVec3::splat(exit));
                cell = IVec3::select(leaving, low + forward * (side - 1), IVec3::select(moving, near_exit, cell));
                times = crossings(cell + forward);
            }
            let ahead = times.cmple(DVec3::splat(exit + tolerance(exit)));
            (distance, crossed) = (exit.max(distance), ahead.bitmask());
            cell += step * IVec3::from(ahead);
        }
    }

    /// The first hit on the shaped boxes in a cell, and in those beside it whose faces the ray runs along.
    fn stop_within(&self, cell: IVec3, origin: DVec3, direction: DVec3, from: f64, to: f64) -> Option<RayHit> {
        let still = direction.cmpeq(DVec3::ZERO);
        let [first, last] = [-NOISE, NOISE].map(|nudge| IVec3::select(still, floor(origin + nudge), cell));
        let mut best: Option<RayHit> = None;
        for octant in (0..8).filter(|octant| octant & !first.cmpne(last).bitmask() == 0) {
            let cell = IVec3::select(sides(octant), last, first);
            let boxes = (self.0)(cell >> 5).and_then(|cells| cells.shaped_boxes(cell));
            for solid in boxes.into_iter().flat_map(|boxes| boxes.iter()) {
                let near = DVec3::select(direction.cmpgt(DVec3::ZERO), solid.mins.as_dvec3(), solid.maxs.as_dvec3());
                let entry =
                    DVec3::select(still, DVec3::MIN, (near + cell.as_dvec3() - origin) / direction).max_element();
                if entry > from && entry <= best.map_or(to, |best| best.distance) {
                    best = self.stop_at(origin, direction, entry).or(best);
                }
            }
        }
        best
    }

    /// The hit, if the ray cannot get past this point of it.
    fn stop_at(&self, origin: DVec3, direction: DVec3, distance: f64) -> Option<RayHit> {
        let still = direction.cmpeq(DVec3::ZERO);
        let reach = DVec3::select(still, DVec3::splat(NOISE), direction.abs() * 2.0 * tolerance(distance));
        let around = self.octants(origin + direction * distance, reach);
        let (moving, forward) = ((!still).bitmask(), direction.cmpgt(DVec3::ZERO).bitmask());
        let starts_here = distance <= tolerance(0.0);
        // Along a plane, the ray may keep to either side of it.
        let mut ways_out = (0..8).filter(|octant| octant & moving == forward);
        if ways_out.any(|out| around.is_air(out) && (starts_here || around.joins(out ^ moving, out))) {
            return None;
        }
        // The face is one that the ray has before it, seen from where it comes.
        let seen = |air: u32, face: Face| {
            let facing = -face.normal().as_dvec3().dot(direction);
            (facing > 0.0).then(|| f64::from(((air ^ forward) & moving).count_ones()) + facing / 2.0)
        };
        Some(match around.best_face(&seen) {
            Some((cell, face)) => RayHit { distance, cell, face: Some(face) },
            None => {
                let ahead =
                    (0..8).filter(|octant| !around.is_air(*octant)).min_by_key(|octant| (octant ^ forward) & moving);
                RayHit { distance, cell: around.cell(ahead?), face: None }
            }
        })
    }

    /// The open face within `reach` of a point that looks most nearly along `normal`, and its cell.
    pub fn face_at(&self, point: DVec3, normal: DVec3, reach: f64) -> Option<(IVec3, Face)> {
        self.octants(point, DVec3::splat(reach)).best_face(&|_, face| Some(face.normal().as_dvec3().dot(normal)))
    }

    /// Whether a point is in the solid.
    pub fn contains(&self, point: DVec3) -> bool {
        let cell = floor(point);
        let within = point - cell.as_dvec3();
        let holds = |solid: &parry3d::bounding_volume::Aabb| {
            (within.cmpge(solid.mins.as_dvec3()) & within.cmple(solid.maxs.as_dvec3())).all()
        };
        (self.0)(cell >> 5).is_some_and(|cells| cells.boxes(cell).iter().any(holds))
    }

    fn octants(&self, point: DVec3, reach: DVec3) -> Octants {
        let mut around = Octants { point, reach, solid: 0 };
        around.solid = (0..8).fold(0, |solid, octant| solid | u32::from(self.contains(around.probe(octant))) << octant);
        around
    }
}

/// For each axis, whether an octant is on the positive side.
fn sides(octant: u32) -> BVec3 {
    BVec3::new(octant & 1 != 0, octant & 2 != 0, octant & 4 != 0)
}

/// What is solid just beside a point.
struct Octants {
    point: DVec3,
    reach: DVec3,
    solid: u32,
}

impl Octants {
    fn probe(&self, octant: u32) -> DVec3 {
        self.point + DVec3::select(sides(octant), self.reach, -self.reach)
    }

    fn cell(&self, octant: u32) -> IVec3 {
        floor(self.probe(octant))
    }

    fn is_air(&self, octant: u32) -> bool {
        self.solid >> octant & 1 == 0
    }

    /// Whether air leads from one octant to another, face by face and never backwards.
    fn joins(&self, from: u32, to: u32) -> bool {
        let mut steps = [1, 2, 4].into_iter().filter(|axis| (from ^ to) & axis != 0);
        self.is_air(from) && (from == to || steps.any(|axis| self.joins(from ^ axis, to)))
    }

    /// The face between solid and air that has the highest score, given the octant of air. Tops win ties.
    fn best_face(&self, score: &dyn Fn(u32, Face) -> Option<f64>) -> Option<(IVec3, Face)> {
        let pairs = [0, 2, 1].into_iter().flat_map(|axis| (0..8).map(move |solid| (axis, solid, solid ^ 1 << axis)));
        let faces = pairs.filter(|(_, solid, air)| !self.is_air(*solid) && self.is_air(*air)).filter_map(
            |(axis, solid, air)| {
                let face = Face::ALL[2 * axis + (air >> axis & 1) as usize];
                Some((score(air, face)?, solid, face))
            },
        );
        faces.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, solid, face)| (self.cell(solid), face))
    }
}

//! How much of a shape lies below a level, within an upright column.
//!
//! The volume is an integral over the shape's own surface, of the height below the level times the upward part of the
//! normal. Neither the level nor the column's walls add to it, so the triangles are clipped and no cap is built.

use std::f32::consts::{FRAC_1_SQRT_2, PI};
use std::ops::{Add, Sub};

use glam::{Vec2, Vec3};
use parry3d::math::Pose;
use parry3d::shape::{Shape, TypedShape};
use smallvec::SmallVec;

use super::volume::VolumeCollider;

/// A part of a shape.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Displaced {
    pub volume: f32,
    /// Its centre times its volume.
    pub moment: Vec3,
    /// The area that levels cut through the shape. The volume changes at this rate as the shape sinks.
    pub waterline: f32,
}

impl Add for Displaced {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            volume: self.volume + other.volume,
            moment: self.moment + other.moment,
            waterline: self.waterline + other.waterline,
        }
    }
}

impl Sub for Displaced {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + Self { volume: -other.volume, moment: -other.moment, waterline: other.waterline }
    }
}

/// A convex shape or a volume, in a frame whose origin is near it.
pub(crate) struct Immersed<'a> {
    shape: &'a dyn Shape,
    pose: Pose,
    whole: Displaced,
    heights: [f32; 2],
    /// Anticlockwise from outside. They are made when first needed, with what scales their volume to the shape's.
    surface: Option<(SmallVec<[[Vec3; 3]; 12]>, f32)>,
}

impl<'a> Immersed<'a> {
    pub fn new(shape: &'a dyn Shape, pose: Pose) -> Self {
        let (properties, bounds) = (shape.mass_properties(1.0), shape.compute_aabb(&pose));
        let volume = properties.mass();
        let whole = Displaced { volume, moment: pose * properties.local_com * volume, waterline: 0.0 };
        Self { shape, pose, whole, heights: [bounds.mins.y, bounds.maxs.y], surface: None }
    }

    /// The part below `level`, and between two corners in x and z if there is a `column`.
    pub fn below(&mut self, level: f32, column: Option<[Vec2; 2]>) -> Displaced {
        let [bottom, top] = self.heights;
        match (column, self.shape.as_ball()) {
            _ if level <= bottom => Displaced::default(),
            (None, _) if level >= top => self.whole,
            (None, Some(ball)) => {
                let (radius, height) = (ball.radius, level - bottom);
                let volume = PI * height * height * (radius - height / 3.0);
                let drop = 0.75 * (2.0 * radius - height) * (2.0 * radius - height) / (3.0 * radius - height);
                let moment = (self.pose.translation - Vec3::Y * drop) * volume;
                Displaced { volume, moment, waterline: PI * height * (2.0 * radius - height) }
            }
            _ if let Some(volume) = VolumeCollider::of(self.shape) => volume.shape().below(&self.pose, level, column),
            _ => {
                let (triangles, scale) =
                    self.surface.get_or_insert_with(|| surface(self.shape, &self.pose, self.whole.volume));
                let part = |triangle: &[Vec3; 3]| clipped_below(triangle, level.min(top), column);
                let sum = triangles.iter().map(part).fold(Displaced::default(), Add::add);
                Displaced {
                    volume: sum.volume * *scale,
                    moment: sum.moment * *scale,
                    waterline: sum.waterline.max(0.0),
                }
            }
        }
    }
}

fn clipped_below(triangle: &[Vec3; 3], level: f32, column: Option<[Vec2; 2]>) -> Displaced {
    let mut polygon = Polygon::from_slice(triangle);
    clip(&mut polygon, |point| point.y - level);
    if let Some([low, high]) = column {
        clip(&mut polygon, |point| low.x - point.x);
        clip(&mut polygon, |point| point.x - high.x);
        clip(&mut polygon, |point| low.y - point.z);
        clip(&mut polygon, |point| point.z - high.y);
    }
    let mut sum = Displaced::default();
    for pair in polygon.windows(2).skip(1) {
        let (a, b, c) = (polygon[0], pair[0], pair[1]);
        let upward_area = (b - a).cross(c - a).y / 2.0;
        // The middles of the edges integrate a quadratic exactly.
        for point in [a.midpoint(b), b.midpoint(c), c.midpoint(a)] {
            let volume = (point.y - level) * upward_area / 3.0;
            sum.volume += volume;
            sum.moment += point.with_y(point.y.midpoint(level)) * volume;
        }
        sum.waterline -= upward_area;
    }
    sum
}

type Polygon = SmallVec<[Vec3; 8]>;

/// Keeps the part where `beyond` is not positive.
#[inline]
fn clip(polygon: &mut Polygon, beyond: impl Fn(Vec3) -> f32) {
    if polygon.iter().all(|point| beyond(*point) <= 0.0) {
        return;
    }
    let mut kept = Polygon::new();
    for (index, &from) in polygon.iter().enumerate() {
        let to = polygon[(index + 1) % polygon.len()];
        let (start, end) = (beyond(from), beyond(to));
        if start <= 0.0 {
            kept.push(from);
        }
        if (start <= 0.0) != (end <= 0.0) {
            kept.push(from.lerp(to, start / (start - end)));
        }
    }
    *polygon = kept;
}

fn surface(shape: &dyn Shape, pose: &Pose, volume: f32) -> (SmallVec<[[Vec3; 3]; 12]>, f32) {
    let mut triangles = SmallVec::new();
    let mut add_face =
        |corners: &[Vec3]| triangles.extend(corners.windows(2).skip(1).map(|pair| [corners[0], pair[0], pair[1]]));
    match shape.as_typed_shape() {
        TypedShape::Cuboid(cuboid) => {
            let half = [0, 1, 2].map(|axis| pose.rotation * (Vec3::AXES[axis] * cuboid.half_extents));
            for (axis, side) in (0..3).flat_map(|axis| [(axis, -1.0), (axis, 1.0)]) {
                let (middle, u, v) =
                    (pose.translation + half[axis] * side, half[(axis + 1) % 3] * side, half[(axis + 2) % 3]);
                add_face(&[middle - u - v, middle + u - v, middle + u + v, middle - u + v]);
            }
        }
        TypedShape::ConvexPolyhedron(hull) => {
            for face in hull.faces() {
                let indices = &hull.vertices_adj_to_face()[face.first_vertex_or_edge as usize..]
                    [..face.num_vertices_or_edges as usize];
                add_face(&Polygon::from_iter(indices.iter().map(|index| pose * hull.points()[*index as usize])));
            }
        }
        TypedShape::Ball(ball) => rounded([pose.translation; 2], ball.radius, add_face),
        TypedShape::Capsule(capsule) => {
            rounded([pose * capsule.segment.a, pose * capsule.segment.b], capsule.radius, add_face)
        }
        _ => {}
    }
    let enclosed = |[a, b, c]: &[Vec3; 3]| (a - pose.translation).dot((b - a).cross(c - a)) / 6.0;
    let enclosed: f32 = triangles.iter().map(enclosed).sum();
    (triangles, if enclosed == 0.0 { 0.0 } else { volume / enclosed })
}

/// The faces of a capsule. They are symmetric about the upright plane through its axis, so they never make it roll.
fn rounded([a, b]: [Vec3; 2], radius: f32, mut add_face: impl FnMut(&[Vec3])) {
    /// The sines of steps of 22.5°.
    const SINES: [f32; 5] = [0.0, 0.382_683_43, FRAC_1_SQRT_2, 0.923_879_5, 1.0];
    let sine = |step: usize| SINES[(step % 8).min(8 - step % 8)] * if step % 16 < 8 { 1.0 } else { -1.0 };
    let axis = (b - a).normalize_or(Vec3::Y);
    let across = axis.cross(Vec3::Y).normalize_or(Vec3::X);
    let ring = |index: usize| -> [Vec3; 17] {
        let (end, step) = if index <= 4 { (a, index) } else { (b, index - 1) };
        let round = |turn: usize| across * sine(turn + 4) + axis.cross(across) * sine(turn);
        std::array::from_fn(|turn| end + (round(turn) * sine(step) - axis * sine(step + 4)) * radius)
    };
    let mut lower = ring(0);
    for upper in (1..10).map(ring) {
        (0..16).for_each(|turn| add_face(&[lower[turn], lower[turn + 1], upper[turn + 1], upper[turn]]));
        lower = upper;
    }
}

#[cfg(test)]
mod tests {
    use glam::Quat;
    use parry3d::shape::SharedShape;

    use super::*;

    #[test]
    fn each_shape_displaces_what_a_count_of_points_finds() {
        let wedge = [Vec3::ZERO, Vec3::X, Vec3::Z, Vec3::new(1.0, 0.0, 1.0), Vec3::Y, Vec3::new(1.0, 0.7, 0.0)];
        let hull = SharedShape::convex_hull(&wedge.map(|point| point - 0.4)).unwrap();
        let pose = Pose::from_parts(Vec3::new(0.1, -0.05, 0.0), Quat::from_scaled_axis(Vec3::new(0.4, 0.9, -0.7)));
        for shape in
            [SharedShape::ball(0.7), SharedShape::capsule_y(0.4, 0.4), SharedShape::cuboid(0.6, 0.2, 0.5), hull]
        {
            let points = (0..1_000_000)
                .map(|n| (Vec3::from([n % 100, n / 100 % 100, n / 10_000].map(|n| n as f32)) - 49.5) / 50.0);
            let inside = Vec::from_iter(points.filter(|point| shape.contains_point(&pose, *point)));
            let corner = [Vec2::new(-0.2, -5.0), Vec2::new(5.0, 0.1)];
            for (level, column) in [(-0.2, None), (0.2, None), (3.0, None), (0.1, Some(corner)), (3.0, Some(corner))] {
                let wet = |point: &&Vec3| {
                    point.y < level && column.is_none_or(|[low, high]| point.x > low.x && point.z < high.y)
                };
                let (count, sum) =
                    inside.iter().filter(wet).fold((0.0, Vec3::ZERO), |(count, sum), point| (count + 1.0, sum + point));
                let mut immersed = Immersed::new(&*shape, pose);
                let found = immersed.below(level, column);
                assert!(
                    (found.volume - count * 8e-6).abs() < 0.01 * immersed.whole.volume,
                    "{:?} {level}",
                    shape.shape_type()
                );
                assert!(
                    (found.moment / found.volume).distance(sum / count) < 0.015,
                    "{:?} {level}",
                    shape.shape_type()
                );
                let growth =
                    (immersed.below(level + 0.01, column).volume - immersed.below(level - 0.01, column).volume) / 0.02;
                assert!((found.waterline - growth).abs() < 0.06, "{:?} {level}", shape.shape_type());
            }
        }
    }
}

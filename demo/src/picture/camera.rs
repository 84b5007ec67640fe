//! A parallel view that is fitted round what there is to see, or a view in perspective from one point.

use esker_physics::prelude::*;
use glam::DVec2;

use crate::scene::showpiece::Viewpoint;
use crate::scene::{dropped_bodies, extent, level, players};

/// From the camera into the scene.
const FORWARD: DVec3 = DVec3::new(-0.45, -0.66, -0.72);
/// Towards the sun, which stands to the camera's left so that shadows fall where they are seen.
const SUN: Vec3 = Vec3::new(-0.42, 0.76, 0.5);
/// The width of a picture in perspective, 1 m from the eye.
const LENS: f64 = 1.25;
/// How far it sees, in metres.
const FARTHEST: f64 = 300.0;
/// Room above the terrain for what stands on it, in metres.
const HEADROOM: f64 = 2.0;

/// Lengths are metres from `origin`, so that a scene is drawn as exactly at any distance.
pub(super) struct Camera {
    origin: WorldPos,
    forward: DVec3,
    right: DVec3,
    down: DVec3,
    /// The picture's top left corner, along `right` and `down`.
    corner: DVec2,
    pub metres_a_pixel: f64,
    size: [u32; 2],
    /// Nothing outside this box is drawn.
    bounds: [DVec3; 2],
    /// The lowest and highest y of what is framed.
    heights: [f64; 2],
    /// Whether all rays start at `origin`. The picture is then 1 m in front of it.
    pub in_perspective: bool,
    /// Towards the sun.
    pub sun: Vec3,
}

/// The part of a pixel's ray that lies in the camera's box.
pub(super) struct Ray {
    pub start: WorldPos,
    pub direction: DVec3,
    pub length: f64,
}

impl Camera {
    pub fn framing(sim: &Simulation, most_pixels: u32) -> Self {
        let (origin, boxes) = subject(sim);
        let forward = FORWARD.normalize();
        let right = forward.cross(DVec3::Y).normalize();
        let down = forward.cross(right);

        let corners = || {
            boxes.iter().flat_map(|[min, max]| {
                (0..8).map(move |bits| {
                    DVec3::select(glam::BVec3::new(bits & 1 != 0, bits & 2 != 0, bits & 4 != 0), *max, *min)
                })
            })
        };
        let flat = || corners().map(|point| DVec2::new(point.dot(right), point.dot(down)));
        let (low, high) = (flat().fold(DVec2::MAX, DVec2::min), flat().fold(DVec2::MIN, DVec2::max));
        let extent = (high - low) * 1.06;
        let extent = extent.max(DVec2::new(extent.y * 0.75, extent.x * 0.4));
        let metres_a_pixel = extent.max_element() / f64::from(most_pixels.max(1));
        let size = (extent / metres_a_pixel).round().max(DVec2::ONE).as_uvec2().to_array();

        // A player's surroundings are cut out of endless terrain, so rays start well above them.
        let bounds = [corners().fold(DVec3::MAX, DVec3::min) - 2.0, corners().fold(DVec3::MIN, DVec3::max) + 2.0];
        let heights = bounds.map(|corner| corner.y);
        let bounds = if sim.world().resource::<Streaming>().is_active() {
            [bounds[0] - 128.0, bounds[1] + 128.0]
        } else {
            bounds
        };
        Self {
            origin,
            forward,
            right,
            down,
            corner: (low + high - extent) / 2.0,
            metres_a_pixel,
            size,
            bounds,
            heights,
            in_perspective: false,
            sun: SUN.normalize(),
        }
    }

    pub fn at(Viewpoint { eye, direction }: Viewpoint, width: u32) -> Self {
        let forward = direction.as_dvec3().normalize();
        let right = forward.cross(DVec3::Y).normalize_or(DVec3::X);
        let (size, metres_a_pixel) = ([width, width * 9 / 16].map(|side| side.max(1)), LENS / f64::from(width.max(1)));
        Self {
            origin: eye,
            forward,
            right,
            down: forward.cross(right),
            corner: DVec2::from(size.map(f64::from)) * metres_a_pixel / -2.0,
            metres_a_pixel,
            size,
            bounds: [DVec3::splat(-30.0), DVec3::splat(30.0)],
            heights: [-30.0, 0.0],
            in_perspective: true,
            sun: (DVec3::Y * 0.7 - right * 0.7 + right.cross(DVec3::Y) * 0.35).normalize().as_vec3(),
        }
    }

    pub fn size(&self) -> [u32; 2] {
        self.size
    }

    /// The furthest that anything drawn can be from anything else.
    pub fn reach(&self) -> f64 {
        self.bounds[0].distance(self.bounds[1])
    }

    /// How high a point is, from 0 at the bottom of what is framed to 1 at the top.
    pub fn altitude(&self, point: WorldPos) -> f32 {
        let [low, high] = self.heights;
        point.offset_from(self.origin).map_or(0.0, |at| ((at.y - low) / (high - low)).clamp(0.0, 1.0) as f32)
    }

    pub fn ray(&self, pixel: [f64; 2]) -> Option<Ray> {
        let flat = self.corner + DVec2::from(pixel) * self.metres_a_pixel;
        let through = self.right * flat.x + self.down * flat.y;
        if self.in_perspective {
            return Some(Ray { start: self.origin, direction: (self.forward + through).normalize(), length: FARTHEST });
        }
        let [a, b] = self.bounds.map(|side| (side - through) / self.forward);
        let (enter, leave) = (a.min(b).max_element(), a.max(b).min_element());
        (enter < leave).then(|| Ray {
            start: self.origin.offset_by(through + self.forward * enter),
            direction: self.forward,
            length: leave - enter,
        })
    }
}

/// A point of the scene, and boxes round what must be in the picture, measured from it.
fn subject(sim: &Simulation) -> (WorldPos, Vec<[DVec3; 2]>) {
    if let Some(&(_, player)) = players(sim).first() {
        let half = DVec3::new(28.0, 4.0, 28.0);
        return (player, vec![[-half, half]]);
    }
    let island = *sim.world().resource::<PhysicsIsland>();
    let terrain = MapData::from_world(sim.world());
    let pieces =
        terrain.chunks().iter().filter_map(|(&coord, chunk)| MapData::from_chunks([(coord, chunk.clone())]).bounds());
    let from_centre = |at: WorldPos| {
        at.offset_from(island.center()).filter(|offset| offset.length() < f64::from(island.radius()) + 64.0)
    };
    let pieces = pieces.map(|(min, max)| (min.corner(), max.corner().offset_by(DVec3::ONE)));
    let pieces = pieces.chain(level(sim.world()).and_then(|_| extent(sim.world())));
    let mut boxes = Vec::from_iter(
        pieces.filter_map(|(min, max)| Some([from_centre(min)?, from_centre(max)? + DVec3::Y * HEADROOM])),
    );

    // Bodies that have fallen off would shrink the map to a speck, so only those over it count.
    let floor = boxes.iter().map(|[min, _]| min.y).fold(f64::MAX, f64::min);
    let bodies = dropped_bodies(sim).into_iter().filter_map(|(_, at)| from_centre(at)).filter(|at| at.y > floor);
    boxes.extend(bodies.map(|at| [at - 0.5, at + 0.5]));
    if boxes.is_empty() {
        boxes.push([DVec3::ZERO, DVec3::ONE]);
    }
    (island.center(), boxes)
}

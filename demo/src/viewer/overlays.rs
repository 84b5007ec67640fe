//! What physics believes, as lines.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use esker_physics::prelude::*;

use super::Rgb;

/// Colliders are outlined this many metres round the eye.
const COLLIDER_RANGE: f32 = 32.0;
/// One tick is too short to see, so a rebuilt chunk stays marked for this many.
pub const AFTERGLOW: u64 = 30;

pub const TERRAIN_COLLIDER: Rgb = [20, 255, 200];
pub const BODY_COLLIDER: Rgb = [255, 255, 255];
pub const REBUILT_NOW: Rgb = [255, 30, 30];
const REBUILT_LATELY: Rgb = [255, 210, 40];
const ISLAND: Rgb = [230, 40, 230];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlay {
    Colliders,
    Rebuilds,
    Sleepers,
    Islands,
}

#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// From the eye.
    pub ends: [Vec3; 2],
    pub color: Rgb,
    /// In pixels.
    pub width: f32,
}

/// The chunks whose colliders were built lately, and how many ticks ago.
#[derive(Resource, Default)]
struct Rebuilt(BTreeMap<ChunkCoord, u64>);

/// Which overlays are on.
pub struct Overlays([bool; 4]);

impl Overlays {
    pub fn new(sim: &mut Simulation) -> Self {
        sim.world_mut().init_resource::<Rebuilt>();
        sim.add_systems(Stage::AfterPhysics, note_rebuilds);
        Self([false; 4])
    }

    pub fn toggle(&mut self, overlay: Overlay) {
        self.0[overlay as usize] ^= true;
    }

    pub fn shows(&self, overlay: Overlay) -> bool {
        self.0[overlay as usize]
    }

    pub fn lines(&self, sim: &Simulation, eye: WorldPos) -> Vec<Line> {
        let mut lines = Vec::new();
        if self.shows(Overlay::Colliders) {
            // The explorer, the only anchor, would see its own outline from inside.
            let outlines = sim.physics().outlines(eye, COLLIDER_RANGE).into_iter();
            for outline in outlines.filter(|outline| sim.world().get::<Anchor>(outline.entity).is_none()) {
                let color = if sim.world().get::<ChunkCoord>(outline.entity).is_some() {
                    TERRAIN_COLLIDER
                } else {
                    BODY_COLLIDER
                };
                let near =
                    outline.lines.into_iter().filter(|ends| ends.iter().any(|end| end.length() < COLLIDER_RANGE));
                lines.extend(near.map(|ends| Line { ends, color, width: 1.5 }));
            }
        }
        if self.shows(Overlay::Rebuilds) {
            for (coord, &age) in &sim.world().resource::<Rebuilt>().0 {
                let color = if age == 0 { REBUILT_NOW } else { REBUILT_LATELY };
                lines.extend(cube(coord.corner() - eye, CHUNK_SIZE as f32, color));
            }
        }
        if self.shows(Overlay::Islands) {
            let radius = sim.world().resource::<PhysicsIsland>().radius();
            for island in sim.physics().islands() {
                lines.extend(axes(island.origin - eye));
                lines.extend(island.centers.iter().flat_map(|&center| globe(center - eye, radius)));
            }
        }
        lines
    }
}

/// A rebuilt collider has a new handle.
fn note_rebuilds(chunks: Query<&ChunkCoord, Changed<ChunkCollider>>, mut rebuilt: ResMut<Rebuilt>) {
    rebuilt.0.retain(|_, age| {
        *age += 1;
        *age < AFTERGLOW
    });
    rebuilt.0.extend(chunks.iter().map(|&coord| (coord, 0)));
}

/// The twelve edges of a cube.
pub fn cube(corner: Vec3, side: f32, color: Rgb) -> impl Iterator<Item = Line> {
    (0..3).flat_map(move |axis| {
        let [along, u, v] = [0, 1, 2].map(|turn| Vec3::AXES[(axis + turn) % 3] * side);
        [Vec3::ZERO, u, v, u + v].map(|start| Line {
            ends: [corner + start, corner + start + along],
            color,
            width: 2.0,
        })
    })
}

fn axes(origin: Vec3) -> [Line; 3] {
    [(Vec3::X, [255, 40, 40]), (Vec3::Y, [40, 255, 40]), (Vec3::Z, [40, 80, 255])].map(|(axis, color)| Line {
        ends: [origin, origin + axis * 16.0],
        color,
        width: 3.0,
    })
}

/// A sphere's meridians and parallels.
fn globe(center: Vec3, radius: f32) -> impl Iterator<Item = Line> {
    const STEPS: u16 = 72;
    const STEPS_A_LINE: u16 = 3;
    let point = move |east: u16, south: u16| {
        let [east, south] = [east, south].map(|steps| f32::from(steps) * TAU / f32::from(STEPS));
        center + Vec3::new(south.sin() * east.cos(), south.cos(), south.sin() * east.sin()) * radius
    };
    (0..STEPS).flat_map(|east| (0..STEPS / 2).map(move |south| (east, south))).flat_map(move |(east, south)| {
        let meridian = east.is_multiple_of(STEPS_A_LINE).then(|| point(east, south + 1));
        let parallel = (south > 0 && south.is_multiple_of(STEPS_A_LINE)).then(|| point(east + 1, south));
        meridian.into_iter().chain(parallel).map(move |end| Line {
            ends: [point(east, south), end],
            color: ISLAND,
            width: 1.5,
        })
    })
}

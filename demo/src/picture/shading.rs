//! The colour that one ray sees: material, sunlight, shadow, the dimness of corners, and water or glass.

use esker_physics::blocks::{Appearance, Blocks};
use esker_physics::prelude::*;
use esker_physics::volumes::VoxelVolume;

use super::camera::Camera;

const SUNLIGHT: Vec3 = Vec3::new(0.78, 0.73, 0.62);
const SKYLIGHT: Vec3 = Vec3::new(0.40, 0.44, 0.54);
const DARKEST: u8 = 36;
const GHOST: [u8; 3] = [255, 0, 255];
/// The metres of a fluid that hide as much as its colour's alpha says.
const MURK: f32 = 2.0;
/// In perspective, what is this many metres away is half lost in the sky.
const HAZE: f32 = 260.0;

/// A colour in linear light.
pub(super) struct Sample {
    pub color: Vec3,
}

impl Sample {
    pub fn resembles(&self, other: &Self) -> bool {
        (self.color - other.color).abs().max_element() < 0.04
    }
}

pub(super) struct Shader<'a> {
    world: &'a World,
    physics: &'a PhysicsWorld,
    camera: &'a Camera,
    palette: &'a Palette,
    blocks: &'a Blocks,
}

impl<'a> Shader<'a> {
    pub fn new(sim: &'a Simulation, camera: &'a Camera) -> Self {
        let world = sim.world();
        Self { world, physics: sim.physics(), camera, palette: world.resource(), blocks: world.resource() }
    }

    pub fn sample(&self, pixel: [f64; 2]) -> Sample {
        let height = (pixel[1] / f64::from(self.camera.size()[1])) as f32;
        let backdrop = to_linear([58, 74, 102]).lerp(to_linear([24, 29, 40]), height);
        let Some(ray) = self.camera.ray(pixel) else { return Sample { color: backdrop } };
        let (direction, mut veils) = (ray.direction.as_vec3(), Vec::new());
        let backdrop = if self.camera.in_perspective { sky(direction) } else { backdrop };
        let hit = self.cast(ray.start, direction, ray.length, |pane| veils.push((pane, 1.0)));
        if self.blocks.iter().any(|(_, block)| block.as_fluid().is_some()) {
            let length = hit.as_ref().map_or(ray.length as f32, |hit| hit.distance);
            let first = self.physics.cast_ray(ray.start, direction, length, HitFilter::default().with_fluids());
            let is_fluid = |hit: &Hit| hit.voxel.is_some_and(|it| self.blocks.get(it.material).as_fluid().is_some());
            if let Some(surface) = first.filter(is_fluid) {
                let depth = (length - surface.distance) / MURK;
                veils.insert(0, (surface, depth.clamp(1.0, 3.0)));
            }
        }
        let behind = hit.map_or(backdrop, |surface| self.shade(&surface));
        let color = veils.iter().rev().fold(behind, |behind, (veil, thickness)| {
            let alpha = veil.voxel.map_or(0, |voxel| self.palette.color(voxel.material)[3]);
            self.shade(veil).lerp(behind, (1.0 - f32::from(alpha) / 255.0).powf(*thickness))
        });
        let nearest = veils.first().map(|(veil, _)| *veil).or(hit).filter(|_| self.camera.in_perspective);
        Sample { color: nearest.map_or(color, |nearest| self.in_the_open(color, &nearest, direction)) }
    }

    /// Adds what a fluid's surface mirrors, and the haze of distance.
    fn in_the_open(&self, mut color: Vec3, surface: &Hit, direction: Vec3) -> Vec3 {
        if surface.voxel.is_some_and(|it| it.face == Face::PosY && self.blocks.get(it.material).as_fluid().is_some()) {
            let at = surface.point.to_meters();
            let ripple = ((at.x * 2.3 + (at.z * 1.1).sin()).sin() + (at.z * 2.9 + at.x * 0.7).sin()) as f32 * 0.008;
            let mirrored = direction.with_y(ripple - direction.y).normalize();
            let seen = self.physics.cast_ray(surface.point, mirrored, 60.0, HitFilter::default());
            let share = 0.08 + 0.6 * (1.0 + direction.y).powi(4);
            color = color.lerp(seen.map_or_else(|| sky(mirrored), |seen| self.shade(&seen)), share);
        }
        color.lerp(sky(Vec3::X), 1.0 - (-(surface.distance / HAZE).powi(2)).exp2())
    }

    /// The first solid thing along a ray that light does not pass. `pane` is given each that it does, nearest first.
    fn cast(&self, start: WorldPos, direction: Vec3, length: f64, mut pane: impl FnMut(Hit)) -> Option<Hit> {
        let mut gone = 0.0;
        while gone < length as f32 {
            let from = start.offset_by((direction * gone).into());
            let mut hit = self.physics.cast_ray(from, direction, length as f32 - gone, HitFilter::default())?;
            let (entered, clear) = (hit.distance > 0.0, hit.voxel.filter(|voxel| self.is_clear(voxel.material)));
            hit.distance += gone;
            let Some(voxel) = clear else { return Some(hit) };
            // It goes on from just beyond the cell.
            let within = hit.point.offset_from(voxel.position.center())?.as_vec3();
            let exits = (0.5 - within * direction.signum()) / direction.abs();
            gone = hit.distance + exits.min_element().max(0.0) + 0.01;
            if entered {
                pane(hit);
            }
        }
        None
    }

    fn shade(&self, surface: &Hit) -> Vec3 {
        let (albedo, openness) = match self.world.get::<PhysicsBody>(surface.entity) {
            Some(body) if surface.cell.is_none() => (self.body_color(surface.entity, body), 1.25),
            _ => self.voxel(surface).unwrap_or((GHOST, 1.0)),
        };
        let sun = self.camera.sun;
        let facing = surface.normal.dot(sun).max(0.0);
        let lit = facing > 0.0
            && self
                .cast(surface.point.offset_by((surface.normal * 0.02).into()), sun, self.camera.reach(), |_| ())
                .is_none();
        let sky = SKYLIGHT * (0.78 + 0.22 * surface.normal.y + 0.08 * surface.normal.x);
        to_linear(albedo) * (sky + SUNLIGHT * if lit { facing } else { 0.0 }) * openness
    }

    /// Whether a material darkens the corner that it makes.
    fn dims(&self, material: Voxel) -> bool {
        self.blocks.get(material).is_cube() && !self.is_clear(material)
    }

    fn is_clear(&self, material: Voxel) -> bool {
        matches!(self.blocks.get(material).appearance(), Appearance::Transparent | Appearance::Invisible)
    }

    fn body_color(&self, entity: Entity, body: &PhysicsBody) -> [u8; 3] {
        match body.shape {
            _ if self.world.get::<Player>(entity).is_some() => [255, 255, 255],
            _ if self.world.get::<Npc>(entity).is_some() => [170, 70, 230],
            PhysicsShape::Cuboid { .. } => [255, 176, 32],
            PhysicsShape::Sphere { .. } => [240, 48, 56],
            _ => [40, 200, 255],
        }
    }

    /// The colour of the voxel that was hit, and how bright the point is: less so low down and in corners.
    fn voxel(&self, surface: &Hit) -> Option<([u8; 3], f32)> {
        let (cell, normal) = surface.voxel.or(surface.cell).map(|voxel| (voxel.position, voxel.face.normal()))?;
        let volume = self.world.get::<VoxelVolume>(surface.entity);
        let (voxel_at, size) = (
            |at| volume.map_or_else(|| voxel_at(self.world, at), |it| it.get(at)),
            volume.map_or(1.0, VoxelVolume::voxel_size),
        );
        // The colour comes from the world, not from the hit, so that a stale collider shows.
        let material = Some(voxel_at(cell)).filter(|material| material.is_solid())?;
        let tangents = [1, 2].map(|step| IVec3::AXES[(normal.abs().max_position() + step) % 3]);
        let within = if volume.is_some() {
            let (origin, Rotation(rotation)) = (*self.world.get(surface.entity)?, *self.world.get(surface.entity)?);
            rotation.inverse() * surface.point.offset_from(origin)?.as_vec3() / size
                - cell.center().to_meters().as_vec3()
        } else {
            surface.point.offset_from(cell.center())?.as_vec3()
        };
        let along = tangents.map(|tangent| within.dot(tangent.as_vec3()));
        let sides = [0, 1].map(|i| tangents[i] * if along[i] < 0.0 { -1 } else { 1 });
        let solid = |step: IVec3| cell.checked_offset(normal + step).is_some_and(|at| self.dims(voxel_at(at)));
        let [u, v] = along.map(|offset| (offset.abs() * 2.0).min(1.0));
        let walls = [(sides[0], u), (sides[1], v), (sides[0] + sides[1], u * v)];
        let hemmed = walls
            .into_iter()
            .filter(|&(side, _)| solid(side))
            .map(|(_, nearness)| nearness * nearness)
            .fold(0.0, f32::max);
        // Where voxels are large enough on screen, a faint line marks each one's edge.
        let pixel = self.camera.metres_a_pixel as f32 / size;
        let seam = !self.camera.in_perspective && pixel < 0.08 && u.max(v) > 1.0 - 1.5 * pixel;
        // In perspective, a little chance in each voxel's brightness does the same.
        let has_grain = self.camera.in_perspective && !self.is_clear(material);
        let seed = [cell.x, cell.y, cell.z].iter().fold(0, |seed, &axis| seed << 21 ^ axis as u64);
        let grain = if has_grain { 1.0 - 0.12 * fastrand::Rng::with_seed(seed).f32() } else { 1.0 };

        let [r, g, b, _] = self.palette.color(material);
        // Black would hide its own shape, and level ground would hide the steps that face away.
        let lift = DARKEST.saturating_sub(r.max(g).max(b));
        let altitude = 0.72 + 0.4 * self.camera.altitude(surface.point);
        Some(([r + lift, g + lift, b + lift], altitude * grain * (1.0 - 0.35 * hemmed) * if seam { 0.85 } else { 1.0 }))
    }
}

fn sky(direction: Vec3) -> Vec3 {
    to_linear([206, 224, 240]).lerp(to_linear([92, 150, 224]), (direction.y * 3.0).clamp(0.0, 1.0).sqrt())
}

/// A gamma of 2 is near enough to sRGB, and far cheaper.
fn to_linear(color: [u8; 3]) -> Vec3 {
    let encoded = Vec3::from(color.map(f32::from)) / 255.0;
    encoded * encoded
}

pub(super) fn to_srgb(color: Vec3) -> [u8; 3] {
    color.to_array().map(|channel| (channel.sqrt() * 255.0).round() as u8)
}

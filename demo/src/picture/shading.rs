//! The colour that one ray sees: material, sunlight, shadow and the dimness of corners.

use esker_physics::prelude::*;

use super::camera::Camera;

/// Towards the sun, which stands to the camera's left so that shadows fall where they are seen.
const SUN: Vec3 = Vec3::new(-0.42, 0.76, 0.5);
const SUNLIGHT: Vec3 = Vec3::new(0.78, 0.73, 0.62);
const SKYLIGHT: Vec3 = Vec3::new(0.40, 0.44, 0.54);
const DARKEST: u8 = 36;
const GHOST: [u8; 3] = [255, 0, 255];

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
}

impl<'a> Shader<'a> {
    pub fn new(sim: &'a Simulation, camera: &'a Camera) -> Self {
        Self { world: sim.world(), physics: sim.physics(), camera, palette: sim.world().resource::<Palette>() }
    }

    pub fn sample(&self, pixel: [f64; 2]) -> Sample {
        let hit = self.camera.ray(pixel).and_then(|ray| self.cast(ray.start, ray.direction.as_vec3(), ray.length));
        let height = (pixel[1] / f64::from(self.camera.size()[1])) as f32;
        let color = hit.map_or_else(
            || to_linear([58, 74, 102]).lerp(to_linear([24, 29, 40]), height),
            |surface| self.shade(&surface),
        );
        Sample { color }
    }

    fn cast(&self, start: WorldPos, direction: Vec3, length: f64) -> Option<Hit> {
        self.physics.cast_ray(start, direction, length as f32, HitFilter::default())
    }

    fn shade(&self, surface: &Hit) -> Vec3 {
        let (albedo, openness) = match self.world.get::<PhysicsBody>(surface.entity) {
            Some(body) => (self.body_color(surface.entity, body), 1.25),
            None => self.terrain(surface).unwrap_or((GHOST, 1.0)),
        };
        let sun = SUN.normalize();
        let facing = surface.normal.dot(sun).max(0.0);
        let lit = facing > 0.0
            && self.cast(surface.point.offset_by((surface.normal * 0.02).into()), sun, self.camera.reach()).is_none();
        let sky = SKYLIGHT * (0.78 + 0.22 * surface.normal.y + 0.08 * surface.normal.x);
        to_linear(albedo) * (sky + SUNLIGHT * if lit { facing } else { 0.0 }) * openness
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
    fn terrain(&self, surface: &Hit) -> Option<([u8; 3], f32)> {
        let (cell, normal) = surface.voxel.map(|voxel| (voxel.position, voxel.face.normal()))?;
        // The colour comes from the world, not from the hit, so that a stale collider shows.
        let material = Some(voxel_at(self.world, cell)).filter(|material| material.is_solid())?;
        let tangents = [1, 2].map(|step| IVec3::AXES[(normal.abs().max_position() + step) % 3]);
        let within = surface.point.offset_from(cell.center())?.as_vec3();
        let along = tangents.map(|tangent| within.dot(tangent.as_vec3()));
        let sides = [0, 1].map(|i| tangents[i] * if along[i] < 0.0 { -1 } else { 1 });
        let solid =
            |step: IVec3| cell.checked_offset(normal + step).is_some_and(|at| voxel_at(self.world, at).is_solid());
        let [u, v] = along.map(|offset| (offset.abs() * 2.0).min(1.0));
        let walls = [(sides[0], u), (sides[1], v), (sides[0] + sides[1], u * v)];
        let hemmed = walls
            .into_iter()
            .filter(|&(side, _)| solid(side))
            .map(|(_, nearness)| nearness * nearness)
            .fold(0.0, f32::max);
        // Where voxels are large enough on screen, a faint line marks each one's edge.
        let pixel = self.camera.metres_a_pixel as f32;
        let seam = pixel < 0.08 && u.max(v) > 1.0 - 1.5 * pixel;

        let [r, g, b, _] = self.palette.color(material);
        // Black would hide its own shape, and level ground would hide the steps that face away.
        let lift = DARKEST.saturating_sub(r.max(g).max(b));
        let altitude = 0.72 + 0.4 * self.camera.altitude(surface.point);
        Some(([r + lift, g + lift, b + lift], altitude * (1.0 - 0.35 * hemmed) * if seam { 0.85 } else { 1.0 }))
    }
}

/// A gamma of 2 is near enough to sRGB, and far cheaper.
fn to_linear(color: [u8; 3]) -> Vec3 {
    let encoded = Vec3::from(color.map(f32::from)) / 255.0;
    encoded * encoded
}

pub(super) fn to_srgb(color: Vec3) -> [u8; 3] {
    color.to_array().map(|channel| (channel.sqrt() * 255.0).round() as u8)
}

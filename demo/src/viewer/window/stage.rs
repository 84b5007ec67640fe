//! The picture: light, terrain, bodies and lines.

use esker_physics::prelude::{Vec3, World};
use kiss3d::context::Context;
use kiss3d::light::Light;
use kiss3d::post_processing::Tonemap;
use kiss3d::scene::{InstanceData3d, SceneNode3d};
use kiss3d::window::{NumSamples, Window};

use super::camera::Camera;
use super::linear;
use super::terrain::TerrainNodes;
use crate::viewer::figures::{Solid, figures};
use crate::viewer::overlays::{Line, cube};
use crate::viewer::sandbox::Sandbox;
use crate::viewer::seen_from;

pub struct Stage {
    scene: SceneNode3d,
    camera: Camera,
    terrain: TerrainNodes,
    /// All bodies are instances of these.
    solids: [(Solid, SceneNode3d); 3],
}

impl Stage {
    pub fn new(window: &mut Window, world: &mut World) -> Self {
        window.set_background_color(linear([150, 190, 230]));
        window.set_ambient(0.28);
        window.set_tonemap(Tonemap::None);
        window.set_shadows_enabled(false);
        if Context::get().adapter.get_info().device_type == wgpu::DeviceType::Cpu {
            window.set_samples(NumSamples::One);
        }
        let mut scene = SceneNode3d::empty();
        // A sun and a weak light opposite it give each of a voxel's faces a shade of its own.
        for (direction, intensity) in [(Vec3::new(-0.2, -0.9, -0.4), 2.5), (Vec3::new(0.9, 0.2, 0.3), 0.4)] {
            scene.add_light(Light::directional(direction).with_intensity(intensity));
        }
        let solids = [
            (Solid::Cube, scene.add_cube(1.0, 1.0, 1.0)),
            (Solid::Ball, scene.add_sphere_with_subdiv(0.5, 16, 10)),
            (Solid::Cylinder, scene.add_cylinder_with_subdiv(0.5, 1.0, 16)),
        ];
        Self { terrain: TerrainNodes::new(&mut scene, world), scene, camera: Camera::default(), solids }
    }

    pub fn update(&mut self, window: &mut Window, sandbox: &mut Sandbox) {
        let eye = sandbox.eye();
        self.camera.orientation = sandbox.explorer.orientation();
        self.terrain.update(sandbox.sim.world_mut(), eye, sandbox.fraction);

        let figures = figures(sandbox);
        for (solid, node) in &mut self.solids {
            let instances =
                Vec::from_iter(figures.iter().filter(|figure| figure.solid == *solid).map(|figure| InstanceData3d {
                    position: figure.position,
                    deformation: figure.transform,
                    color: linear(figure.color),
                    ..InstanceData3d::default()
                }));
            node.set_visible(!instances.is_empty()).set_instances(&instances);
        }
        draw_lines(window, sandbox.overlays.lines(&sandbox.sim, eye));
    }

    /// Outlines the voxel that a click would dig.
    pub fn mark_target(&self, window: &mut Window, sandbox: &Sandbox, aim: Vec3) {
        if let Some(target) = sandbox.target(aim) {
            draw_lines(window, cube(seen_from(sandbox.eye(), target.position.corner()), 1.0, [15, 15, 15]));
        }
    }

    /// Returns whether the window is still open.
    pub fn render(&mut self, window: &mut Window) -> bool {
        pollster::block_on(window.render_3d(&mut self.scene, &mut self.camera))
    }

    pub fn uploads(&self) -> usize {
        self.terrain.uploads
    }
}

fn draw_lines(window: &mut Window, lines: impl IntoIterator<Item = Line>) {
    // Drawing a line a little nearer the eye leaves it in place on screen, and in front of the face that it lies in.
    const NEARER: f32 = 0.99;
    let scale = window.scale_factor() as f32;
    for Line { ends: [start, end], color, width } in lines {
        window.draw_line(start * NEARER, end * NEARER, linear(color), width * scale, false);
    }
}

//! The picture: light, terrain, bodies and lines.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use esker_physics::prelude::{Palette, Vec3, World};
use esker_physics::volumes::VoxelVolume;
use kiss3d::context::Context;
use kiss3d::light::{Fog, Light};
use kiss3d::post_processing::Tonemap;
use kiss3d::resource::GpuMesh3d;
use kiss3d::scene::{InstanceData3d, SceneNode3d};
use kiss3d::window::{NumSamples, Window};

use super::camera::Camera;
use super::linear;
use super::terrain::TerrainNodes;
use crate::scene::showpiece::Showpiece;
use crate::viewer::figures::{Solid, figures, pose};
use crate::viewer::overlays::{Line, cube};
use crate::viewer::sandbox::Sandbox;

pub struct Stage {
    scene: SceneNode3d,
    camera: Camera,
    terrain: TerrainNodes,
    /// All bodies are instances of these.
    solids: HashMap<Solid, SceneNode3d>,
    /// They turn with the explorer, so that a planet has no dark side.
    lights: SceneNode3d,
}

impl Stage {
    pub fn new(window: &mut Window, world: &mut World) -> Self {
        window.set_ambient(0.28);
        window.set_tonemap(Tonemap::None);
        window.set_shadows_enabled(false);
        if Context::get().adapter.get_info().device_type == wgpu::DeviceType::Cpu {
            window.set_samples(NumSamples::One);
        }
        let mut scene = SceneNode3d::empty();
        let mut lights = scene.add_group();
        // A sun and a weak light opposite it give each of a voxel's faces a shade of its own.
        for (direction, intensity) in [(Vec3::new(-0.2, -0.9, -0.4), 2.5), (Vec3::new(0.9, 0.2, 0.3), 0.4)] {
            lights.add_light(Light::directional(direction).with_intensity(intensity));
        }
        let terrain = TerrainNodes::new(&mut scene, world);
        Self { terrain, scene, camera: Camera::default(), solids: HashMap::new(), lights }
    }

    pub fn update(&mut self, window: &mut Window, sandbox: &mut Sandbox) {
        let eye = sandbox.eye();
        self.camera.orientation = sandbox.explorer.orientation();
        let in_space = sandbox.showpiece() == Some(Showpiece::Planet);
        if in_space {
            self.lights.set_rotation(sandbox.explorer.frame());
        }
        let murk = sandbox.fluid_at_eye().map(|fluid| {
            let [red, green, blue, _] = sandbox.sim.world().resource::<Palette>().color(fluid);
            linear([red, green, blue])
        });
        window.set_background_color(murk.unwrap_or(linear(if in_space { [16, 18, 44] } else { [150, 190, 230] })));
        window.set_fog(murk.map_or_else(Fog::default, |color| Fog::exponential(color, 0.1)));
        self.terrain.update(sandbox.sim.world_mut(), eye, sandbox.fraction);
        self.update_solids(sandbox);
        draw_lines(window, sandbox.overlays.lines(&sandbox.sim, eye));
    }

    fn update_solids(&mut self, sandbox: &Sandbox) {
        let mut instances = HashMap::<_, Vec<_>>::new();
        for figure in figures(sandbox) {
            instances.entry(figure.solid).or_default().push(InstanceData3d {
                position: figure.position,
                deformation: figure.transform,
                color: linear(figure.color),
                ..InstanceData3d::default()
            });
        }
        self.solids.extract_if(|solid, _| !instances.contains_key(solid)).for_each(|(_, mut node)| node.remove());
        for (solid, instances) in instances {
            self.solids
                .entry(solid)
                .or_insert_with_key(|solid| add_solid(&mut self.scene, solid))
                .set_instances(&instances);
        }
    }

    /// Outlines the voxel that a click would dig.
    pub fn mark_target(&self, window: &mut Window, sandbox: &Sandbox, aim: Vec3) {
        const BLACK: [u8; 3] = [15, 15, 15];
        let (world, Some(hit)) = (sandbox.sim.world(), sandbox.hit(aim)) else { return };
        if let Some(target) = hit.voxel {
            draw_lines(window, cube(target.position.corner() - sandbox.eye(), 1.0, BLACK));
        } else if let Some((cell, volume)) = hit.cell.zip(world.get::<VoxelVolume>(hit.entity))
            && let Some((position, rotation)) = pose(world, hit.entity, sandbox.fraction)
        {
            let place = |end: Vec3| (position - sandbox.eye()) + rotation * end * volume.voxel_size();
            let edges = cube(cell.position.corner().to_meters().as_vec3(), 1.0, BLACK);
            draw_lines(window, edges.map(|line| Line { ends: line.ends.map(place), ..line }));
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

fn add_solid(scene: &mut SceneNode3d, solid: &Solid) -> SceneNode3d {
    match solid {
        Solid::Cube => scene.add_cube(1.0, 1.0, 1.0),
        Solid::Ball => scene.add_sphere_with_subdiv(0.5, 16, 10),
        Solid::Cylinder => scene.add_cylinder_with_subdiv(0.5, 1.0, 16),
        Solid::Cone | Solid::Hull(_) => {
            // No two faces share a vertex, so each is shaded flat.
            let triangles = solid.triangles();
            let faces = (0..triangles.len() as u32).map(|face| [0, 1, 2].map(|corner| 3 * face + corner)).collect();
            let mesh = GpuMesh3d::new(triangles.into_flattened(), faces, None, None, false);
            scene.add_mesh(Rc::new(RefCell::new(mesh)), Vec3::ONE)
        }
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

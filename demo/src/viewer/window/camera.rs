//! A camera that stays at zero and only turns.

use glam::camera::rh::proj::directx;
use glam::{Mat4, Quat, Vec3};
use kiss3d::camera::Camera3d;
use kiss3d::event::WindowEvent;
use kiss3d::glamx::Pose3;
use kiss3d::window::Canvas;

use crate::viewer::pointer::FIELD_OF_VIEW;

const NEAR: f32 = 0.1;
const FAR: f32 = 10_000.0;

#[derive(Default)]
pub struct Camera {
    pub orientation: Quat,
    projection: Mat4,
}

impl Camera3d for Camera {
    fn handle_event(&mut self, _: &Canvas, _: &WindowEvent) {}

    fn eye(&self) -> Vec3 {
        Vec3::ZERO
    }

    fn view_transform(&self) -> Pose3 {
        Pose3::from_parts(Vec3::ZERO, self.orientation.inverse())
    }

    fn transformation(&self) -> Mat4 {
        self.projection * Mat4::from_quat(self.orientation.inverse())
    }

    fn inverse_transformation(&self) -> Mat4 {
        self.transformation().inverse()
    }

    fn clip_planes(&self) -> (f32, f32) {
        (NEAR, FAR)
    }

    fn update(&mut self, canvas: &Canvas) {
        let (width, height) = canvas.size();
        self.projection = directx::perspective(FIELD_OF_VIEW, width.max(1) as f32 / height.max(1) as f32, NEAR, FAR);
    }

    fn view_transform_pair(&self, _: usize) -> (Pose3, Mat4) {
        (self.view_transform(), self.projection)
    }
}

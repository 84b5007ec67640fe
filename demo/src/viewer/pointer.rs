//! Tells a click from a drag, and finds where the pointer aims.

use glam::{Vec2, Vec3};

/// The vertical field of view, in radians.
pub const FIELD_OF_VIEW: f32 = 1.1;
/// Pixels that the pointer may slip during a click.
const SLIP: f32 = 4.0;

#[derive(Default)]
pub struct Pointer {
    /// In pixels from the top left corner.
    position: Option<Vec2>,
    /// How far it has gone since the button went down, while that is held.
    dragged: Option<f32>,
}

impl Pointer {
    pub fn press(&mut self) {
        self.dragged = Some(0.0);
    }

    /// Whether this ends a click, rather than a drag.
    pub fn release(&mut self) -> bool {
        self.dragged.take().is_some_and(|pixels| pixels <= SLIP)
    }

    /// Returns the pixels by which the move drags the view.
    pub fn move_to(&mut self, position: Vec2) -> Vec2 {
        let moved = position - self.position.replace(position).unwrap_or(position);
        let Some(dragged) = &mut self.dragged else {
            return Vec2::ZERO;
        };
        *dragged += moved.length();
        if *dragged > SLIP { moved } else { Vec2::ZERO }
    }

    /// The direction under the pointer in a window of `size` pixels, for an eye that looks along -z.
    pub fn direction(&self, size: Vec2) -> Vec3 {
        let from_middle = self.position.map_or(Vec2::ZERO, |position| position - size / 2.0);
        let depth = size.y.max(1.0) / 2.0 / (FIELD_OF_VIEW / 2.0).tan();
        Vec3::new(from_middle.x, -from_middle.y, -depth).normalize()
    }
}

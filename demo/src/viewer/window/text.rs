//! Lays the text out over the picture.

use glam::Vec2;
use kiss3d::color::{Color, WHITE};
use kiss3d::text::Font;
use kiss3d::window::Window;

use crate::viewer::hud::Row;

// Lengths are in logical pixels.
const LINE: f32 = 18.0;
const MARGIN: f32 = 10.0;
const LABEL_WIDTH: f32 = 92.0;
const TABLE_WIDTH: f32 = 260.0;

/// Puts the status at the top left, the keys at the top right, and the notice at the bottom.
pub fn draw(window: &mut Window, status: &[Row], keys: &[Row], notice: &str) {
    let size = window.size().as_vec2() / window.scale_factor() as f32;
    table(window, status, MARGIN);
    table(window, keys, size.x - TABLE_WIDTH - MARGIN);
    if !notice.is_empty() {
        let top = size.y - MARGIN - LINE;
        shade(window, Vec2::new(size.x / 2.0, top + LINE / 2.0), Vec2::new(size.x - MARGIN, LINE + MARGIN));
        write(window, notice, Vec2::new(MARGIN, top), WHITE);
    }
}

fn table(window: &mut Window, rows: &[Row], left: f32) {
    let size = Vec2::new(TABLE_WIDTH, rows.len() as f32 * LINE);
    shade(window, Vec2::new(left, MARGIN) + size / 2.0, size + MARGIN);
    for (index, (label, value)) in rows.iter().enumerate() {
        let top = MARGIN + index as f32 * LINE;
        write(window, label, Vec2::new(left, top), Color::new(1.0, 0.9, 0.5, 1.0));
        write(window, value, Vec2::new(left + LABEL_WIDTH, top), WHITE);
    }
}

fn write(window: &mut Window, text: &str, at: Vec2, color: Color) {
    let (font, scale) = (Font::default(), window.scale_factor() as f32);
    window.draw_text(text, at * scale, LINE * scale, &font, color);
}

/// Darkens a rectangle. Lines are placed from the middle of the window, with y up.
fn shade(window: &mut Window, middle: Vec2, size: Vec2) {
    let scale = window.scale_factor() as f32;
    let middle = (middle - window.size().as_vec2() / scale / 2.0) * Vec2::new(1.0, -1.0);
    let half = Vec2::X * size.x / 2.0;
    window.draw_line_2d(middle - half, middle + half, Color::new(0.0, 0.0, 0.0, 0.8), size.y * scale);
}

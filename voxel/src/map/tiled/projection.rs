//! Finds the cell that an object, placed in pixels, stands in.

use glam::DVec2;

use super::document::{Orientation, Projection};
use crate::map::error::MapFileError;

/// An object's place and extent, in pixels.
pub(super) struct Footprint<'a> {
    pub position: DVec2,
    pub size: DVec2,
    /// For a polygon or a polyline, the middle of the box round its points, from `position`.
    pub middle: Option<DVec2>,
    pub degrees: f64,
    /// For an object that shows a tile, which point of the picture `position` names.
    pub tile_alignment: Option<&'a str>,
}

impl Projection {
    pub fn has_odd_sizes(&self) -> bool {
        self.rounded_sizes() != self.tile_size
    }

    /// Tiled lays staggered and hexagonal cells out in whole pixels, with slopes of equal width on both sides.
    pub fn round_sizes(&mut self) {
        self.tile_size = self.rounded_sizes();
    }

    fn rounded_sizes(&self) -> [f64; 2] {
        [0, 1].map(|axis| {
            let is_straight = self.orientation == Orientation::Hexagonal && self.staggers_columns == (axis == 0);
            let side = if is_straight { self.hex_side } else { 0.0 };
            side + 2.0 * ((self.tile_size[axis] - side) / 2.0).trunc()
        })
    }

    /// The column and row under the middle of a shape, or under the feet of a tile's picture.
    pub fn cell_of(&self, object: &Footprint) -> Result<[i64; 2], MapFileError> {
        let tile = DVec2::from(self.tile_size);
        if tile.min_element() <= 0.0 {
            return Err(MapFileError::damaged("a spawn cannot be placed, since the map's tiles have no size"));
        }
        let turn = DVec2::from_angle(object.degrees.to_radians());
        let reach = turn.rotate(self.reach(object));
        let cell = match self.orientation {
            Orientation::Orthogonal => (object.position + reach) / tile,
            // Both axes are measured in tile heights, but a picture stands upright on the screen.
            Orientation::Isometric if object.tile_alignment.is_some() => {
                let screen = reach / tile;
                object.position / tile.y + DVec2::new(screen.y + screen.x, screen.y - screen.x)
            }
            Orientation::Isometric => (object.position + reach) / tile.y,
            Orientation::Staggered | Orientation::Hexagonal => self.staggered_cell(object.position + reach),
        };
        if !cell.is_finite() || cell.abs().max_element() > i32::MAX.into() {
            return Err(MapFileError::damaged("a spawn lies outside the range of columns and rows"));
        }
        Ok(cell.floor().to_array().map(|axis| axis as i64))
    }

    /// From the object's position to the point that decides its cell, before it is rotated.
    fn reach(&self, object: &Footprint) -> DVec2 {
        let alignment = match object.tile_alignment {
            None => return object.middle.unwrap_or(object.size / 2.0),
            Some("unspecified") if self.orientation == Orientation::Isometric => "bottom",
            Some("unspecified") => "bottomleft",
            Some(alignment) => alignment,
        };
        let side = |low: bool, high: bool| 0.5 - f64::from(u8::from(low)) / 2.0 + f64::from(u8::from(high)) / 2.0;
        let anchor = DVec2::new(
            side(alignment.ends_with("left"), alignment.ends_with("right")),
            side(alignment.starts_with("top"), alignment.starts_with("bottom")),
        );
        let size = DVec2::select(object.size.cmpgt(DVec2::ZERO), object.size, self.tile_size.into());
        DVec2::new(size.x / 2.0, size.y - size.y.min(self.tile_size[1]) / 2.0) - anchor * size
    }

    /// The cell with the nearest centre, worked out with the staggered axis as y.
    fn staggered_cell(&self, point: DVec2) -> DVec2 {
        let orient = |v: DVec2| {
            if self.staggers_columns { DVec2::new(v.y, v.x) } else { v }
        };
        let (point, tile) = (orient(point), orient(self.tile_size.into()));
        let hexagonal = self.orientation == Orientation::Hexagonal;
        let pitch = (tile.y + if hexagonal { self.hex_side } else { 0.0 }) / 2.0;
        let candidate = |row: f64| {
            let shifted = (row.rem_euclid(2.0) == 0.0) == self.staggers_even;
            let shift = if shifted { tile.x / 2.0 } else { 0.0 };
            let column = ((point.x - shift) / tile.x).floor();
            let away = point - DVec2::new(column * tile.x + shift, row * pitch) - tile / 2.0;
            let distance = if hexagonal { away.length() } else { (away / tile).abs().element_sum() };
            (distance, DVec2::new(column, row))
        };
        let row = (point.y / pitch).floor();
        let (this, above) = (candidate(row), candidate(row - 1.0));
        orient(if above.0 < this.0 { above.1 } else { this.1 })
    }
}

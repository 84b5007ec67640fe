//! Draws what physics believes: every pixel is a ray cast against the colliders and the fluids.

mod camera;
mod shading;

use std::path::Path;

use anyhow::Context;
use esker_physics::prelude::*;
use rayon::prelude::*;

use self::camera::Camera;
use self::shading::{Sample, Shader};
use crate::scene::showpiece::Viewpoint;

/// An image of a simulation, in rows of sRGB pixels from the top left.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Picture {
    /// Pixels in a row.
    pub width: u32,
    /// Rows.
    pub height: u32,
    /// Red, green and blue.
    pub pixels: Vec<[u8; 3]>,
}

impl Picture {
    /// Draws the terrain and its bodies from above and to one side, on the current rayon pool.
    ///
    /// The picture is at most `width` wide, and is shaped to fit. It frames the first walking
    /// player's surroundings, or else all the terrain. A collider with no voxel behind it is magenta.
    pub fn of(sim: &Simulation, width: u32) -> Self {
        Self::through(sim, &Camera::framing(sim, width))
    }

    /// Draws what an eye sees, in perspective and under a sky.
    pub fn seen_from(sim: &Simulation, viewpoint: Viewpoint, width: u32) -> Self {
        Self::through(sim, &Camera::at(viewpoint, width))
    }

    fn through(sim: &Simulation, camera: &Camera) -> Self {
        let shader = Shader::new(sim, camera);
        let [width, height] = camera.size();
        let at = |index: usize| [index % width as usize, index / width as usize].map(|axis| axis as f64);

        let centres: Vec<Sample> = (0..width as usize * height as usize)
            .into_par_iter()
            .map(|index| shader.sample(at(index).map(|axis| axis + 0.5)))
            .collect();
        // Only a pixel that differs from a neighbour lies on an edge, and is worth more rays.
        let smooth = |(index, centre): (usize, &Sample)| {
            let neighbours = [1, width as usize].into_iter().flat_map(|step| [index.wrapping_sub(step), index + step]);
            if neighbours.filter_map(|index| centres.get(index)).all(|other| other.resembles(centre)) {
                return centre.color;
            }
            let [x, y] = at(index);
            let corners = [[0.375, 0.125], [0.875, 0.375], [0.625, 0.875], [0.125, 0.625]];
            corners.iter().fold(centre.color, |sum, [dx, dy]| sum + shader.sample([x + dx, y + dy]).color) / 5.0
        };
        let pixels = centres.par_iter().enumerate().map(smooth).map(shading::to_srgb).collect();
        Self { width, height, pixels }
    }

    /// Saves it as a PNG file.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn write_png(&self, path: &Path) -> anyhow::Result<()> {
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, self.width, self.height);
        encoder.set_color(png::ColorType::Rgb);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(self.pixels.as_flattened())?;
        writer.finish()?;
        std::fs::write(path, bytes).with_context(|| format!("cannot write {}", path.display()))
    }
}

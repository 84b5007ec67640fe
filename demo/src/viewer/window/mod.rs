//! The window and its frame loop, on kiss3d.

mod camera;
mod input;
#[cfg(feature = "net")]
pub mod join;
mod open;
mod stage;
mod terrain;
mod text;

use std::time::Instant;

use esker_physics::prelude::*;
use kiss3d::color::Color;
use kiss3d::event::Key;
use kiss3d::window::Window;

use self::input::Input;
use self::stage::Stage;
use super::sandbox::Sandbox;
use super::{Rgb, hud};
use crate::scene::showpiece::Showpiece;

/// Shows `sim` in a window until that is closed. `map` is the request that loads its map again
/// after an unload. Call it on the main thread.
///
/// # Errors
/// If there is no display, or no graphics driver can draw on it.
pub fn view(sim: Simulation, map: LoadPrimaryMap) -> Result<(), String> {
    play(open::window()?, Sandbox::new(sim, map));
    Ok(())
}

/// Shows a ready-made scene, as [`view`] does.
///
/// # Errors
/// As [`view`].
pub fn view_showpiece(showpiece: Showpiece) -> Result<(), String> {
    play(open::window()?, Sandbox::of(showpiece));
    Ok(())
}

fn play(mut window: Window, mut sandbox: Sandbox) {
    window.rebind_close_key(Some(Key::Escape));
    let mut stage = Stage::new(&mut window, sandbox.sim.world_mut());
    let mut input = Input::default();
    let mut last_frame = Instant::now();
    loop {
        let elapsed = std::mem::replace(&mut last_frame, Instant::now()).elapsed();
        let steering = input.apply(&window, &mut sandbox, elapsed, Sandbox::perform);
        sandbox.advance(steering, elapsed);
        if let Some(next) = sandbox.successor() {
            sandbox = next;
            stage = Stage::new(&mut window, sandbox.sim.world_mut());
        }
        stage.update(&mut window, &mut sandbox);
        let aim = input.aim(&window, &sandbox);
        stage.mark_target(&mut window, &sandbox, aim);
        if !input.hides_text() {
            text::draw(
                &mut window,
                &hud::status(&sandbox, elapsed, stage.uploads()),
                &hud::keys(&sandbox),
                sandbox.notice(),
            );
        }
        if !stage.render(&mut window) {
            return;
        }
    }
}

/// The renderer lights and blends in linear colour.
fn linear(color: Rgb) -> Color {
    let [red, green, blue] = color.map(|channel| (f32::from(channel) / 255.0).powf(2.2));
    Color::new(red, green, blue, 1.0)
}

//! The frame loop of a window that plays on a server.

use std::time::{Duration, Instant};

use esker_net::Invitation;
use kiss3d::event::Key;

use super::input::Input;
use super::stage::Stage;
use super::{open, text};
use crate::viewer::guest::Guest;

/// Plays on a server until the window is closed or the server stops. Call it on the main thread.
///
/// # Errors
/// If no window can be opened, the server cannot be joined, or the connection is lost.
pub fn join(invitation: &Invitation) -> anyhow::Result<()> {
    let mut window = open::window().map_err(anyhow::Error::msg)?;
    window.rebind_close_key(Some(Key::Escape));
    let (mut guest, mut sandbox) = Guest::join(invitation, || {
        std::thread::sleep(Duration::from_millis(5));
        Instant::now()
    })?;
    let (mut stage, mut input, mut last_frame) =
        (Stage::new(&mut window, sandbox.sim.world_mut()), Input::default(), Instant::now());
    loop {
        let elapsed = std::mem::replace(&mut last_frame, Instant::now()).elapsed();
        let steering =
            input.apply(&window, &mut sandbox, elapsed, |sandbox, action, aim| guest.perform(sandbox, action, aim));
        if !guest.advance(&mut sandbox, steering, Instant::now())? {
            tracing::info!("the server stopped");
            return Ok(());
        }
        stage.update(&mut window, &mut sandbox);
        let aim = input.aim(&window, &sandbox);
        stage.mark_target(&mut window, &sandbox, aim);
        if !input.hides_text() {
            let [status, keys] = guest.text(&sandbox, elapsed, stage.uploads());
            text::draw(&mut window, &status, &keys, guest.notice());
        }
        if !stage.render(&mut window) {
            guest.leave(Instant::now());
            return Ok(());
        }
    }
}

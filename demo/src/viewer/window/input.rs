//! Turns keys and the mouse into actions and steering.

use std::collections::HashSet;
use std::time::Duration;

use glam::{Vec2, Vec3};
use kiss3d::event::Action::{Press, Release};
use kiss3d::event::{Key, MouseButton, WindowEvent};
use kiss3d::window::Window;

use crate::viewer::explorer::Steering;
use crate::viewer::overlays::Overlay;
use crate::viewer::pointer::Pointer;
use crate::viewer::sandbox::{Action, Sandbox};

/// Radians for a drag of the window's height.
const DRAG_TURN: f32 = 2.5;
/// Radians a second.
const KEY_TURN: f32 = 1.5;

#[derive(Default)]
pub struct Input {
    pointer: Pointer,
    held: HashSet<Key>,
    hides_text: bool,
}

impl Input {
    /// Has the frame's clicks and key presses performed, and returns where the user steers.
    pub fn apply(
        &mut self,
        window: &Window,
        sandbox: &mut Sandbox,
        elapsed: Duration,
        mut perform: impl FnMut(&mut Sandbox, Action, Vec3),
    ) -> Steering {
        // A key that goes down and up within one frame still counts for that frame.
        let mut down = self.held.clone();
        for event in window.events().iter() {
            let action = match event.value {
                WindowEvent::Key(key, Press, _) => {
                    down.insert(key);
                    self.press(key)
                }
                WindowEvent::MouseButton(MouseButton::Button1, Press, _) => Some(Action::Dig),
                WindowEvent::MouseButton(MouseButton::Button2, Release, _) => {
                    self.pointer.release().then_some(Action::Build)
                }
                WindowEvent::MouseButton(MouseButton::Button3, Press, _) => Some(Action::Throw),
                other => {
                    self.follow(other, window, sandbox);
                    None
                }
            };
            if let Some(action) = action {
                let aim = self.aim(window, sandbox);
                perform(sandbox, action, aim);
            }
        }
        let axis = |less, more| f32::from(down.contains(&more)) - f32::from(down.contains(&less));
        let turn = Vec2::new(axis(Key::Right, Key::Left), axis(Key::Down, Key::Up));
        sandbox.explorer.turn(turn * KEY_TURN * elapsed.as_secs_f32());
        Steering {
            wish: Vec3::new(axis(Key::A, Key::D), axis(Key::C, Key::Space), axis(Key::S, Key::W)),
            hurry: down.contains(&Key::LShift) || down.contains(&Key::RShift),
        }
    }

    /// The direction from the eye through the pointer.
    pub fn aim(&self, window: &Window, sandbox: &Sandbox) -> Vec3 {
        sandbox.explorer.orientation() * self.pointer.direction(window.size().as_vec2())
    }

    pub fn hides_text(&self) -> bool {
        self.hides_text
    }

    /// Takes in an event that is no action.
    fn follow(&mut self, event: WindowEvent, window: &Window, sandbox: &mut Sandbox) {
        match event {
            WindowEvent::Key(key, Release, _) => _ = self.held.remove(&key),
            WindowEvent::MouseButton(MouseButton::Button2, Press, _) => self.pointer.press(),
            WindowEvent::CursorPos(x, y, _) => {
                let dragged = self.pointer.move_to(Vec2::new(x as f32, y as f32));
                sandbox.explorer.turn(-dragged * DRAG_TURN / window.height().max(1) as f32);
            }
            _ => {}
        }
    }

    fn press(&mut self, key: Key) -> Option<Action> {
        let repeated = !self.held.insert(key);
        Some(match key {
            Key::T => Action::Throw,
            Key::N => Action::Step,
            _ if repeated => return None,
            Key::B => Action::Blast,
            Key::Q => Action::Pick,
            Key::F => Action::WalkOrFly,
            Key::E => Action::BoardOrAlight,
            Key::G => Action::NextShowpiece,
            Key::H => Action::GoHome,
            Key::R => Action::Reload,
            Key::U => Action::Unload,
            Key::P => Action::Pause,
            Key::Key1 => Action::Toggle(Overlay::Colliders),
            Key::Key2 => Action::Toggle(Overlay::Rebuilds),
            Key::Key3 => Action::Toggle(Overlay::Sleepers),
            Key::Key4 => Action::Toggle(Overlay::Islands),
            Key::Key5 => Action::ScaleIslands(0.5),
            Key::Key6 => Action::ScaleIslands(2.0),
            _ => {
                self.hides_text ^= key == Key::Tab;
                return None;
            }
        })
    }
}

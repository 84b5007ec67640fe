//! Opens the window, or says why that cannot be done.

use std::{env, panic};

use kiss3d::window::Window;

const INSTEAD: &str = "To get a picture without a window, use `esker-demo run --png FILE`";

pub fn window() -> Result<Window, String> {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    if cfg!(all(unix, not(target_vendor = "apple")))
        && !["DISPLAY", "WAYLAND_DISPLAY", "WAYLAND_SOCKET"].into_iter().any(is_set)
    {
        return Err(format!("there is no display: neither DISPLAY nor WAYLAND_DISPLAY is set. {INSTEAD}"));
    }
    // kiss3d reports a dead display or a missing driver only by panicking.
    let hook = panic::take_hook();
    panic::set_hook(Box::new(|_| {}));
    let opened = panic::catch_unwind(|| pollster::block_on(Window::new_with_size("Esker", 1280, 720)));
    panic::set_hook(hook);
    opened.map_err(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        format!(
            "cannot open a window, which needs a working display and graphics driver ({}). {INSTEAD}",
            cause.unwrap_or("no cause given")
        )
    })
}

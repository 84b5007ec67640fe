//! The text over the picture: the tick's cost, what the world holds, and the keys.

use std::time::Duration;

use esker_physics::prelude::*;

use super::overlays::Overlay;
use super::sandbox::Sandbox;

/// A label and its value.
pub type Row = (&'static str, String);

/// `uploads` counts the meshes that have gone to the renderer.
pub fn status(sandbox: &Sandbox, frame: Duration, uploads: usize) -> Vec<Row> {
    let (sim, world) = (&sandbox.sim, sandbox.sim.world());
    let Stats { times, chunks_rebuilt, bodies_awake, bodies_frozen, islands, .. } = sim.stats();
    let ms = |time: Duration| format!("{:.3} ms", time.as_secs_f64() * 1e3);
    let name = |path: &std::path::Path| path.file_name().unwrap_or(path.as_os_str()).display().to_string();
    let map = match world.resource::<MapStatus>() {
        MapStatus::Empty if crate::scene::level(world).is_some() => "a volume".into(),
        MapStatus::Empty => "none".into(),
        MapStatus::Loading { path } => format!("loading {}", name(path)),
        MapStatus::Active { path } => name(path),
    };
    let eye = sandbox.eye().to_meters();
    let gait = if sandbox.explorer.is_walking(world) { "Walking" } else { "Flying" };
    vec![
        ("Tick", format!("{}{}", ms(times.total), if sandbox.paused { ", paused" } else { "" })),
        ("   terrain", ms(times.terrain)),
        ("   colliders", ms(times.colliders)),
        ("   step", ms(times.step)),
        ("   lockstep", ms(times.reconcile + times.bodies + times.writeback)),
        ("   meshes", ms(times.derived)),
        ("Frame", format!("{} ms", frame.as_millis())),
        ("Map", map),
        ("Chunks", format!("{}, {chunks_rebuilt} rebuilt", world.resource::<ChunkIndex>().len())),
        ("Uploads", format!("{uploads} so far")),
        ("Bodies", format!("{}, {bodies_awake} awake", sim.physics().body_count() + bodies_frozen)),
        ("Frozen", bodies_frozen.to_string()),
        ("Colliders", sim.physics().collider_count().to_string()),
        ("Islands", format!("{islands}, radius {:.0} m", world.resource::<PhysicsIsland>().radius())),
        (gait, format!("{:.1}, {:.1}, {:.1}", eye.x, eye.y, eye.z)),
    ]
}

pub fn keys(sandbox: &Sandbox) -> Vec<Row> {
    let switch =
        |name: &str, overlay| format!("{name}: {}", if sandbox.overlays.shows(overlay) { "on" } else { "off" });
    let walking = sandbox.explorer.is_walking(sandbox.sim.world());
    vec![
        ("W A S D", "move (Shift: faster)".into()),
        if walking { ("Space", "jump".into()) } else { ("Space, C", "up, down".into()) },
        ("Right drag", "look (or arrows)".into()),
        ("Left click", "dig".into()),
        ("Right click", format!("build material {}", sandbox.material.0)),
        ("Q", "pick a material".into()),
        ("T, B", "throw a body, blast".into()),
        ("F, H", if walking { "fly, go home" } else { "walk, go home" }.into()),
        ("R, U", "reload, unload".into()),
        ("P, N", "pause, next tick".into()),
        ("1", switch("colliders", Overlay::Colliders)),
        ("2", switch("rebuilt chunks", Overlay::Rebuilds)),
        ("3", switch("sleepers in blue", Overlay::Sleepers)),
        ("4", switch("islands", Overlay::Islands)),
        ("5, 6", "shrink, grow islands".into()),
        ("Tab, Esc", "hide text, quit".into()),
    ]
}

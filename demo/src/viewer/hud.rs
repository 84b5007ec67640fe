//! The text over the picture: the tick's cost, what the world holds, and the keys.

use std::time::Duration;

use esker_physics::blocks::Submerged;
use esker_physics::prelude::*;
use esker_physics::vehicles::Vehicle;

use super::overlays::Overlay;
use super::sandbox::Sandbox;
use crate::scene::showpiece::Showpiece;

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
        (gait(sandbox), format!("{:.1}, {:.1}, {:.1}", eye.x, eye.y, eye.z)),
    ]
}

fn gait(sandbox: &Sandbox) -> &'static str {
    let (world, explorer) = (sandbox.sim.world(), &sandbox.explorer);
    match explorer.craft() {
        Some(craft) if world.get::<Vehicle>(craft).is_some() => "Driving",
        Some(_) => "Piloting",
        None if !explorer.is_walking(world) => "Flying",
        None if world.get::<Submerged>(explorer.entity).is_some_and(|it| it.fraction > 0.6) => "Swimming",
        None => "Walking",
    }
}

/// What a newcomer should try.
pub fn hint(showpiece: Showpiece) -> &'static str {
    match showpiece {
        Showpiece::Swim => "W swims, C dives and Space rises. Push what floats. G: next scene",
        Showpiece::Drive => {
            "W and S drive, A and D steer, and Space brakes. H rights the car, and E gets out. G: next scene"
        }
        Showpiece::Fly => "W and S drive, A and D turn, and Space and C climb and sink. E walks on deck. G: next scene",
        Showpiece::Blast => {
            "Point at the boathouse or the foot of the lighthouse, and press B. R rebuilds. G: next scene"
        }
        Showpiece::Planet => "Hold W to walk round the planet. T throws things, and F flies. G: next scene",
    }
}

pub fn keys(sandbox: &Sandbox) -> Vec<Row> {
    let switch =
        |name: &str, overlay| format!("{name}: {}", if sandbox.overlays.shows(overlay) { "on" } else { "off" });
    let walking = sandbox.explorer.is_walking(sandbox.sim.world());
    vec![
        ("W A S D", "move (Shift: faster)".into()),
        match gait(sandbox) {
            "Walking" => ("Space", "jump".into()),
            "Driving" => ("Space", "brake".into()),
            _ => ("Space, C", "up, down".into()),
        },
        ("Right drag", "look (or arrows)".into()),
        ("Left click", "dig".into()),
        ("Right click", format!("build material {}", sandbox.material.0)),
        ("Q", "pick a material".into()),
        ("T, B", "throw a body, blast".into()),
        ("F, H", if walking { "fly, go home" } else { "walk, go home" }.into()),
        ("E, G", "ride, next scene".into()),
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

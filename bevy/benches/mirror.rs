//! What a frame of the mirror costs with 100 moving bodies, among 1,000 sleepers and among 100,000.
//!
//! A frame holds one tick. Its time is that of `App::update` less that of the tick, in an app that draws nothing.

use std::time::{Duration, Instant};

use bevy_app::{App, TaskPoolPlugin};
use bevy_asset::AssetPlugin;
use bevy_esker::esker::{GravityScale, Sleeping, Vec3};
use bevy_esker::prelude::*;
use bevy_time::{TimePlugin, TimeUpdateStrategy};
use bevy_transform::prelude::*;

const MOVERS: usize = 100;
const SLEEPERS: [usize; 2] = [1000, 100_000];
/// The two scenes take turns, so that both meet the same noise.
const ROUNDS: usize = 10;
const FRAMES_A_ROUND: usize = 100;

fn main() {
    for (title, propagates) in [("The mirror", false), ("With Bevy's TransformPlugin", true)] {
        let (mut apps, mut times) = (SLEEPERS.map(|sleepers| scene(sleepers, propagates)), [Vec::new(), Vec::new()]);
        for _ in 0..ROUNDS {
            for (app, times) in apps.iter_mut().zip(&mut times) {
                times.extend((0..FRAMES_A_ROUND).map(|_| frame(app)));
            }
        }
        apps.iter_mut().zip(SLEEPERS).for_each(|(app, sleepers)| check(app, sleepers));
        let [few, many] = times.map(|mut times| *times.select_nth_unstable(ROUNDS * FRAMES_A_ROUND / 2).1);
        let ([small, large], ratio) = (SLEEPERS, many.div_duration_f64(few));
        println!("{title}: {few:.1?} among {small} sleepers and {many:.1?} among {large}, or {ratio:.2} times as long");
    }
}

fn frame(app: &mut App) -> Duration {
    let start = Instant::now();
    app.update();
    start.elapsed() - app.world().resource::<Esker>().stats().times.total
}

/// Crates asleep on a floor, and balls that drift over them. The balls are spread among the crates in memory too.
fn scene(sleepers: usize, propagates: bool) -> App {
    let mut app = App::new();
    app.add_plugins((TaskPoolPlugin::default(), TimePlugin, AssetPlugin::default(), EskerPlugin));
    if propagates {
        app.add_plugins(TransformPlugin);
    }
    app.insert_resource(TimeUpdateStrategy::FixedTimesteps(1));
    let mut esker = app.world_mut().resource_mut::<Esker>();
    esker.edit(VoxelEdit::fill(VoxelPos::new(-160, -1, -160), VoxelPos::new(159, -1, 159), Voxel(1)));
    for index in 0..sleepers {
        let (x, z) = ((index % 318) as f64 - 158.5, (index / 318) as f64 - 158.5);
        let chest = PhysicsBody::dynamic(PhysicsShape::cuboid(0.3, 0.3, 0.3));
        esker.world_mut().spawn((WorldPos::from_meters(x, 0.3, z), chest, Sleeping));
        if index % (sleepers / MOVERS) == 0 {
            let at = WorldPos::from_meters(0.0, 9.0, (index / (sleepers / MOVERS)) as f64 * 2.0 - 100.0);
            let ball = PhysicsBody::dynamic(PhysicsShape::sphere(0.3));
            esker.world_mut().spawn((at, ball, GravityScale(0.0), Velocity::linear(Vec3::X)));
        }
    }
    (0..300).for_each(|_| app.update());
    app
}

fn check(app: &mut App, sleepers: usize) {
    let world = app.world_mut();
    assert_eq!(world.resource::<Esker>().world().iter_component::<Sleeping>().count(), sleepers);
    let at = Vec::from_iter(world.query::<&Transform>().iter(world).map(|it| it.translation));
    assert_eq!(at.iter().filter(|at| at.y == 9.0 && at.x > 20.0).count(), MOVERS);
    assert_eq!(at.iter().filter(|at| (at.y - 0.3).abs() < 0.02).count(), sleepers);
}
